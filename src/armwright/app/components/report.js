// A report's frame. The report strikes out its own verdict unless it is told that it is current.
const CHECK_TIME = 600; // In ms. The app has looked at a file again this long after it was saved.

export default {
  // Each report gets a new frame, so that no load overtakes another or joins the tab's history.
  template: `<iframe :key="src" :src="src" class="report" sandbox="allow-scripts" title="Report"></iframe>`,
  props: { src: String, current: Boolean },
  watch: { current: "tell" },
  mounted() {
    this.followSaving();
    this.observer = new MutationObserver(this.followSaving);
    this.observer.observe(document.documentElement, { attributeFilter: ["class"] });
    addEventListener("message", this.answer);
  },
  unmounted() {
    clearTimeout(this.timer);
    this.observer.disconnect();
    removeEventListener("message", this.answer);
  },
  methods: {
    followSaving() {
      clearTimeout(this.timer);
      if (document.documentElement.classList.contains("unsaved")) this.setUnchecked(true);
      else this.timer = setTimeout(this.setUnchecked, CHECK_TIME, false);
    },
    setUnchecked(isUnchecked) {
      this.isUnchecked = isUnchecked;
      document.body.classList.toggle("unchecked", isUnchecked);
      this.tell();
    },
    answer(event) {
      if (event.source === this.$el.contentWindow && event.data === "loaded") this.tell();
    },
    tell() {
      this.$el.contentWindow?.postMessage(this.current && !this.isUnchecked ? "current" : "outdated", "*");
    },
  },
};
