"""A tensor of any rank as one picture: its planes side by side, in row-major order."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gradview.core.tensor import Array, index_of

_BEST_ASPECT = 1.3  # width over height


@dataclass(frozen=True)
class Mosaic:
    sizes: tuple[int, ...]

    @property
    def tile(self) -> tuple[int, int]:
        height, width = (1, *self.sizes)[-2:]
        return height, width

    @cached_property
    def across(self) -> int:
        """Planes in a row. It divides their number, and keeps the last leading axes together."""
        leading, (height, width) = self.sizes[:-2], self.tile
        planes = math.prod(leading)
        counts = {1} | {
            part * math.prod(leading[axis + 1 :])
            for axis, size in enumerate(leading)
            for part in range(1, size + 1)
            if size % part == 0
        }
        return min(
            sorted(counts),
            key=lambda n: abs(math.log(n * width / (planes // n * height) / _BEST_ASPECT)),
        )

    def picture(self, values: Array) -> Array:
        height, width = self.tile
        rows_of_planes = values.reshape(-1, self.across, height, width).transpose(0, 2, 1, 3)
        return rows_of_planes.reshape(-1, self.across * width)

    def index_at(self, row: int, column: int) -> tuple[int, ...]:
        height, width = self.tile
        plane = row // height * self.across + column // width
        cell = (plane * height + row % height) * width + column % width
        return index_of(cell, self.sizes)

    def place_of(self, index: tuple[int, ...]) -> tuple[int, int]:
        height, width = self.tile
        plane, cell = divmod(int(np.ravel_multi_index(index, self.sizes)), height * width)
        down, right = divmod(plane, self.across)
        return down * height + cell // width, right * width + cell % width
