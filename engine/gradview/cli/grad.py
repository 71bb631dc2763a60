"""`gradview grad`."""

import json
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from gradview.cli.onnx_options import (
    BgrOption,
    Feeding,
    MeanOption,
    RangeOption,
    StdOption,
    is_onnx,
    onnx_option,
)
from gradview.cli.options import DeviceOption, JsonOption, device_for, only_for
from gradview.cli.values import agreement, nested, typed_tensor, written
from gradview.core.errors import InputError
from gradview.core.tensor import Array
from gradview.core.wording import quoted
from gradview.core.writing import write_whole
from gradview.formats.tensors.text.decoding import unicode_text
from gradview.formats.tensors.writers import as_npz
from gradview.graph.formula import MOST_CHARACTERS
from gradview.graph.graph import Graph

_MOST_FORMULA_BYTES = 4 * (MOST_CHARACTERS + 1)


def grad(
    formula: Annotated[
        str,
        typer.Argument(
            metavar="FORMULA",
            help='A formula such as "f = (x + y) * z", a file that holds one, '
            "- for standard input, or an ONNX model.",
        ),
    ],
    inputs: Annotated[
        list[str] | None,
        typer.Option(
            "--input",
            metavar="NAME=VALUE",
            help="Give an input a number, a list, or the values in a tensor file.",
        ),
    ] = None,
    output_gradient: Annotated[
        str | None,
        typer.Option(
            metavar="VALUE",
            help="The result's own gradient, if the result is more than one number.",
        ),
    ] = None,
    save: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE.npz", help="Also write the result, and each gradient as d:NAME."
        ),
    ] = None,
    show_steps: Annotated[
        bool, typer.Option("--steps", help="List the operators of both passes.")
    ] = False,
    device: DeviceOption = None,
    as_json: JsonOption = False,
    of: Annotated[
        str | None,
        onnx_option("--of", "NAME", "The output to differentiate, if there are several."),
    ] = None,
    cell: Annotated[
        str | None,
        onnx_option(
            "--cell",
            "INDEX",
            "The output's cell to start from, such as 0,281, or max for the largest.",
        ),
    ] = None,
    wrt: Annotated[
        list[str] | None,
        onnx_option(
            "--wrt",
            "NAME",
            "A tensor whose gradient you want. Default: every float input and weight.",
        ),
    ] = None,
    compare: Annotated[
        bool, onnx_option("--compare", None, "Check each operator against the float64 reference.")
    ] = False,
    picture_range: RangeOption = None,
    mean: MeanOption = None,
    std: StdOption = None,
    bgr: BgrOption = False,
) -> None:
    """Print a formula's or an ONNX model's value and gradients."""
    feeding = Feeding(inputs or [], picture_range, mean, std, bgr)
    if is_onnx(Path(formula)):
        from gradview.cli.onnx_models import Asked, differentiate_model

        asked = Asked(of, cell, output_gradient, wrt)
        chosen = device_for(device)
        differentiate_model(
            Path(formula), feeding, asked, chosen, save, compare, show_steps, as_json
        )
        return
    only_for("an ONNX model", False, feeding.flags | {"--of": of, "--cell": cell, "--wrt": wrt})
    graph, given = Graph.parse(_formula_text(formula)), _inputs(inputs or [])
    seed = None if output_gradient is None else _values("--output-gradient", output_gradient)
    chosen = device_for(device)
    compiled = graph.compile(given, seed, gradients=True, device=chosen)
    gradients = compiled.gradients(given, seed)
    (name,) = graph.outputs
    value = compiled.value(name)
    # The reference would only be compared with itself.
    checked = [] if chosen.is_reference else compiled.check(given, seed)
    if save:
        write_whole(save, as_npz({name: value} | {f"d:{n}": g for n, g in gradients.items()}))

    passes = {"forward": compiled.forward_steps, "backward": compiled.backward_steps}
    if as_json:
        record = {
            "device": chosen.name,
            "outputs": {name: nested(value)},
            "gradients": {each: nested(gradient) for each, gradient in gradients.items()},
            "steps": {title: list(map(str, steps)) for title, steps in passes.items()},
            "agrees": None if chosen.is_reference else all(checked),
            "mismatches": [str(step) for step in checked if not step],
        }
        print(json.dumps(record, allow_nan=False))
    else:
        print(written(name, value))
        # For several cells, the gradient is that of their sum, weighted by the output's gradient.
        for each, gradient in gradients.items():
            print(written(f"d{name}/d{each}" if seed is None else f"gradient of {each}", gradient))
        for title, steps in passes.items() if show_steps else ():
            print(f"\nThe {title} pass:", *(steps or ["needs no operator"]), sep="\n  ")
        print(f"\nComputed on {chosen.name}." + agreement(checked, chosen.is_reference))
    if not all(checked):
        raise typer.Exit(1)


def _formula_text(formula: str) -> str:
    # Path.is_file would raise on a text that is too long to be a name.
    if formula != "-" and not os.path.isfile(formula):  # noqa: PTH113
        if re.fullmatch(r"[^=()]+\.[a-z]{2,}", formula):
            raise InputError(f"{quoted(formula)} is neither a file nor a formula such as y = x * x")
        return formula
    try:
        with sys.stdin.buffer if formula == "-" else Path(formula).open("rb") as file:
            data = file.read(_MOST_FORMULA_BYTES + 1)
        if len(data) > _MOST_FORMULA_BYTES:
            raise InputError(f"is too long; a formula has at most {MOST_CHARACTERS:,} characters")
        return unicode_text(data)
    except OSError as error:
        raise InputError(f"{formula}: cannot be read: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{formula}: {error}") from None


def _inputs(assignments: Sequence[str]) -> dict[str, Array]:
    given = {}
    for assignment in assignments:
        name, _, text = (part.strip() for part in assignment.partition("="))
        if not name or not text:
            raise InputError(f"--input needs NAME=VALUE, got {quoted(assignment)}")
        if name in given:
            raise InputError(f"--input: {quoted(name)} is given more than once")
        given[name] = _values(f"--input {name}", text)
    return given


def _values(option: str, text: str) -> Array:
    """Always floats, since text cannot tell 2 from 2.0. Labels may be floats too."""
    values = typed_tensor(option, text).values
    return values if values.dtype.kind == "f" else values.astype(np.float64)
