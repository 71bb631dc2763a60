// A lesson's small tensors as grids of cells, some of them open for typing, beside an inspector.
// Every value, sum and mark comes from the server.

import { button, fill, html } from "../common/dom.js";
import { followArrow } from "./arrows.js";
import { explain, raised } from "./inspector.js";
import { Scale, themeOf } from "../common/palette.js";
import { isStandalone } from "../common/surroundings.js";

// Rows of cells in a sheet, and the pixels for each that keep it on one screen.
const CELL_HEIGHTS = [
  [4, 46],
  [7, 38],
  [10, 32],
  [Infinity, 26],
];

const PAUSE_MS = 700;
const POINTING = "Point at a cell, or move to it with the arrow keys, to see how it is worked out.";
const HINTS = {
  figure: `${POINTING} You can change the underlined numbers.`,
  exercise: "Type a number into each cell with a question mark, and then check your answers.",
  saved: `${POINTING} Numbers can be changed only in the playground.`,
};

const tensorOf = (id) => id.split(":")[0];
const factorsOf = (terms) => terms.flatMap((term) => term.factor ?? []);
const clamp = (value) => Math.min(Math.max(value, 0), 1);
// Powers of two span too much for a linear scale, so their colour follows the exponent.
const byExponent = (value) => Math.sign(value) * clamp(1 + Math.log2(Math.abs(value)) / 40);

export default class Sheet {
  constructor(parent, { kind, typed, draft, lesson }) {
    // "Next" stands at the foot of a lesson, and the next one should open at its top.
    if (window.gradviewLesson !== lesson) parent.closest('[data-testid="stMain"]')?.scrollTo(0, 0);
    window.gradviewLesson = lesson;
    this.isExercise = kind === "exercise";
    this.typed = { ...(draft ?? typed) };
    this.checked = typed;
    this.prompt = html("p", { class: "gv-prompt" });
    this.rows = html("div", { class: "gv-rows" });
    this.tally = html("p", { class: "gv-tally", role: "status" });
    this.words = html("div", { "aria-live": "polite" });
    this.action = this.isExercise
      ? button("Check my answers", () => this.submit(), { class: "gv-play" })
      : button("Back to the lesson's numbers", () => this.reset());
    this.hint = html("p", { class: "gv-hint" }, HINTS[isStandalone ? "saved" : kind]);
    const parts = [this.tally, this.words, this.hint, this.action];
    const panel = html("div", { class: "gv-inspector", role: "group", "aria-label": "About the selected cell", tabindex: 0 }, parts);
    const classes = `gv-board gv-sheet gv-sheet-${kind}`;
    const body = html("div", {}, this.rows, panel);
    this.element = html("div", { class: classes }, this.prompt, body);
    // The stylesheet gives `color` a transition, which makes a change of theme observable.
    this.element.addEventListener("transitionend", (event) => {
      if (event.target === this.element) this.paint();
    });
    parent.append(this.element);
  }

  update(data, { setStateValue }) {
    const send = () =>
      setStateValue("entries", { typed: { ...this.typed }, checked: this.checked });
    delete data.draft; // the server's echo of what is being typed must not move the focus
    const isNew = JSON.stringify(data) !== JSON.stringify(this.data);
    Object.assign(this, { data, send });
    if (!isNew) return;
    const layout = JSON.stringify([data.rows, data.tensors]);
    if (layout !== this.layout) this.build();
    this.layout = layout;
    if (this.isExercise) Object.assign(this, { pinned: data.first, hovered: null });
    this.pinned = data.pinned ?? this.pinned;
    if (!data.cells[this.pinned]) this.pinned = data.first;
    fill(this.prompt, data.prompt);
    this.paint();
  }

  exported = () => ({ ...this.data, pinned: this.pinned });

