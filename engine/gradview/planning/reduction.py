"""Plans reductions: the levels of reduce.cl, and the launches that use a result in every cell."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gradview.descriptors.operator import OperatorDesc
from gradview.descriptors.tensor import TensorDesc
from gradview.planning.launch import Argument, Kernel, Launch, Scratch, assemble, ceil_div
from gradview.planning.layout import layouts

# How many states one work item combines.
_RUN = 32


@dataclass(frozen=True)
class Reduction:
    """Kernel files that describe a reduction to reduce.cl, and the most bytes its State takes."""

    files: tuple[str, ...]
    state_bytes: int

    def kernel(self, desc: OperatorDesc, name: str = "reduce") -> Kernel:
        files = ["layout.cl", "groups.cl", *self.files, "reduce.cl"]
        return assemble(name, desc.data_type, files, {"RUN": _RUN})

    def plan(
        self, desc: OperatorDesc, axes: Sequence[int], operands: Sequence[Argument], mode: int = 0
    ) -> list[Launch]:
        """`operands` begins with the tensors, and the first of them has the full sizes."""
        tensors = [desc.tensors[name] for name in operands if isinstance(name, str)]
        sizes = tensors[0].Sizes
        reduced, kept = sorted(axes), [axis for axis in range(len(sizes)) if axis not in axes]
        groups, members = (math.prod(sizes[axis] for axis in part) for part in (kept, reduced))
        places = layouts(
            *(
                ([sizes[axis] for axis in part], [strides[axis] for axis in part])
                for strides in map(_broadcast_strides, tensors)
                for part in (kept, reduced)
            )
        )
        shared = (*operands, np.uint32(mode), places, np.uint32(groups), np.uint32(members))
        kernel = self.kernel(desc)

        def levels(states: int, below: Scratch | None) -> list[Launch]:
            runs = ceil_div(states, _RUN)
            above = Scratch(groups * runs * self.state_bytes) if runs > 1 else None
            launch = Launch(kernel, (*shared, np.uint32(states), below, above), groups * runs)
            return [launch, *(levels(runs, above) if above else ())]

        return levels(members, None)


def plan_cells(
    kernel: Kernel, tensors: Sequence[TensorDesc | None], arguments: Sequence[Argument]
) -> Launch:
    """One work item per cell of the first tensor, to which the others are broadcast.

    After `arguments`, the kernel takes one Layout per tensor and the number of cells.
    """
    present = [tensor for tensor in tensors if tensor]
    full = present[0]
    places = layouts(*((full.Sizes, _broadcast_strides(tensor or full)) for tensor in tensors))
    return Launch(kernel, (*arguments, places, np.uint32(full.element_count)), full.element_count)


def _broadcast_strides(tensor: TensorDesc) -> list[int]:
    axes = zip(tensor.Sizes, tensor.element_strides, strict=True)
    return [stride if size > 1 else 0 for size, stride in axes]
