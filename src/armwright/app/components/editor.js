// A file in CodeMirror. Each opening gets an editor of its own, so no undo reaches into another file.
// The text goes to and from the app by request, through drafts.js, and never over the page's socket.
import * as CM from "nicegui-codemirror";

const RETRY_PERIOD = 250; // ms
const TIMEOUT = 10_000; // ms, for an answer.
const CURSOR_KEY = "armwright-editor-place"; // Where the cursor was, for the same tab after a reload.
const GONE = "This file is no longer on disk. It is written again if you type in it or run it.";

const fromDisk = CM.Annotation.define();
const setMistakes = CM.StateEffect.define();

// The marked lines. Typing clears them, since they were about the text before it.
const mistakes = CM.StateField.define({
  create: () => CM.Decoration.none,
  update(marked, transaction) {
    const effect = transaction.effects.find((each) => each.is(setMistakes));
    if (effect) return effect.value;
    return transaction.docChanged ? CM.Decoration.none : marked;
  },
  provide: (field) => CM.EditorView.decorations.from(field),
});

const mistakeTooltip = CM.hoverTooltip((view, position) => {
  const { from } = view.state.doc.lineAt(position);
  const dom = document.createElement("div");
  view.state.field(mistakes).between(from, from, (_from, _to, mark) => {
    dom.textContent = mark.spec.message;
  });
  return dom.textContent ? { pos: from, above: true, create: () => ({ dom }) } : null;
});

// The one replacement that turns a text into another, so that the cursor and the undo history stay.
function difference(before, after) {
  const shorter = Math.min(before.length, after.length);
  let start = 0;
  while (start < shorter && before[start] === after[start]) start += 1;
  let end = 0;
  while (end < shorter - start && before.at(-1 - end) === after.at(-1 - end)) end += 1;
  return { from: start, to: before.length - end, insert: after.slice(start, after.length - end) };
}

async function readFile(name) {
  const query = new URLSearchParams({ folder: window.drafts.folder, name });
  try {
    const response = await fetch(`/text?${query}`, { signal: AbortSignal.timeout(TIMEOUT) });
    return { ...(await response.json()), isGone: response.status === 404 };
  } catch {
    return null;
  }
}

export default {
  template: `
    <div>
      <div ref="holder" class="holder"></div>
      <div class="problem">{{ problem }}</div>
    </div>`,
  // `opening` counts the times that a file was opened, and `stamp` changes when the file does.
  props: { name: String, language: String, opening: Number, stamp: String, marks: Object },
  emits: ["run"],
  data() {
    return { problem: "" };
  },
  watch: {
    opening() {
      this.open();
    },
    stamp() {
      this.isBehind = true;
      this.catchUp();
    },
    "marks.count"() {
      this.showMarks();
    },
  },
  mounted() {
    this.timer = setInterval(this.catchUp, RETRY_PERIOD);
    addEventListener("pagehide", this.rememberCursor);
    this.open();
  },
  beforeUnmount() {
    clearInterval(this.timer);
    removeEventListener("pagehide", this.rememberCursor);
    this.close();
  },
  methods: {
    open() {
      this.close();
      const draft = window.drafts.unsaved(this.name);
      if (draft) this.show(draft, draft.text);
      this.isBehind = Boolean(this.name);
      this.catchUp();
    },
    close() {
      this.view?.destroy();
      this.view = null;
      this.draft = null;
      this.reading = null;
      this.problem = "";
    },
    // Read the file, if it may have changed. Unsaved typing is never replaced: saving it keeps both.
    async catchUp() {
      const { name, draft } = this;
      if (!this.isBehind || this.reading || (draft && !window.drafts.isSaved(draft))) return;
      const reading = { sequence: draft?.sequence };
      this.reading = reading;
      this.isBehind = false;
      const isDelivered = draft || (await window.drafts.deliver(name));
      const file = isDelivered ? await readFile(name) : null;
      if (this.reading !== reading) return; // Another file has been opened since.
      this.reading = null;
      if (!file || draft?.sequence !== reading.sequence) this.isBehind = true;
      else this.take(file);
    },
    take({ text, revision, problem, isGone }) {
      this.problem = isGone && this.view ? GONE : (problem ?? "");
      if (problem) return;
      if (!this.view) return this.show(window.drafts.begin(this.name, revision), text);
      this.draft.base = revision;
      const shown = this.view.state.doc.toString();
      if (shown === text) return;
      const annotations = [fromDisk.of(true), CM.Transaction.addToHistory.of(false)];
      this.view.dispatch({ changes: difference(shown, text), annotations });
    },
    show(draft, text) {
      const language = new CM.Compartment();
      const run = () => {
        this.$emit("run");
        return true;
      };
      const save = (update) => {
        const isTyped = update.transactions.some((each) => each.docChanged && !each.annotation(fromDisk));
        if (isTyped) window.drafts.change(draft, update.state.doc.toString());
      };
      const view = new CM.EditorView({
        doc: text,
        parent: this.$refs.holder,
        extensions: [
          CM.Prec.high(CM.keymap.of([{ key: "Mod-Enter", run }])),
          CM.basicSetup,
          CM.keymap.of([CM.indentWithTab]),
          CM.indentUnit.of("    "),
          CM.themes.githubLight,
          CM.EditorView.lineWrapping,
          CM.EditorView.contentAttributes.of({ "data-file": draft.name }),
          CM.EditorView.updateListener.of(save),
          language.of([]),
          mistakes,
          mistakeTooltip,
        ],
      });
      this.view = view;
      this.draft = draft;
      CM.LanguageDescription.matchLanguageName(CM.languages, this.language)
        .load()
        .then((support) => view === this.view && view.dispatch({ effects: language.reconfigure(support) }))
        .catch(() => {}); // Without a connection, the text has no colours.
      this.showMarks();
      this.restoreCursor();
    },
    showMarks() {
      if (!this.view) return;
      const { doc } = this.view.state;
      const startOf = (line) => doc.line(Math.max(1, Math.min(line, doc.lines))).from;
      const ranges = Object.entries(this.marks.messages).map(([line, message]) =>
        CM.Decoration.line({ class: "mistake", message }).range(startOf(Number(line))),
      );
      const effects = [setMistakes.of(CM.Decoration.set(ranges, true))];
      if (this.marks.reveal) effects.push(CM.EditorView.scrollIntoView(startOf(this.marks.reveal), { y: "center" }));
      this.view.dispatch({ effects });
    },
    writeAgain() {
      if (this.view) window.drafts.change(this.draft, this.view.state.doc.toString());
    },

    // A page reloads by itself when its connection returns, perhaps in the middle of a word.
    rememberCursor() {
      if (!this.view?.hasFocus) return;
      const place = { name: this.draft.name, cursor: this.view.state.selection.main.head };
      sessionStorage.setItem(CURSOR_KEY, JSON.stringify(place));
    },
    restoreCursor() {
      const place = JSON.parse(sessionStorage.getItem(CURSOR_KEY));
      sessionStorage.removeItem(CURSOR_KEY);
      if (place?.name !== this.draft.name || place.cursor > this.view.state.doc.length) return;
      this.view.dispatch({ selection: { anchor: place.cursor }, scrollIntoView: true });
      this.view.focus();
    },
  },
};
