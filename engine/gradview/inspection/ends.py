"""A model's two ends as a person sees them: pictures, classes, tokens, and the saliency."""

from typing import Literal, NamedTuple

import numpy as np

from gradview.core.tensor import Array
from gradview.display.glance import strongest
from gradview.formats.tensors.feeding import (
    NORMALIZATIONS,
    Normalization,
    as_shades,
    picture_layout,
)
from gradview.inspection.run import Forward, Passes
from gradview.inspection.target import Target

Look = Literal["classes", "picture", "cells"]
STRETCHED, LIKE_INPUT = "stretched", "input"
OUTPUT_RANGES = (LIKE_INPUT, "0..1", "0..255", "-1..1", STRETCHED)
# A range suits a picture if nearly all cells are about inside it, and they use some of it.
_SLACK, _LEAST_SHARE_INSIDE, _LEAST_BRIGHTEST = 0.1, 0.95, 0.05
_MARGIN = 3
_SHARE_BELOW_FULL_COLOUR = 0.99


class Shades(NamedTuple):
    """1×C×H×W from 0 to 1, and a sentence on what black and white stand for."""

    values: Array
    note: str


class Class(NamedTuple):
    target: Target
    name: str
    score: float
    # By the softmax, or the score itself where the scores are probabilities already.
    probability: float | None


def looks_for(forward: Forward) -> list[Look]:
    """The ways to show the chosen output, the most natural first."""
    sizes = forward.outputs[forward.plan.output].shape
    if _class_axis(sizes) is not None:
        return ["classes", "cells"]
    if not (layout := picture_layout(sizes)) or 0 in sizes:
        return ["cells"]
    is_natural = _input_normalization(forward) and sizes[layout.index("C")] != 4
    return ["picture", "cells"] if is_natural else ["cells", "picture"]


