"""What the Train page shows of a run. board.js draws the figures."""

import base64
import json
import math
from dataclasses import dataclass

import numpy as np

from gradview.core.tensor import Array
from gradview.formats.tensors.writers import PictureKind, as_picture
from gradview.training.diagnosis import trouble_of
from gradview.training.inspection import layer_reports, loss_curve
from gradview.training.model import TrainedModel
from gradview.training.trainer import Trainer
from pages.common.loader import mount
from pages.results.cards import Card
from pages.train.status import Status, progress_card, status_around


@dataclass(frozen=True)
class View:
    """A run at one step. Showing it does not touch the device."""

    status: Status
    figures: str
    model: TrainedModel
    has_overflowed: bool
    usual_input: Array


def view_of(trainer: Trainer) -> View:
    score, examples, task = trainer.score(), trainer.examples, trainer.task
    pictures = [
        ("Input", task.input_name, examples.spoilt),
        ("Original", task.original_name, examples.original),
        (
            "Baseline",
            f"{task.baseline_name}, {_decibels(trainer.baseline_psnr)}",
            examples.baseline,
        ),
        ("Network", f"at step {score.step:,}, {_decibels(score.psnr)}", score.result),
    ]
    figures = {
        "pictures": [(title, note, picture_url(values)) for title, note, values in pictures],
        "heldOut": task.held_out_name,
        "steps": trainer.settings.steps,
        "losses": loss_curve(trainer),
        "psnr": list((trainer.psnr_by_step | {score.step: score.psnr}).items()),
        "baseline": trainer.baseline_psnr,
        "layers": layer_reports(trainer),
    }
    # JSON has no NaN or infinity, so they travel as strings.
    plain = json.loads(json.dumps(figures), parse_constant=str)
    return View(
        _status_of(trainer),
        json.dumps(plain),
        TrainedModel.of(trainer),
        trainer.has_overflowed or math.isnan(score.psnr),
        trainer.usual_input,
    )


def show(view: View) -> None:
    with status_around(view.status):
        mount("train/board", {"figures": view.figures}, key="train.board")


def picture_url(values: Array, kind: PictureKind = "PNG") -> str:
    file = as_picture(values[np.newaxis], kind)
    return f"data:image/{kind.lower()};base64,{base64.b64encode(file).decode()}"


def _status_of(trainer: Trainer) -> Status:
    network, psnr, gain = trainer.network, trainer.score().psnr, trainer.gain
    weights = sum(network.tensors[name].element_count for name in network.parameters)
    verdict = f"{abs(gain):.2f} dB {'better' if gain > 0 else 'worse'} than the baseline"
    if not gain or not math.isfinite(gain):
        verdict = "Cannot be measured" if gain else "Level with the baseline"
    scores = f"It scores {_decibels(psnr)}, and the baseline {_decibels(trainer.baseline_psnr)}."
    title = "The network against the baseline, a simple method"
    return Status(
        progress_card(trainer, sum(trainer.losses[-1:])),
        Card("psnr", title, verdict, scores, "good" if gain > 0 else None),
        trouble_of(trainer),
        trainer.device,
        f"Adam updates {weights:,} weights at each step.",
    )


def _decibels(value: float) -> str:
    return "NaN" if math.isnan(value) else f"{value:.2f} dB"
