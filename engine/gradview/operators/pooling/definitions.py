"""Pooling."""

import contextlib
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field

from gradview.core.enums import FLOAT_TYPES, INTEGER_TYPES, TensorDataType
from gradview.core.errors import DescriptorError
from gradview.core.launch import Launch
from gradview.core.operator import (
    GradientDesc,
    Input,
    OperatorDesc,
    OptionalOutput,
    Output,
    Sample,
    tensor_roles,
)
from gradview.core.record import CountOf
from gradview.core.rules import require_sizes
from gradview.core.scalars import Bool, Size, UInt
from gradview.core.tensor import TensorDesc
from gradview.core.tuning import Tuning
from gradview.operators.pooling.plan import plan_max_pooling, plan_max_pooling_grad, summing
from gradview.operators.pooling.windows import WINDOW_FIELDS, check_windows, pooled_sizes

__all__ = [
    "AveragePoolingDesc",
    "AveragePoolingGradDesc",
    "LpPoolingDesc",
    "MaxPooling1Desc",
    "MaxPooling2Desc",
    "MaxPoolingDesc",
    "MaxPoolingGradDesc",
]

_Planes = Annotated[Input, Field(description="Batch, channels, then two or three spatial axes.")]
_Indices = Annotated[
    OptionalOutput,
    Field(description="Each winner's number in the whole input, batch and channel included."),
]
_Dy = Annotated[Input, Field(description="The gradient of the pooled tensor: one per window.")]
_Dx = Annotated[Output, Field(description="The gradient of the tensor that was pooled.")]
_Count = Annotated[UInt, CountOf(WINDOW_FIELDS)]
_Strides = Annotated[tuple[Size, ...], Field(description="How far the window moves at each step.")]
_Window = Annotated[tuple[Size, ...], Field(description="The window's cells on each spatial axis.")]
_Start = Annotated[tuple[UInt, ...], Field(description="Cells of padding before the input.")]
_End = Annotated[tuple[UInt, ...], Field(description="Cells of padding after the input.")]
_Dilations = Annotated[
    tuple[Size, ...], Field(description="The distance between the window's cells; 1 is dense.")
]
_IncludePadding = Annotated[
    Bool, Field(description="Divides by the whole window's size, and not by its real cells.")
]

