"""The same data under two descriptors."""

from dataclasses import dataclass

import numpy as np

from gradview.core.tensor import Array, index_of
from gradview.runtime.checked_run import CheckedRun


@dataclass(frozen=True, eq=False)
class Difference:
    """First minus second. Only cells further apart than rounding explains count as differing."""

    values: Array
    differing_cells: int
    # Among the cells where both sides are finite.
    largest: float
    # The differing cells where a side is NaN or infinite.
    special_cells: int
    # The first that differs in the first plane, which is on show at the start, or else its corner.
    first_cell: tuple[int, ...]


@np.errstate(invalid="ignore", over="ignore")
def difference(first: CheckedRun, second: CheckedRun) -> Difference:
    a, b = first.result, second.result
    same = (a == b) | (np.isnan(a) & np.isnan(b))
    values = np.where(same, 0, np.subtract(a, b, dtype=np.float32))
    close = np.abs(values) <= first.comparison.tolerance + second.comparison.tolerance
    finite = np.isfinite(a) & np.isfinite(b)
    # Two finite float32 values can be further apart than float32 reaches.
    gaps = np.subtract(a, b, dtype=np.float64) if np.isinf(values[finite]).any() else values
    return Difference(
        values,
        differing_cells=int(np.count_nonzero(~close)),
        largest=float(np.abs(gaps).max(where=finite, initial=0)),
        special_cells=int(np.count_nonzero(~same & ~finite)),
        first_cell=index_of(close[(0,) * (a.ndim - 2)].argmin(), a.shape),
    )
