// An OpenCL C editor: a transparent textarea over a coloured copy of its text. The buttons
// live here, so that a press carries the text.

const PAUSE_MS = 500;
const INDENT = "    ";
const WAY_OUT = "To leave the editor, press Esc and then Tab.";
const TOKENS = {
  comment: /\/\/.*|\/\*[^]*?(?:\*\/|$)/,
  string: /"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'/,
  keyword:
    /#[ \t]*\w+|\b(?:(?:__)?(?:kernel|global|local|constant|private)|const|restrict|volatile|static|inline|struct|union|enum|typedef|sizeof|if|else|for|while|do|switch|case|default|break|continue|goto|return)\b/,
  type: /\b(?:void|bool|size_t|unsigned|signed|(?:u?(?:char|short|int|long)|half|float|double)(?:[2348]|16)?)\b/,
  macro: /\b[A-Z][A-Z\d_]+\b/,
  number: /(?:\b\d|\.\d)(?:[eE][-+]|[\w.])*/,
};
const TOKEN = new RegExp(
  Object.values(TOKENS)
    .map(({ source }) => `(${source})`)
    .join("|"),
  "g",
);

function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}

function coloured(text) {
  const [kinds, parts] = [Object.keys(TOKENS), document.createDocumentFragment()];
  let end = 0;
  for (const match of text.matchAll(TOKEN)) {
    const kind = kinds[match.slice(1).findIndex(Boolean)];
    parts.append(text.slice(end, match.index), element("span", `gv-${kind}`, match[0]));
    end = match.index + match[0].length;
  }
  parts.append(text.slice(end));
  return parts;
}

export default class Editor {
  static isControl = true;

  constructor(parent, { buttons }) {
    this.area = element("textarea", "");
    Object.assign(this.area, { wrap: "off", spellcheck: false, ariaLabel: "Your kernel" });
    this.area.setAttribute("autocapitalize", "off");
    this.code = element("pre", "gv-code");
    this.marks = element("div", "gv-line-marks");
    this.gap = element("div", "gv-gap");
    this.numbers = element("pre", "gv-numbers");
    this.place = element("span", "gv-place");
    this.area.ariaDescription = WAY_OUT;
    this.buttons = Object.entries(buttons).map(([name, words]) => this.button(name, ...words));
    const layers = element("div", "gv-layers", this.gap, this.marks, this.code, this.numbers);
    layers.ariaHidden = true;
    this.sheet = element("div", "gv-editor-sheet", layers, this.area);
    const wayOut = element("span", "gv-way-out", WAY_OUT);
    this.bar = element("div", "gv-editor-bar", ...this.buttons, wayOut, this.place);
    parent.append(element("div", "gv-editor", this.sheet, this.bar));

    this.area.addEventListener("input", () => this.edited());
    // Tab indents only after a click or a key here, so that it can also pass through the editor.
    this.area.addEventListener("focus", () => (this.indents = false));
    this.area.addEventListener("click", () => (this.indents = true));
    this.area.addEventListener("blur", () => this.flush());
    this.area.addEventListener("scroll", () => this.follow());
    this.area.addEventListener("keydown", (event) => this.pressed(event));
    this.area.addEventListener("selectionchange", () => this.showPlace());
  }

  button(name, label, title) {
    const button = element("button", `gv-${name}-button`, label);
    return Object.assign(button, { type: "button", title, onclick: () => this.run(name) });
  }

  update(data, server) {
    const last = this.data;
    this.server = server;
    // The server keeps a text that is being replaced, even one that it has not seen.
    if (last && data.revision !== last.revision && this.area.value !== this.loaded) this.send();
    this.data = data;
    const isNewText = data.revision !== last?.revision;
    if (isNewText) {
      clearTimeout(this.timer);
      this.area.value = data.text;
      this.loaded = this.sent = this.area.value;
      this.area.setSelectionRange(0, 0);
      this.area.scrollTo(0, 0);
    }
    for (const button of this.buttons) button.disabled = !data.canRun;
    this.draw();
    if (isNewText && !this.gap.hidden) this.revealGap();
    if (JSON.stringify(data.marks) !== JSON.stringify(last?.marks)) this.revealMark();
  }

  get draft() {
    return { text: this.area.value, revision: this.data.revision };
  }

  send() {
    this.sent = this.area.value;
    this.server.setStateValue("draft", { ...this.draft, time: Date.now() });
  }

  flush() {
    clearTimeout(this.timer);
    if (this.area.value !== this.sent) this.send();
  }

  run(button) {
    if (!this.data.canRun) return;
    this.flush();
    if (this.data.gap) this.bar.scrollIntoView({ block: "nearest" });
    this.server.setTriggerValue("press", { ...this.draft, button });
  }

  edited() {
    this.draw();
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.flush(), PAUSE_MS);
  }

  pressed(event) {
    const { value, selectionStart, selectionEnd } = this.area;
    const mayLeave = !this.indents || event.shiftKey || selectionStart !== selectionEnd;
    if (!["Tab", "Shift"].includes(event.key)) this.indents = event.key !== "Escape";
    // Unlike setting the value, this command can be undone.
    const insert = (text) => document.execCommand("insertText", false, text);
    if (event.isComposing) return;
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) this.run("check");
    else if (event.key === "Tab" && !mayLeave) insert(INDENT);
    else if (event.key === "Enter") {
      const line = value.slice(0, selectionStart).split("\n").at(-1);
      insert(`\n${line.match(/^\s*/)[0]}${line.endsWith("{") ? INDENT : ""}`);
      this.area.scrollLeft = 0;
    } else return;
    event.preventDefault();
  }

  draw() {
    const text = this.area.value;
    if (text !== this.drawn) {
      this.drawn = text;
      this.code.replaceChildren(coloured(text));
      this.numbers.textContent = Array.from(text.split("\n"), (_, n) => n + 1).join("\n");
      this.tintGap(text.split("\n"));
    }
    const marks = text === this.data.checked ? this.data.marks : [];
    this.marks.replaceChildren(
      ...marks.map(([line, severity, message]) => {
        const mark = element("div", `gv-line-${severity}`);
        Object.assign(mark.dataset, { line, message });
        mark.style.setProperty("--line", line);
        return mark;
      }),
    );
    this.follow();
    this.showPlace();
  }

  tintGap(lines) {
    const lineWith = (words) => lines.findIndex((line) => line.includes(words));
    const [first, last] = this.data.gap?.map(lineWith) ?? [];
    this.gap.hidden = !(first >= 0 && last > first);
    this.gap.style.setProperty("--first", first);
    this.gap.style.setProperty("--lines", last - first + 1);
  }

  revealGap() {
    const above = Math.max(0, this.area.clientHeight - this.gap.offsetHeight) * 0.65;
    this.area.scrollTop += this.gap.offsetTop - above;
    this.follow();
  }

  revealMark() {
    const mark = this.marks.firstChild;
    if (mark) this.area.scrollTop = mark.offsetTop - this.area.clientHeight / 2;
  }

  follow() {
    this.sheet.style.setProperty("--x", `${-this.area.scrollLeft}px`);
    this.sheet.style.setProperty("--y", `${-this.area.scrollTop}px`);
  }

  showPlace() {
    const lines = this.area.value.slice(0, this.area.selectionStart).split("\n");
    const message = this.marks.querySelector(`[data-line="${lines.length}"]`)?.dataset.message;
    const place = `Line ${lines.length}, column ${lines.at(-1).length + 1}`;
    this.place.textContent = message ? `${place}: ${message}` : place;
  }
}
