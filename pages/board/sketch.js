// A heatmap's colours on a plain canvas, which stands in until Plotly has loaded.

import { LEAST_CELL_FOR } from "./area.js";
import { html } from "../common/dom.js";
import { steps } from "./spans.js";

export function sketch(area, { rows, columns, scale, valueAt, isBlank }) {
  const [width, height] = [area.outerWidth, area.outerHeight].map((n) => n * devicePixelRatio);
  const canvas = html("canvas", { class: "gv-sketch", width, height });
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  const gap = area.cell >= LEAST_CELL_FOR.gap ? 0.5 : 0;
  const span = (first, [, stop, step]) => [first, Math.min(first + step, stop)];
  for (const row of steps(rows)) {
    for (const column of steps(columns)) {
      const value = valueAt(row, column);
      if (value === undefined || (value === 0 && isBlank?.(row, column))) continue;
      const box = area.rectangle(span(row, rows), span(column, columns), 1);
      context.fillStyle = `rgb(${scale.colourOf(value)})`;
      context.fillRect(box.x + gap, box.y + gap, box.width - 2 * gap, box.height - 2 * gap);
    }
  }
  return canvas;
}
