"""Normalisation."""

from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field

from gradview.core.activation import Activation, refuse_fused_clip
from gradview.core.axes import collapsed, draw_axes, draw_sizes, require_axes
from gradview.core.launch import Launch
from gradview.core.operator import (
    GradientDesc,
    Input,
    OperatorDesc,
    OptionalInput,
    Output,
    Sample,
)
from gradview.core.record import CountOf
from gradview.core.rules import require_sizes
from gradview.core.scalars import Bool, FiniteFloat, UInt
from gradview.core.tensor import Array, TensorDesc
from gradview.core.tuning import Tuning
from gradview.operators.normalization import plan as plans

__all__ = [
    "BatchNormalizationDesc",
    "BatchNormalizationGradDesc",
    "MeanVarianceNormalization1Desc",
]

_Sizes = tuple[int, ...]
_SHARED = "A size of 1 shares one value along that axis."
_Mean = Annotated[Input, Field(description=f"Subtracted from the input. {_SHARED}")]
_Variance = Annotated[Input, Field(description=f"Its root divides the input. {_SHARED}")]
_SCALE = Field(description=f"Multiplies the normalised value. {_SHARED}")
_BIAS = Field(description=f"Added after the scale. {_SHARED}")
_Epsilon = Annotated[
    FiniteFloat, Field(description="Added to the variance, so that nothing is divided by zero.")
]
_Fused = Annotated[Activation | None, Field(description="Applied last, in the same kernel.")]

_FUSED_DRAWS = (None, {"Type": "RELU"}, {"Type": "ELU", "Alpha": 0.5})
_COLUMNS = {
    "InputTensor": [[1, 10, -4], [3, 30, 0], [1, 30, 0], [3, 10, -4]],
    "MeanTensor": [[2, 20, -2]],
    "VarianceTensor": [[1, 100, 4]],
    "ScaleTensor": [[1, 2, 3]],
}


def _require_broadcast(desc: OperatorDesc, *names: str) -> None:
    full = desc.tensors["InputTensor"].Sizes
    for name in names:
        if tensor := desc.tensors.get(name):
            ones = [axis for axis, size in enumerate(tensor.Sizes) if size == 1]
            why = "(on each axis, 1 or InputTensor's size)"
            require_sizes(desc, name, collapsed(full, ones), why)


def _draw_parameter(rng: np.random.Generator, sizes: _Sizes) -> _Sizes:
    return collapsed(sizes, draw_axes(rng, len(sizes), fewest=0))


class _WithVariance(OperatorDesc):
    def _meaningful(self, name: str, values: Array) -> Array:
        return np.abs(values) if name == "VarianceTensor" else values


class BatchNormalizationDesc(_WithVariance):
    """Normalises with a mean and a variance that are given, as a trained network does."""

    operator_type = "BATCH_NORMALIZATION"
    formula = "Y = FusedActivation(Scale × (X − Mean) / √(Variance + Epsilon) + Bias)"

    InputTensor: Input
    MeanTensor: _Mean
    VarianceTensor: _Variance
    ScaleTensor: Annotated[Input, _SCALE]
    BiasTensor: Annotated[Input, _BIAS]
    OutputTensor: Output
    Spatial: Annotated[Bool, Field(description="Has no effect, here or in DirectML.")]
    Epsilon: _Epsilon
    FusedActivation: _Fused = None

    def _check(self) -> None:
        refuse_fused_clip(self.FusedActivation, "FusedActivation")
        _require_broadcast(self, *self.inputs)
        require_sizes(self, "OutputTensor", self.InputTensor.Sizes, "like InputTensor")

    def _plan(self, tuning: Tuning) -> list[Launch]:
        return plans.plan_batch_normalization(self, tuning, self.Epsilon, self.FusedActivation)

    @classmethod
    def of_sizes(cls, sizes: _Sizes, parameters: _Sizes, **fields: Any) -> Self:
        names = ("MeanTensor", "VarianceTensor", "ScaleTensor", "BiasTensor")
        usual = dict.fromkeys(names, parameters) | {"Spatial": True, "Epsilon": 1e-5}
        return cls.from_sizes(InputTensor=sizes, OutputTensor=sizes, **(usual | fields))

    @classmethod
    def samples(cls) -> list[Sample]:
        columns = _COLUMNS | {"BiasTensor": [[0, 0, 5]]}
        maps = (2, 3, 4, 4), (1, 3, 1, 1)
        return [
            Sample("One feature per column", cls.of_sizes((4, 3), (1, 3), Epsilon=0), columns),
            Sample("Per channel", cls.of_sizes(*maps)),
            Sample("With a fused ReLU", cls.of_sizes(*maps, FusedActivation={"Type": "RELU"})),
        ]

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        sizes = draw_sizes(rng)
        return cls.of_sizes(
            sizes,
            _draw_parameter(rng, sizes),
            VarianceTensor=_draw_parameter(rng, sizes),
            BiasTensor=_draw_parameter(rng, sizes),
            Spatial=bool(rng.integers(2)),
            Epsilon=rng.choice([0, 1e-5, 0.5]),
            FusedActivation=_FUSED_DRAWS[rng.integers(len(_FUSED_DRAWS))],
        )


