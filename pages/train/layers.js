// One card for each layer: its filters or its ReLUs' activity, and the size of its gradients.

import { fill, html } from "../common/dom.js";
import { ARROWS } from "../common/keys.js";
import { painted } from "../common/painter.js";
import { Scale } from "../common/palette.js";
import { clamp } from "../board/spans.js";
import { sizeText } from "./charts.js";

const CELL = 4;
// A 3×3 filter and a gap. A ReLU's bars have the same pitch, so each lies beside its filters.
const PITCH = 3 * CELL + 2;
const LARGE_CELL = 11;
// The powers of ten that a gradient's bar spans.
const [LEAST, MOST] = [-6, 0];

const GRADIENTS = { dY: "output", dW: "weights" };

const bar = (share) =>
  html("span", { class: "gv-train-bar" }, html("i", { style: `width: ${100 * share}%` }));

/** A layer's filters, of which one can be selected. It outlasts the ticks, to keep the focus. */
class Filters {
  constructor(number, onSelect) {
    Object.assign(this, { number, onSelect, selected: 0 });
    this.mark = html("i");
    this.element = html("div", {
      class: "gv-train-filters",
      role: "group",
      "aria-label": `The filters of layer ${number}. The arrow keys select one.`,
      tabindex: 0,
      onfocus: () => this.select(this.selected),
      onkeydown: (event) => this.walk(event),
      onpointermove: (event) => this.point(event),
      onpointerdown: (event) => this.point(event),
    });
  }

  /** A canvas, because a thousand SVG cells at each tick would take time from the training. */
  draw(weights, theme) {
    const [tiles, inputs] = [weights.flat(), weights[0].length];
    const largest = Math.max(0, ...tiles.flat(2).filter(Number.isFinite).map(Math.abs)) || 1;
    const scale = new Scale("value", [-largest, largest], theme);
    // A lone row or column of filters is wrapped, which leaves room to enlarge them.
    const isLone = Math.min(inputs, weights.length) === 1;
    const [columns, cell, pitch] = isLone ? [3, LARGE_CELL, 37] : [inputs, CELL, PITCH];
    Object.assign(this, { tiles, inputs, columns, cell, pitch });
    const [width, height] = [columns, Math.ceil(tiles.length / columns)].map((n) => n * pitch - 2);
    const cells = tiles.flatMap((tile, n) => {
      const [left, top] = this.cornerOf(n);
      return tile.flat().map((value, tap) => ({
        x: left + (tap % 3) * cell,
        y: top + Math.floor(tap / 3) * cell,
        width: cell,
        height: cell,
        colour: scale.colourOf(value),
      }));
    });
    fill(this.element, painted(width, height, cells), this.mark);
    const ramp = html("i", { style: `background: linear-gradient(to right, ${scale.stops})` });
    return html("span", { class: "gv-train-ramp" }, sizeText(-largest), ramp, sizeText(largest));
  }

  cornerOf = (n) => [n % this.columns, Math.floor(n / this.columns)].map((at) => at * this.pitch);

  point({ clientX, clientY }) {
    const { x, y } = this.element.getBoundingClientRect();
    const [column, row] = [clientX - x, clientY - y].map((at) => Math.floor(at / this.pitch));
    this.select(row * this.columns + Math.min(column, this.columns - 1));
  }

  walk(event) {
    if (!ARROWS[event.key]) return;
    event.preventDefault();
    const [down, right] = ARROWS[event.key];
    const next = this.selected + right + down * this.columns;
    if (this.tiles[next]) this.select(next);
  }

  select(n) {
    this.selected = clamp(n, 0, this.tiles.length - 1);
    const [left, top] = this.cornerOf(this.selected);
    this.mark.style.cssText = `left: ${left}px; top: ${top}px; width: ${3 * this.cell}px`;
    this.onSelect(this);
  }

