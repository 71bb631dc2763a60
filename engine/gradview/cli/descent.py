"""What `gradview train` and `gradview stylize` share."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated

import typer

from gradview.cli.progress import progress_bar
from gradview.core.errors import InputError
from gradview.core.tensor import Array
from gradview.core.wording import quoted
from gradview.core.writing import write_whole
from gradview.formats.tensors.writers import picture_file

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg")
StepsOption = Annotated[
    int, typer.Option(metavar="N", help="The number of steps of gradient descent.")
]


def take_steps(step: Callable[[], None], count: int, doing: str) -> None:
    with progress_bar() as advance:
        for done in range(count):
            advance(done / count, doing)
            step()


def require_target(
    option: str, path: Path | None, suffixes: tuple[str, ...], sources: Iterable[Path | None]
) -> None:
    """Asked before the run, so that a slip in a name costs neither the run nor an input."""
    if path is None:
        return
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{option}: {quoted(str(path))} must end in {' or '.join(suffixes)}")
    try:
        nearest = next(each for each in (path, *path.absolute().parents) if each.exists())
        is_input = any(each and each.exists() and nearest.samefile(each) for each in sources)
    except OSError as error:
        raise InputError(f"{option}: {path} cannot be written: {error.strerror}") from None
    if is_input and nearest == path:
        raise InputError(f"{option}: {path} is an input, which would be lost; choose another name")
    if nearest.is_dir() == (nearest == path):
        kind = "a folder" if nearest.is_dir() else "not a folder"
        raise InputError(f"{option}: {path} cannot be written, since {nearest} is {kind}")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"{option}: {path} cannot be written, since {nearest} is read-only")


def write_picture(path: Path, pixels: Array) -> None:
    write_whole(path, picture_file(pixels, "PNG" if path.suffix.lower() == ".png" else "JPEG"))