class BatchNormalizationGradDesc(_WithVariance, GradientDesc):
    """The gradients of batch normalisation's input, scale and bias.

    The mean and the variance count as constants, as in PyTorch's eval mode.
    """

    operator_type = "BATCH_NORMALIZATION_GRAD"
    formula = (
        "dX = dY × Scale / √(Variance + Epsilon)\n"
        "dScale = Σ dY × (X − Mean) / √(Variance + Epsilon)\n"
        "dBias = Σ dY"
    )

    InputTensor: Annotated[Input, Field(description="The input of the forward pass.")]
    InputGradientTensor: Annotated[Input, Field(description="The forward output's gradient, dY.")]
    MeanTensor: _Mean
    VarianceTensor: _Variance
    ScaleTensor: Annotated[Input, _SCALE]
    OutputGradientTensor: Annotated[Output, Field(description="The forward input's gradient, dX.")]
    OutputScaleGradientTensor: Annotated[
        Output, Field(description="dScale, summed over the cells that share a scale.")
    ]
    OutputBiasGradientTensor: Annotated[
        Output, Field(description="dBias, summed over the cells that share a bias.")
    ]
    Epsilon: _Epsilon = 0.0  # DxDispatch models may leave it out

    def _check(self) -> None:
        full, shared = self.InputTensor.Sizes, self.MeanTensor.Sizes
        require_sizes(self, "InputGradientTensor", full, "like InputTensor")
        _require_broadcast(self, "MeanTensor")
        for name in ("Variance", "Scale", "OutputScaleGradient", "OutputBiasGradient"):
            require_sizes(self, f"{name}Tensor", shared, "like MeanTensor")
        require_sizes(self, "OutputGradientTensor", full, "like InputTensor")

    def _plan(self, tuning: Tuning) -> list[Launch]:
        return plans.plan_batch_normalization_grad(self, tuning, self.Epsilon)

    def forward(self) -> BatchNormalizationDesc:
        return BatchNormalizationDesc(
            InputTensor=self.InputTensor,
            MeanTensor=self.MeanTensor,
            VarianceTensor=self.VarianceTensor,
            ScaleTensor=self.ScaleTensor,
            BiasTensor=TensorDesc.packed(self.ScaleTensor.Sizes, self.data_type),
            OutputTensor=TensorDesc.packed(self.InputTensor.Sizes, self.data_type),
            Spatial=True,
            Epsilon=self.Epsilon,
        )

    @classmethod
    def of_sizes(cls, sizes: _Sizes, parameters: _Sizes, epsilon: float = 1e-5) -> Self:
        full = ("Input", "InputGradient", "OutputGradient")
        shared = ("Mean", "Variance", "Scale", "OutputScaleGradient", "OutputBiasGradient")
        tensors = {f"{name}Tensor": sizes if name in full else parameters for name in full + shared}
        return cls.from_sizes(**tensors, Epsilon=epsilon)

    @classmethod
    def samples(cls) -> list[Sample]:
        columns = _COLUMNS | {"InputGradientTensor": [[1, 5, 2], [2, 0, -2], [3, 10, 4], [6, 0, 0]]}
        return [
            Sample("One feature per column", cls.of_sizes((4, 3), (1, 3), 0), columns),
            Sample("Per channel", cls.of_sizes((2, 3, 4, 4), (1, 3, 1, 1))),
        ]

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        sizes = draw_sizes(rng)
        return cls.of_sizes(sizes, _draw_parameter(rng, sizes), rng.choice([0, 1e-5, 0.5]))


