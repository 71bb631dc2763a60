"""`gradview bench`."""

import json
import re
from pathlib import Path
from typing import Annotated

import typer

from gradview.cli.options import DeviceOption, JsonOption, device_for
from gradview.cli.progress import progress_bar
from gradview.core.errors import InputError
from gradview.core.wording import quoted


def bench(
    device: DeviceOption = None,
    only: Annotated[
        str,
        typer.Option(
            "--filter",
            metavar="TEXT",
            help="Time only the cases whose name has all of these words.",
        ),
    ] = "",
    model: Annotated[
        Path | None,
        typer.Option(
            "--model", metavar="FILE", help="Time this ONNX model instead of the built-in cases."
        ),
    ] = None,
    sizes: Annotated[
        str | None,
        typer.Option(
            "--sizes",
            metavar="SIZES",
            help="The sizes of the inputs that the model leaves open, as in 1,3,64,64.",
        ),
    ] = None,
    seed: Annotated[
        int | None,
        typer.Option(
            "--random",
            metavar="SEED",
            min=0,
            help="Time only the random shapes that this seed gives.",
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Time operators and networks, and compare them with PyTorch if it is installed."""
    from gradview.bench.cases import MANY_RUNS, Benchmark, cases_matching, random_cases
    from gradview.bench.inference import Inference
    from gradview.bench.report import as_data, as_markdown
    from gradview.bench.runner import Bench, Result

    if (model and only) or (sizes is not None and not model):
        raise InputError("--sizes goes with --model, and --filter does not")
    if seed is not None and (model or only):
        raise InputError("--random goes with neither --model nor --filter")
    if sizes is not None and not re.fullmatch(r"[1-9]\d{0,8}(\s*[,x×]\s*[1-9]\d{0,8})*", sizes):
        raise InputError(f"--sizes needs whole numbers, as in 1,3,64,64, got {quoted(sizes)}")
    if model:
        given = tuple(map(int, re.findall(r"\d+", sizes))) if sizes else None
        cases = [
            Benchmark("Inference", model.name, Inference(model.expanduser(), given), runs=MANY_RUNS)
        ]
    elif seed is not None:
        cases = random_cases(seed)
    else:
        cases = cases_matching(only)
    runner = Bench(device_for(device))
    results: list[Result] = []
    with progress_bar() as advance:
        for case in cases:
            advance(len(results) / len(cases), case.name)
            results.append(runner.measure(case))
    data = as_data(runner, results)
    print(json.dumps(data, indent=1) if as_json else as_markdown(data))
    if any(result.wrong for result in results):
        raise typer.Exit(1)
