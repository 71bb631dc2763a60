// What the three panels can show: a picture, a tensor's cells, classes or tokens.

import { Block } from "../board/block.js";
import { mosaicIndex, tileOf } from "../board/mosaic.js";
import { clamp } from "../board/spans.js";
import { button, html } from "../common/dom.js";
import { ARROWS } from "../common/keys.js";
import { cellName, numberText } from "../common/format.js";
import { Scale } from "../common/palette.js";
import { paintCells } from "../diagram/raster.js";

const THINNEST = 8; // A figure is at most this many times as wide as it is high, or the reverse.
const MOST_TILE_LINES = 32;
const percent = (share) => `${100 * share}%`;

/** The cell that a key leads to. With Shift it goes a tenth of the way across. */
function moved([row, column], { key, shiftKey }, { rows, columns }) {
  if (!ARROWS[key]) return null;
  const [down, right] = ARROWS[key];
  const step = (size) => (shiftKey ? Math.ceil(size / 10) : 1);
  return [
    clamp(row + down * step(rows), 0, rows - 1),
    clamp(column + right * step(columns), 0, columns - 1),
  ];
}

/** The attributes that let the keyboard walk from `place`. `on` is as for `grid`. */
function walkable(sizes, place, on) {
  const keys = `The arrow keys read it${on.pick ? ", and Enter selects a cell" : ""}.`;
  return {
    tabindex: 0,
    role: "application",
    "aria-label": `${on.label}. ${keys}`,
    "data-control": "figure",
    onfocus: (event) => event.target.matches(":focus-visible") && on.walk(...place),
    onblur: on.leave,
    onkeydown: (event) => {
      const next = moved(place, event, sizes);
      if (next) on.walk(...(place = next));
      else if (on.pick && ["Enter", " "].includes(event.key)) on.pick(...place);
      else return;
      event.preventDefault();
    },
  };
}

/** Layers over one grid. `on` has a label, hover(row, column), leave() and maybe pick(row, column). */
export function grid({ rows, columns }, layers, on, marked) {
  const placeOf = (event) => {
    const { left, top, width, height } = element.getBoundingClientRect();
    return [
      clamp(Math.floor(((event.clientY - top) / height) * rows), 0, rows - 1),
      clamp(Math.floor(((event.clientX - left) / width) * columns), 0, columns - 1),
    ];
  };
  const over = (row, column) =>
    placed([row + 0.5, column + 0.5], { rows: 1, columns: 1 }, { rows, columns });
  const marker = marked && html("i", { class: "gv-marker", style: over(...marked) });
  const cursor = html("i", { class: "gv-marker gv-cursor" });
  const walk = (...place) => {
    cursor.style = over(...place);
    on.hover(...place);
  };
  const attributes = {
    ...walkable({ rows, columns }, marked ?? [rows >> 1, columns >> 1], { ...on, walk }),
    class: `gv-end-grid ${on.pick ? "gv-pickable" : ""}`,
    style: `--aspect: ${clamp(columns / rows, 1 / THINNEST, THINNEST)}`,
    onpointermove: (event) => on.hover(...placeOf(event)),
    onpointerleave: on.leave,
    onclick: (event) => on.pick?.(...placeOf(event)),
  };
  const element = html("div", attributes, layers, marker, cursor);
  return element;
}

export const picture = ({ source }, alt, more) =>
  html("img", { src: source, alt, draggable: "false", ...more });

/** The style that puts a box of cells, with its corner there, over a grid. */
export const placed = ([top, left], box, { rows, columns }) =>
  `top: ${percent(top / rows)}; left: ${percent(left / columns)};` +
  `width: ${percent(box.columns / columns)}; height: ${percent(box.rows / rows)}`;

export class Cells {
  /** With `isBoosted`, colours follow the square root, so that faint cells show. */
  constructor(panel, theme, isBoosted = false) {
    const { rows, columns, step } = panel;
    const box = [rows, columns].map((size) => [0, size, step]);
    Object.assign(this, { panel, isBoosted, block: Block.decode(box, panel) });
    const full = panel.full ?? Infinity;
    const range = panel.range.map((end) => clamp(end, -full, full));
    this.isClipped = String(range) !== String(panel.range);
    this.scale = new Scale("value", range, theme);
  }

  /** Over a picture, a cell is as opaque as it is strong. */
  canvas(isOverPicture = false) {
    const [canvas, { high }] = [html("canvas"), this.scale];
    paintCells(canvas, ...this.block.counts, (at) => {
      const value = this.block.values[at];
      if (!Number.isFinite(value)) return this.scale.colourOf(value);
      const share = (Math.abs(value) / high) ** (this.isBoosted ? 0.5 : 1);
      const colour = this.scale.colourOf(Math.sign(value) * share * high);
      return isOverPicture ? [...colour, 255 * Math.min(1, 2.5 * share)] : colour;
    });
    return canvas;
  }

