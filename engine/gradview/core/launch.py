"""What an operator asks of a device: kernels, their arguments and a number of work items."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from gradview.core.tensor import Array, TensorDesc

# A sum of n terms may round 4√n times, so this many and one more can be added in any order.
PLAIN_SUM_TERMS = 16
MATRIX_UNITS_FILE = "vendors/nvidia.cl"


class Part(NamedTuple):
    """A piece of a kernel's text: a file of `kernels/`, or lines made for one descriptor."""

    title: str
    text: str


@dataclass(frozen=True)
class Kernel:
    """A kernel's name and the whole text that the compiler gets.

    `work` is the part that does the operator's own work, and `headers` are all the others.
    """

    name: str
    source: str
    work: Part = field(default=Part("", ""), compare=False, repr=False)
    headers: tuple[Part, ...] = field(default=(), compare=False, repr=False)

    @property
    def uses_matrix_units(self) -> bool:
        return any(part.title == MATRIX_UNITS_FILE for part in self.headers)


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


class Way(NamedTuple):
    """One of several ways to run an operator. Only the quickest has its kernels put together."""

    cycles: float
    launches: Callable[[], list[Launch]]

    def after(self, cycles: float, first: Callable[[], list[Launch]]) -> "Way":
        return Way(cycles + self.cycles, lambda: [*first(), *self.launches()])


def quickest(ways: Iterable[Way]) -> list[Launch]:
    """Empty if there is no way."""
    best = min(ways, key=lambda way: way.cycles, default=None)
    return best.launches() if best else []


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


def even_share(total: int, most: int, multiple: int = 1) -> int:
    """The size of equal parts of about `most` at most."""
    return ceil_div(ceil_div(total, ceil_div(total, most)), multiple) * multiple