  build() {
    Object.assign(this, { boxes: [], cards: [] });
    const part = (word) =>
      this.data.tensors[word] ? this.card(word) : html("div", { class: "gv-arrow" }, word);
    const { rows, lines } = this.data;
    const written = lines.map((text) => html("span", {}, text));
    const height = (row) => Math.max(...row.map((word) => this.data.tensors[word]?.rows ?? 0));
    const isLevel = (row) =>
      row.every((word) => [undefined, height(row)].includes(this.data.tensors[word]?.rows));
    const tall = rows.reduce((sum, row) => sum + height(row), 0);
    this.rows.style.setProperty("--cell", `${CELL_HEIGHTS.find(([most]) => tall <= most)[1]}px`);
    fill(
      this.rows,
      lines.length > 0 && html("p", { class: "gv-lines" }, written),
      rows.map((row) => html("div", { "data-level": isLevel(row) }, row.map(part))),
    );
  }

  card(name) {
    const { about, rows, columns, group } = this.data.tensors[name];
    const ticks = (count) =>
      Array.from({ length: count }, (_, n) => html("small", {}, count > 1 ? String(n) : ""));
    const startsGroup = (column) => column > 0 && column % group === 0;
    const rowTicks = ticks(rows);
    const card = this.cards.length;
    const cells = Array.from({ length: rows * columns }, (_, place) => {
      const [row, column] = [Math.floor(place / columns), place % columns];
      const box = this.box(`${name}:${place}`, { card, row, column }, startsGroup(column));
      return [column === 0 && rowTicks[row], box];
    });
    const style = `--columns: ${columns}; --ticks: ${rows > 1 ? 12 : 0}px`;
    const element = html(
      "figure",
      { class: "gv-map", "data-tensor": name, style },
      html("figcaption", {}, html("b", {}, name), html("span", {}, about)),
      html("div", { class: "gv-cells" }, cells, html("small"), ticks(columns)),
    );
    this.cards.push(element);
    return element;
  }

  box(id, place, startsGroup) {
    const { name, isOpen } = this.data.cells[id];
    // Tab goes to each number that can be typed, and in a figure to the first cell of other grids.
    const isStop = !this.isExercise && place.row + place.column === 0;
    const input =
      isOpen &&
      html("input", {
        type: "text",
        "aria-label": name,
        autocomplete: "off",
        spellcheck: "false",
        maxlength: 24,
        readonly: isStandalone,
        onfocus: () => input.select(),
        oninput: () => this.retype(id, input.value),
        onchange: () => (this.isExercise ? this.send() : this.submit()),
        onkeydown: (event) => event.key === "Enter" && this.isExercise && this.submit(),
      });
    const [value, badge] = [
      html("span", { class: "gv-value" }),
      html("span", { class: "gv-badge" }),
    ];
    const attributes = {
      class: "gv-cell",
      "data-id": id,
      "data-starts-group": startsGroup,
      role: !isOpen && "group",
      tabindex: !isOpen && (isStop ? "0" : "-1"),
      onkeydown: (event) => followArrow(event, box, this.boxes),
      onpointermove: () => this.hovered !== id && this.look({ hovered: id }),
      onpointerleave: () => this.look({ hovered: null }),
      onpointerdown: () => this.look({ pinned: id }),
      onfocusin: () => this.look({ pinned: id, hovered: null }),
    };
    const element = html("div", attributes, input, value, badge);
    const box = { id, element, input, value, badge, ...place };
    this.boxes.push(box);
    return element;
  }

