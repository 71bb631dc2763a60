"""Memory on a device."""

import operator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from gradview.core.errors import BindingError
from gradview.core.tensor import Array, TensorDesc, lay_out, real_array, view_of
from gradview.core.wording import quoted

if TYPE_CHECKING:
    from gradview.runtime.device import Device


@dataclass(frozen=True, eq=False)
class Buffer:
    """Untyped bytes on a device. They are freed once nothing refers to them."""

    device: "Device"
    size_in_bytes: int
    _memory: Any = field(repr=False)
    _start: int = field(default=0, repr=False)

    def view(self, offset: int, size_in_bytes: int | None = None) -> "Buffer":
        """Part of this buffer, from the byte `offset` on. Binding needs a multiple of 16."""
        offset = _byte_count("offset", offset)
        rest = self.size_in_bytes - offset
        size = rest if size_in_bytes is None else _byte_count("size_in_bytes", size_in_bytes)
        self._require_range("offset", offset, size)
        return Buffer(self.device, size, self._memory, self._start + offset)

    def write(self, values: ArrayLike, tensor: TensorDesc | None = None, offset: int = 0) -> None:
        """Store `values` as `Device.upload` does, from the byte `offset` on."""
        offset = _byte_count("offset", offset)
        if tensor is None:
            array = real_array(values, "values")
            native = np.ascontiguousarray(array, array.dtype.newbyteorder("="))
            data = native.reshape(-1).view(np.uint8)
        else:
            data = lay_out(tensor, values, "values")
        self._require_range("values", offset, data.nbytes)
        self.device._write(self._memory, self._start + offset, data)

    def read(self, tensor: TensorDesc, offset: int = 0) -> Array:
        """Wait for queued work, then copy out the tensor that starts at the byte `offset`."""
        offset = _byte_count("offset", offset)
        self._require_range("tensor", offset, tensor.size_in_bytes)
        data = np.empty(tensor.size_in_bytes, np.uint8)
        self.device._read(self._memory, self._start + offset, data)
        return np.ascontiguousarray(view_of(data, tensor))

    def _require_range(self, argument: str, offset: int, count: int) -> None:
        if count <= 0 or offset < 0 or offset + count > self.size_in_bytes:
            raise BindingError(
                argument,
                f"{count:,} bytes from offset {offset:,} "
                f"are not a range of a buffer of {self.size_in_bytes:,} bytes",
            )


def _byte_count(argument: str, value: int) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise BindingError(argument, f"must be a whole number, got {quoted(value)}") from None
