"""Plans the functions of REDUCE, softmax and hardmax. The modes are those of each kernel's enum."""

from collections.abc import Sequence

from gradview.core.axes import collapsed
from gradview.core.launch import Launch, Scratch
from gradview.core.operator import OperatorDesc
from gradview.core.tensor import TensorDesc
from gradview.core.tuning import Tuning
from gradview.operators.pointwise.plan import plan_pointwise
from gradview.planning.chunks import plan_cells
from gradview.planning.groups import Grouping
from gradview.planning.in_registers import launch_in_registers
from gradview.planning.layout import merged_axes
from gradview.planning.reduction import Reduction
from gradview.planning.source import assemble

_TENSORS = ("InputTensor", "OutputTensor")
_SUM_MODES = ("SUM", "L1", "SUM_SQUARE", "AVERAGE", "L2", "LOG_SUM")
_LARGEST, _LAST_OF_EQUALS, _INDEX_32, _INDEX_64, _ONE_HOT = 1, 2, 4, 8, 16

_EXPONENTIALS = Reduction("reduction/sum_of_exponentials.cl", state_bytes=4)
_PEAK, _SUM, _LOG_SUM_EXP, _REST = range(4)
_EXPONENTIALS_BYTES = 8
# For a CPU's kernel, whose work item has a whole row.
_SHORTEST_ROW, _LONGEST_ROW = 32, 2**20


def plan_reduce(
    desc: OperatorDesc,
    tuning: Tuning,
    function: str,
    axes: Sequence[int],
    last_of_equals: bool = False,
) -> list[Launch]:
    if function == "LOG_SUM_EXP":
        return _plan_exponentials(desc, tuning, axes, _LOG_SUM_EXP)
    if function in _SUM_MODES:
        reduction, mode = (
            Reduction("reduction/sum.cl", state_bytes=8),
            _SUM_MODES.index(function),
        )
    elif function == "MULTIPLY":
        reduction, mode = Reduction("reduction/product.cl", state_bytes=16), 0
    else:
        reduction = _extreme(desc)
        mode = _LARGEST * function.endswith("MAX") | _LAST_OF_EQUALS * last_of_equals
        if function.startswith("ARG"):
            mode |= _INDEX_32 if desc.tensors["OutputTensor"].dtype.itemsize == 4 else _INDEX_64
    return reduction.plan(desc, tuning, axes, _TENSORS, mode)


def plan_hardmax(desc: OperatorDesc, tuning: Tuning, axes: Sequence[int]) -> list[Launch]:
    zeros = plan_pointwise(desc, tuning, ["return 0"], {}, [])
    return [*zeros, *_extreme(desc).plan(desc, tuning, axes, _TENSORS, _LARGEST | _ONE_HOT)]


def _extreme(desc: OperatorDesc) -> Reduction:
    return Reduction("reduction/extreme.cl", 2 * max(4, desc.data_type.dtype.itemsize))


def plan_softmax(
    desc: OperatorDesc, tuning: Tuning, axes: Sequence[int], is_log: bool
) -> list[Launch]:
    return _plan_exponentials(desc, tuning, axes, _REST if is_log else _SUM)


def _plan_exponentials(
    desc: OperatorDesc, tuning: Tuning, axes: Sequence[int], mode: int
) -> list[Launch]:
    x, y = desc.tensors.values()
    file = "reduction/softmax_in_registers.cl"
    defines = {"ONLY_LOG_SUM": int(mode == _LOG_SUM_EXP), "IS_LOG_SOFTMAX": int(mode == _REST)}
    grouping = Grouping([x, y], axes)
    if mode == _SUM and tuning.is_serial and tuning.is_large([x, y]) and _has_long_rows(grouping):
        files = ["reduction/softmax_serial.cl"]
        kernel = assemble("softmax_serial", x.DataType, files, grouping.macros(1))
        return [Launch(kernel, _TENSORS, grouping.groups, 1)]
    if held := launch_in_registers("exponentials_held", file, defines, grouping, _TENSORS, tuning):
        return [held]

    operands = (*_TENSORS, Scratch(grouping.groups * _EXPONENTIALS_BYTES))
    launches = [
        *_EXPONENTIALS.plan(desc, tuning, axes, operands, _PEAK),
        *_EXPONENTIALS.plan(desc, tuning, axes, operands, mode),
    ]
    if mode != _LOG_SUM_EXP:
        tensors = [x, y, TensorDesc.packed(collapsed(x.Sizes, axes), x.DataType)]
        file = "reduction/softmax.cl"
        launches.append(plan_cells("softmax", file, defines, tensors, y, operands, tuning))
    return launches


def _has_long_rows(grouping: Grouping) -> bool:
    is_gapless = all(
        merged_axes(*each) == [(grouping.members, 1)] for each in grouping.shapes[1::2]
    )
    return is_gapless and _SHORTEST_ROW <= grouping.members <= _LONGEST_ROW
