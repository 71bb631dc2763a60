"""An operator run on a device and checked against the reference."""

import time
from collections.abc import Mapping
from dataclasses import dataclass

from gradview import reference
from gradview.core.launch import Kernel
from gradview.core.modules import modules_of
from gradview.core.operator import OperatorDesc
from gradview.core.tensor import Array, as_stored
from gradview.reference.comparison import Comparison, compare_with
from gradview.runtime.device import Device
from gradview.runtime.run import prepare, read_outputs
from gradview.runtime.timing import time_dispatches

_TIMED_RUNS = 5
_MOST_ELEMENTS_TIMED_AGAIN = 2**20


@dataclass(eq=False)
class CheckedRun:
    """`inputs` are what the tensors really held. `device_ms` is None on the reference.

    The reference runs when it is first needed, since it takes far longer than the device.
    """

    desc: OperatorDesc
    device: Device
    inputs: Mapping[str, Array]
    outputs: Mapping[str, Array]
    device_ms: float | None
    kernels: tuple[Kernel, ...]
    # Not a cached_property: in Python 3.11 its lock would make every visitor wait for this run.
    _checked: tuple[Mapping[str, Comparison], float] | None = None

    @property
    def result(self) -> Array:
        """The first output."""
        return next(iter(self.outputs.values()))

    @property
    def comparisons(self) -> Mapping[str, Comparison]:
        return self.check()[0]

    @property
    def comparison(self) -> Comparison:
        """The first output's."""
        return next(iter(self.comparisons.values()))

    @property
    def reference_ms(self) -> float:
        return self.check()[1]

    def check(self) -> tuple[Mapping[str, Comparison], float]:
        if self._checked is None:
            modules_of(reference.__name__)  # importing them is no part of the time
            start = time.perf_counter()
            expected = reference.evaluate(self.desc, self.inputs)
            ms = (time.perf_counter() - start) * 1e3
            self._checked = {n: compare_with(expected[n], y) for n, y in self.outputs.items()}, ms
        return self._checked


def device_run(desc: OperatorDesc, known: Mapping[str, Array], device: Device) -> CheckedRun:
    """A run whose check is still to come."""
    inputs = {name: as_stored(tensor, known[name]) for name, tensor in desc.inputs.items()}
    binding, buffers = prepare(device, desc, inputs)
    is_small = max(t.element_count for t in desc.tensors.values()) <= _MOST_ELEMENTS_TIMED_AGAIN
    timing = time_dispatches(binding, _TIMED_RUNS if is_small and not device.is_reference else 1)
    outputs = read_outputs(desc, buffers)
    return CheckedRun(desc, device, inputs, outputs, timing.device_ms, binding.operator.kernels)


def checked_run(desc: OperatorDesc, known: Mapping[str, Array], device: Device) -> CheckedRun:
    run = device_run(desc, known, device)
    run.check()
    return run
