"""Reductions."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field

from gradview.core import enums
from gradview.core.axes import collapsed, draw_axes, draw_sizes, require_axes
from gradview.core.enums import (
    ALL_TYPES,
    FLOAT_TYPES,
    WIDE_INTEGER_TYPES,
    DmlEnum,
    TensorDataType,
)
from gradview.core.errors import DescriptorError
from gradview.core.launch import Launch
from gradview.core.openness import Open, nan_compared, products_out_of_range
from gradview.core.operator import Family, Input, OperatorDesc, Output, Sample
from gradview.core.record import CountOf
from gradview.core.rules import require_type
from gradview.core.scalars import UInt
from gradview.core.tensor import Sizes, TensorDesc
from gradview.core.terms import (
    Arrays,
    Cells,
    Terms,
    WeightedSum,
    factor_of,
    read_along,
)
from gradview.core.tuning import Tuning
from gradview.core.value import Gradients, Site
from gradview.operators.reduction.gradients import REDUCTION_GRADIENTS
from gradview.operators.reduction.plan import plan_reduce


class ReduceFunction(DmlEnum):
    ARGMAX = "ARGMAX"
    ARGMIN = "ARGMIN"
    AVERAGE = "AVERAGE"
    L1 = "L1"
    L2 = "L2"
    LOG_SUM = "LOG_SUM"
    LOG_SUM_EXP = "LOG_SUM_EXP"
    MAX = "MAX"
    MIN = "MIN"
    MULTIPLY = "MULTIPLY"
    SUM = "SUM"
    SUM_SQUARE = "SUM_SQUARE"


_TYPES = {
    **dict.fromkeys(("ARGMAX", "ARGMIN", "MAX", "MIN"), ALL_TYPES),
    **dict.fromkeys(("L1", "MULTIPLY", "SUM", "SUM_SQUARE"), (*FLOAT_TYPES, *WIDE_INTEGER_TYPES)),
    **dict.fromkeys(("AVERAGE", "L2", "LOG_SUM", "LOG_SUM_EXP"), FLOAT_TYPES),
}
_Axes = Annotated[
    tuple[UInt, ...],
    Field(description="The axes to reduce, counted from 0. Each stays in the output, with size 1."),
]
_TIES = {"InputTensor": [[3, 7, 1, 7, 1], [2, 0, 9, 4, 5], [6, 6, 6, 6, 6], [8, 2, 5, 3, 0]]}


class _Reduction(OperatorDesc):
    family: ClassVar[Family] = Family.REDUCTION
    data_types: ClassVar[tuple[TensorDataType, ...]] = ALL_TYPES
    why_sized: ClassVar[str] = "(InputTensor's, with 1 on Axes)"

    if TYPE_CHECKING:  # each operator has these at a place of its own
        InputTensor: TensorDesc
        OutputTensor: TensorDesc
        Axes: tuple[int, ...]

    def _check(self) -> None:
        require_axes(self.Axes, self.InputTensor.rank)

    def _check_outputs(self) -> None:
        super()._check_outputs()
        y, last = self.OutputTensor, math.prod(self.InputTensor.Sizes[a] for a in self.Axes) - 1
        if self._own_types() and last > np.iinfo(y.dtype).max:
            rule = f"{y.DataType} cannot hold indices up to {last:,}"
            raise DescriptorError("OutputTensor.DataType", rule, TensorDataType.UINT32)

    def output_sizes(self) -> dict[str, Sizes]:
        return {"OutputTensor": collapsed(self.InputTensor.Sizes, self.Axes)}

    def _operations(self) -> int:
        return self.InputTensor.element_count

    def _terms(self, inputs: Arrays, output: str, cells: Cells) -> Terms:
        return [read_along("InputTensor", self.InputTensor.Sizes, cells, self.Axes)]


def _tensors(sizes: tuple[int, ...], axes: list[int], output_type: str) -> dict[str, Any]:
    output = TensorDesc.packed(collapsed(sizes, axes), output_type)
    return {"InputTensor": TensorDesc.packed(sizes), "OutputTensor": output, "Axes": axes}


class ReduceDesc(_Reduction):
    """Boils the cells along some axes down to one value, such as their sum or their maximum."""

    operator_type = "REDUCE"
    everyday_names = (
        "sum",
        "mean",
        "max",
        "min",
        "prod",
        "norm",
        "logsumexp",
        "global average pooling",
    )
    formula = (
        "Y = Function of X over Axes\n"
        "SUM: Σ X, AVERAGE: Σ X / N, MULTIPLY: Π X\n"
        "L1: Σ |X|, SUM_SQUARE: Σ X², L2: √(Σ X²)\n"
        "LOG_SUM: ln Σ X, LOG_SUM_EXP: ln Σ exp(X)\n"
        "MIN, MAX: the extreme; ARGMIN, ARGMAX: its first index"
    )
    differences = (
        "DirectML leaves NaN open. Here it wins MIN, MAX, ARGMIN and ARGMAX, as in NumPy.",
        "DirectML leaves integer overflow open. Here sums and products wrap around.",
        "DirectML leaves the precision of sums open. Here it is float32 for both float types, so "
        "L2 overflows once its squares pass 3.4e38.",
    )

    Function: Annotated[ReduceFunction, Field(description="How many cells become one.")]
    InputTensor: Input
    OutputTensor: Output
    AxisCount: Annotated[UInt, CountOf(("Axes",))] = 0
    Axes: _Axes

    def _own_types(self) -> dict[str, tuple[TensorDataType, ...]]:
        return {"OutputTensor": WIDE_INTEGER_TYPES} if self.Function.startswith("ARG") else {}

    def _check(self) -> None:
        require_type(self, "InputTensor", _TYPES[self.Function], self.Function)
        super()._check()

    def _terms(self, inputs: Arrays, output: str, cells: Cells) -> Terms:
        members = read_along("InputTensor", self.InputTensor.Sizes, cells, self.Axes)
        if self.Function not in ("SUM", "AVERAGE"):
            return [members]
        divisor = members.used.sum(1).astype(np.float64) if self.Function == "AVERAGE" else None
        x = factor_of(inputs, "InputTensor", members.cells)
        return WeightedSum((x,), members.used, divisor=divisor)

    def _gradients(self, at: Site) -> Gradients:
        rule = REDUCTION_GRADIENTS[self.Function]
        return rule(at.x, at.y, at.dy, self.Axes).broadcast_to(at.x.sizes)

    def _plan(self, tuning: Tuning) -> list[Launch]:
        return plan_reduce(self, tuning, self.Function, self.Axes)

    @classmethod
    def of_sizes(cls, function: str, sizes: tuple[int, ...], axes: list[int]) -> Self:
        output_type = "UINT32" if function.startswith("ARG") else "FLOAT32"
        return cls.from_sizes(Function=function, **_tensors(sizes, axes, output_type))

    @classmethod
    def samples(cls) -> list[Sample]:
        large = {"InputTensor": [[1, 2, 3, 4], [1001, 1002, 1003, 1004], [0, 0, 0, 20]]}
        return [
            Sample("The sum of each row", cls.of_sizes("SUM", (4, 5), [1]), _TIES),
            Sample("The maximum of each column", cls.of_sizes("MAX", (4, 5), [0]), _TIES),
            Sample("Global average pooling", cls.of_sizes("AVERAGE", (1, 3, 4, 4), [2, 3])),
            Sample("The length of a whole tensor", cls.of_sizes("L2", (4, 5), [0, 1])),
            Sample("A soft maximum", cls.of_sizes("LOG_SUM_EXP", (3, 4), [1]), large),
        ]

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        function, sizes = str(rng.choice(list(_TYPES))), draw_sizes(rng)
        return cls.of_sizes(function, sizes, draw_axes(rng, len(sizes)))

    def _left_open(self, inputs: Arrays) -> list[Open]:
        if self.Function == "MULTIPLY":
            return products_out_of_range(inputs["InputTensor"], self.Axes, self.OutputTensor.Sizes)
        return nan_compared(inputs, ()) if self.Function.endswith(("MAX", "MIN")) else []


class _IndexOfExtreme(_Reduction):
    own_types: ClassVar[Mapping[str, tuple[TensorDataType, ...]]] = {
        "OutputTensor": WIDE_INTEGER_TYPES
    }
    usual: ClassVar[Mapping[str, Any]] = {"AxisDirection": "INCREASING"}
    no_gradient: ClassVar[str | None] = "its result is an index"
    differences = ("DirectML leaves NaN open. Here it beats every number, as in NumPy.",)

    InputTensor: Input
    OutputTensor: Annotated[
        Output, Field(description="Indices that count through the reduced axes, row by row.")
    ]
    AxisCount: Annotated[UInt, CountOf(("Axes",))] = 0
    Axes: _Axes
    AxisDirection: Annotated[
        enums.AxisDirection,
        Field(description="Of equal values, INCREASING picks the first and DECREASING the last."),
    ]

    def _plan(self, tuning: Tuning) -> list[Launch]:
        last_of_equals = self.AxisDirection is enums.AxisDirection.DECREASING
        return plan_reduce(self, tuning, self.operator_type, self.Axes, last_of_equals)

    @classmethod
    def of_sizes(
        cls,
        sizes: tuple[int, ...],
        axes: list[int],
        direction: str = "INCREASING",
        index_type: str = "UINT32",
    ) -> Self:
        return cls.from_sizes(**_tensors(sizes, axes, index_type), AxisDirection=direction)

    @classmethod
    def samples(cls) -> list[Sample]:
        return [
            Sample("In each row", cls.of_sizes((4, 5), [1]), _TIES),
            Sample("The last of equal values", cls.of_sizes((4, 5), [1], "DECREASING"), _TIES),
            Sample("In each whole plane", cls.of_sizes((1, 3, 4, 4), [2, 3])),
        ]

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        sizes = draw_sizes(rng)
        direction, index_type = (
            str(rng.choice(list(choices))) for choices in (enums.AxisDirection, WIDE_INTEGER_TYPES)
        )
        return cls.of_sizes(sizes, draw_axes(rng, len(sizes)), direction, index_type)

    def _left_open(self, inputs: Arrays) -> list[Open]:
        return nan_compared(inputs)


class ArgminDesc(_IndexOfExtreme):
    """Finds where the smallest value lies along some axes."""

    operator_type = "ARGMIN"
    everyday_names = ("argmin",)
    formula = "Y = the index of the smallest X over Axes"


class ArgmaxDesc(_IndexOfExtreme):
    """Finds where the largest value lies along some axes."""

    operator_type = "ARGMAX"
    everyday_names = ("argmax", "predicted class")
    formula = "Y = the index of the largest X over Axes"
