"""The dispatch of a model that is to be checked, and results read against its outputs."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from gradview.core.errors import InputError
from gradview.core.operator import OperatorDesc
from gradview.core.tensor import Array, TensorDesc, view_of
from gradview.core.wording import quoted, suggestion
from gradview.formats.dxdispatch.commands import DispatchCommand
from gradview.formats.dxdispatch.events import Dispatched
from gradview.formats.dxdispatch.executor import Options, execute
from gradview.formats.dxdispatch.files import DiskFiles
from gradview.formats.dxdispatch.loader import Model
from gradview.formats.tensors.files import LoadedTensor, fit_to
from gradview.runtime.device import Device

_MOST_LISTED = 12


@dataclass(frozen=True, eq=False)
class Subject:
    model: Model
    # Among the model's dispatches, from 1.
    number: int
    command: DispatchCommand

    @property
    def desc(self) -> OperatorDesc:
        return self.model.dispatchables[self.command.dispatchable].desc

    @property
    def names(self) -> set[str]:
        """What a result may be called: an output's field, or the resource bound to it."""
        return {*self.desc.outputs, *(self.command.bindings[f].resource for f in self.desc.outputs)}

    @property
    def title(self) -> str:
        name = quoted(self.command.dispatchable)
        return f"Checking dispatch {self.number}, {name}: {self.desc.operator_type}"

    def as_data(self) -> dict[str, Any]:
        return {
            "dispatch": self.number,
            "dispatchable": self.command.dispatchable,
            "operator": self.desc.operator_type,
        }

    def inputs(self, device: Device) -> Mapping[str, Array]:
        """What the dispatch reads once those before it have run. No file is written."""
        commands = tuple(subject.command for subject in subjects_of(self.model)[: self.number])
        model = replace(self.model, commands=commands)
        inputs: Mapping[str, Array] = {}
        for event in execute(model, device, DiskFiles(Path()), Options(keep_tensors=True)):
            if isinstance(event, Dispatched):
                inputs = event.inputs
        return inputs

    def outputs_named(self, name: str | None) -> list[str]:
        """A resource may hold several outputs. Without a name, the first output is meant."""
        outputs = list(self.desc.outputs)
        if name is None or name in outputs:
            return [name or outputs[0]]
        if found := [field for field in outputs if self.command.bindings[field].resource == name]:
            return found
        raise InputError(
            f"{quoted(self.command.dispatchable)} has no output {quoted(name)}"
            f"{suggestion(name, self.names)}; it writes {', '.join(sorted(self.names))}"
        )

    def fitted(self, field: str, loaded: LoadedTensor) -> tuple[Array, list[str]]:
        """The output's values, and notes. A flat list as long as the resource is its content."""
        tensor, source, values = (
            self.desc.outputs[field],
            self.command.bindings[field],
            loaded.values,
        )
        count = self.model.resources[source.resource].size_in_bytes // tensor.dtype.itemsize
        listed = self.model.resources[source.resource].values.nbytes // tensor.dtype.itemsize
        is_content = values.size in (count, listed) and values.size in values.shape
        is_plain = tensor.is_packed and values.size == tensor.element_count
        last = sum((n - 1) * s for n, s in zip(tensor.Sizes, tensor.element_strides, strict=True))
        if (
            is_plain
            or not is_content
            or source.offset // tensor.dtype.itemsize + last >= values.size
        ):
            return fit_to(values, tensor, field)
        content, notes = fit_to(values, TensorDesc.packed((values.size,), tensor.DataType), field)
        memory = np.ascontiguousarray(content).view(np.uint8)[source.offset :]
        note = f"{field} is taken out of {quoted(source.resource)} at its offset and strides"
        return view_of(memory, tensor).copy(), [*notes, note]


def subjects_of(model: Model) -> list[Subject]:
    commands = [command for command in model.commands if isinstance(command, DispatchCommand)]
    return [Subject(model, number, command) for number, command in enumerate(commands, 1)]


def choose_subject(model: Model, choice: str | None, results: Collection[str] = ()) -> Subject:
    """By a dispatchable's name or a dispatch's number, or else by the names of the results."""
    subjects = subjects_of(model)
    if not subjects:
        raise InputError("the model dispatches nothing, so there is nothing to check")
    if choice is None:
        found = [subject for subject in subjects if subject.names >= set(results)] or subjects
        problem = f"the model has {len(subjects):,} dispatches"
    else:
        found = [subject for subject in subjects if subject.command.dispatchable == choice]
        found = found or [subject for subject in subjects if str(subject.number) == choice]
        problem = f"{quoted(choice)} is dispatched {len(found):,} times"
        if not found:
            problem = f"there is no dispatch {quoted(choice)}"
    if len(found) == 1:
        return found[0]
    listed = [f"{s.number} {quoted(s.command.dispatchable)}" for s in found or subjects]
    shown = listed[:_MOST_LISTED] + ["…"] * (len(listed) > _MOST_LISTED)
    raise InputError(f"{problem}; pick one with --dispatch, by number or name: {', '.join(shown)}")
