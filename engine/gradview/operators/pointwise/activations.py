"""Activations."""

from typing import ClassVar

import numpy as np

from gradview.core.activation import parameters_of
from gradview.core.enums import FLOAT_TYPES, TensorDataType
from gradview.core.launch import Launch
from gradview.core.operator import GradientDesc, Input, Output, Sample
from gradview.core.scalars import Float
from gradview.core.tensor import TensorDesc
from gradview.core.tuning import Tuning
from gradview.operators.pointwise.base import Pointwise
from gradview.operators.pointwise.plan import plan_pointwise

__all__ = [
    "ActivationEluDesc",
    "ActivationIdentityDesc",
    "ActivationLeakyReluDesc",
    "ActivationLinearDesc",
    "ActivationReluDesc",
    "ActivationReluGradDesc",
    "ActivationSigmoidDesc",
    "ActivationTanhDesc",
]

_RELU_TYPES = (*FLOAT_TYPES, TensorDataType.INT8, TensorDataType.INT16, TensorDataType.INT32)


class _Activation(Pointwise):
    """`fused_function` is in pointwise/activation.cl. It takes the cell, then the parameters."""

    fused_function: ClassVar[str]

    InputTensor: Input
    OutputTensor: Output

    def _plan(self, tuning: Tuning) -> list[Launch]:
        parameters = [getattr(self, name) for name in parameters_of(type(self))]
        arguments = ", ".join(["a", *(f"p[{index}]" for index in range(len(parameters)))])
        return plan_pointwise(
            self,
            tuning,
            ["pointwise/activation.cl"],
            f"{self.fused_function}({arguments})",
            parameters,
        )


class ActivationIdentityDesc(_Activation):
    """Copies its input."""

    operator_type = "ACTIVATION_IDENTITY"
    formula = "Y = X"
    fused_function = "identity"


class ActivationLinearDesc(_Activation):
    """Scales and shifts every cell. It is not a dense layer; that is GEMM."""

    operator_type = "ACTIVATION_LINEAR"
    formula = "Y = Alpha × X + Beta"
    fused_function = "linear"
    settings = ({"Alpha": 2, "Beta": 1}, {"Alpha": -0.3, "Beta": 0.7})

    Alpha: Float
    Beta: Float


class ActivationReluDesc(_Activation):
    """Replaces negative values by zero."""

    operator_type = "ACTIVATION_RELU"
    formula = "Y = max(0, X)"
    fused_function = "relu"
    data_types = _RELU_TYPES
    differences = ("DirectML leaves NaN open. Here it stays NaN, as in ONNX.",)


class ActivationLeakyReluDesc(_Activation):
    """Like ReLU, but a negative value keeps a small slope. Alpha is usually 0.01."""

    operator_type = "ACTIVATION_LEAKY_RELU"
    formula = "Y = X ≥ 0 ? X : Alpha × X"
    fused_function = "leaky_relu"
    settings = ({"Alpha": 0.25}, {"Alpha": 0.01})

    Alpha: Float


class ActivationEluDesc(_Activation):
    """Like ReLU, but negative values level off smoothly at −Alpha. Alpha is usually 1."""

    operator_type = "ACTIVATION_ELU"
    formula = "Y = X ≥ 0 ? X : Alpha × (exp(X) − 1)"
    fused_function = "elu"
    settings = ({"Alpha": 1}, {"Alpha": 0.3})

    Alpha: Float


class ActivationSigmoidDesc(_Activation):
    """Squashes values to between 0 and 1."""

    operator_type = "ACTIVATION_SIGMOID"
    formula = "Y = 1 / (1 + exp(−X))"
    fused_function = "sigmoid"


class ActivationTanhDesc(_Activation):
    """Squashes values to between −1 and 1."""

    operator_type = "ACTIVATION_TANH"
    formula = "Y = tanh(X)"
    fused_function = "tanh"


class ActivationReluGradDesc(Pointwise, GradientDesc):
    """Passes the gradient where the forward input was above zero, and writes 0 elsewhere."""

    operator_type = "ACTIVATION_RELU_GRAD"
    formula = "dX = X > 0 ? dY : 0"
    data_types = _RELU_TYPES
    runs_in_place = False

    InputTensor: Input
    InputGradientTensor: Input
    OutputGradientTensor: Output

    def _plan(self, tuning: Tuning) -> list[Launch]:
        return plan_pointwise(self, tuning, ["pointwise/activation.cl"], "relu_grad(a, b)")

    def forward(self) -> ActivationReluDesc:
        output = TensorDesc.packed(self.InputTensor.Sizes, self.InputTensor.DataType)
        return ActivationReluDesc(InputTensor=self.InputTensor, OutputTensor=output)

    @classmethod
    def samples(cls) -> list[Sample]:
        nan, inf = np.nan, np.inf
        gate = {
            "InputTensor": [[2, -1, 0, 3, -4], [-2, 1, 5, -3, 2], [4, -5, -1, 1, -2]],
            "InputGradientTensor": [[1, 2, 3, 4, 5], [-1, -2, -3, -4, -5], [6, 7, 8, 9, 10]],
        }
        edges = {
            "InputTensor": [[-1, 0, 2, nan, inf], [-1, -1, 1, 1, -inf]],
            "InputGradientTensor": [[5, 5, 5, 5, 5], [inf, nan, inf, nan, 5]],
        }
        dead = {
            "InputTensor": [
                [1, -2, 3, -1, 0, 2],
                [-1, -3, 2, 2, -2, 1],
                [2, -1, -1, -2, -4, 3],
                [3, -4, 1, -1, -1, -2],
            ],
            "InputGradientTensor": np.arange(1, 25).reshape(4, 6),
        }
        return [
            Sample("ReLU as a gate", cls.of_sizes(3, 5), gate),
            Sample("Zero, NaN and infinity", cls.of_sizes(2, 5), edges),
            Sample("Dead units", cls.of_sizes(4, 6), dead),
            *super().samples()[1:],
        ]
