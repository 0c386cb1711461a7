// The keyboard, two sticks and the hold-to-run buttons. While any is held, it streams what is asked
// for. It lets go of all of them when the page loses the focus or the connection, or on an E-stop.
const KEYS = {
  KeyW: { x: 1 },
  KeyS: { x: -1 },
  KeyA: { y: 1 },
  KeyD: { y: -1 },
  KeyR: { z: 1 },
  KeyF: { z: -1 },
  KeyO: { roll: 1 },
  KeyU: { roll: -1 },
  KeyI: { pitch: 1 },
  KeyK: { pitch: -1 },
  KeyJ: { yaw: 1 },
  KeyL: { yaw: -1 },
  KeyX: { gripper: 1 },
  KeyZ: { gripper: -1 },
};
const PERIOD = 40; // ms
const STALL = 200; // ms. The usual watchdog stops the arm after this.
const STALL_SHOWN = 3000; // ms
const DEAD_ZONE = 0.15; // As a share of a stick's full deflection.
const FULL_DEFLECTION = 0.35; // As a share of a stick's width.
const TOUCH_DELAY = 200; // ms. A finger must rest on a button for this long, so that a swipe only scrolls.
const HOLD_BUTTON = "[data-joint], [data-pose]";

// A request has `shares` of the speed by axis, or the index of a stored `pose`.
function requestOfButton(element) {
  const button = element.closest?.(HOLD_BUTTON);
  if (!button || button.disabled) return null;
  const { joint, way, pose } = button.dataset;
  return pose ? { pose: Number(pose) } : { shares: { [`joint ${joint}`]: Number(way) } };
}

function requestOfKey(event) {
  if (KEYS[event.code]) return { shares: KEYS[event.code] };
  if (event.key === "Enter") return requestOfButton(event.target);
  const button = document.querySelector(`[data-key="${event.code}"]`);
  return button && requestOfButton(button);
}

function whyKeysAreDead() {
  if (window.connection.isTextField(document.activeElement)) return "A text field has the keyboard, Space included.";
  if (document.querySelector(".q-dialog .dialog")) return "A dialog is open.";
  if (!document.hasFocus()) return "Another window has the keyboard, Space included. Click on this page.";
  return "";
}

