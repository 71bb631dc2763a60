// The circuit as a graph. Each box has a value, and under or beside it that value's gradient.

import { fill, html } from "../common/dom.js";
import { fittedText, numberText, sizesText, withMinusSigns } from "../common/format.js";
import { clamp } from "../board/spans.js";
import Diagram from "../diagram/diagram.js";
import { Geometry } from "../diagram/geometry.js";
import { isScalar } from "./cells.js";
import { tile, unknown } from "./tiles.js";
import { NumberField } from "./field.js";

const FOR_NUMBERS = { width: 102, height: 78, anchor: 39 };
const FOR_MAPS = { width: 96, height: 90, anchor: 45 };
const GAP = { least: 26, most: 64 };
// For a graph that is too wide to show whole.
const ZOOM_OF_A_PART = 0.85;
const LONGEST_TITLE = 24;
const BAND_TITLE = 16;
const SMALL_TILE = { width: 39, height: 39, largest: 16 };
const brief = (value) => numberText(value, 4);

export const equation = (node) =>
  node.stage ? withMinusSigns(`${node.name} = ${node.text}`).replace(/ \*\* 2\b(?!\.)/g, "²") : node.name;

/** A long call loses its arguments, and its name may then break between words. */
function shortTitle(node) {
  const whole = equation(node);
  if (whole.length <= LONGEST_TITLE) return whole;
  return whole.replace(/(\w+)\(.*/, (_, name) => name.replaceAll("_", " "));
}

export class CircuitDiagram extends Diagram {
  /** `owner` is the explainer. */
  constructor(parent, owner) {
    super(parent);
    this.owner = owner;
    this.bands = html("div");
    this.world.prepend(this.bands);
  }

  toolbar() {
    this.hint = html("span");
    this.dragHint = html("span", { class: "gv-on-screen" }, " Drag the graph to see the rest of it.");
    const hints = html("span", { class: "gv-flowchart-hint" }, this.hint, this.dragHint);
    const zoom = html("span", { class: "gv-group gv-on-screen" }, this.zoomButtons());
    return html("div", { class: "gv-flowchart-tools" }, hints, zoom);
  }

  /** `current` is the node whose step it is, and `selected` the name of the selected value. */
  show(cells, current, selected) {
    const nodes = [...cells.nodes.values()];
    const shape = JSON.stringify(nodes.map((n) => [equation(n), n.label, n.band, n.sizes]));
    const [isNew, hasMoved] = [shape !== this.shape, selected !== this.selected];
    const boxes = nodes.map((node) => ({
      ...node,
      key: node.name,
      measures: cells.hasGradient(node) ? { "Gradient size": node.gradientSize } : {},
    }));
    const headroom = nodes.some((node) => node.band) ? BAND_TITLE : 0;
    const box = nodes.every(isScalar) ? FOR_NUMBERS : FOR_MAPS;
    // Edges are easier to follow across wide gaps, so they take what room there is.
    const columns = Math.max(...nodes.map(({ column }) => column)) + 1;
    const pitch = box.width + clamp(this.viewport.clientWidth / columns - box.width, GAP.least, GAP.most);
    this.geometry = new Geometry(boxes, { ...box, pitch, headroom });
    Object.assign(this, { cells, shape, current, selected, version: {} });
    this.overview.draw(this.geometry, Object.create(null));
    this.drawBands();
    if (isNew) this.clear();
    if (isNew) this.start();
    else if (hasMoved) this.reveal(this.selectedAt);
    else this.draw();
  }

  /** A picture of the figure has the whole graph. */
  start() {
    const isWhole = this.element.closest(".gv-capturing");
    this.mostHeight = isWhole ? Infinity : clamp(innerHeight * 0.5, 410, 540);
    super.start();
    if (isWhole || this.geometry.width * this.zoom <= this.width + 1) return;
    this.zoom = Math.min(this.zoom, ZOOM_OF_A_PART);
    this.reveal(this.selectedAt);
  }

  draw() {
    super.draw();
    const hides = this.geometry.width * this.zoom - this.width;
    // Any change of width starts it anew, which also brings hidden rows into the picture.
    const hidesRows = this.geometry.height * this.zoom > this.height;
    this.viewport.dataset.hiddenWidth = Math.ceil(Math.max(hides, hidesRows ? 2 : 0));
    this.dragHint.hidden = this.overview.element.hidden = this.overview.window.hidden;
  }

  drawBands() {
    const { boxes, box, left, height } = this.geometry;
    const runs = [];
    for (const { band, column } of boxes) {
      if (runs.at(-1)?.band !== band) runs.push({ band, columns: [] });
      runs.at(-1).columns.push(column);
    }
    const element = ({ band, columns }) => {
      const [from, to] = [left(Math.min(...columns)) - 8, left(Math.max(...columns)) + box.width + 8];
      const style = `translate: ${from}px 4px; width: ${to - from}px; height: ${height - 8}px`;
      return html("div", { class: "gv-bp-band", style }, band);
    };
    fill(this.bands, runs.filter(({ band }) => band).map(element));
  }

  /** A box outlasts a step, so that its field keeps what is being typed. */
  boxAt(at) {
    const node = this.geometry.boxes[at];
    const { x, y } = this.geometry.cornerOf(at);
    const { width, height } = this.geometry.box;
    const sizes = !isScalar(node) && sizesText(node.sizes);
    const attributes = {
      class: `gv-box gv-bp-box ${isScalar(node) ? "gv-bp-scalar" : ""}`,
      "data-box": node.name,
      onfocusin: ({ target }) => target.matches(":hover") || this.reveal(at),
      title: [equation(node), node.label, sizes].filter(Boolean).join("\n"),
      style: `translate: ${x}px ${y}px; width: ${width}px; height: ${height}px`,
    };
    const slot = (of) => {
      const onpointermove = (event) => this.point(at, of, event);
      const onpointerleave = () => this.cells.board.hover(null);
      return html("div", { "data-of": of, onpointermove, onpointerleave });
    };
    const slots = { value: slot("value"), gradient: slot("gradient"), parts: html("u") };
    const label = node.label && html("em", {}, node.label);
    const title = html("b", {}, shortTitle(node));
    return Object.assign(html("div", attributes, title, Object.values(slots), label), { slots });
  }

  refresh(element, at) {
    const node = this.geometry.boxes[at];
    element.classList.toggle("gv-bp-selected", node.name === this.selected);
    element.classList.toggle("gv-bp-current", node.name === this.current?.name);
    if (element.version === this.version) return;
    element.version = this.version;
    const { value, gradient, parts } = element.slots;
    const { cells, owner } = this;
    if (isScalar(node) && !node.stage && owner.canEdit) {
      element.field ??= new NumberField(node.name, (text) => owner.typeOver([node.name, 0], text));
      element.field.show(cells.value([node.name, 0]));
      if (!value.firstChild) value.append(element.field.element);
    } else {
      fill(value, cells.hasValue(node) ? this.valueOf(node) : unknown("Click to step forward to this value"));
    }
    const hidden = node.gradient && unknown("Click to step backward to this gradient");
    fill(gradient, cells.hasGradient(node) ? this.gradientOf(node) : hidden);
    fill(parts, this.partsOf(node));
  }

  valueOf(node) {
    if (isScalar(node)) return brief(this.cells.value([node.name, 0]));
    return [tile(this.cells, node.name, SMALL_TILE), html("small", {}, sizesText(node.sizes))];
  }

  gradientOf(node) {
    const { cells, owner } = this;
    if (isScalar(node)) return brief(cells.gradient([node.name, 0]));
    if (!owner.showsShares) {
      const size = Number.isFinite(node.gradientSize) ? numberText(node.gradientSize, 1) : "";
      const title = "The typical size of this gradient's cells (their root mean square)";
      return [tile(cells, node.gradient, SMALL_TILE), html("small", { title }, size && `±${size}`)];
    }
    const total = owner.shareOf(node.name);
    if (total === undefined) return null;
    const shares = tile(cells, `share of ${node.name}`, { ...SMALL_TILE, isShare: true });
    return [shares, html("small", {}, `Σ ${fittedText(total, 5)}`)];
  }

  /** Under a value that is used several times: its gradient as their sum. */
  partsOf(node) {
    const { cells } = this;
    const uses = node.uses.filter(({ part }) => part).reverse();
    const arrived = uses.filter(({ stage }) => cells.hasPassed(stage)).length;
    if (!arrived) return null;
    if (!isScalar(node) || uses.length > 4)
      return arrived < uses.length ? `${arrived} of ${uses.length} parts` : `sum of ${uses.length} parts`;
    const text = ({ part }) => numberText(cells.value([node.name, 0], part), uses.length > 2 ? 2 : 3);
    const terms = uses.map((use, n) => (n < arrived ? text(use) : "?"));
    return terms.join(" + ").replaceAll("+ −", "− ");
  }

  kindOf(from, to) {
    const { cells, current } = this;
    if (cells.hasPassed(to.stage) && from.gradient && to.gradient) return "carrying";
    return to.name === current?.name ? "selected" : "plain";
  }

  mark(focus) {
    this.world.querySelectorAll(".gv-bp-tile").forEach((each) => each.mark(focus));
  }

  cellAt(node, event) {
    return event?.target.closest(".gv-bp-tile")?.cellUnder(event) ?? [node.name, 0];
  }

  point(at, of, event) {
    const [node, { cells }] = [this.geometry.boxes[at], this];
    const isShown = of === "value" ? cells.hasValue(node) : cells.hasGradient(node);
    const map = of === "value" ? node.name : node.gradient;
    if (isShown && !event.buttons) cells.board.hover(cells.focusOn(this.cellAt(node, event), map));
  }

  select(at, down) {
    const node = this.geometry.boxes[at];
    const of = down?.target.closest("[data-of]")?.dataset.of;
    this.owner.open(this.cellAt(node, down), of);
  }
}
