"""Plans RNN, GRU and LSTM: the tables of recurrent.cl, and one launch for all steps."""

from collections.abc import Sequence

import numpy as np

from gradview.descriptors.operator import OperatorDesc
from gradview.descriptors.parts import Activation, fusable_operators, parameters_of
from gradview.descriptors.tensor import Array
from gradview.planning.fusion import fused_parameters
from gradview.planning.launch import Launch, Scratch, Tuning, assemble

# In the order of the kernel's arguments, and of the strides in its Shape.
_TENSORS = (
    "InputTensor",
    "WeightTensor",
    "RecurrenceTensor",
    "BiasTensor",
    "HiddenInitTensor",
    "CellMemInitTensor",
    "SequenceLengthsTensor",
    "PeepholeTensor",
    "OutputSequenceTensor",
    "OutputSingleTensor",
    "OutputCellSingleTensor",
)
_STATE_BYTES_PER_UNIT = 3 * 4


def plan_recurrent(
    desc: OperatorDesc,
    tuning: Tuning,
    activations: Sequence[Activation],
    direction: str,
    *,
    linear_before_reset: bool = False,
    couple_input_forget: bool = False,
    threshold: float = np.inf,
) -> list[Launch]:
    tensors = desc.tensors
    _, steps, batch, inputs = tensors["InputTensor"].Sizes
    _, directions, rows, units = tensors["RecurrenceTensor"].Sizes
    shape = [steps, batch, inputs, units, directions]
    shape += [direction != "FORWARD", linear_before_reset, couple_input_forget]
    for name in _TENSORS:
        shape += tensors[name].element_strides if name in tensors else (0, 0, 0, 0)
    defines: dict[str, int | str] = {
        "GATES": rows // units,
        "ACTIVATIONS": len(activations) // directions,
        "ACTIVATE(kind, x, p)": _choice_of_activation(),
    }
    kernel = assemble("recurrent", desc.data_type, ["activation.cl", "recurrent.cl"], defines)
    arguments = (
        *(name if name in tensors else None for name in _TENSORS),
        np.array(shape, np.uint32),
        _activation_table(activations),
        np.float32(threshold),
        Scratch(directions * batch * units * _STATE_BYTES_PER_UNIT),
    )
    group = tuning.work_group_size
    return [Launch(kernel, arguments, directions * batch * group, group)]


def _choice_of_activation() -> str:
    """Up to six activations combine in too many ways to build a kernel for each."""
    choices = []
    for kind, operator in enumerate(fusable_operators().values()):
        arguments = ["x", *(f"p[{index}]" for index in range(len(parameters_of(operator))))]
        choices.append(f"kind == {kind} ? {operator.fused_function}({', '.join(arguments)})")
    return "(" + " : \\\n    ".join([*choices, "NAN"]) + ")"


def _activation_table(activations: Sequence[Activation]) -> Array:
    kinds = list(fusable_operators())
    rows = [[kinds.index(a.Type), *fused_parameters(a).view(np.uint32)] for a in activations]
    return np.array(rows, np.uint32)
