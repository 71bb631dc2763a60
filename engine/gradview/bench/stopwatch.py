"""One way of timing, used for our kernels, for copies and for PyTorch alike."""

import statistics
import time
from collections.abc import Callable

_BATCH_SECONDS = 0.02
_BATCHES = 7


def median_ms(launch: Callable[[], object], wait: Callable[[], object]) -> float:
    """Wall time per launch, over batches of launches that are queued back to back."""

    def batch(count: int) -> float:
        wait()
        start = time.perf_counter()
        for _ in range(count):
            launch()
        wait()
        return (time.perf_counter() - start) / count

    batch(1)  # the first launch may compile or page in
    count = max(1, round(_BATCH_SECONDS / batch(1)))
    return 1e3 * statistics.median(batch(count) for _ in range(_BATCHES))
