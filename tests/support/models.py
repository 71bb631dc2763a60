"""Building and running DxDispatch models in memory."""

import json

import gradview as gv
from gradview.formats.dxdispatch.executor import Options, execute
from gradview.formats.dxdispatch.files import MemoryFiles
from gradview.formats.dxdispatch.loader import load_uploaded
from gradview.formats.dxdispatch.report import text_pieces


def uploads(model, files=None, limits=None):
    data = model if isinstance(model, bytes) else json.dumps(model).encode()
    return MemoryFiles({"model.json": data} | (files or {}), limits)


def events_of(files, device="reference", **options):
    device = gv.open_device(device) if isinstance(device, str) else device
    return list(execute(load_uploaded(files), device, files, Options(**options)))


def resource_lines(events):
    lines = "".join(piece for event in events for piece in text_pieces(event)).splitlines()
    return [line for line in lines if not line.startswith(("Dispatch", "Compare"))]


def printed(model, device="reference", files=None, **options):
    return resource_lines(events_of(uploads(model, files), device, **options))


def floats(values, data_type="FLOAT32", **keys):
    return {"initialValuesDataType": data_type, "initialValues": values, **keys}


def holding(resource, *commands):
    """A model with the one resource `r`, which it prints unless given other commands."""
    commands = [{"resource": "r", **command} for command in commands or [{"type": "PRINT"}]]
    return {"resources": {"r": resource}, "dispatchables": {}, "commands": commands}


def adding(bindings=None, tensor=None, resources=None, operator="ELEMENT_WISE_ADD", **keys):
    """out = a + b on three values. `keys` go beside the operator's type, like its tensors."""
    plain = {"DataType": "FLOAT32", "Sizes": [3]}
    tensors = {"ATensor": tensor or plain, "BTensor": plain, "OutputTensor": plain}
    bound = {"ATensor": "a", "BTensor": "b", "OutputTensor": "out"} | (bindings or {})
    bound = {field: source for field, source in bound.items() if source is not None}
    if "owned" in keys:
        keys["bindings"] = keys.pop("owned")
    return {
        "resources": {"a": floats([1, 2, 3]), "b": floats([5, 8, -5]), "out": floats([0, 0, 0])}
        | (resources or {}),
        "dispatchables": {"add": {"type": operator, **tensors, **keys}},
        "commands": [
            {"type": "dispatch", "dispatchable": "add", "bindings": bound},
            {"type": "print", "resource": "out"},
        ],
    }
