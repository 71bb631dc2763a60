// One Plotly heatmap under two SVG layers: the cells' values and flags, and the highlights.
// Highlights never pass through Plotly, which keeps hovering instant.

import { fill, html, svg } from "./dom.js";
import { fittedText, numberText } from "./format.js";
import { specialKind } from "./palette.js";
import { clamp, holds, length, only, steps } from "./spans.js";

const MARGIN = { left: 34, right: 8, top: 4, bottom: 22 };
const LARGEST_CELL = 68;
const THINNEST_GRID = 30;
const LEAST_CELL_FOR = { edgeFlag: 2.5, gap: 12, flag: 14, value: 17, weight: 22, detail: 30 };
const SPECIAL_KINDS = ["nan", "inf", "minusInf"];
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
      { class: "gv-canvas" },
      this.hatch,
      this.plot,
      this.labels,
      this.marks,
    );
    const attributes = { class: "gv-map", "data-map": name, tabindex: on.move ? 0 : null };
    this.element = html("figure", attributes, this.caption, this.canvas, this.legend);
    this.listen();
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
        this.element.focus({ preventScroll: true, focusVisible: false });
        this.on.pick(...cell);
      };
      window.addEventListener("pointerup", release, { once: true });
    });
    this.element.addEventListener("keydown", (event) => {
      const moves = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
      if (!moves[event.key]) return;
      event.preventDefault();
      this.on.move(...moves[event.key]);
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
    this.area = this.measure(length(rows), length(columns));
    this.drawHatching();
    this.drawPlot();
    this.drawLabels();
    const ramp = html("i", { style: `background: linear-gradient(to right, ${scale.stops})` });
    const ends = [scale.low, scale.high].map((end) => html("span", {}, numberText(end, 3)));
    const allZero = SPECIAL_KINDS.some((kind) => this.kindsShown.has(kind))
      ? "the rest is 0"
      : "all 0";
    fill(this.legend, html("small", {}, detail), scale.isFlat ? allZero : [ends[0], ramp, ends[1]]);
  }

  measure(rowCount, columnCount) {
    const { clientWidth, clientHeight } = this.canvas;
    const room = [
      clientWidth - MARGIN.left - MARGIN.right,
      clientHeight - MARGIN.top - MARGIN.bottom,
    ];
    const cell = Math.min(room[0] / columnCount, room[1] / rowCount, LARGEST_CELL);
    const [width, height] = [columnCount, rowCount].map((count) =>
      Math.round(Math.max(cell * count, THINNEST_GRID)),
    );
    const left = Math.round(
      MARGIN.left + Math.max(0, (room[0] - width - MARGIN.left + MARGIN.right) / 2),
    );
    const top = Math.round(MARGIN.top + (room[1] - height) / 2);
    const [cellWidth, cellHeight] = [width / columnCount, height / rowCount];
    return {
      left,
      top,
      width,
      height,
      cellWidth,
      cellHeight,
      cell: Math.min(cellWidth, cellHeight),
    };
  }

  /** It lies under the plot, and shows through the cells that received nothing. */
  drawHatching() {
    const { rows, columns, isBlank } = this.picture;
    const patch = ({ x, y, width, height }) =>
      html("div", {
        class: "gv-hatch",
        style: `left: ${x + 1}px; top: ${y + 1}px; width: ${width - 2}px; height: ${height - 2}px`,
      });
    if (!isBlank) fill(this.hatch);
    else if (this.area.cell < LEAST_CELL_FOR.gap)
      fill(this.hatch, patch(this.rectangle(rows, columns)));
    else {
      const blanksOf = (row) => steps(columns).filter((column) => isBlank(row, column));
      fill(
        this.hatch,
        steps(rows).map((row) =>
          blanksOf(row).map((column) => patch(this.rectangle(only(row), only(column)))),
        ),
      );
    }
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
    const isNew = !this.plot.on;
    Plotly.react(this.plot, traces, this.layout(), CONFIG);
    if (isNew) this.plot.on("plotly_relayout", (change) => this.zoomed(change));
  }

  layout() {
    const { rows, columns } = this.picture;
    const { left, top, width, height, cellWidth, cellHeight } = this.area;
    const { clientWidth, clientHeight } = this.canvas;
    const { color, fontFamily } = getComputedStyle(this.legend);
    const canZoom = this.on.zoom && this.area.cell < LEAST_CELL_FOR.detail;
    const axis = (range, cell, spacing) => {
      const least = spacing / cell;
      const power = 10 ** Math.max(0, Math.floor(Math.log10(least)));
      const dtick = [1, 2, 5, 10].map((n) => n * power).find((step) => step >= least);
      const plain = {
        showgrid: false,
        zeroline: false,
        ticks: "",
        ticklabelstandoff: 3,
        automargin: false,
        tickformat: "d",
      };
      return { range, tick0: 0, dtick, tickangle: 0, fixedrange: !canZoom, ...plain };
    };
    return {
      width: clientWidth,
      height: clientHeight,
      margin: {
        l: left,
        t: top,
        r: clientWidth - left - width,
        b: clientHeight - top - height,
        autoexpand: false,
      },
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
      font: { color, family: fontFamily, size: 10 },
      hovermode: false,
      dragmode: canZoom ? "zoom" : false,
      xaxis: axis(
        [columns[0] - 0.5, columns[1] - 0.5],
        cellWidth,
        8 + 7 * String(columns[1]).length,
      ),
      yaxis: axis([rows[1] - 0.5, rows[0] - 0.5], cellHeight, 16),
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

  drawLabels() {
    const { rows, columns, valueAt, isBlank, textAt, scale, flags = [] } = this.picture;
    const { cell, cellWidth } = this.area;
    const labels = [];
    const size = clamp(cell * 0.3, 10, 16);
    const room = Math.floor((cellWidth - 1) / (size * 0.52));
    for (const row of cell >= LEAST_CELL_FOR.value ? steps(rows) : []) {
      for (const column of steps(columns)) {
        const value = valueAt(row, column);
        if (value === undefined) continue;
        const { x, y, width, height } = this.rectangle(only(row), only(column));
        const ink = value === 0 && isBlank?.(row, column) ? "currentColor" : scale.inkOn(value);
        const place = { x: x + width / 2, y: y + height / 2, "data-cell": `${row},${column}` };
        const text = textAt ? textAt(row, column, room) : fittedText(value, room);
        labels.push(svg("text", { ...place, fill: ink, "font-size": size }, text));
      }
    }
    fill(
      this.labels,
      labels,
      flags.map((flag) => this.flagMarks(flag)),
    );
  }

  /** A mark in each flagged cell, or, where cells are too small, beside its row or column. */
  flagMarks({ kind, row: flagsRow, column: flagsColumn }) {
    const { rows, columns } = this.picture;
    const { left, top, width, cell } = this.area;
    const corner = (row, column) => this.rectangle(only(row), only(column));
    const places = [];
    if (cell >= LEAST_CELL_FOR.flag) {
      for (const row of steps(rows)) {
        for (const column of steps(columns).filter((at) => flagsRow(row) || flagsColumn(at))) {
          const box = corner(row, column);
          const inset = cell >= LEAST_CELL_FOR.detail ? 7 : 4;
          places.push([
            kind === "float32" ? box.x + box.width - inset : box.x + inset,
            box.y + inset,
          ]);
        }
      }
    } else if (cell >= LEAST_CELL_FOR.edgeFlag) {
      for (const column of steps(columns).filter(flagsColumn))
        places.push([corner(0, column).x + cell / 2, top]);
      for (const row of steps(rows).filter(flagsRow))
        places.push([left + width, corner(row, 0).y + cell / 2]);
    }
    if (places.length) this.kindsShown.add(kind);
    const size = cell >= LEAST_CELL_FOR.detail ? 1 : 0.7;
    return places.map(([x, y]) => flagSymbol(kind, `translate(${x} ${y}) scale(${size})`));
  }

  /** Outlines `rows` × `columns`, or nothing. `labelAt(row, column)` gives a partner's weight. */
  highlight(region) {
    const shown = this.picture;
    const within = (span, limits) => [Math.max(span[0], limits[0]), Math.min(span[1], limits[1])];
    const [rows, columns] = region
      ? [within(region.rows, shown.rows), within(region.columns, shown.columns)]
      : [];
    if (!region || !length(rows) || !length(columns)) return fill(this.marks);

    const box = this.rectangle(rows, columns, 5);
    const { left, top, width, height } = this.area;
    const outer = `M${left} ${top}h${width}v${height}h${-width}z`;
    const inner = `M${box.x} ${box.y}h${box.width}v${box.height}h${-box.width}z`;
    const badges = [];
    for (const row of region.labelAt && this.area.cell >= LEAST_CELL_FOR.weight
      ? steps(rows)
      : []) {
      for (const column of steps(columns))
        badges.push(this.badge(row, column, region.labelAt(row, column)));
    }
    fill(
      this.marks,
      region.dim && svg("path", { class: "gv-dim", d: outer + inner }),
      svg("rect", { ...box, class: "gv-halo" }),
      svg("rect", {
        ...box,
        class: region.isFocus ? "gv-focus" : "gv-partners",
        "data-span": `${rows};${columns}`,
      }),
      badges,
    );
  }

  badge(row, column, weight) {
    const cell = this.rectangle(only(row), only(column));
    const text = 5.2 * weight.length + 11 < cell.width ? `×${weight}` : weight;
    const width = Math.min(cell.width - 2, 5.2 * text.length + 5);
    const [x, y] = [
      cell.x + cell.width / 2,
      cell.y + cell.height - clamp(cell.height / 2 - 11, 1, 10),
    ];
    const squeezed =
      5.2 * text.length > width ? { textLength: width - 2, lengthAdjust: "spacingAndGlyphs" } : {};
    return svg(
      "g",
      { class: "gv-weight" },
      svg("rect", { x: x - width / 2, y: y - 5, width, height: 10, rx: 5 }),
      svg("text", { x, y, ...squeezed }, text),
    );
  }

  rectangle(rows, columns, least = 0) {
    const { left, top, cellWidth, cellHeight } = this.area;
    const [width, height] = [length(columns) * cellWidth, length(rows) * cellHeight];
    const [growX, growY] = [width, height].map((size) => Math.max(0, least - size));
    return {
      x: left + (columns[0] - this.picture.columns[0]) * cellWidth - growX / 2,
      y: top + (rows[0] - this.picture.rows[0]) * cellHeight - growY / 2,
      width: width + growX,
      height: height + growY,
    };
  }

  cellUnder({ clientX, clientY }) {
    if (!this.area) return null;
    const { rows, columns } = this.picture;
    const { x, y } = this.canvas.getBoundingClientRect();
    const along = ([start, , step], pixels, cell) =>
      start + Math.floor(pixels / cell / step) * step;
    const row = along(rows, clientY - y - this.area.top, this.area.cellHeight);
    const column = along(columns, clientX - x - this.area.left, this.area.cellWidth);
    return holds(rows, row) && holds(columns, column) ? [row, column] : null;
  }

  dispose() {
    Plotly.purge(this.plot);
    this.element.remove();
  }
}

/** Flags differ in shape, not only in colour. */
export function flagSymbol(kind, transform) {
  const shapes = {
    tie: "M0-4.5L4.5 0L0 4.5L-4.5 0z",
    float32: "M0-4.5L4.5 4H-4.5z",
    dead: "M-3-5L0-2L3-5L5-3L2 0L5 3L3 5L0 2L-3 5L-5 3L-2 0L-5-3z",
  };
  return svg("path", { class: `gv-flag gv-flag-${kind}`, d: shapes[kind], transform });
}
