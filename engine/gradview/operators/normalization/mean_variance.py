"""Normalisation by the input's own mean and variance."""

from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field

from gradview.core.activation import require_fusable
from gradview.core.algebra import sqrt
from gradview.core.axes import draw_axes, draw_sizes, require_axes
from gradview.core.launch import Launch
from gradview.core.operator import (
    OptionalInput,
    Output,
    Sample,
)
from gradview.core.record import CountOf
from gradview.core.scalars import Bool, UInt
from gradview.core.tensor import Sizes
from gradview.core.terms import Arrays, Cells, Terms
from gradview.core.tuning import Tuning
from gradview.core.value import Gradients, Site, apply
from gradview.operators.normalization import plan as plans
from gradview.operators.normalization.base import (
    BIAS,
    FUSED_DRAWS,
    SCALE,
    EpsilonField,
    FusedField,
    Normalization,
    draw_parameter,
    require_broadcast,
)

_AxisCount = Annotated[UInt, CountOf(("Axes",))]
_Axes = Annotated[
    tuple[UInt, ...], Field(description="The axes that a mean is taken over, counted from 0.")
]
_Divides = Annotated[
    Bool, Field(description="Whether to divide by the root after subtracting the mean.")
]
_RESULT = "Y = FusedActivation(Scale × (X − Mean) / √(Variance + Epsilon) + Bias)"
_ROW = np.array([2, 4, 4, 4, 5, 5, 7, 9])
_ROWS = {"InputTensor": np.array([_ROW, 10 * _ROW, _ROW + 1000])}
_PER_CHANNEL: dict[str, Any] = {"ScaleTensor": (1, 3, 1, 1), "BiasTensor": (1, 3, 1, 1)}


class _MeanVariance(Normalization):
    operations_per_cell: ClassVar[int] = 8
    everyday_names: ClassVar[tuple[str, ...]] = (
        "layer norm",
        "instance norm",
        "group norm",
        "standardise",
    )
    differences: ClassVar[tuple[str, ...]] = (
        "DirectML does not name the variance's divisor. Here it is N, not N − 1, as in ONNX.",
        "DirectML leaves the precision of sums open. Here it is float32 for both float types, so "
        "the variance overflows once its squares pass 3.4e38.",
    )

    ScaleTensor: Annotated[OptionalInput, SCALE] = None
    BiasTensor: Annotated[OptionalInput, BIAS] = None
    OutputTensor: Output

    @property
    def _axes(self) -> tuple[int, ...]:
        return tuple(dict(self)["Axes"])

    @property
    def _steps(self) -> tuple[bool, bool]:
        """Whether it subtracts the mean, and whether it divides by the root."""
        return True, dict(self)["NormalizeVariance"]

    @property
    def standardized_axes(self) -> tuple[int, ...] | None:
        return self._axes if all(self._steps) else None

    def _check(self) -> None:
        require_axes(self._axes, self.InputTensor.rank)
        require_fusable(dict(self)["FusedActivation"], self, "FusedActivation")
        require_broadcast(self, *self.inputs)

    def _plan(self, tuning: Tuning) -> list[Launch]:
        fields = dict(self)
        return plans.plan_mean_variance_normalization(
            self, tuning, self._axes, *self._steps, fields["Epsilon"], fields["FusedActivation"]
        )

    @classmethod
    def of_sizes(cls, sizes: Sizes, axes: list[int], **fields: Any) -> Self:
        """Fields of the other versions are left out."""
        every = {"InputTensor": sizes, "Axes": axes, **fields}
        return cls.create(**{name: every[name] for name in every.keys() & cls.model_fields.keys()})

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        has_axes = "Axes" in cls.model_fields
        sizes = draw_sizes(rng) if has_axes else tuple(rng.integers(1, 5, 4).tolist())
        return cls.of_sizes(
            sizes,
            draw_axes(rng, len(sizes)),
            ScaleTensor=draw_parameter(rng, sizes) if rng.integers(3) else None,
            BiasTensor=draw_parameter(rng, sizes) if rng.integers(3) else None,
            **dict.fromkeys(("NormalizeVariance", "UseVariance"), bool(rng.integers(3))),
            Epsilon=rng.choice([1e-5, 0.5]),
            FusedActivation=FUSED_DRAWS[rng.integers(len(FUSED_DRAWS))],
            **dict.fromkeys(("CrossChannel", "UseMean"), bool(rng.integers(2))),
        )

    def _terms(self, inputs: Arrays, output: str, cells: Cells) -> Terms:
        own, *others = self.inputs
        axes = self._axes if any(self._steps) else ()
        return self._reads([own], cells, axes) + self._reads(others, cells)

    def _gradients(self, at: Site) -> Gradients:
        """Every cell also moves its group's mean and variance, and so all the other cells."""
        normal, dy, axes = at.x.cast("FLOAT32"), at.dy.cast("FLOAT32"), self._axes
        scale, (subtracts, divides) = at.node.inputs.get("ScaleTensor"), self._steps
        dx = scaled = dy * scale.cast("FLOAT32") if scale else dy
        if subtracts:
            centring = MeanVarianceNormalization1Desc
            normal = apply(centring, normal, Axes=axes, NormalizeVariance=False)
            dx = scaled - scaled.mean(axes)
        if divides:
            spread = sqrt((normal * normal).mean(axes) + dict(self)["Epsilon"])
            normal /= spread
            dx = (dx - normal * (scaled * normal).mean(axes)) / spread
        by_name = {"InputTensor": dx, "ScaleTensor": dy * normal, "BiasTensor": dy}
        return [
            by_name[name].summed_to(tensor.Sizes).cast(self.data_type)
            for name, tensor in self.inputs.items()
        ]