export default {
  template: `
    <div class="held-controls">
      <div class="sticks">
        <div v-for="(stick, i) in sticks" class="stick" role="application" :aria-label="i ? 'Right stick' : 'Left stick'"
             @pointerdown="grab(i, $event)"
             @pointermove="$event.currentTarget.hasPointerCapture($event.pointerId) && push(i, $event)"
             @lostpointercapture="centre(i)" @contextmenu.prevent>
          <i :style="{ left: 50 + 30 * stick.at[0] + '%', top: 50 + 30 * stick.at[1] + '%' }" />
          <small v-if="names[stick.up]" class="north">+ {{ names[stick.up] }}</small>
          <small v-if="names[stick.left]" class="west">+ {{ names[stick.left] }}</small>
        </div>
      </div>
      <div class="why-dead" :class="{ dead: whyDead }" role="status">{{ whyDead || "The arm moves only while you hold a key, a stick or a button." }}</div>
    </div>`,
  props: { names: Object, reason: String },
  emits: ["held", "released"],
  data: () => ({
    sticks: [
      { left: "y", up: "x", at: [0, 0] },
      { left: "yaw", up: "z", at: [0, 0] },
    ],
    isConnected: true,
    keyReason: "",
    hasModifier: false,
    hasDropped: false,
    isStalling: false,
  }),
  computed: {
    whyDead() {
      if (!this.isConnected) return "The controls are dead. There is no connection.";
      if (this.reason) return `The controls are dead. ${this.reason}`;
      if (this.hasDropped) return "The controls are dead. Let go of everything, and press again.";
      if (this.keyReason) return `The keys are dead. ${this.keyReason}`;
      if (this.hasModifier) return "The keys are dead. Ctrl, Alt or Meta is held.";
      return this.isStalling
        ? "This computer draws the page too slowly, so the arm may stop and start. Try a smaller window."
        : "";
    },
  },
  mounted() {
    this.held = new Map(); // The request of each key, pointer or stick that is held.
    this.lastSent = 0;
    this.lastStall = -Infinity;
    this.dropped = new Set(); // What is still pressed, but no longer counts.
    this.pointers = new Map(); // The button that each pointer is on, and its timer.
    const on = (name, handler) => addEventListener(name, handler, true);
    on("keydown", this.keyDown);
    on("keyup", (event) => {
      this.hasModifier = event.ctrlKey || event.metaKey || event.altKey;
      this.release(event.code);
    });
    on("pointerdown", this.pointerDown);
    for (const name of ["pointermove", "pointerout"]) on(name, this.pointerMove);
    for (const name of ["pointerup", "pointercancel"]) on(name, (event) => this.release(`pointer ${event.pointerId}`));
    // A menu would swallow the release. A long touch on a button asks for one.
    on("contextmenu", (event) => (requestOfButton(event.target) ? event.preventDefault() : this.forget()));
    addEventListener("blur", this.forget);
    document.addEventListener("visibilitychange", this.forget);
    addEventListener("armwright-let-go", this.drop);
    setInterval(this.tick, PERIOD);
  },
  methods: {
    tick() {
      this.isConnected = !document.documentElement.classList.contains("lost");
      this.keyReason = whyKeysAreDead();
      this.hasDropped = this.dropped.size > 0 && !this.held.size;
      this.isStalling = performance.now() - this.lastStall < STALL_SHOWN;
      if (!this.held.size) return;
      if (window.connection.isReady()) this.send(false);
      else this.drop();
    },
    keyDown(event) {
      this.hasModifier = event.ctrlKey || event.metaKey || event.altKey;
      if (this.hasModifier) return this.forget(); // After a shortcut, a key's release may never come.
      const request = !event.repeat && !whyKeysAreDead() && requestOfKey(event);
      if (request) this.press(event.code, request);
    },
    pointerDown(event) {
      const request = event.button === 0 && requestOfButton(event.target);
      if (!request) return;
      const name = `pointer ${event.pointerId}`;
      const pointer = { button: event.target.closest(HOLD_BUTTON) };
      this.release(name);
      this.pointers.set(name, pointer);
      if (event.pointerType === "mouse") this.press(name, request);
      else pointer.timer = setTimeout(() => this.press(name, request), TOUCH_DELAY);
    },
    // A finger's events stay with the button that it came down on, so its place is what counts.
    pointerMove({ pointerId, clientX, clientY }) {
      const name = `pointer ${pointerId}`;
      const button = this.pointers.get(name)?.button;
      if (button && !button.contains(document.elementFromPoint(clientX, clientY))) this.release(name);
    },
    // Take hold of stick `i`.
    grab(i, event) {
      event.currentTarget.setPointerCapture(event.pointerId);
      this.press(i, this.push(i, event));
    },
    // Move stick `i` to the pointer, and return its request.
    push(i, event) {
      const box = event.currentTarget.getBoundingClientRect();
      const stick = this.sticks[i];
      const offset = [(event.clientX - box.x) / box.width - 0.5, (event.clientY - box.y) / box.height - 0.5];
      stick.at = offset.map((x) => x / Math.max(FULL_DEFLECTION, Math.hypot(...offset)));
      const [left, up] = stick.at.map((x) => (Math.abs(x) < DEAD_ZONE ? 0 : -x));
      const request = { shares: { [stick.left]: left, [stick.up]: up } };
      if (this.held.has(i)) this.held.set(i, request);
      return request;
    },
    centre(i) {
      this.sticks[i].at = [0, 0];
      this.release(i);
    },
    press(name, request) {
      if (!window.connection.isReady()) return this.dropped.add(name);
      const isFirst = !this.held.size;
      this.held.set(name, request);
      if (isFirst) this.send(true);
    },
    release(name) {
      clearTimeout(this.pointers.get(name)?.timer);
      this.pointers.delete(name);
      this.dropped.delete(name);
      if (this.held.delete(name) && !this.held.size) this.$emit("released");
    },
    // Release everything, and say so until the user has let go of it.
    drop() {
      for (const name of [...this.held.keys(), ...this.pointers.keys()]) {
        this.release(name);
        this.dropped.add(name);
      }
    },
    // Release everything, when the events of its real release may never come.
    forget() {
      this.drop();
      this.dropped.clear();
      if (!document.hasFocus()) this.hasModifier = false;
    },
    // Send the sum of all that is held. `first` marks the first message of a hold.
    send(first) {
      if (!first && performance.now() - this.lastSent > STALL) this.lastStall = performance.now();
      this.lastSent = performance.now();
      const shares = {};
      let pose = null;
      for (const request of this.held.values()) {
        pose ??= request.pose ?? null;
        for (const axis in request.shares) shares[axis] = (shares[axis] ?? 0) + request.shares[axis];
      }
      this.$emit("held", { shares, pose, first, sent: window.connection.now() });
    },
  },
};
