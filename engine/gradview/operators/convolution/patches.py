"""Lays out the patches of convolution/patches.cl, where each tap is an offset in one long row."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from gradview.core.launch import ceil_div, even_share
from gradview.planning.fixed import initialiser

LANES = 8
_WIDEST_TILE = 160
# Copying a row of a patch costs this many cycles, beside its vectors.
_CYCLES_PER_ROW = 6


@dataclass(frozen=True)
class Reach:
    """Along one axis, position p reads the input at `stride * p + offset`, for each offset."""

    positions: int
    stride: int
    offsets: Sequence[int]

    @cached_property
    def origins(self) -> list[int]:
        """The least offset with each remainder. Each gets a plane."""
        return list({o % self.stride: o for o in sorted(self.offsets, reverse=True)}.values())

    @cached_property
    def halo(self) -> int:
        return max(self.place_of(offset)[1] for offset in self.offsets)

    def place_of(self, offset: int) -> tuple[int, int]:
        """The plane, and how far into it."""
        plane = next(
            n for n, first in enumerate(self.origins) if (offset - first) % self.stride == 0
        )
        return plane, (offset - self.origins[plane]) // self.stride


@dataclass(frozen=True)
class Patch:
    """For a tile of `height` by `width` positions, which a kernel takes `multiple` at a time."""

    down: Reach
    across: Reach
    height: int
    width: int
    multiple: int

    @property
    def pitch(self) -> int:
        return self.width + self.across.halo

    @property
    def positions(self) -> int:
        """With the gaps between the rows."""
        return ceil_div(self._tile_cells, self.multiple) * self.multiple

    @property
    def cells(self) -> int:
        cells = self._rows * self.pitch + self.positions - self._tile_cells
        return ceil_div(cells, LANES) * LANES

    @property
    def tiles(self) -> int:
        down = ceil_div(self.down.positions, self.height)
        return down * ceil_div(self.across.positions, self.width)

    @property
    def cycles_to_fill(self) -> float:
        return self._rows * cycles_to_copy(self.pitch * self.across.stride)

    def start_of(self, y_offset: int, x_offset: int) -> int:
        """Where the tap with those offsets finds the tile's first position."""
        (y_plane, y), (x_plane, x) = self.down.place_of(y_offset), self.across.place_of(x_offset)
        plane = y_plane * len(self.across.origins) + x_plane
        return (plane * (self.height + self.down.halo) + y) * self.pitch + x

    @property
    def macros(self) -> dict[str, int | str]:
        origins = list(itertools.product(self.down.origins, self.across.origins))
        return {
            "HEIGHT": self.down.positions,
            "WIDTH": self.across.positions,
            "INPUT_STRIDE_Y": self.down.stride,
            "INPUT_STRIDE_X": self.across.stride,
            "TILE_HEIGHT": self.height,
            "TILE_WIDTH": self.width,
            "PLANES": len(origins),
            "ORIGINS": initialiser(origins),
            "PATCH_HEIGHT": self.height + self.down.halo,
            "PITCH": self.pitch,
            "POSITIONS": self.positions,
            "PATCH_CELLS": self.cells,
        }

    @property
    def _rows(self) -> int:
        return len(self.down.origins) * len(self.across.origins) * (self.height + self.down.halo)

    @property
    def _tile_cells(self) -> int:
        return (self.height - 1) * self.pitch + self.width


def cycles_to_copy(row: int) -> float:
    return _CYCLES_PER_ROW + 2 * row / LANES


def patches_for(down: Reach, across: Reach, multiple: int, most_positions: int) -> Iterator[Patch]:
    """With tiles that share out the positions evenly."""
    width = even_share(
        across.positions, _WIDEST_TILE if down.positions > 1 else most_positions // 2
    )
    tallest = min(down.positions, most_positions // (width + across.halo))
    for height in sorted({even_share(down.positions, most) for most in range(1, tallest + 1)}):
        yield Patch(down, across, height, width, multiple)
