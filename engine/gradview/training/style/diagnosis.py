"""Says in words why a run of style transfer is going badly."""

from gradview.training.diagnosis import Trouble, is_too_slow
from gradview.training.settings import StyleSettings
from gradview.training.style.stylizer import Stylizer

# Adam's first steps move every pixel, whatever its gradient, so they may raise the loss.
_STEPS_TO_SETTLE = 10
# From this learning rate, a step flings a pixel across half of its range or more.
_WILD_RATE = 0.5


def trouble_of(stylizer: Stylizer) -> Trouble | None:
    settings, usual, steps = stylizer.settings, StyleSettings(), stylizer.steps_done
    rate, first = settings.learning_rate, sum(stylizer.losses[0])
    if stylizer.has_overflowed:
        return Trouble(
            True,
            f"The run diverged: at step {steps:,} its numbers had grown too large for FLOAT32.",
        )
    has_settled = stylizer.is_finished or steps >= _STEPS_TO_SETTLE
    has_risen = stylizer.loss > first and steps >= _STEPS_TO_SETTLE
    if has_settled and rate > usual.learning_rate and (has_risen or rate >= _WILD_RATE):
        symptom = f"The run diverged: the loss rose from {first:.2g} to {stylizer.loss:.2g}."
        return Trouble(
            has_risen,
            f"{symptom if has_risen else 'The learning rate is too large.'} Adam moves every pixel "
            f"by about the learning rate at each step. Pixels run from 0 to 1, so {rate:g} "
            f"overshoots and leaves speckles. Try {usual.learning_rate:g}.",
        )
    if has_settled and is_too_slow(settings, usual):
        moved = float(abs(stylizer.picture - stylizer.first_picture).mean())
        return Trouble(
            False,
            "The learning rate is too small. Adam moves every pixel by at most about the learning "
            f"rate at each step, and at {rate:g} the pixels have so far moved by {moved:.2g} on "
            f"average, on a scale from 0 to 1. Try {usual.learning_rate:g}.",
        )
    return None
