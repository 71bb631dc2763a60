"""The options with which every command feeds an ONNX model."""

import os
import sys
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import typer

from gradview.cli.values import typed_tensor
from gradview.core.errors import InputError
from gradview.core.numbers import parse_number
from gradview.core.tensor import Array
from gradview.core.wording import quoted, shape_text
from gradview.formats.dxdispatch.report import printable
from gradview.formats.tensors.feeding import NORMALIZATIONS, Normalization, fed
from gradview.graph.inputs import Declared, require_known


def onnx_option(name: str, metavar: str | None, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text, rich_help_panel="For an ONNX model")


RangeOption = Annotated[
    str | None,
    onnx_option(
        "--range", "RANGE", f"The pixel values that the model expects: {', '.join(NORMALIZATIONS)}."
    ),
]
MeanOption = Annotated[
    str | None, onnx_option("--mean", "R,G,B", "Subtract this from pixel values of 0 to 1.")
]
StdOption = Annotated[
    str | None, onnx_option("--std", "R,G,B", "Divide the pixel values by this, after --mean.")
]
BgrOption = Annotated[bool, onnx_option("--bgr", None, "Order the channels as blue, green, red.")]


def is_onnx(path: Path) -> bool:
    """By its name, or else by the byte that every such file starts with."""
    if path.suffix.lower() == ".onnx" and not set("=()") & set(path.name):
        return True
    if not os.path.isfile(path) or not os.access(path, os.R_OK):  # noqa: PTH113
        return False
    with path.open("rb") as file:
        return file.read(1) == b"\x08"


def range_named(option: str, name: str) -> Normalization:
    require_known(name, NORMALIZATIONS, f"{option}: there is no range")
    return NORMALIZATIONS[name]


def assigned(option: str, text: str, names: Collection[str]) -> tuple[str | None, str]:
    """NAME=VALUE, or a value alone. Both a name and a file's may hold an equals sign."""
    name = max((each for each in names if text.startswith(f"{each}=")), key=len, default=None)
    if name is None and "=" in text and not os.path.exists(text):  # noqa: PTH110
        require_known(text.partition("=")[0], names, f"{option}: there is no tensor")
    if not (value := text if name is None else text[len(name) + 1 :]):
        raise InputError(f"{option} needs NAME=FILE, got {quoted(text)}")
    return name, value


@dataclass(frozen=True)
class Feeding:
    assignments: Sequence[str]
    range: str | None
    mean: str | None
    std: str | None
    is_bgr: bool

    @property
    def flags(self) -> dict[str, Any]:
        return {"--range": self.range, "--mean": self.mean, "--std": self.std, "--bgr": self.is_bgr}

    @property
    def normalization(self) -> Normalization | None:
        """None leaves it to the input's type."""
        if self.range and (self.mean or self.std):
            raise InputError("give either --range, or --mean and --std")
        if not any(self.flags.values()):
            return None
        own = Normalization(
            _numbers("--mean", self.mean or "0"), _numbers("--std", self.std or "1")
        )
        return replace(
            range_named("--range", self.range) if self.range else own, is_bgr=self.is_bgr
        )

    def arrays(
        self, declared: Mapping[str, Declared], elsewhere: Collection[str] = ()
    ) -> dict[str, Array]:
        """Every input that is not to be had `elsewhere` must be given."""
        given, normalization = dict[str, Array](), self.normalization
        for assignment in self.assignments:
            name, text = assigned("--input", assignment, declared)
            if name is None and len(declared) != 1:
                raise InputError(
                    f"--input needs NAME=FILE, since the model has {_listed(declared)}"
                )
            if (name := name or next(iter(declared))) in given:
                raise InputError(f"--input: {quoted(name)} is given more than once")
            loaded = typed_tensor(f"--input {name}", text, declared[name].dtype)
            given[name], note = fed(name, declared[name], loaded, normalization)
            if note and loaded.is_picture:
                print(f"gradview: note: {printable(text)} was {note}", file=sys.stderr)
        if missing := {n: d for n, d in declared.items() if n not in {*given, *elsewhere}}:
            raise InputError(f"give --input NAME=FILE for {_listed(missing)}")
        return given


def _numbers(option: str, text: str) -> tuple[float, ...]:
    try:
        return tuple(float(parse_number(part.strip())) for part in text.split(","))
    except InputError as error:
        raise InputError(f"{option}: {error}") from None


def _listed(declared: Mapping[str, Declared]) -> str:
    shapes = {n: "any shape" if d.axes is None else shape_text(d.axes) for n, d in declared.items()}
    texts = (f"{quoted(name)}: {each.dtype}, {shapes[name]}" for name, each in declared.items())
    return "; ".join(texts) or "no input"
