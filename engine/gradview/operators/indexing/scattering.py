"""Writing the cells that indices name."""

from dataclasses import replace
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field

from gradview.core.algebra import joined, numbered, padded_along, where
from gradview.core.axes import require_axis, with_size
from gradview.core.axis_links import require_few
from gradview.core.errors import DescriptorError
from gradview.core.launch import Launch
from gradview.core.openness import Open
from gradview.core.operator import Input, Output, Sample
from gradview.core.rules import require_sizes
from gradview.core.scalars import UInt
from gradview.core.tensor import Array, Sizes
from gradview.core.terms import Arrays, Cells, Read, Terms, copied
from gradview.core.tuning import Tuning
from gradview.core.value import Gradients, Site, Value, apply
from gradview.operators.indexing import shapes
from gradview.operators.indexing.base import TABLE, Indexed, Indices, regrouped
from gradview.operators.indexing.gathering import GatherElementsDesc, GatherNdDesc
from gradview.operators.indexing.shapes import IndicesAxes, InputAxes, index_tensor
from gradview.operators.movement.base import Movement, draw_sizes
from gradview.planning.copying import Box, box_in, copy_box
from gradview.planning.lookups import Lookup, plan_lookup, plan_scatter

_USUAL_CLASSES = 10


class _Scatter(Indexed):
    why_sized: ClassVar[str] = "like InputTensor"
    differences: ClassVar[tuple[str, ...]] = (
        *Movement.differences,
        "DirectML calls two updates for one cell invalid. Here the last in row-major order wins.",
        "DirectML leaves open what an index out of range writes. Here its update is dropped.",
    )
    # The gather that has the same fields, and reads the cells that this writes.
    gather: ClassVar[type[GatherElementsDesc | GatherNdDesc]]

    InputTensor: Input
    IndicesTensor: Indices
    UpdatesTensor: Annotated[Input, Field(description="The new values.")]
    OutputTensor: Output

    @classmethod
    def _undoing(cls, gather: Any) -> Self:
        changes = {"UpdatesTensor": gather.OutputTensor, "OutputTensor": gather.InputTensor}
        return cls(**dict(gather) | changes)

    @classmethod
    def _writing(cls, name: str, indices: list[Any], **fields: Any) -> Sample:
        desc = cls._undoing(cls.gather.create(**fields))
        updates = -1 - np.arange(desc.UpdatesTensor.element_count)
        return desc._sample(name, TABLE, indices, updates)

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        return cls._undoing(cls.gather.draw(rng))

    def output_sizes(self) -> dict[str, Sizes]:
        return {"OutputTensor": self.InputTensor.Sizes}

    def _terms(self, inputs: Arrays, output: str, cells: Cells) -> Terms:
        lookup = self._lookup
        require_few(len(cells[0]) * lookup.picks * len(lookup.looked_up))
        outer, slot, inner = regrouped(cells, self.OutputTensor.Sizes, lookup.table_sizes)
        line = outer[:, None], np.arange(lookup.picks), inner[:, None]
        slots, in_range = (each[line] for each in self._slots(inputs["IndicesTensor"]))
        is_aimed = (slots == slot[:, None]) & in_range
        has_won = line[1] == np.where(is_aimed, line[1], -1).max(1, keepdims=True)
        updates = regrouped(line, lookup.picked_sizes, self.UpdatesTensor.Sizes)
        return [
            copied("InputTensor", cells, ~is_aimed.any(1)),
            self._indices_of(*line),
            Read("UpdatesTensor", updates, is_aimed, 1.0 * has_won),
        ]

    def _gradients(self, at: Site) -> Gradients:
        """An update has won if its own number is what it finds after the numbers are scattered."""
        x, indices, updates = at.inputs
        fields = {name: value for name, value in self if name not in self.tensors}
        numbers, nobody = numbered(updates.sizes), Value.filled(updates.count, x.sizes, "UINT32")
        winners = apply(type(self), nobody, indices, numbers, **fields)
        has_won = apply(self.gather, winners, indices, **fields).equals(numbers)
        dx = where(winners.equals(nobody), at.dy, 0)
        return dx, None, where(has_won, apply(self.gather, at.dy, indices, **fields), 0)

    def _plan(self, tuning: Tuning) -> list[Launch]:
        return plan_scatter(self, self._lookup, tuning)

    def _left_open(self, inputs: Arrays) -> list[Open]:
        sizes, (slots, in_range) = self._lookup.table_sizes, self._slots(inputs["IndicesTensor"])
        outer, inner = np.arange(sizes[0])[:, None, None], np.arange(sizes[2])
        targets = np.asarray(np.ravel_multi_index((outer, slots, inner), sizes))
        counts = np.bincount(targets[in_range], minlength=self.OutputTensor.element_count)
        is_rival = (in_range & (counts[targets] > 1)).reshape(self.UpdatesTensor.Sizes)
        nan = (np.nan,) * bool(np.isnan(inputs["UpdatesTensor"][is_rival]).any())
        shared = Open(
            "which of several updates for one cell wins", {"UpdatesTensor": is_rival}, nan
        )
        # Code that clamps or wraps such an index writes somewhere else in its line.
        astray = np.broadcast_to(~in_range.all(1, keepdims=True), sizes)
        return [shared, self._out_of_range(astray)]


