// Typed text that is not on disk yet. Each change is kept in the browser before it is sent, and stays
// there until the app confirms it, so it outlasts a stall, a reload and a restart. Any page delivers
// what another left behind. app/autosave.py is the other half.
const KEY_PREFIX = "armwright-draft-";
const VERSION = 1;
const SWEEP_PERIOD = 250; // ms
const RETRY_PERIOD = 1000; // ms
const TIMEOUT = 10_000; // ms, for an answer.
const OVERDUE_AFTER = 2000; // ms. By then a draft is called unsaved, and another page may deliver it.

function storedDrafts() {
  const keys = Object.keys(localStorage).filter((key) => key.startsWith(KEY_PREFIX));
  const drafts = keys.map((key) => JSON.parse(localStorage.getItem(key)));
  return drafts.filter((draft) => draft?.version === VERSION).sort((a, b) => a.time - b.time);
}

function forget({ writer, sequence }) {
  const stored = JSON.parse(localStorage.getItem(KEY_PREFIX + writer));
  if (stored?.sequence <= sequence) localStorage.removeItem(KEY_PREFIX + writer);
}

export default {
  template: `
    <div class="folder" :class="{ overdue: isOverdue }" :title="folder">
      {{ status }}
      <div v-if="stuck.length" class="stuck" role="alert">
        <div v-for="item in stuck" :key="item.writer" class="bar">
          <span class="grow">What you typed in {{ item.name }} is not saved. {{ item.reason }}</span>
          <button @click="download(item.writer)">Download it</button>
          <button v-if="!item.isOwn" @click="discard(item.writer)">Discard it</button>
        </div>
      </div>
    </div>`,
  props: { folder: String, folderName: String },
  data() {
    return { status: "", isOverdue: false, stuck: [] };
  },
  created() {
    this.own = new Map(); // This page's unsaved drafts, by writer.
    this.posts = new Map(); // The request that is under way, by writer.
    this.failures = new Map(); // The last one, by writer. Its `problem` is the app's, if it answered.
    this.lastProgress = Date.now();
    this.isStorageFull = false;
    const { folder, begin, change, isSaved, unsaved, unsavedNames, deliver, problemOf } = this;
    window.drafts = { folder, begin, change, isSaved, unsaved, unsavedNames, deliver, problemOf };
    addEventListener("beforeunload", (event) => {
      if (this.isStorageFull && this.own.size) event.preventDefault();
    });
    setInterval(this.sweep, SWEEP_PERIOD);
    this.sweep();
  },
  methods: {
    // A draft for a file that has just been read at this revision. It has nothing to save yet.
    begin(name, base) {
      return { version: VERSION, writer: crypto.randomUUID(), folder: this.folder, name, base, sequence: 0 };
    },
    change(draft, text) {
      if (!this.own.size) this.lastProgress = Date.now();
      draft.text = text.toWellFormed();
      draft.sequence += 1;
      draft.time = Date.now();
      this.own.set(draft.writer, draft);
      this.store(draft);
      this.send(draft);
      this.show();
    },
    isSaved(draft) {
      return !this.own.has(draft.writer);
    },
    unsaved(name) {
      return [...this.own.values()].find((draft) => draft.name === name);
    },
    unsavedNames() {
      return this.all()
        .filter((draft) => draft.folder === this.folder)
        .map((draft) => draft.name);
    },
    // Send every draft of a file, and give whether the app has answered for them all.
    async deliver(name) {
      let isAnswered = true;
      for (const draft of this.all().filter((each) => each.name === name && each.folder === this.folder)) {
        await this.send(draft);
        if (this.failures.get(draft.writer)?.problem === null) isAnswered = false;
      }
      return isAnswered;
    },
    // Why this page's text of a file is not on disk, or "" if it is.
    problemOf(name) {
      const draft = this.unsaved(name);
      if (!draft) return "";
      return this.failures.get(draft.writer)?.problem ?? "The app did not answer.";
    },

    all() {
      const left = storedDrafts().filter((draft) => !this.own.has(draft.writer));
      return [...left, ...this.own.values()];
    },
    store(draft) {
      try {
        localStorage.setItem(KEY_PREFIX + draft.writer, JSON.stringify(draft));
        this.isStorageFull = false;
      } catch {
        this.isStorageFull = true;
      }
    },
    send(draft) {
      if (!this.posts.has(draft.writer)) {
        const post = this.post(draft).finally(() => {
          this.posts.delete(draft.writer);
          this.show();
        });
        this.posts.set(draft.writer, post);
      }
      return this.posts.get(draft.writer);
    },
    // What is typed during one request goes in the next.
    async post(draft) {
      const { writer } = draft;
      for (;;) {
        const { sequence } = draft;
        const answer = await this.request(draft);
        if (!answer.revision) {
          this.failures.set(writer, { time: Date.now(), problem: answer.problem ?? null });
          return;
        }
        this.failures.delete(writer);
        this.lastProgress = Date.now();
        draft.base = answer.revision;
        if (draft.sequence === sequence) break;
        this.store(draft);
      }
      this.own.delete(writer);
      forget(draft);
    },
    async request(draft) {
      try {
        const response = await fetch("/text", {
          method: "POST",
          headers: { "Content-Type": "application/json" },
          body: JSON.stringify({ ...draft, is_open: this.own.has(draft.writer) }),
          signal: AbortSignal.timeout(TIMEOUT),
        });
        return await response.json();
      } catch {
        return {};
      }
    },
    sweep() {
      const now = Date.now();
      for (const draft of this.all()) {
        const isOwn = this.own.has(draft.writer);
        // Requests for others' drafts go one at a time, to leave a connection free for an E-stop.
        const isDue = isOwn || (now - draft.time > OVERDUE_AFTER && !this.posts.size);
        const hasJustFailed = now - (this.failures.get(draft.writer)?.time ?? 0) < RETRY_PERIOD;
        if (isDue && !hasJustFailed && draft.folder === this.folder) this.send(draft);
      }
      this.show();
    },

    show() {
      const isTyped = this.own.size > 0 || Boolean(window.keptFields?.isWaiting());
      const isLost = document.documentElement.classList.contains("lost");
      this.stuck = this.all()
        .map((draft) => ({
          writer: draft.writer,
          name: draft.name,
          isOwn: this.own.has(draft.writer),
          reason: this.reasonFor(draft),
        }))
        .filter((item) => item.reason);
      this.isOverdue =
        this.stuck.some((item) => item.isOwn) || (this.own.size > 0 && this.isLate()) || (isTyped && isLost);
      if (this.isOverdue) this.status = this.isStorageFull ? "Not saved" : "Not saved yet, but kept in this browser";
      else if (isTyped) this.status = "Saving…";
      else if (isLost) this.status = "Not connected";
      else this.status = `Saved as you work, in the folder ${this.folderName}`;
      document.documentElement.classList.toggle("unsaved", this.own.size > 0);
    },
    isLate() {
      return Date.now() - this.lastProgress > OVERDUE_AFTER;
    },
    // Why a draft needs the user's attention, if it does.
    reasonFor(draft) {
      if (draft.folder !== this.folder) return `It is saved when you next start the app in ${draft.folder}.`;
      const problem = this.failures.get(draft.writer)?.problem;
      if (problem) return problem;
      if (!this.own.has(draft.writer) || !this.isLate()) return "";
      if (this.isStorageFull) return "This browser has no room to keep it, so do not close the page.";
      return "This browser keeps it, and saves it when the app answers.";
    },
    download(writer) {
      const draft = this.all().find((each) => each.writer === writer);
      if (!draft) return;
      const link = document.createElement("a");
      link.href = URL.createObjectURL(new Blob([draft.text]));
      link.download = draft.name.split("/").pop();
      link.click();
    },
    discard(writer) {
      if (confirm("Discard this text for good?")) localStorage.removeItem(KEY_PREFIX + writer);
      this.show();
    },
  },
};
