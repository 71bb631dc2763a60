"""Reading the cells that indices name."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field

from gradview.core.axes import require_axis
from gradview.core.launch import Launch
from gradview.core.openness import Open
from gradview.core.operator import Input, Output, Sample
from gradview.core.scalars import UInt
from gradview.core.tensor import MAX_RANK, Sizes, TensorDesc
from gradview.core.terms import Arrays, Cells, Terms, copied
from gradview.core.tuning import Tuning
from gradview.core.value import Gradients, Site
from gradview.operators.indexing import shapes
from gradview.operators.indexing.base import TABLE, Indexed, Indices, regrouped
from gradview.operators.indexing.scatter_add import summed_into_slots
from gradview.operators.indexing.shapes import IndicesAxes, InputAxes, index_tensor, padded
from gradview.operators.movement.base import Movement, draw_sizes
from gradview.planning.lookups import Lookup, plan_lookup


class _Gather(Indexed):
    why_sized: ClassVar[str] = "for these indices"
    differences: ClassVar[tuple[str, ...]] = (
        *Movement.differences,
        "DirectML leaves open what an index out of range reads. Here it is the nearest cell.",
    )

    InputTensor: Input
    IndicesTensor: Indices
    OutputTensor: Output

    def _terms(self, inputs: Arrays, output: str, cells: Cells) -> Terms:
        lookup = self._lookup
        outer, pick, inner = regrouped(cells, self.OutputTensor.Sizes, lookup.picked_sizes)
        slot = self._slots(inputs["IndicesTensor"])[0][outer, pick, inner]
        sources = regrouped((outer, slot, inner), lookup.table_sizes, self.InputTensor.Sizes)
        return [copied("InputTensor", sources), self._indices_of(outer, pick, inner)]

    def _gradients(self, at: Site) -> Gradients:
        return summed_into_slots(self._lookup, at.inputs[1], at.dy, at.x.sizes), None

    def _plan(self, tuning: Tuning) -> list[Launch]:
        return [plan_lookup("gather", self, self._lookup, [*self.tensors], tuning)]

    def _left_open(self, inputs: Arrays) -> list[Open]:
        return [self._out_of_range(~self._slots(inputs["IndicesTensor"])[1])]


class GatherDesc(_Gather):
    """Picks whole slices along one axis, such as rows of a table, by their indices."""

    operator_type = "GATHER"
    usual: ClassVar[Mapping[str, Any]] = {"IndexDimensions": 1}
    everyday_names = ("gather", "take", "index_select", "embedding", "lookup")
    formula = "Y[a…, i…, b…] = X[a…, Indices[i…], b…], where a… are the axes before Axis"

    Axis: Annotated[UInt, Field(description="The axis that the indices count along.")]
    IndexDimensions: Annotated[
        UInt, Field(description="How many of IndicesTensor's last axes take the place of Axis.")
    ]

    @classmethod
    def of_sizes(cls, table: Sizes, indices: TensorDesc, axis: int, count: int) -> Self:
        rank = max(len(table), indices.rank, len(table) + count - 1)
        return cls.create(
            InputTensor=padded(table, rank),
            IndicesTensor=indices.replace(Sizes=padded(indices.Sizes, rank)),
            Axis=axis + rank - len(table),
            IndexDimensions=count,
        )

    @classmethod
    def samples(cls) -> list[Sample]:
        settings: dict[str, tuple[int, list[Any]]] = {
            "Look up three rows": (0, [2, 0, 3]),
            "One row twice, and −1 for the last": (0, [1, -1, 1]),
            "Columns in another order": (1, [3, 2, 0, 1]),
            "Embed two sentences of three words": (0, [[0, 2, 1], [3, 2, 2]]),
        }
        samples = []
        for name, (axis, indices) in settings.items():
            desc = cls.of_sizes((4, 4), index_tensor(np.shape(indices)), axis, np.ndim(indices))
            samples.append(desc._sample(name, TABLE, indices))
        return samples

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        table = draw_sizes(rng)
        count = min(int(rng.choice([0, 1, 1, 2])), MAX_RANK + 1 - len(table))
        indices = index_tensor(tuple(rng.integers(1, 5, count).tolist()) or (1,), rng)
        return cls.of_sizes(table, indices, int(rng.integers(len(table))), count)

    def _check(self) -> None:
        require_axis(self.Axis, self.InputTensor.rank)
        shapes.require_counted_axes(self, "IndexDimensions", "IndicesTensor")
        sizes = self.output_sizes()["OutputTensor"]
        shapes.require_room(sizes, self.InputTensor.rank, "IndexDimensions")

    def output_sizes(self) -> dict[str, Sizes]:
        """If there are too many axes, leading ones of size 1 go: the input's, then the indices'."""
        x, rank = self.InputTensor.Sizes, self.InputTensor.rank
        picks, after = self.IndicesTensor.Sizes[rank - self.IndexDimensions :], x[self.Axis + 1 :]
        before = padded(x[: self.Axis], 0)
        room = min(len(picks), rank - len(before) - len(after))
        return {"OutputTensor": padded((*before, *padded(picks, room), *after), rank)}

    @property
    def _lookup(self) -> Lookup:
        picks = math.prod(self.IndicesTensor.Sizes)
        return Lookup.along(self.InputTensor.Sizes, self.Axis, picks, ["picks"])


class GatherElementsDesc(_Gather):
    """Picks single cells along one axis. Each cell of the output has an index of its own."""

    operator_type = "GATHER_ELEMENTS"
    why_sized = "like IndicesTensor"
    everyday_names = ("gather", "take_along_axis")
    formula = "Axis 0: Y[i, j] = X[Indices[i, j], j]\nAxis 1: Y[i, j] = X[i, Indices[i, j]]"

    Axis: Annotated[UInt, Field(description="The axis that the indices count along.")]

    @classmethod
    def samples(cls) -> list[Sample]:
        settings = {
            "One cell from each row": (1, [[2], [0], [3], [-1]]),
            "Two from each column, some twice": (0, [[0, 1, 2, 3], [3, 1, 2, 0]]),
        }
        return [
            cls.create(InputTensor=(4, 4), IndicesTensor=np.shape(at), Axis=axis)._sample(
                name, TABLE, at
            )
            for name, (axis, at) in settings.items()
        ]

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        return cls.create(**shapes.draw_elements(rng))

    def _check(self) -> None:
        shapes.check_elements(self)

    def output_sizes(self) -> dict[str, Sizes]:
        return {"OutputTensor": self.IndicesTensor.Sizes}

    @property
    def _lookup(self) -> Lookup:
        return shapes.elements_lookup(self)


class GatherNdDesc(_Gather):
    """Picks cells, or whole blocks, by rows of coordinates into the first axes."""

    operator_type = "GATHER_ND"
    everyday_names = ("gather_nd", "advanced indexing", "fancy indexing")
    formula = "Y[i…, b…] = X[Indices[i…, 0], Indices[i…, 1], …, b…]"

    InputDimensionCount: InputAxes
    IndicesDimensionCount: IndicesAxes

    @classmethod
    def _picking(cls, name: str, indices: list[Any], **fields: Any) -> Sample:
        sizes = shapes.tuple_fields((4, 4), index_tensor(np.shape(indices)), *fields.values())
        return cls.create(**sizes, **fields)._sample(name, TABLE, indices)

    @classmethod
    def samples(cls) -> list[Sample]:
        return [
            cls._picking("Cells by row and column", [[0, 1], [2, 3], [-1, 0]]),
            cls._picking("One coordinate picks a whole row", [[2], [0], [2]]),
        ]

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        return cls.create(**shapes.draw_tuples(rng))

    def _check(self) -> None:
        shapes.check_tuples(self)

    def output_sizes(self) -> dict[str, Sizes]:
        return {"OutputTensor": shapes.Tuples.of(self).picked}

    @property
    def _lookup(self) -> Lookup:
        return shapes.Tuples.of(self).lookup


class GatherNd1Desc(GatherNdDesc):
    """Picks cells, or whole blocks, by rows of coordinates. Each batch has its own rows."""

    operator_type = "GATHER_ND1"
    usual: ClassVar[Mapping[str, Any]] = {"BatchDimensionCount": 0}
    formula = "Y[n…, i…, b…] = X[n…, Indices[n…, i…, 0], Indices[n…, i…, 1], …, b…], for batch n…"

    BatchDimensionCount: Annotated[
        UInt,
        Field(description="How many of the first axes that count are batches, in both inputs."),
    ]

    @classmethod
    def samples(cls) -> list[Sample]:
        batched = cls._picking("Each row is a batch", [[3], [0], [1], [1]], BatchDimensionCount=1)
        return [*super().samples(), batched]

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        batch = int(rng.integers(3))
        return cls.create(**shapes.draw_tuples(rng, batch), BatchDimensionCount=batch)
