"""Keeps the texts of a resampling form consistent while one of them is edited."""

import contextlib
from collections.abc import Mapping
from typing import Any

from gradview.core.numbers import parse_number, split_list
from gradview.core.scalars import MAX_UINT, as_float32, whole_number
from gradview.forms.entries import text_of
from gradview.operators.resampling.conventions import Convention, ScaleRule

INPUT_SIZES = "OutputGradientTensor.Sizes"
OUTPUT_SIZES = "InputGradientTensor.Sizes"
SCALES = "Scales"
OFFSETS = ("InputPixelOffsets", "OutputPixelOffsets")


def follow_edit(
    texts: Mapping[str, str], edited: str, rule: ScaleRule | None, convention: Convention | None
) -> dict[str, str]:
    """The texts that change because `edited` did. While any of them is wrong, none changes.

    New input sizes keep the scales as far as whole sizes allow. New output sizes set the scales.
    New scales set the output sizes and stay as typed, like PyTorch's scale_factor.
    """
    with contextlib.suppress(ValueError):
        changes = _changes(texts, edited, rule, convention)
        return {path: text_of(value) for path, value in changes.items() if path != edited}
    return {}


def _changes(
    texts: Mapping[str, str], edited: str, rule: ScaleRule | None, convention: Convention | None
) -> dict[str, Any]:
    inputs = _sizes(texts[INPUT_SIZES])
    outputs = _new_outputs(texts, edited, inputs, rule)
    if len(outputs) != len(inputs):
        return {}
    changes: dict[str, Any] = {OUTPUT_SIZES: outputs}
    if convention:
        changes |= convention.fields(inputs, outputs)
        del changes[SCALES]
    for path, filler in ((SCALES, 1), *((name, 0) for name in OFFSETS)):
        if path not in changes and len(items := split_list(texts[path])) != len(inputs):
            changes[path] = _right_aligned(items, len(inputs), filler)
    if rule:
        changes[SCALES] = list(map(rule.scale, inputs, outputs))
    return changes


def _new_outputs(
    texts: Mapping[str, str], edited: str, inputs: list[int], rule: ScaleRule | None
) -> list[int]:
    if rule is None or edited not in (INPUT_SIZES, SCALES):
        return _sizes(texts[OUTPUT_SIZES])
    scales = [as_float32(parse_number(item)) for item in split_list(texts[SCALES])]
    if not all(0 < scale <= MAX_UINT for scale in scales):
        raise ValueError("no sizes follow from these scales")
    if len(scales) != len(inputs):
        if edited == SCALES:
            raise ValueError("the ranks differ")
        # Output sizes that already have the new rank were typed for it.
        if len(typed := _sizes(texts[OUTPUT_SIZES])) == len(inputs):
            return typed
    return list(map(rule.output_size, inputs, _right_aligned(scales, len(inputs), 1)))


def input_sizes_for(texts: Mapping[str, str], outputs: tuple[int, ...]) -> list[int]:
    """Input sizes that roughly keep the scales when a file dictates the output sizes."""
    with contextlib.suppress(ValueError):
        before = zip(_sizes(texts[INPUT_SIZES]), _sizes(texts[OUTPUT_SIZES]), strict=True)
        pairs = _right_aligned(list(before), len(outputs), (1, 1))
        return [max(1, round(size * n / m)) for size, (n, m) in zip(outputs, pairs, strict=True)]
    return list(outputs)


def _sizes(text: str) -> list[int]:
    return [
        whole_number(parse_number(item), 1, MAX_UINT)
        for item in split_list(text, whole_numbers=True)
    ]


def _right_aligned(values: list[Any], rank: int, filler: Any) -> list[Any]:
    return ([filler] * rank + values)[-rank:]
