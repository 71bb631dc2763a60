"""Command lists: many dispatches, recorded once and run again and again."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from gradview.core.errors import InputError
from gradview.core.pacing import is_paced, paused_seconds
from gradview.runtime.compiled import Binding, Dispatch

if TYPE_CHECKING:
    from gradview.runtime.device import Device


@dataclass(frozen=True)
class Execution:
    """One run of a command list."""

    dispatches: tuple[Dispatch, ...]
    # Where a pacer let other work in, how long that lasted up to each dispatch.
    _paused_seconds: tuple[float, ...] = field(default=(), repr=False)

    def wait(self) -> list[tuple[float, float]] | None:
        """Wait for it. Returns each dispatch's start and end, or None on the reference.

        Times are the device's, in ms since the first dispatch started.
        """
        spans = [span for dispatch in self.dispatches if (span := dispatch._span_ns())]
        if len(spans) < len(self.dispatches):
            return None
        times = [((start - spans[0][0]) / 1e6, (end - spans[0][0]) / 1e6) for start, end in spans]
        for index, paused in enumerate(self._paused_seconds):
            if paused := paused - self._paused_seconds[0]:
                start, end = times[index]
                earlier = max(start - paused * 1e3, times[index - 1][1])
                times[index] = earlier, earlier + end - start
        return times


class CommandList:
    """Each dispatch sees what the earlier ones wrote, so no barrier needs recording."""

    def __init__(self, device: "Device") -> None:
        self.device = device
        self._bindings: list[Binding] = []

    def __len__(self) -> int:
        return len(self._bindings)

    def record(self, binding: Binding) -> None:
        if not isinstance(binding, Binding):
            raise InputError(f"record needs the result of bind, got {type(binding).__name__}")
        if (device := binding.operator.device) is not self.device:
            raise InputError(f"the binding is on {device.name}, not on {self.device.name}")
        self._bindings.append(binding)

    def enqueue(self) -> None:
        """`execute` for a run that nobody times. It is quicker, and `Device.wait` waits for it."""
        for binding in tuple(self._bindings):
            binding.enqueue()

    def execute(self) -> Execution:
        """Queue every dispatch and return at once."""
        bindings = tuple(self._bindings)
        if not is_paced():
            return Execution(tuple(binding.dispatch() for binding in bindings))
        started = [(paused_seconds(), binding.dispatch()) for binding in bindings]
        return Execution(tuple(each for _, each in started), tuple(pause for pause, _ in started))
