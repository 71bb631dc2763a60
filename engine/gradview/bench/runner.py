"""Checks each case, then times it."""

from dataclasses import dataclass

import numpy as np
import pyopencl as cl

from gradview.bench.cases import Case
from gradview.bench.stopwatch import median_ms
from gradview.bench.torch_peer import peer_for
from gradview.bench.workload import Workload
from gradview.calls import prepare, read_outputs
from gradview.descriptors.enums import TensorDataType
from gradview.errors import DescriptorError, InputError
from gradview.planning.launch import Launch, assemble
from gradview.runtime.device import Device
from gradview.runtime.opencl_device import OpenCLDevice

_COPY_BYTES = 2**29  # far past any cache


@dataclass(frozen=True)
class Result:
    """A case that is `wrong` or `skipped` has no times."""

    family: str
    label: str
    ms: float | None = None
    share_of_copy: float | None = None
    peer_ms: float | None = None
    wrong: str | None = None
    skipped: str | None = None

    @property
    def speedup(self) -> float | None:
        return self.peer_ms / self.ms if self.peer_ms and self.ms else None


class Bench:
    def __init__(self, device: Device) -> None:
        if not isinstance(device, OpenCLDevice):
            raise InputError("the benchmark times an OpenCL device; the NumPy reference is not one")
        self.device = device
        self.peer = peer_for(device.name, device.is_gpu)
        self.copy_bytes_per_ms = _copy_bandwidth(device)

    def measure(self, case: Case) -> Result:
        workload = Workload(case.desc)
        try:
            binding, buffers = prepare(self.device, case.desc, workload.inputs)
        except DescriptorError as too_large:
            return Result(case.family, case.label, skipped=str(too_large))
        for name, tensor in case.desc.outputs.items():
            buffers[name].write(np.full(tensor.Sizes, np.nan, tensor.dtype))
        binding.dispatch()
        if fault := workload.fault_in(read_outputs(case.desc, buffers)):
            return Result(case.family, case.label, wrong=fault)

        ms = median_ms(binding.dispatch, self.device.wait)
        moved = sum(tensor.size_in_bytes for tensor in case.desc.tensors.values())
        peer_ms = self.peer.median_ms(case.desc, workload.inputs) if self.peer else None
        return Result(case.family, case.label, ms, moved / ms / self.copy_bytes_per_ms, peer_ms)


def _copy_bandwidth(device: OpenCLDevice) -> float:
    """Bytes read plus written per ms, by the driver's copy or by a kernel, whichever is faster."""
    size = min(_COPY_BYTES, device.largest_buffer_in_bytes // 32 * 16)
    source = device.upload(np.random.default_rng(0).random(size // 4, np.float32))
    memories = {"source": source._memory, "target": device.allocate(size)._memory}
    kernel = assemble("copy", TensorDataType.FLOAT32, ["copy.cl"], {})
    launch = Launch(kernel, (*memories, np.uint32(size // 16)), size // 16)
    _, by_kernel = device.compile_launches([launch])
    copies = (
        lambda: by_kernel(memories),
        lambda: cl.enqueue_copy(device.queue, memories["target"], memories["source"]),
    )
    return 2 * size / min(median_ms(copy, device.wait) for copy in copies)
