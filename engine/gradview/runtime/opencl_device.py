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

from gradview.core.errors import DeviceError
from gradview.core.launch import Argument, Kernel, Launch, Scratch
from gradview.core.operator import OperatorDesc
from gradview.core.tensor import Array
from gradview.core.tuning import Tuning, cpu_tuning, gpu_tuning
from gradview.runtime.buffer import Buffer
from gradview.runtime.compiled import Bind, Dispatch
from gradview.runtime.device import Device
from gradview.runtime.launch_sequence import LaunchSequence

# Some drivers write a build log on success. A failed build raises, with its log.
warnings.filterwarnings("ignore", category=cl.CompilerWarning)

_PROGRAMS_KEPT = 256


@contextmanager
def _reporting(action: str) -> Iterator[None]:
    try:
        yield
    except cl.Error as error:
        raise DeviceError(f"OpenCL could not {action}: {error}") from error


@dataclass(frozen=True)
class _Queued(Dispatch):
    first: cl.Event
    last: cl.Event

    def _span_ns(self) -> tuple[int, int]:
        with _reporting("finish a dispatch"):
            self.last.wait()
            return self.first.profile.start, self.last.profile.end


def _tuning_for(device: cl.Device) -> Tuning:
    units, local_memory = device.max_compute_units, device.local_mem_size
    if device.type & cl.device_type.CPU:
        return cpu_tuning(units, local_memory)
    return gpu_tuning(units, local_memory, device.max_work_group_size)


def _build_options(device: cl.Device) -> list[str]:
    # Oclgrind gives 255 for a true comparison once its optimiser has put several into a vector.
    unoptimised = "oclgrind" in device.name.casefold()
    return ["-cl-std=CL1.2", *["-cl-opt-disable"] * unoptimised]


class OpenCLDevice(Device):
    is_reference = False

    def __init__(self, device: cl.Device, name: str) -> None:
        self.name = name
        self.memory_in_bytes = device.global_mem_size
        self.largest_buffer_in_bytes = device.max_mem_alloc_size
        self.is_gpu = device.type & (cl.device_type.GPU | cl.device_type.CPU) == cl.device_type.GPU
        self.tuning = _tuning_for(device)
        with _reporting(f"open {name}"):
            self.context = cl.Context([device])
            profiling = cl.command_queue_properties.PROFILING_ENABLE
            self.queue = cl.CommandQueue(self.context, properties=profiling)
        self._building = threading.Lock()
        self._program = lru_cache(_PROGRAMS_KEPT)(self._build_program)

    def wait(self) -> None:
        with _reporting("finish its work"):
            self.queue.finish()

    def _build_program(self, source: str) -> cl.Program:
        program = cl.Program(self.context, source)
        program.build(_build_options(self.context.devices[0]))
        return program

    def _compile(self, desc: OperatorDesc) -> tuple[tuple[Kernel, ...], Bind]:
        return self.compile_launches(desc._plan(self.tuning))

    def compile_launches(self, launches: list[Launch]) -> tuple[tuple[Kernel, ...], Bind]:
        kernels = tuple(dict.fromkeys(launch.kernel for launch in launches))
        with _reporting("build a kernel"), self._building:
            programs = {kernel: self._program(kernel.source) for kernel in kernels}
        script = LaunchSequence(launches, programs, self._resident)

        def bind(memories: Mapping[str, cl.Buffer]) -> Callable[[], Dispatch]:
            with _reporting("bind a kernel"):
                bound = script.bind(self.queue, memories, self.tuning.work_group_size)

            def enqueue() -> Dispatch:
                with _reporting("launch a kernel"):
                    return _Queued(*bound())

            return enqueue

        return kernels, bind

    def _resident(self, argument: Argument) -> Any:
        """Scratch memory and tables become buffers."""
        if isinstance(argument, Scratch):
            return self.allocate(argument.size_in_bytes)._memory
        if isinstance(argument, np.ndarray):
            flags = cl.mem_flags.READ_ONLY | cl.mem_flags.COPY_HOST_PTR
            with _reporting("copy a table"):
                return cl.Buffer(self.context, flags, hostbuf=np.ascontiguousarray(argument))
        return argument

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
