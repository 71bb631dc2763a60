"""Mistakes in where a resampling, or its gradient, looks."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction
from functools import wraps

import numpy as np

from gradview.core.axis_links import AxisLinks, require_few
from gradview.core.operator import GradientDesc
from gradview.core.wording import listed
from gradview.operators.resampling.axis_map import AxisMap, Pick
from gradview.operators.resampling.conventions import ScaleRule
from gradview.operators.resampling.definitions import Resampling
from gradview.validate.evidence import Evidence, largest_of
from gradview.validate.mistakes.linking import (
    Axes,
    as_kernels_loop,
    result_of,
    when_linked,
    when_moved,
    when_spilled,
)
from gradview.validate.mistakes.variant import Variant
from gradview.validate.positions import (
    Positions,
    clamped_taps,
    drift_links,
    exact_links,
    exact_positions,
    float32_links,
    links_at,
    oriented,
    taps,
    weighty,
)

_HALF, _ZERO = Fraction(1, 2), Fraction(0)
_PICKS = {Pick.NEAREST: "the nearest cell", Pick.FLOOR: "floor(p)", Pick.CEIL: "ceil(p)"}
_LETTERS = {
    "p": "the position that an output reads",
    "o": "the output's index",
    "s": "the scale",
    "n": "the input's size",
    "m": "the output's size",
}


def _for_resampling(
    variants: Callable[[Evidence, Axes], Iterator[Variant]],
) -> Callable[[Evidence], Iterator[Variant]]:
    @wraps(variants)
    def of_case(case: Evidence) -> Iterator[Variant]:
        if isinstance(case.desc, Resampling):
            axes = case.desc.axis_maps()
            if not any(axis.is_widened for axis in axes):  # these are all about two neighbours
                yield from map(_with_its_letters, variants(case, axes))

    return of_case


def _with_its_letters(variant: Variant) -> Variant:
    words = re.findall(r"[\w']+", variant.cause)
    meanings = [f"{letter} is {meaning}" for letter, meaning in _LETTERS.items() if letter in words]
    if not meanings:
        return variant
    return replace(variant, cause=f"{variant.cause} Here {listed(meanings)}.")


@_for_resampling
def half_pixel(case: Evidence, axes: Axes) -> Iterator[Variant]:
    formula = "measures between cell centres, p = (o + 0.5) / s − 0.5"
    yield from _convention(case, axes, _HALF, formula)


@_for_resampling
def asymmetric(case: Evidence, axes: Axes) -> Iterator[Variant]:
    yield from _convention(case, axes, _ZERO, "uses no pixel offsets, p = o / s")


@_for_resampling
def align_corners(case: Evidence, axes: Axes) -> Iterator[Variant]:
    moved = [
        replace(
            axis,
            scale=ScaleRule.CORNERS.scale(axis.input_size, axis.output_size),
            input_offset=_ZERO,
            output_offset=_ZERO,
        )
        for axis in axes
    ]
    formula = "lines up the first and the last cells, p = o × (n − 1) / (m − 1)"
    yield from _with_any_pick(case, axes, moved, formula)


@_for_resampling
def exchanged_offsets(case: Evidence, axes: Axes) -> Iterator[Variant]:
    moved = [replace(a, input_offset=a.output_offset, output_offset=a.input_offset) for a in axes]
    cause = "The code probably takes InputPixelOffsets for OutputPixelOffsets, and the reverse."
    yield from when_moved(case, axes, moved, cause)


@_for_resampling
def reciprocal_scale(case: Evidence, axes: Axes) -> Iterator[Variant]:
    moved = [replace(axis, scale=1 / axis.scale) for axis in axes]
    yield from when_moved(
        case, axes, moved, "The code probably multiplies by the scale, not divides."
    )


@_for_resampling
def scale_from_sizes(case: Evidence, axes: Axes) -> Iterator[Variant]:
    cause = "The code probably ignores Scales, and divides the output size by the input size."
    yield from when_moved(case, axes, _by_sizes(axes), cause)


@_for_resampling
def swapped_axes(case: Evidence, axes: Axes) -> Iterator[Variant]:
    if len(axes) < 2:
        return
    offsets = ("input_offset", "output_offset")
    for fields, words in (
        (("scale",), "scale"),
        (offsets, "offsets"),
        (("scale", *offsets), "scale and offsets"),
    ):
        pairs = zip(axes[-2:], axes[:-3:-1], strict=True)
        moved = [replace(own, **{f: getattr(other, f) for f in fields}) for own, other in pairs]
        cause = f"The code probably uses the height's {words} for the width, and the reverse."
        yield from when_moved(case, axes, axes[:-2] + moved, cause)


@_for_resampling
def tie_rule(case: Evidence, axes: Axes) -> Iterator[Variant]:
    rules: dict[Pick, dict[Pick | str, str]] = {
        Pick.NEAREST: {
            "ties down": "takes the lower cell when p is halfway between two, not the upper",
            "ties to even": "takes the even cell when p is halfway between two, as rint does",
        },
        Pick.FLOOR: {Pick.CEIL: "takes ceil(p), where DECREASING means floor(p)"},
        Pick.CEIL: {Pick.FLOOR: "takes floor(p), where INCREASING means ceil(p)"},
    }
    for pick, words in rules.get(axes[0].pick, {}).items():
        links = [links_at(exact_positions(axis), pick) for axis in axes]
        yield from when_linked(case, links, f"The code probably {words}.")


@_for_resampling
def rounding_mode(case: Evidence, axes: Axes) -> Iterator[Variant]:
    own = axes[0].pick
    others = {Pick.NEAREST: [Pick.FLOOR, Pick.CEIL], Pick.LINEAR: []}.get(own, [Pick.NEAREST])
    for pick in others:
        cause = f"The code probably takes {_PICKS[pick]}, not {_PICKS[own]}."
        yield from when_moved(case, axes, [replace(axis, pick=pick) for axis in axes], cause)


@_for_resampling
def float32_coordinates(case: Evidence, axes: Axes) -> Iterator[Variant]:
    (comparison,) = case.comparisons.values()
    if axes[0].pick is not Pick.LINEAR:
        cause = (
            "The formula is right, but the code probably works p out in float32, "
            "which lands beside an exact boundary and so picks the neighbouring cell."
        )
        for links in float32_links(axes):
            yield from when_linked(case, links, cause)
        return
    largest = largest_of(comparison.expected)
    size = f"by at most {comparison.max_absolute_error:.2g}, among values up to {largest:.3g}"
    cause = (
        "The formula is right, and the only difference is that p and the weights are worked out "
        f"in float32, which moves a cell {size}."
    )
    for links in float32_links(axes):
        yield from when_linked(case, links, cause)
    cause = (
        f"Cells differ {size}, and none by more than working out p and the weights in float32 "
        "can cause, so that is probably the only difference."
    )
    for variant in when_linked(case, exact_links(axes), cause, axes):
        yield replace(variant, is_bound=True)


@_for_resampling
def missing_clamp(case: Evidence, axes: Axes) -> Iterator[Variant]:
    pick, positions = axes[0].pick, [exact_positions(axis) for axis in axes]
    loose = [weighty(taps(p, pick)) for p in positions]
    dropped = [
        links.where((links.sources >= 0) & (links.sources < p.size))
        for links, p in zip(loose, positions, strict=True)
    ]
    cause = "The code probably drops the taps that fall outside the tensor, or reads zeros there."
    yield from when_linked(case, dropped, cause, axes)
    yield from when_spilled(case, axes, loose)
    if pick is not Pick.LINEAR:
        return
    cause = "The code probably clamps the first tap to 0, and keeps the weights of a negative p."
    for shift in (0, -1):  # the weight is p − floor(p), or p less the clamped or truncated cell
        early = [
            Positions(np.maximum(lower, 0), np.where(lower < 0, rest + shift, rest), size)
            for lower, rest, size, _ in positions
        ]
        yield from when_linked(case, [weighty(clamped_taps(p, pick)) for p in early], cause, axes)


@_for_resampling
def zero_weights(case: Evidence, axes: Axes) -> Iterator[Variant]:
    cause = "The code probably multiplies taps of weight 0 too, and 0 × inf or 0 × NaN is NaN."
    if axes[0].pick is Pick.LINEAR and not all(np.isfinite(x).all() for x in case.inputs.values()):
        for links in as_kernels_loop(axes):
            yield from when_linked(case, links, cause, axes)


@_for_resampling
def antialiased(case: Evidence, axes: Axes) -> Iterator[Variant]:
    if axes[0].pick is not Pick.LINEAR or all(axis.scale >= 1 for axis in axes):
        return
    for words, is_box, repeats_edge in (
        ("widens its blend when it shrinks, as ONNX's antialias does", False, True),
        ("widens its blend when it shrinks, as Pillow and PyTorch's antialias do", False, False),
        ("averages all the cells under each output, as OpenCV's INTER_AREA does", True, False),
    ):
        links = [
            _widened(axis, is_box, repeats_edge) if axis.scale < 1 else exact
            for axis, exact in zip(axes, exact_links(axes), strict=True)
        ]
        if outputs := result_of(case, oriented(case.desc, links), ()):
            # The weights are float32, and no tighter bound on them is worth having here.
            slack = 2.0**-20 * max(a.input_size for a in axes) * largest_of(*case.inputs.values())
            loose = {name: each.widened(slack) for name, each in outputs.items()}
            yield Variant(loose, f"The code probably {words}.")


def _widened(axis: AxisMap, is_box: bool, repeats_edge: bool) -> AxisLinks:
    (lower, rest, size, _), width = exact_positions(axis), float(1 / axis.scale)
    require_few(len(lower) * (2 * math.ceil(width) + 2))
    steps = np.arange(-math.ceil(width), math.ceil(width) + 2)
    cells, distances = lower[:, None] + steps, np.abs(steps - rest[:, None])
    weights = np.clip((width + 1) / 2 - distances if is_box else 1 - distances / width, 0, 1)
    weights *= repeats_edge | ((cells >= 0) & (cells < size))
    weights = np.nan_to_num(weights / weights.sum(1, keepdims=True))
    outputs = np.arange(len(lower)).repeat(len(steps))
    return weighty(AxisLinks(outputs, np.clip(cells, 0, size - 1).ravel(), weights.ravel()))


@_for_resampling
def gradient_as_resize(case: Evidence, axes: Axes) -> Iterator[Variant]:
    if isinstance(case.desc, GradientDesc):
        back = [
            AxisMap(
                a.output_size, a.input_size, 1 / a.scale, -a.output_offset, -a.input_offset, a.pick
            )
            for a in axes
        ]
        cause = "The code probably resizes the incoming gradient back to the input's sizes."
        if outputs := result_of(case, exact_links(back), list(map(drift_links, back))):
            yield Variant(outputs, cause)


def _by_sizes(axes: Axes) -> Axes:
    return [replace(axis, scale=Fraction(axis.output_size, axis.input_size)) for axis in axes]


def _convention(case: Evidence, axes: Axes, offset: Fraction, formula: str) -> Iterator[Variant]:
    moved = [replace(axis, input_offset=offset, output_offset=-offset) for axis in axes]
    yield from _with_any_pick(case, axes, moved, formula)
    # With the offsets right, this would be no other convention but only another scale.
    if _positions_differ(axes, moved) and _by_sizes(moved) != moved:
        yield from _with_any_pick(case, axes, _by_sizes(moved), f"{formula} with s = m / n")


def _with_any_pick(case: Evidence, axes: Axes, moved: Axes, formula: str) -> Iterator[Variant]:
    if not _positions_differ(axes, moved):
        return
    if axes[0].pick is Pick.LINEAR:
        yield from when_moved(case, axes, moved, f"The code probably {formula}.")
        return
    for pick in dict.fromkeys((axes[0].pick, Pick.NEAREST, Pick.FLOOR)):
        cause = f"The code probably {formula}, and takes {_PICKS[pick]}."
        yield from when_moved(case, axes, [replace(axis, pick=pick) for axis in moved], cause)


def _positions_differ(axes: Axes, others: Axes) -> bool:
    pairs = zip(axes, others, strict=True)
    return any(a.position(o) != b.position(o) for a, b in pairs for o in (0, a.output_size - 1))
