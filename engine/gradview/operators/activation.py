"""Activations and their gradients."""

from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from gradview.calls import DeviceChoice, run_one, tensor_like
from gradview.descriptors.operator import (
    GradientDesc,
    Input,
    OperatorDesc,
    Output,
    Sample,
    tensor_roles,
)
from gradview.descriptors.rules import require_same_sizes
from gradview.descriptors.tensor import Array, TensorDesc
from gradview.planning.launch import Launch, Tuning
from gradview.planning.pointwise import plan_pointwise

__all__ = ["ActivationReluDesc", "ActivationReluGradDesc", "relu", "relu_grad"]


class _Activation(OperatorDesc):
    """Tensors of one size, and a function of `activation.cl` applied cell by cell."""

    _function: ClassVar[str]

    @classmethod
    def _of_sizes(cls, *sizes: int) -> Self:
        return cls.model_validate(dict.fromkeys(tensor_roles(cls), TensorDesc.packed(sizes)))

    @classmethod
    def samples(cls) -> list[Sample]:
        return [
            Sample("A small matrix", cls._of_sizes(4, 6)),
            Sample("A batch of feature maps", cls._of_sizes(2, 3, 8, 8)),
            Sample("Rank 8", cls._of_sizes(2, 1, 2, 1, 2, 2, 3, 4)),
        ]

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        rank = rng.choice(cls.ranks)
        return cls._of_sizes(*rng.integers(1, 1 + int(2000 ** (1 / rank)), rank, endpoint=True))

    def _check(self) -> None:
        require_same_sizes(self)

    def _plan(self, tuning: Tuning) -> list[Launch]:
        return plan_pointwise(self, "activation.cl", self._function)


class ActivationReluDesc(_Activation):
    """Replaces negative values by zero. NaN stays NaN."""

    operator_type = "ACTIVATION_RELU"
    formula = "Y = max(0, X)"
    runs_in_place = True
    _function = "relu"

    InputTensor: Input
    OutputTensor: Output


class ActivationReluGradDesc(_Activation, GradientDesc):
    """Passes the gradient where the forward input was above zero, and writes 0 elsewhere."""

    operator_type = "ACTIVATION_RELU_GRAD"
    formula = "dX = X > 0 ? dY : 0"
    _function = "relu_grad"

    InputTensor: Input
    InputGradientTensor: Input
    OutputGradientTensor: Output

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
            Sample("ReLU as a gate", cls._of_sizes(3, 5), gate),
            Sample("Zero, NaN and infinity", cls._of_sizes(2, 5), edges),
            Sample("Dead units", cls._of_sizes(4, 6), dead),
            *super().samples()[1:],
        ]


def relu(x: ArrayLike, *, device: DeviceChoice = None) -> Array:
    """max(0, x)."""
    tensor = tensor_like(x, "InputTensor")
    return run_one(ActivationReluDesc(InputTensor=tensor, OutputTensor=tensor), device, x)


def relu_grad(x: ArrayLike, dy: ArrayLike, *, device: DeviceChoice = None) -> Array:
    """`dy` where `x` is above zero, and 0 elsewhere."""
    tensor = tensor_like(x, "InputTensor")
    desc = ActivationReluGradDesc(
        InputTensor=tensor,
        InputGradientTensor=tensor_like(dy, "InputGradientTensor"),
        OutputGradientTensor=tensor,
    )
    return run_one(desc, device, x, dy)
