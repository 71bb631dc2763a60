"""DirectML's way of working: compile and initialise once, bind buffers, dispatch many times."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from gradview.core.binding import Extent, by_tensor, owned_tensors, require_fit
from gradview.core.errors import BindingError
from gradview.core.launch import Kernel
from gradview.core.operator import OperatorDesc
from gradview.runtime.buffer import Buffer
from gradview.runtime.scratch import ScratchMemory

if TYPE_CHECKING:
    from gradview.runtime.device import Device

T = TypeVar("T")


class Dispatch(ABC):
    """Work that has been queued."""

    def wait(self) -> float | None:
        """Wait for it. Returns the device's own time in ms, or None on the reference."""
        span = self._span_ns()
        return (span[1] - span[0]) / 1e6 if span else None

    @abstractmethod
    def _span_ns(self) -> tuple[int, int] | None:
        """Wait, then give its start and end on the device's clock, had nothing paused it."""


class Bound(NamedTuple):
    """Two ways to queue an operator on its memory: timed, and more cheaply without."""

    dispatch: Callable[[], Dispatch]
    enqueue: Callable[[], object]


class Built(NamedTuple):
    """`bind` takes the device's memory objects by name: the tensors', and those of `scratch`."""

    kernels: tuple[Kernel, ...]
    bind: Callable[[Mapping[str, Any]], Bound]
    scratch: Mapping[str, int] = {}
    # Then nothing can come between its launches, and it needs no lock.
    is_one_launch: bool = False


class CompiledOperator:
    """Its arguments after `desc` are those of `Built`. `bind` may return a plain dispatch too."""

    def __init__(
        self,
        device: "Device",
        desc: OperatorDesc,
        kernels: tuple[Kernel, ...],
        bind: Callable[[Mapping[str, Any]], Bound | Callable[[], Dispatch]],
        scratch: Mapping[str, int] = {},
        is_one_launch: bool = False,
        shared: ScratchMemory | None = None,
    ) -> None:
        self.device, self.desc, self.kernels, self._bind = device, desc, kernels, bind
        self._scratch_sizes, self._is_one_launch = scratch, is_one_launch
        self._owned: dict[str, Buffer] = {}
        self._scratch = shared or ScratchMemory(device)
        self._scratch.reserve(scratch)

    def initialize(self, /, **buffers: Buffer | list[Buffer]) -> None:
        """Hand over the inputs flagged OWNED_BY_DML. They are copied, so the buffers may go."""
        for name, buffer in self._checked(buffers, owned_tensors(self.desc)).items():
            tensor = self.desc.tensors[name]
            with self._scratch.in_use:
                if name not in self._owned:
                    self._owned[name] = self.device.allocate(tensor)
                self.device._copy(self._owned[name], buffer, tensor.size_in_bytes)

    def bind(self, /, **buffers: Buffer | list[Buffer]) -> "Binding":
        """Give a buffer, by field name, to every tensor that the operator does not own."""
        owned = owned_tensors(self.desc)
        for name in owned:
            if name in buffers:
                raise BindingError(name, "is OWNED_BY_DML, so it is given to initialize, not bind")
            if name not in self._owned:
                raise BindingError(name, "is OWNED_BY_DML, so initialize must be called first")
        needed = [name for name in self.desc.tensors if name not in owned]
        return Binding(self, self._checked(buffers, needed) | self._owned)

    def _checked(self, given: Mapping[str, Any], needed: Collection[str]) -> dict[str, Buffer]:
        buffers = by_tensor(given, needed, self.desc)
        for name, buffer in buffers.items():
            if not isinstance(buffer, Buffer):
                raise BindingError(
                    name, f"needs a buffer from upload or allocate, got {type(buffer).__name__}"
                )
            if buffer.device is not self.device:
                raise BindingError(
                    name, f"its buffer is on {buffer.device.name}, not on {self.device.name}"
                )
        extents = {n: Extent(id(b._memory), b._start, b.size_in_bytes) for n, b in buffers.items()}
        require_fit(self.desc, extents)
        return buffers


class Binding:
    """A compiled operator with its buffers, which it keeps alive."""

    def __init__(self, operator: CompiledOperator, buffers: Mapping[str, Buffer]) -> None:
        self.operator = operator
        tensors = operator.desc.tensors
        # Kernels rely on aligned buffers, and OpenCL's sub-buffers need more than DirectML's
        # 16 bytes. So a view that starts inside a buffer works through a copy on the device.
        self._staged = {
            name: (
                buffer.view(0, tensors[name].size_in_bytes),
                operator.device.allocate(tensors[name]),
            )
            for name, buffer in buffers.items()
            if buffer._start
        }
        self._written = [
            self._staged[name] for name in operator.desc.outputs if name in self._staged
        ]
        memories = {name: buffer._memory for name, buffer in buffers.items()}
        memories |= {name: stage._memory for name, (_, stage) in self._staged.items()}
        scratch = operator._scratch.buffers(operator._scratch_sizes)
        memories |= {name: buffer._memory for name, buffer in scratch.items()}
        bound = operator._bind(memories)
        self._bound = bound if isinstance(bound, Bound) else Bound(bound, bound)
        self._is_self_contained = operator._is_one_launch and not self._staged

    def dispatch(self) -> Dispatch:
        """Queue one run and return at once. Nothing is copied to or from the host.

        Under a pacer, long work is waited for slice by slice instead.
        """
        return self._queue(self._bound.dispatch)

    def enqueue(self) -> None:
        """`dispatch` for a run that nobody times. It is quicker, and `Device.wait` waits for it."""
        if self._is_self_contained:
            self._bound.enqueue()
        else:
            self._queue(self._bound.enqueue)

    def _queue(self, launches: Callable[[], T]) -> T:
        device = self.operator.device
        with self.operator._scratch.in_use:
            for view, stage in self._staged.values():
                device._copy(stage, view, view.size_in_bytes)
            result = launches()
            for view, stage in self._written:
                device._copy(view, stage, view.size_in_bytes)
        return result
