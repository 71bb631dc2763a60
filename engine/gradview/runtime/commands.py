"""Command lists: many dispatches, recorded once and run again and again."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from gradview.core.errors import InputError
from gradview.runtime.compiled import Binding, Dispatch

if TYPE_CHECKING:
    from gradview.runtime.device import Device


@dataclass(frozen=True)
class Execution:
    """One run of a command list."""

    dispatches: tuple[Dispatch, ...]

    def wait(self) -> list[tuple[float, float]] | None:
        """Wait for it. Returns each dispatch's start and end, or None on the reference.

        Times are the device's, in ms since the first dispatch started.
        """
        spans = [span for dispatch in self.dispatches if (span := dispatch._span_ns())]
        if len(spans) < len(self.dispatches):
            return None
        return [((start - spans[0][0]) / 1e6, (end - spans[0][0]) / 1e6) for start, end in spans]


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

    def execute(self) -> Execution:
        """Queue every dispatch and return at once."""
        return Execution(tuple(binding.dispatch() for binding in tuple(self._bindings)))
