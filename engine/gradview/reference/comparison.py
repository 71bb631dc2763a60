"""Compares a result with the float64 reference, under a tolerance worked out for each cell."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from gradview import reference
from gradview.core.binding import by_tensor
from gradview.core.operator import OperatorDesc
from gradview.core.tensor import Array, index_of, values_for
from gradview.core.wording import counted
from gradview.reference.arithmetic import EXACT, Arithmetic
from gradview.reference.blocks import Box, boxes, checkpoint, whole


@dataclass(frozen=True, eq=False)
class Comparison:
    """One output against the reference. NaN matches NaN, and an infinity the same infinity."""

    expected: Array = field(repr=False)
    error: Array = field(repr=False)
    tolerance: Array = field(repr=False)
    tolerance_rule: str = field(repr=False)
    wrong_cells: int
    worst_cell: tuple[int, ...]
    max_absolute_error: float
    max_relative_error: float
    max_ulp_error: float

    @property
    def passed(self) -> bool:
        return self.wrong_cells == 0

    @property
    def is_wrong(self) -> Array:
        """For each cell."""
        return np.asarray(self.error > self.tolerance)

    def excusing(self, cells: Array) -> "Comparison":
        """The same errors, of which those in `cells` count as tolerated."""
        tolerance = np.where(cells, np.maximum(self.error, self.tolerance), self.tolerance)
        return replace(
            self,
            tolerance=tolerance,
            wrong_cells=int(np.count_nonzero(self.error > tolerance)),
            worst_cell=_worst(self.error, tolerance)[1],
        )

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        wrong = f"differs from the reference in {counted(self.wrong_cells, 'cell')}"
        return (
            f"{'agrees with the reference' if self.passed else wrong}: largest error "
            f"{self.max_absolute_error:.3g} absolute, {self.max_relative_error:.3g} relative, "
            f"{self.max_ulp_error:.0f} ULP; worst cell {list(self.worst_cell)}"
        )


def compare(
    desc: OperatorDesc, inputs: Mapping[str, Any], outputs: Mapping[str, Any]
) -> dict[str, Comparison]:
    """Check `outputs`, wherever they were computed, against the reference's for `inputs`."""
    inputs, outputs = by_tensor(inputs, desc.inputs, desc), by_tensor(outputs, desc.outputs, desc)
    stored = {name: values_for(tensor, inputs[name], name) for name, tensor in desc.inputs.items()}
    tallies = {
        name: Tally(values_for(tensor, outputs[name], name))
        for name, tensor in desc.outputs.items()
    }
    reference.evaluate_in_pieces(desc, stored, lambda name, *piece: tallies[name].add(*piece))
    return {name: tally.comparison() for name, tally in tallies.items()}


def compare_with(expected: reference.Expected, actual: Array) -> Comparison:
    tally = Tally(actual)
    tally.add(whole(actual.shape), expected)
    return tally.comparison()


class Worst(NamedTuple):
    """The cell that uses most of its tolerance."""

    rank: tuple[bool, float]
    cell: tuple[int, ...]
    expected: Any
    tolerance: float


class Tally:
    """Compares an output with the reference's pieces as they come, a block at a time."""

    worst: Worst

    def __init__(self, actual: Array) -> None:
        self.actual = actual
        self.arrays: dict[str, Array] = {}
        self._wrong_cells, self._rule = 0, _Rule(actual.dtype)
        self._maxima = np.zeros(3)

    def add(self, box: Box, piece: reference.Expected) -> None:
        actual = self.actual[box]
        if len(blocks := boxes(actual.shape)) == 1:
            self._add_block(box, piece)
            return
        for block in blocks:
            checkpoint()
            axes = zip(self.actual.shape, box, block, strict=True)
            spans = (range(size)[outer][inner] for size, outer, inner in axes)
            self._add_block(tuple(slice(s.start, s.stop) for s in spans), piece.within(block))

    def comparison(self) -> Comparison:
        absolute, relative, ulps = self._maxima.tolist()
        return Comparison(
            **self.arrays,
            tolerance_rule=str(self._rule),
            wrong_cells=self._wrong_cells,
            worst_cell=self.worst.cell,
            max_absolute_error=absolute,
            max_relative_error=relative,
            max_ulp_error=ulps,
        )

    def _keep(self, box: Box, **blocks: Array) -> None:
        for name, block in blocks.items():
            if block.shape == self.actual.shape:
                self.arrays[name] = block
                continue
            if name not in self.arrays:
                self.arrays[name] = np.empty(self.actual.shape, block.dtype)
            self.arrays[name][box] = block

    @np.errstate(all="ignore")
    def _add_block(self, box: Box, expected: reference.Expected) -> None:
        actual = self.actual[box]
        is_float = actual.dtype.kind == "f"
        exact, error, tolerance, ulps = (_float_errors if is_float else _integer_errors)(
            expected, actual
        )
        largest = error.max()
        relative = np.fmax.reduce(error / np.abs(exact, dtype=float), None, initial=0)
        maxima = largest, largest if np.isinf(largest) else relative, ulps.max()
        np.maximum(self._maxima, maxima, out=self._maxima)
        self._wrong_cells += int(np.count_nonzero(error > tolerance))
        self._rule.add(expected, tolerance)

        rank, at = _worst(error, tolerance if is_float else np.ones(()))
        cell = tuple((cut.start or 0) + index for cut, index in zip(box, at, strict=True))
        # Of equal ones the first counts, in whatever order the blocks come.
        if not hasattr(self, "worst") or (rank, self.worst.cell) > (self.worst.rank, cell):
            self.worst = Worst(rank, cell, exact[at], tolerance[at])
        self._keep(box, expected=exact, error=error, tolerance=tolerance)


