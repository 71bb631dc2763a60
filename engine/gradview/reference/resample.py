"""Resampling, one axis after the other, with exact fractions.

The device gathers over all axes at once from integer tables. This multiplies along one axis at
a time, and finds its fractions by search, so that a mistake in one is not repeated in the other.
"""

import math
from collections.abc import Mapping
from fractions import Fraction
from functools import lru_cache, partial
from typing import Any

import numpy as np

from gradview.core.operator import GradientDesc, OperatorDesc
from gradview.core.tensor import Array
from gradview.reference import Expected, reference_for
from gradview.reference.blocks import Box, box_shape, boxes, checkpoint, whole
from gradview.reference.methods import Effort, Method, Piece, every_axis
from gradview.reference.whole_numbers import rounded_for

# The rows, columns and weights of the non-zero entries of an axis's weight matrix
Entries = tuple[Array, Array, Array]


class _Product:
    """A descriptor's matrices, by which it works out its output, or any box of that."""

    def __init__(self, desc: OperatorDesc) -> None:
        (source,), (self._target,) = desc.inputs.values(), desc.outputs.values()
        before, after = source.Sizes, self._target.Sizes
        if isinstance(desc, GradientDesc):
            forward = _matrices(desc, after, before)
            matrices = {axis: (i, o, weights) for axis, (o, i, weights) in forward.items()}
        else:
            matrices = _matrices(desc, before, after)
        # Shrinking axes go first, so that no step is larger than both the input and the output.
        order = sorted(matrices, key=lambda axis: after[axis] / before[axis])
        self._matrices = {axis: _by_rows(matrices[axis]) for axis in order}
        # An axis with real weights rounds twice: the weight, and the product with it.
        self._roundings = 2 * sum(bool(np.any(weights != 1)) for *_, weights in matrices.values())

    def of(self, array: Array, box: Box) -> Expected:
        reads, steps = list(box), []
        for axis, (rows, columns, weights) in self._matrices.items():
            start, stop, _ = box[axis].indices(self._target.Sizes[axis])
            own = slice(*np.searchsorted(rows, [start, stop]))
            first = columns[own].min(initial=array.shape[axis] - 1)
            reads[axis] = slice(first, columns[own].max(initial=first) + 1)
            steps.append(
                (axis, (rows[own] - start, columns[own] - first, weights[own]), stop - start)
            )
        values = np.asarray(array[tuple(reads)], np.float64)
        magnitude, terms = np.abs(values), np.ones([1] * array.ndim)
        for axis, entries, size in steps:
            values = _multiply_along(values, axis, entries, size)
            magnitude = _multiply_along(magnitude, axis, entries, size)
            counts = np.bincount(entries[0], minlength=size)
            terms = terms * counts.reshape([size] + [1] * (array.ndim - axis - 1))
        return rounded_for(self._target, Expected(values, magnitude, terms, self._roundings))


def _by_rows(entries: Entries) -> Entries:
    rows, columns, weights = entries
    order = np.argsort(rows, kind="stable")
    return rows[order], columns[order], weights[order]


def _scale(desc: Any) -> float:
    """Where the tensor shrinks, a box of the output reads more cells than it has."""
    source, target = (tensor.element_count for tensor in desc.tensors.values())
    return float(min(1, target / source))


def _pieces(desc: Any, inputs: Mapping[str, Array]) -> list[Piece]:
    (source,), ((name, target),) = desc.inputs, desc.outputs.items()
    product, array = _Product(desc), np.asarray(inputs[source])

    def within(box: Box) -> dict[str, Expected]:
        return {name: product.of(array, box)}

    return [(box, partial(within, box)) for box in boxes(target.Sizes, scale=_scale(desc))]


def _tables_and_reads(desc: Any) -> Effort:
    source, target = (tensor.Sizes for tensor in desc.tensors.values())
    box = box_shape(target, range(len(target)), _scale(desc))
    axes = list(zip(source, target, box, strict=True))
    entries = sum(max(n, m) for n, m, _ in axes if n != m)
    read = math.prod(n if n == m and own == m else min(n, (own + 1) * n / m) for n, m, own in axes)
    if getattr(desc, "Antialiased", False):
        rows = sum(m for m, scale in zip(target, desc.Scales, strict=True) if scale < 1)
        return Effort(4e-7 * entries + 8e-5 * rows, 300 * entries + 48 * read)
    return Effort(2e-7 * entries, 150 * entries + 24 * read)


