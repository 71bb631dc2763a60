"""`gradview run`."""

from pathlib import Path
from typing import Annotated

import typer

from gradview.cli.options import DeviceOption, device_for
from gradview.model.executor import execute
from gradview.model.loader import load_model


def run(
    model: Annotated[Path, typer.Argument(metavar="MODEL.json", help="A DxDispatch model.")],
    device: DeviceOption = None,
    iterations: Annotated[
        int, typer.Option("--iterations", "-i", min=1, help="How often to run each dispatch.")
    ] = 1,
) -> None:
    """Run a DxDispatch model and print what DxDispatch would."""
    loaded = load_model(model)
    for line in execute(loaded, device_for(device), iterations):
        print(line, flush=True)
