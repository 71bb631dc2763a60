"""An RNN, GRU or LSTM as recurrent/step.cl sees it: its sizes, tables, macros and arguments."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gradview.core.activation import Activation, fusable_operators
from gradview.core.launch import Argument, Scratch
from gradview.core.operator import OperatorDesc
from gradview.planning.fusion import call_with_table, fused_parameters

FLOAT_BYTES = 4
_USUAL = ("ACTIVATION_SIGMOID", "ACTIVATION_TANH")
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
class KernelLayout:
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
    def _kinds(self) -> list[str]:
        """Up to six activations combine in too many ways to build a kernel for each."""
        is_usual = all(activation.Type in _USUAL for activation in self.activations)
        return list(_USUAL if is_usual else fusable_operators())

    @property
    def defines(self) -> dict[str, int | str]:
        choices = [f"kind == {n} ? {call_with_table(kind)}" for n, kind in enumerate(self._kinds)]
        return {
            "GATES": self.gates,
            "STATES": self._states,
            "ACTIVATIONS": len(self.activations) // self.directions,
            "ACTIVATE(kind, x, p)": "(" + " : \\\n    ".join([*choices, "NAN"]) + ")",
        }

    def arguments(self, states: Scratch) -> tuple[Argument, ...]:
        """NETWORK in the kernels."""
        kinds = self._kinds
        table = [
            [kinds.index(activation.Type), *fused_parameters(activation).view(np.uint32)]
            for activation in self.activations
        ]
        tensors = (name if name in self.desc.tensors else None for name in _TENSORS)
        return (*tensors, np.array(table, np.uint32), np.float32(self.threshold), states)
