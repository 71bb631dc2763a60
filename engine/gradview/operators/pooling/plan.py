"""Plans pooling, its gradients and folding: the structs of pooling/windows.cl and folding.cl."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from gradview.core.enums import TensorDataType
from gradview.core.launch import PLAIN_SUM_TERMS, Argument, Launch, Scratch, ceil_div
from gradview.core.operator import OperatorDesc
from gradview.core.tensor import TensorDesc
from gradview.core.tuning import Tuning
from gradview.operators.pooling.windows import PooledAxis, pooled_axes
from gradview.planning.fixed import index_macro, initialiser, table_of
from gradview.planning.layout import memory_order
from gradview.planning.source import assemble

_FLAT = PooledAxis(size=1, stride=1, window=1, start=0, end=0, dilation=1)
_MOST_UNROLLED_TERMS = 64
# Neighbouring rows share their index arithmetic and many loads.
_ITEM_ROWS = 8
_MOST_TERMS_PER_ITEM = 64
# In narrower planes, items that went down would write scraps of many rows at a time.
_NARROWEST_FOR_ROWS = 16
# A CPU's kernels hold a row on the stack, and unroll a window's row.
_LONGEST_ROW, _WIDEST_WINDOW = 2**14, 16
# A FLOAT16 gradient has its whole plane there.
_LARGEST_PLANE = 2**16


def summing(desc: OperatorDesc, tuning: Tuning, name: str, setting: int) -> Launch:
    """A kernel of pooling/sums.cl that reads one tensor."""
    return _sums(desc, tuning, name, setting, None)


def plan_max_pooling(desc: OperatorDesc, tuning: Tuning) -> list[Launch]:
    y, indices = desc.tensors["OutputTensor"], desc.tensors.get("OutputIndicesTensor")
    if not indices and (serial := _by_planes(desc, tuning, "max_pooling_serial")):
        return [serial]
    by_width = [
        "OutputIndicesTensor" if indices and indices.dtype.itemsize == width else None
        for width in (4, 8)
    ]
    return [_maxima(desc, tuning, ("OutputTensor", *by_width, None), y, indices or y)]


def plan_max_pooling_grad(desc: OperatorDesc, tuning: Tuning) -> list[Launch]:
    if serial := _by_planes(desc, tuning, "max_pooling_serial"):
        return [serial]
    windows = TensorDesc.packed(desc.tensors["InputGradientTensor"].Sizes)
    marks = Scratch(windows.element_count * _mark_bytes(_axes(desc)))
    return [
        _maxima(desc, tuning, (None, None, None, marks), windows, windows),
        _sums(desc, tuning, "max_pooling_grad", 0, marks),
    ]


def plan_average_pooling_grad(desc: OperatorDesc, tuning: Tuning, setting: int) -> list[Launch]:
    serial = _by_planes(desc, tuning, "average_pooling_grad_serial", setting)
    return [serial or summing(desc, tuning, "average_pooling_grad", setting)]


def _by_planes(desc: OperatorDesc, tuning: Tuning, name: str, setting: int = 0) -> Launch | None:
    """A kernel of pooling/serial.cl, if it suits."""
    if not (tuning.is_serial and tuning.is_large(desc.tensors.values())):
        return None
    (written, target), *_ = desc.outputs.items()
    x, dy = (desc.tensors.get(each) for each in ("InputTensor", "InputGradientTensor"))
    axes, planes = _axes(desc), math.prod(target.Sizes[:2])
    _, down, across = axes
    macros = index_macro(desc.tensors.values(), 8 * _reach(axes))  # a vector has eight windows
    overlapping = ceil_div(down.window, down.stride) * ceil_div(across.window, across.stride)
    has_room = dy is None or down.size * across.size <= _LARGEST_PLANE
    suits = (
        (
            desc.data_type is TensorDataType.FLOAT32
            or (desc.data_type is TensorDataType.FLOAT16 and has_room)
        )
        and all(t.rank == 4 and t.element_strides[-1] == 1 for t in desc.tensors.values())
        and down.dilation == across.dilation == 1
        and planes >= tuning.compute_units
        and max(across.size, across.window_count) <= _LONGEST_ROW
        and across.window <= _WIDEST_WINDOW
        and down.window_count * across.window_count * down.window * across.window
        <= tuning.serial_turns
        and (dy is None or overlapping <= PLAIN_SUM_TERMS)
    )
    if not (suits and macros):
        return None
    shape = initialiser(_shape(desc, (x or target, target, dy or target), setting))
    defines: dict[str, int | str] = {
        **macros,
        "SHAPE": shape,
        "ITEM_ROWS": 1,
        "IS_GRADIENT": int(dy is not None),
        "INPUT_HEIGHT": down.size,
        "INPUT_WIDTH": across.size,
    }
    kernel = assemble(name, desc.data_type, ["pooling/serial.cl"], defines)
    operands = ("InputTensor" if x else None, "InputGradientTensor" if dy else None, written)
    return Launch(kernel, operands, planes, 1)


def plan_folding(
    desc: OperatorDesc, name: str, picture: TensorDesc, columns: TensorDesc, tuning: Tuning
) -> Launch:
    axes = [*(_FLAT._replace(size=n) for n in picture.Sizes[:2]), *pooled_axes(desc, picture.Sizes)]
    (per_batch, per_tap, per_window), rows = columns.element_strides, []
    for number, axis in reversed([*enumerate(axes)]):
        period = axis.dilation // math.gcd(axis.stride, axis.dilation)
        # A channel's rows follow the last one's taps.
        steps = per_tap, {0: per_batch, 1: per_tap}.get(number, per_window)
        rows.append((_struct(axis), picture.element_strides[number], *steps, period))
        per_tap, per_window = per_tap * axis.window, per_window * axis.window_count
    windows, cells = (
        math.prod(a.window_count for a in axes),
        desc.tensors["OutputTensor"].element_count,
    )
    fixed: dict[str, int | str] = {}
    if tuning.is_large([picture, columns]):
        fixed = {
            "FOLDED_SHAPE": initialiser(rows[::-1]),
            "RANK": len(rows),
            "WINDOWS": f"{windows}u",
        }
    file, items = "pooling/folding.cl", cells
    if fixed and tuning.is_serial and name == "unfold":
        name, file, items = "unfold_rows", "pooling/unfold_rows.cl", cells // axes[-1].window_count
    kernel = assemble(name, desc.data_type, [file], fixed)
    counts = np.int32(len(axes)), np.uint32(windows), np.uint32(cells)
    return Launch(kernel, (*desc.tensors, table_of(rows[::-1]), *counts), items)


def _struct(axis: PooledAxis) -> tuple[int, ...]:
    return axis.size, axis.window_count, axis.window, axis.stride, axis.start, axis.dilation


def _sums(
    desc: OperatorDesc, tuning: Tuning, name: str, setting: int, marks: Scratch | None
) -> Launch:
    *_, (read, source), (written, target) = desc.tensors.items()
    tensors = source, target, TensorDesc.packed(source.Sizes)
    return over_windows(
        desc, tuning, name, "pooling/sums.cl", (read, written, marks), tensors, setting
    )


def _maxima(
    desc: OperatorDesc, tuning: Tuning, results: tuple[Argument, ...], *pooled: TensorDesc
) -> Launch:
    tensors, operands = (desc.tensors["InputTensor"], *pooled), ("InputTensor", *results)
    return over_windows(desc, tuning, "max_pooling", "pooling/max.cl", operands, tensors)


def over_windows(
    desc: OperatorDesc,
    tuning: Tuning,
    name: str,
    file: str,
    operands: tuple[Argument, ...],
    tensors: Sequence[TensorDesc],
    setting: int = 0,
) -> Launch:
    """`tensors` are the kernel's SOURCE, TARGET and INDICES."""
    axes, sizes = _axes(desc), _place(tensors[1].Sizes, depth=1)
    shape = _shape(desc, tensors, setting)
    defines: dict[str, int | str] = {"MARK": "ushort" if _mark_bytes(axes) == 2 else "uint"}
    defines["FINDS_WINNERS"], item_rows = 1, 1
    if tuning.is_large(desc.tensors.values()):
        reach = max(setting, _reach(axes))
        defines |= {"SHAPE": initialiser(shape), **index_macro(desc.tensors.values(), reach)}
        defines["FINDS_WINNERS"] = int(any(operands[2:]))
        z, y, x = (ceil_div(a.span, a.stride) if name.endswith("_grad") else a.window for a in axes)
        if (terms := z * y * x) <= _MOST_UNROLLED_TERMS:
            defines |= {"MOST(a)": f"((a) == 0 ? {z} : (a) == 1 ? {y} : {x})", "MOST_TERMS": terms}
            item_rows = _item_rows(sizes[3], sizes[4], terms)
        defines["ITEM_ROWS"] = item_rows
    kernel = assemble(name, desc.data_type, [file], defines)
    items = tensors[1].element_count // sizes[3] * ceil_div(sizes[3], item_rows)
    return Launch(kernel, (*operands, table_of(shape), np.uint32(items)), items)