  /** Thin lines between the planes of a mosaic. */
  get borders() {
    const { rows, columns } = this.panel;
    const [height, width] = tileOf(this.panel) ?? [rows, columns];
    const counts = [columns / width, rows / height];
    if (Math.max(...counts) > MOST_TILE_LINES || height * width === 1) return null;
    const style = `background-size: ${counts.map((count) => percent(1 / count)).join(" ")}`;
    return html("div", { class: "gv-tiles", style });
  }

  indexAt(row, column) {
    return mosaicIndex(this.panel, [this.panel.rows, this.panel.columns], [row, column]);
  }

  placeOf(index) {
    const [height, width] = tileOf(this.panel);
    const cell = index.reduce((sum, at, axis) => sum * this.panel.mosaicOf[axis] + at, 0);
    const [plane, across] = [Math.floor(cell / (height * width)), this.panel.columns / width];
    return [
      Math.floor(plane / across) * height + (Math.floor(cell / width) % height),
      (plane % across) * width + (cell % width),
    ];
  }

  textAt(row, column) {
    const { step, mosaicOf, corner } = this.panel;
    const value = numberText(this.block.shownAt([row - (row % step), column - (column % step)]));
    const place = mosaicOf
      ? cellName("Cell ", this.indexAt(row, column))
      : `Row ${corner[0] + row}, column ${corner[1] + column}`;
    return `${place}: ${value}${step > 1 ? `, the strongest of ${step}×${step} cells` : ""}`;
  }

  get legend() {
    const { stops, low, high, isFlat } = this.scale;
    if (isFlat) return this.block.values.every((value) => value === 0) ? "all 0" : "";
    const ramp = html("i", { style: `background: linear-gradient(to right, ${stops})` });
    const [below, above] = this.isClipped ? [low ? "≤" : "", "≥"] : ["", ""];
    const parts = [below + numberText(low, 2), ramp, above + numberText(high, 2)];
    return html("span", { class: "gv-ramp" }, parts);
  }
}

const chanceText = (share) =>
  share < 0.001 ? "<0.1%" : share > 0.999 ? ">99.9%" : `${(100 * share).toFixed(1)}%`;

/** A bar shows the chance, or else the place between the lowest score of all and the highest. */
export function classList({ classes, range: [least, greatest] }, target, pick) {
  const hasShares = classes[0][3] !== null;
  const sizeOf = ([, , score, share]) => share ?? (score - least) / (greatest - least);
  const rows = classes.map((each) => {
    const [index, name, score, share] = each;
    const label = name || cellName("", index);
    return button(
      [
        html("i", { style: `width: ${percent(clamp(sizeOf(each) || 0, 0, 1))}` }),
        html("span", {}, label),
        hasShares && html("small", {}, chanceText(share)),
        html("b", {}, numberText(Number(score), 3)),
      ],
      () => pick(index),
      {
        "aria-pressed": String(String(index) === String(target.index)),
        "data-control": `class ${index}`,
        title: label,
      },
    );
  });
  const head = [html("span"), hasShares && html("small", {}, "chance"), html("b", {}, "score")];
  return html("div", { class: "gv-classes" }, html("header", {}, head), rows);
}

/** Without a theme they are plain, and with one each is as bright as its gradient is long. */
export function tokenList({ tokens }, on, theme) {
  const lengths = tokens.map(([, , length]) => Number(length));
  const scale = theme && new Scale("value", [0, Math.max(0, ...lengths.filter(isFinite))], theme);
  const read = (at) => {
    const fact = scale ? `, and its gradient has the length ${numberText(lengths[at], 4)}` : "";
    on.say(`Token ${at} has the id ${tokens[at][0]}${fact}.`);
  };
  const chips = tokens.map(([number, name], at) => {
    const attributes = {
      style:
        scale &&
        `background: rgb(${scale.colourOf(lengths[at])}); color: ${scale.inkOn(lengths[at])}`,
      onpointerenter: () => read(at),
      onpointerleave: on.leave,
    };
    return html("span", attributes, name || String(number));
  });
  const walk = (_, at) => {
    chips.forEach((chip, n) => chip.classList.toggle("gv-token-cursor", n === at));
    chips[at].scrollIntoView({ block: "nearest" });
    read(at);
  };
  const keys = walkable({ rows: 1, columns: chips.length }, [0, 0], { ...on, walk });
  return html("div", { class: "gv-tokens", ...keys }, chips);
}
