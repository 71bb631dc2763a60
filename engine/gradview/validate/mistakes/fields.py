"""Mistakes that amount to another value in one of the descriptor's fields."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, cast

import numpy as np

from gradview import reference
from gradview.core.axis_links import window_links
from gradview.core.operator import OperatorDesc
from gradview.core.tensor import TensorDesc
from gradview.reference import Expected
from gradview.validate.evidence import Evidence
from gradview.validate.mistakes.variant import Variant

# The value with which a field does nothing. A field with one value per axis takes it on each.
_NEUTRAL: dict[str, Any] = {
    "Alpha": 1.0,
    "Antialiased": False,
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


def flipped_filter(case: Evidence) -> Iterator[Variant]:
    if case.desc.operator_type != "CONVOLUTION":
        return
    w = case.inputs["FilterTensor"]
    spatial = tuple(range(2, w.ndim))
    for axes in dict.fromkeys([spatial, *((axis,) for axis in spatial)]):
        where = "" if axes == spatial else f" along axis {axes[0]}"
        outputs = reference.evaluate(case.desc, {**case.inputs, "FilterTensor": np.flip(w, axes)})
        yield Variant(outputs, f"The code probably runs through the filter backwards{where}.")


def padding_counted(case: Evidence) -> Iterator[Variant]:
    if (includes := getattr(case.desc, "IncludePadding", None)) is not None:
        divisor = "the number of real cells" if includes else "the whole window, padding included"
        cause = f"The code probably divides by {divisor}."
        yield from _with(case, {"IncludePadding": not includes}, cause)


def ignored_field(case: Evidence) -> Iterator[Variant]:
    fields = dict(case.desc)
    for name, neutral in _NEUTRAL.items():
        if name not in fields or (name in _OF_WINDOWS and not _has_windows(case)):
            continue
        own = fields[name]
        value = (neutral,) * len(own) if isinstance(own, tuple) else neutral
        if own != value:
            yield from _with(case, {name: value}, f"The code probably leaves out {name}.")


def swapped_windows(case: Evidence) -> Iterator[Variant]:
    swapped = swapped_fields(case) if _has_windows(case) else {}
    for names in [[name] for name in swapped] + [list(swapped)] * (len(swapped) > 1):
        cause = f"The code probably exchanges the height and the width in {', '.join(names)}."
        yield from _with(case, {name: swapped[name] for name in names}, cause)


def swapped_fields(case: Evidence) -> dict[str, Any]:
    """The fields that change when their last two values are exchanged."""
    fields = dict(case.desc)
    return {
        name: (*values[:-2], values[-1], values[-2])
        for name in (_PER_WINDOW_AXIS if _has_windows(case) else _PER_RESAMPLED_AXIS)
        if len(values := fields.get(name, ())) >= 2 and values[-1] != values[-2]
    }


def altered(case: Evidence, changes: Mapping[str, Any]) -> OperatorDesc | None:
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


def _has_windows(case: Evidence) -> bool:
    return hasattr(case.desc, "WindowSize") or hasattr(case.desc, "FilterTensor")


def _with(case: Evidence, changes: Mapping[str, Any], cause: str) -> Iterator[Variant]:
    if desc := altered(case, changes):
        yield Variant(reference.evaluate(desc, case.inputs), cause)


def wrong_axis(case: Evidence) -> Iterator[Variant]:
    desc, fields = case.desc, dict(case.desc)
    if not (
        "Axes" in fields or hasattr(desc, "_axes") or desc.operator_type.startswith("CUMULATIVE")
    ):
        return
    x, (name, output), rank = (
        case.inputs["InputTensor"],
        *desc.outputs.items(),
        desc.inputs["InputTensor"].rank,
    )
    own = tuple(sorted(fields.get("Axes") or (fields.get("Axis", rank - 1),)))
    choices = [*((axis,) for axis in range(rank)), *(tuple(range(n, rank)) for n in range(rank))]
    for axes in (each for each in dict.fromkeys(choices) if each != own):
        changes: dict[str, Any] = {"Axis": axes[0]} if "Axis" in fields else {"Axes": axes}
        if "Axis" in fields and len(axes) > 1:
            continue
        if output.Sizes != x.shape:
            sizes = tuple(1 if axis in axes else size for axis, size in enumerate(x.shape))
            if math.prod(sizes) != output.element_count:
                continue
            changes[name] = TensorDesc.packed(sizes, output.DataType)
        result = reference.evaluate(desc.model_copy(update=changes), case.inputs)[name]
        values, bound = (
            a.reshape(output.Sizes) for a in np.broadcast_arrays(result.values, result.bound)
        )
        theirs, right = (f"axis {a[0]}" if len(a) == 1 else f"axes {list(a)}" for a in (axes, own))
        cause = f"The code probably works along {theirs}, not along {right}."
        yield Variant({name: Expected(values, slack=bound)}, cause)


def gate_order(case: Evidence) -> Iterator[Variant]:
    """For each of DirectML's gates, the rows that the code takes for it."""
    orders = {"LSTM": ("i, f, g, o", [0, 3, 1, 2]), "GRU": ("r, z, n", [1, 0, 2])}
    if case.desc.operator_type not in orders:
        return
    words, order = orders[case.desc.operator_type]
    units = case.inputs["RecurrenceTensor"].shape[-1]
    inputs = dict(case.inputs)
    for name in inputs.keys() & {"WeightTensor", "RecurrenceTensor", "BiasTensor"}:
        x = inputs[name]
        block = units * (1 if name == "BiasTensor" else x.shape[-1])
        inputs[name] = x.reshape(-1, len(order), block)[:, order].reshape(x.shape)
    cause = f"The code probably takes the gates in PyTorch's order, {words}."
    yield Variant(reference.evaluate(case.desc, inputs), cause)


def opposite_flag(case: Evidence) -> Iterator[Variant]:
    for name, value in case.desc:
        if isinstance(value, bool) and name != "IncludePadding":
            cause = f"The code probably acts as if {name} were {str(not value).lower()}."
            yield from _with(case, {name: not value}, cause)
