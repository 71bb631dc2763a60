"""Tensors on the command line: as they are typed, and as they are printed."""

import contextlib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gradview.core.errors import InputError
from gradview.core.numbers import parse_number
from gradview.core.tensor import Array
from gradview.core.wording import counted, shape_text
from gradview.formats.dxdispatch.values import json_number, json_numbers
from gradview.formats.tensors.files import read_tensor, read_tensor_file
from gradview.formats.tensors.loaded import LoadedTensor
from gradview.runtime.program import CheckedStep

MOST_CELLS_PRINTED = 200


def typed_tensor(option: str, text: str, raw_type: np.dtype[Any] | None = None) -> LoadedTensor:
    """A number, a list, or the name of a file."""
    with contextlib.suppress(InputError):
        return LoadedTensor(np.array(parse_number(text)), False, "")
    is_list = text.startswith(("[", "(")) or not re.search(r"[^\d\s.,;eE+−-]", text)
    if is_list and not text.startswith(("[", "(")) and re.fullmatch(r"[^,;\s]+,\d+", text):
        raise InputError(
            f"{option}: write {text.replace(',', '.')} for one number, or [{text}] for two"
        )
    if re.fullmatch(r"[-+−]?\d{1,3}(,\d{3})+(\.\d*)?", text):
        raise InputError(f"{option}: write one number without commas, and a list in brackets")
    try:
        if is_list:
            return read_tensor(text)
        return read_tensor_file(Path(text).expanduser(), raw_type=raw_type)
    except InputError as error:
        raise InputError(f"{option}: {error}") from None


def nested(values: Array) -> Any:
    if values.dtype == bool:
        return values.tolist()
    if values.dtype == np.float64:
        numbers = [json_number(value) for value in values.ravel().tolist()]
    else:
        numbers = json_numbers(values.ravel())
    return np.array(numbers, object).reshape(values.shape).tolist()


def written(name: str, values: Array) -> str:
    if values.ndim == 0:
        return f"{name} = {str(values[()] + 0).removesuffix('.0')}"
    cells = np.array2string(values + 0, precision=6, threshold=MOST_CELLS_PRINTED, separator=", ")
    return f"{name}, of shape {shape_text(values.shape)} =\n{cells}"


def agreement(checked: Sequence[CheckedStep], is_reference: bool) -> str:
    if is_reference or not checked:
        return ""
    if wrong := [step for step in checked if not step]:
        places = (f"{each.step.origin}: " if each.step.origin else "" for each in wrong)
        listed = "".join(f"\n  {place}{each}" for place, each in zip(places, wrong, strict=True))
        return f"\nThe reference disagrees with {counted(len(wrong), 'operator')}:{listed}"
    return f"\nThe reference agrees with every operator that ran ({len(checked)})."
