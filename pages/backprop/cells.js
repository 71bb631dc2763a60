// Names and values of a network's cells. A cell is a side and a place in that side's mosaic.

import { cellName } from "../common/format.js";
import { mosaicIndex } from "../board/mosaic.js";

export class Cells {
  constructor(board) {
    this.board = board;
  }

  indexAt(side, place) {
    const { maps, sizes } = this.board.data;
    return mosaicIndex(maps[side], sizes[side], place);
  }

  /** In row-major order, as the server counts. */
  numberAt(side, place) {
    const sizes = this.board.data.maps[side].mosaicOf;
    return this.indexAt(side, place).reduce((number, at, axis) => number * sizes[axis] + at, 0);
  }

  /** Axes of size 1 are left out. `map` is the side itself or its gradient. */
  name({ side, place }, map = side) {
    const sizes = this.board.data.maps[side].mosaicOf;
    const index = this.indexAt(side, place).filter((_, axis) => sizes[axis] > 1);
    return index.length ? cellName(map, index) : map;
  }

  value({ side, place }, map = side) {
    return this.board.blocks[map].at(place);
  }

  gradient(cell) {
    return this.value(cell, `d${cell.side}`);
  }
}
