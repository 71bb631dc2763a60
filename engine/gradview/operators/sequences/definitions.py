"""Running products and sums."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field

from gradview.core import enums
from gradview.core.algebra import flipped, padded_along, take_along
from gradview.core.axes import require_axis
from gradview.core.enums import FLOAT_TYPES, WIDE_INTEGER_TYPES, TensorDataType
from gradview.core.launch import Launch
from gradview.core.openness import Open, products_out_of_range
from gradview.core.operator import Family, Input, OperatorDesc, Output, Sample
from gradview.core.scalars import Bool, UInt
from gradview.core.tensor import Sizes
from gradview.core.terms import Arrays, Cells, Read, Terms, WeightedSum, factor_of, read_along
from gradview.core.tuning import Tuning
from gradview.core.value import Gradients, Site, Value, apply
from gradview.operators.movement.base import draw_sizes
from gradview.operators.sequences.plan import plan_scan

_NUMBERS = [[1, 2, 1, 3, 2], [2, -1, 2, -1, 2], [3, 2, 0, 4, 5], [1, 4, 1, -2, 1]]


class _Cumulative(OperatorDesc):
    family: ClassVar[Family] = Family.SEQUENCE
    usual: ClassVar[Mapping[str, Any]] = {
        "AxisDirection": "INCREASING",
        "HasExclusiveProduct": False,
        "HasExclusiveSum": False,
    }
    why_sized: ClassVar[str] = "like InputTensor"
    data_types: ClassVar[tuple[TensorDataType, ...]] = (*FLOAT_TYPES, *WIDE_INTEGER_TYPES)
    runs_in_place: ClassVar[bool] = True
    # The name of the field that leaves each cell out of its own result.
    exclusive_field: ClassVar[str]
    adds: ClassVar[bool] = False

    InputTensor: Input
    OutputTensor: Output
    Axis: Annotated[UInt, Field(description="The axis to run along.")]
    AxisDirection: Annotated[
        enums.AxisDirection, Field(description="DECREASING starts from the last cell.")
    ]

    @classmethod
    def of_sizes(cls, sizes: tuple[int, ...], axis: int, backwards: bool, exclusive: bool) -> Self:
        return cls.create(
            InputTensor=sizes,
            Axis=axis,
            AxisDirection="DECREASING" if backwards else "INCREASING",
            **{cls.exclusive_field: exclusive},
        )

    @classmethod
    def samples(cls) -> list[Sample]:
        settings = {
            "Along each row": (1, False, False),
            "Without the cell itself": (1, False, True),
            "Up each column": (0, True, False),
        }
        return [
            Sample(name, cls.of_sizes((4, 5), *setting), {"InputTensor": _NUMBERS})
            for name, setting in settings.items()
        ]

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        sizes = draw_sizes(rng)
        axis = int(rng.integers(len(sizes)))
        if rng.random() < 0.3:
            sizes, axis = (2, int(rng.integers(60, 200)), 3), 1
        return cls.of_sizes(sizes, axis, *(rng.random(2) < 0.5).tolist())

    def _check(self) -> None:
        require_axis(self.Axis, self.InputTensor.rank)

    def output_sizes(self) -> dict[str, Sizes]:
        return {"OutputTensor": self.InputTensor.Sizes}

    def _operations(self) -> int:
        return self.InputTensor.element_count

    def _taken_in(self, cells: Cells) -> Read:
        line = read_along("InputTensor", self.InputTensor.Sizes, cells, [self.Axis])
        step = -1 if self.AxisDirection == "DECREASING" else 1
        behind = step * (cells[self.Axis][:, None] - line.cells[self.Axis])
        return line._replace(used=behind >= getattr(self, self.exclusive_field))

    def _plan(self, tuning: Tuning) -> list[Launch]:
        is_decreasing = self.AxisDirection is enums.AxisDirection.DECREASING
        is_exclusive = getattr(self, self.exclusive_field)
        return plan_scan(self, tuning, self.Axis, is_decreasing, is_exclusive, self.adds)


class CumulativeProductDesc(_Cumulative):
    """Multiplies along one axis, and writes down the product so far at every cell."""

    operator_type = "CUMULATIVE_PRODUCT"
    everyday_names = ("cumprod", "running product", "scan")
    formula = "Y[i] = X[0] × X[1] × … × X[i]\nExclusive: Y[i] = 1 × X[0] × … × X[i − 1]"
    differences = (
        "DirectML leaves overflow open. Here integers wrap round, and a float product that "
        "leaves the type's range can come back into it at a later cell.",
    )
    exclusive_field = "HasExclusiveProduct"

    HasExclusiveProduct: Annotated[
        Bool, Field(description="Leaves each cell out of its own product, so the first is 1.")
    ]

    def _terms(self, inputs: Arrays, output: str, cells: Cells) -> Terms:
        return [self._taken_in(cells)]

    def _gradients(self, at: Site) -> Gradients:
        """dX[i] = (the product before i) × s[i], where s[i] = dY[i] + X[i + 1] × s[i + 1].

        Each turn doubles how far s reaches. Nothing is divided, so zeros in X do no harm.
        """
        axis, length = self.Axis, at.x.sizes[self.Axis]
        turned = [axis] * (self.AxisDirection == "DECREASING")
        x, s = flipped(at.x, turned), flipped(at.dy, turned)

        def later(values: Value, by: int) -> Value:
            return take_along(padded_along(values, axis, 0, by), axis, range(by, length + by))

        s, factors = later(s, int(self.HasExclusiveProduct)), later(x, 1)
        for reach in (2**turn for turn in range((length - 1).bit_length())):
            s, factors = s + factors * later(s, reach), factors * later(factors, reach)
        before = apply(CumulativeProductDesc, x, Axis=axis, HasExclusiveProduct=True)
        return flipped(before * s, turned)

    def _left_open(self, inputs: Arrays) -> list[Open]:
        return products_out_of_range(inputs["InputTensor"], (self.Axis,), self.OutputTensor.Sizes)


class CumulativeSummationDesc(_Cumulative):
    """Adds along one axis, and writes down the sum so far at every cell."""

    operator_type = "CUMULATIVE_SUMMATION"
    everyday_names = ("cumsum", "running sum", "prefix sum", "scan")
    formula = "Y[i] = X[0] + X[1] + … + X[i]\nExclusive: Y[i] = 0 + X[0] + … + X[i − 1]"
    differences = (
        "DirectML leaves integer overflow open. Here sums wrap round.",
        "DirectML leaves the precision of sums open. Here it is float32 for both float types.",
    )
    exclusive_field, adds = "HasExclusiveSum", True

    HasExclusiveSum: Annotated[
        Bool, Field(description="Leaves each cell out of its own sum, so the first is 0.")
    ]

    def _terms(self, inputs: Arrays, output: str, cells: Cells) -> Terms:
        line = self._taken_in(cells)
        return WeightedSum((factor_of(inputs, "InputTensor", line.cells),), line.used)

    def _gradients(self, at: Site) -> Gradients:
        """A cell is part of every sum after it, so this is the running sum from the other end."""
        back = "INCREASING" if self.AxisDirection == "DECREASING" else "DECREASING"
        fields = {"Axis": self.Axis, "HasExclusiveSum": self.HasExclusiveSum}
        return apply(CumulativeSummationDesc, at.dy, AxisDirection=back, **fields)
