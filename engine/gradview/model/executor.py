"""Runs a model's commands and reports them in DxDispatch's words."""

from collections.abc import Iterator

from gradview.descriptors.enums import TensorDataType
from gradview.descriptors.tensor import Array, TensorDesc
from gradview.model.loader import DispatchCommand, Model
from gradview.runtime.device import Device
from gradview.runtime.timing import Timing, time_dispatches


def execute(model: Model, device: Device, iterations: int = 1) -> Iterator[str]:
    """Yields each line of the report as soon as it is known."""
    yield f"Running on '{device.name}'"
    operators = {name: device.compile(desc) for name, desc in model.dispatchables.items()}
    buffers = {name: device.allocate(r.size_in_bytes) for name, r in model.resources.items()}
    for name, resource in model.resources.items():
        buffers[name].write(resource.values)

    for command in model.commands:
        if isinstance(command, DispatchCommand):
            bound = {field: buffers[name] for field, name in command.bindings.items()}
            timing = time_dispatches(operators[command.dispatchable].bind(**bound), iterations)
            yield _dispatch_line(command.dispatchable, iterations, timing)
        else:
            initial = model.resources[command.resource].values
            flat = TensorDesc.packed(initial.shape, TensorDataType(initial.dtype.name.upper()))
            yield _resource_line(command.resource, buffers[command.resource].read(flat))


def _dispatch_line(name: str, iterations: int, timing: Timing) -> str:
    line = f"Dispatch '{name}': {iterations} iterations, {timing.host_ms:.4f} ms median (CPU)"
    if timing.device_ms is None:
        return line
    return f"{line}, {timing.device_ms:.6f} ms median (GPU)"


def _resource_line(name: str, values: Array) -> str:
    style = "g" if values.dtype.kind == "f" else "d"
    return f"Resource '{name}': " + ", ".join(format(value, style) for value in values.tolist())
