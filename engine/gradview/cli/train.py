"""`gradview train`."""

import json
import sys
import time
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
from gradview.cli.options import DeviceOption, JsonOption, device_for
from gradview.core.errors import InputError
from gradview.core.tensor import Array
from gradview.core.wording import counted, sizes_text
from gradview.core.writing import write_whole
from gradview.formats.dxdispatch.values import json_number
from gradview.training.settings import TASK_NAMES, Settings, TaskName

if TYPE_CHECKING:
    from gradview.training.trainer import Trainer


def train(
    task: Annotated[
        TaskName,
        typer.Argument(metavar="TASK", help=f"What the network learns: {', '.join(TASK_NAMES)}."),
    ],
    image: Annotated[
        Path | None,
        typer.Argument(
            metavar="IMAGE",
            help="Your picture, as a PNG or a JPEG. Default: one that comes with gradview.",
        ),
    ] = None,
    steps: StepsOption = Settings.steps,
    learning_rate: Annotated[
        float, typer.Option(metavar="RATE", help="About how far one step moves a weight.")
    ] = Settings.learning_rate,
    seed: Annotated[
        int,
        typer.Option(metavar="N", help="The seed of the first weights and of the training data."),
    ] = Settings.seed,
    output: Annotated[
        Path | None,
        typer.Option(
            metavar="PICTURE",
            help="Apply the network to your whole picture, and write the result here.",
        ),
    ] = None,
    save: Annotated[
        Path | None,
        typer.Option(metavar="MODEL.onnx", help="Save the trained network to this file."),
    ] = None,
    device: DeviceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Train a network to upscale, denoise or antialias, and score it on unseen pixels."""
    from gradview.training.diagnosis import trouble_of
    from gradview.training.pictures import bundled_picture, from_file, read_picture, read_whole
    from gradview.training.tasks import TASKS
    from gradview.training.trainer import Trainer

    settings, learns = Settings(task, steps, learning_rate, seed), TASKS[task].learns_from_picture
    require_target("--output", output, PICTURE_SUFFIXES, [image])
    require_target("--save", save, (".onnx",), [image])
    if image and not (learns or output):
        raise InputError(f"{task} learns from rendered scenes, so a picture needs --output")
    picture = from_file(image, read_picture) if image and learns else bundled_picture()
    whole = from_file(image, read_whole).values if image and output else None
    chosen, start = device_for(device), time.perf_counter()
    trainer = Trainer(settings, picture, chosen)
    take_steps(trainer.step, steps, "Training")
    seconds, trouble = time.perf_counter() - start, trouble_of(trainer)
    has_diverged = bool(trouble and trouble.has_diverged)
    if not as_json:
        print(_as_text(trainer, seconds), flush=True)
    files = {} if has_diverged else _write(trainer, whole, output, save)
    if as_json:
        print(_as_json(trainer, seconds, has_diverged, list(files)))
    else:
        for file, content in files.items():
            print(f"Wrote {file}, {content}")
    if trouble:
        unwritten = " No file was written." * bool(has_diverged and (output or save))
        print(trouble.text + unwritten, file=sys.stderr)
    if has_diverged:
        raise typer.Exit(1)


def _write(
    trainer: "Trainer", whole: Array | None, output: Path | None, save: Path | None
) -> dict[Path, str]:
    """Each file that it wrote, with what it holds."""
    from gradview.training.applying import applied
    from gradview.training.model import TrainedModel

    model, files = TrainedModel.of(trainer), {}
    if save:
        write_whole(save, model.onnx_file())
        files[save] = "the model, for pictures of any size"
    if output:
        pixels = applied(model, trainer.usual_input if whole is None else whole, trainer.device)
        write_picture(output, pixels)
        files[output] = (
            f"the {model.task.result_name} picture of {sizes_text(pixels.shape[:2])} pixels"
        )
    return files


def _as_json(trainer: "Trainer", seconds: float, has_diverged: bool, files: list[Path]) -> str:
    results = {
        "task": trainer.settings.task,
        "device": trainer.device.name,
        "steps": trainer.steps_done,
        "learning_rate": trainer.settings.learning_rate,
        "seed": trainer.settings.seed,
        "psnr": json_number(trainer.score().psnr),
        "baseline_psnr": json_number(trainer.baseline_psnr),
        "held_out_pixels": trainer.examples.original[0].size,
        "diverged": has_diverged,
        "files": list(map(str, files)),
        "seconds": round(seconds, 2),
    }
    return json.dumps(results, indent=1, allow_nan=False)


def _as_text(trainer: "Trainer", seconds: float) -> str:
    psnr, baseline = trainer.score().psnr, trainer.baseline_psnr
    source = trainer.picture.note if trainer.task.learns_from_picture else "scenes rendered here"
    return (
        f"Picture: {source}\n"
        f"{counted(trainer.steps_done, 'step')} in {seconds:.1f} s on '{trainer.device.name}'\n"
        f"PSNR on {trainer.examples.original[0].size:,} pixels that were not trained on:\n"
        f"  {trainer.task.baseline_name:<20}{baseline:6.2f} dB\n"
        f"  {'network':<20}{psnr:6.2f} dB ({trainer.gain:+.2f})"
    )
