// A graph that can be dragged, zoomed and searched. Only the boxes in sight exist as elements, so
// its size hardly matters.

import { button, fill, html, svg } from "../common/dom.js";
import { counted } from "../common/format.js";
import { themeOf } from "../common/palette.js";
import { clamp } from "../board/spans.js";
import { Geometry } from "./geometry.js";
import { Overview } from "./overview.js";
import { thumbnail } from "./thumbnail.js";

const ZOOM = { least: 0.25, leastAtFirst: 0.68, most: 2.5, step: 1.35 };
const MOST_HEIGHT = 400;
const FLOW_MS = { byItself: 1100, perColumn: 220, most: 9000 };
const DRAG_PIXELS = 4;
const KEYS =
  "The graph. Left and right follow its arrows, and up and down stay in a column. " +
  "Page Up and Page Down go through every node in order.";

/** A long name such as InstanceNormalization may break before a capital. */
const breakable = (title) => title.split(/(?<=[a-z.])(?=[A-Z])/).flatMap((w) => [w, html("wbr")]);

export default class Diagram {
  constructor(parent) {
    this.shown = new Map();
    this.unanswered = [];
    this.mostHeight = MOST_HEIGHT;
    this.edges = svg("svg", { class: "gv-edges" });
    this.edges.ariaHidden = true;
    this.world = html("div", { class: "gv-world" }, this.edges);
    this.viewport = html(
      "div",
      { class: "gv-viewport", tabindex: 0, role: "application", "aria-label": KEYS },
      this.world,
    );
    this.overview = new Overview((column) => this.centreOn(this.geometry.left(column)));
    this.spoken = html("span", { class: "gv-spoken gv-on-screen", "aria-live": "polite" });
    const parts = [this.toolbar(), this.viewport, this.overview.element, this.spoken];
    this.element = html("div", { class: "gv-flowchart" }, parts);
    parent.append(this.element);
    this.listen();
  }

  toolbar() {
    this.replay = button("◀ Watch the gradient flow", () => this.toggleFlow(), { class: "gv-go" });
    this.hint = html("span", { class: "gv-flowchart-hint" });
    this.matches = html("small", { "aria-live": "polite" });
    this.search = html("input", {
      type: "search",
      placeholder: "Find a node",
      "aria-label": "Find a node",
      oninput: () => this.find(0),
      onkeydown: (event) => event.key === "Enter" && this.find(event.shiftKey ? -1 : 1),
    });
    const tools = [this.replay, this.hint, this.matches, this.search, this.zoomButtons()];
    return html("div", { class: "gv-flowchart-tools gv-on-screen" }, tools);
  }

  zoomButtons() {
    return [
      button("+", () => this.zoomBy(ZOOM.step), { "aria-label": "Enlarge the graph" }),
      button("−", () => this.zoomBy(1 / ZOOM.step), { "aria-label": "Shrink the graph" }),
    ];
  }

  listen() {
    const { viewport, element } = this;
    viewport.addEventListener("pointerdown", (down) => this.drag(down));
    viewport.addEventListener("keydown", (event) => this.walk(event));
    viewport.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    // The stylesheet gives `color` a transition, which makes a change of theme observable.
    element.addEventListener("transitionend", () => {
      if (this.geometry && themeOf(element) !== this.theme) this.redraw();
    });
    const resizes = new ResizeObserver(() => {
      if (!element.isConnected) resizes.disconnect();
      else if (this.geometry && viewport.clientWidth !== this.width) this.start();
    });
    resizes.observe(viewport);
  }

