"""An operator's launches, ready for the queue.

Each binding gets kernel objects of its own, which keep their arguments. A dispatch then sets only
those that differ between launches of one kernel, such as a recurrent layer's step.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pyopencl as cl

from gradview.planning.launch import Argument, Kernel, Launch, ceil_div


class Script:
    def __init__(
        self,
        launches: Sequence[Launch],
        programs: Mapping[Kernel, cl.Program],
        resident: Callable[[Argument], Any],
    ) -> None:
        """`resident` turns scratch memory and tables into buffers."""
        self._launches, self._programs = launches, programs
        distinct = {id(argument): argument for launch in launches for argument in launch.arguments}
        self._values = {key: resident(argument) for key, argument in distinct.items()}
        self._first = {launch.kernel: launch.arguments for launch in reversed(launches)}
        self._varying: dict[Kernel, set[int]] = {kernel: set() for kernel in programs}
        for launch in launches:
            pairs = enumerate(zip(launch.arguments, self._first[launch.kernel], strict=True))
            self._varying[launch.kernel].update(n for n, (own, first) in pairs if own is not first)

    def bind(
        self, queue: cl.CommandQueue, memories: Mapping[str, cl.Buffer], usual_group: int
    ) -> Callable[[], tuple[cl.Event, cl.Event]]:
        """Returns what queues every launch, and gives the first event and the last.

        It also keeps the buffers alive, which OpenCL does not do for a kernel's arguments.
        """

        def value_of(argument: Argument) -> Any:
            return memories[argument] if isinstance(argument, str) else self._values[id(argument)]

        objects = {}
        for kernel, arguments in self._first.items():
            built = cl.Kernel(self._programs[kernel], kernel.name)
            for index, argument in enumerate(arguments):
                built.set_arg(index, value_of(argument))
            # Some devices advertise more than they take; only the kernel knows.
            largest = built.get_work_group_info(
                cl.kernel_work_group_info.WORK_GROUP_SIZE, queue.device
            )
            objects[kernel] = built, min(usual_group, largest), self._varying[kernel]

        def enqueue_one(launch: Launch) -> cl.Event:
            built, group, varying = objects[launch.kernel]
            for index in varying:
                built.set_arg(index, value_of(launch.arguments[index]))
            # Never left to the driver: PoCL would compile again for each shape.
            group = launch.work_group_size or group
            items = ceil_div(launch.work_items, group) * group
            return cl.enqueue_nd_range_kernel(queue, built, (items,), (group,))

        def enqueue() -> tuple[cl.Event, cl.Event]:
            first = last = enqueue_one(self._launches[0])
            for launch in self._launches[1:]:
                last = enqueue_one(launch)
            return first, last

        return enqueue
