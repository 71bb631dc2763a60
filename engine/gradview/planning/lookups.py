"""Plans operators that find cells by a tensor of indices, with indexing/lookups.cl."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gradview.core.launch import Argument, Launch, Scratch, ceil_div, scratch_limit
from gradview.core.operator import OperatorDesc
from gradview.core.tensor import MAX_RANK, Sizes
from gradview.core.tuning import Tuning
from gradview.planning.chunks import bits_type, lanes_for
from gradview.planning.copying import bits_of, box_in, copy_box, fill
from gradview.planning.fixed import initialiser, table_of
from gradview.planning.layout import Strided, layouts, offset_macro
from gradview.planning.source import assemble

EVERY_AXIS = ("outer", "picks", "inner")
# As in the kernel's enums.
_INDEX_TYPES = ("INT32", "INT64", "UINT32", "UINT64")
_PHASES = ("CLEAR", "CLAIM", "WRITE")
_CLAIM_BYTES = 4


@dataclass(frozen=True)
class Lookup:
    """The form that every gather and scatter has, once neighbouring axes are merged.

    The table is outer × slots × inner, and the picked tensor is outer × picks × inner. Each picked
    cell has an index, with a coordinate for each axis of `looked_up`, that names its slot.
    """

    outer: int
    looked_up: Sizes
    inner: int
    picks: int
    # The indices as outer × picks × inner, with 1 where one index serves a whole axis.
    index_sizes: Sizes

    @classmethod
    def of(cls, table: Sizes, axes: range, picks: int, varying: Sequence[str] = ("picks",)) -> Self:
        """`varying` names those of outer, picks and inner along which the indices differ."""
        outer, inner = math.prod(table[: axes.start]), math.prod(table[axes.stop :])
        whole = zip(EVERY_AXIS, (outer, picks, inner), strict=True)
        index_sizes = tuple(size if name in varying else 1 for name, size in whole)
        return cls(outer, table[axes.start : axes.stop], inner, picks, index_sizes)

    @classmethod
    def along(cls, table: Sizes, axis: int, picks: int, varying: Sequence[str]) -> Self:
        return cls.of(table, range(axis, axis + 1), picks, varying)

    @property
    def slots(self) -> int:
        return math.prod(self.looked_up)

    @property
    def table_sizes(self) -> Sizes:
        return self.outer, self.slots, self.inner

    @property
    def picked_sizes(self) -> Sizes:
        return self.outer, self.picks, self.inner

    @property
    def index_steps(self) -> list[int]:
        """How many cells of the indices lie between neighbours on each of the three axes."""
        sizes = (*self.index_sizes, len(self.looked_up))
        return [math.prod(sizes[axis + 1 :]) * (sizes[axis] > 1) for axis in range(3)]


def plan_lookup(
    name: str,
    desc: OperatorDesc,
    lookup: Lookup,
    tensors: Sequence[str],
    tuning: Tuning,
    *further: Argument,
    file: str = "indexing/lookups.cl",
) -> Launch:
    """One work item for each picked cell. `tensors` are the table, the indices and those cells."""
    table, indices, picked = described = [desc.tensors[each] for each in tensors]
    shapes: list[Strided] = [(t.Sizes, t.element_strides) for t in described]
    macros: dict[str, int | str] = {}
    is_large = tuning.is_large(described)
    takes_rows = name == "gather" and lookup.index_sizes[2] == 1
    if is_large and takes_rows and table.is_packed and picked.is_packed:
        # Neighbours that one index picks move as one wide cell.
        lanes = lanes_for(lookup.inner, table, tuning)
        lookup, macros["INTEGER"] = (
            replace(lookup, inner=lookup.inner // lanes),
            bits_type(lanes, table),
        )
    cells = math.prod(lookup.picked_sizes)
    counts = (cells, lookup.picks, lookup.inner, lookup.slots, len(lookup.looked_up))
    sizes = (*lookup.looked_up, *[1] * MAX_RANK)[:MAX_RANK]
    shape = [*counts, _INDEX_TYPES.index(indices.DataType), *lookup.index_steps, sizes]
    if is_large:
        macros |= {"SHAPE": initialiser(shape), **offset_macro(*shapes)}
    kernel = assemble(name, bits_of(desc.data_type), [file], macros)
    arguments = (*tensors, table_of(shape).astype(np.uint32), layouts(*shapes), *further)
    return Launch(kernel, arguments, cells)


def plan_scatter(
    desc: OperatorDesc, lookup: Lookup, tuning: Tuning, *, onto_zeros: bool = False
) -> list[Launch]:
    """UpdatesTensor goes onto InputTensor, or else InputTensor onto zeros.

    A claim for each cell can take more room than a table of bytes. It then goes in parts.
    """
    tensors = ("OutputTensor", "IndicesTensor", "InputTensor" if onto_zeros else "UpdatesTensor")
    x = desc.outputs["OutputTensor"]
    parts = ceil_div(x.element_count, scratch_limit(desc.tensors.values()) // _CLAIM_BYTES)
    count = ceil_div(x.element_count, parts)
    claims = Scratch(count * _CLAIM_BYTES)
    boxes = box_in(desc, "InputTensor"), box_in(desc, "OutputTensor")
    launches = [
        fill(desc, tensors[0], 0, tuning) if onto_zeros else copy_box(desc, x.Sizes, *boxes, tuning)
    ]
    is_large = tuning.is_large(desc.tensors[name] for name in tensors)
    if tuning.is_serial and is_large and lookup.picks * lookup.inner <= tuning.serial_turns:
        file = "indexing/scatter_serial.cl"
        in_order = plan_lookup("scatter_serial", desc, lookup, tensors, tuning, file=file)
        return [*launches, replace(in_order, work_items=lookup.outer, work_group_size=1)]
    for first in range(0, x.element_count, count):
        for phase in range(len(_PHASES)):
            part = map(np.uint32, (first, min(count, x.element_count - first), phase))
            launches.append(plan_lookup("scatter", desc, lookup, tensors, tuning, claims, *part))
    return launches
