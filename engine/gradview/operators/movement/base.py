"""What the operators that move cells have in common."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from gradview.core.enums import FLOAT_TYPES, INTEGER_TYPES, TensorDataType
from gradview.core.errors import DescriptorError
from gradview.core.operator import OperatorDesc

__all__: list[str] = []


class Movement(OperatorDesc):
    data_types: ClassVar[tuple[TensorDataType, ...]] = (*FLOAT_TYPES, *INTEGER_TYPES)
    differences: ClassVar[tuple[str, ...]] = ("DirectML also takes FLOAT64.",)


def require_axis(axis: int, rank: int) -> None:
    if axis >= rank:
        raise DescriptorError("Axis", f"must be below the rank ({rank}), got {axis}", rank - 1)


def with_size(sizes: Sequence[int], axis: int, size: int) -> tuple[int, ...]:
    return (*sizes[:axis], size, *sizes[axis + 1 :])


def draw_sizes(rng: np.random.Generator) -> tuple[int, ...]:
    """Any rank, with one axis longer than the others."""
    rank = int(rng.choice([1, 2, 2, 3, 4, 4, 5, 8]))
    sizes = rng.integers(1, 5 if rank < 5 else 3, rank).tolist()
    return with_size(sizes, int(rng.integers(rank)), int(rng.integers(1, 12)))
