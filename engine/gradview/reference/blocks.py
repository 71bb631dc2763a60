"""Cuts large arrays into blocks, so that the reference needs little memory and can be stopped."""

import itertools
import math
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from gradview.core import pacing
from gradview.core.tensor import Array

CHECKING = "Checking against the reference"
# Few enough to stay in a cache as float64, and enough to outweigh Python's own time.
BLOCK_CELLS = 2**17
_PRODUCTS_PER_CELL = 2**13

# One slice for each axis.
Box = tuple[slice, ...]


def checkpoint(share: float | None = None) -> None:
    pacing.checkpoint(share, CHECKING)


def stage(number: int, count: int) -> AbstractContextManager[None]:
    """One of `count` equal parts of the work."""
    return pacing.stage(number / count, (number + 1) / count, CHECKING)


def whole(shape: Sequence[int]) -> Box:
    return (slice(None),) * len(shape)


def box_shape(shape: Sequence[int], axes: Iterable[int], scale: float = 1) -> list[int]:
    """About `scale` blocks, as far as cutting only `axes`, the outer ones first, gets there."""
    sizes = list(shape)
    for axis in sorted(axes):
        others = math.prod(sizes) // sizes[axis]
        sizes[axis] = min(sizes[axis], max(1, int(scale * BLOCK_CELLS) // others))
    return sizes


def boxes(shape: Sequence[int], axes: Iterable[int] | None = None, scale: float = 1) -> list[Box]:
    """They cover `shape`. Without `axes`, any axis may be cut."""
    if math.prod(shape) <= scale * BLOCK_CELLS:
        return [whole(shape)]
    return _tiled(shape, box_shape(shape, range(len(shape)) if axes is None else axes, scale))


def _tiled(shape: Sequence[int], sizes: Sequence[int]) -> list[Box]:
    cuts = (
        [slice(at, at + step) for at in range(0, size, step)] if step < size else [slice(None)]
        for size, step in zip(shape, sizes, strict=True)
    )
    return list(itertools.product(*cuts))


def fitted(box: Box, shape: Sequence[int]) -> Box:
    """The box for an array of `shape`, which is broadcast to what the box is part of."""
    cuts = (*whole(shape), *box)[len(box) :]
    return tuple(cut if size > 1 else slice(None) for cut, size in zip(cuts, shape, strict=True))


def part_of(values: Any, box: Box) -> Any:
    """Of an array or a number."""
    return values[fitted(box, values.shape)] if np.ndim(values) else values


def matrix_product(a: Array, b: Array) -> Array:
    """`a @ b`, a tile at a time if it is long."""
    most, depth = BLOCK_CELLS * _PRODUCTS_PER_CELL, a.shape[-1]
    if a.size * b.size <= most * depth:
        return np.asarray(a @ b)
    shape = (*np.broadcast_shapes(a.shape[:-2], b.shape[:-2]), a.shape[-2], b.shape[-1])
    sizes = list(shape)
    while math.prod(sizes) * depth > most and max(sizes) > 1:
        longest = sizes.index(max(sizes))
        sizes[longest] = (sizes[longest] + 1) // 2
    product, every = np.empty(shape), slice(None)
    for box in _tiled(shape, sizes):
        checkpoint()
        *batch, rows, columns = box
        product[box] = part_of(a, (*batch, rows, every)) @ part_of(b, (*batch, every, columns))
    return product