  retype(id, text) {
    this.typed[id] = text;
    if (!this.isExercise) return;
    this.paint();
    // What is typed but not yet checked is kept too.
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.send(), PAUSE_MS);
  }

  submit() {
    this.typed = Object.fromEntries(Object.entries(this.typed).filter(([, text]) => text.trim()));
    this.checked = { ...this.typed };
    clearTimeout(this.timer);
    this.send();
    this.paint();
    if (!this.isExercise) return;
    this.look({ pinned: this.data.first, hovered: null });
    if (!Object.keys(this.typed).length) fill(this.tally, "Type your answers first.");
  }

  reset() {
    this.typed = {};
    this.submit();
  }

  isStale = (id) => (this.typed[id] ?? "").trim() !== (this.data.typed[id] ?? "").trim();

  paint() {
    const { cells, tensors, inPowers, isSolved, tally } = this.data;
    const scaleOf = (id) => tensors[tensorOf(id)].scale;
    const theme = themeOf(this.element);
    const shade = (id) => (inPowers ? byExponent(cells[id].value ?? 0) : (cells[id].value ?? 0));
    const largest = {};
    for (const id in cells)
      largest[scaleOf(id)] = Math.max(largest[scaleOf(id)] ?? 0, Math.abs(shade(id)));
    const longest = this.cards.map(() => 0);
    for (const { id, element, input, value, card } of this.boxes) {
      const cell = cells[id];
      const mark = this.isStale(id) ? null : cell.mark;
      const isGuess = this.isExercise && cell.isOpen && mark !== "right";
      const isColoured = cell.text !== undefined && !isGuess && !cell.fault;
      // The darkest colours are left out, so that badges and marks stand out on every cell.
      const high = 1.35 * (inPowers ? 1 : largest[scaleOf(id)] || 1);
      const scale = new Scale("value", [-high, high], theme);
      element.style.background = isColoured ? `rgb(${scale.colourOf(shade(id))})` : "";
      element.style.color = isColoured ? scale.inkOn(shade(id)) : "";
      element.dataset.mark = mark ?? "";
      element.classList.toggle("gv-guess", Boolean(isGuess));
      const entry = this.typed[id] ?? (this.isExercise ? "" : cell.text);
      const text = isColoured && !this.isStale(id) ? cell.text : input ? entry : "";
      element.classList.toggle("gv-long", text.length > 5);
      fill(value, isGuess && !text ? "?" : raised(text));
      longest[card] = Math.max(longest[card], cell.text?.length ?? 0);
      if (!input) element.setAttribute("aria-label", `${cell.name} = ${text || "hidden"}`);
      if (input && input.value !== entry) input.value = entry;
      if (input) input.setAttribute("aria-invalid", mark === "wrong" || mark === "unreadable");
    }
    this.cards.forEach((card, n) => card.style.setProperty("--letters", longest[n]));
    this.hint.hidden = this.isExercise && Boolean(tally);
    fill(this.tally, isSolved ? `✓ ${tally} Well done.` : tally);
    this.tally.classList.toggle("gv-solved", Boolean(isSolved));
    this.action.hidden = isStandalone || !(this.isExercise || Object.keys(this.data.typed).length);
    this.look({});
  }

  /** Moves the focus, and lights the cells that it reads, or else the cells that read it. */
  look(change) {
    Object.assign(this, change);
    const { cells, tensors } = this.data;
    const id = this.hovered ?? this.pinned;
    const cell = cells[id];
    const readers = Object.entries(cells).flatMap(([other, { name, terms = [], reads = [] }]) => {
      const link = [...terms, ...factorsOf(terms), ...reads].find((source) => source.id === id);
      return link ? [{ id: other, name, weight: link.weight }] : [];
    });
    const few = cell?.reads?.length > 4 && cell.terms ? [] : (cell?.reads ?? []);
    const sources = [...few, ...factorsOf(cell?.terms ?? []), ...(cell?.terms ?? [])];
    const links = cell?.reads ? sources : (cell?.joins ?? readers);
    const partners = new Map(links.map((link) => [link.id, link.weight]));
    for (const box of this.boxes) {
      const weight = partners.get(box.id);
      box.element.classList.toggle("gv-looked-at", box.id === id);
      box.element.classList.toggle("gv-linked", partners.has(box.id));
      fill(box.badge, weight && ["×", raised(weight)]);
    }
    const isStale = this.isExercise && this.isStale(id);
    const entry = { typed: this.data.typed[id], isStale, isHomework: this.data.isHomework };
    fill(this.words, cell && explain(cell, tensors[tensorOf(id)], readers, entry));
  }
}
