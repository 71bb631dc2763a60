"""Builds kernels for one context, and keeps them in memory and on disk."""

import contextlib
import importlib
import threading
import warnings
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import lru_cache
from typing import NamedTuple, cast

import pyopencl as cl
from pyopencl.characterize import has_src_build_cache

from gradview.core.launch import Kernel
from gradview.core.pacing import SLICE_SECONDS, checkpoint
from gradview.runtime import caches

# Some drivers write a build log on success. A failed build raises, with its log.
warnings.filterwarnings("ignore", category=cl.CompilerWarning)

_KEPT = 256


class _InMemory(dict[object, object]):
    store_if_not_present = dict.setdefault


def _keep_invokers_in_memory() -> None:
    """pyopencl keeps a little Python for each kernel in a database, and fails if that does."""
    was_off, cl._PYOPENCL_NO_CACHE = cl._PYOPENCL_NO_CACHE, True
    try:
        vars(importlib.import_module("pyopencl.invoker"))["invoker_cache"] = _InMemory()
    finally:
        cl._PYOPENCL_NO_CACHE = was_off


_keep_invokers_in_memory()


class BuiltKernel(NamedTuple):
    program: cl.Program
    # Some devices advertise more than they take; only the kernel knows.
    largest_group: int


class KernelBuilds:
    """One thread builds, so whoever waits for it can be stopped, and nobody else has to wait."""

    def __init__(self, context: cl.Context) -> None:
        self._context, self._device = context, context.devices[0]
        self._builder = ThreadPoolExecutor(1, "gradview-builds")
        self._program = lru_cache(_KEPT)(self._build_program)
        self._builds: dict[Kernel, Future[BuiltKernel]] = {}
        self._listing = threading.Lock()

    def built(self, kernel: Kernel) -> BuiltKernel:
        with self._listing:
            build = self._builds.pop(kernel, None)
            if build is None or (build.done() and build.exception()):
                build = self._started(kernel)
            self._builds[kernel] = build  # last, as the most recently used
            if len(self._builds) > _KEPT:
                del self._builds[next(iter(self._builds))]
        while not build.done() and wait([build], SLICE_SECONDS / 4).not_done:
            checkpoint(None, "Building a kernel")
        return build.result()

    def _started(self, kernel: Kernel) -> Future[BuiltKernel]:
        try:
            return self._builder.submit(self._build, kernel)
        except RuntimeError:  # no work is handed to other threads once the main one has ended
            build: Future[BuiltKernel] = Future()
            build.set_result(self._build(kernel))
            return build

    def _build(self, kernel: Kernel) -> BuiltKernel:
        program = self._program(kernel.source)
        limit = cl.kernel_work_group_info.WORK_GROUP_SIZE
        largest = cl.Kernel(program, kernel.name).get_work_group_info(limit, self._device)
        return BuiltKernel(program, cast(int, largest))

    def _build_program(self, source: str) -> cl.Program:
        device, options = self._device, _build_options(self._device)
        if has_src_build_cache(device):
            return self._from_source(source, options)
        versions = device.platform.version, device.name, device.driver_version
        key = versions, cl.Program._process_build_options(self._context, options), source
        if binary := caches.recall("kernels", key):
            with contextlib.suppress(cl.Error):
                return _built(cl.Program(self._context, [device], [binary]), options)
        program = self._from_source(source, options)
        with contextlib.suppress(cl.Error):
            caches.remember("kernels", key, bytes(program.binaries[0]))
        return program

    def _from_source(self, source: str, options: list[str]) -> cl.Program:
        """Past pyopencl's own cache, which waits on stale locks and fails on damaged files."""
        return _built(cl.Program(cl._cl._Program(self._context, source)), options)


def _built(program: cl.Program, options: list[str]) -> cl.Program:
    program.build(options)
    return program


def _build_options(device: cl.Device) -> list[str]:
    # Oclgrind gives 255 for a true comparison once its optimiser has put several into a vector.
    unoptimised = "oclgrind" in device.name.casefold()
    # Without warnings, since NVIDIA's compiler prints their number on the terminal.
    return ["-cl-std=CL1.2", "-w", *["-cl-opt-disable"] * unoptimised]