def usual_target(forward: Forward, look: Look) -> Target:
    """The middle pixel, the best class of the first item, or the largest cell."""
    values = forward.outputs[forward.plan.output]
    if not values.size:
        return Target((None,) * values.ndim)
    if look == "picture":
        sizes = dict(zip(picture_layout(values.shape) or "", values.shape, strict=True))
        return pixel_at(values.shape, sizes["H"] // 2, sizes["W"] // 2)
    return Target.largest_in(values[:1] if values.ndim > 1 else values)


def pixel_at(sizes: tuple[int, ...], row: int, column: int) -> Target:
    """The sum of its channels."""
    places = {"N": 0, "C": None, "H": row, "W": column}
    return Target(tuple(places[letter] for letter in picture_layout(sizes) or ""))


def _class_axis(sizes: tuple[int, ...]) -> int | None:
    """Scores have one long axis, after that of the batch."""
    long = [axis for axis, size in enumerate(sizes) if size != 1 and (axis or len(sizes) == 1)]
    return long[0] if len(long) == 1 and 0 not in sizes else None


@np.errstate(invalid="ignore", over="ignore")
def best_classes(forward: Forward, target: Target, most: int) -> list[Class]:
    """The highest scores of the target's item in the batch. The target is always among them."""
    values = forward.outputs[forward.plan.output]
    axis, index = _class_axis(values.shape), [at or 0 for at in target.index]
    assert axis is not None
    scores = np.moveaxis(values, axis, -1)[*index[:axis], *index[axis + 1 :]].astype(float)
    best = np.argsort(-scores, kind="stable")[:most].tolist()
    if index[axis] not in best:
        best[-1] = index[axis]
    names = forward.plan.model.names_for(len(scores))
    shares = None
    if scores.min() >= 0 and abs(scores.sum() - 1) < 1e-2:
        shares = scores
    elif names and np.isfinite(scores).all():
        shares = np.exp(scores - scores.max())
        shares /= shares.sum()
    return [
        Class(
            Target((*index[:axis], at, *index[axis + 1 :])),
            names[at].strip() if names else "",
            float(scores[at]),
            None if shares is None else float(shares[at]),
        )
        for at in best
    ]


def _input_normalization(forward: Forward) -> Normalization | None:
    return next(filter(None, (feed.normalization for feed in forward.plan.feeds.values())), None)


@np.errstate(invalid="ignore", over="ignore")
def output_picture(forward: Forward, wanted: str = "") -> Shades:
    """`wanted` is one of OUTPUT_RANGES, or nothing for the first of them that suits."""
    values, summary = forward.outputs[forward.plan.output], forward.summaries[forward.plan.output]
    spread = (summary.greatest - summary.least) or 1
    stretching = Normalization((-summary.least / spread,), (1 / spread,))
    ways = {
        LIKE_INPUT: (_input_normalization(forward) or Normalization(), "the input's range"),
        **{
            name: (NORMALIZATIONS[name], name.replace("..", " to ")) for name in OUTPUT_RANGES[1:-1]
        },
        STRETCHED: (stretching, f"{summary.least:.3g} to {summary.greatest:.3g}"),
    }
    for name in [wanted] if wanted else [LIKE_INPUT, "0..1", STRETCHED]:
        shades = as_shades(values, ways[name][0])
        assert shades is not None
        inside = 1 - np.mean((shades < -_SLACK) | (shades > 1 + _SLACK))
        if inside >= _LEAST_SHARE_INSIDE and (shades > _LEAST_BRIGHTEST).any():
            break
    assert shades is not None
    clipped = float(np.mean((shades < 0) | (shades > 1)))
    note = f"Black to white stands for {ways[name][1]}."
    if clipped >= 0.005:
        note += f" {clipped:.0%} of the values lie outside that."
    return Shades(shades, note + " NaN is drawn as 0." * bool(summary.nans))


def input_picture(forward: Forward, name: str) -> Array | None:
    """What the model got, with the normalisation undone."""
    feed = forward.plan.feeds[name]
    return as_shades(feed.values, feed.normalization) if feed.normalization else None


def pixel_saliency(gradient: Array) -> Array | None:
    """H×W: for each pixel, the gradient of the channel where it is farthest from 0."""
    if not (layout := picture_layout(gradient.shape)):
        return None
    return strongest(gradient, tuple(at for at, letter in enumerate(layout) if letter in "NC"))


def reach_of(plane: Array) -> tuple[slice, slice]:
    """The rows and columns around the cells that are not 0, or all if those are no small part."""
    rows, columns = (np.flatnonzero((plane != 0).any(axis)) for axis in (1, 0))
    if not rows.size or max(np.ptp(rows) / len(plane), np.ptp(columns) / plane.shape[1]) > 1 / 2:
        return slice(0, plane.shape[0]), slice(0, plane.shape[1])
    down, across = (
        slice(max(0, int(own[0]) - _MARGIN), min(size, int(own[-1]) + 1 + _MARGIN))
        for own, size in zip((rows, columns), plane.shape, strict=True)
    )
    return down, across


def full_colour_of(saliency: Array) -> float:
    """Where its colours should end. A few outliers would else leave all the rest pale."""
    sizes = np.abs(saliency[np.isfinite(saliency) & (saliency != 0)])
    return float(np.quantile(sizes, _SHARE_BELOW_FULL_COLOUR, method="higher")) if sizes.size else 0


class Token(NamedTuple):
    number: int
    name: str
    # The length of the gradient of its vector.
    saliency: float


def token_saliency(passes: Passes, name: str, most: int) -> list[Token] | None:
    """For an input of whole numbers, each of which picks a vector."""
    plan = passes.plan
    ids, end = plan.feeds[name].values, plan.ends.get(name, name)
    if end == name or end not in passes.gradients or plan.feeds[name].normalization:
        return None
    lengths = np.linalg.norm(passes.gradient(end).astype(float), axis=-1)
    names = plan.model.names_for(plan.tensors[name].storage.axis_length)
    return [
        Token(int(number), names[int(number)].strip() if names else "", float(length))
        for number, length in zip(ids.flat[:most], lengths.flat, strict=False)
    ]
