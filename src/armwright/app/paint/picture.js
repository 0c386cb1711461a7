// The canvas, to zoom and copy. It fetches one image at a time, and always ends on the newest.
const MAX_ZOOM = 40;
const FETCH_PAUSE = 80; // ms, between two images.
const COPY_LABEL_TIME = 1500; // ms

async function fetchImage(address) {
  const response = await fetch(address);
  return createImageBitmap(await response.blob());
}

export default {
  template: `
    <div :class="{ full }" @wheel.prevent="zoomBy($event.deltaY < 0 ? 1.25 : 0.8, $event)"
         @pointerdown="$event.target.tagName === 'CANVAS' && $event.target.setPointerCapture($event.pointerId)"
         @pointermove="pan">
      <canvas ref="canvas" aria-label="The painted canvas" :style="{ transform: 'translate(' + x + 'px,' + y + 'px) scale(' + zoom + ')' }" />
      <div class="overlay">
        <button @click="zoomBy(1.5)" aria-label="Zoom in">+</button>
        <button @click="zoomBy(1 / 1.5)" aria-label="Zoom out">−</button>
        <button @click="full = !full">{{ full ? "Close" : "Enlarge" }}</button>
        <button @click="copy">{{ copyLabel }}</button>
        <a v-if="source?.address" :href="source.address" :download="source.fileName">Download</a>
      </div>
    </div>`,
  props: { source: Object },
  data: () => ({ zoom: 1, x: 0, y: 0, full: false, copyLabel: "Copy" }),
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
          const image = source.address ? await fetchImage(source.address) : null;
          this.draw(image, source.pixels);
          this.shown = source;
          await new Promise((resume) => setTimeout(resume, FETCH_PAUSE));
        }
      } finally {
        this.isLoading = false;
      }
    },
    draw(image, [width, height]) {
      const { canvas } = this.$refs;
      canvas.width = width;
      canvas.height = height;
      const context = canvas.getContext("2d");
      context.fillStyle = "white";
      context.fillRect(0, 0, width, height);
      if (image) {
        context.drawImage(image, 0, 0);
        image.close();
      }
      dispatchEvent(new CustomEvent("painted", { detail: canvas }));
    },
    // Zoom about the pointer, or about the centre if there is no event.
    zoomBy(factor, event) {
      const box = this.$el.getBoundingClientRect();
      const zoom = Math.min(Math.max(this.zoom * factor, 1), MAX_ZOOM);
      const x = event ? event.clientX - box.x - box.width / 2 : 0;
      const y = event ? event.clientY - box.y - box.height / 2 : 0;
      this.x = zoom > 1 ? x + ((this.x - x) * zoom) / this.zoom : 0;
      this.y = zoom > 1 ? y + ((this.y - y) * zoom) / this.zoom : 0;
      this.zoom = zoom;
    },
    pan(event) {
      if (!event.buttons || this.zoom <= 1) return;
      this.x += event.movementX;
      this.y += event.movementY;
    },
    async copy() {
      const image = new Promise((done) => this.$refs.canvas.toBlob(done));
      this.copyLabel = await navigator.clipboard.write([new ClipboardItem({ "image/png": image })]).then(
        () => "Copied",
        () => "Not allowed",
      );
      setTimeout(() => (this.copyLabel = "Copy"), COPY_LABEL_TIME);
    },
  },
};
