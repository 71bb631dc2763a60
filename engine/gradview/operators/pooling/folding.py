"""Windows laid out as columns, and added back into a picture."""

import contextlib
import math
from abc import abstractmethod
from collections.abc import Mapping
from functools import lru_cache
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field

from gradview.core.axis_links import crossed, straight, window_axes
from gradview.core.errors import DescriptorError
from gradview.core.launch import Launch
from gradview.core.operator import Family, Input, OperatorDesc, Output, Sample
from gradview.core.record import CountOf
from gradview.core.rules import require_one_per_axis, require_sizes
from gradview.core.scalars import UInt
from gradview.core.tensor import MAX_RANK, Sizes
from gradview.core.terms import Arrays, Cells, Terms, WeightedSum, copied, factor_of
from gradview.core.tuning import Tuning
from gradview.core.value import Gradients, Site, apply
from gradview.core.wording import counted
from gradview.operators.movement.base import Movement
from gradview.operators.pooling.fields import (
    USUAL_STEPS,
    DilationsField,
    EndField,
    StartField,
    StridesField,
    WindowField,
    draw_steps,
)
from gradview.operators.pooling.plan import plan_folding
from gradview.operators.pooling.windows import check_windows, pooled_axes, pooled_sizes

_PER_AXIS = ("WindowSizes", *USUAL_STEPS)
_PICTURE = Field(description="Batch, channels, then one to six spatial axes.")
_COLUMNS = Field(description="Batch, a row for each channel and tap, a column for each window.")
_PLACE = "picture[c, o × Stride + k × Dilation − Start]"
# The name, the picture's sizes, the window, and what else differs from the usual.
_PRESETS: list[tuple[str, Sizes, Sizes, dict[str, Any]]] = [
    ("Overlapping 3×3 windows", (1, 1, 4, 4), (3, 3), {}),
    ("Patches, as in a vision transformer", (1, 2, 4, 6), (2, 2), {"Strides": 2}),
    ("Padded and dilated, along a line", (1, 1, 6), (3,), {"StartPadding": 2, "Dilations": 2}),
]


