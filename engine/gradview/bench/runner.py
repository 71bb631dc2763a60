"""Checks each case, then times it."""

from dataclasses import dataclass, replace

import numpy as np

from gradview.bench import ceilings
from gradview.bench.cases import Benchmark
from gradview.bench.inference import Inference
from gradview.bench.jobs import Job
from gradview.bench.networks import TrainingStep
from gradview.bench.stopwatch import median_ms, median_of_three_ms
from gradview.bench.torch_peer import TorchPeer, peer_for
from gradview.bench.workload import Workload
from gradview.core.errors import DescriptorError, InputError
from gradview.core.pacing import paced_property
from gradview.core.tensor import lay_out, view_of
from gradview.core.tuning import expecting
from gradview.graph.graph import Graph
from gradview.runtime.device import Device
from gradview.runtime.opencl_device import OpenCLDevice
from gradview.runtime.program import Workspace

# NaN in both float types, and no index that a reduction can give.
_POISON = 0xFF
_QUICK_TRANSFER_BYTES = 2**22


@dataclass(frozen=True)
class Timed:
    """A job that is `wrong` or `skipped` has no times."""

    ms: float | None = None
    # Copying the inputs to the device, and the outputs back.
    transfer_ms: float | None = None
    wrong: str | None = None
    skipped: str | None = None
    kernels: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Result(Timed):
    family: str
    label: str
    bytes: int
    operations: int
    # A product's speed is set against the device's arithmetic, and any other against its copy.
    share_of_copy: float | None = None
    share_of_peak: float | None = None
    peer: str | None = None
    peer_ms: float | None = None

    @property
    def name(self) -> str:
        return f"{self.family} {self.label}"

    @property
    def speedup(self) -> float | None:
        return self.peer_ms / self.ms if self.peer_ms and self.ms else None


class Bench:
    def __init__(self, device: Device) -> None:
        if not isinstance(device, OpenCLDevice):
            raise InputError("the benchmark times an OpenCL device; the NumPy reference is not one")
        self.device = device

    @paced_property
    def peer(self) -> TorchPeer | None:
        return peer_for(self.device.name, self.device.is_gpu)

    @paced_property
    def copy_bytes_per_ms(self) -> float:
        return ceilings.copy_bytes_per_ms(self.device)

    @paced_property
    def operations_per_ms(self) -> float:
        return ceilings.operations_per_ms(self.device)

    def measure(self, case: Benchmark) -> Result:
        if not isinstance(case.job, Job):
            return self._measure_network(case, case.job)
        desc, workload = case.job.desc, Workload(case.job)
        with expecting(case.runs):
            ours = self.time(case.job, workload, case.waits)
        result = Result(
            **vars(ours),
            family=case.family,
            label=case.label,
            bytes=desc.cost.bytes_moved,
            operations=desc.cost.operations,
        )
        if not ours.ms:
            return result
        if desc.cost.is_product:
            result = replace(
                result, share_of_peak=result.operations / ours.ms / self.operations_per_ms
            )
        else:
            result = replace(result, share_of_copy=result.bytes / ours.ms / self.copy_bytes_per_ms)

        if case.baseline:
            name, job, runs = case.baseline
            other = self.time(job, Workload(job))
            wrong = other.wrong and f"{name}: {other.wrong}"
            return replace(result, peer=name, peer_ms=other.ms and runs * other.ms, wrong=wrong)
        peer_ms = self.peer.median_ms(desc, workload.inputs, case.waits) if self.peer else None
        return replace(result, peer="PyTorch" if peer_ms else None, peer_ms=peer_ms)

    def _measure_network(self, case: Benchmark, network: TrainingStep | Inference) -> Result:
        """Its inputs and weights stay on the device while it is timed."""
        if isinstance(network, TrainingStep):
            graph, arrays, weights = network.graph(), network.arrays(), [*network.weight_sizes]
        else:
            graph, weights = Graph.load(network.path), None
            arrays = network.arrays(graph)
        compiled = graph.compile(arrays, wrt=weights, device=self.device, runs=case.runs)
        costs = [step.desc.cost for step in (*compiled.forward_steps, *compiled.backward_steps)]
        result = Result(
            family=case.family,
            label=case.label,
            bytes=sum(cost.bytes_moved for cost in costs),
            operations=sum(cost.operations for cost in costs),
        )
        if wrong := [step for step in compiled.check(arrays) if not step.passed]:
            return replace(result, wrong=str(wrong[0]))
        (compiled.gradients if weights else compiled.run)(arrays)

        def both_passes() -> None:
            compiled.forward.enqueue()
            compiled.backward.enqueue()

        ms = median_ms(both_passes, self.device.wait)
        if isinstance(network, TrainingStep):
            peer, peer_ms = "PyTorch", self.peer.training_ms(network, arrays) if self.peer else None
        else:
            peer, peer_ms = (
                "onnxruntime",
                None if self.device.is_gpu else network.onnxruntime_ms(arrays),
            )
        share = result.operations / ms / self.operations_per_ms
        return replace(
            result, ms=ms, share_of_peak=share, peer=peer if peer_ms else None, peer_ms=peer_ms
        )

    def time(self, job: Job, workload: Workload, waits: bool = False) -> Timed:
        device, desc = self.device, job.desc
        try:
            operator = device.compile(desc)
        except DescriptorError as too_large:
            return Timed(skipped=str(too_large))
        host = {n: lay_out(tensor, workload.inputs[n], n) for n, tensor in desc.inputs.items()}
        host |= {n: np.full(t.size_in_bytes, _POISON, np.uint8) for n, t in desc.outputs.items()}
        buffers = {name: device.upload(data) for name, data in host.items()}
        workspace = Workspace(device, buffers)
        bindings = [workspace.bind(step) for step in job.steps]

        def enqueue_all() -> None:
            for binding in bindings:
                binding.enqueue()

        # The peer's call has nothing wrapped around it either.
        launch = enqueue_all if job.then else bindings[0].enqueue

        def transfer() -> None:
            for name in desc.inputs:
                device._write(buffers[name]._memory, 0, host[name])
            for name in desc.outputs:
                device._read(buffers[name]._memory, 0, host[name])

        launch()
        transfer()
        if fault := workload.fault_in({n: view_of(host[n], t) for n, t in desc.outputs.items()}):
            return Timed(wrong=fault)
        is_quick = desc.cost.bytes_moved < _QUICK_TRANSFER_BYTES
        return Timed(
            median_ms(launch, device.wait, waits),
            (median_ms if is_quick else median_of_three_ms)(transfer),
            kernels=tuple(dict.fromkeys(kernel.name for kernel in operator.kernels)),
        )
