"""`gradview run`. Its short options and their long names are DxDispatch's."""

import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from gradview.cli.devices import devices
from gradview.cli.onnx_options import (
    BgrOption,
    Feeding,
    MeanOption,
    RangeOption,
    StdOption,
    is_onnx,
    onnx_option,
)
from gradview.cli.options import (
    DEVICE_HELP,
    MODEL_HELP,
    InputsOption,
    JsonOption,
    device_for,
    only_for,
    with_inputs,
)
from gradview.core.errors import InputError
from gradview.formats.dxdispatch.events import Dispatched, Event
from gradview.formats.dxdispatch.executor import Options, execute
from gradview.formats.dxdispatch.files import DiskFiles
from gradview.formats.dxdispatch.loader import load_model
from gradview.formats.dxdispatch.report import as_record, printable, text_pieces


def run(
    model: Annotated[
        Path | None,
        typer.Argument(metavar="MODEL", help=MODEL_HELP),
    ] = None,
    device: Annotated[
        str | None,
        typer.Option("--device", "--adapter", "-a", metavar="TEXT", help=DEVICE_HELP),
    ] = None,
    show_adapters: Annotated[
        bool, typer.Option("--show_adapters", "-s", help="List the devices and stop.")
    ] = False,
    iterations: Annotated[
        int,
        typer.Option(
            "--iterations",
            "--dispatch_iterations",
            "-i",
            min=1,
            metavar="N",
            help="Time each operator, or an ONNX model, this many times.",
        ),
    ] = 1,
    repeats: Annotated[
        int,
        typer.Option(
            "--dispatch_repeat",
            "-r",
            min=1,
            metavar="N",
            help="Run it this many times within each timed iteration.",
        ),
    ] = 1,
    warmups: Annotated[
        int,
        typer.Option(
            "--warmup_samples",
            "-w",
            min=0,
            metavar="N",
            help="Leave this many first iterations out of the times.",
        ),
    ] = 1,
    inputs: InputsOption = None,
    input_path: Annotated[
        Path | None,
        typer.Option(
            "--input_path",
            metavar="FOLDER",
            help="Look for the model's data files here. Default: the model's folder.",
        ),
    ] = None,
    output_path: Annotated[
        Path | None,
        typer.Option(
            "--output_path",
            metavar="FOLDER",
            help="Write the model's output files here. Default: the working directory.",
        ),
    ] = None,
    compare: Annotated[
        bool,
        typer.Option(
            "--compare",
            help="Check each operator against the reference, and exit with 1 if any differs.",
        ),
    ] = False,
    as_json: JsonOption = False,
    outputs: Annotated[
        list[str] | None,
        onnx_option(
            "--output",
            "[NAME=]FILE",
            "Write a tensor as .npy, .csv, .png or .jpg, or all outputs as .npz.",
        ),
    ] = None,
    picture_range: RangeOption = None,
    mean: MeanOption = None,
    std: StdOption = None,
    bgr: BgrOption = False,
    output_range: Annotated[
        str | None,
        onnx_option(
            "--output-range",
            "RANGE",
            "The pixel values that the model gives. Default: the same as it takes.",
        ),
    ] = None,
) -> None:
    """Run an ONNX model, or a JSON model of DirectML's operators."""
    if show_adapters:
        devices()
        return
    if model is None:
        raise InputError("name a model: gradview run MODEL.json or MODEL.onnx")
    if input_path and not input_path.is_dir():
        raise InputError(f"--input_path: {input_path} is not a folder")
    if input_path and not model.exists():
        model = input_path / model
    options = Options(iterations, repeats, warmups, compare)
    feeding = Feeding(inputs or [], picture_range, mean, std, bgr)
    if is_onnx(model):
        from gradview.cli.onnx_models import Writing, run_model

        writing = Writing(outputs or [], output_path or Path(), output_range)
        run_model(model, feeding, writing, device_for(device), options, as_json)
        return
    only_for(
        "an ONNX model",
        False,
        feeding.flags | {"--output": outputs, "--output-range": output_range},
    )
    loaded = with_inputs(load_model(model, input_path), inputs or [])
    chosen = device_for(device)
    warnings = list(loaded.warnings)
    if compare and chosen.is_reference:
        warnings.append("--compare checks the reference against itself; no OpenCL device ran")
    for warning in warnings:
        print(f"gradview: warning: {printable(warning)}", file=sys.stderr)

    events = execute(loaded, chosen, DiskFiles(model.parent, output_path or Path()), options)
    passed = _print_json(events, chosen.name, warnings) if as_json else _print(events, chosen.name)
    if not passed:
        raise typer.Exit(1)


def _print(events: Iterable[Event], device_name: str) -> bool:
    print(f"Running on '{device_name}'", flush=True)
    passed = True
    for event in events:
        sys.stdout.writelines(text_pieces(event))
        sys.stdout.flush()
        passed &= _passed(event)
    return passed


def _print_json(events: Iterable[Event], device_name: str, warnings: list[str]) -> bool:
    records, passed = [], True
    for event in events:
        records.append(as_record(event))
        passed &= _passed(event)
    result = {"device": device_name, "warnings": warnings, "commands": records}
    print(json.dumps(result, allow_nan=False))
    return passed


def _passed(event: Event) -> bool:
    return not isinstance(event, Dispatched) or event.passed
