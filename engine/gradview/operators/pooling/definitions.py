"""Pooling."""

import contextlib
import math
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field

from gradview.core.algebra import (
    counting,
    sign,
    take,
    where,
)
from gradview.core.enums import FLOAT_TYPES, INTEGER_TYPES, TensorDataType
from gradview.core.errors import DescriptorError
from gradview.core.launch import Launch
from gradview.core.openness import Open, nan_compared
from gradview.core.operator import (
    Family,
    GradientDesc,
    Input,
    OperatorDesc,
    OptionalOutput,
    Output,
    Sample,
)
from gradview.core.record import CountOf
from gradview.core.rules import require_one_per_axis
from gradview.core.scalars import Bool, Size, UInt
from gradview.core.tensor import Sizes, TensorDesc
from gradview.core.terms import (
    Arrays,
    Cells,
    Terms,
)
from gradview.core.tuning import Tuning
from gradview.core.value import Gradients, Site, Value, add_node, apply, cellwise
from gradview.operators.movement.base import UNSIGNED_INDEX_TYPES
from gradview.operators.pooling import terms
from gradview.operators.pooling.fields import (
    USUAL_STEPS,
    DilationsField,
    EndField,
    StartField,
    StridesField,
    WindowField,
    draw_steps,
)
from gradview.operators.pooling.plan import (
    plan_average_pooling_grad,
    plan_max_pooling,
    plan_max_pooling_grad,
    summing,
)
from gradview.operators.pooling.windows import (
    WINDOW_FIELDS,
    check_windows,
    pooled_axes,
    pooled_sizes,
)

_Planes = Annotated[Input, Field(description="Batch, channels, then two or three spatial axes.")]
_Indices = Annotated[
    OptionalOutput,
    Field(description="Each winner's number in the whole input, batch and channel included."),
]
_Dy = Annotated[Input, Field(description="The gradient of the pooled tensor: one per window.")]
_Dx = Annotated[Output, Field(description="The gradient of the tensor that was pooled.")]
_Count = Annotated[UInt, CountOf(WINDOW_FIELDS)]
_IncludePadding = Annotated[
    Bool, Field(description="Divides by the whole window's size, and not by its real cells.")
]
_Power = Annotated[Size, Field(description="The power: 1 adds sizes, 2 gives a vector's length.")]

_COUNT = "count = IncludePadding ? the window's size : its real cells"
_MAX_DIFFERENCES = (
    "DirectML leaves NaN open. Here a window's first NaN wins, as NaN does in ELEMENT_WISE_MAX.",
    "DirectML leaves open a window that holds only padding. Here it is refused.",
)
_DILATIONS_COUNT = (
    "DirectML's page leaves Dilations out of the output's size. "
    "Here they count, as in DirectMLX and ONNX."
)
_AVERAGE_DIFFERENCES = (
    "DirectML leaves open a window that holds only padding. "
    "Here it needs IncludePadding, since it would be 0 / 0 without.",
)
_LARGEST_P = 2**31 - 1
_PADDED = {"StartPadding": (1, 1), "EndPadding": (1, 1), "Strides": (1, 1)}
# The name, the input's sizes, the window, and what else differs from tiles that do not overlap.
_PRESETS: list[tuple[str, tuple[int, ...], tuple[int, ...], dict[str, Any]]] = [
    ("Halve with 2×2 windows", (1, 1, 6, 6), (2, 2), {}),
    ("Overlapping 3×3 windows with padding", (1, 1, 5, 5), (3, 3), _PADDED),
    ("Padding counts as zeros", (1, 1, 5, 5), (3, 3), _PADDED | {"IncludePadding": True}),
    ("P = 1 adds absolute values", (1, 1, 6, 6), (2, 2), {"P": 1}),
    ("Dilated windows", (1, 1, 6, 6), (2, 2), {"Dilations": (2, 2), "Strides": (1, 1)}),
    ("One window for each channel", (1, 3, 4, 4), (4, 4), {}),
    ("A volume, in 3D", (1, 1, 4, 4, 6), (2, 2, 2), {}),
]


