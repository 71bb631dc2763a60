"""The most that a device can do for work of a given arithmetic intensity."""

from dataclasses import dataclass
from typing import Self

from gradview.bench.runner import Bench
from gradview.bench.sweep import Point

# The plot spans these operations per byte.
_INTENSITIES = (2**-5, 2**10)


@dataclass(frozen=True)
class Roofline:
    gb_per_s: float
    gflop_per_s: float

    @classmethod
    def of(cls, bench: Bench) -> Self:
        return cls(bench.copy_bytes_per_ms / 1e6, bench.operations_per_ms / 1e6)

    def raised_to(self, other: Self) -> Self:
        """The higher of each limit. Other work on the machine can only lower a measurement."""
        return type(self)(
            max(self.gb_per_s, other.gb_per_s), max(self.gflop_per_s, other.gflop_per_s)
        )

    @property
    def ridge(self) -> float:
        """The operations per byte from which arithmetic is the limit, and not memory."""
        return self.gflop_per_s / self.gb_per_s

    @property
    def corners(self) -> list[tuple[float, float]]:
        return [(x, self.limit_at(x)) for x in sorted([*_INTENSITIES, self.ridge])]

    def limit_at(self, operations_per_byte: float) -> float:
        return min(self.gflop_per_s, self.gb_per_s * operations_per_byte)

    def is_limited_by_memory(self, point: Point) -> bool:
        return point.operations_per_byte < self.ridge

    def share_reached(self, point: Point) -> float:
        return (point.gflop_per_s or 0) / self.limit_at(point.operations_per_byte)
