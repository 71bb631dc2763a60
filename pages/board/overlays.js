// What is drawn around and over a heatmap's colours. Each function returns elements.

import { LEAST_CELL_FOR } from "./area.js";
import { html, svg } from "../common/dom.js";
import { fittedText } from "../common/format.js";
import { clamp, length, steps } from "./spans.js";

const BADGE_LETTER_WIDTH = 5.2;
const MOST_SQUEEZE = 1.25;
// Flags differ in shape, not only in colour.
const FLAG_SHAPES = {
  tie: "M0-4.5L4.5 0L0 4.5L-4.5 0z",
  float32: "M0-4.5L4.5 4H-4.5z",
  dead: "M-3-5L0-2L3-5L5-3L2 0L5 3L3 5L0 2L-3 5L-5 3L-2 0L-5-3z",
};

const cellsOf = (rows, columns) =>
  steps(rows).flatMap((row) => steps(columns).map((column) => [row, column]));

/** Plotly measures every tick label that it draws, which is too slow for eight maps. */
export function ticks(area, [tileHeight, tileWidth] = [Infinity, Infinity]) {
  // Each plane of a mosaic counts from 0 again.
  const roundIndices = ([start, stop], least, tile) => {
    const size = Math.min(tile, stop);
    const power = 10 ** Math.max(0, Math.floor(Math.log10(least)));
    const step = [1, 2, 5, 10].map((n) => n * power).find((each) => each >= least);
    if (tile < least) return [];
    return steps([start - (start % size), stop, size]).flatMap((origin) => {
      const first = origin + Math.ceil(Math.max(0, start - origin) / step) * step;
      const end = origin + size < stop ? origin + size - Math.ceil(least) + 1 : stop;
      return steps([first, end, step]);
    });
  };
  const spacing = 8 + 7 * String(Math.min(area.columns[1], tileWidth)).length;
  return [
    roundIndices(area.columns, spacing / area.cellWidth, tileWidth).map((column) => {
      const place = {
        x: area.boxOf(0, column).x + area.cellWidth / 2,
        y: area.top + area.height + 10,
      };
      return svg("text", { class: "gv-tick", ...place }, String(column % tileWidth));
    }),
    roundIndices(area.rows, 16 / area.cellHeight, tileHeight).map((row) => {
      const place = { x: area.left - 5, y: area.boxOf(row, 0).y + area.cellHeight / 2 };
      return svg("text", { class: "gv-tick gv-tick-row", ...place }, String(row % tileHeight));
    }),
  ];
}

/** Lines between the planes of a mosaic. */
export function tileBorders(area, tile) {
  if (!tile || Math.min(tile[0] * area.cellHeight, tile[1] * area.cellWidth) < 6) return [];
  const inner = ([start, stop], size) => steps([(Math.floor(start / size) + 1) * size, stop, size]);
  const lines = [
    ...inner(area.rows, tile[0]).map(
      (row) => `M${area.left} ${area.boxOf(row, 0).y}h${area.width}`,
    ),
    ...inner(area.columns, tile[1]).map(
      (column) => `M${area.boxOf(0, column).x} ${area.top}v${area.height}`,
    ),
  ];
  return svg("path", {
    class: "gv-tile-border",
    d: lines.join(""),
    "stroke-width": clamp(area.cell / 5, 2, 5),
  });
}

/** It lies under the plot, and shows through the cells that no gradient reaches. */
export function hatching(area, { isBlank }) {
  const patch = ({ x, y, width, height }) =>
    html("div", {
      class: "gv-hatch",
      style: `left: ${x + 1}px; top: ${y + 1}px; width: ${width - 2}px; height: ${height - 2}px`,
    });
  if (!isBlank) return [];
  if (area.cell < LEAST_CELL_FOR.gap) return patch(area.rectangle(area.rows, area.columns));
  return cellsOf(area.rows, area.columns)
    .filter((cell) => isBlank(...cell))
    .map((cell) => patch(area.boxOf(...cell)));
}

export function values(area, { valueAt, isBlank, textAt, scale }) {
  if (area.cell < LEAST_CELL_FOR.value) return [];
  const size = clamp(area.cell * 0.3, 10, 22);
  const room = Math.floor((area.cellWidth - 1) / (size * 0.52));
  return cellsOf(area.rows, area.columns).map(([row, column]) => {
    const value = valueAt(row, column);
    if (value === undefined) return null;
    const { x, y, width, height } = area.boxOf(row, column);
    const ink = value === 0 && isBlank?.(row, column) ? "currentColor" : scale.inkOn(value);
    const place = { x: x + width / 2, y: y + height / 2, "data-cell": `${row},${column}` };
    const text = textAt ? textAt(row, column, room) : fittedText(value, room);
    return svg("text", { ...place, fill: ink, "font-size": size }, text);
  });
}

