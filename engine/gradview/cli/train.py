"""`gradview train`."""

import json
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gradview.cli.options import DeviceOption, device_for
from gradview.core.wording import counted
from gradview.formats.dxdispatch.values import json_number
from gradview.training.settings import Settings, TaskName

if TYPE_CHECKING:
    from gradview.training.trainer import Trainer


def train(
    task: Annotated[TaskName, typer.Argument(help="What the network learns.")],
    image: Annotated[
        Path | None, typer.Argument(help="A PNG or a JPEG. Default: a bundled photograph.")
    ] = None,
    steps: Annotated[
        int, typer.Option(metavar="N", help="How many updates to make.")
    ] = Settings.steps,
    learning_rate: Annotated[
        float, typer.Option(metavar="RATE", help="About how far one update moves a weight.")
    ] = Settings.learning_rate,
    seed: Annotated[
        int, typer.Option(metavar="N", help="Decides the first weights, the patches and the noise.")
    ] = Settings.seed,
    device: DeviceOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print results for scripts.")] = False,
) -> None:
    """Train an upscaler or a denoiser on a picture, and score it on pixels that it never saw."""
    from rich.console import Console
    from rich.progress import track

    from gradview.training.diagnosis import trouble_of
    from gradview.training.pictures import bundled_picture, read_picture_file
    from gradview.training.trainer import Trainer

    settings = Settings(task, steps, learning_rate, seed)
    picture = read_picture_file(image) if image else bundled_picture()
    chosen, start = device_for(device), time.perf_counter()
    trainer = Trainer(settings, picture, chosen)
    console = Console(stderr=True)
    for _ in track(
        range(steps), "Training", console=console, transient=True, disable=not console.is_terminal
    ):
        trainer.step()
    seconds = time.perf_counter() - start
    trouble = trouble_of(trainer)
    has_diverged = bool(trouble and trouble.has_diverged)
    print(_as_json(trainer, seconds, has_diverged) if as_json else _as_text(trainer, seconds))
    if trouble:
        print(trouble.text, file=sys.stderr)
    if has_diverged:
        raise typer.Exit(1)


def _as_json(trainer: "Trainer", seconds: float, has_diverged: bool) -> str:
    results = {
        "task": trainer.settings.task,
        "device": trainer.device.name,
        "steps": trainer.steps_done,
        "learning_rate": trainer.settings.learning_rate,
        "seed": trainer.settings.seed,
        "psnr": json_number(trainer.score().psnr),
        "baseline_psnr": json_number(trainer.baseline_psnr),
        "held_out_pixels": trainer.picture.middle[0].size,
        "diverged": has_diverged,
        "seconds": round(seconds, 2),
    }
    return json.dumps(results, indent=1, allow_nan=False)


def _as_text(trainer: "Trainer", seconds: float) -> str:
    psnr, baseline = trainer.score().psnr, trainer.baseline_psnr
    return (
        f"Picture: {trainer.picture.note}\n"
        f"{counted(trainer.steps_done, 'step')} in {seconds:.1f} s on '{trainer.device.name}'\n"
        f"PSNR on {trainer.picture.middle[0].size:,} pixels that were not trained on:\n"
        f"  {trainer.task.baseline_name:<20}{baseline:6.2f} dB\n"
        f"  {'network':<20}{psnr:6.2f} dB ({trainer.gain:+.2f})"
    )
