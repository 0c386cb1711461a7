// The canvas, to zoom and copy. It fetches one image at a time, and always ends on the newest.
export default {
  template: `
    <div :class="{ full }" @wheel.prevent="zoomBy($event.deltaY < 0 ? 1.25 : 0.8, $event)"
         @pointerdown="$event.target.tagName === 'CANVAS' && $event.target.setPointerCapture($event.pointerId)"
         @pointermove="pan">
      <canvas ref="sheet" aria-label="The painted canvas" :style="{ transform: 'translate(' + x + 'px,' + y + 'px) scale(' + zoom + ')' }" />
      <div class="overlay">
        <button @click="zoomBy(1.5)" aria-label="Zoom in">+</button>
        <button @click="zoomBy(1 / 1.5)" aria-label="Zoom out">−</button>
        <button @click="full = !full">{{ full ? "Close" : "Enlarge" }}</button>
        <button @click="copy">{{ copied }}</button>
        <a v-if="source?.address" :href="source.address" :download="source.fileName">Download</a>
      </div>
    </div>`,
  props: { source: Object },
  data: () => ({ zoom: 1, x: 0, y: 0, full: false, copied: "Copy" }),
  watch: { source: "load" },
  mounted() {
    this.load();
  },
  methods: {
    async load() {
      if (this.isLoading) return;
      this.isLoading = true;
      try {
        while (this.shown !== this.source) {
          const source = this.source;
          const image = source.address && (await createImageBitmap(await (await fetch(source.address)).blob()));
          this.draw(image, source.pixels);
          this.shown = source;
          await new Promise((resume) => setTimeout(resume, 80));
        }
      } finally {
        this.isLoading = false;
      }
    },
    draw(image, [width, height]) {
      const sheet = Object.assign(this.$refs.sheet, { width, height });
      const context = sheet.getContext("2d");
      context.fillStyle = "white";
      context.fillRect(0, 0, width, height);
      if (image) {
        context.drawImage(image, 0, 0);
        image.close();
      }
      dispatchEvent(new CustomEvent("painted", { detail: sheet }));
    },
    zoomBy(factor, event) {
      const box = this.$el.getBoundingClientRect(), zoom = Math.min(Math.max(this.zoom * factor, 1), 40);
      const [x, y] = event ? [event.clientX - box.x - box.width / 2, event.clientY - box.y - box.height / 2] : [0, 0];
      this.x = zoom > 1 ? x + ((this.x - x) * zoom) / this.zoom : 0;
      this.y = zoom > 1 ? y + ((this.y - y) * zoom) / this.zoom : 0;
      this.zoom = zoom;
    },
    pan(event) {
      if (event.buttons && this.zoom > 1) [this.x, this.y] = [this.x + event.movementX, this.y + event.movementY];
    },
    async copy() {
      const image = new Promise((done) => this.$refs.sheet.toBlob(done));
      this.copied = await navigator.clipboard.write([new ClipboardItem({ "image/png": image })]).then(() => "Copied", () => "Not allowed");
      setTimeout(() => (this.copied = "Copy"), 1500);
    },
  },
};
