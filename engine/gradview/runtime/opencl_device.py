"""Builds, copies and launches on one OpenCL device."""

import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pyopencl as cl

from gradview.descriptors.operator import OperatorDesc
from gradview.descriptors.tensor import Array
from gradview.errors import DeviceError
from gradview.planning.launch import Kernel, Launch, Scratch, ceil_div
from gradview.planning.tuning import Tuning, cpu_tuning, gpu_tuning
from gradview.runtime.buffer import Buffer
from gradview.runtime.compiled import Dispatch, Enqueue
from gradview.runtime.device import Device

# Some drivers write a build log on success. A failed build raises, with its log.
warnings.filterwarnings("ignore", category=cl.CompilerWarning)

_PROGRAMS_KEPT = 256
# One entry per kernel argument: its type, or None for a buffer.
_ScalarTypes = tuple[np.dtype[Any] | None, ...]


@contextmanager
def _reporting(action: str) -> Iterator[None]:
    try:
        yield
    except cl.Error as error:
        raise DeviceError(f"OpenCL could not {action}: {error}") from error


@dataclass(frozen=True)
class _Queued(Dispatch):
    events: list[cl.Event]

    def _span_ns(self) -> tuple[int, int]:
        with _reporting("finish a dispatch"):
            self.events[-1].wait()
            return self.events[0].profile.start, self.events[-1].profile.end


class _BuiltKernel:
    def __init__(self, queue: cl.CommandQueue, kernel: cl.Kernel, types: _ScalarTypes) -> None:
        self._queue = queue
        self._kernel = kernel
        # Told the types, pyopencl sets the arguments several times as fast.
        kernel.set_scalar_arg_dtypes(types)
        # A kernel object holds its arguments, so setting them and launching must not be split.
        self._lock = threading.Lock()
        # Some devices advertise more than they take; only the kernel knows.
        self.largest_group: int = kernel.get_work_group_info(
            cl.kernel_work_group_info.WORK_GROUP_SIZE, queue.device
        )

    def launch(self, arguments: list[Any], work_items: int, group: int) -> cl.Event:
        padded = ceil_div(work_items, group) * group
        with self._lock:
            return self._kernel(self._queue, (padded,), (group,), *arguments)


def _tuning_for(device: cl.Device, is_gpu: bool) -> Tuning:
    units, local_memory = device.max_compute_units, device.local_mem_size
    if is_gpu:
        return gpu_tuning(units, local_memory, device.max_work_group_size)
    return cpu_tuning(units, local_memory)


class OpenCLDevice(Device):
    is_reference = False

    def __init__(self, device: cl.Device, name: str) -> None:
        self.name = name
        self.memory_in_bytes = device.global_mem_size
        self.largest_buffer_in_bytes = device.max_mem_alloc_size
        self.is_gpu = device.type & (cl.device_type.GPU | cl.device_type.CPU) == cl.device_type.GPU
        self.tuning = _tuning_for(device, self.is_gpu)
        with _reporting(f"open {name}"):
            self.context = cl.Context([device])
            profiling = cl.command_queue_properties.PROFILING_ENABLE
            self.queue = cl.CommandQueue(self.context, properties=profiling)
        self._building = threading.Lock()
        self._program = lru_cache(_PROGRAMS_KEPT)(self._build_program)
        self._kernel = lru_cache(_PROGRAMS_KEPT)(self._build_kernel)

    def wait(self) -> None:
        with _reporting("finish its work"):
            self.queue.finish()

    def _build_program(self, source: str) -> cl.Program:
        program = cl.Program(self.context, source)
        program.build(["-cl-std=CL1.2"])
        return program

    def _build_kernel(self, kernel: Kernel, types: _ScalarTypes) -> _BuiltKernel:
        with self._building:
            built = cl.Kernel(self._program(kernel.source), kernel.name)
            return _BuiltKernel(self.queue, built, types)

    def _compile(self, desc: OperatorDesc) -> tuple[tuple[Kernel, ...], Enqueue]:
        return self.compile_launches(desc._plan(self.tuning))

    def compile_launches(self, launches: list[Launch]) -> tuple[tuple[Kernel, ...], Enqueue]:
        wanted = {a for launch in launches for a in launch.arguments if isinstance(a, Scratch)}
        scratch = {each: self.allocate(each.size_in_bytes)._memory for each in wanted}
        with _reporting("build a kernel"):
            steps = [self._step(launch, scratch) for launch in launches]

        def enqueue(memories: Mapping[str, cl.Buffer]) -> Dispatch:
            with _reporting("launch a kernel"):
                return _Queued([step(memories) for step in steps])

        return tuple(launch.kernel for launch in launches), enqueue

    def _step(
        self, launch: Launch, scratch: Mapping[Scratch, cl.Buffer]
    ) -> Callable[[Mapping[str, cl.Buffer]], cl.Event]:
        types = tuple(a.dtype if isinstance(a, np.generic) else None for a in launch.arguments)
        kernel = self._kernel(launch.kernel, types)
        # Never left to the driver: PoCL would compile again for each shape.
        group = launch.work_group_size or min(self.tuning.work_group_size, kernel.largest_group)
        flags = cl.mem_flags.READ_ONLY | cl.mem_flags.COPY_HOST_PTR
        resident = [
            cl.Buffer(self.context, flags, hostbuf=np.ascontiguousarray(a))
            if isinstance(a, np.ndarray)
            else scratch[a]
            if isinstance(a, Scratch)
            else a
            for a in launch.arguments
        ]
        return lambda memories: kernel.launch(
            [memories[a] if isinstance(a, str) else a for a in resident], launch.work_items, group
        )

    def _allocate(self, size_in_bytes: int) -> cl.Buffer:
        with _reporting(f"allocate {size_in_bytes:,} bytes"):
            memory = cl.Buffer(self.context, cl.mem_flags.READ_WRITE, size_in_bytes)
            cl.enqueue_fill_buffer(self.queue, memory, np.zeros(1, np.uint32), 0, size_in_bytes)
            return memory

    def _write(self, memory: cl.Buffer, offset: int, data: Array) -> None:
        with _reporting("write a buffer"):
            cl.enqueue_copy(self.queue, memory, data, dst_offset=offset)

    def _read(self, memory: cl.Buffer, offset: int, data: Array) -> None:
        with _reporting("read a buffer"):
            cl.enqueue_copy(self.queue, data, memory, src_offset=offset)

    def _copy(self, target: Buffer, source: Buffer, size_in_bytes: int) -> None:
        with _reporting("copy a buffer"):
            cl.enqueue_copy(
                self.queue,
                target._memory,
                source._memory,
                dst_offset=target._start,
                src_offset=source._start,
                byte_count=size_in_bytes,
            )
