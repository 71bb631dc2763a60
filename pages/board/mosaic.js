// A mosaic shows a tensor's planes side by side. engine/gradview/display/mosaic.py lays it out.

import { nthIndex, planeOf } from "./spans.js";

export const tileOf = ({ mosaicOf }) => (mosaicOf ? planeOf(mosaicOf, 1) : undefined);

/** The tensor's index at a place in its mosaic. */
export function mosaicIndex(map, [, mosaicWidth], [row, column]) {
  const [height, width] = tileOf(map);
  const plane = Math.floor(row / height) * (mosaicWidth / width) + Math.floor(column / width);
  const cell = (plane * height + (row % height)) * width + (column % width);
  return nthIndex(
    map.mosaicOf.map((size) => [0, size]),
    cell,
  );
}