  update({ boxes, selected, marks, flow }, { setTriggerValue }) {
    this.tellServer = (key) => setTriggerValue("select", key);
    this.geometry = new Geometry(boxes);
    this.marks = marks;
    const shape = [boxes.map((box) => box.title), this.geometry.height].join();
    const [isNew, flows] = [shape !== this.shape, flow && flow !== this.flow];
    // A run that is still about an earlier click must not take a later one back.
    const answered = this.unanswered.splice(0, this.unanswered.indexOf(selected) + 1);
    const isChosenElsewhere = selected !== this.lastSent && !answered.length;
    if (isNew || isChosenElsewhere) this.selected = selected;
    Object.assign(this, { shape, flow, lastSent: selected });
    this.replay.hidden = !flow;
    this.hint.textContent =
      "Select a node with a click or the arrow keys." +
      (flow ? " Its upper map shows its values, and the lower one their gradient." : "");
    this.overview.draw(this.geometry, marks);
    this.clear();
    if (isNew) this.start();
    else if (isChosenElsewhere) this.reveal(this.selectedAt);
    else this.draw();
    if (flows && !matchMedia("(prefers-reduced-motion)").matches) this.startFlow(FLOW_MS.byItself);
    else if (!flow) this.stopFlow();
  }

  get selectedAt() {
    return this.geometry.boxes.findIndex((box) => box.key === this.selected);
  }

  /** The whole graph if it can be read at that size, or else the part around the selection. */
  start() {
    const { width, height } = this.geometry;
    this.width = this.viewport.clientWidth;
    const fitting = Math.min(this.width / width, 1.15);
    const zoom = fitting >= ZOOM.leastAtFirst ? fitting : 1;
    this.zoom = Math.max(ZOOM.leastAtFirst, Math.min(zoom, this.mostHeight / height));
    this.x = this.y = 0;
    this.reveal(this.selectedAt);
  }

  reveal(at) {
    this.draw();
    if (at < 0) return;
    const { x, y } = this.geometry.cornerOf(at);
    const [width, height] = [this.width / this.zoom, this.height / this.zoom];
    const { box } = this.geometry;
    if (x < this.x || x + box.width > this.x + width) this.x = x + (box.width - width) / 2;
    if (y < this.y || y + box.height > this.y + height) this.y = y + (box.height - height) / 2;
    this.draw();
  }

  centreOn(x) {
    this.x = x - this.width / this.zoom / 2;
    this.draw();
  }

  zoomBy(factor, atX = this.width / 2, atY = 0) {
    const zoom = clamp(this.zoom * factor, ZOOM.least, ZOOM.most);
    this.x += atX / this.zoom - atX / zoom;
    this.y += atY / this.zoom - atY / zoom;
    this.zoom = zoom;
    this.draw();
  }

  /** A plain turn of the wheel scrolls the page, as everywhere else. */
  wheel(event) {
    const sideways = event.shiftKey ? event.deltaX || event.deltaY : event.deltaX;
    if (event.ctrlKey || event.metaKey) {
      const { x, y } = this.viewport.getBoundingClientRect();
      this.zoomBy(1.003 ** -event.deltaY, event.clientX - x, event.clientY - y);
    } else if (event.shiftKey || Math.abs(sideways) > Math.abs(event.deltaY)) {
      this.x += sideways / this.zoom;
      this.draw();
    } else return;
    event.preventDefault();
  }

  drag(down) {
    if (down.button || down.target.matches("input")) return;
    const [from, ended] = [{ x: this.x, y: this.y }, new AbortController()];
    const key = down.target.closest("[data-box]")?.dataset.box;
    let hasMoved = false;
    const on = (name, act) => addEventListener(name, act, { signal: ended.signal });
    on("pointermove", ({ clientX, clientY }) => {
      const [right, below] = [clientX - down.clientX, clientY - down.clientY];
      hasMoved ||= Math.hypot(right, below) > DRAG_PIXELS;
      if (!hasMoved) return;
      Object.assign(this, { x: from.x - right / this.zoom, y: from.y - below / this.zoom });
      this.draw();
    });
    on("pointercancel", () => ended.abort());
    on("pointerup", () => {
      ended.abort();
      const at = this.geometry.boxes.findIndex((box) => box.key === key);
      if (at >= 0 && !hasMoved) this.select(at, down);
    });
  }

