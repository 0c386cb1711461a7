// The keyboard, two sticks and the joints' buttons. While any is held, it streams what is asked for.
// It never repeats for a page that has lost focus, so the supervisor's watchdog stops the arm.
const KEYS = {
  KeyW: ["x", 1], KeyS: ["x", -1], KeyA: ["y", 1], KeyD: ["y", -1], KeyR: ["z", 1], KeyF: ["z", -1],
  KeyO: ["roll", 1], KeyU: ["roll", -1], KeyI: ["pitch", 1], KeyK: ["pitch", -1], KeyJ: ["yaw", 1], KeyL: ["yaw", -1],
  KeyX: ["gripper", 1], KeyZ: ["gripper", -1],
};
const isTyping = (event) => event.target.closest?.("input:not([type=checkbox]), textarea, [contenteditable=true]");

export default {
  template: `
    <div>
      <div v-for="(stick, i) in sticks" class="stick" role="application" :aria-label="i ? 'Right stick' : 'Left stick'"
           @pointerdown="$event.currentTarget.setPointerCapture($event.pointerId), push(i, $event)"
           @pointermove="$event.currentTarget.hasPointerCapture($event.pointerId) && push(i, $event)"
           @lostpointercapture="letGo(i)">
        <i :style="{ left: 50 + 30 * stick.at[0] + '%', top: 50 + 30 * stick.at[1] + '%' }" />
        <small class="north">{{ names[stick.up] }}</small><small class="west">{{ names[stick.left] }}</small>
      </div>
    </div>`,
  props: { names: Object },
  emits: ["asked", "released", "estop"],
  data: () => ({ sticks: [{ left: "y", up: "x", at: [0, 0] }, { left: "yaw", up: "z", at: [0, 0] }] }),
  mounted() {
    this.held = new Map();
    const on = (name, handler) => addEventListener(name, handler, true);
    for (const name of ["keydown", "keypress", "keyup"]) on(name, (event) => this.key(event));
    on("pointerdown", ({ target, button }) => {
      const jog = !button && target.closest?.("[data-joint]")?.dataset;
      if (jog) this.hold("button", { [`joint ${jog.joint}`]: +jog.way });
    });
    for (const name of ["pointerup", "pointercancel", "contextmenu"]) on(name, () => this.hold("button", null));
    addEventListener("blur", () => this.held.clear());
    setInterval(() => this.held.size && this.send(false), 40);
  },
  methods: {
    key(event) {
      if (event.type === "keyup") this.hold(event.code, null);
      if (isTyping(event)) return;
      if (event.code === "Space") {
        event.preventDefault(); // It must not press the button that has the focus.
        event.stopPropagation();
        if (event.type === "keydown") this.$emit("estop");
      } else if (event.ctrlKey || event.metaKey || event.altKey) {
        this.held.clear();
      } else if (event.type === "keydown" && !event.repeat && KEYS[event.code]) {
        this.hold(event.code, Object.fromEntries([KEYS[event.code]]));
      }
    },
    push(i, event) {
      const box = event.currentTarget.getBoundingClientRect(), stick = this.sticks[i];
      const raw = [(event.clientX - box.x) / box.width - 0.5, (event.clientY - box.y) / box.height - 0.5];
      stick.at = raw.map((x) => x / Math.max(0.35, Math.hypot(...raw)));
      const [left, up] = stick.at.map((x) => (Math.abs(x) < 0.15 ? 0 : -x));
      if (event.type === "pointerdown" || this.held.has(i)) this.hold(i, { [stick.left]: left, [stick.up]: up });
    },
    letGo(i) {
      this.sticks[i].at = [0, 0];
      this.hold(i, null);
    },
    hold(name, shares) {
      const before = this.held.size;
      if (shares) this.held.set(name, shares);
      else this.held.delete(name);
      if (this.held.size && !before) this.send(true);
      if (before && !this.held.size) this.$emit("released");
    },
    send(first) {
      const shares = {};
      for (const held of this.held.values()) for (const name in held) shares[name] = (shares[name] ?? 0) + held[name];
      this.$emit("asked", { shares, first, time: performance.now() / 1000 });
    },
  },
};
