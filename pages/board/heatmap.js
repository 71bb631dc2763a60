// One Plotly heatmap under two SVG layers: the cells' values and flags, and the highlights.
// Highlights never pass through Plotly, which keeps hovering instant.

import { Area, LEAST_CELL_FOR } from "./area.js";
import { button, fill, html, svg } from "../common/dom.js";
import { numberText } from "../common/format.js";
import { ARROWS } from "../common/keys.js";
import { dimming, flagMarks, hatching, outline, ticks, tileBorders, values } from "./overlays.js";
import { specialKind } from "../common/palette.js";
import { savePng } from "../common/png.js";
import { hasPlotly, loadPlotly } from "../common/plotly.js";
import { sketch } from "./sketch.js";
import { clamp, steps } from "./spans.js";

const SPECIAL_KINDS = ["nan", "inf", "minusInf"];
// Enter selects the cell that the arrows would start from.
const MOVES = {
  ...ARROWS,
  Home: [0, -Infinity],
  End: [0, Infinity],
  PageUp: [-10, 0],
  PageDown: [10, 0],
  Enter: [0, 0],
  " ": [0, 0],
};
const CONFIG = {
  displayModeBar: false,
  doubleClick: false,
  showTips: false,
  showAxisDragHandles: false,
};

export class Heatmap {
  /** `on` has hover(row, column), leave(), pick(row, column), and maybe zoom(rows, columns), move. */
  constructor(name, on) {
    this.on = on;
    this.hatch = html("div");
    this.plot = html("div", { class: "gv-plot" });
    this.labels = svg("svg", { class: "gv-labels" });
    this.marks = svg("svg", { class: "gv-marks" });
    this.caption = html("figcaption");
    this.legend = html("div", { class: "gv-scale" });
    this.canvas = html(
      "div",
      // As an application, it gets the arrow keys even while a screen reader runs.
      { class: "gv-canvas", role: on.move ? "application" : "img", tabindex: on.move && 0 },
      this.hatch,
      this.plot,
      this.labels,
      this.marks,
    );
    const save = button("PNG", () => savePng(this.element, name), {
      class: "gv-save",
      title: "Save this map alone",
      tabindex: -1, // the row under the figure saves it, and Tab should go from map to map
    });
    const attributes = { class: "gv-map", "data-map": name };
    this.element = html("figure", attributes, this.caption, this.canvas, this.legend, save);
    this.listen();
    // Plotly is the slow part of a repaint, so a map that is out of sight waits for its turn.
    this.sighting = new IntersectionObserver((changes) => {
      this.isOnScreen = changes.at(-1).isIntersecting;
      if (this.isOnScreen) this.render();
    });
    this.sighting.observe(this.element);
    this.element.addEventListener("gradview:capture", () => this.render());
  }

  listen() {
    this.canvas.addEventListener("pointermove", (event) => {
      const cell = this.cellUnder(event);
      if (cell) this.on.hover(...cell);
      else this.on.leave();
    });
    this.canvas.addEventListener("pointerleave", () => this.on.leave());
    // Plotly covers the page while a button is down, so the release never reaches the canvas.
    this.canvas.addEventListener("pointerdown", (down) => {
      const cell = this.cellUnder(down);
      const release = (up) => {
        const stayed = Math.hypot(up.clientX - down.clientX, up.clientY - down.clientY) < 5;
        if (!cell || !stayed) return;
        this.canvas.focus({ preventScroll: true, focusVisible: false });
        this.on.pick(...cell);
      };
      window.addEventListener("pointerup", release, { once: true });
    });
    this.canvas.addEventListener("keydown", (event) => {
      if (!MOVES[event.key] || event.altKey || event.metaKey) return;
      event.preventDefault();
      this.on.move?.(...MOVES[event.key]);
    });
  }

  /**
   * `rows` and `columns` are [start, stop, step]. `valueAt`, `isBlank` and `textAt` take a row and a
   * column; `flags` lists {kind, row(r), column(c)}.
   */
  draw(picture) {
    this.picture = picture;
    const { title, subtitle, detail, rows, columns, scale } = picture;
    fill(this.caption, html("b", {}, title), html("span", { title: subtitle }, subtitle));
    const keys = this.on.move && "The arrow keys select a cell.";
    this.canvas.ariaLabel = [title, subtitle, detail, keys].filter(Boolean).join(". ");
    this.area = new Area(this.canvas, rows, columns);
    fill(this.hatch, hatching(this.area, picture));
    this.drawPlot();
    const flags = (picture.flags ?? []).map((flag) => [flag.kind, flagMarks(this.area, flag)]);
    for (const [kind, marks] of flags) if (marks.length) this.kindsShown.add(kind);
    fill(
      this.labels,
      ticks(this.area, picture.tile),
      tileBorders(this.area, picture.tile),
      values(this.area, picture),
      flags.map(([, marks]) => marks),
    );
    const ramp = html("i", { style: `background: linear-gradient(to right, ${scale.stops})` });
    const ends = [scale.low, scale.high].map((end) => html("span", {}, numberText(end, 3)));
    const allZero = SPECIAL_KINDS.some((kind) => this.kindsShown.has(kind))
      ? "the rest is 0"
      : "all 0";
    fill(this.legend, html("small", {}, detail), scale.isFlat ? allZero : [ends[0], ramp, ends[1]]);
  }