class _Pooling(OperatorDesc):
    family: ClassVar[Family] = Family.POOLING
    usual: ClassVar[Mapping[str, Any]] = {
        **USUAL_STEPS,
        "WindowSize": 1,
        "IncludePadding": False,
        "P": 2,
    }
    leading_axes: ClassVar[int] = 2
    why_sized: ClassVar[str] = "for these windows"
    ranks: ClassVar[range] = range(4, 6)

    @classmethod
    def of_sizes(cls, sizes: Sizes, window: Sizes, **changes: Any) -> Self:
        """Tiles of `window` over an input of `sizes`. Fields of other operators are left out."""
        every = {"Strides": window, "WindowSize": window, "InputTensor": sizes, **changes}
        if "OutputGradientTensor" in cls.model_fields:
            known = {name: every[name] for name in every.keys() & cls.model_fields.keys()}
            forward = MaxPooling2Desc if "Dilations" in cls.model_fields else AveragePoolingDesc
            pooled = forward.create(**known | {"InputTensor": sizes}).outputs["OutputTensor"]
            every |= {"InputGradientTensor": pooled, "OutputGradientTensor": sizes}
        desc = cls.create(**{name: every[name] for name in every.keys() & cls.model_fields.keys()})
        if "OutputIndicesTensor" in cls.model_fields and (kind := every.get("indices", "UINT32")):
            indices = desc.outputs["OutputTensor"].replace(DataType=kind)
            return desc.replace(OutputIndicesTensor=indices)
        return desc

    @property
    def _windows(self) -> dict[str, Any]:
        return {name: value for name, value in self if name in (*WINDOW_FIELDS, "Dilations")}

    @property
    def _sides(self) -> tuple[Sizes, Sizes]:
        """The sizes of what the windows slide over, and of what has a cell for each window."""
        whole = self.tensors.get("InputTensor") or self.tensors["OutputGradientTensor"]
        return whole.Sizes, pooled_sizes(self, whole.Sizes)

    def output_sizes(self) -> dict[str, Sizes]:
        return dict.fromkeys(self.outputs, self._sides[1])

    def _operations(self) -> int:
        return math.prod(self._sides[1]) * math.prod(self._windows["WindowSize"])

    def _terms(self, inputs: Arrays, output: str, cells: Cells) -> Terms:
        return [terms.window_cells(self, *self._sides, cells)]

    @classmethod
    def samples(cls) -> list[Sample]:
        return [
            Sample(name, cls.of_sizes(sizes, window, **changes))
            for name, sizes, window, changes in _PRESETS
            if changes.keys() <= cls.model_fields.keys()
        ]

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        axes = int(rng.choice([2, 2, 3]))

        def per_axis(*choices: int) -> tuple[int, ...]:
            return tuple(rng.choice(choices, axes).tolist())

        while True:
            with contextlib.suppress(DescriptorError):
                return cls.of_sizes(
                    (*rng.integers(1, 3, 2).tolist(), *per_axis(1, 2, 3, 5, 24 // axes - 1)),
                    per_axis(1, 2, 3, 4),
                    **draw_steps(rng, axes),
                    IncludePadding=rng.random() < 0.5,
                    P=int(rng.choice([1, 2, 2, 3, 4, 9])),
                    indices=[None, *UNSIGNED_INDEX_TYPES][rng.integers(3)],
                )


class _Summing(_Pooling):
    """The forward operators that add."""

    InputTensor: _Planes
    OutputTensor: Output
    DimensionCount: _Count = 0
    Strides: StridesField
    WindowSize: WindowField
    StartPadding: StartField
    EndPadding: EndField

    def _spread(self, y: Value) -> Value:
        """Each window's value, added to all of its cells."""
        sizes = self.InputTensor.Sizes
        if "Dilations" not in self._windows:
            fields = self._windows | {"IncludePadding": True, "OutputGradientTensor": sizes}
            return apply(AveragePoolingGradDesc, y * math.prod(self.WindowSize), **fields)
        # AVERAGE_POOLING_GRAD has no Dilations, so this is a transposed convolution with ones.
        fields = {name: value for name, value in self._windows.items() if name != "WindowSize"}
        fields["OutputPadding"] = [axis.left_over for axis in pooled_axes(self, sizes)]
        ones = Value.filled(1, (sizes[1], 1, *self.WindowSize), y.data_type)
        return apply("CONVOLUTION", y, ones, Direction="BACKWARD", GroupCount=sizes[1], **fields)


class _AveragePooling(_Summing):
    starter: ClassVar[str | None] = "pooling/starters/average_pooling.cl"
    everyday_names: ClassVar[tuple[str, ...]] = (
        "average pooling",
        "avg_pool",
        "mean pooling",
        "box filter",
    )

    def _check(self) -> None:
        check_windows(self, self.InputTensor, may_be_empty=dict(self)["IncludePadding"])

    def _plan(self, tuning: Tuning) -> list[Launch]:
        return [summing(self, tuning, "average_pooling", dict(self)["IncludePadding"])]

    def _terms(self, inputs: Arrays, output: str, cells: Cells) -> Terms:
        return terms.average(self, *self._sides, inputs, cells)


class AveragePoolingDesc(_AveragePooling):
    """Slides a window over each channel and takes the mean of its cells."""

    operator_type = "AVERAGE_POOLING"
    formula = f"Y[o] = Σ X[o × Stride + k − Start] / count, for k over the window\n{_COUNT}"
    differences = _AVERAGE_DIFFERENCES

    IncludePadding: _IncludePadding

    def _gradients(self, at: Site) -> Gradients:
        fields = self._windows | {"IncludePadding": self.IncludePadding}
        return apply(AveragePoolingGradDesc, at.dy, OutputGradientTensor=at.x.sizes, **fields)


class AveragePooling1Desc(_AveragePooling):
    """Like AVERAGE_POOLING, with windows that may skip cells."""

    operator_type = "AVERAGE_POOLING1"
    formula = (
        f"Y[o] = Σ X[o × Stride + k × Dilation − Start] / count, for k over the window\n{_COUNT}"
    )
    differences = (*_AVERAGE_DIFFERENCES, _DILATIONS_COUNT)

    Dilations: DilationsField
    IncludePadding: _IncludePadding

    def _gradients(self, at: Site) -> Gradients:
        shares = at.dy.cast("FLOAT32") * (1 / math.prod(self.WindowSize))
        if not self.IncludePadding and any(self.StartPadding + self.EndPadding):
            ones = Value.filled(1, (1, 1, *at.x.sizes[2:]), "FLOAT32")
            shares /= apply(type(self), ones, IncludePadding=True, **self._windows)
        return self._spread(shares).cast(self.data_type)


class _LpPooling(_Summing):
    starter: ClassVar[str | None] = "pooling/starters/lp_pooling.cl"
    everyday_names: ClassVar[tuple[str, ...]] = ("lp_pool", "L2 pooling")
    differences: ClassVar[tuple[str, ...]] = (
        "DirectML's formula has no absolute value, which leaves odd P open. "
        "Here it has one, as in ONNX.",
    )

    def _check(self) -> None:
        if (p := dict(self)["P"]) > _LARGEST_P:
            raise DescriptorError("P", f"must be at most {_LARGEST_P:,}, got {p:,}")
        check_windows(self, self.InputTensor, may_be_empty=True)

    def _plan(self, tuning: Tuning) -> list[Launch]:
        return [summing(self, tuning, "lp_pooling", dict(self)["P"])]

    def _gradients(self, at: Site) -> Gradients:
        """dX = sign(X) × Σ dY × (|X| / Y)^(P − 1), over the windows that hold the cell."""
        x, y, shares = (value.cast("FLOAT32") for value in (at.x, at.y, at.dy))
        slopes = sign(x)
        if power := dict(self)["P"] - 1:
            shares = where(y.equals(0), 0, shares / y**power)
            slopes *= cellwise("ELEMENT_WISE_ABS", x) ** power
        return (slopes * self._spread(shares)).cast(self.data_type)


class LpPoolingDesc(_LpPooling):
    """Takes the Lp norm of each window. As P grows, it nears the largest absolute value."""

    operator_type = "LP_POOLING"
    formula = "Y[o] = (Σ |X[o × Stride + k − Start]|^P)^(1/P), for k over the window"

    P: _Power


class LpPooling1Desc(_LpPooling):
    """Like LP_POOLING, with windows that may skip cells."""

    operator_type = "LP_POOLING1"
    formula = "Y[o] = (Σ |X[o × Stride + k × Dilation − Start]|^P)^(1/P), for k over the window"
    differences = (*_LpPooling.differences, _DILATIONS_COUNT)

    Dilations: DilationsField
    P: _Power


class _MaxPooling(_Pooling):
    everyday_names: ClassVar[tuple[str, ...]] = ("max pooling", "max_pool", "maxpool")
    own_types: ClassVar[Mapping[str, tuple[TensorDataType, ...]]] = {
        "OutputIndicesTensor": UNSIGNED_INDEX_TYPES
    }
    starter: ClassVar[str | None] = "pooling/starters/max_pooling.cl"
    formula: ClassVar[str] = "Y[o] = max X[o × Stride + k − Start], for k over the window"
    data_types: ClassVar[tuple[TensorDataType, ...]] = (*FLOAT_TYPES, *INTEGER_TYPES)
    differences: ClassVar[tuple[str, ...]] = _MAX_DIFFERENCES

    InputTensor: _Planes
    OutputTensor: Output

    def _check(self) -> None:
        check_windows(self, self.InputTensor, may_be_empty=False)

    def _plan(self, tuning: Tuning) -> list[Launch]:
        return plan_max_pooling(self, tuning)

    def _gradients(self, at: Site) -> Gradients:
        return apply(MaxPoolingGradDesc, at.x, at.dy, **self._windows)

    def _left_open(self, inputs: Arrays) -> list[Open]:
        return nan_compared(inputs, ())


class MaxPoolingDesc(_MaxPooling):
    """Slides a window over each channel and takes its largest cell. Padding never wins."""

    operator_type = "MAX_POOLING"

    DimensionCount: _Count = 0
    Strides: StridesField
    WindowSize: WindowField
    StartPadding: StartField
    EndPadding: EndField


class MaxPooling1Desc(_MaxPooling):
    """Like MAX_POOLING, and can say which cell won each window. A tie goes to the lowest index."""

    operator_type = "MAX_POOLING1"

    OutputIndicesTensor: _Indices = None
    DimensionCount: _Count = 0
    Strides: StridesField
    WindowSize: WindowField
    StartPadding: StartField
    EndPadding: EndField


class MaxPooling2Desc(MaxPooling1Desc):
    """Like MAX_POOLING1, with windows that may skip cells."""

    operator_type = "MAX_POOLING2"
    formula = "Y[o] = max X[o × Stride + k × Dilation − Start], for k over the window"
    differences = (*_MAX_DIFFERENCES, _DILATIONS_COUNT)

    Dilations: DilationsField


def _forward_fields(desc: GradientDesc) -> dict[str, Any]:
    x, y = (desc.tensors[f"{side}GradientTensor"].Sizes for side in ("Output", "Input"))
    return {name: value for name, value in desc if name not in desc.tensors} | {
        "InputTensor": desc.tensors.get("InputTensor") or TensorDesc.packed(x, desc.data_type),
        "OutputTensor": TensorDesc.packed(y, desc.data_type),
    }


class AveragePoolingGradDesc(_Pooling, GradientDesc):
    """Shares each window's gradient equally among its cells. Where windows overlap, shares add."""

    operator_type = "AVERAGE_POOLING_GRAD"
    starter = "pooling/starters/average_pooling_grad.cl"
    everyday_names = ("avg_pool backward",)
    formula = f"dX[i] = Σ dY[o] / count[o], over the windows o that hold i\n{_COUNT}"
    differences = _AVERAGE_DIFFERENCES

    InputGradientTensor: _Dy
    OutputGradientTensor: _Dx
    DimensionCount: _Count = 0
    Strides: StridesField
    WindowSize: WindowField
    StartPadding: StartField
    EndPadding: EndField
    IncludePadding: _IncludePadding

    def forward(self) -> AveragePoolingDesc:
        return AveragePoolingDesc(**_forward_fields(self))

    def _check(self) -> None:
        spatial = self.InputGradientTensor.rank - 2
        require_one_per_axis(self, spatial, *WINDOW_FIELDS, axis="spatial axis")

    def _check_outputs(self) -> None:
        whole = self.OutputGradientTensor
        check_windows(self, whole, "InputGradientTensor", may_be_empty=self.IncludePadding)

    def _plan(self, tuning: Tuning) -> list[Launch]:
        return plan_average_pooling_grad(self, tuning, self.IncludePadding)

    def output_sizes(self) -> dict[str, Sizes]:
        """The least that has this many windows."""
        batch, channels, *counts = self.InputGradientTensor.Sizes
        axes = zip(counts, pooled_axes(self, self.InputGradientTensor.Sizes), strict=True)
        spatial = (axis.size_for(count) for count, axis in axes)
        return {"OutputGradientTensor": (batch, channels, *spatial)}

    def _terms(self, inputs: Arrays, output: str, cells: Cells) -> Terms:
        return terms.average_gradient(self, *self._sides, inputs, cells)

    def _gradients(self, at: Site) -> Gradients:
        return apply(AveragePoolingDesc, at.dy, IncludePadding=self.IncludePadding, **self._windows)


class MaxPoolingGradDesc(_Pooling, GradientDesc):
    """Gives each window's gradient to its largest cell. A tie gives it all to the lowest index."""

    operator_type = "MAX_POOLING_GRAD"
    why_sized = "like InputTensor"
    starter = "pooling/starters/max_pooling_grad.cl"
    everyday_names = ("max_pool backward", "unpooling")
    formula = "dX[i] = Σ dY[o], over the windows o whose largest cell is X[i]"
    differences = _MAX_DIFFERENCES

    InputTensor: Annotated[Input, Field(description="The forward input, which picks the winners.")]
    InputGradientTensor: _Dy
    OutputGradientTensor: _Dx
    DimensionCount: _Count = 0
    Strides: StridesField
    WindowSize: WindowField
    StartPadding: StartField
    EndPadding: EndField
    Dilations: DilationsField

    def forward(self) -> MaxPooling2Desc:
        return MaxPooling2Desc(**_forward_fields(self))

    def _check(self) -> None:
        check_windows(self, self.InputTensor, "InputGradientTensor", may_be_empty=False)

    def _plan(self, tuning: Tuning) -> list[Launch]:
        return plan_max_pooling_grad(self, tuning)

    def output_sizes(self) -> dict[str, Sizes]:
        return {"OutputGradientTensor": self.InputTensor.Sizes}

    def _terms(self, inputs: Arrays, output: str, cells: Cells) -> Terms:
        return terms.maximum_gradient(self, *self._sides, inputs, cells)

    def _gradients(self, at: Site) -> Gradients:
        """Each window fetches the gradient at its winner, by trying each of its cells in turn."""
        pooling = add_node(MaxPooling2Desc, at.x, OutputIndicesTensor=..., **self._windows)
        winners = pooling.outputs["OutputIndicesTensor"]
        borders = {
            "StartPadding": (0, 0, *self.StartPadding),
            "EndPadding": (0, 0, *self.EndPadding),
        }
        numbers = counting(at.x.count, winners.data_type).reshape(at.x.sizes)
        numbers = apply("PADDING", numbers, PaddingValue=math.inf, **borders)
        padded, fetched = apply("PADDING", at.dy, **borders), Value.filled(0, (), self.data_type)
        for tap in np.ndindex(self.WindowSize):
            axes = zip(tap, pooled_axes(self, at.x.sizes), strict=True)
            spans = [range(k * a.dilation, 2**40, a.stride)[: a.window_count] for k, a in axes]
            spans = [*map(range, at.x.sizes[:2]), *spans]
            fetched = where(take(numbers, spans).equals(winners), take(padded, spans), fetched)
        return None, fetched

    def _left_open(self, inputs: Arrays) -> list[Open]:
        return nan_compared({"InputTensor": inputs["InputTensor"]})
