"""An operator's launches, ready for the queue.

Setting an argument takes about as long as a launch. So a binding gives each launch a kernel object
of its own, which keeps its arguments. Only a very long recurrent layer shares objects between its
steps, and then sets what differs.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pyopencl as cl

from gradview.core.launch import Argument, Kernel, Launch, ceil_div

# On a CPU runtime, one takes 0.3 ms to make.
_MOST_KERNEL_OBJECTS = 512


class LaunchSequence:
    def __init__(
        self,
        launches: Sequence[Launch],
        programs: Mapping[Kernel, cl.Program],
        resident: Callable[[Argument], Any],
    ) -> None:
        """`resident` turns scratch memory and tables into buffers."""
        self._programs, shares = programs, len(launches) > _MOST_KERNEL_OBJECTS
        # Each launch, and the key of its kernel object.
        self._steps = [(each, each.kernel if shares else n) for n, each in enumerate(launches)]
        distinct = {id(argument): argument for launch in launches for argument in launch.arguments}
        self._values = {key: resident(argument) for key, argument in distinct.items()}
        self._first = {key: launch for launch, key in reversed(self._steps)}
        self._varying: dict[Kernel | int, set[int]] = {key: set() for key in self._first}
        for launch, key in self._steps:
            pairs = enumerate(zip(launch.arguments, self._first[key].arguments, strict=True))
            self._varying[key].update(n for n, (own, first) in pairs if own is not first)

    def bind(
        self, queue: cl.CommandQueue, memories: Mapping[str, cl.Buffer], usual_group: int
    ) -> Callable[[], tuple[cl.Event, cl.Event]]:
        """Returns what queues every launch, and gives the first event and the last.

        It also keeps the buffers alive, which OpenCL does not do for a kernel's arguments.
        """

        def value_of(argument: Argument) -> Any:
            return memories[argument] if isinstance(argument, str) else self._values[id(argument)]

        objects = {}
        for key, launch in self._first.items():
            built = cl.Kernel(self._programs[launch.kernel], launch.kernel.name)
            for index, argument in enumerate(launch.arguments):
                built.set_arg(index, value_of(argument))
            # Some devices advertise more than they take; only the kernel knows.
            largest = built.get_work_group_info(
                cl.kernel_work_group_info.WORK_GROUP_SIZE, queue.device
            )
            objects[key] = built, min(usual_group, largest), self._varying[key]

        def enqueue_one(launch: Launch, key: Kernel | int) -> cl.Event:
            built, group, varying = objects[key]
            for index in varying:
                built.set_arg(index, value_of(launch.arguments[index]))
            # Never left to the driver: PoCL would compile again for each shape.
            group = launch.work_group_size or group
            items = ceil_div(launch.work_items, group) * group
            return cl.enqueue_nd_range_kernel(queue, built, (items,), (group,))

        def enqueue() -> tuple[cl.Event, cl.Event]:
            first = last = enqueue_one(*self._steps[0])
            for step in self._steps[1:]:
                last = enqueue_one(*step)
            return first, last

        return enqueue
