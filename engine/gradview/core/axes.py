"""What operators with a list of Axes share."""

from collections.abc import Sequence

import numpy as np

from gradview.core.errors import DescriptorError


def require_axes(axes: Sequence[int], rank: int) -> None:
    if not axes:
        raise DescriptorError("Axes", "needs at least one axis")
    for place, axis in enumerate(axes):
        if axis >= rank:
            raise DescriptorError(
                f"Axes[{place}]", f"must be below InputTensor's rank ({rank}), got {axis}"
            )
        if axis in axes[:place]:
            raise DescriptorError(f"Axes[{place}]", f"names axis {axis} a second time")


def collapsed(sizes: Sequence[int], axes: Sequence[int]) -> tuple[int, ...]:
    """`sizes` with 1 on each of `axes`."""
    return tuple(1 if axis in axes else size for axis, size in enumerate(sizes))


def draw_sizes(rng: np.random.Generator) -> tuple[int, ...]:
    """A few hundred cells at most, at any rank but mostly a low one."""
    rank = rng.choice([1, 2, 2, 3, 3, 4, 4, 5, 8])
    return tuple(rng.integers(1, 1 + int(200 ** (1 / rank)), rank, endpoint=True).tolist())


def draw_axes(rng: np.random.Generator, rank: int, fewest: int = 1) -> list[int]:
    """Some of the axes, in any order."""
    return [int(axis) for axis in rng.permutation(rank)[: rng.integers(fewest, rank + 1)]]


def with_size(sizes: Sequence[int], axis: int, size: int) -> tuple[int, ...]:
    return (*sizes[:axis], size, *sizes[axis + 1 :])


def require_axis(axis: int, rank: int) -> None:
    if axis >= rank:
        raise DescriptorError("Axis", f"must be below the rank ({rank}), got {axis}", rank - 1)
