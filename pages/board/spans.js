// A span is [start, stop) along one axis. A box is one span per axis.

export const length = ([start, stop]) => Math.max(0, stop - start);
export const holds = ([start, stop], at) => start <= at && at < stop;
export const countOf = (box) => box.reduce((count, span) => count * length(span), 1);
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const only = (at) => [at, at + 1];

export function steps([start, stop, step = 1]) {
  return Array.from(
    { length: Math.ceil(length([start, stop]) / step) },
    (_, n) => start + n * step,
  );
}

/** The index that comes `n`-th in row-major order. */
export function nthIndex(box, n) {
  const index = [];
  for (let axis = box.length - 1; axis >= 0; axis--) {
    index[axis] = box[axis][0] + (n % length(box[axis]));
    n = Math.floor(n / length(box[axis]));
  }
  return index;
}

export function firstIndices(box, most = Infinity) {
  return Array.from({ length: Math.min(countOf(box), most) }, (_, n) => nthIndex(box, n));
}

/** A span of `size` cells around `centre`, inside [0, limit). */
export function around(centre, size, limit) {
  const start = clamp(Math.round(centre - size / 2), 0, Math.max(0, limit - size));
  return [start, Math.min(limit, start + size)];
}

/** The last two entries as [row, column]. A rank-1 tensor is a single row. */
export const planeOf = (perAxis, row) =>
  perAxis.length > 1 ? perAxis.slice(-2) : [row, perAxis[0]];
