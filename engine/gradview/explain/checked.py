"""An operator run on a device and checked against the reference."""

import time
from collections.abc import Mapping
from dataclasses import dataclass

from gradview import reference
from gradview.calls import prepare, read_outputs
from gradview.comparison import Comparison, compare_with
from gradview.descriptors.operator import OperatorDesc
from gradview.descriptors.tensor import Array, as_stored
from gradview.planning.launch import Kernel
from gradview.plugins import modules_of
from gradview.runtime.device import Device
from gradview.runtime.timing import time_dispatches

_TIMED_RUNS = 5
_MOST_ELEMENTS_TIMED_AGAIN = 2**20


@dataclass(frozen=True, eq=False)
class CheckedRun:
    """`inputs` are what the tensors really held. `device_ms` is None on the reference."""

    desc: OperatorDesc
    device: Device
    inputs: Mapping[str, Array]
    outputs: Mapping[str, Array]
    comparisons: Mapping[str, Comparison]
    device_ms: float | None
    reference_ms: float
    kernels: tuple[Kernel, ...]

    @property
    def result(self) -> Array:
        """The first output."""
        return next(iter(self.outputs.values()))

    @property
    def comparison(self) -> Comparison:
        """The first output's."""
        return next(iter(self.comparisons.values()))


def checked_run(desc: OperatorDesc, known: Mapping[str, Array], device: Device) -> CheckedRun:
    inputs = {name: as_stored(tensor, known[name]) for name, tensor in desc.inputs.items()}
    binding, buffers = prepare(device, desc, inputs)
    is_small = max(t.element_count for t in desc.tensors.values()) <= _MOST_ELEMENTS_TIMED_AGAIN
    timing = time_dispatches(binding, _TIMED_RUNS if is_small and not device.is_reference else 1)
    outputs = read_outputs(desc, buffers)
    modules_of(reference.__name__)  # importing them is no part of the time
    start = time.perf_counter()
    expected = reference.evaluate(desc, inputs)
    reference_ms = (time.perf_counter() - start) * 1e3
    comparisons = {name: compare_with(expected[name], outputs[name]) for name in outputs}
    kernels = binding.operator.kernels
    return CheckedRun(
        desc, device, inputs, outputs, comparisons, timing.device_ms, reference_ms, kernels
    )
