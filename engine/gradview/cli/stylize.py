"""`gradview stylize`."""

import json
import os
import sys
import time
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gradview.cli.descent import (
    PICTURE_SUFFIXES,
    StepsOption,
    require_target,
    take_steps,
    write_picture,
)
from gradview.cli.onnx_options import (
    BgrOption,
    Feeding,
    MeanOption,
    RangeOption,
    StdOption,
    onnx_option,
)
from gradview.cli.options import DeviceOption, JsonOption, device_for, only_for
from gradview.core.errors import InputError
from gradview.core.wording import counted, sizes_text
from gradview.formats.dxdispatch.report import printable
from gradview.formats.dxdispatch.values import json_number
from gradview.formats.tensors.feeding import Normalization
from gradview.formats.tensors.writers import as_pixels
from gradview.graph.inputs import require_known
from gradview.training.settings import StyleSettings
from gradview.training.style.gallery import STYLE_NAMES

if TYPE_CHECKING:
    from gradview.training.pictures import Picture
    from gradview.training.style.features import Features
    from gradview.training.style.stylizer import Stylizer

_PHOTO = "astronaut"


def stylize(
    content: Annotated[
        Path,
        typer.Argument(
            metavar="CONTENT", help=f"The picture to repaint: a PNG, a JPEG, or {_PHOTO}."
        ),
    ],
    style: Annotated[
        Path,
        typer.Argument(
            metavar="STYLE", help=f"The style: a PNG, a JPEG, or one of {', '.join(STYLE_NAMES)}."
        ),
    ],
    output: Annotated[
        Path, typer.Option(metavar="PICTURE", help="Write the result to this PNG or JPEG file.")
    ],
    size: Annotated[
        int, typer.Option(metavar="N", help="Shrink larger pictures to this many pixels a side.")
    ] = StyleSettings.size,
    strength: Annotated[
        float,
        typer.Option(metavar="X", help="Go above 1 for more style, and below for more content."),
    ] = StyleSettings.strength,
    steps: StepsOption = StyleSettings.steps,
    learning_rate: Annotated[
        float, typer.Option(metavar="RATE", help="About how far one step moves a pixel.")
    ] = StyleSettings.learning_rate,
    seed: Annotated[
        int, typer.Option(metavar="N", help="The seed of the random filters and the first noise.")
    ] = StyleSettings.seed,
    features: Annotated[
        Path | None,
        onnx_option(
            "--features", "MODEL.onnx", "Use this trained network in place of random filters."
        ),
    ] = None,
    layers: Annotated[
        list[str] | None,
        onnx_option(
            "--layer",
            "NAME",
            "A tensor of that network to compare. Default: one at each of four scales.",
        ),
    ] = None,
    picture_range: RangeOption = None,
    mean: MeanOption = None,
    std: StdOption = None,
    is_bgr: BgrOption = False,
    device: DeviceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Repaint a picture in the style of another, by gradient descent on its pixels."""
    from gradview.training.style.diagnosis import trouble_of
    from gradview.training.style.stylizer import Stylizer

    settings = StyleSettings(steps, learning_rate, seed, size, strength)
    feeding = Feeding([], picture_range, mean, std, is_bgr)
    only_for("--features", features, {"--layer": layers or None, **feeding.flags})
    require_target("--output", output, PICTURE_SUFFIXES, [content, style])
    pictures = _pictures(content, style, size)
    trained = _trained(features, feeding.normalization, layers or []) if features else None
    chosen, start = device_for(device), time.perf_counter()
    stylizer = Stylizer(settings, pictures[0].values, pictures[1].values, chosen, trained)
    take_steps(stylizer.step, steps, "Painting")
    seconds, trouble = time.perf_counter() - start, trouble_of(stylizer)
    has_diverged = bool(trouble and trouble.has_diverged)
    if not has_diverged:
        write_picture(output, as_pixels(stylizer.picture))
    if as_json:
        print(_as_json(stylizer, seconds, None if has_diverged else output))
    else:
        print(f"Content: {pictures[0].note}\nStyle: {pictures[1].note}")
        print(_as_text(stylizer, seconds))
        if not has_diverged:
            print(f"Wrote {output}, of {sizes_text(stylizer.picture.shape[1:])} pixels")
    if trouble:
        print(trouble.text, file=sys.stderr)
    if has_diverged:
        raise typer.Exit(1)


def _pictures(content: Path, style: Path, size: int) -> tuple["Picture", "Picture"]:
    """A file goes before a bundled picture of the same name."""
    from gradview.training.pictures import from_file
    from gradview.training.style import pictures

    def is_bundled(path: Path, names: tuple[str, ...]) -> bool:
        if os.path.exists(path) or path.suffix or len(path.parts) > 1:  # noqa: PTH110
            return False
        require_known(str(path), names, "there is no file and no bundled picture")
        return True

    return (
        pictures.bundled_content(size)
        if is_bundled(content, (_PHOTO,))
        else from_file(content, partial(pictures.read_content, size=size)),
        pictures.drawn_style(str(style))
        if is_bundled(style, STYLE_NAMES)
        else from_file(style, partial(pictures.read_style, size=size)),
    )


def _trained(path: Path, normalization: Normalization | None, layers: list[str]) -> "Features":
    from gradview.graph.onnx.reading import read_file
    from gradview.training.style.trained_features import trained_features

    model = read_file(path)
    try:
        return trained_features(model, path.name, normalization or Normalization(), layers)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _as_json(stylizer: "Stylizer", seconds: float, written: Path | None) -> str:
    first, last = (
        {name: json_number(loss) for name, loss in stylizer.terms_at(step).items()}
        for step in (0, stylizer.steps_done)
    )
    results = {
        "device": stylizer.device.name,
        "features": stylizer.features.description,
        **asdict(stylizer.settings),
        "steps": stylizer.steps_done,
        "first_losses": first,
        "losses": last,
        "diverged": not written,
        "files": [str(written)] if written else [],
        "seconds": round(seconds, 2),
    }
    return json.dumps(results, indent=1, allow_nan=False)


def _as_text(stylizer: "Stylizer", seconds: float) -> str:
    first, last = stylizer.terms_at(0), stylizer.terms_at(stylizer.steps_done)
    lines = [
        f"Features: {printable(stylizer.features.description)}",
        f"{counted(stylizer.steps_done, 'step')} in {seconds:.1f} s on '{stylizer.device.name}'",
        f"{'Loss':<14}{'at first':>10}{'at the end':>12}",
        *(f"  {name:<12}{first[name]:10.4f}{last[name]:12.4f}" for name in first),
    ]
    return "\n".join(lines)