def _shape(desc: OperatorDesc, tensors: Sequence[TensorDesc], setting: int) -> list[Any]:
    return [
        list(map(_struct, _axes(desc))),
        _place(tensors[1].Sizes, depth=1),
        [_place(tensor.element_strides, depth=0) for tensor in tensors],
        memory_order(max(tensors, key=lambda tensor: tensor.element_count))[-1] == 1,
        setting,
    ]


def _reach(axes: list[PooledAxis]) -> int:
    return max(a.start + a.size + a.end + a.stride + a.dilation for a in axes)


def _axes(desc: OperatorDesc) -> list[PooledAxis]:
    whole = desc.tensors.get("InputTensor") or desc.tensors["OutputGradientTensor"]
    return [_FLAT, *pooled_axes(desc, whole.Sizes)][-3:]


def _place(values: tuple[int, ...], depth: int) -> tuple[int, ...]:
    return values if len(values) == 5 else (*values[:2], depth, *values[2:])


def _mark_bytes(axes: list[PooledAxis]) -> int:
    return 2 if math.prod(min(axis.span, axis.size) for axis in axes) <= 2**16 else 4


def _item_rows(height: int, width: int, terms: int) -> int:
    """Rather a number that divides the height: a ragged last item needs a branch for each row."""
    if width < _NARROWEST_FOR_ROWS:
        return 1
    most = min(_ITEM_ROWS, _MOST_TERMS_PER_ITEM // terms, height)
    return next((rows for rows in range(most, most // 2, -1) if height % rows == 0), most)
