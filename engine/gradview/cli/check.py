"""`gradview check`."""

import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from gradview.cli.options import DeviceOption
from gradview.core.errors import InputError
from gradview.formats.dxdispatch.loader import load_model
from gradview.formats.dxdispatch.report import printable


def check(
    model: Annotated[
        Path, typer.Argument(metavar="MODEL.json", help="A DxDispatch model, or a .zip of one.")
    ],
    results: Annotated[
        list[str] | None,
        typer.Option(
            "--result",
            metavar="[NAME=]FILE",
            help="An output made elsewhere. NAME is its resource or field; - is standard input.",
        ),
    ] = None,
    kernel: Annotated[
        Path | None, typer.Option(metavar="FILE.cl", help="An OpenCL kernel to run and check.")
    ] = None,
    dispatch: Annotated[
        str | None,
        typer.Option(metavar="NAME|N", help="Which dispatch, if the model has several."),
    ] = None,
    global_size: Annotated[
        str | None,
        typer.Option("--global", metavar="X[,Y[,Z]]", help="Default: one per output element."),
    ] = None,
    local_size: Annotated[
        str | None, typer.Option("--local", metavar="X[,Y[,Z]]", help="The work-group size.")
    ] = None,
    sweep: Annotated[
        bool, typer.Option("--sweep", help="Try awkward cases too, and save one that fails.")
    ] = False,
    timeout: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="The kernel's time limit. Default: 10.")
    ] = None,
    deep: Annotated[
        bool, typer.Option("--deep", help="Look for bad reads and races with Oclgrind.")
    ] = False,
    device: DeviceOption = None,
    all_devices: Annotated[
        bool, typer.Option("--all-devices", help="Run the kernel on every working device.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Check a result made elsewhere, or an OpenCL kernel, and name the likely mistake."""
    if bool(results) == bool(kernel):
        raise InputError("give either --result [NAME=]FILE or --kernel FILE.cl")
    for_kernels = {
        "--global": global_size is not None,
        "--local": local_size is not None,
        "--sweep": sweep,
        "--timeout": timeout is not None,
        "--deep": deep,
        "--all-devices": all_devices,
    }
    if not kernel and (given := [flag for flag, is_given in for_kernels.items() if is_given]):
        raise InputError(f"{given[0]} goes with --kernel, not with --result")
    if device and all_devices:
        raise InputError("give either --device or --all-devices")
    loaded = load_model(model)
    for warning in loaded.warnings:
        print(f"gradview: warning: {printable(warning)}", file=sys.stderr)
    show = _ignore if as_json else _show

    if kernel:
        from gradview.cli.check_kernel import Request, check_kernel_file

        request = Request(global_size, local_size, timeout, deep, sweep, device, all_devices)
        try:
            data = check_kernel_file(loaded, dispatch, kernel, request, show)
        except InputError as error:
            if as_json and hasattr(error, "as_data"):  # a build error, with its lines
                _print_json({"passed": False, **error.as_data()})
            raise
    else:
        from gradview.cli.check_results import check_result_files

        data = check_result_files(loaded, dispatch, results or [], device, show)
    if as_json:
        _print_json(data | {"warnings": loaded.warnings})
    if not data["passed"]:
        raise typer.Exit(1)


def _show(lines: Iterable[str]) -> None:
    print("\n".join(map(printable, lines)), flush=True)


def _ignore(lines: Iterable[str]) -> None:
    pass


def _print_json(data: dict[str, Any]) -> None:
    print(json.dumps(data, allow_nan=False))
