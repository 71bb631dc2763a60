"""A graph for one set of input sizes on one device: its buffers and its two command lists."""

import threading
from collections.abc import Iterable, Mapping

import numpy as np

from gradview.core.errors import InputError
from gradview.core.pacing import interruptible
from gradview.core.tensor import Array, as_stored, values_for
from gradview.core.value import Value
from gradview.core.wording import shape_text
from gradview.graph.inputs import (
    Arrays,
    Declared,
    as_array,
    input_arrays,
    require_indices,
    require_known,
    require_labels,
)
from gradview.graph.lowering import Lowered, Seeds, seeds_by_name
from gradview.graph.recording import Recording
from gradview.runtime.commands import Execution
from gradview.runtime.device import Device
from gradview.runtime.program import CheckedStep, Step, evaluate, seen_as, widened


class CompiledGraph:
    """From `Graph.compile`. Threads may share it, and then take turns.

    Only inputs go to the device, and only what is asked for comes back.
    """

    def __init__(self, lowered: Lowered, declared: Mapping[str, Declared], device: Device) -> None:
        self._lowered, self._declared, self.device = lowered, declared, device
        self._schedule = schedule = lowered.schedule
        self.forward_steps, self.backward_steps = tuple(schedule.forward), tuple(schedule.backward)
        self._recording = recording = Recording(lowered, device)
        self._workspace, self.forward, self.backward = (
            recording.workspace,
            recording.forward,
            recording.backward,
        )
        # On the reference: every buffer of the latest run, in float64.
        self._exact: dict[str, Array] = {}
        # How many of the two passes the latest run made. Other buffers may hold anything.
        self._passes_made = 0
        self._executions: list[Execution] = []
        # By buffer: the weights, and those whose own numbers are on the device and cannot change.
        self._resident: set[str] = set()
        self._is_prepared = False
        self._weights = {
            schedule.name_of(value): declared[name]
            for name, value in lowered.inputs.items()
            if declared[name].values is not None
        }
        self._running = threading.RLock()
        self._upload(schedule.constants)

    @property
    def size_in_bytes(self) -> int:
        """Of all its buffers, scratch memory included."""
        return self._workspace.size_in_bytes

    def run(self, inputs: Arrays) -> dict[str, Array]:
        """The forward pass. Returns the outputs."""
        with self._running:
            self._execute(self._given(inputs), is_backward=False)
            return {name: self.value(name) for name in self._lowered.outputs}

    def gradients(self, inputs: Arrays, output_gradients: Seeds = None) -> dict[str, Array]:
        """Both passes. Returns the gradients of the float inputs and weights."""
        lowered = self._with_gradients()
        with self._running:
            self._execute(self._given(inputs) | self._seeds(output_gradients), is_backward=True)
            return {name: self.gradient(name) for name in lowered.sources}

    def check(self, inputs: Arrays, output_gradients: Seeds = None) -> list[CheckedStep]:
        """Runs one step at a time, and compares each with the reference."""
        with self._running:
            self._upload(self._given(inputs) | self._seeds(output_gradients))
            self._passes_made = 0
            workspace = self._recording.step_by_step()
            return [workspace.check(step) for step in self._schedule.steps]

    def value(self, name: str) -> Array:
        """An input or an output of the latest run, or with `keep_all` any named value."""
        if name in self._lowered.empties:
            return self._lowered.empties[name].copy()
        require_known(name, self._lowered.values, "no value is kept for")
        return self._read(self._lowered.values[name], passes=1)

    def gradient(self, name: str) -> Array:
        """An input's gradient in the latest run, or with `keep_all` any named value's."""
        require_known(name, self._with_gradients().gradients, "no gradient is kept for")
        return self._read(self._lowered.gradients[name], passes=2)

    def _go_back(self, output_gradients: Seeds) -> None:
        """The backward pass alone, on the values that `keep_all` has kept from the latest run."""
        assert self._with_gradients().keep_all
        with self._running:
            assert self._passes_made
            seeds, self._passes_made = self._seeds(output_gradients), 1
            if self.device.is_reference:
                self._evaluate(self.backward_steps, seeds, self._exact)
            else:
                self._upload(seeds)
                with interruptible():
                    self._executions[1:] = [self.backward.execute()]
            self._passes_made = 2

    def _device_ms(self, is_backward: bool) -> list[float]:
        """With `keep_all`: each step's time in a pass's latest run. The reference has none."""
        spans = None if self.device.is_reference else self._executions[is_backward].wait()
        return [end - start for start, end in spans or ()]

    def _tensors_of(self, step: Step) -> dict[str, Array]:
        """With `keep_all`: what a step of the latest run read and wrote, by field name."""
        tensors = step.desc.tensors
        with self._running:
            if not self.device.is_reference:
                return self._workspace.read(step, tensors)
            return {
                name: as_stored(tensor, seen_as(self._exact[step.names[name]], tensor))
                for name, tensor in tensors.items()
            }

    def _with_gradients(self) -> Lowered:
        if not self._lowered.has_gradients:
            raise InputError("this was compiled without gradients; pass gradients=True")
        return self._lowered

    def _outgrown_by(self, arrays: Mapping[str, Array]) -> list[str]:
        """The inputs that decided sizes, and now have other numbers."""
        pinned = self._lowered.pinned.items()
        return [name for name, old in pinned if not np.array_equal(old, arrays.get(name, ()), True)]

    def _given(self, inputs: Arrays) -> dict[str, Array]:
        arrays = input_arrays(inputs, self._declared)
        for name, value in self._lowered.inputs.items():
            if value.storage.classes:
                require_labels(name, arrays[name], value.storage.classes)
            if value.storage.axis_length:
                require_indices(name, arrays[name], value.storage.axis_length)
        if changed := self._outgrown_by(arrays):
            raise InputError(f"{changed[0]} decides sizes, and this was compiled for other numbers")
        return self._by_buffer(arrays, self._lowered.inputs, "{}")

    def _seeds(self, seeds: Seeds) -> dict[str, Array]:
        given, wanted = seeds_by_name(seeds, self._lowered.outputs), self._lowered.seeds
        if given.keys() != wanted.keys():
            raise InputError(
                f"this was compiled for the gradients of {', '.join(wanted) or 'no output'}"
            )
        arrays = {
            name: as_array(values, f"the gradient of {name}") for name, values in given.items()
        }
        # One number is one number, whatever its axes.
        arrays |= {
            n: a.reshape(wanted[n].sizes)
            for n, a in arrays.items()
            if a.size == wanted[n].count == 1
        }
        return self._by_buffer(arrays, wanted, "the gradient of {}")

    def _by_buffer(
        self, arrays: Mapping[str, Array], values: Mapping[str, Value], label: str
    ) -> dict[str, Array]:
        fitted = {}
        for name, value in values.items():
            array, title = arrays[name], label.format(name)
            if array.shape != value.sizes:
                wanted, given = shape_text(value.sizes), shape_text(array.shape)
                raise InputError(f"{title} must have shape {wanted}, got {given}")
            array = array.reshape(value.tensor.Sizes)
            whole = array if value.is_float else values_for(value.tensor, array, title)
            fitted[self._schedule.name_of(value)] = whole
        return fitted

    def _upload(self, arrays: Mapping[str, Array]) -> None:
        for name, array in arrays.items():
            tensor, weight = self._schedule.tensors[name], self._weights.get(name)
            is_fixed = weight is not None and weight.is_fixed_as(array)
            if not (is_fixed and name in self._resident):
                self._resident.discard(name)
                self._is_prepared &= weight is None
                self._workspace.buffers[name].write(as_stored(tensor, array), tensor)
                self._resident.update([name] * is_fixed)

    def _execute(self, given: Mapping[str, Array], is_backward: bool) -> None:
        self._passes_made = 1 + is_backward
        if not self.device.is_reference:
            self._upload(given)
            with interruptible():
                if not self._is_prepared:
                    self._recording.preparation.enqueue()
                    self._is_prepared = True
                passes = [self.forward, self.backward][: self._passes_made]
                if self._lowered.keep_all:  # for `_device_ms`
                    self._executions = [commands.execute() for commands in passes]
                else:
                    for commands in passes:
                        commands.enqueue()
            return
        steps = self._schedule.steps if is_backward else self.forward_steps
        self._evaluate(steps, {**self._schedule.constants, **given}, {})

    def _evaluate(
        self, steps: Iterable[Step], given: Mapping[str, Array], earlier: Mapping[str, Array]
    ) -> None:
        tensors = self._schedule.tensors
        self._exact = evaluate(steps, tensors, {**earlier, **widened(tensors, given)})

    def _read(self, value: Value, passes: int) -> Array:
        name = self._schedule.name_of(value)
        with self._running:
            if self._passes_made < passes:
                needed = "run or gradients" if passes == 1 else "gradients"
                raise InputError(f"that is not computed; call {needed} just before")
            if self.device.is_reference:
                cells = np.array(seen_as(self._exact[name], value.tensor))
            else:
                cells = self._workspace.buffers[name].read(value.tensor)
        return (cells.astype(bool) if value.storage.holds_truths else cells).reshape(value.sizes)
