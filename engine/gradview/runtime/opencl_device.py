"""Builds, copies and launches on one OpenCL device."""

import copy
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyopencl as cl

from gradview.core.errors import DeviceError, DeviceResetError
from gradview.core.launch import Argument, Kernel, Launch
from gradview.core.operator import OperatorDesc
from gradview.core.pacing import SLICE_SECONDS
from gradview.core.tensor import Array
from gradview.core.tuning import MATRIX_TILES, Tuning, cpu_tuning, gpu_tuning
from gradview.runtime.buffer import Buffer
from gradview.runtime.caches import mend_pocl_cache
from gradview.runtime.compiled import Bound, Built, Dispatch
from gradview.runtime.connection import Connection
from gradview.runtime.device import Device
from gradview.runtime.forking import claim_opencl
from gradview.runtime.kernel_builds import BuiltKernel
from gradview.runtime.launch_sequence import LaunchSequence
from gradview.runtime.matrix_units import has_matrix_units, passes_trial
from gradview.runtime.slicing import Slicer, Stretch
from gradview.runtime.speed import Speed, cpu_speed, gpu_speed

_NO_LAUNCH = "OpenCL could not launch a kernel"


class _Memory(NamedTuple):
    buffer: cl.Buffer
    connection: Connection


@dataclass
class _Queued(Dispatch):
    device: "OpenCLDevice"
    connection: Connection = field(repr=False)
    stretches: list[Stretch] = field(repr=False)

    def _span_ns(self) -> tuple[int, int]:
        with self.device._using("finish a dispatch", self.connection):
            self.stretches[-1][1].wait()
            start = self.stretches[0][0].profile.start
            busy = sum(last.profile.end - first.profile.start for first, last in self.stretches)
            return start, start + busy


def _converts_halves(device: cl.Device) -> bool:
    """A processor converts subnormals exactly, even if its runtime does not promise them."""
    rounding = cl.device_fp_config.ROUND_TO_NEAREST
    return "cl_khr_fp16" in device.extensions and bool(device.half_fp_config & rounding)


