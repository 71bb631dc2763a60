"""The terms that each output cell adds up, for the operators that are sums."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gradview import reference
from gradview.core.activation import Activation
from gradview.core.operator import GradientDesc, OperatorDesc
from gradview.core.tensor import Array
from gradview.operators.resampling.definitions import Resampling
from gradview.validate.links import (
    Crossed,
    Links,
    crossed,
    gathered,
    require_few,
    resampling_links,
    straight,
    window_links,
)

Inputs = Mapping[str, Array]
# One array of indices for each axis.
Cells = tuple[Array, ...]


@dataclass(frozen=True, eq=False)
class Factor:
    """Cells of an input or, without a tensor, weights that follow from the descriptor."""

    values: Array
    tensor: str = ""
    cells: Cells = ()


@dataclass(frozen=True, eq=False)
class Terms:
    """Each row is a cell: activation(alpha × Σ products / divisor + beta × addend)."""

    factors: tuple[Factor, ...]
    used: Array
    alpha: float = 1.0
    divisor: Array | None = None
    beta: float = 1.0
    addend: Factor | None = None
    activation: Activation | None = None

    @property
    def products(self) -> Array:
        return np.where(self.used, math.prod(factor.values for factor in self.factors), 0)

    @property
    def scale(self) -> Array | float:
        return self.alpha if self.divisor is None else self.alpha / self.divisor

    @property
    def added(self) -> Array | float:
        return self.beta * self.addend.values if self.addend else 0.0


def terms_of(desc: OperatorDesc, inputs: Inputs, cells: Cells | None = None) -> Terms | None:
    """For some cells of the output, or all in row-major order. None if they are no sums."""
    build = _resampling if isinstance(desc, Resampling) else _SUMS.get(desc.operator_type)
    is_sum = getattr(desc, "Function", "SUM") in ("SUM", "AVERAGE")
    if build is None or not is_sum or desc.data_type.dtype.kind != "f":
        return None
    (output,) = desc.outputs.values()
    return build(desc, inputs, all_cells(output.Sizes) if cells is None else cells)


def all_cells(sizes: Sequence[int]) -> Cells:
    require_few(math.prod(sizes))
    return np.unravel_index(np.arange(math.prod(sizes)), sizes)


def weighted_terms(axes: Sequence[Links], inputs: Inputs, cells: Cells) -> Terms:
    """For an operator with one input, whose weights are products of one for each axis."""
    (name,), table = inputs, crossed(axes, cells)
    weights = Factor(np.asarray(math.prod(table.weights)))
    return Terms((weights, _read(inputs, name, table.sources)), table.used)


def pooling_windows(desc: Any, whole: Sequence[int], pooled: Sequence[int]) -> Crossed:
    """A row for each window, with the cells that it covers."""
    return crossed(_pooling_links(desc, whole, pooled), all_cells(pooled))


def _read(inputs: Inputs, name: str, cells: Cells) -> Factor:
    return Factor(inputs[name][cells].astype(np.float64), name, cells)


def _resampling(desc: Any, inputs: Inputs, cells: Cells) -> Terms:
    return weighted_terms(resampling_links(desc), inputs, cells)


def _pooling_links(desc: Any, whole: Sequence[int], pooled: Sequence[int]) -> list[Links]:
    return [*map(straight, whole[:2]), *window_links(desc, desc.WindowSize, pooled[2:], whole[2:])]


def _divisors(desc: Any, axes: Sequence[Links], windows: Cells) -> Array:
    if desc.IncludePadding:
        return np.full(windows[0].shape, float(math.prod(desc.WindowSize)))
    counts = (
        np.bincount(links.targets, minlength=at.max() + 1)[at]
        for links, at in zip(axes, windows, strict=True)
    )
    return np.asarray(math.prod(counts), np.float64)


def _average_pooling(desc: Any, inputs: Inputs, cells: Cells) -> Terms:
    axes = _pooling_links(desc, desc.InputTensor.Sizes, desc.OutputTensor.Sizes)
    table = crossed(axes, cells)
    x = _read(inputs, "InputTensor", table.sources)
    return Terms((x,), table.used, divisor=_divisors(desc, axes, cells))


def _average_pooling_grad(desc: Any, inputs: Inputs, cells: Cells) -> Terms:
    axes = _pooling_links(desc, desc.OutputGradientTensor.Sizes, desc.InputGradientTensor.Sizes)
    table = crossed([links.reversed() for links in axes], cells)
    shares = Factor(1 / _divisors(desc, axes, table.sources))
    return Terms((shares, _read(inputs, "InputGradientTensor", table.sources)), table.used)


def _max_pooling_grad(desc: GradientDesc, inputs: Inputs, cells: Cells) -> Terms:
    x, dy, forward = inputs["InputTensor"], inputs["InputGradientTensor"], desc.forward()
    indices = forward.tensors["OutputTensor"].replace(DataType="UINT32", TotalTensorSizeInBytes=0)
    outputs = reference.evaluate(forward.replace(OutputIndicesTensor=indices), {"InputTensor": x})
    winners = outputs["OutputIndicesTensor"].values.ravel()
    links = Links(winners, np.arange(dy.size), np.ones(dy.size))
    table = crossed([links], [np.asarray(np.ravel_multi_index(cells, x.shape))])
    windows = np.unravel_index(table.sources[0], dy.shape)
    return Terms((_read(inputs, "InputGradientTensor", windows),), table.used)


def _convolution(desc: Any, inputs: Inputs, cells: Cells) -> Terms:
    x, w, y = desc.InputTensor.Sizes, desc.FilterTensor.Sizes, desc.OutputTensor.Sizes
    is_forward = desc.Direction == "FORWARD"
    if is_forward:
        counts = [size - extra for size, extra in zip(y[2:], desc.OutputPadding, strict=True)]
        spatial = window_links(desc, w[2:], counts, x[2:])
    else:
        spatial = [links.reversed() for links in window_links(desc, w[2:], x[2:], y[2:])]
    reads, writes = x[1] // desc.GroupCount, y[1] // desc.GroupCount
    require_few(y[1] * reads)
    m, c = np.divmod(np.arange(y[1] * reads), reads)
    table = crossed([straight(y[0]), Links(m, m // writes * reads + c, c), *spatial], cells)

    m = np.broadcast_to(cells[1][:, None], table.used.shape)
    channels = (m, table.weights[1]) if is_forward else (table.sources[1], m % writes)
    taps = [
        size - 1 - tap if desc.Mode == "CONVOLUTION" else tap
        for size, tap in zip(w[2:], table.weights[2:], strict=True)
    ]
    factors = (
        _read(inputs, "FilterTensor", (*channels, *taps)),
        _read(inputs, "InputTensor", table.sources),
    )
    terms = Terms(factors, table.used, activation=desc.FusedActivation)
    if desc.BiasTensor is None:
        return terms
    at = tuple(index % size for index, size in zip(cells, desc.BiasTensor.Sizes, strict=True))
    return replace(terms, addend=_read(inputs, "BiasTensor", at))


def _gemm(desc: Any, inputs: Inputs, cells: Cells) -> Terms:
    depth = desc.ATensor.Sizes[-2 if desc.TransA == "TRANSPOSE" else -1]
    require_few(len(cells[0]) * depth)
    *batch, m, n, k = np.broadcast_arrays(*(at[:, None] for at in cells), np.arange(depth))
    a = (*batch, k, m) if desc.TransA == "TRANSPOSE" else (*batch, m, k)
    b = (*batch, n, k) if desc.TransB == "TRANSPOSE" else (*batch, k, n)
    return Terms(
        (_read(inputs, "ATensor", a), _read(inputs, "BTensor", b)),
        np.ones(k.shape, bool),
        alpha=desc.Alpha,
        beta=desc.Beta,
        addend=_read(inputs, "CTensor", cells) if desc.CTensor and desc.Beta != 0 else None,
        activation=desc.FusedActivation,
    )


def _reduce(desc: Any, inputs: Inputs, cells: Cells) -> Terms:
    sizes = enumerate(desc.InputTensor.Sizes)
    table = crossed([(gathered if a in desc.Axes else straight)(n) for a, n in sizes], cells)
    divisor = table.used.sum(1).astype(np.float64) if desc.Function == "AVERAGE" else None
    return Terms((_read(inputs, "InputTensor", table.sources),), table.used, divisor=divisor)


_SUMS: dict[str, Callable[[Any, Inputs, Cells], Terms]] = {
    "AVERAGE_POOLING": _average_pooling,
    "AVERAGE_POOLING_GRAD": _average_pooling_grad,
    "CONVOLUTION": _convolution,
    "GEMM": _gemm,
    "MAX_POOLING_GRAD": _max_pooling_grad,
    "REDUCE": _reduce,
}