@np.errstate(all="ignore")
def _worst(error: Array, tolerance: Array) -> tuple[tuple[bool, float], tuple[int, ...]]:
    """Its rank and its index. 0 / 0 uses none of a tolerance, and among x / 0 the error decides."""
    strain = np.fmax(error / tolerance, 0)
    is_endless = bool(np.isinf(strain.max()))
    ranked = np.where(np.isinf(strain), error, 0) if is_endless else strain
    at = index_of(ranked.argmax(), error.shape)
    return (is_endless, float(ranked[at])), at


def _float_errors(expected: reference.Expected, actual: Array) -> tuple[Array, ...]:
    """The exact values, the errors, the tolerances, and the errors in ULP."""
    exact = np.ascontiguousarray(expected.values)
    rounded = exact.astype(actual.dtype)
    tolerance = _tolerance(expected, rounded)
    error = np.abs(actual - exact)
    ulps = np.abs(_ordinal(actual) - _ordinal(rounded)).astype(np.float32)

    special = ~np.isfinite(error)
    if special.any():
        matches = _specials_match(actual[special], exact[special], tolerance[special])
        error[special] = ulps[special] = np.where(matches, 0, np.inf)
    return exact, error, tolerance, ulps


def _integer_errors(expected: reference.Expected, actual: Array) -> tuple[Array, ...]:
    exact = expected.values.astype(actual.dtype)
    # In uint64 the difference of any two integers is exact, even where float64 would round it.
    high, low = (extreme(actual, exact).astype(np.uint64) for extreme in (np.maximum, np.minimum))
    error = (high - low).astype(np.float64)
    return exact, error, np.broadcast_to(expected.slack, error.shape), error


def _tolerance(expected: reference.Expected, rounded: Array) -> Array:
    tolerance = expected.bound
    if rounded.dtype == np.float16:
        size = np.fmin(np.abs(expected.values) + tolerance, 2.0**15)
        half_step = np.ldexp(1.0, np.frexp(np.maximum(size, 2.0**-14))[1] - 12)
        is_rounded = (tolerance > 0) | (rounded != expected.values)
        tolerance = tolerance + np.where(is_rounded, half_step, 0)
    return np.broadcast_to(tolerance, expected.values.shape)


@dataclass
class _Rule:
    """Says in words what the tolerances of all blocks are made of."""

    dtype: np.dtype[Any]
    roundings: float = 0.0
    terms: int = 0
    is_exact: bool = True
    has_slack: bool = False
    arithmetic: Arithmetic = EXACT

    def add(self, expected: reference.Expected, tolerance: Array) -> None:
        terms = int(np.max(expected.terms))
        most = float(replace(expected, terms=terms).total_roundings)
        if most and not expected.arithmetic.is_strict:
            most = max(most, terms - 1 + expected.roundings)
        self.roundings, self.terms = max(self.roundings, most), max(self.terms, terms)
        self.is_exact = self.is_exact and not tolerance.any()
        self.has_slack = self.has_slack or bool(np.any(expected.slack))
        self.arithmetic = expected.arithmetic

    def __str__(self) -> str:
        if self.dtype.kind != "f":
            ties = ", except where float32 may rightly round to either neighbour" * self.has_slack
            return f"exact, since these are integers{ties}"
        if self.is_exact:
            return "exact, since values are only copied"
        most, terms, how = self.roundings, self.terms, self.arithmetic
        parts = [
            f"up to {most:.3g} × 2⁻²⁴ × {'Σ|terms|' if terms > 1 else '|value|'}" if most else "",
            f"that of {how.description}" if how.bits or how.function_error else "",
            "the error that earlier steps pass on" if self.has_slack else "",
            "half a FLOAT16 step" if self.dtype == np.float16 else "",
        ]
        sums = f", for sums of up to {terms:,} terms" * (terms > 1)
        return " + ".join(filter(None, parts)) + sums


def _specials_match(actual: Array, exact: Array, tolerance: Array) -> Array:
    # A finite value past the type's range, or within the tolerance of that, rightly overflows.
    overflowed = (exact + np.copysign(tolerance, exact)).astype(actual.dtype)
    matches: Array = (np.isnan(actual) & np.isnan(exact)) | (
        np.isinf(actual) & (actual == overflowed)
    )
    return matches


def _ordinal(values: Array) -> Array:
    """Numbers the floats of a type in order, so that neighbours differ by one."""
    bits = values.view(f"i{values.itemsize}")
    magnitude = (bits & np.iinfo(bits.dtype).max).astype(np.int64)
    ordinal: Array = np.where(bits < 0, -magnitude, magnitude)
    return ordinal
