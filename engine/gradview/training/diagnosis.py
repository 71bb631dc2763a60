"""Says in words why a run is going badly."""

import math
from typing import NamedTuple, TypeVar

import numpy as np

from gradview.training.settings import Settings, StyleSettings
from gradview.training.trainer import Trainer

S = TypeVar("S", Settings, StyleSettings)
# Batches differ, but a healthy run's loss stays far below this multiple of its first.
_EXPLOSION = 100
# A gain below this, in dB, is no better than the baseline.
_NO_GAIN = 0.05
# A learning rate is too small if all steps together go at most this share of the usual distance.
_CRAWLING = 0.05
_STEPS_TO_JUDGE = 100


class Trouble(NamedTuple):
    has_diverged: bool
    text: str


def trouble_of(trainer: Trainer) -> Trouble | None:
    score, losses = trainer.score(), trainer.losses
    if trainer.has_overflowed or math.isnan(score.psnr):
        symptom = f"by step {score.step:,} its numbers had grown too large for FLOAT32"
        return _diverged(trainer, symptom)
    is_judged = trainer.is_finished or score.step >= _STEPS_TO_JUDGE
    if is_judged and is_too_slow(trainer.settings, Settings()):
        return _crawling(trainer)
    if not losses or score.psnr > trainer.baseline_psnr + _NO_GAIN:
        return None
    symptoms = []
    if max(losses) > _EXPLOSION * max(losses[0], trainer.examples.uncorrected_loss):
        symptoms.append(f"the loss jumped from {losses[0]:.2g} to {max(losses):.2g}")
    if dead := [number for number, shares in score.activity.items() if not shares.any()]:
        symptoms.append(
            f"every ReLU of layer {dead[-1]} is dead, so it passes no gradient back to the "
            "layers before it"
        )
    if symptoms:
        return _diverged(trainer, ", and ".join(symptoms))
    if trainer.is_finished:
        verdict = "barely" if trainer.gain > 0 else "not"
        advice = _advice(trainer, has_diverged=False)
        return Trouble(False, f"The network has {verdict} beaten the baseline. {advice}")
    return None


def is_too_slow(settings: S, usual: S) -> bool:
    """A short run is not the learning rate's fault, and a long one makes up for a small rate."""
    distance = settings.learning_rate * max(settings.steps, usual.steps)
    return distance <= _CRAWLING * usual.learning_rate * usual.steps


def _crawling(trainer: Trainer) -> Trouble:
    now = trainer.weights()
    moved = np.concatenate(
        [abs(now[n] - first).ravel() for n, first in trainer.first_weights.items()]
    )
    usual = np.concatenate([abs(first).ravel() for first in trainer.first_weights.values()]).mean()
    return Trouble(
        False,
        "The learning rate is too small. Adam moves every weight by at most about the learning "
        f"rate at each step, and at {trainer.settings.learning_rate:g} the weights have so far "
        f"moved by {moved.mean():.2g} on average, while a typical weight is {usual:.2g}. They are "
        f"still close to their random start. Try {Settings.learning_rate:g}.",
    )


def _diverged(trainer: Trainer, symptom: str) -> Trouble:
    return Trouble(True, f"The run diverged: {symptom}. {_advice(trainer, has_diverged=True)}")


def _advice(trainer: Trainer, has_diverged: bool) -> str:
    settings, usual = trainer.settings, Settings()
    if has_diverged and settings.learning_rate > usual.learning_rate:
        return (
            "Adam moves every weight by about the learning rate at each step, and "
            f"{settings.learning_rate:g} is such a long step that it overshoots. "
            f"Try {usual.learning_rate:g}."
        )
    if settings.learning_rate != usual.learning_rate or settings.steps < usual.steps:
        return f"Try {usual.steps:,} steps at a learning rate of {usual.learning_rate:g}."
    if not trainer.task.learns_from_picture:
        return "Try another seed, or a lower learning rate."
    return (
        "Try another seed, a lower learning rate, or a picture whose border looks like its middle: "
        "the network learns only from the border."
    )
