"""Cuts long work into slices of whole work-groups, between which a device can do something else.

That spares a display's watchdog, and lets a pacer pause or stop the work.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pyopencl as cl

from gradview.core.launch import ceil_div
from gradview.core.pacing import SLICE_SECONDS, checkpoint

COMPUTING = "Computing on the device"
# One slice that was quick says little about the next, so sizes grow in steps.
_MOST_GROWTH = 4


# Work that was queued without a pause: its first event and its last.
Stretch = tuple[cl.Event, cl.Event]


class Sliceable(NamedTuple):
    """A launch. Those of one `kind` take equally long, and a `wave` fills the device."""

    kind: Hashable
    groups: int
    wave: int
    # Takes the first work-group and their number.
    enqueue: Callable[[int, int], cl.Event]
    # Queues all of them without an event, and returns OpenCL's status.
    untimed: Callable[[], int] | None = None


@dataclass
class Slicer:
    """`seconds` is the estimate for all of the launches."""

    launches: Sequence[Sliceable]
    seconds: float

    def __post_init__(self) -> None:
        # Nothing says which kind takes the time, so each is cut as if it took all of it.
        self._groups: Counter[Hashable] = Counter()
        for launch in self.launches:
            self._groups[launch.kind] += launch.groups
        # A slice's length in estimated seconds, which measurements correct.
        self._length = SLICE_SECONDS

    def queue_all(self) -> list[Stretch]:
        stretches = [stretch for stretch, *_ in self._slices()]
        return [(stretches[0][0], stretches[-1][1])]

    def run_paced(self) -> list[Stretch]:
        stretches = []
        for (first, last), estimated, share in self._slices():
            stretches.append((first, last))
            last.wait()
            measured = (last.profile.end - first.profile.start) / 1e9
            self._length = estimated * SLICE_SECONDS / max(measured, SLICE_SECONDS / _MOST_GROWTH)
            checkpoint(share, COMPUTING)
        return stretches

    def _slices(self) -> Iterator[tuple[Stretch, float, float]]:
        """Queues slice after slice. Each comes with its estimate, and the share done after it."""
        events: list[cl.Event] = []
        seen: set[Hashable] = set()
        spent, done, total = 0.0, 0, self._groups.total()
        self._length = SLICE_SECONDS
        for launch in self.launches:
            if launch.kind not in seen:  # what was measured on other kernels does not hold for it
                seen.add(launch.kind)
                self._length = min(self._length, SLICE_SECONDS)
            per_group, first = self.seconds / self._groups[launch.kind], 0
            while first < launch.groups:
                wanted = max(1, int((self._length - spent) / per_group))
                count = min(ceil_div(wanted, launch.wave) * launch.wave, launch.groups - first)
                events.append(launch.enqueue(first, count))
                first, done, spent = first + count, done + count, spent + count * per_group
                if first < launch.groups or spent >= self._length or done == total:
                    yield (events[0], events[-1]), spent, done / total
                    events, spent = [], 0.0