  get words() {
    const { number, selected, inputs, tiles } = this;
    const rows = tiles[selected].map((row) => `[${row.map(sizeText).join(", ")}]`).join(" ");
    const path = `from channel ${selected % inputs} to channel ${Math.floor(selected / inputs)}`;
    return `The weights of layer ${number} ${path} are ${rows}.`;
  }
}

function activity(shares) {
  const percent = (share) => (share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);
  const rows = shares.map((share) =>
    html(
      "div",
      { class: "gv-train-channel", style: `height: ${PITCH}px` },
      bar(share),
      share ? percent(share) : html("em", {}, "dead"),
    ),
  );
  return [rows, `${shares.filter((share) => !share).length} of ${shares.length} dead`];
}

const resampling = () => [
  html("p", {}, "It doubles the height and the width, and has no weights."),
  "linear mode",
];

function gradient([name, size]) {
  const share = Math.min(Math.max((Math.log10(size) - LEAST) / (MOST - LEAST), 0), 1) || 0;
  const text = size === null ? "–" : sizeText(size);
  return html("div", { class: "gv-train-gradient" }, `${GRADIENTS[name]} `, html("b", {}, text), bar(share));
}

const KEYS = {
  Filters:
    "A layer's output is a stack of pictures, its channels, and its sizes are batch × channel × " +
    "height × width. Each tile is the 3×3 weights that join one channel to another.",
  ReLUs:
    "Each bar is the share of test pixels on which a channel is above 0. A channel that is never " +
    "above 0 is called dead, because it passes no gradient back to its filters.",
  Gradients:
    "These are the typical sizes (root mean square) of the gradients of the layer's output and " +
    "of its weights, in the latest step. The bars are logarithmic, from 1e−6 to 1.",
};
const HINT = "Point at a tile, or move to it with the arrow keys, to read its weights.";

class LayerCard {
  constructor(number, onSelect) {
    this.number = number;
    this.filters = new Filters(number, onSelect);
    [this.head, this.summary, this.foot] = ["div", "small", "footer"].map((tag) => html(tag));
    this.body = html("div", { class: "gv-train-body" });
    this.element = html("article", {}, this.head, this.body, this.summary, this.foot);
  }

  draw({ title, sizes, filters, activity: shares, gradients }, theme) {
    fill(this.head, html("b", {}, `${this.number} ${title}`), html("small", {}, `gives ${sizes}`));
    const [body, summary] = filters
      ? [this.filters.element, this.filters.draw(filters, theme)]
      : shares
        ? activity(shares)
        : resampling();
    if (this.body.firstChild !== body) fill(this.body, body);
    fill(this.summary, summary);
    fill(this.foot, html("small", {}, "Gradient of"), Object.entries(gradients).map(gradient));
  }
}

export class LayerCards {
  cards = [];

  constructor() {
    this.row = html("div", { class: "gv-train-cards" });
    this.reading = html("p", { class: "gv-train-reading", "aria-live": "polite" }, HINT);
    const keys = Object.entries(KEYS).map(([name, text]) => html("p", {}, html("b", {}, `${name}. `), text));
    this.element = html("div", {}, this.row, this.reading, html("div", { class: "gv-train-key" }, keys));
  }

  show(layers, theme) {
    const shape = layers.map(({ title, sizes }) => title + sizes).join();
    if (shape !== this.shape) {
      this.cards = layers.map((_, n) => new LayerCard(n + 1, (filters) => this.read(filters, "polite")));
      fill(this.row, this.cards.map(({ element }) => element));
      Object.assign(this, { shape, selected: null });
    }
    const channels = Math.max(...layers.map(({ filters }) => filters?.length ?? 0));
    this.row.style.setProperty("--side", `${PITCH * channels}px`);
    this.cards.forEach((card, n) => card.draw(layers[n], theme));
    // The weights change at every tick, which is too often to read out.
    this.read(this.selected, "off");
  }

  read(selected, live) {
    this.selected = selected;
    for (const { filters } of this.cards) filters.mark.hidden = filters !== selected;
    this.reading.ariaLive = live;
    fill(this.reading, selected?.words ?? HINT);
  }
}
