"""The cells of pooling's windows. Windows slide over `whole`, and `pooled` has a cell for each."""

import math
from typing import Any

import numpy as np

from gradview.core.axis_links import AxisLinks, crossed, straight, window_links
from gradview.core.tensor import Array, Sizes
from gradview.core.terms import Arrays, Cells, Factor, Read, WeightedSum, all_cells, factor_of


def _axes(desc: Any, whole: Sizes, pooled: Sizes) -> list[AxisLinks]:
    return [*map(straight, whole[:2]), *window_links(desc, desc.WindowSize, pooled[2:], whole[2:])]


def window_cells(desc: Any, whole: Sizes, pooled: Sizes, windows: Cells) -> Read:
    table = crossed(_axes(desc, whole, pooled), windows)
    return Read("InputTensor", table.sources, table.used)


def winners(desc: Any, x: Array, pooled: Sizes) -> Array:
    """The number of each window's largest cell. The first wins a tie, and NaN beats all."""
    _, cells, used, *_ = window_cells(desc, x.shape, pooled, all_cells(pooled))
    # A window's first column is always a real cell, so filling up with it changes no winner.
    numbers = np.asarray(np.ravel_multi_index(cells, x.shape))
    numbers = np.where(used, numbers, numbers[:, :1])
    return np.take_along_axis(numbers, x.ravel()[numbers].argmax(1)[:, None], 1).ravel()


def _divisors(desc: Any, axes: list[AxisLinks], windows: Cells) -> Array:
    if desc.IncludePadding:
        return np.full(windows[0].shape, float(math.prod(desc.WindowSize)))
    counts = (
        np.bincount(links.targets, minlength=at.max() + 1)[at]
        for links, at in zip(axes, windows, strict=True)
    )
    return np.asarray(math.prod(counts), np.float64)


def average(desc: Any, whole: Sizes, pooled: Sizes, inputs: Arrays, cells: Cells) -> WeightedSum:
    table = crossed(axes := _axes(desc, whole, pooled), cells)
    x = factor_of(inputs, "InputTensor", table.sources)
    return WeightedSum((x,), table.used, divisor=_divisors(desc, axes, cells))


def average_gradient(
    desc: Any, whole: Sizes, pooled: Sizes, inputs: Arrays, cells: Cells
) -> WeightedSum:
    axes = _axes(desc, whole, pooled)
    table = crossed([links.reversed() for links in axes], cells)
    shares = Factor(1 / _divisors(desc, axes, table.sources))
    return WeightedSum(
        (shares, factor_of(inputs, "InputGradientTensor", table.sources)), table.used
    )


def maximum_gradient(
    desc: Any, whole: Sizes, pooled: Sizes, inputs: Arrays, cells: Cells
) -> WeightedSum:
    won, count = winners(desc, inputs["InputTensor"], pooled), math.prod(pooled)
    links = AxisLinks(won, np.arange(count), np.ones(count))
    table = crossed([links], [np.asarray(np.ravel_multi_index(cells, whole))])
    dy = factor_of(inputs, "InputGradientTensor", np.unravel_index(table.sources[0], pooled))

    def competitors() -> list[Read]:
        near = crossed([links.sharing() for links in _axes(desc, whole, pooled)], cells)
        return [Read("InputTensor", near.sources, near.used)]

    return WeightedSum((dy,), table.used, deciders=competitors)
