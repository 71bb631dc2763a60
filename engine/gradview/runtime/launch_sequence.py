"""An operator's launches, ready for the queue.

Setting an argument takes about as long as a launch. So a binding gives each launch a kernel object
of its own, which keeps its arguments. Only a very long recurrent layer shares objects between its
steps, and then sets what differs.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import pyopencl as cl

from gradview.core.launch import Argument, Kernel, Launch, Scratch, ceil_div
from gradview.core.tuning import Tuning
from gradview.runtime.kernel_builds import BuiltKernel
from gradview.runtime.slicing import Sliceable
from gradview.runtime.untimed import untimed_launch

# On a CPU runtime, one takes 0.3 ms to make.
_MOST_KERNEL_OBJECTS = 512
# The last work-groups of a slice leave a GPU part idle. This many waves make that a small share.
_WAVES_ON_A_GPU = 2


class LaunchSequence:
    def __init__(
        self,
        launches: Sequence[Launch],
        kernels: Mapping[Kernel, BuiltKernel],
        resident: Callable[[Argument], Any],
    ) -> None:
        """`resident` turns tables into buffers."""
        self._kernels, shares = kernels, len(launches) > _MOST_KERNEL_OBJECTS
        # Each launch, and the key of its kernel object.
        self._steps = [(each, each.kernel if shares else n) for n, each in enumerate(launches)]
        distinct = {id(argument): argument for launch in launches for argument in launch.arguments}
        # Numbered from the largest down, so that operators which share them waste the least.
        needs = (argument for argument in distinct.values() if isinstance(argument, Scratch))
        ranked = enumerate(sorted(needs, key=lambda each: -each.size_in_bytes))
        self._names = {each: f"scratch {n}" for n, each in ranked}
        self.scratch = {name: each.size_in_bytes for each, name in self._names.items()}
        self._values = {key: resident(argument) for key, argument in distinct.items()}
        self._first = {key: launch for launch, key in reversed(self._steps)}
        self._varying: dict[Kernel | int, set[int]] = {key: set() for key in self._first}
        for launch, key in self._steps:
            pairs = enumerate(zip(launch.arguments, self._first[key].arguments, strict=True))
            self._varying[key].update(n for n, (own, first) in pairs if own is not first)

    def bind(
        self, queue: cl.CommandQueue, memories: Mapping[str, cl.Buffer], tuning: Tuning
    ) -> list[Sliceable]:
        """The result keeps the buffers alive, which OpenCL does not do for a kernel's arguments."""

        def value_of(argument: Argument) -> Any:
            argument = self._names[argument] if isinstance(argument, Scratch) else argument
            return memories[argument] if isinstance(argument, str) else self._values[id(argument)]

        objects = {}
        for key, launch in self._first.items():
            objects[key] = cl.Kernel(self._kernels[launch.kernel].program, launch.kernel.name)
            for index, argument in enumerate(launch.arguments):
                objects[key].set_arg(index, value_of(argument))

        def enqueue(
            launch: Launch, key: Kernel | int, size: int, first: int, count: int
        ) -> cl.Event:
            built = objects[key]
            for index in self._varying[key]:
                built.set_arg(index, value_of(launch.arguments[index]))
            offset = (first,) if first else None  # which work_group() in common/tensor.cl adds
            return cl.enqueue_nd_range_kernel(queue, built, (count * size,), (size,), offset)

        def sliceable(launch: Launch, key: Kernel | int) -> Sliceable:
            # Never left to the driver: PoCL would compile again for each shape.
            largest = self._kernels[launch.kernel].largest_group
            size = launch.work_group_size or min(tuning.work_group_size, largest)
            resident = 1 if tuning.is_serial else _WAVES_ON_A_GPU * tuning.items_per_unit // size
            groups = ceil_div(launch.work_items, size)
            return Sliceable(
                (launch.kernel, launch.work_items),
                groups,
                tuning.compute_units * max(1, resident),
                partial(enqueue, launch, key, size),
                None
                if self._varying[key]
                else untimed_launch(queue, objects[key], groups * size, size),
            )

        return [sliceable(*step) for step in self._steps]
