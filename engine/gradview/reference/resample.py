"""Resampling, one axis after the other, with Python's fractions.

The device gathers over all axes at once from integer tables. This scatters along one axis at a
time, and finds its fractions by search, so that a mistake in one is not repeated in the other.
"""

import math
from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np

from gradview.core.operator import OperatorDesc
from gradview.core.tensor import Array
from gradview.reference import Expected, reference_for

HALF = Fraction(1, 2)
# (output index, input index, weight) for each non-zero entry of an axis's weight matrix
Entries = tuple[tuple[int, int, float], ...]


@reference_for("RESAMPLE", "RESAMPLE1", "RESAMPLE2", "UPSAMPLE_2D")
def resample(desc: Any, x: Array) -> Expected:
    sizes = desc.OutputTensor.Sizes
    return _multiply(x, _matrices(desc, x.shape, sizes), sizes)


@reference_for("RESAMPLE_GRAD", "RESAMPLE_GRAD1")
def resample_grad(desc: Any, dy: Array) -> Expected:
    sizes = desc.OutputGradientTensor.Sizes
    matrices = _matrices(desc, sizes, dy.shape)
    transposed = {
        axis: tuple((i, o, weight) for o, i, weight in entries)
        for axis, entries in matrices.items()
    }
    return _multiply(dy, transposed, sizes)


def _multiply(array: Array, matrices: dict[int, Entries], sizes: tuple[int, ...]) -> Expected:
    values, magnitude, terms = array, np.abs(array), np.ones([1] * array.ndim)
    # Shrinking axes go first, so that no step is larger than both the input and the output.
    for axis in sorted(matrices, key=lambda axis: sizes[axis] / array.shape[axis]):
        entries, size = matrices[axis], sizes[axis]
        values = _multiply_along(values, axis, entries, size)
        magnitude = _multiply_along(magnitude, axis, entries, size)
        counts = np.bincount([row for row, _, _ in entries], minlength=size)
        terms = terms * counts.reshape([size] + [1] * (array.ndim - axis - 1))
    # An axis with real weights rounds twice: the weight, and the product with it.
    weighted = sum(any(weight != 1 for *_, weight in entries) for entries in matrices.values())
    return Expected(values, magnitude, terms, roundings=2 * weighted)


def _multiply_along(array: Array, axis: int, entries: Entries, size: int) -> Array:
    slabs = np.ascontiguousarray(np.moveaxis(array, axis, 0))
    result = np.zeros((size, *slabs.shape[1:]))
    for row, column, weight in entries:
        result[row] += weight * slabs[column]
    return np.moveaxis(result, 0, axis)


def _matrices(
    desc: OperatorDesc, inputs: tuple[int, ...], outputs: tuple[int, ...]
) -> dict[int, Entries]:
    """The weight matrix of every axis that does something."""
    fields, rank = dict(desc), len(inputs)
    if "ScaleSize" in fields:
        factors = [1] * (rank - 2) + [fields["ScaleSize"].Height, fields["ScaleSize"].Width]
        scales = list(map(Fraction, factors))
    else:
        scales = list(map(_meant_scale, fields["Scales"], inputs, outputs))
    a = [_meant(offset) for offset in fields.get("InputPixelOffsets", [0.5] * rank)]
    b = [_meant(offset) for offset in fields.get("OutputPixelOffsets", [-0.5] * rank)]
    linear = fields["InterpolationMode"] == "LINEAR"
    rule = "LINEAR" if linear else fields.get("RoundingDirection", "TIES_UP")
    return {
        axis: _entries(n, m, scales[axis], a[axis], b[axis], rule)
        for axis, (n, m) in enumerate(zip(inputs, outputs, strict=True))
        if not (n == m and scales[axis] == 1 and a[axis] + b[axis] == 0)
    }


@lru_cache(maxsize=16)
def _entries(n: int, m: int, s: Fraction, a: Fraction, b: Fraction, rule: str) -> Entries:
    entries = []
    for o in range(m):
        x = (o - b) / s - a
        if rule == "LINEAR":
            shares = {i: 1 - abs(x - i) for i in (math.floor(x), math.ceil(x))}
        elif rule == "TIES_UP":
            shares = {math.floor(x + HALF): Fraction(1)}
        else:
            shares = {math.ceil(x) if rule == "INCREASING" else math.floor(x): Fraction(1)}
        weights: dict[int, Fraction] = {}
        for i, share in shares.items():
            inside = min(max(i, 0), n - 1)
            weights[inside] = weights.get(inside, 0) + share
        entries += [(o, i, float(weight)) for i, weight in weights.items()]
    return tuple(entries)


def _meant_scale(scale: float, n: int, m: int) -> Fraction:
    for top, bottom in ((m, n), (m - 1, n - 1)):
        if top and bottom and np.float32(top / bottom) == scale:
            return Fraction(top, bottom)
    return _meant(scale)


@lru_cache(maxsize=1024)
def _meant(value: float) -> Fraction:
    """The best approximation with the lowest limit on its denominator that still rounds back."""
    exact = Fraction(value)
    if exact.denominator == 1:
        return exact
    neighbours = [Fraction(float(np.nextafter(np.float32(value), end))) for end in (-1e9, 1e9)]
    too_low, enough = 0, exact.denominator
    while enough - too_low > 1:
        limit = (too_low + enough) // 2
        guess = exact.limit_denominator(limit)
        if all(abs(guess - exact) < abs(guess - other) for other in neighbours):
            enough = limit
        else:
            too_low = limit
    return exact.limit_denominator(enough)
