"""Running products and sequences."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field

from gradview.core import enums
from gradview.core.enums import FLOAT_TYPES, WIDE_INTEGER_TYPES, TensorDataType
from gradview.core.errors import DescriptorError
from gradview.core.launch import Launch
from gradview.core.operator import Input, OperatorDesc, Output, Sample
from gradview.core.rules import require_same_sizes
from gradview.core.scalars import Bool, UInt
from gradview.core.tuning import Tuning
from gradview.core.unions import UnionOf
from gradview.operators.movement.base import Movement, draw_sizes, require_axis
from gradview.operators.sequences.plan import plan_cumulative_product, plan_sequence

__all__ = ["CumulativeProductDesc", "FillValueSequenceDesc"]

_FACTORS = [[1, 2, 1, 3, 2], [2, -1, 2, -1, 2], [3, 2, 0, 4, 5], [1, 4, 1, -2, 1]]


class CumulativeProductDesc(OperatorDesc):
    """Multiplies along one axis, and writes down the product so far at every cell."""

    operator_type = "CUMULATIVE_PRODUCT"
    formula = "Y[i] = X[0] × X[1] × … × X[i]\nExclusive: Y[i] = 1 × X[0] × … × X[i − 1]"
    data_types = (*FLOAT_TYPES, *WIDE_INTEGER_TYPES)
    runs_in_place = True
    differences = (
        "DirectML leaves overflow open. Here integers wrap round, and a float product that "
        "leaves the type's range can come back into it at a later cell.",
    )

    InputTensor: Input
    OutputTensor: Output
    Axis: Annotated[UInt, Field(description="The axis to multiply along.")]
    AxisDirection: Annotated[
        enums.AxisDirection, Field(description="DECREASING starts from the last cell.")
    ]
    HasExclusiveProduct: Annotated[
        Bool, Field(description="Leaves each cell out of its own product, so the first is 1.")
    ]

    @classmethod
    def _of(cls, sizes: tuple[int, ...], axis: int, backwards: bool, exclusive: bool) -> Self:
        return cls.from_sizes(
            InputTensor=sizes,
            OutputTensor=sizes,
            Axis=axis,
            AxisDirection="DECREASING" if backwards else "INCREASING",
            HasExclusiveProduct=exclusive,
        )

    @classmethod
    def samples(cls) -> list[Sample]:
        settings = {
            "Along each row": (1, False, False),
            "Without the cell itself": (1, False, True),
            "Up each column": (0, True, False),
        }
        return [
            Sample(name, cls._of((4, 5), *setting), {"InputTensor": _FACTORS})
            for name, setting in settings.items()
        ]

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        sizes = draw_sizes(rng)
        axis = int(rng.integers(len(sizes)))
        if rng.random() < 0.3:
            sizes, axis = (2, int(rng.integers(60, 200)), 3), 1
        return cls._of(sizes, axis, *(rng.random(2) < 0.5).tolist())

    def _check(self) -> None:
        require_axis(self.Axis, self.InputTensor.rank)
        require_same_sizes(self)

    def _plan(self, tuning: Tuning) -> list[Launch]:
        is_decreasing = self.AxisDirection is enums.AxisDirection.DECREASING
        return plan_cumulative_product(self, self.Axis, is_decreasing, self.HasExclusiveProduct)


_Value = Annotated[int | float, UnionOf("ValueDataType")]


class FillValueSequenceDesc(Movement):
    """Fills a tensor with evenly spaced values, counting through all of it row by row."""

    operator_type = "FILL_VALUE_SEQUENCE"
    formula = "Y[n] = ValueStart + n × ValueDelta, for the nth cell in row-major order"
    differences = (
        "DirectML describes repeated addition. Here each float is worked out from its position, "
        "so rounding errors do not build up.",
    )

    OutputTensor: Output
    ValueDataType: Annotated[TensorDataType, Field(description="Must be the output's type.")]
    ValueStart: Annotated[_Value, Field(description="The first cell's value.")]
    ValueDelta: Annotated[_Value, Field(description="The step to the next cell. Integers wrap.")]

    @classmethod
    def _of(cls, sizes: tuple[int, ...], start: float, delta: float) -> Self:
        return cls.from_sizes(
            OutputTensor=sizes, ValueDataType="FLOAT32", ValueStart=start, ValueDelta=delta
        )

    @classmethod
    def samples(cls) -> list[Sample]:
        return [
            Sample("Count from 0", cls._of((4, 6), 0, 1)),
            Sample("Down in quarters", cls._of((5, 5), 3, -0.25)),
            Sample("UINT8 wraps round", cls._of((4, 6), 0, 40).with_data_type("UINT8")),
        ]

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        return cls._of(draw_sizes(rng), *rng.normal(0, 30, 2).tolist())

    def _check(self) -> None:
        if self.ValueDataType != self.data_type:
            rule = f"must be {self.data_type} like OutputTensor, got {self.ValueDataType}"
            raise DescriptorError("ValueDataType", rule, self.data_type)

    def _plan(self, tuning: Tuning) -> list[Launch]:
        return plan_sequence(self, self.ValueStart, self.ValueDelta)
