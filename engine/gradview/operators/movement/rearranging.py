"""Joining, padding and rearranging."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field

from gradview.core.enums import FLOAT_TYPES, DmlEnum
from gradview.core.errors import DescriptorError
from gradview.core.launch import Launch
from gradview.core.operator import Input, Inputs, Output, Outputs, Sample
from gradview.core.record import CountOf
from gradview.core.rules import require_one_per_axis, require_sizes
from gradview.core.scalars import Float, Size, UInt
from gradview.core.tensor import TensorDesc
from gradview.core.tuning import Tuning
from gradview.core.unions import saturated
from gradview.core.wording import counted
from gradview.operators.movement.base import Movement, draw_sizes, require_axis, with_size
from gradview.planning.copying import Box, box_in, copy_box, pad

__all__ = ["DepthToSpaceDesc", "JoinDesc", "PaddingDesc", "PaddingMode", "SplitDesc"]


class PaddingMode(DmlEnum):
    CONSTANT = "CONSTANT"
    EDGE = "EDGE"
    REFLECTION = "REFLECTION"
    SYMMETRIC = "SYMMETRIC"
    WRAP = "WRAP"


def _places(
    desc: "JoinDesc | SplitDesc", whole: str, pieces: Mapping[str, TensorDesc]
) -> Iterator[tuple[tuple[int, ...], Box, Box]]:
    """Each piece's sizes, its own cells, and its cells within the whole."""
    start = 0
    for name, piece in pieces.items():
        corner = with_size([0] * piece.rank, desc.Axis, start)
        yield piece.Sizes, box_in(desc, name), box_in(desc, whole, corner)
        start += piece.Sizes[desc.Axis]


class JoinDesc(Movement):
    """Lays tensors end to end along one axis. Their other sizes must agree."""

    operator_type = "JOIN"
    formula = "Y = X[0], X[1], … one after another along Axis"

    InputCount: Annotated[UInt, CountOf(("InputTensors",))] = 0
    InputTensors: Annotated[Inputs, Field(description="The pieces, in order.")]
    OutputTensor: Output
    Axis: Annotated[UInt, Field(description="The axis along which the pieces follow each other.")]

    @classmethod
    def _of(cls, sizes: Sequence[int], axis: int, lengths: Sequence[int]) -> Self:
        return cls.from_sizes(
            InputTensors=[with_size(sizes, axis, length) for length in lengths],
            OutputTensor=with_size(sizes, axis, sum(lengths)),
            Axis=axis,
        )

    @classmethod
    def samples(cls) -> list[Sample]:
        return [
            Sample("Two pieces side by side", cls._of((4, 7), 1, (3, 4))),
            Sample("Three pieces of rows", cls._of((6, 5), 0, (2, 1, 3))),
            Sample("Along the channels", cls._of((1, 3, 3, 3), 1, (1, 2))),
        ]

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        sizes, lengths = draw_sizes(rng), rng.integers(1, 5, rng.integers(1, 5)).tolist()
        return cls._of(sizes, int(rng.integers(len(sizes))), lengths)

    def _check(self) -> None:
        first = self.InputTensors[0]
        require_axis(self.Axis, first.rank)
        for name, piece in self.inputs.items():
            sizes = with_size(first.Sizes, self.Axis, piece.Sizes[self.Axis])
            require_sizes(self, name, sizes, "to match InputTensors[0] on the other axes")
        total = sum(piece.Sizes[self.Axis] for piece in self.InputTensors)
        sizes = with_size(first.Sizes, self.Axis, total)
        require_sizes(self, "OutputTensor", sizes, "to hold the pieces")

    def _plan(self, tuning: Tuning) -> list[Launch]:
        places = _places(self, "OutputTensor", self.inputs)
        return [copy_box(self, sizes, piece, place) for sizes, piece, place in places]


class SplitDesc(Movement):
    """Cuts a tensor into pieces along one axis. The outputs' sizes say where the cuts fall."""

    operator_type = "SPLIT"
    formula = "Y[0], Y[1], … one after another along Axis = X"

    InputTensor: Input
    OutputCount: Annotated[UInt, CountOf(("OutputTensors",))] = 0
    OutputTensors: Annotated[Outputs, Field(description="The pieces, in order.")]
    Axis: Annotated[UInt, Field(description="The axis that is cut.")]

    @classmethod
    def _undoing(cls, join: Any) -> Self:
        return cls(InputTensor=join.OutputTensor, OutputTensors=join.InputTensors, Axis=join.Axis)

    @classmethod
    def samples(cls) -> list[Sample]:
        return [Sample(sample.name, cls._undoing(sample.desc)) for sample in JoinDesc.samples()]

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        return cls._undoing(JoinDesc.draw(rng))

    def _check(self) -> None:
        whole = self.InputTensor
        require_axis(self.Axis, whole.rank)
        left, to_come = whole.Sizes[self.Axis], len(self.OutputTensors)
        if to_come > left:
            rule = f"axis {self.Axis} has {counted(left, 'cell')}, too few for {to_come} pieces"
            raise DescriptorError("OutputTensors", rule)
        for name, piece in self.outputs.items():
            to_come -= 1
            length = min(piece.Sizes[self.Axis], left - to_come) if to_come else left
            sizes = with_size(whole.Sizes, self.Axis, length)
            require_sizes(self, name, sizes, "for the pieces to make up InputTensor")
            left -= length

    def _plan(self, tuning: Tuning) -> list[Launch]:
        places = _places(self, "InputTensor", self.outputs)
        return [copy_box(self, sizes, place, piece) for sizes, piece, place in places]


