"""What operators that work cell by cell have in common."""

from typing import Any, ClassVar, Self

import numpy as np

from gradview.core.operator import OperatorDesc, Sample, tensor_roles
from gradview.core.rules import require_same_sizes

__all__: list[str] = []


class Pointwise(OperatorDesc):
    runs_in_place: ClassVar[bool] = True
    # Values for the fields that are not tensors: the first for presets, any for random tests.
    settings: ClassVar[tuple[dict[str, Any], ...]] = ({},)

    @classmethod
    def of_sizes(cls, *sizes: int, **fields: Any) -> Self:
        return cls.from_sizes(
            **dict.fromkeys(tensor_roles(cls), sizes), **(fields or cls.settings[0])
        )

    @classmethod
    def samples(cls) -> list[Sample]:
        return [
            Sample("A small matrix", cls.of_sizes(4, 6)),
            Sample("A batch of feature maps", cls.of_sizes(2, 3, 8, 8, **cls.settings[-1])),
            Sample("Rank 8", cls.of_sizes(2, 1, 2, 1, 2, 2, 3, 4)),
        ]

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        rank = rng.choice(cls.ranks)
        sizes = rng.integers(1, 1 + int(500 ** (1 / rank)), rank, endpoint=True)
        return cls.of_sizes(*sizes, **cls.settings[rng.integers(len(cls.settings))])

    def _check(self) -> None:
        require_same_sizes(self)