@reference_for(
    *("RESAMPLE", "RESAMPLE1", "RESAMPLE2", "RESAMPLE3", "UPSAMPLE_2D"),
    *("RESAMPLE_GRAD", "RESAMPLE_GRAD1"),
    method=Method(30, 48, every_axis, _tables_and_reads, _pieces),
)
def resample(desc: Any, x: Array) -> Expected:
    return _Product(desc).of(x, whole(x.shape))


def _multiply_along(array: Array, axis: int, entries: Entries, size: int) -> Array:
    """The entries are sorted by row. Python loops over lines or over terms, whichever are fewer."""
    checkpoint()
    rows, columns, weights = entries
    before, after = array.shape[:axis], array.shape[axis + 1 :]
    lines = array.reshape(math.prod(before), array.shape[axis], -1)
    result = np.zeros((len(lines), size, lines.shape[2]))
    place_in_row = np.arange(len(rows)) - np.searchsorted(rows, rows)
    longest_row = place_in_row.max(initial=-1) + 1
    if len(lines) * lines.shape[2] < longest_row:
        for outer, inner in np.ndindex(len(lines), lines.shape[2]):
            result[outer, :, inner] = np.bincount(
                rows, weights * lines[outer, columns, inner], size
            )
    else:
        for place in range(longest_row):
            own = np.flatnonzero(place_in_row == place)
            terms = lines.take(columns[own], axis=1)
            terms *= weights[own, None]
            is_a_run = rows[own[-1]] - rows[own[0]] == len(own) - 1
            result[:, slice(rows[own[0]], rows[own[-1]] + 1) if is_a_run else rows[own]] += terms
    return result.reshape(*before, size, *after)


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
    widens = linear and fields.get("Antialiased")
    return {
        axis: _widened_entries(n, m, scales[axis], a[axis], b[axis])
        if widens and scales[axis] < 1
        else _entries(n, m, scales[axis], a[axis], b[axis], rule)
        for axis, (n, m) in enumerate(zip(inputs, outputs, strict=True))
        if not (n == m and scales[axis] == 1 and a[axis] + b[axis] == 0)
    }


def _entries(n: int, m: int, s: Fraction, a: Fraction, b: Fraction, rule: str) -> Entries:
    # p = (o − b) / s − a, multiplied through by all four denominators.
    unit = b.denominator * s.numerator * a.denominator
    step = b.denominator * s.denominator * a.denominator
    start = -b.numerator * s.denominator * a.denominator - a.numerator * unit // a.denominator
    outputs = np.arange(m)
    fits = abs(start) + step * m + unit * n < 2**61
    scaled = outputs.astype(np.int64 if fits else object) * step + start
    below, above = scaled // unit, scaled % unit

    def inside(cells: Array) -> Array:
        return np.asarray(np.clip(cells, 0, n - 1), np.int64)

    if rule != "LINEAR":
        goes_up = {"TIES_UP": 2 * above >= unit, "INCREASING": above > 0, "DECREASING": 0}
        return outputs, inside(below + goes_up[rule]), np.ones(m)
    left, right = inside(below), inside(below + 1)
    blends = (left != right) & (above > 0)
    own = np.where(blends, (unit - above) / unit, 1).astype(np.float64)
    return (
        np.concatenate([outputs, outputs[blends]]),
        np.concatenate([left, right[blends]]),
        np.concatenate([own, (above[blends] / unit).astype(np.float64)]),
    )


def _widened_entries(n: int, m: int, s: Fraction, a: Fraction, b: Fraction) -> Entries:
    """An output at a time. Each side of its triangle is a straight line between exact ends."""
    rows, columns, weights = [], [], []
    for o in range(m):
        checkpoint()
        p = (o - b) / s - a
        first, last = math.floor(p - 1 / s) + 1, math.ceil(p + 1 / s) - 1
        low, high = (min(max(end, 0), n - 1) for end in (first, last))
        own = np.zeros(high - low + 1)
        for side in ((first, math.floor(p)), (math.floor(p) + 1, last)):
            # What lies before the tensor, in it, and behind it.
            for start, stop in ((first, -1), (0, n - 1), (n, last)):
                if (count := min(stop, side[1]) - (start := max(start, side[0])) + 1) > 0:
                    ends = [float(1 - abs(i - p) * s) for i in (start, start + count - 1)]
                    if 0 <= start < n:
                        own[start - low :][:count] += np.linspace(ends[0], ends[1], count)
                    else:
                        own[0 if start < 0 else -1] += count * sum(ends) / 2
        rows.append(np.full(len(own), o))
        columns.append(np.arange(low, high + 1))
        weights.append(own / own.sum())
    return np.concatenate(rows), np.concatenate(columns), np.concatenate(weights)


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