class MeanVarianceNormalization1Desc(OperatorDesc):
    """Normalises with the input's own mean and variance over some axes.

    Layer and instance normalisation are both this operator, with different Axes.
    """

    operator_type = "MEAN_VARIANCE_NORMALIZATION1"
    formula = (
        "Mean = Σ X / N and Variance = Σ (X − Mean)² / N, over Axes\n"
        "Y = FusedActivation(Scale × (X − Mean) / √(Variance + Epsilon) + Bias)"
    )
    differences = (
        "DirectML does not name the variance's divisor. Here it is N, not N − 1, as in ONNX.",
        "DirectML leaves the precision of sums open. Here it is float32 for both float types, so "
        "the variance overflows once its squares pass 3.4e38.",
    )

    InputTensor: Input
    ScaleTensor: Annotated[OptionalInput, _SCALE] = None
    BiasTensor: Annotated[OptionalInput, _BIAS] = None
    OutputTensor: Output
    AxisCount: Annotated[UInt, CountOf(("Axes",))] = 0
    Axes: Annotated[
        tuple[UInt, ...], Field(description="The axes that a mean is taken over, counted from 0.")
    ]
    NormalizeVariance: Annotated[
        Bool, Field(description="Whether to divide by the root after subtracting the mean.")
    ]
    Epsilon: _Epsilon
    FusedActivation: _Fused = None

    def _check(self) -> None:
        require_axes(self.Axes, self.InputTensor.rank)
        refuse_fused_clip(self.FusedActivation, "FusedActivation")
        _require_broadcast(self, *self.inputs)
        require_sizes(self, "OutputTensor", self.InputTensor.Sizes, "like InputTensor")

    def _plan(self, tuning: Tuning) -> list[Launch]:
        return plans.plan_mean_variance_normalization(
            self, tuning, self.Axes, self.NormalizeVariance, self.Epsilon, self.FusedActivation
        )

    @classmethod
    def of_sizes(cls, sizes: _Sizes, axes: list[int], **fields: Any) -> Self:
        usual = {"NormalizeVariance": True, "Epsilon": 1e-5}
        return cls.from_sizes(InputTensor=sizes, OutputTensor=sizes, Axes=axes, **(usual | fields))

    @classmethod
    def samples(cls) -> list[Sample]:
        row = np.array([2, 4, 4, 4, 5, 5, 7, 9])
        rows = {"InputTensor": np.array([row, 10 * row, row + 1000])}
        channel = (1, 3, 1, 1)
        instance = cls.of_sizes(
            (2, 3, 4, 4),
            [2, 3],
            ScaleTensor=channel,
            BiasTensor=channel,
            FusedActivation={"Type": "RELU"},
        )
        layer = cls.of_sizes((4, 6), [1], ScaleTensor=(1, 6), BiasTensor=(1, 6))
        return [
            Sample("Scaled and shifted rows come out alike", cls.of_sizes((3, 8), [1]), rows),
            Sample("Layer normalisation", layer),
            Sample("Instance normalisation with a fused ReLU", instance),
            Sample(
                "Only subtract the mean", cls.of_sizes((3, 8), [1], NormalizeVariance=False), rows
            ),
        ]

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        sizes = draw_sizes(rng)
        return cls.of_sizes(
            sizes,
            draw_axes(rng, len(sizes)),
            ScaleTensor=_draw_parameter(rng, sizes) if rng.integers(3) else None,
            BiasTensor=_draw_parameter(rng, sizes) if rng.integers(3) else None,
            NormalizeVariance=bool(rng.integers(3)),
            Epsilon=rng.choice([1e-5, 0.5]),
            FusedActivation=_FUSED_DRAWS[rng.integers(len(_FUSED_DRAWS))],
        )
