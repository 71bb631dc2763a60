"""Options that several commands share."""

import sys
from typing import Annotated

import typer

from gradview.runtime.advice import no_device_advice
from gradview.runtime.device import Device
from gradview.runtime.selection import choose_device, requested_name

DeviceOption = Annotated[
    str | None,
    typer.Option(
        "--device",
        metavar="TEXT",
        help="Part of a device's name, gpu, cpu, or reference for NumPy. Default: the best device.",
    ),
]


def device_for(name: str | None) -> Device:
    device = choose_device(name)
    if device.is_reference and not requested_name(name):
        print(no_device_advice(), file=sys.stderr)
    return device
