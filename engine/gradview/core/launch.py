"""What an operator asks of a device: kernels, their arguments and a number of work items."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np

from gradview.core.enums import TensorDataType
from gradview.core.paths import KERNELS
from gradview.core.tensor import Array, TensorDesc

# A sum of n terms may round 4√n times, so this many and one more can be added in any order.
PLAIN_SUM_TERMS = 16


@dataclass(frozen=True)
class Kernel:
    """A kernel's name and the whole text that the compiler gets."""

    name: str
    source: str


@dataclass(frozen=True, eq=False)
class Scratch:
    """Device memory that an operator's launches share. Its first contents are undefined."""

    size_in_bytes: int


# A tensor's name, scratch memory, a table for the device, a value, or None for a null pointer.
Argument = str | Scratch | Array | np.generic | None


@dataclass(frozen=True)
class Launch:
    """Work items are rounded up to whole work-groups, so a kernel checks its own bounds."""

    kernel: Kernel
    arguments: tuple[Argument, ...]
    work_items: int
    # Only for a kernel that depends on it.
    work_group_size: int | None = None


@cache
def _read(file: str) -> str:
    return (KERNELS / file).read_text(encoding="utf-8")


def assemble(
    name: str, data_type: TensorDataType, files: list[str], defines: Mapping[str, int | str]
) -> Kernel:
    """The macros, then `common/tensor.cl`, then `files`, as one text."""
    macros = {**_type_macros(data_type), **defines}
    header = "".join(f"#define {macro} {value}\n" for macro, value in macros.items())
    return Kernel(name, "\n".join([header, *map(_read, ["common/tensor.cl", *files])]))


def c_type(data_type: TensorDataType) -> str:
    """OpenCL C's name for an integer type."""
    name = {1: "char", 2: "short", 4: "int", 8: "long"}[data_type.dtype.itemsize]
    return f"u{name}" if data_type.dtype.kind == "u" else name


def _type_macros(data_type: TensorDataType) -> dict[str, int | str]:
    if data_type.dtype.kind == "f":
        return {f"STORE_AS_{data_type}": 1}
    return {"INTEGER": c_type(data_type)}


def scratch_limit(tensors: Iterable[TensorDesc]) -> int:
    """The most bytes of scratch memory that an operator on these tensors may take.

    A broadcast tensor counts at its full size.
    """
    return sum(max(t.size_in_bytes, t.element_count * t.dtype.itemsize) for t in tensors)


def power_of_two_from(least: float) -> int:
    """The first of 1, 2, 4... that is at least `least`."""
    return 1 << max(0, math.ceil(least) - 1).bit_length()


def ceil_div(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)
