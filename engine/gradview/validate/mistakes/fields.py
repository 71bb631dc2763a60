"""Mistakes that amount to another value in one of the descriptor's fields."""

from collections.abc import Iterator, Mapping
from typing import Any, cast

import numpy as np

from gradview import reference
from gradview.core.axis_links import window_links
from gradview.core.operator import OperatorDesc
from gradview.validate.case import Case
from gradview.validate.mistakes.variant import Variant

# The value with which a field does nothing. A field with one value per axis takes it on each.
_NEUTRAL: dict[str, Any] = {
    "Alpha": 1.0,
    "Beta": 0.0,
    "BiasTensor": None,
    "Dilations": 1,
    "Epsilon": 0.0,
    "FusedActivation": None,
    "ScaleBias": None,
    "StartPadding": 0,
}
_OF_WINDOWS = ("BiasTensor", "Dilations", "StartPadding")
_PER_WINDOW_AXIS = ("Strides", "WindowSize", "Dilations", "StartPadding")
_PER_RESAMPLED_AXIS = ("Scales", "InputPixelOffsets", "OutputPixelOffsets")


def flipped_filter(case: Case) -> Iterator[Variant]:
    if case.desc.operator_type != "CONVOLUTION":
        return
    w = case.inputs["FilterTensor"]
    spatial = tuple(range(2, w.ndim))
    for axes in dict.fromkeys([spatial, *((axis,) for axis in spatial)]):
        where = "" if axes == spatial else f" along axis {axes[0]}"
        outputs = reference.evaluate(case.desc, {**case.inputs, "FilterTensor": np.flip(w, axes)})
        yield Variant(outputs, f"The code probably runs through the filter backwards{where}.")


def padding_counted(case: Case) -> Iterator[Variant]:
    if (includes := getattr(case.desc, "IncludePadding", None)) is not None:
        divisor = "the number of real cells" if includes else "the whole window, padding included"
        cause = f"The code probably divides by {divisor}."
        yield from _with(case, {"IncludePadding": not includes}, cause)


def ignored_field(case: Case) -> Iterator[Variant]:
    fields = dict(case.desc)
    for name, neutral in _NEUTRAL.items():
        if name not in fields or (name in _OF_WINDOWS and not _has_windows(case)):
            continue
        own = fields[name]
        value = (neutral,) * len(own) if isinstance(own, tuple) else neutral
        if own != value:
            yield from _with(case, {name: value}, f"The code probably leaves out {name}.")


def swapped_windows(case: Case) -> Iterator[Variant]:
    swapped = swapped_fields(case) if _has_windows(case) else {}
    for names in [[name] for name in swapped] + [list(swapped)] * (len(swapped) > 1):
        cause = f"The code probably exchanges the height and the width in {', '.join(names)}."
        yield from _with(case, {name: swapped[name] for name in names}, cause)


def swapped_fields(case: Case) -> dict[str, Any]:
    """The fields that change when their last two values are exchanged."""
    fields = dict(case.desc)
    return {
        name: (*values[:-2], values[-1], values[-2])
        for name in (_PER_WINDOW_AXIS if _has_windows(case) else _PER_RESAMPLED_AXIS)
        if len(values := fields.get(name, ())) >= 2 and values[-1] != values[-2]
    }


def altered(case: Case, changes: Mapping[str, Any]) -> OperatorDesc | None:
    """Not validated, since mistaken code keeps the output's sizes whatever the fields imply.

    None if a window is left with no cell to be its maximum.
    """
    desc: Any = case.desc.model_copy(update=changes)
    if desc.operator_type.startswith("MAX_POOLING"):
        pooled = (desc.tensors.get("InputGradientTensor") or desc.OutputTensor).Sizes[2:]
        axes = window_links(desc, desc.WindowSize, pooled, desc.InputTensor.Sizes[2:])
        if any(len(np.unique(a.targets)) < n for a, n in zip(axes, pooled, strict=True)):
            return None
    return cast(OperatorDesc, desc)


def _has_windows(case: Case) -> bool:
    return hasattr(case.desc, "WindowSize") or hasattr(case.desc, "FilterTensor")


def _with(case: Case, changes: Mapping[str, Any], cause: str) -> Iterator[Variant]:
    if desc := altered(case, changes):
        yield Variant(reference.evaluate(desc, case.inputs), cause)
