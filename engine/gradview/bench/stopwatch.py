"""One way of timing, used for our kernels, for copies and for the peers alike."""

import statistics
import time
from collections.abc import Callable

_BATCH_SECONDS = 0.02
_BATCHES = 7
# Where one launch takes this long, three tell as much as seven.
_SLOW_SECONDS = 0.1
_SLOW_BATCHES = 3


def median_ms(launch: Callable[[], object], wait: Callable[[], object] = lambda: None) -> float:
    return statistics.median(batches_ms(launch, wait))


def batches_ms(launch: Callable[[], object], wait: Callable[[], object]) -> list[float]:
    """Wall time per launch, in several batches of launches that are queued back to back."""

    def batch(count: int) -> float:
        wait()
        start = time.perf_counter()
        for _ in range(count):
            launch()
        wait()
        return (time.perf_counter() - start) / count

    batch(1)  # the first launch may compile or page in
    seconds = batch(1)
    count = max(1, round(_BATCH_SECONDS / seconds))
    batches = _SLOW_BATCHES if seconds > _SLOW_SECONDS else _BATCHES
    return [1e3 * batch(count) for _ in range(batches)]


def median_of_three_ms(action: Callable[[], object]) -> float:
    """For an action that waits for itself, and has run before."""

    def once() -> float:
        start = time.perf_counter()
        action()
        return time.perf_counter() - start

    return 1e3 * statistics.median(once() for _ in range(3))
