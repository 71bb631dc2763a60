"""Plans pooling and its gradients."""

import numpy as np

from gradview.descriptors.operator import OperatorDesc
from gradview.descriptors.pooled_axes import PooledAxis, pooled_axes
from gradview.descriptors.tensor import Array, TensorDesc
from gradview.planning.launch import Argument, Launch, Scratch, assemble
from gradview.planning.layout import layouts

_FILES = ["layout.cl", "pooling_windows.cl"]
_FLAT = PooledAxis(size=1, stride=1, window=1, start=0, end=0, dilation=1)


def _tables(desc: OperatorDesc, *tensors: TensorDesc) -> tuple[Array, Array]:
    """The kernels' three PooledAxis structs, and a Layout for each of `tensors`."""
    whole = desc.tensors.get("InputTensor") or desc.tensors["OutputGradientTensor"]
    axes = [_FLAT, *pooled_axes(desc, whole.Sizes)][-3:]
    rows = [(a.size, a.window_count, a.window, a.stride, a.start, a.dilation) for a in axes]
    return np.array(rows, np.int64), layouts(*((t.Sizes, t.element_strides) for t in tensors))


def summing(desc: OperatorDesc, name: str, setting: Argument) -> Launch:
    """A kernel of pooling_sums.cl. Each adds up cells of the operator's last input."""
    *_, (read, source), (written, target) = desc.tensors.items()
    kernel = assemble(name, desc.data_type, [*_FILES, "long_sum.cl", "pooling_sums.cl"], {})
    cells = target.element_count
    arguments = (read, written, setting, *_tables(desc, source, target), np.uint32(cells))
    return Launch(kernel, arguments, cells)


def _maxima(desc: OperatorDesc, results: tuple[Argument, ...], *pooled: TensorDesc) -> Launch:
    kernel = assemble("max_pooling", desc.data_type, [*_FILES, "pooling_max.cl"], {})
    tables, cells = _tables(desc, desc.tensors["InputTensor"], *pooled), pooled[0].element_count
    return Launch(kernel, ("InputTensor", *results, *tables, np.uint32(cells)), cells)


def plan_max_pooling(desc: OperatorDesc) -> list[Launch]:
    y, indices = desc.tensors["OutputTensor"], desc.tensors.get("OutputIndicesTensor")
    by_width = [
        "OutputIndicesTensor" if indices and indices.dtype.itemsize == width else None
        for width in (4, 8)
    ]
    return [_maxima(desc, ("OutputTensor", *by_width), y, indices or y)]


def plan_max_pooling_grad(desc: OperatorDesc) -> list[Launch]:
    indices = TensorDesc.packed(desc.tensors["InputGradientTensor"].Sizes, "UINT32")
    winners = Scratch(indices.size_in_bytes)
    return [
        _maxima(desc, (None, winners, None), indices, indices),
        summing(desc, "max_pooling_grad", winners),
    ]