  /** Left and right follow the edges, and up and down stay in the column. */
  walk(event) {
    const { boxes, children, byColumn } = this.geometry;
    const at = Math.max(0, this.selectedAt);
    const { row, column, parents } = boxes[at];
    const options = {
      ArrowLeft: parents,
      ArrowRight: children[at],
      ArrowUp: byColumn[column].filter((other) => boxes[other].row < row),
      ArrowDown: byColumn[column].filter((other) => boxes[other].row > row),
      PageUp: [Math.max(at - 1, 0)],
      PageDown: [Math.min(at + 1, boxes.length - 1)],
      Home: [0],
      End: [boxes.length - 1],
    }[event.key];
    if (!options || event.target.matches("input")) return;
    event.preventDefault();
    const far = (other) => Math.hypot(boxes[other].column - column, boxes[other].row - row);
    if (options.length) this.select(options.reduce((a, b) => (far(b) < far(a) ? b : a)));
  }

  /** Typing shows the first match. Enter selects it, and then goes on to the next. */
  find(step) {
    const word = this.search.value.trim().toLowerCase();
    const found = this.geometry.boxes.flatMap(({ key, title, name }, at) =>
      word && (key === word || `${title} ${name}`.toLowerCase().includes(word)) ? [at] : [],
    );
    const numbered = found.findIndex((at) => this.geometry.boxes[at].key === word);
    const now = step ? found.indexOf(this.selectedAt) : -1;
    const next = now < 0 ? Math.max(0, numbered) : (now + step + found.length) % found.length;
    this.found = new Set(found);
    const count = step && found.length ? `${next + 1} of ${found.length}` : "";
    this.matches.textContent = word && (count || counted(found.length, "node"));
    if (step && found.length) this.select(found[next]);
    else this.reveal(found[next] ?? -1);
  }

  select(at) {
    this.selected = this.geometry.boxes[at].key;
    this.spoken.textContent = this.factsOf(at).join(", ");
    this.reveal(at);
    this.unanswered.push(this.selected);
    this.tellServer(this.selected);
  }

  toggleFlow() {
    if (this.follows) return this.stopFlow();
    const ms = this.geometry.byColumn.length * FLOW_MS.perColumn;
    this.startFlow(Math.min(ms, FLOW_MS.most), true);
  }

  /** The gradient has reached the columns from `front` on. A replay takes the view along. */
  startFlow(ms, follows = false) {
    this.stopFlow();
    const whole = [0, this.geometry.byColumn.length];
    const [first, last] = follows ? whole : this.columnsInSight.map((n) => clamp(n, ...whole));
    const start = performance.now();
    const frame = () => {
      const share = (performance.now() - start) / ms;
      if (share >= 1 || !this.element.isConnected) return this.stopFlow(follows);
      this.front = last - share * (last - first);
      if (follows) this.centreOn(this.geometry.left(this.front));
      else this.draw();
      this.animation = requestAnimationFrame(frame);
    };
    this.follows = follows;
    this.replay.setAttribute("aria-pressed", follows);
    frame();
  }

  stopFlow(hasArrived = false) {
    cancelAnimationFrame(this.animation);
    Object.assign(this, { front: null, follows: false });
    this.replay.setAttribute("aria-pressed", false);
    if (hasArrived) this.x = 0;
    this.draw();
  }

  get columnsInSight() {
    return [this.x, this.x + this.width / this.zoom].map((x) => x / this.geometry.box.pitch);
  }

  clear() {
    this.theme = themeOf(this.element);
    this.shown.forEach((element) => element.remove());
    this.shown.clear();
  }

  redraw() {
    this.clear();
    this.draw();
  }