class OpenCLDevice(Device):
    is_reference = False
    speed: Speed

    def __init__(self, device: cl.Device, name: str) -> None:
        self.name, self._handle = name, device
        self.memory_in_bytes = device.global_mem_size
        self.largest_buffer_in_bytes = device.max_mem_alloc_size
        self.is_gpu = device.type & (cl.device_type.GPU | cl.device_type.CPU) == cl.device_type.GPU
        units, local_memory = device.max_compute_units, device.local_mem_size
        self._largest_group = min(device.max_work_group_size, device.max_work_item_sizes[0])
        if device.type & cl.device_type.CPU:
            self.tuning = cpu_tuning(units, local_memory).within(self._largest_group)
            self.tuning = replace(self.tuning, converts_halves=_converts_halves(device))
            self.speed = cpu_speed(units)
        else:
            self.tuning = gpu_tuning(units, local_memory, self._largest_group)
            self.speed = gpu_speed(units, bool(device.host_unified_memory))
        if has_matrix_units(device):
            self.tuning = replace(self.tuning, matrix_tiles=MATRIX_TILES)
        self._trusts_matrix_units = False
        if device.platform.name == "Portable Computing Language":
            mend_pocl_cache()
        self._reopening = threading.Lock()
        claim_opencl()
        try:
            self._connection = Connection(device)
        except cl.Error as error:
            raise DeviceError(f"OpenCL could not open {name}: {error}") from error

    @property
    def context(self) -> cl.Context:
        return self._connection.context

    @property
    def queue(self) -> cl.CommandQueue:
        return self._connection.queue

    def wait(self) -> None:
        connection = self._current()
        try:  # `_using` would take a tenth of a short wait's time
            connection.queue.finish()
        except cl.Error as error:
            raise self._explained(
                connection, f"OpenCL could not finish its work: {error}"
            ) from error

    @contextmanager
    def _using(self, action: str, *makers: Connection) -> Iterator[Connection]:
        """`makers` are the connections that made the buffers and kernels which `action` needs."""
        connection = self._current(*makers)
        try:
            yield connection
        except cl.Error as error:
            raise self._explained(connection, f"OpenCL could not {action}: {error}") from error

    def _current(self, *makers: Connection) -> Connection:
        claim_opencl()
        connection = self._connection
        if makers.count(connection) < len(makers):
            raise DeviceResetError(
                f"{self.name} was reset after this buffer or operator was made. Make it again"
            )
        return connection

    def _explained(self, failed: Connection, failure: str) -> DeviceError:
        """The error to raise. A device that the failure has left dead is opened again."""
        if failed.is_alive():
            return DeviceError(failure)
        with self._reopening:
            try:
                if self._connection is failed:
                    self._connection = Connection(self._handle)
            except cl.Error as error:  # the next use tries again
                return DeviceError(
                    f"{self.name} was reset, and could not be opened again ({error}). "
                    f"If that stays so, start gradview anew. {failure}"
                )
        return DeviceResetError(
            f"{self.name} was reset, and has been opened again. Its buffers and compiled "
            f"operators are gone, so run the work again. {failure}"
        )

    def _compile(self, desc: OperatorDesc) -> Built:
        return self.compile_plan(desc._plan, self.speed.seconds_for(desc, at_worst=True))

    def compile_plan(self, plan: Callable[[Tuning], list[Launch]], seconds: float = 0.0) -> Built:
        """`seconds` is how long its launches may take."""
        with self._using("build a kernel") as connection:
            tuning, launches, kernels = self._fitting(plan, connection)
        sequence = LaunchSequence(launches, kernels, partial(self._resident, connection))

        def bind(memories: Mapping[str, _Memory]) -> Bound:
            buffers = {name: memory.buffer for name, memory in memories.items()}
            makers = (memory.connection for memory in memories.values())
            with self._using("bind a kernel", connection, *makers):
                work = Slicer(sequence.bind(connection.queue, buffers, tuning), seconds)

            # `_using` would take a third of a short dispatch's time.
            def dispatch() -> Dispatch:
                try:
                    return _Queued(self, connection, self._current(connection).run(work))
                except cl.Error as error:
                    raise self._explained(connection, f"{_NO_LAUNCH}: {error}") from error

            def enqueue() -> None:
                try:
                    self._current(connection).run_untimed(work)
                except cl.Error as error:
                    raise self._explained(connection, f"{_NO_LAUNCH}: {error}") from error

            return Bound(dispatch, enqueue)

        is_one_launch = len(launches) == 1 and seconds <= SLICE_SECONDS
        return Built(tuple(kernels), bind, sequence.scratch, is_one_launch)

    def _fitting(
        self, plan: Callable[[Tuning], list[Launch]], connection: Connection
    ) -> tuple[Tuning, list[Launch], dict[Kernel, BuiltKernel]]:
        """Plans with ever smaller work-groups, until each kernel takes those of its launches."""
        largest = self._largest_group
        while True:
            launches = plan(tuning := self.tuning.within(largest))
            if not self._trusts_matrix_units and any(
                each.kernel.uses_matrix_units for each in launches
            ):
                self._try_matrix_units()
                continue
            distinct = dict.fromkeys(launch.kernel for launch in launches)
            kernels = {kernel: connection.builds.built(kernel) for kernel in distinct}
            limits = [
                kernels[launch.kernel].largest_group
                for launch in launches
                if (launch.work_group_size or 1) > kernels[launch.kernel].largest_group
            ]
            if not limits or largest == 1:
                return tuning, launches, kernels
            largest = min(largest - 1, *limits)

    def _try_matrix_units(self) -> None:
        """A driver need not take the vendor's instructions. Then the portable kernels serve."""
        trial = copy.copy(self)
        trial._trusts_matrix_units = True
        trial.tuning = replace(self.tuning, specialise_from=0, product_tiles=())
        if passes_trial(trial):
            self._trusts_matrix_units = True
        else:
            self.tuning = replace(self.tuning, matrix_tiles=())

    def _resident(self, connection: Connection, argument: Argument) -> Any:
        """A table becomes a buffer."""
        if isinstance(argument, np.ndarray):
            flags = cl.mem_flags.READ_ONLY | cl.mem_flags.COPY_HOST_PTR
            with self._using("copy a table", connection):
                return cl.Buffer(connection.context, flags, hostbuf=np.ascontiguousarray(argument))
        return argument

    def _allocate(self, size_in_bytes: int) -> _Memory:
        with self._using(f"allocate {size_in_bytes:,} bytes") as connection:
            buffer = cl.Buffer(connection.context, cl.mem_flags.READ_WRITE, size_in_bytes)
            zero = np.zeros(1, np.uint32)
            cl.enqueue_fill_buffer(connection.queue, buffer, zero, 0, size_in_bytes)
            return _Memory(buffer, connection)

    def _write(self, memory: _Memory, offset: int, data: Array) -> None:
        with self._using("write a buffer", memory.connection) as connection:
            cl.enqueue_copy(connection.queue, memory.buffer, data, dst_offset=offset)

    def _read(self, memory: _Memory, offset: int, data: Array) -> None:
        with self._using("read a buffer", memory.connection) as connection:
            cl.enqueue_copy(connection.queue, data, memory.buffer, src_offset=offset)

    def _copy(self, target: Buffer, source: Buffer, size_in_bytes: int) -> None:
        makers = target._memory.connection, source._memory.connection
        with self._using("copy a buffer", *makers) as connection:
            cl.enqueue_copy(
                connection.queue,
                target._memory.buffer,
                source._memory.buffer,
                dst_offset=target._start,
                src_offset=source._start,
                byte_count=size_in_bytes,
            )
