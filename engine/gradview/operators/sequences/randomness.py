"""Random bits from a counter and a key."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field

from gradview.core.enums import DmlEnum, TensorDataType
from gradview.core.launch import Launch, ceil_div
from gradview.core.operator import Family, Input, OperatorDesc, OptionalOutput, Output, Sample
from gradview.core.rules import require_sizes
from gradview.core.tensor import Sizes
from gradview.core.terms import Arrays, Cells, Terms, read_along
from gradview.core.tuning import Tuning
from gradview.operators.movement.base import draw_sizes
from gradview.operators.sequences.plan import PHILOX_WORDS, plan_philox

_STATE_WORDS = 6
# Ten rounds of two products, four XORs and two additions.
_OPERATIONS_PER_BLOCK = 80


class RandomGeneratorType(DmlEnum):
    PHILOX_4X32_10 = "PHILOX_4X32_10"


class RandomGeneratorDesc(OperatorDesc):
    """Scrambles a counter with a key into random bits. One state always gives the same bits."""

    operator_type = "RANDOM_GENERATOR"
    family = Family.SEQUENCE
    usual: ClassVar[Mapping[str, Any]] = {"Type": "PHILOX_4X32_10"}
    why_sized = "like InputStateTensor"
    no_gradient = "its result is random bits"
    everyday_names = ("random", "rand", "philox", "noise", "dropout mask")
    formula = (
        "Y[n] = word n mod 4 of Philox(counter + ⌊n / 4⌋, key), in row-major order\n"
        "The new counter is counter + ⌈cells / 4⌉"
    )
    data_types = (TensorDataType.UINT32,)
    own_ranks = ("OutputTensor",)
    differences = (
        "DirectML's page does not say which word goes to which cell. Here each counter fills "
        "four cells in a row, and its lowest word comes first, as in Random123 and TensorFlow.",
    )

    InputStateTensor: Annotated[
        Input, Field(description="A counter of four words, lowest first, and a key of two.")
    ]
    OutputTensor: Annotated[Output, Field(description="Of any sizes. Left out, it has four cells.")]
    OutputStateTensor: Annotated[
        OptionalOutput, Field(description="The state from which the sequence goes on.")
    ] = None
    Type: Annotated[RandomGeneratorType, Field(description="DirectML has only this generator.")]

    @classmethod
    def of_sizes(cls, sizes: Sizes, goes_on: bool) -> Self:
        state = (*[1] * (len(sizes) - 1), _STATE_WORDS)
        next_state = state if goes_on else None
        return cls.create(InputStateTensor=state, OutputTensor=sizes, OutputStateTensor=next_state)

    @classmethod
    def samples(cls) -> list[Sample]:
        settings = {
            "Four cells from each counter": ((4, 4), False, [0, 0, 0, 0, 42, 0]),
            "One count later, one row further": ((4, 4), False, [1, 0, 0, 0, 42, 0]),
            "Ten cells move the counter by three": ((2, 5), True, [0, 0, 0, 0, 42, 0]),
        }
        return [
            Sample(name, cls.of_sizes(sizes, goes_on), {"InputStateTensor": [state]})
            for name, (sizes, goes_on, state) in settings.items()
        ]

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        return cls.of_sizes(draw_sizes(rng), rng.random() < 0.7)

    def _check(self) -> None:
        sizes = (*[1] * (self.InputStateTensor.rank - 1), _STATE_WORDS)
        require_sizes(self, "InputStateTensor", sizes, "to hold a counter and a key")

    def output_sizes(self) -> dict[str, Sizes]:
        state, is_free = self.InputStateTensor.Sizes, self._is_to_infer("OutputTensor")
        bits = (*state[:-1], PHILOX_WORDS) if is_free else self.OutputTensor.Sizes
        return dict(zip(self.outputs, (bits, state), strict=False))

    def _operations(self) -> int:
        return _OPERATIONS_PER_BLOCK * ceil_div(self.OutputTensor.element_count, PHILOX_WORDS)

    def _terms(self, inputs: Arrays, output: str, cells: Cells) -> Terms:
        sizes = self.InputStateTensor.Sizes
        at = cells if output == "OutputStateTensor" else cells[:1] * len(sizes)
        state = read_along("InputStateTensor", sizes, at, [len(sizes) - 1])
        if output == "OutputTensor":
            return [state]
        word, own = state.cells[-1], cells[-1][:, None]  # a carry comes from the lower words
        return [state._replace(used=(word == own) | ((word < own) & (own < PHILOX_WORDS)))]

    def _plan(self, tuning: Tuning) -> list[Launch]:
        return plan_philox(self)
