"""How a reduction sorts its tensors' cells into groups, as in common/groups.cl."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from gradview.core.tensor import TensorDesc
from gradview.planning.chunks import chunk_macros
from gradview.planning.layout import Strided, along, memory_order, offset_macro


@dataclass(frozen=True)
class Grouping:
    """The first tensor has the full sizes, and the others are broadcast to it."""

    tensors: Sequence[TensorDesc]
    axes: Sequence[int]

    @property
    def members(self) -> int:
        return math.prod(self.tensors[0].Sizes[axis] for axis in self.axes)

    @property
    def groups(self) -> int:
        return self.tensors[0].element_count // self.members

    @property
    def groups_are_adjacent(self) -> bool:
        """Whether the next cell in memory belongs to another group."""
        return memory_order(self.tensors[0])[-1] not in self.axes

    @property
    def shapes(self) -> list[Strided]:
        """Each tensor's kept axes, then its reduced axes."""
        sizes = self.tensors[0].Sizes
        kept = [axis for axis in range(len(sizes)) if axis not in self.axes]
        return [along(part, sizes, t) for t in self.tensors for part in (kept, sorted(self.axes))]

    def macros(self, lanes: int, lanes_are_groups: bool = False) -> dict[str, int | str]:
        """Fix the shape, for chunks of `lanes` members of one group, or of as many groups."""
        shapes = self.shapes
        kept, reduced = shapes[::2], shapes[1::2]
        parts = (kept, reduced) if lanes_are_groups else (reduced, kept)
        return {
            "GROUPS": f"{self.groups}u",
            "MEMBERS": f"{self.members}u",
            **offset_macro(*shapes),
            **chunk_macros(lanes, self.tensors[0], *parts),
        }
