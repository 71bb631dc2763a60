"""Which part of a large tensor goes to the browser.

A "side" is the cells of the forward input or of the forward output. The browser names the slice
and the zoom that it shows on each. It gets those cells and their partners on the other side, or,
where these are too many, one value for each block of n×n.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gradview.core.tensor import Array
from gradview.operators.resampling.axis_map import AxisMap

MOST_CELLS_SHOWN = 80_000
_MOST_CELLS_SENT = 4 * MOST_CELLS_SHOWN
Box = tuple[range, ...]


def boxes_for(
    sizes: Mapping[str, tuple[int, ...]], axes: Sequence[AxisMap], view: Any
) -> dict[str, Box]:
    """`view` comes from the browser: {side: [[start, stop], ...]}. A bad one is ignored."""
    shown = {side: shown_box(view, side, shape) for side, shape in sizes.items()}
    boxes = {}
    for side, shape in sizes.items():
        if math.prod(shape) <= MOST_CELLS_SHOWN:
            boxes[side] = tuple(map(range, shape))
            continue
        box = shown[side]
        if axes:
            other = shown["output" if side == "input" else "input"]
            box = tuple(map(_with_partners, box, other, axes, [side] * len(axes)))
        if _cells(box[-2:]) > MOST_CELLS_SHOWN or _cells(box) > _MOST_CELLS_SENT:
            box = _thinned(shown[side])
        boxes[side] = box
    return boxes


def shown_box(view: Any, side: str, shape: tuple[int, ...]) -> Box:
    """The box that `view` names, or the whole first slice if it names none that fits."""
    try:
        box = tuple(range(start, stop) for start, stop in view[side])
        fits = all(0 <= r.start < r.stop <= size for r, size in zip(box, shape, strict=True))
        if fits and _cells(box[:-2]) == 1:
            return box
    except (TypeError, ValueError, KeyError):
        pass
    return (*[range(1)] * len(shape[:-2]), *map(range, shape[-2:]))


def _with_partners(own: range, other: range, axis: AxisMap, side: str) -> range:
    outputs, inputs, _ = axis.links
    here, there = (inputs, outputs) if side == "input" else (outputs, inputs)
    partners = here[(there >= other.start) & (there < other.stop)]
    return range(partners.min(initial=own.start), partners.max(initial=own[-1]) + 1)


def _thinned(box: Box) -> Box:
    step = max(1, math.isqrt(_cells(box) // MOST_CELLS_SHOWN))
    while _cells([span[::step] for span in box]) > MOST_CELLS_SHOWN:
        step += 1
    return (*box[:-2], *(range(span.start, span.stop, step) for span in box[-2:]))


def _cells(box: Sequence[range]) -> int:
    return math.prod(map(len, box))


@np.errstate(invalid="ignore")
def cut(values: Array, box: Box, *, keep_largest: bool = False) -> Array:
    """Each block's mean or maximum where the box is thinned: skipping cells could hide a NaN."""
    part = values[tuple(slice(span.start, span.stop) for span in box)]
    for axis, span in enumerate(box):
        if span.step > 1:
            part = _by_blocks(part.swapaxes(0, axis), span.step, keep_largest).swapaxes(0, axis)
    return part


def _by_blocks(values: Array, step: int, keep_largest: bool) -> Array:
    """Along the first axis. Whole slices at a time are several times as fast as `reduceat`."""
    combine = np.maximum if keep_largest else np.add
    blocks = values[::step].astype(values.dtype if keep_largest else np.float64)
    for first in range(1, step):
        members = values[first::step]
        combine(blocks[: len(members)], members, out=blocks[: len(members)])
    if not keep_largest:
        blocks[:-1] /= step
        blocks[-1] /= len(values) - step * (len(blocks) - 1)
    return blocks


def finite_range(*arrays: Array) -> tuple[float, float]:
    """The least and the greatest finite value, with zero always between them."""
    least = greatest = 0.0
    for values in arrays:
        ends = values.min(initial=0), values.max(initial=0)
        if not np.isfinite(ends).all():  # seldom, and several times as slow
            finite = np.isfinite(values)
            ends = values.min(initial=0, where=finite), values.max(initial=0, where=finite)
        least, greatest = min(least, float(ends[0])), max(greatest, float(ends[1]))
    return least, greatest
