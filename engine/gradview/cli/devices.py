"""`gradview devices`."""

from typing import Annotated

import typer

from gradview.core.wording import bytes_text
from gradview.runtime.advice import no_device_advice
from gradview.runtime.selection import choose_device, list_devices


def devices(
    refresh: Annotated[
        bool, typer.Option("--refresh", help="Test each device again, even one that worked before.")
    ] = False,
) -> None:
    """List the OpenCL devices, and why any of them is unusable."""
    found = list_devices(refresh=refresh)
    default = choose_device(None)
    for device in found:
        print(device.name + ("  [default]" if device.name == default.name else ""))
        if device.driver:
            print(
                f"    {device.kind}, {bytes_text(device.memory_in_bytes)}, driver {device.driver}"
            )
        print(f"    unusable: {device.problem}" if device.problem else "    works")
    if not found:
        print("No OpenCL driver is installed.")
    if not any(device.problem is None and device.kind != "simulator" for device in found):
        print(no_device_advice())
