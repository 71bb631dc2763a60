"""Optimisers."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field

from gradview.core.algebra import (
    sqrt,
)
from gradview.core.enums import FLOAT_TYPES, TensorDataType
from gradview.core.errors import DescriptorError
from gradview.core.launch import Launch
from gradview.core.operator import Family, Input, OperatorDesc, Output, Sample, tensor_roles
from gradview.core.rules import require_sizes
from gradview.core.scalars import FiniteFloat
from gradview.core.tensor import Array, Sizes, TensorDesc
from gradview.core.terms import (
    Arrays,
    Cells,
    Terms,
    read_along,
)
from gradview.core.tuning import Tuning
from gradview.core.value import Site, Value, cellwise
from gradview.core.wording import float32_text
from gradview.planning.layout import layouts
from gradview.planning.source import assemble

_STEP = "TrainingStepTensor"


class AdamOptimizerDesc(OperatorDesc):
    """Moves each parameter against its average gradient, scaled by that gradient's usual size."""

    operator_type = "ADAM_OPTIMIZER"
    family = Family.OPTIMIZER
    why_sized = "like InputParametersTensor"
    everyday_names = ("adam", "optimiser", "weight update")
    formula = (
        "M = Beta1 × M + (1 − Beta1) × G\n"
        "V = Beta2 × V + (1 − Beta2) × G²\n"
        "X = X − LearningRate × √(1 − Beta2^T) / (1 − Beta1^T) × M / (√V + Epsilon)"
    )
    runs_in_place = True
    differences = (
        "DirectML's page gives TrainingStepTensor as UINT32 in its text, and in the parameters' "
        "type in its table. Both work here.",
        "DirectML's page suggests a first step of 0, for which its formula is 0 / 0. Here that "
        "gives NaN: start at 1.",
        "A Beta outside 0 ≤ Beta < 1 and a negative Epsilon are refused.",
    )

    InputParametersTensor: Annotated[Input, Field(description="X, the weights being trained.")]
    InputFirstMomentTensor: Annotated[
        Input, Field(description="M, the running mean of the gradient. It starts at 0.")
    ]
    InputSecondMomentTensor: Annotated[
        Input, Field(description="V, the running mean of the squared gradient. It starts at 0.")
    ]
    GradientTensor: Annotated[Input, Field(description="G, the loss's gradient at X.")]
    TrainingStepTensor: Annotated[
        Input, Field(description="T, one number that counts from 1. You advance it yourself.")
    ]
    OutputParametersTensor: Output
    OutputFirstMomentTensor: Output
    OutputSecondMomentTensor: Output
    LearningRate: Annotated[FiniteFloat, Field(description="About how far one step moves X.")]
    Beta1: Annotated[FiniteFloat, Field(description="How much of M a step keeps; usually 0.9.")]
    Beta2: Annotated[FiniteFloat, Field(description="How much of V a step keeps; usually 0.999.")]
    Epsilon: Annotated[FiniteFloat, Field(description="Keeps the divisor above 0; usually 1e-8.")]

    @classmethod
    def of_sizes(cls, *sizes: int, **fields: Any) -> Self:
        """A descriptor with a UINT32 step and the usual settings, but for `fields`."""
        usual: dict[str, Any] = dict.fromkeys(tensor_roles(cls), sizes)
        usual[_STEP] = TensorDesc.packed((1,) * len(sizes), "UINT32")
        usual |= {"LearningRate": 0.1, "Beta1": 0.9, "Beta2": 0.999, "Epsilon": 1e-8}
        return cls.from_sizes(**(usual | fields))

    @classmethod
    def samples(cls) -> list[Sample]:
        zeros = np.zeros((3, 4))
        first = {
            "InputParametersTensor": zeros + 1,
            "InputFirstMomentTensor": zeros,
            "InputSecondMomentTensor": zeros,
            "GradientTensor": [[0.1, 1, 10, 100], [-0.1, -1, -10, -100], [0, 2, -3, 4]],
            _STEP: [1],
        }
        return [
            Sample("The first step sees only the gradient's sign", cls.of_sizes(3, 4), first),
            Sample("Later in training", cls.of_sizes(4, 6), {_STEP: [100]}),
            Sample("No momentum", cls.of_sizes(2, 3, 4, 4, Beta1=0), {_STEP: [10]}),
        ]

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        rank = int(rng.choice(cls.ranks))
        sizes = rng.integers(1, 1 + int(300 ** (1 / rank)), rank, endpoint=True)
        return cls.of_sizes(
            *sizes,
            TrainingStepTensor=TensorDesc.packed((1,) * rank, rng.choice(["UINT32", "FLOAT32"])),
            LearningRate=rng.choice([0.001, 0.1, 2]),
            Beta1=rng.choice([0, 0.5, 0.9]),
            Beta2=rng.choice([0, 0.9, 0.999, 0.999999]),
            Epsilon=rng.choice([0, 1e-8, 0.5]),
        )

    def _own_types(self) -> dict[str, tuple[TensorDataType, ...]]:
        is_float = self.TrainingStepTensor.DataType in FLOAT_TYPES
        return (
            {}
            if is_float
            else {_STEP: (TensorDataType.UINT32, self.InputParametersTensor.DataType)}
        )

    def _may_overwrite(self, output: str, other: str) -> bool:
        return other != _STEP and super()._may_overwrite(output, other)

    def _meaningful(self, name: str, values: Array) -> Array:
        if name == _STEP:
            return np.asarray(np.clip(np.abs(np.nan_to_num(values)) // 1, 1, 1000), values.dtype)
        return np.abs(values) if name == "InputSecondMomentTensor" else values

    def _check(self) -> None:
        for name in ("Beta1", "Beta2"):
            if not 0 <= (beta := getattr(self, name)) < 1:
                raise DescriptorError(
                    name, f"must be at least 0 and below 1, got {float32_text(beta)}"
                )
        if self.Epsilon < 0:
            raise DescriptorError(
                "Epsilon", f"must be at least 0, got {float32_text(self.Epsilon)}"
            )
        sizes = self.InputParametersTensor.Sizes
        for name in self.inputs:
            if name == _STEP:
                require_sizes(self, name, (1,) * len(sizes), "since it holds one number")
            else:
                require_sizes(self, name, sizes, "like InputParametersTensor")

    def _plan(self, tuning: Tuning) -> list[Launch]:
        tensors = {name: tensor for name, tensor in self.tensors.items() if name != _STEP}
        count = self.InputParametersTensor.element_count
        logarithms = [math.log(beta) if beta else -math.inf for beta in (self.Beta1, self.Beta2)]
        settings = [self.LearningRate, self.Beta1, self.Beta2, self.Epsilon, *logarithms]
        arguments = (
            *tensors,
            *((_STEP, None) if self._own_types() else (None, _STEP)),
            layouts(*((tensor.Sizes, tensor.element_strides) for tensor in tensors.values())),
            np.uint32(count),
            *map(np.float32, settings),
        )
        kernel = assemble("adam", self.data_type, ["optimizers/adam.cl"], {})
        return [Launch(kernel, arguments, count)]

    def output_sizes(self) -> dict[str, Sizes]:
        return dict.fromkeys(self.outputs, self.InputParametersTensor.Sizes)

    def _operations(self) -> int:
        return 12 * self.InputParametersTensor.element_count

    def _terms(self, inputs: Arrays, output: str, cells: Cells) -> Terms:
        moment = output.replace("Output", "Input")
        names = self.inputs if "Parameters" in output else (moment, "GradientTensor")
        return [read_along(name, self.inputs[name].Sizes, cells) for name in names]

    def _expansion(self, at: Site) -> Mapping[str, Value]:
        x, m, v, g, step = (value.cast("FLOAT32") for value in at.inputs)
        m, v = self.Beta1 * m + (1 - self.Beta1) * g, self.Beta2 * v + (1 - self.Beta2) * g * g
        first, second = (
            1 - cellwise("ELEMENT_WISE_POW", b, step) for b in (self.Beta1, self.Beta2)
        )
        moved = x - self.LearningRate * sqrt(second) / first * m / (sqrt(v) + self.Epsilon)
        results = (value.cast(self.data_type) for value in (moved, m, v))
        return dict(zip(self.outputs, results, strict=True))
