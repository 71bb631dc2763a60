// Where a heatmap's cells are, in pixels.

import { holds, length, only } from "./spans.js";

const MARGIN = { left: 34, right: 8, top: 4, bottom: 20 };
const LARGEST_CELL = 130;
const THINNEST_GRID = 30;
export const LEAST_CELL_FOR = {
  edgeFlag: 2.5,
  gap: 12,
  flag: 14,
  value: 17,
  weight: 33,
  detail: 30,
};

export class Area {
  /** Cells are square unless that would make the grid a thin line. */
  constructor(canvas, rows, columns) {
    Object.assign(this, {
      rows,
      columns,
      outerWidth: canvas.clientWidth,
      outerHeight: canvas.clientHeight,
    });
    const roomX = this.outerWidth - MARGIN.left - MARGIN.right;
    const roomY = this.outerHeight - MARGIN.top - MARGIN.bottom;
    const square = Math.min(roomX / length(columns), roomY / length(rows), LARGEST_CELL);
    this.width = Math.round(Math.max(square * length(columns), THINNEST_GRID));
    this.height = Math.round(Math.max(square * length(rows), THINNEST_GRID));
    this.left = Math.round(Math.max(MARGIN.left, (this.outerWidth - this.width) / 2));
    this.top = Math.round(MARGIN.top + (roomY - this.height) / 2);
    this.cellWidth = this.width / length(columns);
    this.cellHeight = this.height / length(rows);
    this.cell = Math.min(this.cellWidth, this.cellHeight);
  }

  /** Grown around its middle to `least` pixels, so that it can be seen. */
  rectangle(rows, columns, least = 0) {
    const [width, height] = [length(columns) * this.cellWidth, length(rows) * this.cellHeight];
    const [growX, growY] = [width, height].map((size) => Math.max(0, least - size));
    return {
      x: this.left + (columns[0] - this.columns[0]) * this.cellWidth - growX / 2,
      y: this.top + (rows[0] - this.rows[0]) * this.cellHeight - growY / 2,
      width: width + growX,
      height: height + growY,
    };
  }

  boxOf(row, column) {
    return this.rectangle(only(row), only(column));
  }

  cellAt(x, y) {
    const along = ([start, , step], pixels, cell) =>
      start + Math.floor(pixels / cell / step) * step;
    const row = along(this.rows, y - this.top, this.cellHeight);
    const column = along(this.columns, x - this.left, this.cellWidth);
    return holds(this.rows, row) && holds(this.columns, column) ? [row, column] : null;
  }
}
