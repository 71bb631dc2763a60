"""Slicing."""

from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field

from gradview.core.errors import DescriptorError
from gradview.core.launch import Launch, ceil_div
from gradview.core.operator import GradientDesc, Input, Output, Sample
from gradview.core.record import CountOf
from gradview.core.rules import require_one_per_axis, require_sizes
from gradview.core.scalars import Int, Size, UInt
from gradview.core.tensor import TensorDesc
from gradview.core.tuning import Tuning
from gradview.core.wording import counted, sizes_text
from gradview.operators.movement.base import Movement, draw_sizes, with_size
from gradview.planning.copying import Box, box_in, copy_box, fill_with_zeros

__all__ = ["Slice1Desc", "SliceDesc", "SliceGradDesc"]

_SLICE_FIELDS = ("Offsets", "Sizes", "Strides")
_WINDOW_FIELDS = ("InputWindowOffsets", "InputWindowSizes", "InputWindowStrides")
_Offsets = Annotated[tuple[UInt, ...], Field(description="Where the slice starts on each axis.")]
_WindowSizes = Annotated[
    tuple[Size, ...], Field(description="How many input cells the window spans on each axis.")
]
_WindowStrides = Annotated[
    tuple[Int, ...],
    Field(description="The step on each axis. A negative one starts at the window's last cell."),
]


def _require_inside(desc: Any, whole: TensorDesc, fields: tuple[str, ...], spaced: bool) -> None:
    """`spaced` says that the sizes count cells a stride apart, and not neighbours."""
    require_one_per_axis(desc, whole.rank, *fields)
    offsets, sizes, strides = (getattr(desc, name) for name in fields)
    for axis, length in enumerate(whole.Sizes):
        if offsets[axis] >= length:
            raise DescriptorError(
                fields[0],
                f"axis {axis} has {counted(length, 'cell')}, so none at {offsets[axis]}",
                with_size(offsets, axis, length - 1),
            )
        if strides[axis] == 0:
            raise DescriptorError(fields[2], f"must not be 0, but is on axis {axis}")
        most = ceil_div(length - offsets[axis], strides[axis] if spaced else 1)
        if sizes[axis] > most:
            raise DescriptorError(
                fields[1],
                f"axis {axis} has room for {most} from offset {offsets[axis]}, got {sizes[axis]}",
                with_size(sizes, axis, most),
            )


