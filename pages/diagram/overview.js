// The whole graph in one strip: a bar for each column, the marks, and the part that is in sight.

import { fill, html, svg } from "../common/dom.js";
import { numberText } from "../common/format.js";

const HEIGHT = 40;
const LEVELS = ["remark", "doubt", "fault"];

export class Overview {
  /** `goTo` takes a column, which need not be whole. */
  constructor(goTo) {
    this.chart = svg("svg", { preserveAspectRatio: "none" });
    this.window = html("div", { class: "gv-overview-window" });
    this.flags = html("div");
    const strip = html("div", { class: "gv-overview-strip" }, this.chart, this.window, this.flags);
    this.choice = html("select", {
      "aria-label": "What the bars show",
      onchange: () => this.drawBars(),
    });
    this.range = html("small");
    const label = html("div", { class: "gv-overview-label" }, this.choice, this.range);
    this.element = html("div", { class: "gv-overview" }, label, strip);
    const follow = (event) => {
      if (!event.buttons) return;
      strip.setPointerCapture(event.pointerId);
      const { left, width } = strip.getBoundingClientRect();
      goTo(((event.clientX - left) / width) * this.geometry.byColumn.length);
    };
    strip.addEventListener("pointerdown", follow);
    strip.addEventListener("pointermove", follow);
  }

  draw(geometry, marks) {
    this.geometry = geometry;
    const lists = geometry.boxes.map((box) => Object.keys(box.measures));
    const names = [...new Set(lists.sort((a, b) => b.length - a.length).flat())];
    if (String(names) !== this.names) fill(this.choice, ...names.map((n) => html("option", {}, n)));
    this.names = String(names);
    this.choice.hidden = !names.length;
    this.drawBars();
    const flags = geometry.boxes.flatMap(({ key, column }) =>
      (marks[key] ?? []).map(([, level]) => ({ column, level })),
    );
    flags.sort((a, b) => LEVELS.indexOf(a.level) - LEVELS.indexOf(b.level));
    fill(
      this.flags,
      flags.map(({ column, level }) =>
        html("i", { class: `gv-is-${level}`, style: `left: ${this.percent(column + 0.5)}` }),
      ),
    );
  }

  percent = (columns) => `${(100 * columns) / this.geometry.byColumn.length}%`;

  /** On a logarithmic scale of at least one power of ten, so that small changes look small. */
  drawBars() {
    const { boxes, byColumn } = this.geometry;
    const sizes = Array.from(byColumn, (own = []) =>
      Math.max(0, ...own.map((at) => boxes[at].measures[this.choice.value] ?? 0)),
    );
    const positive = sizes.filter(Boolean);
    const [least, greatest] = [Math.min(...positive), Math.max(...positive)];
    const floor = Math.log10(Math.min(least, greatest / 10));
    const heightOf = (size) =>
      3 + ((HEIGHT - 11) * (Math.log10(size) - floor)) / (Math.log10(greatest) - floor);
    const width = sizes.length > 150 ? 1 : 0.7;
    const bars = sizes.map((size, column) =>
      size ? `M${column + (1 - width) / 2},${HEIGHT}v${-heightOf(size)}h${width}V${HEIGHT}z` : "",
    );
    this.chart.setAttribute("viewBox", `0 0 ${sizes.length} ${HEIGHT}`);
    fill(this.chart, svg("path", { d: bars.join("") }));
    const ends = [least, greatest].map((end) => numberText(end, 2));
    this.range.textContent = positive.length ? `bars from ${ends.join(" to ")}, log scale` : "";
  }

  showWindow(first, last) {
    const count = this.geometry.byColumn.length;
    const [from, to] = [Math.max(0, first), Math.min(count, last)];
    this.window.hidden = to - from > count - 0.5;
    Object.assign(this.window.style, { left: this.percent(from), width: this.percent(to - from) });
  }
}
