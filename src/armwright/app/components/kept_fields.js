// What is typed in a field reaches the app over the page's socket, which loses it if the connection
// drops. So it is also kept in the browser until the app confirms it. If it never does, the next page
// types it again, or says what was lost if the field has changed since.
const KEY_PREFIX = "armwright-field-";
const VERSION = 1;
const SWEEP_PERIOD = 250; // ms
const SENT_AFTER = 800; // ms. By then a field has sent its text, whatever its debounce.
const OVERDUE_AFTER = 2500; // ms

function storedEntries() {
  const ids = Object.keys(localStorage).filter((id) => id.startsWith(KEY_PREFIX));
  return ids.map((id) => JSON.parse(localStorage.getItem(id))).filter((entry) => entry?.version === VERSION);
}

export default {
  template: `
    <div class="lost-typing" role="alert">
      <div v-for="entry in lost" :key="entry.id" class="bar">
        <span class="grow">You typed “{{ entry.value }}” in {{ entry.key }}, and it may not have been saved.</span>
        <button @click="forget(entry.id)">OK</button>
      </div>
    </div>`,
  props: { folder: String },
  emits: ["confirm"],
  data() {
    return { lost: [] };
  },
  mounted() {
    this.own = new Map(); // What was typed on this page and is not confirmed yet, by the field's key.
    this.valueBefore = "";
    this.loaded = Date.now();
    window.keptFields = { isWaiting: () => this.own.size > 0 };
    addEventListener("beforeinput", ({ target }) => (this.valueBefore = target.value), true);
    addEventListener("input", ({ target }) => target.dataset?.kept && this.keep(target), true);
    setInterval(this.sweep, SWEEP_PERIOD);
  },
  methods: {
    keep(field) {
      const key = field.dataset.kept;
      const last = this.own.get(key);
      const entry = {
        version: VERSION,
        id: last?.id ?? KEY_PREFIX + crypto.randomUUID(),
        folder: this.folder,
        path: location.pathname,
        key,
        value: field.value,
        earlier: last ? [...last.earlier, last.value] : [this.valueBefore], // Any of these may be on disk.
        time: Date.now(),
        socket: last ? last.socket : window.socket.id,
      };
      this.own.set(key, entry);
      localStorage.setItem(entry.id, JSON.stringify(entry));
    },
    // One socket keeps its messages in order, so this answer shows that the text came through.
    confirmed(key, time) {
      const entry = this.own.get(key);
      if (entry?.time !== time || entry.socket !== window.socket.id) return;
      this.own.delete(key);
      this.forget(entry.id);
    },
    forget(id) {
      localStorage.removeItem(id);
      this.lost = this.lost.filter((entry) => entry.id !== id);
    },
    sweep() {
      if (!window.connection?.isReady()) return;
      for (const entry of [...this.own.values()]) {
        if (entry.socket !== window.socket.id) this.own.delete(entry.key);
        else if (Date.now() - entry.time > SENT_AFTER) this.$emit("confirm", entry.key, entry.time);
      }
      this.lost = storedEntries().filter((entry) => this.isLeftHere(entry) && !this.recover(entry));
    },
    isLeftHere(entry) {
      const isHere = entry.folder === this.folder && entry.path === location.pathname;
      return isHere && this.own.get(entry.key)?.id !== entry.id && Date.now() - entry.time > OVERDUE_AFTER;
    },
    // Gives false if the user has to be told.
    recover(entry) {
      const field = [...document.querySelectorAll("[data-kept]")].find((each) => each.dataset.kept === entry.key);
      if (!field) return Date.now() - this.loaded < OVERDUE_AFTER; // It may not be drawn yet.
      if (field.value !== entry.value) {
        if (!entry.earlier.includes(field.value)) return false;
        this.valueBefore = field.value;
        field.value = entry.value;
        field.dispatchEvent(new Event("input", { bubbles: true }));
      }
      this.forget(entry.id);
      return true;
    },
  },
};
