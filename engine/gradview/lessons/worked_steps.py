"""A lesson's steps, run on a device for one set of numbers."""

from collections.abc import Mapping

import numpy as np

from gradview.core.errors import InputError
from gradview.core.operator import GradientDesc, Sample
from gradview.core.tensor import Array, as_stored
from gradview.lessons.lesson import Cell, LessonCase, read_number
from gradview.lessons.sums import Sum, sums_of, weights_of
from gradview.runtime.device import Device
from gradview.runtime.program import Workspace


class WorkedSteps:
    def __init__(self, case: LessonCase, given: Mapping[str, Array], device: Device) -> None:
        self.case = case
        self.values = dict(given)
        self.sums: dict[str, list[Sum]] = {}
        tensors = {name: tensor.desc for name, tensor in case.tensors.items()}
        workspace = Workspace.allocated(device, tensors)
        for name, values in given.items():
            workspace.buffers[name].write(values, tensors[name])
        workspace.record(case.steps.values()).execute()
        weights = {}
        for step in case.steps.values():
            self.values[step.output] = workspace.buffers[step.output].read(tensors[step.output])
            weights[step.output] = weights_of(step, self.values)
            self.sums[step.output] = sums_of(step, self.values, weights[step.output])
        for name, tensor in case.tensors.items():
            if tensor.weights_of:
                found = weights[tensor.weights_of]
                self.values[name] = found[0] if found else np.full(tensor.desc.Sizes, np.nan)

    def value(self, cell: Cell) -> float:
        return float(self.values[cell[0]].flat[cell[1]])

    def sample(self) -> Sample:
        """The explored step with these numbers. A gradient brings its forward pass's input."""
        step = self.case.steps[self.case.explored]
        inputs = step.inputs_from(self.values)
        if isinstance(step.desc, GradientDesc):
            for other in self.case.steps.values():
                if other.desc == step.desc.forward():
                    inputs = other.inputs_from(self.values) | inputs
        return Sample("From a lesson", step.desc, inputs)


def edited(case: LessonCase, typed: Mapping[Cell, str]) -> tuple[dict[str, Array], dict[Cell, str]]:
    """The figure's numbers with a student's changes, and why any change was left out."""
    given, faults = case.numbers(None), {}
    for (name, place), text in typed.items():
        if name in given and place < given[name].size:
            try:
                number = np.array(read_number(text))
            except InputError as error:
                faults[name, place] = str(error)
            else:
                given[name].flat[place] = as_stored(case.tensors[name].desc, number)
    return given, faults
