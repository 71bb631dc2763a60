"""Compares a result with the float64 reference, under a tolerance worked out for each cell."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from gradview import reference
from gradview.descriptors.operator import OperatorDesc
from gradview.descriptors.tensor import Array, values_for
from gradview.runtime.binding import require_names
from gradview.wording import counted

UNIT_ROUNDOFF = 2.0**-24  # of float32, in which every kernel sums
_SMALLEST_NORMAL = 2.0**-126  # OpenCL lets a device flush anything smaller to zero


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
    desc: OperatorDesc, inputs: Mapping[str, ArrayLike], outputs: Mapping[str, ArrayLike]
) -> dict[str, Comparison]:
    """Check `outputs`, wherever they were computed, against the reference's for `inputs`."""
    require_names(inputs, desc.inputs, desc)
    require_names(outputs, desc.outputs, desc)
    stored = {name: values_for(tensor, inputs[name], name) for name, tensor in desc.inputs.items()}
    expected = reference.evaluate(desc, stored)
    return {
        name: compare_with(expected[name], values_for(tensor, outputs[name], name))
        for name, tensor in desc.outputs.items()
    }


@np.errstate(all="ignore")
def compare_with(expected: reference.Expected, actual: Array) -> Comparison:
    exact = np.ascontiguousarray(expected.values)
    rounded = exact.astype(actual.dtype)
    tolerance = _tolerance(expected, actual.dtype)
    error = np.abs(actual - exact)
    ulps = np.abs(_ordinal(actual) - _ordinal(rounded)).astype(np.float32)

    special = ~np.isfinite(error)
    if special.any():
        matches = _specials_match(actual[special], exact[special], tolerance[special])
        error[special] = ulps[special] = np.where(matches, 0, np.inf)

    # The worst cell is the one that uses most of its tolerance; 0 / 0 uses none.
    strain = np.fmax(error / tolerance, 0)
    relative = np.fmax(error / np.abs(exact), np.where(np.isinf(error), np.inf, 0))
    worst = (
        strain.argmax()
        if np.isfinite(strain.max())
        else np.where(np.isinf(strain), error, 0).argmax()
    )
    return Comparison(
        expected=exact,
        error=error,
        tolerance=tolerance,
        tolerance_rule=_tolerance_rule(expected, actual.dtype),
        wrong_cells=int(np.count_nonzero(error > tolerance)),
        worst_cell=tuple(int(index) for index in np.unravel_index(worst, error.shape)),
        max_absolute_error=float(error.max()),
        max_relative_error=float(relative.max()),
        max_ulp_error=float(ulps.max()),
    )


def _roundings(expected: reference.Expected) -> Array:
    """A sum of n terms rounds n - 1 times. In a long sum the errors partly cancel."""
    terms = np.asarray(expected.terms)
    additions = np.minimum(np.maximum(terms - 1, 0), 4 * np.sqrt(terms))
    return np.where(terms > 0, additions + expected.roundings, 0)


def _tolerance(expected: reference.Expected, dtype: np.dtype[np.floating]) -> Array:
    roundings = _roundings(expected)
    tolerance = roundings * (UNIT_ROUNDOFF * expected.magnitude + _SMALLEST_NORMAL)
    if dtype == np.float16:
        size = np.minimum(np.abs(expected.values) + tolerance, 2.0**15)
        half_step = np.ldexp(1.0, np.frexp(np.maximum(size, 2.0**-14))[1] - 12)
        tolerance = tolerance + np.where(roundings > 0, half_step, 0)
    finite: Array = np.where(np.isfinite(tolerance), tolerance, 0)
    return np.broadcast_to(finite, expected.values.shape)


def _tolerance_rule(expected: reference.Expected, dtype: np.dtype[np.floating]) -> str:
    most = float(_roundings(expected).max())
    if most == 0:
        return "exact, since values are only copied"
    longest = counted(int(np.max(expected.terms)), "term")
    storage = " + half a FLOAT16 step" if dtype == np.float16 else ""
    return f"up to {most:.3g} × 2⁻²⁴ × Σ|terms|{storage}, for sums of up to {longest}"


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