class SliceDesc(Movement):
    """Copies a box of cells, perhaps skipping some. Sizes counts the cells of the output."""

    operator_type = "SLICE"
    formula = "Y[i] = X[Offsets + i × Strides]"

    InputTensor: Input
    OutputTensor: Output
    DimensionCount: Annotated[UInt, CountOf(_SLICE_FIELDS)] = 0
    Offsets: _Offsets
    Sizes: Annotated[tuple[Size, ...], Field(description="How many cells to take on each axis.")]
    Strides: Annotated[tuple[Size, ...], Field(description="The step between the cells taken.")]

    @classmethod
    def _of(cls, whole: tuple[int, ...], *arrays: Any) -> Self:
        fields = dict(zip(_SLICE_FIELDS, arrays, strict=True))
        return cls.from_sizes(InputTensor=whole, OutputTensor=tuple(fields["Sizes"]), **fields)

    @classmethod
    def samples(cls) -> list[Sample]:
        return [
            Sample("Crop the middle", cls._of((5, 6), (1, 1), (3, 4), (1, 1))),
            Sample("Every other row and column", cls._of((6, 8), (0, 1), (3, 4), (2, 2))),
            Sample("One channel", cls._of((3, 4, 4), (1, 0, 0), (1, 4, 4), (1, 1, 1))),
        ]

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        whole = draw_sizes(rng)
        offsets, strides = rng.integers(0, whole) // 2, rng.integers(1, 4, len(whole))
        sizes = np.maximum(1, -((offsets - whole) // strides) - rng.integers(0, 4, len(whole)) // 3)
        return cls._of(whole, offsets.tolist(), sizes.tolist(), strides.tolist())

    def _check(self) -> None:
        _require_inside(self, self.InputTensor, _SLICE_FIELDS, spaced=True)
        require_sizes(self, "OutputTensor", self.Sizes, "like Sizes")

    def _plan(self, tuning: Tuning) -> list[Launch]:
        taken = box_in(self, "InputTensor", self.Offsets, self.Strides)
        return [copy_box(self, self.Sizes, taken, box_in(self, "OutputTensor"))]


def _check_window(desc: "Slice1Desc | SliceGradDesc", whole: TensorDesc, part: str) -> None:
    _require_inside(desc, whole, _WINDOW_FIELDS, spaced=False)
    most = tuple(map(ceil_div, desc.InputWindowSizes, map(abs, desc.InputWindowStrides)))
    sizes = desc.tensors[part].Sizes
    if any(size > limit for size, limit in zip(sizes, most, strict=True)):
        rule = f"must be at most {sizes_text(most)} for this window, got {sizes_text(sizes)}"
        raise DescriptorError(f"{part}.Sizes", rule, most)


def _window_in(desc: "Slice1Desc | SliceGradDesc", name: str) -> Box:
    axes = zip(desc.InputWindowOffsets, desc.InputWindowSizes, desc.InputWindowStrides, strict=True)
    corner = [offset if stride > 0 else offset + size - 1 for offset, size, stride in axes]
    return box_in(desc, name, corner, desc.InputWindowStrides)


def _window(desc: "Slice1Desc | SliceGradDesc") -> dict[str, Any]:
    return {name: getattr(desc, name) for name in _WINDOW_FIELDS}


class Slice1Desc(Movement):
    """Steps through a window of the input, forwards or backwards. The output may stop early."""

    operator_type = "SLICE1"
    formula = "Y[i] = X[first + i × Stride]\nfirst = Stride > 0 ? Offset : Offset + Size − 1"

    InputTensor: Input
    OutputTensor: Output
    DimensionCount: Annotated[UInt, CountOf(_WINDOW_FIELDS)] = 0
    InputWindowOffsets: _Offsets
    InputWindowSizes: _WindowSizes
    InputWindowStrides: _WindowStrides

    @classmethod
    def _of(cls, whole: tuple[int, ...], part: tuple[int, ...], *arrays: Any) -> Self:
        fields = dict(zip(_WINDOW_FIELDS, arrays, strict=True))
        return cls.from_sizes(InputTensor=whole, OutputTensor=part, **fields)

    @classmethod
    def samples(cls) -> list[Sample]:
        return [
            Sample("Crop the middle", cls._of((5, 6), (3, 4), (1, 1), (3, 4), (1, 1))),
            Sample("Mirror left to right", cls._of((4, 6), (4, 6), (0, 0), (4, 6), (1, -1))),
            Sample("Every other cell, upwards", cls._of((6, 7), (3, 3), (0, 1), (6, 5), (-2, 2))),
        ]

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        whole = draw_sizes(rng)
        offsets = rng.integers(0, whole) // 2
        sizes = whole - offsets - rng.integers(0, whole - offsets) // 2
        strides = rng.choice([-3, -2, -1, -1, 1, 1, 2, 3], len(whole))
        part = np.maximum(1, -(-sizes // abs(strides)) - rng.integers(0, 4, len(whole)) // 3)
        return cls._of(whole, tuple(part.tolist()), *np.array([offsets, sizes, strides]).tolist())

    def _check(self) -> None:
        _check_window(self, self.InputTensor, "OutputTensor")

    def _plan(self, tuning: Tuning) -> list[Launch]:
        window = _window_in(self, "InputTensor")
        return [copy_box(self, self.OutputTensor.Sizes, window, box_in(self, "OutputTensor"))]


class SliceGradDesc(Movement, GradientDesc):
    """Puts each gradient back where SLICE1 read its cell. Cells that were not read get 0."""

    operator_type = "SLICE_GRAD"
    formula = (
        "dX[first + i × Stride] = dY[i], and 0 elsewhere\n"
        "first = Stride > 0 ? Offset : Offset + Size − 1"
    )

    InputGradientTensor: Annotated[Input, Field(description="The gradient of the slice.")]
    OutputGradientTensor: Annotated[Output, Field(description="The gradient of the whole tensor.")]
    DimensionCount: Annotated[UInt, CountOf(_WINDOW_FIELDS)] = 0
    InputWindowOffsets: _Offsets
    InputWindowSizes: _WindowSizes
    InputWindowStrides: _WindowStrides

    @classmethod
    def _of(cls, forward: Any) -> Self:
        return cls(
            InputGradientTensor=forward.OutputTensor,
            OutputGradientTensor=forward.InputTensor,
            **_window(forward),
        )

    @classmethod
    def samples(cls) -> list[Sample]:
        return [Sample(sample.name, cls._of(sample.desc)) for sample in Slice1Desc.samples()]

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        return cls._of(Slice1Desc.draw(rng))

    def forward(self) -> Slice1Desc:
        return Slice1Desc(
            InputTensor=TensorDesc.packed(self.OutputGradientTensor.Sizes, self.data_type),
            OutputTensor=TensorDesc.packed(self.InputGradientTensor.Sizes, self.data_type),
            **_window(self),
        )

    def _check(self) -> None:
        _check_window(self, self.OutputGradientTensor, "InputGradientTensor")

    def _plan(self, tuning: Tuning) -> list[Launch]:
        dy, window = box_in(self, "InputGradientTensor"), _window_in(self, "OutputGradientTensor")
        return [
            fill_with_zeros(self, "OutputGradientTensor"),
            copy_box(self, self.InputGradientTensor.Sizes, dy, window),
        ]
