// Three panels: the model's input, its output, and the gradient of one output on the input.

import { button, fill, html } from "../common/dom.js";
import { cellName, numberText, sizesText } from "../common/format.js";
import { themeOf } from "../common/palette.js";
import { Cells, classList, grid, picture, placed, tokenList } from "./figures.js";

const OPTIONS = {
  look: { classes: "As a list", picture: "As a picture", cells: "As cells" },
  shades: {
    "": "Automatic range",
    input: "The input's range",
    "0..1": "0 to 1",
    "0..255": "0 to 255",
    "-1..1": "−1 to 1",
    stretched: "Lowest to highest",
  },
};
const LABELS = { input: "Input", output: "Output", look: "Show the output", shades: "The range from black to white" };
const PANELS = {
  input: "The model's input",
  output: "The model's output",
  saliency: "The gradient on the input",
};
const SAVED_SIDE = 768;
const indexText = (index) => index.map((at) => at ?? ":").join(", ");

class Panel {
  constructor(name, label) {
    this.label = label;
    [this.head, this.body, this.tools] = ["header", "div", "footer"].map((tag) => html(tag));
    this.body.className = "gv-end-body";
    [this.note, this.reading] = [html("span"), html("span", { "aria-live": "polite" })];
    const parts = [this.head, this.body, this.tools, html("p", {}, this.note, this.reading)];
    this.element = html("section", { class: "gv-end", "data-end": name }, parts);
  }

  /** The keyboard stays on the control that it was on, although that is made anew. */
  draw({ head, figure, tools, note }) {
    const control = this.element.querySelector(":focus")?.dataset.control;
    fill(this.head, head);
    fill(this.body, figure);
    fill(this.tools, tools);
    this.note.textContent = note ?? "";
    this.leave();
    const controls = [...this.element.querySelectorAll("[data-control]")];
    controls.find((each) => each.dataset.control === control)?.focus({ preventScroll: true });
  }

  say = (text) => (this.reading.textContent = text);
  leave = () => this.say("");

  /** `textAt(row, column)` takes the note's place while a cell is pointed at. */
  answering(textAt, pick) {
    const hover = (...place) => this.say(textAt(...place));
    return { label: this.label, hover, leave: this.leave, pick };
  }
}

export default class Ends {
  constructor(parent) {
    this.panels = Object.fromEntries(
      Object.entries(PANELS).map(([name, label]) => [name, new Panel(name, label)]),
    );
    const panels = Object.values(this.panels).map((panel) => panel.element);
    this.element = html("div", { class: "gv-ends" }, panels);
    parent.append(this.element);
    // The stylesheet gives `color` a transition, which makes a change of theme observable.
    this.element.addEventListener("transitionend", () => {
      if (themeOf(this.element) !== this.theme) this.draw();
    });
  }

  update(content, { setTriggerValue }) {
    this.choose = (name, value) => setTriggerValue("choose", { name, value });
    const text = JSON.stringify(content);
    if (text === this.text) return;
    Object.assign(this, { text, content });
    this.draw();
  }

  draw() {
    this.theme = themeOf(this.element);
    this.drawInput();
    this.drawOutput();
    this.drawSaliency();
  }

  follow = (index) => this.choose("cell", indexText(index));

  picker(name) {
    const { options, chosen } = this.content.choices[name];
    if (options.length < 2) return OPTIONS[name] ? null : html("span", {}, options[0]?.[1]);
    const onchange = (event) => this.choose(name, event.target.value);
    return html(
      "select",
      { "aria-label": LABELS[name], "data-control": name, onchange },
      options.map(([value, text]) =>
        html("option", { value, selected: value === chosen }, OPTIONS[name]?.[value] ?? text),
      ),
    );
  }

  drawInput() {
    const [data, panel] = [this.content.input, this.panels.input];
    const sizes = html("small", {}, sizesText(data.sizes ?? []));
    const parts = { head: [html("b", {}, "Input"), this.picker("input"), sizes], note: data.note };
    if (data.kind === "picture") {
      const on = panel.answering((row, column) => `Row ${row}, column ${column}`);
      const { saliency } = this.content;
      const style = this.isCloseUp && placed(saliency.corner, saliency, data);
      const outline = style && html("div", { class: "gv-close-up", style });
      parts.figure = grid(data, [picture(data, "The model's input"), outline], on);
    } else if (data.kind === "tokens") parts.figure = tokenList(data, panel);
    else if (data.kind === "cells") {
      const cells = new Cells(data, this.theme);
      const on = panel.answering((...place) => cells.textAt(...place));
      parts.figure = grid(data, [cells.canvas(), cells.borders], on);
      parts.tools = cells.legend;
    }
    panel.draw(parts);
  }

