"""DirectML's way of working: compile once, bind buffers, dispatch many times."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gradview.descriptors.operator import OperatorDesc
from gradview.descriptors.scalars import whole_number
from gradview.descriptors.tensor import Array, TensorDesc, lay_out, real_array, view_of
from gradview.errors import BindingError, DescriptorError, InputError
from gradview.planning.launch import Kernel
from gradview.runtime.binding import require_fit, require_names
from gradview.wording import bytes_text, quoted


class Dispatch(ABC):
    """Work that has been queued."""

    @abstractmethod
    def wait(self) -> float | None:
        """Wait for it. Returns the device's own time in ms, or None on the reference."""


# Queues an operator on the device's memory objects, given by field name.
Enqueue = Callable[[Mapping[str, Any]], Dispatch]


class Device(ABC):
    """An OpenCL device or the NumPy reference. Its work runs in the order it was queued."""

    name: str
    is_reference: bool
    memory_in_bytes: int
    largest_buffer_in_bytes: int

    def __repr__(self) -> str:
        return f"<gradview.Device {self.name!r}>"

    def compile(self, desc: OperatorDesc) -> "CompiledOperator":
        if not isinstance(desc, OperatorDesc):
            raise InputError(f"compile needs an operator descriptor, got {quoted(desc)}")
        # Pydantic's own ways of copying a model skip its validation.
        desc = type(desc)(**desc.model_dump(warnings=False))
        self._require_room({name: tensor.size_in_bytes for name, tensor in desc.tensors.items()})
        return CompiledOperator(self, desc, *self._compile(desc))

    def allocate(self, size: TensorDesc | int) -> "Buffer":
        """A buffer of zeros, for a tensor or of so many bytes."""
        try:
            count = size.size_in_bytes if isinstance(size, TensorDesc) else size
            count = whole_number(count, 1, 2**64)
        except ValueError as error:
            raise DescriptorError("size", str(error)) from None
        count += -count % 4
        self._require_room({"size": count})
        return Buffer(self, count, self._allocate(count))

    def upload(self, values: ArrayLike, tensor: TensorDesc | None = None) -> "Buffer":
        """A buffer with `values` in the tensor's type and layout, or else as the array is."""
        buffer = self.allocate(tensor or real_array(values, "values").nbytes)
        buffer.write(values, tensor)
        return buffer

    @abstractmethod
    def wait(self) -> None:
        """Wait for all queued work."""

    def _require_room(self, sizes: Mapping[str, int]) -> None:
        largest = max(sizes, key=sizes.__getitem__)
        if sizes[largest] > self.largest_buffer_in_bytes:
            raise DescriptorError(
                largest,
                f"needs {bytes_text(sizes[largest])}, but a buffer on {self.name} "
                f"holds at most {bytes_text(self.largest_buffer_in_bytes)}",
            )
        if (total := sum(sizes.values())) > self.memory_in_bytes:
            raise DescriptorError(
                largest,
                f"with the other tensors it needs {bytes_text(total)}, "
                f"but {self.name} has {bytes_text(self.memory_in_bytes)}",
            )

    @abstractmethod
    def _compile(self, desc: OperatorDesc) -> tuple[tuple[Kernel, ...], Enqueue]: ...

    @abstractmethod
    def _allocate(self, size_in_bytes: int) -> Any: ...

    @abstractmethod
    def _write(self, memory: Any, offset: int, data: Array) -> None: ...

    @abstractmethod
    def _read(self, memory: Any, offset: int, data: Array) -> None: ...


@dataclass(frozen=True, eq=False)
class Buffer:
    """Untyped bytes on a device. They are freed once nothing refers to them."""

    device: Device
    size_in_bytes: int
    _memory: Any = field(repr=False)

    def write(self, values: ArrayLike, tensor: TensorDesc | None = None, offset: int = 0) -> None:
        """Store `values` as `Device.upload` does, from the byte `offset` on."""
        if tensor is None:
            array = real_array(values, "values")
            native = np.ascontiguousarray(array, array.dtype.newbyteorder("="))
            data = native.reshape(-1).view(np.uint8)
        else:
            data = lay_out(tensor, values, "values")
        self._require_range("values", offset, data.nbytes)
        self.device._write(self._memory, offset, data)

    def read(self, tensor: TensorDesc, offset: int = 0) -> Array:
        """Wait for queued work, then copy out the tensor that starts at the byte `offset`."""
        self._require_range("tensor", offset, tensor.size_in_bytes)
        data = np.empty(tensor.size_in_bytes, np.uint8)
        self.device._read(self._memory, offset, data)
        return np.ascontiguousarray(view_of(data, tensor))

    def _require_range(self, argument: str, offset: int, count: int) -> None:
        if count == 0 or offset < 0 or offset + count > self.size_in_bytes:
            raise BindingError(
                argument,
                f"{count:,} bytes from offset {offset:,} "
                f"are not a range of a buffer of {self.size_in_bytes:,} bytes",
            )


@dataclass(frozen=True, eq=False)
class CompiledOperator:
    device: Device
    desc: OperatorDesc
    kernels: tuple[Kernel, ...] = field(repr=False)
    _enqueue: Enqueue = field(repr=False)

    def bind(self, /, **buffers: Buffer) -> "Binding":
        """Give every tensor a buffer, by field name."""
        require_names(buffers, self.desc.tensors, self.desc)
        for name, buffer in buffers.items():
            if not isinstance(buffer, Buffer):
                raise BindingError(
                    name, f"needs a buffer from upload or allocate, got {type(buffer).__name__}"
                )
            if buffer.device is not self.device:
                raise BindingError(
                    name, f"its buffer is on {buffer.device.name}, not on {self.device.name}"
                )
        require_fit(self.desc, buffers)
        return Binding(self, {name: buffer._memory for name, buffer in buffers.items()})


@dataclass(frozen=True, eq=False)
class Binding:
    """A compiled operator with its buffers, which it keeps alive."""

    operator: CompiledOperator
    _memories: Mapping[str, Any] = field(repr=False)

    def dispatch(self) -> Dispatch:
        """Queue one run and return at once. Nothing is copied to or from the host."""
        return self.operator._enqueue(self._memories)
