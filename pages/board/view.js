// Which slice and which zoom each side shows. Sides that are linked move together.

import { around, holds, length, only } from "./spans.js";

export const otherSide = (side) => (side === "input" ? "output" : "input");

export class View {
  /** `reach(side, axis, span)` gives the cells on the other side that are linked to a span, if given. */
  constructor(sizes, reach, shown) {
    this.sizes = sizes;
    this.reach = reach;
    this.rank = Object.values(sizes)[0].length;
    this.shown = structuredClone(shown);
  }

  isLeading(axis) {
    return axis < this.rank - 2;
  }

  get isZoomed() {
    return Object.entries(this.shown).some(([side, box]) =>
      box.some((span, axis) => !this.isLeading(axis) && length(span) < this.sizes[side][axis]),
    );
  }

  /** The full index of a cell of the slice on show. */
  indexAt(side, row, column) {
    return [...this.shown[side].slice(0, -2).map(([start]) => start), row, column].slice(
      -this.rank,
    );
  }

  showsSliceOf(side, box) {
    return box.slice(0, -2).every((span, axis) => holds(span, this.shown[side][axis][0]));
  }

  set(side, axis, span) {
    this.shown[side][axis] = span;
    const other = otherSide(side);
    if (!this.reach) return;
    const limit = this.sizes[other][axis];
    const linked = this.reach(side, axis, span);
    if (this.isLeading(axis)) {
      if (!holds(linked, this.shown[other][axis][0]))
        this.shown[other][axis] = only(Math.min(linked[0], limit - 1));
    } else if (length(span) === this.sizes[side][axis]) {
      this.shown[other][axis] = [0, limit];
    } else {
      this.shown[other][axis] = length(linked) ? linked : around(linked[0], 2, limit);
    }
  }

  setPlane(side, spans) {
    const used = spans.slice(-this.rank);
    used.forEach((span, n) => this.set(side, this.rank - used.length + n, span));
  }

  /** `sizeFor(current length)` gives the new length of each axis of the plane. */
  zoom(side, centre, sizeFor) {
    for (let axis = Math.max(0, this.rank - 2); axis < this.rank; axis++) {
      const span = this.shown[side][axis];
      const middle =
        centre && holds(span, centre[axis]) ? centre[axis] + 0.5 : (span[0] + span[1]) / 2;
      this.set(side, axis, around(middle, sizeFor(length(span)), this.sizes[side][axis]));
    }
  }

  /** Moves as little as it must to show a cell. */
  reveal(side, index) {
    index.forEach((at, axis) => {
      const span = this.shown[side][axis];
      if (!holds(span, at))
        this.set(side, axis, around(at + 0.5, length(span), this.sizes[side][axis]));
    });
  }
}
