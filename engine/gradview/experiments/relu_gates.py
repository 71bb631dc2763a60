"""What ReLU's gate did to a tensor."""

from dataclasses import dataclass

import numpy as np

from gradview.core.tensor import Array


@dataclass(frozen=True)
class Gates:
    """A unit is one index of axis 1: a neuron, or a channel. Rank 1 has no units."""

    cells: int
    open_cells: int
    zero_cells: int
    nan_cells: int
    units: int
    dead_units: tuple[int, ...]


def count_gates(x: Array) -> Gates:
    is_open = x > 0
    units = x.shape[1] if x.ndim > 1 else 0
    alive = is_open.any(axis=(0, *range(2, x.ndim))) if units else np.ones(0, bool)
    return Gates(
        cells=x.size,
        open_cells=int(is_open.sum()),
        zero_cells=int((x == 0).sum()),
        nan_cells=int(np.isnan(x).sum()),
        units=units,
        dead_units=tuple(np.flatnonzero(~alive).tolist()),
    )