  draw() {
    const { geometry, zoom } = this;
    this.height = Math.min(Math.ceil(geometry.height * zoom), this.mostHeight);
    const spare = geometry.width - this.width / zoom;
    this.x = spare < 0 ? spare / 2 : clamp(this.x, 0, spare);
    this.y = clamp(this.y, 0, Math.max(0, geometry.height - this.height / zoom));
    this.viewport.style.height = `${this.height}px`;
    this.world.style.transform = `scale(${zoom}) translate(${-this.x}px, ${-this.y}px)`;
    this.element.classList.toggle("gv-flowing", this.front != null);
    this.overview.showWindow(...this.columnsInSight);
    const [first, last] = [this.x, this.x + this.width / zoom].map(geometry.columnAt);
    this.drawBoxes(first, last);
    this.drawEdges(first, last);
  }

  drawBoxes(first, last) {
    const { geometry } = this;
    const [top, bottom] = [this.y - geometry.box.height, this.y + this.height / this.zoom + 10];
    const inSight = geometry.byColumn
      .slice(Math.max(0, first), last + 1)
      .flat()
      .filter((at) => geometry.cornerOf(at).y > top && geometry.cornerOf(at).y < bottom);
    const wanted = new Set(inSight);
    for (const [at, element] of this.shown) {
      if (!wanted.has(at) && this.shown.delete(at)) element.remove();
    }
    for (const at of inSight) {
      if (!this.shown.has(at)) this.shown.set(at, this.world.appendChild(this.boxAt(at)));
      this.refresh(this.shown.get(at), at);
    }
  }

  refresh(element, at) {
    const { key, column } = this.geometry.boxes[at];
    element.setAttribute("aria-pressed", key === this.selected);
    element.classList.toggle("gv-found", Boolean(this.found?.has(at)));
    element.classList.toggle("gv-unreached", this.front != null && column + 0.5 < this.front);
  }

  factsOf(at) {
    const { key, title, name, sizes } = this.geometry.boxes[at];
    return [title, name, sizes, ...(this.marks[key] ?? []).map(([label]) => label)].filter(Boolean);
  }

  boxAt(at) {
    const { key, title, sizes, value, gradient } = this.geometry.boxes[at];
    const { x, y } = this.geometry.cornerOf(at);
    const [marks, { width, height }] = [this.marks[key] ?? [], this.geometry.box];
    const hasLongWord = /[a-z]{10}/.test(title);
    const [label, level] = marks[0] ?? [];
    const attributes = {
      class: `gv-box ${level ? `gv-is-${level}` : ""}`,
      role: "button",
      "data-box": key,
      title: this.factsOf(at).join("\n"),
      style: `translate: ${x}px ${y}px; width: ${width}px; height: ${height}px`,
    };
    return html(
      "div",
      attributes,
      html("b", { class: hasLongWord && "gv-long" }, html("span", {}, breakable(title))),
      html("small", {}, sizes),
      value && thumbnail(value, this.theme, "value"),
      gradient && thumbnail(gradient, this.theme, "gradient"),
      label && html("em", {}, label),
    );
  }

  kindOf(from, to) {
    const { selected, front } = this;
    if (front == null) return from.key === selected || to.key === selected ? "selected" : "plain";
    return from.gradient && to.gradient && to.column + 0.5 >= front ? "carrying" : "plain";
  }

  drawEdges(first, last) {
    const { boxes, edges, box } = this.geometry;
    const paths = { plain: [], carrying: [], selected: [] };
    for (const edge of edges) {
      const [from, to] = [boxes[edge.from], boxes[edge.to]];
      if (to.column < first || from.column > last) continue;
      const kind = this.kindOf(from, to);
      const carries = kind === "carrying";
      paths[kind].push(this.geometry.pathOf(edge));
      // The arrow's head turns round where the gradient passes.
      const { x, y } = this.geometry.cornerOf(carries ? edge.from : edge.to);
      const [tip, side] = carries ? [x + box.width, 1] : [x, -1];
      const [barb, top] = [4 * side, y + box.anchor - 3];
      paths[kind].push(`M${tip + barb},${top}l${-barb},3l${barb},3`);
    }
    fill(
      this.edges,
      Object.entries(paths).map(([kind, each]) =>
        svg("path", { class: `gv-edge-${kind}`, d: each.join("") }),
      ),
    );
  }
}
