"""The scratch memory of one compiled operator, or of all those of a workspace."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from gradview.core.pacing import PacedLock
from gradview.runtime.buffer import Buffer

if TYPE_CHECKING:
    from gradview.runtime.device import Device


class ScratchMemory:
    def __init__(self, device: "Device") -> None:
        self._device = device
        self._sizes: dict[str, int] = {}
        self._buffers: dict[str, Buffer] = {}
        # Held by each dispatch, so that no other's launches come between its own.
        self.in_use = PacedLock()

    def reserve(self, sizes: Mapping[str, int]) -> None:
        for name, size in sizes.items():
            self._sizes[name] = max(size, self._sizes.get(name, 0))

    def buffers(self, sizes: Mapping[str, int]) -> dict[str, Buffer]:
        """Each is as large as all that were reserved under its name, so that it can serve them."""
        for name, size in sizes.items():
            if name not in self._buffers or self._buffers[name].size_in_bytes < size:
                self._buffers[name] = self._device.allocate(self._sizes[name])
        return {name: self._buffers[name] for name in sizes}

    @property
    def size_in_bytes(self) -> int:
        return sum(buffer.size_in_bytes for buffer in self._buffers.values())
