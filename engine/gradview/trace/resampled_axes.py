"""What happens along each axis of a resampling, cell by cell, ready to be shown."""

from fractions import Fraction
from typing import Any

import numpy as np

from gradview.core.tensor import Array
from gradview.operators.resampling.axis_map import AxisMap, Pick
from gradview.operators.resampling.definitions import Resampling

_LARGEST_DENOMINATOR_SHOWN = 9999


def describe_axes(desc: Resampling) -> list[dict[str, Any]]:
    return [_describe(axis) for axis in desc.axis_maps()]


def _describe(axis: AxisMap) -> dict[str, Any]:
    numerators, denominator = axis.positions
    positions = [Fraction(numerator, denominator) for numerator in numerators.tolist()]
    outputs, inputs, weights = axis.links
    return {
        "inputSize": axis.input_size,
        "outputSize": axis.output_size,
        "isIdentity": axis.is_identity,
        "pick": axis.pick.value,
        "scale": _text(axis.scale),
        "inputOffset": _text(axis.input_offset),
        "outputOffset": _text(axis.output_offset),
        "positions": [float(position) for position in positions],
        "positionTexts": list(map(_position_text, positions)),
        "clamped": np.flatnonzero(_is_clamped(axis)).tolist(),
        "ties": ties(axis).tolist(),
        "float32Picks": float32_picks(axis),
        "links": {"output": outputs.tolist(), "input": inputs.tolist(), "weight": weights.tolist()},
        "denominator": float(denominator if axis.pick is Pick.LINEAR else 1),
    }


def _text(value: Fraction) -> str:
    if value.denominator <= _LARGEST_DENOMINATOR_SHOWN and abs(value) < 10**9:
        return str(value)
    return f"{float(value):.8g}"


def _position_text(value: Fraction) -> str:
    """`527 + 1/2` shows its cell at a glance, which `1055/2` does not."""
    whole, part = divmod(value, 1)
    return f"{whole} + {part}" if whole >= 10 and "/" in _text(value) else _text(value)


def _doubled_shift(axis: AxisMap) -> int:
    return 1 if axis.pick is Pick.NEAREST else 0


def _is_clamped(axis: AxisMap) -> Array:
    """Outputs whose rule names a cell outside the input."""
    numerators, denominator = axis.positions
    lowest = (2 * numerators + _doubled_shift(axis) * denominator) // (2 * denominator)
    highest = -(-numerators // denominator)
    if axis.pick is not Pick.LINEAR:
        lowest = highest = highest if axis.pick is Pick.CEIL else lowest
    return np.asarray((lowest < 0) | (highest >= axis.input_size))


def ties(axis: AxisMap) -> Array:
    """Outputs exactly on the border between two cells, where a nudge would pick the other one."""
    if axis.pick is Pick.LINEAR or axis.is_identity:
        return np.array([], int)
    numerators, denominator = axis.positions
    shifted = 2 * numerators + _doubled_shift(axis) * denominator
    # The higher of the two cells that meet at the border. Beyond the ends both clamp to one cell.
    upper = shifted // (2 * denominator) + (axis.pick is Pick.CEIL)
    return np.flatnonzero(
        (shifted % (2 * denominator) == 0) & (upper >= 1) & (upper < axis.input_size)
    )


@np.errstate(all="ignore")
def float32_picks(axis: AxisMap) -> dict[int, int]:
    """{output: the other cell} wherever (o - b) / s - a, worked out in float32, picks another."""
    if axis.pick is Pick.LINEAR:
        return {}
    s, a, b = (np.float32(float(v)) for v in (axis.scale, axis.input_offset, axis.output_offset))
    position = (np.arange(axis.output_size, dtype=np.float32) - b) / s - a
    position += np.float32(_doubled_shift(axis) / 2)
    rounded = np.ceil(position) if axis.pick is Pick.CEIL else np.floor(position)
    picks = np.clip(rounded, 0, axis.input_size - 1).astype(int)
    return {int(o): int(picks[o]) for o in np.flatnonzero(picks != axis.links.inputs)}