class ScatterElementsDesc(_Scatter):
    """Copies the input, and overwrites single cells along one axis. Each update has an index."""

    operator_type = "SCATTER_ELEMENTS"
    aliases: ClassVar[tuple[str, ...]] = ("SCATTER",)
    everyday_names = ("scatter", "put_along_axis")
    formula = (
        "Y = X, and then\nAxis 0: Y[Indices[i, j], j] = Updates[i, j]\n"
        "Axis 1: Y[i, Indices[i, j]] = Updates[i, j]"
    )
    gather = GatherElementsDesc

    Axis: Annotated[UInt, Field(description="The axis that the indices count along.")]

    @classmethod
    def samples(cls) -> list[Sample]:
        settings = {
            "One cell in each row": (1, [[2], [0], [3], [-1]]),
            "Of two updates, the last wins": (0, [[0, 1, 2, 3], [3, 1, 2, 0]]),
        }
        return [
            cls._writing(name, at, InputTensor=(4, 4), IndicesTensor=np.shape(at), Axis=axis)
            for name, (axis, at) in settings.items()
        ]

    def _check(self) -> None:
        shapes.check_elements(self)
        require_sizes(self, "UpdatesTensor", self.IndicesTensor.Sizes, "like IndicesTensor")

    @property
    def _lookup(self) -> Lookup:
        return shapes.elements_lookup(self)


class ScatterNdDesc(_Scatter):
    """Copies the input, and overwrites the cells or whole blocks that rows of coordinates name."""

    operator_type = "SCATTER_ND"
    everyday_names = ("scatter_nd", "index_put", "assign")
    formula = "Y = X, and then Y[Indices[i…, 0], Indices[i…, 1], …, b…] = Updates[i…, b…]"
    gather = GatherNdDesc

    InputDimensionCount: InputAxes
    IndicesDimensionCount: IndicesAxes

    @classmethod
    def samples(cls) -> list[Sample]:
        settings = {
            "Cells by row and column": [[0, 1], [2, 3], [-1, 0]],
            "Whole rows, of which the last wins": [[2], [0], [2]],
        }
        return [
            cls._writing(name, at, **shapes.tuple_fields((4, 4), index_tensor(np.shape(at))))
            for name, at in settings.items()
        ]

    def _check(self) -> None:
        shapes.check_tuples(self)
        require_sizes(self, "UpdatesTensor", shapes.Tuples.of(self).picked, "for these indices")

    @property
    def _lookup(self) -> Lookup:
        return shapes.Tuples.of(self).lookup