  drawPlot() {
    const { rows, columns, scale, valueAt, isBlank } = this.picture;
    const special = [];
    const columnSteps = steps(columns);
    this.kindsShown = new Set();
    const z = steps(rows).map((row, y) =>
      columnSteps.map((column, x) => {
        const value = valueAt(row, column);
        if (value === undefined) return null;
        if (value === 0 && isBlank?.(row, column)) return this.kindsShown.add("blank") && null;
        if (Number.isFinite(value)) return value;
        (special[y] ??= columnSteps.map(() => null))[x] = SPECIAL_KINDS.indexOf(specialKind(value));
        return this.kindsShown.add(specialKind(value)) && null;
      }),
    );
    const gap = this.area.cell >= LEAST_CELL_FOR.gap ? 1 : 0;
    const centre = ([start, , step]) => start + (step - 1) / 2;
    const grid = {
      type: "heatmap",
      showscale: false,
      hoverinfo: "skip",
      xgap: gap,
      ygap: gap,
      x0: centre(columns),
      dx: columns[2],
      y0: centre(rows),
      dy: rows[2],
    };
    const traces = [{ ...grid, z, zmin: scale.low, zmax: scale.high, colorscale: scale.forPlotly }];
    if (special.length) {
      const colorscale = SPECIAL_KINDS.map((kind, n) => [n / 2, scale.specials[kind]]);
      const kinds = z.map((row, y) => special[y] ?? row.map(() => null));
      traces.push({ ...grid, z: kinds, zmin: 0, zmax: 2, colorscale });
    }
    this.pending = [traces, this.layout()];
    if (this.isOnScreen) this.render();
  }

  render() {
    if (!this.pending) return;
    if (!hasPlotly()) {
      fill(this.plot, sketch(this.area, this.picture));
      // If it cannot be loaded, the sketch stays, and the next drawing tries again.
      const redraw = () => this.element.isConnected && this.render();
      return void loadPlotly().then(redraw, () => {});
    }
    const isNew = !this.plot.on;
    if (isNew) fill(this.plot);
    Plotly.react(this.plot, ...this.pending, CONFIG);
    if (isNew) this.plot.on("plotly_relayout", (change) => this.zoomed(change));
    this.pending = null;
  }

  layout() {
    const { rows, columns } = this.picture;
    const { left, top, width, height, outerWidth, outerHeight } = this.area;
    const canZoom = this.on.zoom && this.area.cell < LEAST_CELL_FOR.detail;
    const axis = (range) => ({ range, visible: false, fixedrange: !canZoom });
    return {
      width: outerWidth,
      height: outerHeight,
      margin: {
        l: left,
        t: top,
        r: outerWidth - left - width,
        b: outerHeight - top - height,
        autoexpand: false,
      },
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
      hovermode: false,
      dragmode: canZoom ? "zoom" : false,
      xaxis: axis([columns[0] - 0.5, columns[1] - 0.5]),
      yaxis: axis([rows[1] - 0.5, rows[0] - 0.5]),
    };
  }

  zoomed(change) {
    const span = (name, shown) => {
      const ends = [0, 1].map((end) => change[`${name}.range[${end}]`]);
      if (ends[0] === undefined) return shown.slice(0, 2);
      const cells = ends.map((end) => clamp(Math.round(end), shown[0], shown[1] - 1));
      return [Math.min(...cells), Math.max(...cells) + 1];
    };
    this.on.zoom?.(span("yaxis", this.picture.rows), span("xaxis", this.picture.columns));
  }

  highlight(...regions) {
    fill(
      this.marks,
      regions.some((region) => region.dim) && dimming(this.area, regions),
      regions.map((region) => outline(this.area, region)),
    );
  }

  cellUnder({ clientX, clientY }) {
    const { x, y } = this.canvas.getBoundingClientRect();
    return this.area?.cellAt(clientX - x, clientY - y);
  }

  dispose() {
    this.sighting.disconnect();
    if (hasPlotly()) Plotly.purge(this.plot);
    this.element.remove();
  }
}
