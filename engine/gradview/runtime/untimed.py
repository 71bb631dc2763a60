"""Queues a kernel without an event. On NVIDIA's driver, the event is most of a launch's time.

pyopencl asks for one with every launch, so this calls OpenCL's function itself.
"""

import contextlib
import ctypes
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import pyopencl as cl


@cache
def _function() -> Any:
    # Looking in pyopencl's module finds the library that it loaded. Windows needs that one's name.
    for library in (cl._cl.__file__, "OpenCL"):
        with contextlib.suppress(OSError, AttributeError):
            return ctypes.CDLL(library).clEnqueueNDRangeKernel
    return None


def untimed_launch(
    queue: cl.CommandQueue, kernel: cl.Kernel, items: int, group: int
) -> Callable[[], int] | None:
    """It returns OpenCL's status, and the caller keeps the queue and the kernel alive.

    None where the function cannot be found.
    """
    if (function := _function()) is None:
        return None
    handles = (ctypes.c_void_p(each.int_ptr) for each in (queue, kernel))
    sizes = ((ctypes.c_size_t * 1)(count) for count in (items, group))
    return partial(function, *handles, 1, None, *sizes, 0, None, None)