class _Folding(OperatorDesc):
    family: ClassVar[Family] = Family.POOLING
    data_types = OperatorDesc.data_types
    usual: ClassVar[Mapping[str, Any]] = {"WindowSizes": 1, **USUAL_STEPS}
    leading_axes: ClassVar[int] = 2
    why_sized: ClassVar[str] = "for these windows"
    own_ranks: ClassVar[tuple[str, ...]] = ("OutputTensor",)
    differences: ClassVar[tuple[str, ...]] = (
        "DirectML's page wants one rank for both tensors, but its examples and onnxruntime give "
        "the columns rank 3. So they have here.",
        "DirectML's page lists no data types. Here they are the floats.",
    )

    InputTensor: Input
    OutputTensor: Output
    DimensionCount: Annotated[UInt, CountOf(_PER_AXIS)] = 0
    WindowSizes: WindowField
    Strides: StridesField
    Dilations: DilationsField
    StartPadding: StartField
    EndPadding: EndField

    @property
    def _windows(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _PER_AXIS}

    def _column_sizes(self, picture: Sizes) -> Sizes:
        batch, channels, *counts = pooled_sizes(self, picture)
        return batch, channels * math.prod(self.WindowSizes), math.prod(counts)

    @classmethod
    @abstractmethod
    def of_sizes(cls, picture: Sizes, window: Sizes, **fields: Any) -> Self:
        """For windows over a picture of these sizes."""

    @classmethod
    def samples(cls) -> list[Sample]:
        return [
            Sample(name, cls.of_sizes(picture, window, **changes))
            for name, picture, window, changes in _PRESETS
        ]

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        axes = int(rng.choice([1, 2, 2, 3, 6]))
        while True:
            picture = (*rng.integers(1, 3, 2), *rng.integers(1, 1 + 12 // axes, axes))
            window = tuple(rng.integers(1, 3 + 2 // axes, axes).tolist())
            with contextlib.suppress(DescriptorError):
                desc = cls.of_sizes(tuple(map(int, picture)), window, **draw_steps(rng, axes))
                if all(tensor.element_count < 600 for tensor in desc.tensors.values()):
                    return desc


class UnfoldDesc(_Folding, Movement):
    """Copies each window into a column. A convolution is then just a matrix product."""

    operator_type = "UNFOLD"
    everyday_names = ("im2col", "extract patches")
    formula = f"columns[(c, k), o] = {_PLACE}, or 0 in the padding"
    ranks = range(3, MAX_RANK + 1)

    InputTensor: Annotated[Input, _PICTURE]
    OutputTensor: Annotated[Output, _COLUMNS]

    @classmethod
    def of_sizes(cls, picture: Sizes, window: Sizes, **fields: Any) -> Self:
        return cls.create(InputTensor=picture, WindowSizes=window, **fields)

    def _check(self) -> None:
        check_windows(self, self.InputTensor, may_be_empty=True)

    def output_sizes(self) -> dict[str, Sizes]:
        return {"OutputTensor": self._column_sizes(self.InputTensor.Sizes)}

    def _plan(self, tuning: Tuning) -> list[Launch]:
        return [plan_folding(self, "unfold", self.InputTensor, self.OutputTensor, tuning)]

    def _terms(self, inputs: Arrays, output: str, cells: Cells) -> Terms:
        (batch, row, column), sizes = cells, self.InputTensor.Sizes
        channel, *taps = np.unravel_index(row, (sizes[1], *self.WindowSizes))
        windows = np.unravel_index(column, pooled_sizes(self, sizes)[2:])
        axes = zip(pooled_axes(self, sizes), windows, taps, strict=True)
        places = [o * a.stride + k * a.dilation - a.start for a, o, k in axes]
        is_real = [(at >= 0) & (at < size) for at, size in zip(places, sizes[2:], strict=True)]
        return [copied("InputTensor", [batch, channel, *places], np.all(is_real, axis=0))]

    def _gradients(self, at: Site) -> Gradients:
        return apply(FoldDesc, at.dy, OutputTensor=at.x.sizes, **self._windows)


class FoldDesc(_Folding):
    """Puts each column back as a window, and adds where they overlap. It is UNFOLD's gradient."""

    operator_type = "FOLD"
    everyday_names = ("col2im", "overlap-add")
    formula = f"{_PLACE} += columns[(c, k), o], from 0"
    ranks = range(3, 4)
    free_sizes_follow = ("InputTensor.Sizes", *_PER_AXIS)

    InputTensor: Annotated[Input, _COLUMNS]
    OutputTensor: Annotated[Output, _PICTURE]

    @classmethod
    def create(cls, **fields: Any) -> Self:
        """The columns do not show how many spatial axes there are, so the window must."""
        axes = np.size(fields.get("WindowSizes", 1))
        every = {**cls.usual, **fields}
        numbers = [name for name in _PER_AXIS if np.ndim(every[name]) == 0]
        return super().create(**every | {name: (every[name],) * axes for name in numbers})

    @classmethod
    def of_sizes(cls, picture: Sizes, window: Sizes, **fields: Any) -> Self:
        columns = UnfoldDesc.of_sizes(picture, window, **fields).OutputTensor
        return cls.create(InputTensor=columns, OutputTensor=picture, WindowSizes=window, **fields)

    @classmethod
    def samples(cls) -> list[Sample]:
        first, *others = super().samples()
        ones = {"InputTensor": np.ones(first.desc.inputs["InputTensor"].Sizes)}
        return [Sample("Ones count how often windows overlap", first.desc, ones), *others]

    def _check(self) -> None:
        if not 1 <= (axes := len(self.WindowSizes)) <= MAX_RANK - 2:
            raise DescriptorError("WindowSizes", f"needs 1 to {MAX_RANK - 2} values, got {axes}")
        require_one_per_axis(self, axes, *_PER_AXIS, axis="spatial axis")
        (batch, rows, columns), taps = self.InputTensor.Sizes, math.prod(self.WindowSizes)
        why = f"for whole channels of {counted(taps, 'tap')}"
        require_sizes(self, "InputTensor", (batch, rows + -rows % taps, columns), why)

    def _check_outputs(self) -> None:
        given, usual = self.OutputTensor.Sizes, self.output_sizes()["OutputTensor"]
        if len(given) != len(usual) or given[:2] != usual[:2]:
            require_sizes(self, "OutputTensor", usual, "(other spatial sizes may fit too)")
        check_windows(self, self.OutputTensor, may_be_empty=True)
        why = "for these windows over OutputTensor"
        require_sizes(self, "InputTensor", self._column_sizes(given), why)

    def output_sizes(self) -> dict[str, Sizes]:
        """The smallest picture whose windows lie most nearly in a square."""
        batch, rows, columns = self.InputTensor.Sizes
        axes = pooled_axes(self, (1,) * (2 + len(self.WindowSizes)))
        counts = _factors(columns, tuple(axis.window_count for axis in axes)) or (1,) * len(axes)
        spatial = (axis.size_for(count) for axis, count in zip(axes, counts, strict=True))
        return {"OutputTensor": (batch, rows // math.prod(self.WindowSizes), *spatial)}

    def _operations(self) -> int:
        return self.InputTensor.element_count

    def _plan(self, tuning: Tuning) -> list[Launch]:
        return [plan_folding(self, "fold", self.OutputTensor, self.InputTensor, tuning)]

    def _terms(self, inputs: Arrays, output: str, cells: Cells) -> Terms:
        sizes = self.OutputTensor.Sizes
        counts = pooled_sizes(self, sizes)[2:]
        axes = zip(window_axes(self, self.WindowSizes, counts, sizes[2:]), cells[2:], strict=True)
        links = [*map(straight, sizes[:2]), *(axis.windows_over(at) for axis, at in axes)]
        (batch, channel, *windows), (_, _, *taps), used = crossed(links, cells)
        row = np.ravel_multi_index((channel, *taps), (sizes[1], *self.WindowSizes))
        read = (batch, np.asarray(row), np.asarray(np.ravel_multi_index(windows, counts)))
        return WeightedSum((factor_of(inputs, "InputTensor", read),), used)

    def _gradients(self, at: Site) -> Gradients:
        return apply(UnfoldDesc, at.dy, **self._windows)


@lru_cache(maxsize=2**14)
def _factors(product: int, least: Sizes) -> Sizes | None:
    """As equal as they can be, with none below its entry in `least`."""
    if len(least) == 1:
        return (product,) if product >= least[0] else None
    small = np.arange(1, math.isqrt(product) + 1)
    small = small[product % small == 0]
    divisors, even = {*small.tolist(), *(product // small).tolist()}, product ** (1 / len(least))
    for first in sorted(divisors, key=lambda divisor: abs(divisor - even)):
        if first >= least[0] and (rest := _factors(product // first, least[1:])):
            return first, *rest
    return None