export const flagSymbol = (kind, transform) =>
  svg("path", { class: `gv-flag gv-flag-${kind}`, d: FLAG_SHAPES[kind], transform });

/** A mark in each flagged cell, or, where cells are too small, at the end of its row or column. */
export function flagMarks(area, { kind, row: flagsRow, column: flagsColumn }) {
  const { rows, columns, cell } = area;
  const [inset, size] = cell >= LEAST_CELL_FOR.detail ? [7, 1] : [4, 0.7];
  const mark = (x, y) => flagSymbol(kind, `translate(${x} ${y}) scale(${size})`);
  if (cell < LEAST_CELL_FOR.edgeFlag) return [];
  if (cell < LEAST_CELL_FOR.flag) {
    return [
      ...steps(columns)
        .filter(flagsColumn)
        .map((at) => mark(area.boxOf(0, at).x + cell / 2, area.top)),
      ...steps(rows)
        .filter(flagsRow)
        .map((at) => mark(area.left + area.width, area.boxOf(at, 0).y + cell / 2)),
    ];
  }
  return cellsOf(rows, columns)
    .filter(([row, column]) => flagsRow(row) || flagsColumn(column))
    .map((flagged) => area.boxOf(...flagged))
    .map(({ x, y, width }) => mark(kind === "float32" ? x + width - inset : x + inset, y + inset));
}

/** Fades everything outside the regions, which do not overlap. */
export function dimming(area, regions) {
  const path = ({ x, y, width, height }) => `M${x} ${y}h${width}v${height}h${-width}z`;
  const lit = regions.map((region) => visiblePart(area, region)).filter(Boolean);
  const holes = new Set(lit.map((spans) => path(area.rectangle(...spans))));
  const d = [path(area.rectangle(area.rows, area.columns)), ...holes].join("");
  return holes.size > 0 && svg("path", { class: "gv-dim", d });
}

function visiblePart(area, { rows, columns }) {
  const within = (span, limits) => [Math.max(span[0], limits[0]), Math.min(span[1], limits[1])];
  const spans = [within(rows, area.rows), within(columns, area.columns)];
  return spans.every(length) ? spans : null;
}

/** `labelAt(row, column)` gives a partner's weight. */
export function outline(area, { labelAt, isFocus, isFaint, ...region }) {
  const spans = visiblePart(area, region);
  if (!spans) return [];
  const [rows, columns] = spans;
  const box = area.rectangle(rows, columns, 5);
  const hasRoom = area.cell >= LEAST_CELL_FOR.weight;
  return [
    !isFaint && svg("rect", { ...box, class: "gv-halo" }),
    svg("rect", {
      ...box,
      class: isFocus ? "gv-focus" : `gv-partners${isFaint ? " gv-faint" : ""}`,
      "data-span": `${rows};${columns}`,
    }),
    labelAt &&
      !isFaint &&
      hasRoom &&
      cellsOf(rows, columns).map((cell) => badge(area.boxOf(...cell), labelAt(...cell))),
  ];
}

/** It lies inside its cell, below the value. */
function badge(cell, weight) {
  const hasRoom = BADGE_LETTER_WIDTH * weight.length + 11 < cell.width;
  const text = hasRoom && /\d/.test(weight) ? `×${weight}` : weight;
  const natural = BADGE_LETTER_WIDTH * text.length;
  if (natural > MOST_SQUEEZE * cell.width) return null;
  const size = clamp(Math.min(cell.height / 52, (cell.width - 8) / (natural + 7)), 0.85, 1.4);
  const width = Math.min(cell.width - 2, natural + 7);
  const x = cell.x + cell.width / 2;
  const y = cell.y + cell.height - size * clamp(cell.height / 6, 7, 9);
  const squeezed =
    natural > width ? { textLength: width - 2, lengthAdjust: "spacingAndGlyphs" } : {};
  return svg(
    "g",
    { class: "gv-weight", transform: `translate(${x} ${y}) scale(${size})` },
    svg("rect", { x: -width / 2, y: -6, width, height: 12, rx: 4 }),
    svg("text", squeezed, text),
  );
}