  drawOutput() {
    const [{ output: data, target }, panel] = [this.content, this.panels.output];
    const sizes = html("small", {}, sizesText(target.sizes));
    const head = [html("b", {}, "Output"), this.picker("output"), sizes];
    const parts = { head, tools: [this.cellField(), this.picker("look")], note: data.note };
    const invite = (what) =>
      this.content.saliency.kind === "none" ? "" : `Select ${what} to see its gradient. `;
    if (data.kind === "classes") {
      parts.figure = classList(data, target, this.follow);
      const [[, name, score, share]] = data.classes;
      const chances = share !== null && share !== score ? "Softmax turns the scores into chances." : "";
      parts.note = name
        ? invite("a class") + chances
        : `${invite("one of these largest cells")}A .txt file beside the model can name them.`;
    } else if (data.kind === "picture") {
      const pick = (H, W) => this.follow([...data.layout].map((axis) => ({ N: 0, H, W })[axis]));
      const on = panel.answering((row, column) => `Row ${row}, column ${column}`, pick);
      const place = [..."HW"].map((axis) => target.index[data.layout.indexOf(axis)]);
      const marked = place.includes(null) ? null : place;
      parts.figure = grid(data, picture(data, "The model's output"), on, marked);
      parts.tools.push(this.picker("shades"));
      parts.note = invite("a pixel") + data.note;
    } else if (data.kind === "cells") {
      const cells = new Cells(data, this.theme);
      const pick = (...place) => target.sizes.length && this.follow(cells.indexAt(...place));
      const on = panel.answering((...place) => cells.textAt(...place), pick);
      const marked = target.index.includes(null) ? null : cells.placeOf(target.index);
      parts.figure = grid(data, [cells.canvas(), cells.borders], on, marked);
      parts.tools.push(cells.legend);
      parts.note = invite("a cell");
    }
    panel.draw(parts);
  }

  cellField() {
    const { index, sizes } = this.content.target;
    const onchange = () => {
      const words = field.value.match(/[^\s,[\]()]+/g) ?? [];
      const fits = (word, axis) => word === ":" || (/^\d+$/.test(word) && word < sizes[axis]);
      const isSound = words.length === sizes.length && words.every(fits);
      field.setAttribute("aria-invalid", !isSound);
      if (isSound) return this.choose("cell", words.join(", "));
      this.panels.output.say(
        `Give an index below ${sizes.join(", ")}, or a colon to add up a whole axis.`,
      );
    };
    const field = html("input", {
      value: indexText(index),
      "aria-label": "The selected cell",
      "data-control": "cell",
      title: "The index of the selected cell. A colon adds up a whole axis.",
      onchange,
    });
    return sizes.length > 0 && html("label", {}, "Cell", field);
  }

  /** Whether the gradient is 0 in most of the picture, so that only the rest is shown. */
  get isCloseUp() {
    const { saliency, input } = this.content;
    return saliency.corner && saliency.rows * saliency.columns < input.rows * input.columns;
  }

  get targetName() {
    const { output, target } = this.content;
    const named = output.classes?.find(([index]) => String(index) === String(target.index));
    if (named?.[1]) return `“${named[1]}”`;
    const cell = cellName("", [indexText(target.index)]);
    return target.index.includes(null) ? `the sum ${cell}` : `cell ${cell}`;
  }

  drawSaliency() {
    const [{ saliency: data, input, target }, panel] = [this.content, this.panels.saliency];
    const about = `of ${this.targetName} = ${numberText(Number(target.value), 4)}`;
    const subtitle = data.kind !== "none" && html("span", { title: about }, about);
    const parts = { head: [html("b", {}, "Gradient"), subtitle] };
    if (data.kind === "none") parts.figure = html("span", { class: "gv-end-empty" }, data.note);
    else if (data.kind === "tokens") {
      parts.figure = tokenList(data, panel, this.theme);
      parts.note =
        "A token is a word or a piece of one. The stronger its colour, the longer the gradient " +
        "on the vector that stands for it.";
    } else {
      const cells = new Cells(data, this.theme, this.content.isBoosted);
      const style = data.corner && placed([-data.corner[0], -data.corner[1]], input, data);
      const under = style && picture(input, "", { class: "gv-faded", style });
      const on = panel.answering((...place) => cells.textAt(...place));
      parts.figure = grid(data, [under, cells.canvas(Boolean(under)), cells.borders], on);
      parts.tools = [cells.legend, this.boostButton(), this.saveButton(cells)];
      const scope = this.isCloseUp
        ? "Outside the box that is marked on the input, the gradient is 0."
        : "Each pixel shows the colour channel that matters most.";
      parts.note = under
        ? `Brightening an orange pixel raises this output, and brightening a blue one lowers it. ${scope}`
        : "Raising an orange cell of the input raises this output, and raising a blue one lowers it.";
    }
    panel.draw(parts);
  }

  boostButton() {
    const { isBoosted } = this.content;
    return button("Boost faint cells", () => this.choose("boost", isBoosted ? "" : "1"), {
      class: !isBoosted && "gv-on-screen",
      "aria-pressed": String(isBoosted),
      "data-control": "boost",
      title: "Colour each cell by the square root of its size",
    });
  }

  saveButton(cells) {
    const save = () => {
      const small = cells.canvas();
      const zoom = Math.max(1, Math.floor(SAVED_SIDE / Math.max(small.width, small.height)));
      const canvas = html("canvas", { width: small.width * zoom, height: small.height * zoom });
      const context = Object.assign(canvas.getContext("2d"), { imageSmoothingEnabled: false });
      context.drawImage(small, 0, 0, canvas.width, canvas.height);
      html("a", { href: canvas.toDataURL("image/png"), download: "saliency.png" }).click();
    };
    return button("PNG", save, { class: "gv-on-screen", title: "Save this map alone" });
  }
}
