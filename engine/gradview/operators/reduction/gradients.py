"""The gradient of each of REDUCE's functions, from x, its result y, and y's gradient dy."""

from collections.abc import Callable, Sequence

import numpy as np

from gradview.core.algebra import sign, where
from gradview.core.value import Value, apply


def _shared_by_winners(x: Value, y: Value, dy: Value, axes: Sequence[int]) -> Value:
    """Equal extremes share the gradient, as in PyTorch's amax."""
    won = x.equals(y)
    share = dy.cast("FLOAT32") / won.cast("FLOAT32").sum(axes)
    return where(won, share.cast(dy.data_type), 0)


def _times_the_others(x: Value, y: Value, dy: Value, axes: Sequence[int]) -> Value:
    """Those before a cell times those after it. y / x would fail at a zero."""
    order = [*(axis for axis in range(x.rank) if axis not in axes), *axes]
    moved = x.transpose(order)
    lines = moved.reshape((y.count, x.count // y.count))
    before, after = (
        apply("CUMULATIVE_PRODUCT", lines, Axis=1, AxisDirection=way, HasExclusiveProduct=True)
        for way in ("INCREASING", "DECREASING")
    )
    return (before * after).reshape(moved.sizes).transpose(np.argsort(order).tolist()) * dy


REDUCTION_GRADIENTS: dict[str, Callable[[Value, Value, Value, Sequence[int]], Value]] = {
    "SUM": lambda x, y, dy, axes: dy,
    "AVERAGE": lambda x, y, dy, axes: dy * (y.count / x.count),
    "SUM_SQUARE": lambda x, y, dy, axes: x * (2 * dy),
    "L1": lambda x, y, dy, axes: sign(x) * dy,
    "L2": lambda x, y, dy, axes: x * where(y.equals(0), 0, dy / y),
    "LOG_SUM": lambda x, y, dy, axes: dy / x.sum(axes),
    "LOG_SUM_EXP": lambda x, y, dy, axes: apply("ACTIVATION_SOFTMAX1", x, Axes=axes) * dy,
    "MAX": _shared_by_winners,
    "MIN": _shared_by_winners,
    "MULTIPLY": _times_the_others,
}
