// Paints small grids on a canvas: thumbnails, filters, and a heatmap until Plotly has loaded.

import { html } from "./dom.js";

/** Each cell is {x, y, width, height} in CSS pixels, and a colour as red, green, blue and alpha. */
export function painted(width, height, cells, attributes = {}) {
  const canvas = html("canvas", {
    width: Math.round(width * devicePixelRatio),
    height: Math.round(height * devicePixelRatio),
    style: `width: ${width}px; height: ${height}px`,
    ...attributes,
  });
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  for (const cell of cells) {
    context.fillStyle = `rgb(${cell.colour})`;
    context.fillRect(cell.x, cell.y, cell.width, cell.height);
  }
  return canvas;
}

export const inset = ({ x, y, width, height }, gap) => ({
  x: x + gap,
  y: y + gap,
  width: width - 2 * gap,
  height: height - 2 * gap,
});
