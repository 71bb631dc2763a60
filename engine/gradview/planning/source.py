"""Puts a kernel's text together. Includes are resolved here, so no driver needs a search path."""

import re
from collections.abc import Mapping, Sequence
from functools import cache

from gradview.core.enums import TensorDataType
from gradview.core.launch import Kernel, Part
from gradview.core.paths import KERNELS
from gradview.planning.fusion import ACTIVATIONS_FILE, activation_functions

Macros = Mapping[str, int | str]
_INCLUDE = re.compile(r'^#include "(.+)"\n', re.MULTILINE)


def assemble(
    name: str, data_type: TensorDataType, files: Sequence[str | Part], defines: Macros
) -> Kernel:
    """The macros, then `common/tensor.cl`, then each of `files` after what it includes.

    The first of `files` does the operator's work. Any others drive it.
    """
    macros = {**_type_macros(data_type), **defines}
    lines = "".join(f"#define {macro} {value}\n" for macro, value in macros.items())
    parts = {"": Part("Macros for this descriptor", lines)}
    listed = [file if isinstance(file, Part) else _read(file) for file in files]
    for part in (_read("common/tensor.cl"), *listed):
        _add(part, parts)
    source = "\n".join(_INCLUDE.sub("", part.text) for part in parts.values())
    return Kernel(name, source, parts.pop(listed[0].title), tuple(parts.values()))


def _add(part: Part, parts: dict[str, Part]) -> None:
    if part.title not in parts:
        for file in _INCLUDE.findall(part.text):
            _add(_read(file), parts)
        parts[part.title] = part


@cache
def _read(file: str) -> Part:
    if file == ACTIVATIONS_FILE:
        return Part(file, activation_functions())
    return Part(file, (KERNELS / file).read_text(encoding="utf-8"))


def value_type(data_type: TensorDataType) -> str:
    """The type that OpenCL C computes with. Both float types compute in float."""
    if data_type.dtype.kind == "f":
        return "float"
    name = {1: "char", 2: "short", 4: "int", 8: "long"}[data_type.dtype.itemsize]
    return f"u{name}" if data_type.dtype.kind == "u" else name


def _type_macros(data_type: TensorDataType) -> Macros:
    if data_type.dtype.kind == "f":
        return {f"STORE_AS_{data_type}": 1}
    return {"INTEGER": value_type(data_type)}
