"""Builds a user's kernel and runs it between guard zones. Only the child process imports this."""

import math
import re
import statistics
import time
import warnings
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice, takewhile
from typing import Any

import numpy as np
import pyopencl as cl

from gradview.core.tensor import Array, view_of
from gradview.core.wording import counted, sizes_text
from gradview.runtime.timing import timings
from gradview.validate.kernel.jobs import KernelJob, Poison, Refused, Run, Stray
from gradview.validate.kernel.macros import PREFIX, stem_of, type_name

_LEAST_GUARD, _MOST_GUARD = 2**16, 2**22
_TIMING_S, _MOST_TIMED = 0.1, 50
_PROGRAMS_KEPT = 32
_SPACE = cl.kernel_arg_address_qualifier


class RefusalError(Exception):
    """Carries a `Refused`."""


def _refusal(reason: str, log: str | None = None) -> RefusalError:
    return RefusalError(Refused(reason, log))


class _Guarded:
    """One tensor's buffer, in the middle of a larger one."""

    def __init__(self, queue: cl.CommandQueue, job: KernelJob, name: str) -> None:
        self.queue, self.name, self.tensor = queue, name, job.tensors[name]
        self.data, size = job.inputs.get(name), self.tensor.size_in_bytes
        # A multiple of _LEAST_GUARD meets any device's alignment.
        wanted = min(size + -size % _LEAST_GUARD, _MOST_GUARD)
        self.guard = wanted if job.guarded else 0
        self.whole = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, size + 2 * self.guard)
        self.argument = self.whole.get_sub_region(self.guard, size) if self.guard else self.whole

    def fill(self, poison: Poison) -> None:
        byte = poison.outputs if self.data is None else poison.around_inputs
        self.before = np.full(self.whole.size, byte, np.uint8)
        if self.data is not None:
            self.before[self.guard : self.guard + self.data.size] = self.data
        cl.enqueue_copy(self.queue, self.whole, self.before)

    def read(self) -> tuple[Array, list[Stray]]:
        after = np.empty_like(self.before)
        cl.enqueue_copy(self.queue, after, self.whole)
        return view_of(after[self.guard :], self.tensor), list(self._strays(after))

    def _strays(self, after: Array) -> Iterator[Stray]:
        tensor, width = self.tensor, self.tensor.dtype.itemsize
        usable = after.size - after.size % width
        changed = after[:usable].view(f"u{width}") != self.before[:usable].view(f"u{width}")
        start, strides = self.guard // width, tensor.element_strides
        if self.data is None:
            np.ndarray(tensor.Sizes, bool, changed.data, start, strides)[...] = False
        offsets = np.flatnonzero(changed) - start
        last = sum((size - 1) * step for size, step in zip(tensor.Sizes, strides, strict=True))
        for place, found in (
            ("before", offsets[offsets < 0]),
            ("after", offsets[offsets > last]),
            (
                "between" if self.data is None else "inside",
                offsets[(offsets >= 0) & (offsets <= last)],
            ),
        ):
            if found.size:
                yield Stray(self.name, place, found.size, (int(found[0]), int(found[-1])))


