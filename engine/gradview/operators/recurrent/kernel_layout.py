"""An RNN, GRU or LSTM as recurrent/step.cl sees it: its sizes, tables, macros and arguments."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gradview.core.activation import Activation, fusable_operators, parameters_of
from gradview.core.launch import Argument, Scratch
from gradview.core.operator import OperatorDesc
from gradview.planning.fusion import fused_parameters

FILES = ("pointwise/activation.cl", "recurrent/step.cl", "recurrent/cells.cl")
FLOAT_BYTES = 4
# In the order of the kernels' arguments, and of the strides in their Shape.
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


@dataclass
class Network:
    desc: OperatorDesc
    activations: Sequence[Activation]
    direction: str
    linear_before_reset: bool = False
    couple_input_forget: bool = False
    threshold: float = np.inf

    def __post_init__(self) -> None:
        _, self.steps, self.batch, self.inputs = self.desc.tensors["InputTensor"].Sizes
        _, self.directions, rows, self.units = self.desc.tensors["RecurrenceTensor"].Sizes
        self.gates = rows // self.units
        self.sequences = self.directions * self.batch
        # Two copies of H, and for a GRU or an LSTM its memory.
        self._states = 2 if self.gates == 1 else 3
        self.sequence_bytes = self._states * self.units * FLOAT_BYTES

    @property
    def shape(self) -> list[Any]:
        tensors = self.desc.tensors
        return [
            *(self.steps, self.batch, self.inputs, self.units, self.directions),
            *(self.direction != "FORWARD", self.linear_before_reset, self.couple_input_forget),
            *([tensors[n].element_strides if n in tensors else (0, 0, 0, 0)] for n in _TENSORS),
        ]

    @property
    def defines(self) -> dict[str, int | str]:
        return {
            "GATES": self.gates,
            "STATES": self._states,
            "ACTIVATIONS": len(self.activations) // self.directions,
            "ACTIVATE(kind, x, p)": _choice_of_activation(),
        }

    def arguments(self, states: Scratch) -> tuple[Argument, ...]:
        """NETWORK in the kernels."""
        kinds = list(fusable_operators())
        table = [
            [kinds.index(activation.Type), *fused_parameters(activation).view(np.uint32)]
            for activation in self.activations
        ]
        tensors = (name if name in self.desc.tensors else None for name in _TENSORS)
        return (*tensors, np.array(table, np.uint32), np.float32(self.threshold), states)


def _choice_of_activation() -> str:
    """Up to six activations combine in too many ways to build a kernel for each."""
    choices = []
    for kind, operator in enumerate(fusable_operators().values()):
        arguments = ["x", *(f"p[{index}]" for index in range(len(parameters_of(operator))))]
        choices.append(f"kind == {kind} ? {operator.fused_function}({', '.join(arguments)})")
    return "(" + " : \\\n    ".join([*choices, "NAN"]) + ")"