class MeanVarianceNormalizationDesc(_MeanVariance):
    """Normalises each channel of a picture, or all together, with their own mean and variance."""

    operator_type = "MEAN_VARIANCE_NORMALIZATION"
    ranks = range(4, 5)
    formula = (
        "Mean = Σ X / N and Variance = Σ (X − Mean)² / N, over height and width, "
        f"and with CrossChannel over the channels too\n{_RESULT}"
    )
    differences = (
        *_MeanVariance.differences,
        "DirectML's page wants ScaleTensor and BiasTensor together. Here either may come alone, "
        "as in the later versions.",
    )

    CrossChannel: Annotated[
        Bool, Field(description="Whether a picture's channels share one mean and variance.")
    ]
    NormalizeVariance: _Divides
    Epsilon: EpsilonField
    FusedActivation: FusedField = None

    @property
    def _axes(self) -> tuple[int, ...]:
        return (1, 2, 3) if self.CrossChannel else (2, 3)

    @classmethod
    def samples(cls) -> list[Sample]:
        apart = cls.create(InputTensor=(1, 3, 2, 4), CrossChannel=False)
        x = {"InputTensor": _ROWS["InputTensor"].reshape(apart.InputTensor.Sizes)}
        return [
            Sample("Scaled and shifted channels come out alike", apart, x),
            Sample("Across channels, their differences stay", apart.replace(CrossChannel=True), x),
            Sample(
                "Instance normalisation",
                cls.create(InputTensor=(2, 3, 4, 4), CrossChannel=False, **_PER_CHANNEL),
            ),
        ]


class MeanVarianceNormalization1Desc(_MeanVariance):
    """Normalises with the input's own mean and variance over some axes.

    Layer and instance normalisation are both this operator, with different Axes.
    """

    operator_type = "MEAN_VARIANCE_NORMALIZATION1"
    formula = f"Mean = Σ X / N and Variance = Σ (X − Mean)² / N, over Axes\n{_RESULT}"

    AxisCount: _AxisCount = 0
    Axes: _Axes
    NormalizeVariance: _Divides
    Epsilon: EpsilonField
    FusedActivation: FusedField = None

    @classmethod
    def samples(cls) -> list[Sample]:
        instance = cls.of_sizes(
            (2, 3, 4, 4), [2, 3], FusedActivation={"Type": "RELU"}, **_PER_CHANNEL
        )
        layer = cls.of_sizes((4, 6), [1], ScaleTensor=(1, 6), BiasTensor=(1, 6))
        return [
            Sample("Scaled and shifted rows come out alike", cls.of_sizes((3, 8), [1]), _ROWS),
            Sample("Layer normalisation", layer),
            Sample("Instance normalisation with a fused ReLU", instance),
            Sample(
                "Only subtract the mean", cls.of_sizes((3, 8), [1], NormalizeVariance=False), _ROWS
            ),
        ]


class MeanVarianceNormalization2Desc(_MeanVariance):
    """Like MEAN_VARIANCE_NORMALIZATION1, and can leave the mean in. That is RMS normalisation."""

    operator_type = "MEAN_VARIANCE_NORMALIZATION2"
    everyday_names = ("RMS norm", *_MeanVariance.everyday_names)
    formula = (
        "Mean = UseMean ? Σ X / N : 0, and Variance = Σ (X − Mean)² / N, over Axes\n"
        f"{_RESULT}, with the root only if UseVariance"
    )
    differences = (
        *_MeanVariance.differences,
        "DirectML's page does not describe UseMean. Without it the variance is the mean square "
        "here, since onnxruntime runs RMS normalisation that way.",
    )

    AxisCount: _AxisCount = 0
    Axes: _Axes
    UseMean: Annotated[Bool, Field(description="Whether to subtract the mean, or take it as 0.")]
    UseVariance: _Divides
    Epsilon: EpsilonField
    FusedActivation: FusedField = None

    @property
    def _steps(self) -> tuple[bool, bool]:
        return self.UseMean, self.UseVariance

    @classmethod
    def samples(cls) -> list[Sample]:
        rms = cls.of_sizes((3, 8), [1], UseMean=False)
        return [
            Sample("RMS normalisation undoes a scale, but not a shift", rms, _ROWS),
            Sample(
                "RMS normalisation in a transformer",
                cls.of_sizes((4, 6), [1], UseMean=False, ScaleTensor=(1, 6)),
            ),
            Sample("With the mean, it undoes both", rms.replace(UseMean=True), _ROWS),
        ]
