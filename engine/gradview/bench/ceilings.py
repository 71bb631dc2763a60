"""A device's two limits, as measured: how fast it moves bytes, and how fast it multiplies."""

import numpy as np
import pyopencl as cl

from gradview.bench.stopwatch import batches_ms, median_ms
from gradview.core.enums import TensorDataType
from gradview.core.launch import Launch
from gradview.planning.source import assemble
from gradview.runtime.opencl_device import OpenCLDevice

_COPY_BYTES = 2**29  # far past any cache
_LANES = 16  # of bench/peak.cl's vectors
# Enough sums to hide a multiply-add's delay, but no more than the registers hold: that depends on
# the device, so the better of two counts.
_CHAINS = (5, 10)


def copy_bytes_per_ms(device: OpenCLDevice) -> float:
    """Bytes read plus written, by the driver's copy or by a kernel, whichever is faster."""
    size = min(_COPY_BYTES, device.largest_buffer_in_bytes // 32 * 16)
    source = device.upload(np.random.default_rng(0).random(size // 4, np.float32))
    memories = {"source": source._memory, "target": device.allocate(size)._memory}
    kernel = assemble("copy", TensorDataType.FLOAT32, ["bench/copy.cl"], {})
    launch = Launch(kernel, (*memories, np.uint32(size // 16)), size // 16)
    by_kernel = device.compile_plan(lambda _: [launch]).bind(memories).enqueue
    copies = (
        by_kernel,
        lambda: cl.enqueue_copy(device.queue, memories["target"].buffer, memories["source"].buffer),
    )
    return 2 * size / min(median_ms(copy, device.wait) for copy in copies)


def operations_per_ms(device: OpenCLDevice) -> float:
    """FLOAT32 operations of a kernel that does nothing but multiply-adds in registers."""
    items = 4 * max(device.tuning.busy_items, device.tuning.work_group_size * 8)
    rounds = 256 if device.is_gpu else 1024
    counts = np.uint32(rounds), np.uint32(items)
    memories = {"results": device.allocate(4 * items)._memory}

    def rate(chains: int) -> float:
        kernel = assemble("peak", TensorDataType.FLOAT32, ["bench/peak.cl"], {"CHAINS": chains})
        launch = Launch(kernel, (*memories, np.float32(0.999), *counts), items)
        enqueue = device.compile_plan(lambda _: [launch]).bind(memories).enqueue
        # The best batch: anything else on a CPU's cores would lower the roof below our own kernels.
        return 2 * items * rounds * chains * _LANES / min(batches_ms(enqueue, device.wait))

    return max(map(rate, _CHAINS))
