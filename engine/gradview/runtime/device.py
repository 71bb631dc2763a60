"""What every device offers: compiling, memory and command lists."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any

from numpy.typing import ArrayLike

from gradview.core.errors import DescriptorError, InputError
from gradview.core.operator import OperatorDesc
from gradview.core.scalars import whole_number
from gradview.core.tensor import Array, TensorDesc, real_array
from gradview.core.tuning import checked_runs, expecting
from gradview.core.wording import bytes_text, quoted
from gradview.runtime.buffer import Buffer
from gradview.runtime.commands import CommandList
from gradview.runtime.compiled import Built, CompiledOperator
from gradview.runtime.scratch import ScratchMemory
from gradview.runtime.speed import Speed


class Device(ABC):
    """An OpenCL device or the NumPy reference. Its work runs in the order it was queued."""

    name: str
    is_reference: bool
    memory_in_bytes: int
    largest_buffer_in_bytes: int
    # None for the reference, which has its own account of its effort.
    speed: Speed | None = None

    def __repr__(self) -> str:
        return f"<gradview.Device {self.name!r}>"

    def compile(self, desc: OperatorDesc, *, runs: int | None = None) -> CompiledOperator:
        """`runs` is about how often it will run. The more often, the sooner tuning repays."""
        with nullcontext() if runs is None else expecting(checked_runs(runs)):
            return self._operator(desc, None)

    def _operator(self, desc: OperatorDesc, shared: ScratchMemory | None) -> CompiledOperator:
        if not isinstance(desc, OperatorDesc):
            raise InputError(f"compile needs an operator descriptor, got {quoted(desc)}")
        # Pydantic's own ways of copying a model skip its validation.
        desc = type(desc)(**desc.model_dump(warnings=False))
        self._require_room({name: tensor.size_in_bytes for name, tensor in desc.tensors.items()})
        return CompiledOperator(self, desc, *self._compile(desc), shared)

    def command_list(self) -> CommandList:
        return CommandList(self)

    def allocate(self, size: TensorDesc | int) -> Buffer:
        """A buffer of zeros, for a tensor or of so many bytes."""
        try:
            count = size.size_in_bytes if isinstance(size, TensorDesc) else size
            count = whole_number(count, 1, 2**64)
        except ValueError as error:
            raise DescriptorError("size", str(error)) from None
        count += -count % 4
        self._require_room({"size": count})
        return Buffer(self, count, self._allocate(count))

    def upload(self, values: ArrayLike, tensor: TensorDesc | None = None) -> Buffer:
        """A buffer with `values` in the tensor's type and layout, or else as the array is."""
        buffer = self.allocate(tensor or real_array(values, "values").nbytes)
        buffer.write(values, tensor)
        return buffer

    @abstractmethod
    def wait(self) -> None:
        """Wait for all queued work."""

    def _require_room(self, sizes: Mapping[str, int]) -> None:
        if not sizes:
            return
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
    def _compile(self, desc: OperatorDesc) -> Built: ...

    @abstractmethod
    def _allocate(self, size_in_bytes: int) -> Any: ...

    @abstractmethod
    def _write(self, memory: Any, offset: int, data: Array) -> None: ...

    @abstractmethod
    def _read(self, memory: Any, offset: int, data: Array) -> None: ...

    @abstractmethod
    def _copy(self, target: Buffer, source: Buffer, size_in_bytes: int) -> None:
        """Queue a copy that stays on the device."""
