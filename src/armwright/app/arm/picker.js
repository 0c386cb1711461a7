// Asks for files or a folder, and sends them with their paths, which NiceGUI's own upload drops.
export default {
  template: `
    <div hidden>
      <input ref="files" type="file" multiple @change="send" />
      <input ref="folder" type="file" webkitdirectory @change="send" />
    </div>`,
  props: { arm: String, leftOut: String, maxFiles: Number, maxBytes: Number, tooMuch: String },
  methods: {
    pick(kind, meshesOnly) {
      this.meshesOnly = meshesOnly;
      this.$refs[kind].click();
    },
    async send({ target }) {
      const pathOf = (file) => file.webkitRelativePath || file.name;
      const leftOut = new RegExp(this.leftOut);
      const files = [...target.files].filter((file) => !leftOut.test(pathOf(file)));
      target.value = ""; // So that the same files can be chosen again.
      const size = files.reduce((sum, file) => sum + file.size, 0);
      if (files.length > this.maxFiles || size > this.maxBytes) {
        this.$emit("opened", { problem: this.tooMuch });
        return;
      }
      const body = new FormData();
      body.append("paths", JSON.stringify(files.map(pathOf)));
      for (const file of files) body.append("file", file, "file");
      const query = new URLSearchParams({ arm: this.arm, meshes_only: !!this.meshesOnly });
      this.$emit("sending");
      try {
        const response = await fetch(`/arm/files?${query}`, { method: "POST", body });
        if (!response.ok) throw new Error(response.statusText);
        this.$emit("opened", await response.json());
      } catch (error) {
        this.$emit("opened", { problem: `The files did not reach the app (${error.message}). Open them again.` });
      }
    },
  },
};
