"""Plans the functions of REDUCE, and softmax. The modes are those of each kernel's enum."""

from collections.abc import Sequence

import numpy as np

from gradview.descriptors.operator import OperatorDesc
from gradview.planning.launch import Launch, Scratch
from gradview.planning.reduction import Reduction, plan_cells

_TENSORS = ("InputTensor", "OutputTensor")
_SUM_MODES = ("SUM", "L1", "SUM_SQUARE", "AVERAGE", "L2", "LOG_SUM")
_LARGEST, _LAST_OF_EQUALS, _INDEX_32, _INDEX_64 = 1, 2, 4, 8

_EXPONENTIALS = Reduction(("reduce_exponentials.cl", "softmax.cl"), state_bytes=4)
_PEAK, _SUM, _LOG_SUM_EXP = range(3)
_EXPONENTIALS_BYTES = 8


def plan_reduce(
    desc: OperatorDesc, function: str, axes: Sequence[int], last_of_equals: bool = False
) -> list[Launch]:
    output = desc.tensors["OutputTensor"]
    if function in _SUM_MODES:
        sums = Reduction(("reduce_sum.cl",), state_bytes=8)
        return sums.plan(desc, axes, _TENSORS, _SUM_MODES.index(function))
    if function == "MULTIPLY":
        return Reduction(("reduce_product.cl",), state_bytes=16).plan(desc, axes, _TENSORS)
    if function == "LOG_SUM_EXP":
        found = Scratch(output.element_count * _EXPONENTIALS_BYTES)
        return _plan_exponentials(desc, axes, found, _LOG_SUM_EXP)

    mode = _LARGEST * function.endswith("MAX") | _LAST_OF_EQUALS * last_of_equals
    if function.startswith("ARG"):
        mode |= _INDEX_32 if output.dtype.itemsize == 4 else _INDEX_64
    state_bytes = 2 * max(4, desc.data_type.dtype.itemsize)
    return Reduction(("reduce_extreme.cl",), state_bytes).plan(desc, axes, _TENSORS, mode)


def plan_softmax(desc: OperatorDesc) -> list[Launch]:
    x, y = desc.tensors.values()
    row_length = x.Sizes[-1]
    found = Scratch(x.element_count // row_length * _EXPONENTIALS_BYTES)
    kernel = _EXPONENTIALS.kernel(desc, "softmax")
    return [
        *_plan_exponentials(desc, [x.rank - 1], found, _SUM),
        plan_cells(kernel, [x, y], (*_TENSORS, found, np.uint32(row_length))),
    ]


def _plan_exponentials(
    desc: OperatorDesc, axes: Sequence[int], found: Scratch, mode: int
) -> list[Launch]:
    operands = (*_TENSORS, found)
    return [
        *_EXPONENTIALS.plan(desc, axes, operands, _PEAK),
        *_EXPONENTIALS.plan(desc, axes, operands, mode),
    ]