class Launcher:
    def __init__(self, device: cl.Device) -> None:
        warnings.simplefilter("ignore")
        self._device = device
        profiling = cl.command_queue_properties.PROFILING_ENABLE
        self._context = cl.Context([device])
        self._queue = cl.CommandQueue(self._context, properties=profiling)
        self._built = lru_cache(_PROGRAMS_KEPT)(self._build)

    def load(self, job: KernelJob) -> str:
        """Make the job's kernel ready to run. Returns the compiler's log."""
        self._kernel, log = self._built(job.text)
        slots = self._slots(job)
        self._sizes = self._work_sizes(job)
        self._buffers = {name: _Guarded(self._queue, job, name) for name in job.tensors}
        for index, name in enumerate(slots):
            buffer = self._buffers.get(name)
            self._kernel.set_arg(index, buffer.argument if buffer else None)
        return log

    def run(self, poison: Poison) -> Run:
        for buffer in self._buffers.values():
            buffer.fill(poison)
        self._launch()
        outputs, strays = {}, []
        for name, buffer in self._buffers.items():
            values, found = buffer.read()
            strays += found
            if buffer.data is None:
                outputs[name] = values.copy()
        return Run(poison, outputs, strays)

    def median_ms(self) -> float:
        runs = islice(timings(self._launch, device_ms=float), _MOST_TIMED)
        end, first = time.monotonic() + _TIMING_S, next(runs)
        later = takewhile(
            lambda _: time.monotonic() < end, runs if first.host_ms < 1e3 * _TIMING_S else ()
        )
        return statistics.median(timing.device_ms or 0.0 for timing in (first, *later))

    def _launch(self) -> float:
        try:
            event = cl.enqueue_nd_range_kernel(self._queue, self._kernel, *self._sizes)
        except cl.LogicError as error:
            sizes = [sizes_text(each) if each else "left to the driver" for each in self._sizes]
            raise _refusal(
                f"the device refuses global size {sizes[0]} with local size {sizes[1]}: {error}"
            ) from None
        event.wait()
        return float(event.profile.end - event.profile.start) / 1e6

    def _build(self, text: str) -> tuple[cl.Kernel, str]:
        program = cl.Program(self._context, text)
        try:
            program.build(["-cl-std=CL1.2", "-cl-kernel-arg-info"])
        except cl.Error as error:
            raise _refusal("the kernel does not build", str(error)) from None
        try:
            kernels = program.all_kernels()
        except cl.Error:  # some drivers' way of saying that there are none
            kernels = []
        if not kernels:
            raise _refusal("the file has no kernel; it needs one function marked `kernel void`")
        if len(kernels) > 1:
            names = ", ".join(sorted(kernel.function_name for kernel in kernels))
            raise _refusal(f"the file has {len(kernels)} kernels ({names}); it must have just one")
        log = program.get_build_info(self._device, cl.program_build_info.LOG)  # type: ignore[no-untyped-call]
        return kernels[0], log

    def _slots(self, job: KernelJob) -> list[str]:
        """The tensor of each parameter."""
        kernel, present = self._kernel, list(job.tensors)
        slots = job.slots if kernel.num_args == len(job.slots) else present
        if kernel.num_args != len(slots):
            raise _refusal(
                f"{kernel.function_name} has {counted(kernel.num_args, 'parameter')}, but needs "
                f"{counted(len(present), 'pointer')}, in this order: {', '.join(present)}. "
                "Sizes and attributes arrive as macros"
            )
        for index, name in enumerate(slots):
            self._check_parameter(index, name, job)
        return slots

    def _check_parameter(self, index: int, name: str, job: KernelJob) -> None:
        def info(what: Any) -> Any:
            return self._kernel.get_arg_info(index, what)

        try:
            space = info(cl.kernel_arg_info.ADDRESS_QUALIFIER)
            declared = info(cl.kernel_arg_info.TYPE_NAME)
        except cl.Error:  # a driver need not keep this
            return
        which = f"parameter {index + 1} of {self._kernel.function_name}"
        if space not in (_SPACE.GLOBAL, _SPACE.CONSTANT) or "*" not in declared:
            raise _refusal(f"{which} must be a global pointer, to {name}")
        element, tensor = re.sub(r"\d*\s*\*", "", declared), job.tensors.get(name)
        # Integer pointers pass, since atomics and bit tricks need them.
        if tensor and element in ("half", "float", "double") and element != type_name(tensor.dtype):
            raise _refusal(
                f"{which} points to {element}, but {name} is {tensor.DataType}; "
                f"{PREFIX}{stem_of(name)}_TYPE is always the right type"
            )

    def _work_sizes(self, job: KernelJob) -> tuple[tuple[int, ...], tuple[int, ...] | None]:
        def info(what: Any) -> Any:
            return self._kernel.get_work_group_info(what, self._device)

        first = next(tensor for name, tensor in job.tensors.items() if name not in job.inputs)
        whole, local = job.global_size or (first.element_count,), job.local_size
        required = info(cl.kernel_work_group_info.COMPILE_WORK_GROUP_SIZE)
        if local is None and any(required):
            local = tuple(required[: len(whole)])
        if local is None:
            return whole, None
        if math.prod(local) > (most := info(cl.kernel_work_group_info.WORK_GROUP_SIZE)):
            raise _refusal(
                f"the local size is {sizes_text(local)}, but a work-group of this kernel "
                f"holds at most {counted(most, 'work item')} on this device"
            )
        return job.global_size or (whole[0] + -whole[0] % local[0],), local
