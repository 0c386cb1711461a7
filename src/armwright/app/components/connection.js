// What every page needs to be safe around a live arm: an E-stop that acts on the press and is never
// lost, and a heartbeat that shows, with no help from the app, when the app can't be reached.
const BEAT_PERIOD = 200; // ms
// Unanswered beats are counted, and not timed, so that a busy or hidden tab raises no false alarm.
const MISSED_WHILE_DRIVING = 5;
const MISSED_OTHERWISE = 15;
const CLOCK_SAMPLES = 25;
const RETRY_PERIOD = 1000; // ms
const UNDELIVERED_KEY = "armwright-undelivered-estop"; // It outlasts a reload, and any tab may deliver it.
const TEXT_TYPES = ["text", "search"];

function isTextField(element) {
  if (element?.isContentEditable) return true;
  const takesText =
    element?.tagName === "TEXTAREA" || (element?.tagName === "INPUT" && TEXT_TYPES.includes(element.type));
  return takesText && !element.readOnly;
}

const isEStop = (element) => Boolean(element?.closest?.("[data-estop]"));

// A press counts wherever the button can be seen, even through the backdrop of a dialog.
function isOnEStop({ clientX, clientY }) {
  const isSeeThrough = (element) => element.matches(".q-dialog__backdrop, .q-dialog__inner, .q-dialog");
  return isEStop(document.elementsFromPoint(clientX, clientY).find((element) => !isSeeThrough(element)));
}

export default {
  template: `
    <div>
      <div v-if="isLost" class="no-connection" role="alert">
        <b>No connection to the app</b>
        <template v-if="isDriving">
          This page's E-stop can't reach the arm: use the wired one. What you see here is out of date.
        </template>
        <template v-else>What you see here is out of date. What you type is kept, and saved when the app answers.</template>
        <div v-if="isWaiting" class="waiting">Your E-stop has NOT arrived. It is sent as soon as the connection returns.</div>
      </div>
    </div>`,
  props: { driving: Boolean },
  emits: ["ping", "estop"],
  data() {
    return { isLost: false, isWaiting: false, isDriving: this.driving };
  },
  mounted() {
    this.beats = 0;
    this.lastAnswered = 0;
    this.clockOffsets = [];
    this.lastPost = -Infinity;
    window.connection = { now: this.now, isReady: this.isReady, isTextField };
    this.listen();
    this.deliver();
    setInterval(this.beat, BEAT_PERIOD);
    setTimeout(this.beat);
  },
  methods: {
    listen() {
      const on = (name, handler) => addEventListener(name, handler, true);
      // A click comes only on release, and never for a second finger.
      on("pointerdown", (event) => (isEStop(event.target) || isOnEStop(event)) && this.press());
      on("mousedown", (event) => {
        const isSecondButton = event.buttons & (event.buttons - 1); // It makes no pointerdown.
        if (isSecondButton && isOnEStop(event)) this.press();
      });
      on("click", (event) => event.detail === 0 && isEStop(event.target) && this.press()); // A screen reader's.
      on("contextmenu", (event) => isEStop(event.target) && event.preventDefault());
      for (const name of ["keydown", "keypress", "keyup"]) on(name, this.key);
      on("message", (event) => event.data === "space" && this.isDriving && this.isFromReport(event) && this.press());
    },
    isFromReport(event) {
      return [...document.querySelectorAll("iframe")].some((frame) => frame.contentWindow === event.source);
    },
    key(event) {
      const isSpace = event.code === "Space" && !isTextField(event.target) && (this.isDriving || isEStop(event.target));
      const isEnter = event.key === "Enter" && isEStop(event.target);
      if (!isSpace && !isEnter) return;
      event.preventDefault(); // Space must not also press the button that has the focus.
      event.stopPropagation();
      if (event.type === "keydown" && !event.repeat) this.press();
    },

    // The socket is the quicker way, and a request works without it. The app counts a press once.
    press() {
      const press = `${Date.now()}-${Math.random()}`;
      if (window.socket.connected) this.$emit("estop", press);
      this.post(press);
      localStorage.setItem(UNDELIVERED_KEY, press);
      this.isWaiting = true;
      dispatchEvent(new Event("armwright-let-go"));
    },
    deliver() {
      const press = localStorage.getItem(UNDELIVERED_KEY);
      this.isWaiting = Boolean(press);
      if (press && performance.now() - this.lastPost > RETRY_PERIOD) this.post(press);
    },
    post(press) {
      this.lastPost = performance.now();
      fetch(`/estop?press=${press}`, { method: "POST", signal: AbortSignal.timeout(3 * RETRY_PERIOD) })
        .then((response) => response.ok && this.delivered(press))
        .catch(() => {}); // A later beat tries again.
    },
    delivered(press) {
      if (localStorage.getItem(UNDELIVERED_KEY) === press) localStorage.removeItem(UNDELIVERED_KEY);
      this.isWaiting = Boolean(localStorage.getItem(UNDELIVERED_KEY));
    },

    beat() {
      const hasAnswered = this.lastAnswered > 0;
      const isConnected = window.socket.connected;
      this.beats += 1;
      if (isConnected) this.$emit("ping", this.beats);
      const missed = this.beats - this.lastAnswered;
      const allowed = this.isDriving && hasAnswered ? MISSED_WHILE_DRIVING : MISSED_OTHERWISE;
      if (missed > allowed || (hasAnswered && !isConnected)) this.setLost(true);
      this.deliver();
    },
    answered(beat, appTime, isDriving) {
      this.lastAnswered = beat;
      this.isDriving = isDriving;
      this.clockOffsets = [...this.clockOffsets, appTime - performance.now() / 1000].slice(-CLOCK_SAMPLES);
      if (this.beats - beat < MISSED_WHILE_DRIVING - 1) this.setLost(false);
    },
    setLost(isLost) {
      if (isLost === this.isLost) return;
      this.isLost = isLost;
      document.documentElement.classList.toggle("lost", isLost);
      if (isLost) dispatchEvent(new Event("armwright-let-go"));
      else this.lastPost = -Infinity;
    },

    // The app's clock, in seconds. The quickest of the recent answers gives the best estimate.
    now() {
      return performance.now() / 1000 + Math.max(...this.clockOffsets);
    },
    // Whether the page may ask for anything but a stop.
    isReady() {
      return this.lastAnswered > 0 && window.socket.connected && !this.isLost && !this.isWaiting;
    },
  },
};
