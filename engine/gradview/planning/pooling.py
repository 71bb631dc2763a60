"""Plans pooling and its gradients."""

import math

import numpy as np

from gradview.descriptors.operator import OperatorDesc
from gradview.descriptors.pooled_axes import PooledAxis, pooled_axes
from gradview.descriptors.tensor import TensorDesc
from gradview.planning.fixed import index_macro, initialiser
from gradview.planning.launch import Argument, Launch, Scratch, assemble, ceil_div
from gradview.planning.layout import layouts, offset_macro
from gradview.planning.tuning import Tuning

_FLAT = PooledAxis(size=1, stride=1, window=1, start=0, end=0, dilation=1)
_MOST_UNROLLED_TERMS = 64


def summing(desc: OperatorDesc, tuning: Tuning, name: str, setting: Argument) -> Launch:
    """A kernel of pooling_sums.cl. Each adds up cells of the operator's last input."""
    *_, (read, source), (written, target) = desc.tensors.items()
    files = ["long_sum.cl", "pooling_sums.cl"]
    return _launch(desc, tuning, name, files, (read, written, setting), source, target)


def plan_max_pooling(desc: OperatorDesc, tuning: Tuning) -> list[Launch]:
    y, indices = desc.tensors["OutputTensor"], desc.tensors.get("OutputIndicesTensor")
    by_width = [
        "OutputIndicesTensor" if indices and indices.dtype.itemsize == width else None
        for width in (4, 8)
    ]
    return [_maxima(desc, tuning, ("OutputTensor", *by_width, None), y, indices or y)]


def plan_max_pooling_grad(desc: OperatorDesc, tuning: Tuning) -> list[Launch]:
    dy = desc.tensors["InputGradientTensor"]
    marks = Scratch(ceil_div(dy.element_count * _mark_bytes(_axes(desc)), 4) * 4)
    return [
        _maxima(desc, tuning, (None, None, None, marks), dy, dy),
        summing(desc, tuning, "max_pooling_grad", marks),
    ]


def _maxima(
    desc: OperatorDesc, tuning: Tuning, results: tuple[Argument, ...], *pooled: TensorDesc
) -> Launch:
    x, operands = desc.tensors["InputTensor"], ("InputTensor", *results)
    return _launch(desc, tuning, "max_pooling", ["pooling_max.cl"], operands, x, *pooled)


def _launch(
    desc: OperatorDesc,
    tuning: Tuning,
    name: str,
    files: list[str],
    operands: tuple[Argument, ...],
    *tensors: TensorDesc,
) -> Launch:
    """One work item per cell of the second of `tensors`."""
    axes, shapes = _axes(desc), [(tensor.Sizes, tensor.element_strides) for tensor in tensors]
    rows = [(a.size, a.window_count, a.window, a.stride, a.start, a.dilation) for a in axes]
    defines: dict[str, int | str] = {"MARK": "ushort" if _mark_bytes(axes) == 2 else "uint"}
    if tuning.is_large(desc.tensors.values()):
        reach = max(a.start + a.size + a.end + a.stride + a.dilation for a in axes)
        defines |= {"SHAPE": initialiser(rows), **offset_macro(*shapes)}
        defines |= index_macro(desc.tensors.values(), reach)
        defines |= _unrolling(axes, over_windows=name.endswith("_grad"))
    kernel = assemble(name, desc.data_type, ["layout.cl", "pooling_windows.cl", *files], defines)
    cells = tensors[1].element_count
    tables = np.array(rows, np.int32 if "INDEX" in defines else np.int64), layouts(*shapes)
    return Launch(kernel, (*operands, *tables, np.uint32(cells)), cells)


def _axes(desc: OperatorDesc) -> list[PooledAxis]:
    whole = desc.tensors.get("InputTensor") or desc.tensors["OutputGradientTensor"]
    return [_FLAT, *pooled_axes(desc, whole.Sizes)][-3:]


def _mark_bytes(axes: list[PooledAxis]) -> int:
    return 2 if math.prod(min(axis.span, axis.size) for axis in axes) <= 2**16 else 4


def _unrolling(axes: list[PooledAxis], over_windows: bool) -> dict[str, int | str]:
    """The most windows over a cell, or cells in a window, if those are few."""
    z, y, x = (ceil_div(a.span, a.stride) if over_windows else a.window for a in axes)
    if z * y * x > _MOST_UNROLLED_TERMS:
        return {}
    return {"MOST(a)": f"((a) == 0 ? {z} : (a) == 1 ? {y} : {x})", "MOST_TERMS": z * y * x}
