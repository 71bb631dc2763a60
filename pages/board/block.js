// The part of a tensor that the server sent: [start, stop, step] per axis.

import { planeOf } from "./spans.js";

export class Block {
  constructor(box, values) {
    this.box = box;
    this.counts = box.map(([start, stop, step]) => Math.ceil((stop - start) / step));
    this.values = values;
  }

  static decode(box, { base64, isFloat64 }) {
    const text = atob(base64);
    const bytes = new Uint8Array(text.length);
    for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
    return new Block(box, new (isFloat64 ? Float64Array : Float32Array)(bytes.buffer));
  }

  get isThinned() {
    return this.box.some(([, , step]) => step > 1);
  }

  covers(box) {
    return box.every(
      ([start, stop], axis) => this.box[axis][0] <= start && stop <= this.box[axis][1],
    );
  }

  /** -1 for a cell that was not sent. */
  offsetOf(index) {
    let offset = 0;
    for (let axis = 0; axis < index.length; axis++) {
      const at = (index[axis] - this.box[axis][0]) / this.box[axis][2];
      if (!Number.isInteger(at) || at < 0 || at >= this.counts[axis]) return -1;
      offset = offset * this.counts[axis] + at;
    }
    return offset;
  }

  /** What is drawn at a cell: in a thinned block, a summary of the cells around it. */
  shownAt(index) {
    return this.values[this.offsetOf(index)];
  }

  /** `shownAt` for a row and a column of the slice that `corner` lies in, without an index each. */
  planeAt(corner) {
    const [[top, , down], [left, , across]] = planeOf(this.box, [0, 1, 1]);
    const [height, width] = planeOf(this.counts, 1);
    const first = this.offsetOf(
      corner.map((at, axis) => (axis < corner.length - 2 ? at : this.box[axis][0])),
    );
    const within = (at, count) => Number.isInteger(at) && at >= 0 && at < count;
    return (row, column) => {
      const [y, x] = [(row - top) / down, (column - left) / across];
      const wasSent = first >= 0 && within(y, height) && within(x, width);
      return wasSent ? this.values[first + y * width + x] : undefined;
    };
  }

  /** The cell's own value, or undefined if it was not sent. */
  at(index) {
    return this.isThinned ? undefined : this.shownAt(index);
  }
}
