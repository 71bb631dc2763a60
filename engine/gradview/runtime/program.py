"""A program is steps over named buffers. It runs on a device, or in float64 on the host.

Graphs compile to programs. DxDispatch models, optimisers and lessons written as steps are programs
from the start, since they may write in place or at byte offsets.
"""

import copy
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol, cast

import numpy as np
from numpy.lib.stride_tricks import as_strided

from gradview import reference
from gradview.core.launch import Launch
from gradview.core.operator import OperatorDesc
from gradview.core.tensor import Array, TensorDesc
from gradview.core.tuning import Tuning
from gradview.reference.comparison import Comparison, compare
from gradview.runtime.buffer import Buffer
from gradview.runtime.commands import CommandList
from gradview.runtime.compiled import Binding, CompiledOperator
from gradview.runtime.device import Device
from gradview.runtime.scratch import ScratchMemory

if TYPE_CHECKING:
    from gradview.runtime.opencl_device import OpenCLDevice


@dataclass(frozen=True)
class Step:
    """One dispatch. `names` gives the buffer of each of the descriptor's tensors."""

    desc: OperatorDesc
    names: Mapping[str, str]
    # What it came from, such as a layer's number or a place in a formula.
    origin: Any = None
    # In bytes, for tensors that do not start where their buffer does.
    offsets: Mapping[str, int] = field(default_factory=dict)

    @property
    def written(self) -> list[str]:
        return [self.names[name] for name in self.desc.outputs]

    def __str__(self) -> str:
        outputs, inputs = (
            ", ".join(self.names[name] for name in tensors)
            for tensors in (self.desc.outputs, self.desc.inputs)
        )
        return f"{outputs} = {self.desc.operator_type}({inputs})"


class Chain(Hashable, Protocol):
    """Operators that one plan computes together."""

    @property
    def descs(self) -> Sequence[OperatorDesc]: ...

    def plan(self, tuning: Tuning) -> list[Launch]: ...


@dataclass(frozen=True)
class ChainedSteps:
    """One dispatch for several steps. `names` has the buffers of its inputs and its result."""

    chain: Chain
    names: Mapping[str, str]

    @property
    def written(self) -> list[str]:
        return [self.names["result"]]


@dataclass(frozen=True, eq=False)
class CheckedStep:
    """A step against the reference, which got the very inputs that the device's dispatch read."""

    step: Step
    comparisons: Mapping[str, Comparison]
    device_ms: float | None

    @property
    def passed(self) -> bool:
        return all(self.comparisons.values())

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        return f"{self.step}: {'; '.join(map(str, self.comparisons.values()))}"


class Workspace:
    """Named buffers on one device, and the operators that have been compiled for them."""

    def __init__(self, device: Device, buffers: Mapping[str, Buffer]) -> None:
        self.device, self.buffers = device, buffers
        self._compiled: dict[OperatorDesc | Chain, CompiledOperator] = {}
        self._scratch = ScratchMemory(device)

    @classmethod
    def allocated(
        cls, device: Device, tensors: Mapping[str, TensorDesc], homes: Mapping[str, str] = {}
    ) -> "Workspace":
        """A tensor in `homes` lives in the buffer of that other tensor."""
        sizes: dict[str, int] = {}
        for name, tensor in tensors.items():
            home = homes.get(name, name)
            sizes[home] = max(sizes.get(home, 0), tensor.size_in_bytes)
        device._require_room(sizes)
        own = {name: device.allocate(size) for name, size in sizes.items()}
        return cls(device, {name: own[homes.get(name, name)] for name in tensors})

    def over(self, buffers: Mapping[str, Buffer]) -> "Workspace":
        """With other buffers, and the operators that are compiled already."""
        other = copy.copy(self)
        other.buffers = buffers
        return other

    def views(self, step: Step) -> dict[str, Buffer]:
        return {
            tensor: self.buffers[name].view(step.offsets.get(tensor, 0))
            for tensor, name in step.names.items()
        }

    @property
    def size_in_bytes(self) -> int:
        named = sum(buffer.size_in_bytes for buffer in set(self.buffers.values()))
        return named + self._scratch.size_in_bytes

    def bind(self, step: Step | ChainedSteps) -> Binding:
        if isinstance(step, Step):
            return self.compile(step).bind(**self.views(step))
        return Binding(self.compile(step), {own: self.buffers[n] for own, n in step.names.items()})

    def record(self, steps: Iterable[Step | ChainedSteps]) -> CommandList:
        for step in (steps := list(steps)):  # all first, so that scratch memory is made only once
            self.compile(step)
        commands = self.device.command_list()
        for step in steps:
            commands.record(self.bind(step))
        return commands

    def compile(self, step: Step | ChainedSteps) -> CompiledOperator:
        work, device = step.desc if isinstance(step, Step) else step.chain, self.device
        if work in self._compiled:
            return self._compiled[work]
        if not isinstance(work, OperatorDesc):  # it goes by its last operator
            device = cast("OpenCLDevice", device)
            seconds = sum(device.speed.seconds_for(desc, at_worst=True) for desc in work.descs)
            built = device.compile_plan(work.plan, seconds)
            operator = CompiledOperator(device, work.descs[-1], *built, self._scratch)
        else:
            operator = device._operator(work, self._scratch)
        return self._compiled.setdefault(work, operator)

    def read(self, step: Step, tensors: Mapping[str, TensorDesc]) -> dict[str, Array]:
        """Those of `tensors` that the step binds, as they stand now."""
        views = self.views(step)
        return {name: views[name].read(tensor) for name, tensor in tensors.items() if name in views}

    def check(self, step: Step) -> CheckedStep:
        """Run one step, and compare it with the reference."""
        desc, inputs = step.desc, self.read(step, step.desc.inputs)
        device_ms = self.bind(step).dispatch().wait()
        return CheckedStep(step, compare(desc, inputs, self.read(step, desc.outputs)), device_ms)


def evaluate(
    steps: Iterable[Step], tensors: Mapping[str, TensorDesc], given: Mapping[str, Array]
) -> dict[str, Array]:
    """Every buffer after the steps, by the reference and with no rounding to float32 between them.

    `given` stays as it is. Each step writes whole buffers, from their start.
    """
    arrays = dict(given)
    for step in steps:
        inputs = {f: seen_as(arrays[step.names[f]], t) for f, t in step.desc.inputs.items()}
        for output, expected in reference.evaluate(step.desc, inputs).items():
            tensor = tensors[name := step.names[output]]
            arrays[name] = np.zeros(
                tensor.Sizes, float if tensor.dtype.kind == "f" else tensor.dtype
            )
            seen_as(arrays[name], step.desc.outputs[output])[...] = expected.values
    return arrays


def widened(tensors: Mapping[str, TensorDesc], given: Mapping[str, Array]) -> dict[str, Array]:
    """For `evaluate`: real numbers in float64, and whole ones in their tensor's type."""
    types = {name: tensors[name].dtype for name in given}
    return {n: a.astype(float if types[n].kind == "f" else types[n]) for n, a in given.items()}


def seen_as(buffer: Array, tensor: TensorDesc) -> Array:
    """A buffer's elements, of whatever type, at the tensor's sizes and strides."""
    strides = [stride * buffer.itemsize for stride in tensor.element_strides]
    return as_strided(np.ascontiguousarray(buffer), tensor.Sizes, strides)
