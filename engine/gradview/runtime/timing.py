"""Times dispatches one at a time, on the host's clock and on the device's."""

import statistics
import time
from dataclasses import dataclass

from gradview.runtime.compiled import Binding


@dataclass(frozen=True)
class Timing:
    """Medians. The host's time runs from queueing to completion."""

    host_ms: float
    device_ms: float | None


def time_dispatches(binding: Binding, count: int) -> Timing:
    binding.operator.device.wait()
    host, device = [], []
    for _ in range(count):
        start = time.perf_counter()
        device_ms = binding.dispatch().wait()
        host.append((time.perf_counter() - start) * 1e3)
        if device_ms is not None:
            device.append(device_ms)
    return Timing(statistics.median(host), statistics.median(device) if device else None)
