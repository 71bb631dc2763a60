"""How long the benchmark times something: our kernels, copies and the peers alike."""

import statistics
from collections.abc import Callable
from itertools import islice

from gradview.runtime.timing import timings

_BATCH_MS = 20
_BATCHES = 7
# Where one launch takes this long, three tell as much as seven.
_SLOW_MS = 100
_SLOW_BATCHES = 3


def median_ms(
    launch: Callable[[], object], wait: Callable[[], object] = lambda: None, waits: bool = False
) -> float:
    """With `waits`, each launch is waited for."""
    return statistics.median(batches_ms((lambda: (launch(), wait())) if waits else launch, wait))


def batches_ms(launch: Callable[[], object], wait: Callable[[], object]) -> list[float]:
    """Wall time per launch, in several batches of launches that are queued back to back."""
    # The first launch may compile or page in.
    *_, first = islice(timings(launch, wait), 2)
    count = max(1, round(_BATCH_MS / first.host_ms))
    batches = _SLOW_BATCHES if first.host_ms > _SLOW_MS else _BATCHES
    return [timing.host_ms for timing in islice(timings(launch, wait, count), batches)]


def median_of_three_ms(action: Callable[[], object]) -> float:
    """For an action that waits for itself, and has run before."""
    return statistics.median(timing.host_ms for timing in islice(timings(action), 3))
