"""The gradients of batch normalisation."""

from collections.abc import Mapping
from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import Field

from gradview.core.algebra import sqrt
from gradview.core.axes import draw_sizes
from gradview.core.launch import Launch
from gradview.core.operator import (
    GradientDesc,
    Input,
    Output,
    Sample,
)
from gradview.core.rules import require_sizes
from gradview.core.tensor import Sizes, TensorDesc
from gradview.core.terms import Arrays, Cells, Terms
from gradview.core.tuning import Tuning
from gradview.core.value import Site, Value
from gradview.operators.normalization import plan as plans
from gradview.operators.normalization.base import (
    COLUMNS,
    SCALE,
    EpsilonField,
    MeanField,
    Normalization,
    VarianceField,
    draw_parameter,
    require_broadcast,
)
from gradview.operators.normalization.batch import (
    BatchNormalizationDesc,
    BatchNormalizationTrainingDesc,
)


class _BatchGradient(Normalization, GradientDesc):
    # Whether the mean and the variance are the batch's own, and so move with X.
    is_training: ClassVar[bool]

    InputTensor: Annotated[Input, Field(description="The input of the forward pass.")]
    InputGradientTensor: Annotated[Input, Field(description="The forward output's gradient, dY.")]
    MeanTensor: MeanField
    VarianceTensor: VarianceField
    ScaleTensor: Annotated[Input, SCALE]
    OutputGradientTensor: Annotated[Output, Field(description="The forward input's gradient, dX.")]
    OutputScaleGradientTensor: Annotated[
        Output, Field(description="dScale, summed over the cells that share a scale.")
    ]
    OutputBiasGradientTensor: Annotated[
        Output, Field(description="dBias, summed over the cells that share a bias.")
    ]
    Epsilon: EpsilonField

    def _check(self) -> None:
        require_sizes(self, "InputGradientTensor", self.InputTensor.Sizes, "like InputTensor")
        require_broadcast(self, "MeanTensor")
        for name in ("VarianceTensor", "ScaleTensor"):
            require_sizes(self, name, self.MeanTensor.Sizes, "like MeanTensor")

    def _check_outputs(self) -> None:
        for name, sizes in self.output_sizes().items():
            like = "InputTensor" if name == "OutputGradientTensor" else "MeanTensor"
            require_sizes(self, name, sizes, f"like {like}")

    def output_sizes(self) -> dict[str, Sizes]:
        shared = dict.fromkeys(self.outputs, self.MeanTensor.Sizes)
        return shared | {"OutputGradientTensor": self.InputTensor.Sizes}

    def _terms(self, inputs: Arrays, output: str, cells: Cells) -> Terms:
        x, dy, mean, variance, scale = self.inputs
        if output == "OutputBiasGradientTensor":
            return self._reads([dy], cells, self._shared_axes)
        group = self._reads([x, dy, mean, variance], cells, self._shared_axes)
        if output == "OutputScaleGradientTensor":
            return group
        own = group if self.is_training else self._reads([dy, variance], cells)
        return own + self._reads([scale], cells)

    def _expansion(self, at: Site) -> Mapping[str, Value]:
        (x, dy, mean, variance, scale), axes = at.inputs, self._shared_axes
        spread = sqrt(variance + self.Epsilon)
        normal = (x - mean) / spread
        dscale, dbias = (dy * normal).sum(axes), dy.sum(axes)
        if self.is_training:
            dy = dy - (dbias + normal * dscale) * (mean.count / x.count)
        return dict(zip(self.outputs, (dy * scale / spread, dscale, dbias), strict=True))

    def _plan(self, tuning: Tuning) -> list[Launch]:
        return plans.plan_batch_gradient(
            self, tuning, self._shared_axes, self.Epsilon, self.is_training
        )

    @classmethod
    def of_sizes(cls, sizes: Sizes, parameters: Sizes, epsilon: float = 1e-5) -> Self:
        shared = dict.fromkeys(("MeanTensor", "VarianceTensor", "ScaleTensor"), parameters)
        return cls.create(InputTensor=sizes, InputGradientTensor=sizes, **shared, Epsilon=epsilon)

    @classmethod
    def samples(cls) -> list[Sample]:
        columns = COLUMNS | {"InputGradientTensor": [[1, 5, 2], [2, 0, -2], [3, 10, 4], [6, 0, 0]]}
        return [
            Sample("One feature per column", cls.of_sizes((4, 3), (1, 3), 0), columns),
            Sample("Per channel", cls.of_sizes((2, 3, 4, 4), (1, 3, 1, 1))),
        ]

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        sizes = draw_sizes(rng)
        return cls.of_sizes(
            sizes, draw_parameter(rng, sizes), rng.choice([0, 1e-5, 0.5][cls.is_training :])
        )


class BatchNormalizationGradDesc(_BatchGradient):
    """The gradients of batch normalisation's input, scale and bias.

    The mean and the variance count as constants, as in PyTorch's eval mode.
    """

    operator_type = "BATCH_NORMALIZATION_GRAD"
    everyday_names = ("batch norm backward",)
    formula = (
        "dX = dY × Scale / √(Variance + Epsilon)\n"
        "dScale = Σ dY × (X − Mean) / √(Variance + Epsilon)\n"
        "dBias = Σ dY"
    )
    is_training = False
    operations_per_cell = 6

    Epsilon: EpsilonField = 0.0  # DxDispatch models may leave it out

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


class BatchNormalizationTrainingGradDesc(_BatchGradient):
    """The gradients of batch normalisation during training.

    The mean and the variance must be those that the forward pass gave. They move with the input.
    """

    operator_type = "BATCH_NORMALIZATION_TRAINING_GRAD"
    everyday_names = ("batch norm backward",)
    formula = (
        "Z = (X − Mean) / √(Variance + Epsilon), dScale = Σ dY × Z, and dBias = Σ dY\n"
        "dX = (dY − dBias / N − Z × dScale / N) × Scale / √(Variance + Epsilon)"
    )
    is_training = True
    operations_per_cell = 12

    def forward(self) -> BatchNormalizationTrainingDesc:
        return BatchNormalizationTrainingDesc.create(
            InputTensor=self.InputTensor,
            ScaleTensor=self.ScaleTensor,
            BiasTensor=self.ScaleTensor.Sizes,
            Epsilon=self.Epsilon,
        )
