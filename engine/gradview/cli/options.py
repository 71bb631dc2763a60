"""Options that several commands share."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from gradview.core.errors import InputError
from gradview.core.wording import quoted, suggestion
from gradview.formats.dxdispatch.loader import Model
from gradview.formats.dxdispatch.replacing import sizes_for, with_values
from gradview.formats.tensors.files import read_tensor_file
from gradview.runtime.advice import no_device_advice
from gradview.runtime.device import Device
from gradview.runtime.selection import choose_device, requested_name

DEVICE_HELP = (
    "Where to compute: gpu, cpu, part of a device's name, or reference for NumPy. "
    "Default: the best device."
)
MODEL_HELP = (
    "An ONNX model, or a model in the JSON format of Microsoft's DxDispatch, or a .zip of that."
)
DeviceOption = Annotated[str | None, typer.Option("--device", metavar="TEXT", help=DEVICE_HELP)]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
InputsOption = Annotated[
    list[str] | None,
    typer.Option(
        "--input", metavar="NAME=FILE", help="Read one of the model's inputs from this file."
    ),
]


def device_for(name: str | None) -> Device:
    device = choose_device(name)
    if device.is_reference and not requested_name(name):
        print(no_device_advice(), file=sys.stderr)
    return device


def with_inputs(model: Model, assignments: list[str]) -> Model:
    replaced = set()
    for assignment in assignments:
        # A resource's name may itself hold an equals sign.
        names = [name for name in model.resources if assignment.startswith(f"{name}=")]
        name = max(names, key=len, default=assignment.partition("=")[0])
        if not (file := assignment[len(name) + 1 :]):
            raise InputError(f"--input needs RESOURCE=FILE, got {quoted(assignment)}")
        if not names:
            hint = suggestion(name, model.resources)
            raise InputError(f"--input: there is no resource {quoted(name)}{hint}")
        if name in replaced:
            raise InputError(f"--input: {quoted(name)} is given more than once")
        replaced.add(name)
        raw_type = model.resources[name].values.dtype
        loaded = read_tensor_file(
            Path(file).expanduser(), raw_type=raw_type, sizes=sizes_for(model, name)
        )
        try:
            model = with_values(model, name, loaded)
        except InputError as error:
            raise InputError(f"{file}: {error}") from None
    return model


def only_for(what: str, is_met: object, flags: Mapping[str, Any]) -> None:
    given = [flag for flag, value in flags.items() if value is not None and value is not False]
    if given and not is_met:
        raise InputError(f"{given[0]} goes with {what}")
