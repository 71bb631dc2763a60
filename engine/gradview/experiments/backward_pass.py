"""Any operator's backward pass: its gradient rule on a device, with each step checked."""

from collections.abc import Mapping
from dataclasses import dataclass

from gradview.core.operator import OperatorDesc
from gradview.core.pacing import paced
from gradview.core.sampling import make_pattern
from gradview.core.tensor import Array, as_stored
from gradview.runtime.checked_run import CheckedRun
from gradview.runtime.device import Device
from gradview.runtime.estimates import Estimate, estimate_of, holding
from gradview.runtime.program import CheckedStep, Workspace
from gradview.trace.links import gradient_program, seed_name


@dataclass(frozen=True, eq=False)
class BackwardPass:
    # By tensor: the gradients that the outputs were given, and those that the inputs then got.
    gradients: Mapping[str, Array]
    steps: tuple[CheckedStep, ...]


def why_no_gradient(desc: OperatorDesc) -> str | None:
    """It ends the sentence "No gradient passes, because ..."."""
    if desc.no_gradient:
        return desc.no_gradient
    for role, tensors in (("inputs", desc.inputs), ("outputs", desc.outputs)):
        if all(tensor.dtype.kind != "f" for tensor in tensors.values()):
            return f"it has no {role} of a floating-point type"
    return None


def backward_estimate(desc: OperatorDesc, device: Device) -> Estimate:
    schedule, _ = gradient_program(desc, _float_outputs(desc))
    steps = (estimate_of(step.desc, device) for step in schedule.steps)
    return sum(steps, holding(schedule.tensors.values()))


def backward_pass(run: CheckedRun, pattern: str) -> BackwardPass:
    """The outputs' gradients are that pattern."""
    desc = run.desc
    seeds = {
        name: as_stored(
            desc.outputs[name].replace(Strides=None, TotalTensorSizeInBytes=0),
            make_pattern(pattern, desc.outputs[name].Sizes, 0, seed_name(name)),
        )
        for name in _float_outputs(desc)
    }
    schedule, gradients = gradient_program(desc, list(seeds))
    workspace = Workspace.allocated(run.device, schedule.tensors)
    given = {**run.inputs, **{seed_name(name): seed for name, seed in seeds.items()}}
    for name, values in (schedule.constants | given).items():
        if tensor := schedule.tensors.get(name):
            workspace.buffers[name].write(as_stored(tensor, values), tensor)
    steps = tuple(map(workspace.check, paced(schedule.steps, "Running the backward pass")))
    found = {
        name: workspace.buffers[schedule.name_of(gradient)].read(gradient.tensor)
        for name, gradient in gradients.items()
        if desc.inputs[name].dtype.kind == "f"
    }
    return BackwardPass(found | seeds, steps)


def _float_outputs(desc: OperatorDesc) -> list[str]:
    return [name for name, tensor in desc.outputs.items() if tensor.dtype.kind == "f"]
