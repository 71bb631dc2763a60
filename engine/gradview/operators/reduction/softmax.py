"""Activations."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field

from gradview.core.axes import collapsed
from gradview.core.launch import Launch
from gradview.core.operator import Input, OperatorDesc, Output, Sample
from gradview.core.rules import require_same_sizes, require_sizes
from gradview.core.tuning import Tuning
from gradview.operators.reduction.plan import plan_softmax

__all__ = ["ActivationSoftmaxDesc"]


class ActivationSoftmaxDesc(OperatorDesc):
    """Turns each row of scores into probabilities that add up to 1."""

    operator_type = "ACTIVATION_SOFTMAX"
    formula = "Y = exp(X − max X) / Σ exp(X − max X), along each row"
    differences = (
        "DirectML leaves infinities open. Here a row with +inf, or with only −inf, becomes NaN, "
        "as ONNX's formula gives.",
    )

    InputTensor: Annotated[
        Input, Field(description="Rows of scores. All sizes but the last two must be 1.")
    ]
    OutputTensor: Output

    def _check(self) -> None:
        x = self.InputTensor
        rows = collapsed(x.Sizes, range(x.rank - 2))
        require_sizes(self, "InputTensor", rows, "(only the last two sizes may be above 1)")
        require_same_sizes(self)

    def _plan(self, tuning: Tuning) -> list[Launch]:
        return plan_softmax(self, tuning)

    @classmethod
    def of_sizes(cls, *sizes: int) -> Self:
        return cls.from_sizes(InputTensor=sizes, OutputTensor=sizes)

    @classmethod
    def samples(cls) -> list[Sample]:
        row = np.array([1, 2, 0, 3, -1])
        scores = {
            "Sharper as scores spread": np.outer([0, 0.5, 1, 3], row),
            "Adding a constant changes nothing": np.add.outer([0, 10, 1000, -1000], row),
            "A causal mask": np.where(np.tri(5), row, -np.inf),
        }
        return [
            Sample(name, cls.of_sizes(*x.shape), {"InputTensor": x}) for name, x in scores.items()
        ]

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        sizes = [1] * 6 + [int(rng.choice([1, 2, 5, 37])), int(rng.choice([1, 2, 3, 7, 33, 70]))]
        return cls.of_sizes(*sizes[-rng.choice(cls.ranks) :])
