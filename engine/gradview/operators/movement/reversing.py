"""Reversing sequences of different lengths."""

from collections.abc import Mapping
from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import Field

from gradview.core.axes import require_axis, with_size
from gradview.core.enums import TensorDataType
from gradview.core.launch import Launch
from gradview.core.operator import Input, Output, Sample
from gradview.core.rules import require_sizes
from gradview.core.scalars import UInt
from gradview.core.tensor import Array, Sizes, TensorDesc
from gradview.core.terms import Arrays, Cells, Terms, copied
from gradview.core.tuning import Tuning
from gradview.core.value import Gradients, Site, apply
from gradview.operators.movement.base import (
    UNSIGNED_INDEX_TYPES,
    Movement,
    draw_sizes,
    read_to_decide,
    with_index,
)
from gradview.planning.lookups import Lookup, plan_lookup

_LENGTHS = "SequenceLengthsTensor"


class ReverseSubsequencesDesc(Movement):
    """Reverses the first cells of each line along an axis. Each line has a length of its own."""

    operator_type = "REVERSE_SUBSEQUENCES"
    why_sized = "like InputTensor"
    everyday_names = ("reverse_sequence", "flip padded sequences")
    formula = "Y[i] = i < Length ? X[Length − 1 − i] : X[i], along Axis"
    own_types: ClassVar[Mapping[str, tuple[TensorDataType, ...]]] = {_LENGTHS: UNSIGNED_INDEX_TYPES}

    InputTensor: Input
    SequenceLengthsTensor: Annotated[
        Input, Field(description="One for each line. Any that is too long means the whole line.")
    ]
    OutputTensor: Output
    Axis: Annotated[UInt, Field(description="The axis that the sequences run along.")]

    @classmethod
    def of_sizes(cls, sizes: Sizes, axis: int, length_type: str = "UINT32") -> Self:
        lengths = TensorDesc.packed(with_size(sizes, axis, 1), length_type)
        return cls.create(InputTensor=sizes, SequenceLengthsTensor=lengths, Axis=axis)

    @classmethod
    def samples(cls) -> list[Sample]:
        x = {"InputTensor": np.arange(1, 16).reshape(3, 5).tolist()}
        settings = {
            "Rows of three lengths": (1, [[2], [5], [3]]),
            "Columns: 0 and 1 change nothing": (0, [[0, 1, 2, 3, 9]]),
        }
        return [
            Sample(name, cls.of_sizes((3, 5), axis), x | {_LENGTHS: lengths})
            for name, (axis, lengths) in settings.items()
        ]

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        sizes = draw_sizes(rng)
        axis = int(np.argmax(sizes) if rng.random() < 0.7 else rng.integers(len(sizes)))
        return cls.of_sizes(sizes, axis, str(rng.choice(UNSIGNED_INDEX_TYPES)))

    def _check(self) -> None:
        require_axis(self.Axis, self.InputTensor.rank)
        sizes = with_size(self.InputTensor.Sizes, self.Axis, 1)
        require_sizes(self, _LENGTHS, sizes, "(InputTensor's, with 1 on Axis)")

    def output_sizes(self) -> dict[str, Sizes]:
        return {"OutputTensor": self.InputTensor.Sizes}

    def _meaningful(self, name: str, values: Array) -> Array:
        too_long = np.uint64(self.InputTensor.Sizes[self.Axis] + 1)
        return np.asarray(values % (too_long + 1)) if name == _LENGTHS else values

    def _terms(self, inputs: Arrays, output: str, cells: Cells) -> Terms:
        at, line = cells[self.Axis], with_index(cells, self.Axis, 0 * cells[0])
        length = np.minimum(inputs[_LENGTHS][line], self.InputTensor.Sizes[self.Axis]).astype(int)
        sources = with_index(cells, self.Axis, np.where(at < length, length - 1 - at, at))
        lengths = read_to_decide(_LENGTHS, tuple(index[:, None] for index in line))
        return [copied("InputTensor", sources), lengths]

    def _gradients(self, at: Site) -> Gradients:
        return apply(ReverseSubsequencesDesc, at.dy, at.inputs[1], Axis=self.Axis), None

    def _plan(self, tuning: Tuning) -> list[Launch]:
        sizes = self.InputTensor.Sizes
        lookup = Lookup.along(sizes, self.Axis, sizes[self.Axis], ("outer", "inner"))
        return [plan_lookup("reverse_subsequences", self, lookup, [*self.tensors], tuning)]