class OneHotDesc(Indexed):
    """Turns each index into a line of cells that are all off, but for the one that it names."""

    operator_type = "ONE_HOT"
    why_sized = "to match IndicesTensor on the other axes"
    everyday_names = ("one_hot", "class labels")
    formula = "Y[…, c, …] = Indices[…, 0, …] = c ? Values[1] : Values[0], with c along Axis"

    IndicesTensor: Annotated[
        Input, Field(description="Negative ones count from the end. One out of range sets no cell.")
    ]
    ValuesTensor: Annotated[Input, Field(description="The value for off, and then that for on.")]
    OutputTensor: Annotated[
        Output, Field(description="Its size on Axis counts the classes. Left out, that is 10.")
    ]
    Axis: Annotated[UInt, Field(description="The axis of the classes. The indices have 1 on it.")]

    @classmethod
    def of_sizes(cls, sizes: Sizes, axis: int, values: Sizes = (2,)) -> Self:
        return cls.create(
            IndicesTensor=with_size(sizes, axis, 1),
            ValuesTensor=shapes.padded(values, len(sizes)),
            OutputTensor=sizes,
            Axis=axis,
        )

    @classmethod
    def samples(cls) -> list[Sample]:
        rows, columns = cls.of_sizes((4, 5), 1), cls.of_sizes((3, 6), 0)
        return [
            rows._sample("Labels of five classes", [2, 0, 4, 2], [0, 1]),
            columns._sample("Smoothed labels, in columns", [0, 1, 2, 2, 1, 0], [0.125, 0.75]),
            rows._sample("−1 is the last class, and 9 is none", [0, -1, 9, 3], [0, 1]),
        ]

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        sizes = draw_sizes(rng)
        values = with_size([1] * len(sizes), int(rng.integers(len(sizes))), int(rng.integers(2, 4)))
        desc = cls.of_sizes(sizes, int(rng.integers(len(sizes))), values)
        return desc.replace(IndicesTensor=index_tensor(desc.IndicesTensor.Sizes, rng))

    def _check(self) -> None:
        sizes = self.IndicesTensor.Sizes
        require_axis(self.Axis, len(sizes))
        require_sizes(self, "IndicesTensor", with_size(sizes, self.Axis, 1), "with 1 on Axis")
        if self.ValuesTensor.element_count < 2:
            rule = "needs two cells, for off and for on, got one"
            raise DescriptorError("ValuesTensor.Sizes", rule, shapes.padded((2,), len(sizes)))

    def output_sizes(self) -> dict[str, Sizes]:
        is_free = self._is_to_infer("OutputTensor")
        classes = _USUAL_CLASSES if is_free else self.OutputTensor.Sizes[self.Axis]
        return {"OutputTensor": with_size(self.IndicesTensor.Sizes, self.Axis, classes)}

    @property
    def _lookup(self) -> Lookup:
        sizes = self.OutputTensor.Sizes
        return Lookup.along(sizes, self.Axis, sizes[self.Axis], ("outer", "inner"))

    def _terms(self, inputs: Arrays, output: str, cells: Cells) -> Terms:
        place = regrouped(cells, self.OutputTensor.Sizes, self._lookup.picked_sizes)
        slot, in_range = (each[place] for each in self._slots(inputs["IndicesTensor"]))
        is_on: Array = in_range & (slot == place[1])
        values = np.unravel_index(is_on.astype(np.int64), self.ValuesTensor.Sizes)
        return [self._indices_of(*place), copied("ValuesTensor", values)]

    def _gradients(self, at: Site) -> Gradients:
        indices, values = at.inputs
        bits = Value.of(np.arange(2), "UINT8").reshape(shapes.padded((2,), indices.rank))
        is_on = apply(OneHotDesc, indices, bits, OutputTensor=at.y.sizes, Axis=self.Axis)
        parts = (where(is_on, 0, at.dy), where(is_on, at.dy, 0))
        both = joined([part.summed_to((1,)) for part in parts], 0)
        return None, padded_along(both, 0, 0, values.count - 2).reshape(values.sizes)

    def _plan(self, tuning: Tuning) -> list[Launch]:
        tensors = ("ValuesTensor", "IndicesTensor", "OutputTensor")
        if not tuning.is_large([y := self.OutputTensor]):
            return [plan_lookup("one_hot", self, self._lookup, tensors, tuning)]
        off = Box("ValuesTensor", [0] * y.rank)
        return [
            copy_box(self, y.Sizes, off, box_in(self, "OutputTensor"), tuning),
            plan_lookup("switch_on", self, replace(self._lookup, picks=1), tensors, tuning),
        ]