_MAX_DIFFERENCES = (
    "DirectML leaves NaN open. Here a window's first NaN wins, as NaN does in ELEMENT_WISE_MAX.",
    "DirectML leaves open a window that holds only padding. Here it is refused.",
)
_AVERAGE_DIFFERENCES = (
    "DirectML leaves open a window that holds only padding. "
    "Here it needs IncludePadding, since it would be 0 / 0 without.",
)
_INDEX_TYPES = (TensorDataType.UINT32, TensorDataType.UINT64)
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
    ranks: ClassVar[range] = range(4, 6)

    @classmethod
    def _over(cls, sizes: tuple[int, ...], window: tuple[int, ...], **changes: Any) -> Self:
        """Tiles of `window` over an input of `sizes`. Fields of other operators are left out."""
        zeros, ones = (0,) * len(window), (1,) * len(window)
        fields = {"Strides": window, "WindowSize": window, "StartPadding": zeros}
        fields |= {"EndPadding": zeros, "Dilations": ones}
        every: dict[str, Any] = {**fields, "IncludePadding": False, "P": 2, **changes}
        own = {name: value for name, value in every.items() if name in cls.model_fields}
        pooled = pooled_sizes(own, sizes)
        tensors = {
            "InputTensor": sizes,
            "OutputTensor": pooled,
            "InputGradientTensor": pooled,
            "OutputGradientTensor": sizes,
        }
        if "OutputIndicesTensor" in cls.model_fields and (kind := every.get("indices", "UINT32")):
            own["OutputIndicesTensor"] = TensorDesc.packed(pooled, kind)
        return cls.from_sizes(**own, **{n: t for n, t in tensors.items() if n in tensor_roles(cls)})

    @classmethod
    def samples(cls) -> list[Sample]:
        return [
            Sample(name, cls._over(sizes, window, **changes))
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
                return cls._over(
                    (*rng.integers(1, 3, 2).tolist(), *per_axis(1, 2, 3, 5, 24 // axes - 1)),
                    per_axis(1, 2, 3, 4),
                    Strides=per_axis(1, 1, 2, 3),
                    StartPadding=per_axis(0, 0, 1, 2),
                    EndPadding=per_axis(0, 0, 1, 2),
                    Dilations=per_axis(1, 1, 2, 3),
                    IncludePadding=rng.random() < 0.5,
                    P=int(rng.choice([1, 2, 2, 3, 4, 9])),
                    indices=[None, *_INDEX_TYPES][rng.integers(3)],
                )


class AveragePoolingDesc(_Pooling):
    """Slides a window over each channel and takes the mean of its cells."""

    operator_type = "AVERAGE_POOLING"
    formula = (
        "Y[o] = Σ X[o × Stride + k − Start] / count, for k over the window\n"
        "count = IncludePadding ? the window's size : its real cells"
    )
    differences = _AVERAGE_DIFFERENCES

    InputTensor: _Planes
    OutputTensor: Output
    DimensionCount: _Count = 0
    Strides: _Strides
    WindowSize: _Window
    StartPadding: _Start
    EndPadding: _End
    IncludePadding: _IncludePadding

    def _check(self) -> None:
        check_windows(self, self.InputTensor, "OutputTensor", may_be_empty=self.IncludePadding)

    def _plan(self, tuning: Tuning) -> list[Launch]:
        return [summing(self, tuning, "average_pooling", self.IncludePadding)]


class LpPoolingDesc(_Pooling):
    """Takes the Lp norm of each window. As P grows, it nears the largest absolute value."""

    operator_type = "LP_POOLING"
    formula = "Y[o] = (Σ |X[o × Stride + k − Start]|^P)^(1/P), for k over the window"
    differences = (
        "DirectML's formula has no absolute value, which leaves odd P open. "
        "Here it has one, as in ONNX.",
    )

    InputTensor: _Planes
    OutputTensor: Output
    DimensionCount: _Count = 0
    Strides: _Strides
    WindowSize: _Window
    StartPadding: _Start
    EndPadding: _End
    P: Annotated[Size, Field(description="The power: 1 adds sizes, 2 gives a vector's length.")]

    def _check(self) -> None:
        if self.P > _LARGEST_P:
            raise DescriptorError("P", f"must be at most {_LARGEST_P:,}, got {self.P:,}")
        check_windows(self, self.InputTensor, "OutputTensor", may_be_empty=True)

    def _plan(self, tuning: Tuning) -> list[Launch]:
        return [summing(self, tuning, "lp_pooling", self.P)]


class _MaxPooling(_Pooling):
    formula: ClassVar[str] = "Y[o] = max X[o × Stride + k − Start], for k over the window"
    data_types: ClassVar[tuple[TensorDataType, ...]] = (*FLOAT_TYPES, *INTEGER_TYPES)
    differences: ClassVar[tuple[str, ...]] = _MAX_DIFFERENCES

    InputTensor: _Planes
    OutputTensor: Output

    def _own_types(self) -> dict[str, tuple[TensorDataType, ...]]:
        return {"OutputIndicesTensor": _INDEX_TYPES}

    def _check(self) -> None:
        check_windows(self, self.InputTensor, *self.outputs, may_be_empty=False)

    def _plan(self, tuning: Tuning) -> list[Launch]:
        return plan_max_pooling(self, tuning)


class MaxPoolingDesc(_MaxPooling):
    """Slides a window over each channel and takes its largest cell. Padding never wins."""

    operator_type = "MAX_POOLING"

    DimensionCount: _Count = 0
    Strides: _Strides
    WindowSize: _Window
    StartPadding: _Start
    EndPadding: _End


class MaxPooling1Desc(_MaxPooling):
    """Like MAX_POOLING, and can say which cell won each window. A tie goes to the lowest index."""

    operator_type = "MAX_POOLING1"

    OutputIndicesTensor: _Indices = None
    DimensionCount: _Count = 0
    Strides: _Strides
    WindowSize: _Window
    StartPadding: _Start
    EndPadding: _End


class MaxPooling2Desc(MaxPooling1Desc):
    """Like MAX_POOLING1, with windows that may skip cells."""

    operator_type = "MAX_POOLING2"
    formula = "Y[o] = max X[o × Stride + k × Dilation − Start], for k over the window"
    differences = (
        *_MAX_DIFFERENCES,
        "DirectML's page leaves Dilations out of the output's size. "
        "Here they count, as in DirectMLX and ONNX.",
    )

    Dilations: _Dilations


def _forward_fields(desc: GradientDesc) -> dict[str, Any]:
    x, y = (desc.tensors[f"{side}GradientTensor"].Sizes for side in ("Output", "Input"))
    return {name: value for name, value in desc if name not in desc.tensors} | {
        "InputTensor": desc.tensors.get("InputTensor") or TensorDesc.packed(x, desc.data_type),
        "OutputTensor": TensorDesc.packed(y, desc.data_type),
    }


class AveragePoolingGradDesc(_Pooling, GradientDesc):
    """Shares each window's gradient equally among its cells. Where windows overlap, shares add."""

    operator_type = "AVERAGE_POOLING_GRAD"
    formula = (
        "dX[i] = Σ dY[o] / count[o], over the windows o that hold i\n"
        "count = IncludePadding ? the window's size : its real cells"
    )
    differences = _AVERAGE_DIFFERENCES

    InputGradientTensor: _Dy
    OutputGradientTensor: _Dx
    DimensionCount: _Count = 0
    Strides: _Strides
    WindowSize: _Window
    StartPadding: _Start
    EndPadding: _End
    IncludePadding: _IncludePadding

    def forward(self) -> AveragePoolingDesc:
        return AveragePoolingDesc(**_forward_fields(self))

    def _check(self) -> None:
        whole = self.OutputGradientTensor
        check_windows(self, whole, "InputGradientTensor", may_be_empty=self.IncludePadding)

    def _plan(self, tuning: Tuning) -> list[Launch]:
        return [summing(self, tuning, "average_pooling_grad", self.IncludePadding)]


class MaxPoolingGradDesc(_Pooling, GradientDesc):
    """Gives each window's gradient to its largest cell. A tie gives it all to the lowest index."""

    operator_type = "MAX_POOLING_GRAD"
    formula = "dX[i] = Σ dY[o], over the windows o whose largest cell is X[i]"
    differences = _MAX_DIFFERENCES

    InputTensor: Annotated[Input, Field(description="The forward input, which picks the winners.")]
    InputGradientTensor: _Dy
    OutputGradientTensor: _Dx
    DimensionCount: _Count = 0
    Strides: _Strides
    WindowSize: _Window
    StartPadding: _Start
    EndPadding: _End
    Dilations: _Dilations

    def forward(self) -> MaxPooling2Desc:
        return MaxPooling2Desc(**_forward_fields(self))

    def _check(self) -> None:
        check_windows(self, self.InputTensor, "InputGradientTensor", may_be_empty=False)
        require_sizes(self, "OutputGradientTensor", self.InputTensor.Sizes, "like InputTensor")

    def _plan(self, tuning: Tuning) -> list[Launch]:
        return plan_max_pooling_grad(self, tuning)
