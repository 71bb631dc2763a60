"""`gradview check`."""

import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from gradview.cli.onnx_options import (
    BgrOption,
    Feeding,
    MeanOption,
    RangeOption,
    StdOption,
    is_onnx,
)
from gradview.cli.options import MODEL_HELP, DeviceOption, InputsOption, only_for, with_inputs
from gradview.core.errors import InputError
from gradview.formats.dxdispatch.loader import load_model
from gradview.formats.dxdispatch.report import printable
from gradview.reference.arithmetic import PRECISIONS

_VERDICT, _KERNEL, _SWEEP = "What counts as right", "For an OpenCL kernel", "For a sweep"


def _option(*names: str, metavar: str | None = None, help: str, panel: str | None = None) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, rich_help_panel=panel)


Text = str | None
Texts = list[str] | None


def check(
    model: Annotated[
        Path,
        typer.Argument(metavar="MODEL", help=MODEL_HELP),
    ],
    results: Annotated[
        Texts,
        _option(
            "--result",
            metavar="[NAME=]FILE",
            help="Check an output that your code made. NAME is its resource or its field, and "
            "the FILE - is standard input. For an ONNX model, give an .npz of its activations.",
        ),
    ] = None,
    kernel: Annotated[
        Path | None, _option(metavar="FILE.cl", help="Run this OpenCL kernel and check it.")
    ] = None,
    command: Annotated[
        Text,
        _option(
            metavar='"PROGRAM ARGS"',
            help="Run this program on a folder of inputs, and check what it writes.",
        ),
    ] = None,
    dispatch: Annotated[
        Text,
        _option(
            metavar="NAME|N",
            help="The operator to check, by name or number, if the model runs several.",
        ),
    ] = None,
    inputs: InputsOption = None,
    timeout: Annotated[
        float | None, _option(metavar="SECONDS", help="The time limit for one run. Default: 10.")
    ] = None,
    device: DeviceOption = None,
    as_json: Annotated[bool, _option("--json", help="Print one JSON object.")] = False,
    precision: Annotated[
        str,
        _option(
            metavar="NAME",
            help=f"The arithmetic that your code uses: {', '.join(PRECISIONS)}.",
            panel=_VERDICT,
        ),
    ] = "float32",
    rtol: Annotated[
        float | None,
        _option(
            metavar="X", help="Use this relative tolerance instead of gradview's.", panel=_VERDICT
        ),
    ] = None,
    atol: Annotated[
        float | None,
        _option(
            metavar="X", help="Use this absolute tolerance instead of gradview's.", panel=_VERDICT
        ),
    ] = None,
    entry: Annotated[
        Text,
        _option(metavar="NAME", help="The kernel to run, if the file has several.", panel=_KERNEL),
    ] = None,
    arguments: Annotated[
        Texts,
        _option(
            "--arg",
            metavar="[NAME=]VALUE",
            help="Pass an argument, such as n=InputTensor.Sizes[1]. "
            "For local memory, give its size in bytes.",
            panel=_KERNEL,
        ),
    ] = None,
    global_size: Annotated[
        Text,
        _option(
            "--global",
            metavar="X[,Y[,Z]]",
            help="The number of work items, as numbers or expressions. "
            "Default: one for each output cell.",
            panel=_KERNEL,
        ),
    ] = None,
    local_size: Annotated[
        Text, _option("--local", metavar="X[,Y[,Z]]", help="The work-group size.", panel=_KERNEL)
    ] = None,
    defines: Annotated[
        Texts,
        _option(
            "--define",
            "-D",
            metavar="NAME[=VALUE]",
            help="Define a macro. An {expression} in its value is worked out first.",
            panel=_KERNEL,
        ),
    ] = None,
    includes: Annotated[
        Texts,
        _option(
            "--include",
            "-I",
            metavar="FOLDER",
            help="Let #include look in this folder too.",
            panel=_KERNEL,
        ),
    ] = None,
    language: Annotated[
        Text,
        _option(
            "--cl-std",
            metavar="VERSION",
            help="The version of OpenCL C. Default: 1.2.",
            panel=_KERNEL,
        ),
    ] = None,
    clear_outputs: Annotated[
        bool,
        _option(
            "--clear-outputs",
            help="Fill the outputs with zeros before the kernel runs.",
            panel=_KERNEL,
        ),
    ] = False,
    deep: Annotated[
        bool, _option("--deep", help="Look for bad reads and races with Oclgrind.", panel=_KERNEL)
    ] = False,
    all_devices: Annotated[
        bool,
        _option("--all-devices", help="Run the kernel on every working device.", panel=_KERNEL),
    ] = False,
    sweep: Annotated[
        bool,
        _option(
            "--sweep",
            help="Also try awkward sizes and values, and save the cases that fail.",
            panel=_SWEEP,
        ),
    ] = False,
    fix: Annotated[
        Texts,
        _option(
            metavar="NAME",
            help="Keep this as it is in your model. NAME is a field, one size such as "
            "InputTensor.Sizes[0], or the word fields, sizes or rank.",
            panel=_SWEEP,
        ),
    ] = None,
    vary: Annotated[
        Texts,
        _option(
            metavar="NAME",
            help="Vary this, even if your code does not seem to read it.",
            panel=_SWEEP,
        ),
    ] = None,
    finite: Annotated[
        bool, _option("--finite", help="Try no NaN and no infinity.", panel=_SWEEP)
    ] = False,
    longest: Annotated[
        int | None, _option(metavar="N", help="Make no axis longer than this.", panel=_SWEEP)
    ] = None,
    seed: Annotated[
        int | None, _option(metavar="N", help="Draw other random cases. Default: 0.", panel=_SWEEP)
    ] = None,
    picture_range: RangeOption = None,
    mean: MeanOption = None,
    std: StdOption = None,
    bgr: BgrOption = False,
) -> None:
    """Check a result, an OpenCL kernel or a program, and name the likely mistake."""
    # These take a while to import, and no other command needs them.
    from gradview.cli.check_code import check_command, check_kernel_file
    from gradview.cli.check_results import check_result_files
    from gradview.validate.candidates.command import CommandCandidate
    from gradview.validate.kernel import KernelBuildError, KernelSetup
    from gradview.validate.subject import choose_subject
    from gradview.validate.sweep.scope import Wishes
    from gradview.validate.tolerance import Tolerance

    if [bool(results), bool(kernel), command is not None].count(True) != 1:
        raise InputError(
            'give either --result [NAME=]FILE, --kernel FILE.cl or --command "PROGRAM ARGS"'
        )
    building = {
        "--entry": entry,
        "--arg": arguments,
        "-D": defines,
        "-I": includes,
        "--cl-std": language,
    }
    running = {
        "--global": global_size,
        "--local": local_size,
        "--clear-outputs": clear_outputs,
        "--deep": deep,
        "--all-devices": all_devices,
    }
    only_for("--kernel", kernel, building | running)
    only_for(
        "--kernel or --command, not with --result",
        not results,
        {"--sweep": sweep, "--timeout": timeout},
    )
    only_for(
        "--sweep",
        sweep,
        {"--fix": fix, "--vary": vary, "--finite": finite, "--longest": longest, "--seed": seed},
    )
    if device and all_devices:
        raise InputError("give either --device or --all-devices")
    tolerance, seconds = Tolerance(precision, rtol, atol), 10 if timeout is None else timeout
    wishes = Wishes(_names(fix), _names(vary), not finite, longest, seed or 0) if sweep else None
    show = _ignore if as_json else _show
    feeding = Feeding(inputs or [], picture_range, mean, std, bgr)
    if is_onnx(model):
        from gradview.cli.check_activations import check_activations

        others = {"--kernel": kernel, "--command": command, "--dispatch": dispatch}
        only_for("a DxDispatch model", False, others)
        _finish(check_activations(model, feeding, results or [], tolerance, show), as_json)
        return
    only_for("an ONNX model", False, feeding.flags)
    loaded = with_inputs(load_model(model), inputs or [])
    for warning in loaded.warnings:
        print(f"gradview: warning: {printable(warning)}", file=sys.stderr)

    if kernel:
        setup = KernelSetup(
            entry or "",
            tuple(arguments or ()),
            global_size or "",
            local_size or "",
            tuple(defines or ()),
            tuple(includes or ()),
            language or KernelSetup.language,
            clear_outputs,
            seconds,
        )
        where: dict[str, Any] = {"deep": deep, "device": device, "all_devices": all_devices}
        try:
            data = check_kernel_file(
                choose_subject(loaded, dispatch), kernel, setup, tolerance, wishes, show, **where
            )
        except KernelBuildError as error:
            if as_json:
                _print_json({"status": "undecided", "passed": False, **error.as_data()})
            raise
    elif command is not None:
        candidate = CommandCandidate(command, tolerance, seconds)
        data = check_command(choose_subject(loaded, dispatch), candidate, wishes, device, show)
    else:
        data = check_result_files(loaded, dispatch, results or [], device, tolerance, show)
    _finish(data | {"warnings": loaded.warnings}, as_json)


def _finish(data: dict[str, Any], as_json: bool) -> None:
    if as_json:
        _print_json(data)
    if not data["passed"]:
        raise typer.Exit(1)


def _names(listed: Texts) -> tuple[str, ...]:
    return tuple(name for text in listed or () for name in text.replace(",", " ").split())


def _show(lines: Iterable[str]) -> None:
    print("".join(f"{printable(line)}\n" for line in lines), end="", flush=True)


def _ignore(lines: Iterable[str]) -> None:
    pass


def _print_json(data: dict[str, Any]) -> None:
    print(json.dumps(data, allow_nan=False))
