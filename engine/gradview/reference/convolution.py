"""Convolution as one matrix product for each tap of the filter.

FORWARD multiplies a shifted copy of the input. BACKWARD multiplies the input, and adds the product
into a shifted part of the output.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from gradview.core.tensor import Array
from gradview.reference import Expected, reference_for
from gradview.reference.activation import activated


def _overlap(count: int, size: int, stride: int, start: int) -> tuple[slice, slice]:
    """Which of `count` steps from `start` land in `range(size)`, and where they land."""
    places = range(start, start + count * stride, stride)
    skipped = len(range(start, 0, stride))
    landed = len(range(start, size, stride)[skipped:count])
    first = places[skipped] if landed else 0
    return slice(skipped, skipped + landed), slice(first, first + landed * stride, stride)


def _taps(
    desc: Any, w: Array, positions: tuple[int, ...], plane: tuple[int, ...]
) -> Iterator[tuple[Array, tuple[Any, ...], tuple[Any, ...]]]:
    """Each tap's matrices, the filter positions that keep it on the plane, and its cells there."""
    for tap in np.ndindex(w.shape[2:]):
        starts = [t * d - p for t, d, p in zip(tap, desc.Dilations, desc.StartPadding, strict=True)]
        steps, cells = zip(*map(_overlap, positions, plane, desc.Strides, starts), strict=True)
        yield w[:, :, *tap].reshape(desc.GroupCount, -1, w.shape[1]), (..., *steps), (..., *cells)


def _mix_channels(matrices: Array, x: Array) -> Array:
    """Multiplies each group of channels by its matrix."""
    groups, _, channels = matrices.shape
    return (matrices @ x.reshape(len(x), groups, channels, -1)).reshape(len(x), -1, *x.shape[2:])


def _forward(desc: Any, x: Array, w: Array) -> Array:
    plane = desc.OutputTensor.Sizes[2:]
    positions = tuple(size - extra for size, extra in zip(plane, desc.OutputPadding, strict=True))
    y = np.zeros((len(x), len(w), *plane))
    summed = y[tuple(map(slice, y.shape[:2] + positions))]
    for matrices, steps, cells in _taps(desc, w, positions, x.shape[2:]):
        shifted = np.zeros(x.shape[:2] + positions)
        shifted[steps] = x[cells]
        summed += _mix_channels(matrices, shifted)
    return y


def _backward(desc: Any, x: Array, w: Array) -> Array:
    plane = desc.OutputTensor.Sizes[2:]
    y = np.zeros((len(x), w.shape[1] * desc.GroupCount, *plane))
    for matrices, steps, cells in _taps(desc, w, x.shape[2:], plane):
        y[cells] += _mix_channels(matrices.swapaxes(1, 2), x)[steps]
    return y


@reference_for("CONVOLUTION")
def convolution(desc: Any, x: Array, w: Array, bias: Array | None) -> Expected:
    if desc.Mode == "CONVOLUTION":
        w = np.flip(w, tuple(range(2, w.ndim)))
    convolve = _forward if desc.Direction == "FORWARD" else _backward
    values, magnitude = convolve(desc, x, w), convolve(desc, np.abs(x), np.abs(w))
    # Every channel has as many terms, so one channel of each group is enough to count them.
    groups = desc.GroupCount
    ones = np.ones((1, groups, *x.shape[2:])), np.ones((groups, 1, *w.shape[2:]))
    terms = convolve(desc, *ones)[:, :1].astype(np.int64) * (x.shape[1] // groups)
    if bias is not None:
        values, magnitude, terms = values + bias, magnitude + np.abs(bias), terms + 1
    return activated(desc.FusedActivation, Expected(values, magnitude, terms, roundings=1))