_Mode = Annotated[
    PaddingMode, Field(description="REFLECTION mirrors without the edge cell, SYMMETRIC with it.")
]


def _padded(*sizes_and_padding: Sequence[int]) -> tuple[int, ...]:
    return tuple(map(sum, zip(*sizes_and_padding, strict=True)))


class PaddingDesc(Movement):
    """Adds a border of a constant, or of the tensor's own cells repeated or mirrored."""

    operator_type = "PADDING"
    formula = (
        "Y[i] = X[i − StartPadding]. Around a b c, the border is\n"
        "EDGE: a a | a b c | c c\n"
        "REFLECTION: c b | a b c | b a\n"
        "SYMMETRIC: b a | a b c | c b\n"
        "WRAP: b c | a b c | a b"
    )
    differences = (
        *Movement.differences,
        "DirectML leaves a PaddingValue outside an integer type's range open. "
        "Here it is held to that range, and NaN gives 0.",
    )

    InputTensor: Input
    OutputTensor: Output
    PaddingMode: _Mode
    PaddingValue: Annotated[Float, Field(description="CONSTANT's value. Integers truncate it.")]
    DimensionCount: Annotated[UInt, CountOf(("StartPadding", "EndPadding"))] = 0
    StartPadding: Annotated[tuple[UInt, ...], Field(description="Cells added before each axis.")]
    EndPadding: Annotated[tuple[UInt, ...], Field(description="Cells added after each axis.")]

    @classmethod
    def _of(cls, sizes: tuple[int, ...], start: Any, end: Any, mode: str, value: float = 0) -> Self:
        return cls.from_sizes(
            InputTensor=sizes,
            OutputTensor=_padded(sizes, start, end),
            PaddingMode=mode,
            PaddingValue=value,
            StartPadding=start,
            EndPadding=end,
        )

    @classmethod
    def samples(cls) -> list[Sample]:
        names = {
            "A border of zeros": "CONSTANT",
            "Repeat the edge": "EDGE",
            "Mirror without the edge": "REFLECTION",
            "Mirror with the edge": "SYMMETRIC",
            "Wrap round": "WRAP",
        }
        return [Sample(name, cls._of((3, 4), (1, 2), (2, 2), mode)) for name, mode in names.items()]

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        sizes = draw_sizes(rng)
        wanted = rng.random(len(sizes)) < 2 / len(sizes)
        start, end = (rng.choice([0, 1, 2, 7], (2, len(sizes))) * wanted).tolist()
        return cls._of(sizes, start, end, str(rng.choice(list(PaddingMode))), rng.normal(0, 9))

    def _check(self) -> None:
        require_one_per_axis(self, self.InputTensor.rank, "StartPadding", "EndPadding")
        sizes = _padded(self.InputTensor.Sizes, self.StartPadding, self.EndPadding)
        require_sizes(self, "OutputTensor", sizes, "for this padding")

    def _plan(self, tuning: Tuning) -> list[Launch]:
        value = self.PaddingValue
        if self.data_type not in FLOAT_TYPES:
            value = saturated(value, self.data_type)
        return [pad(self, self.StartPadding, self.PaddingMode, value)]


class DepthToSpaceDesc(Movement):
    """Spreads channels over square blocks of pixels, in ONNX's DCR order.

    With several output channels, PyTorch's pixel_shuffle takes them in another order.
    """

    operator_type = "DEPTH_TO_SPACE"
    formula = (
        "Y[n, c, y × B + dy, x × B + dx] = X[n, (dy × B + dx) × C + c, y, x]\n"
        "B = BlockSize, C = the output's channels"
    )
    ranks = range(4, 5)

    InputTensor: Input
    OutputTensor: Output
    BlockSize: Annotated[Size, Field(description="The side of the block that each pixel becomes.")]

    @classmethod
    def _of(cls, batch: int, channels: int, height: int, width: int, block: int) -> Self:
        return cls.from_sizes(
            InputTensor=(batch, channels * block**2, height, width),
            OutputTensor=(batch, channels, height * block, width * block),
            BlockSize=block,
        )

    @classmethod
    def samples(cls) -> list[Sample]:
        return [
            Sample("Four channels into one", cls._of(1, 1, 3, 3, block=2)),
            Sample("Eight channels into two", cls._of(1, 2, 2, 3, block=2)),
            Sample("Blocks of 3×3", cls._of(1, 1, 2, 2, block=3)),
        ]

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        return cls._of(*rng.integers(1, [3, 4, 8, 5, 4]).tolist())

    def _check(self) -> None:
        (batch, depth, height, width), block = self.InputTensor.Sizes, self.BlockSize
        if depth % block**2:
            rule = f"its square must divide the input's {counted(depth, 'channel')}, got {block}"
            raise DescriptorError("BlockSize", rule)
        sizes = (batch, depth // block**2, height * block, width * block)
        require_sizes(self, "OutputTensor", sizes, "for this BlockSize")

    def _plan(self, tuning: Tuning) -> list[Launch]:
        batch, _, height, width = self.InputTensor.Sizes
        channels, block = self.OutputTensor.Sizes[1], self.BlockSize
        # Both tensors are walked along the six axes n, c, y, dy, x, dx.
        n, c, y, x = self.InputTensor.element_strides
        source = Box("InputTensor", (n, c, y, block * channels * c, x, channels * c))
        n, c, y, x = self.OutputTensor.element_strides
        target = Box("OutputTensor", (n, c, block * y, y, block * x, x))
        return [copy_box(self, (batch, channels, height, block, width, block), source, target)]
