"""The same data under two descriptors."""

from dataclasses import dataclass

import numpy as np

from gradview.core.tensor import Array
from gradview.runtime.checked_run import CheckedRun


@dataclass(frozen=True, eq=False)
class Difference:
    """First minus second. Only cells further apart than rounding explains count as differing."""

    values: Array
    differing_cells: int
    largest: float


@np.errstate(invalid="ignore", over="ignore")
def difference(first: CheckedRun, second: CheckedRun) -> Difference:
    a, b = first.result, second.result
    same = (a == b) | (np.isnan(a) & np.isnan(b))
    values = np.where(same, 0, np.subtract(a, b, dtype=np.float32))
    close = np.abs(values) <= first.comparison.tolerance + second.comparison.tolerance
    return Difference(values, int(np.count_nonzero(~close)), float(np.abs(values).max()))
