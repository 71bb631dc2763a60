"""What a plan may adapt to: a kind of device's tile sizes, and when a shape counts as large."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gradview.core.errors import InputError
from gradview.core.tensor import TensorDesc
from gradview.core.wording import quoted

# A CPU core's: two vectors of eight.
MULTIPLY_ADDS_PER_CYCLE = 16
_MULTIPLY_ADDS_PER_ELEMENT = 4
_SUMS_PER_UNIT = 128
# However many runs are expected, the limit of large work falls by no more than this factor.
_MOST_EASING = 2**12
_SHAPES_PER_BUILD = 64
_expected_runs = ContextVar("expected_runs", default=1)


def checked_runs(runs: object) -> int:
    if isinstance(runs, bool) or not isinstance(runs, int | np.integer) or runs < 1:
        raise InputError(f"runs must be a whole number from 1 on, got {quoted(runs)}")
    return int(runs)


@contextmanager
def expecting(runs: int) -> Iterator[None]:
    """What is compiled meanwhile will run that often, so smaller work may repay a tuned kernel."""
    token = _expected_runs.set(runs)
    try:
        yield
    finally:
        _expected_runs.reset(token)


class ProductTile(NamedTuple):
    """How a work-group shares out its part of a matrix product. See common/product_tiled.cl."""

    rows: int
    columns: int
    depth: int
    item_rows: int
    item_columns: int
    slices: int = 1
    # On a GPU: against the fastest tile, on a product that fills the device.
    speed: float = 1.0
    # How many such work-groups a compute unit has registers for.
    resident: int = 1
    # On a GPU, it names the file common/product_*.cl. With "matrix_units" an item is a warp.
    driver: str = "tiled"
    # These two are set for each product. How many steps are added plainly, before their sum joins
    # the total, and how many work-groups share out a tile's steps.
    block_steps: int = 1
    parts: int = 1


@dataclass(frozen=True)
class Tuning:
    """The defaults are a CPU's."""

    work_group_size: int = 64
    # For work items of a few instructions, where starting a work-group would cost as much.
    streaming_group_size: int = 1024
    compute_units: int = 1
    local_memory_bytes: int = 2**14
    # Work items that share a tile or a sum. A CPU core is fastest working through one alone.
    tile_workers: int = 1
    tile_bytes: int = 2**13
    # What one work item reads at a time, and how many cells it can keep at hand.
    chunk_bytes: int = 64
    held_cells: int = 4096
    # How many reads of sixteen bytes a packed element-wise kernel has under way in a work item.
    packets: int = 1
    # Work items that keep one compute unit busy.
    items_per_unit: int = 8
    product_tiles: tuple[ProductTile, ...] = (
        ProductTile(256, 256, 64, 4, 16),
        ProductTile(128, 192, 128, 4, 16),
        ProductTile(128, 128, 64, 4, 16),
        ProductTile(64, 64, 128, 4, 16),
        ProductTile(4, 16, 256, 4, 16),
        ProductTile(4, 512, 8, 4, 16),
        ProductTile(4, 4096, 4, 4, 16),
    )
    # Whether a CPU's compiler has the type `half`, and rounds to the nearest.
    converts_halves: bool = False
    # For FLOAT16, on a device whose matrix units we can reach.
    matrix_tiles: tuple[ProductTile, ...] = ()
    # Below this many elements a kernel is never built for a shape, so editing never waits.
    specialise_from: int = 2**24
    # Work that is only just large repays its tuned kernel in about this many runs.
    runs_to_repay: int = 8
    # How many dependent multiply-adds one work item gets through in a launch of bearable length.
    serial_turns: int = 2**25

    @property
    def is_serial(self) -> bool:
        return self.tile_workers == 1

    @property
    def busy_items(self) -> int:
        return self.compute_units * self.items_per_unit

    def within(self, largest_group: int) -> "Tuning":
        """For a device or a kernel that takes no larger work-groups."""
        group = 2 ** (largest_group.bit_length() - 1)
        if group >= max(self.work_group_size, self.tile_workers, self.streaming_group_size):
            return self
        return replace(
            self,
            work_group_size=min(group, self.work_group_size),
            streaming_group_size=min(group, self.streaming_group_size),
            tile_workers=min(group, self.tile_workers),
            # A worker on its own gets a CPU's kernels, which take only a CPU's tiles.
            product_tiles=self.product_tiles if group > 1 else Tuning.product_tiles,
        )

    def is_large(self, tensors: Iterable[TensorDesc]) -> bool:
        return sum(tensor.element_count for tensor in tensors) >= self._large

    def repays_serial_kernel(self, cells: int) -> bool:
        """For a CPU's kernel that takes sizes as arguments, so that one build serves all shapes."""
        return self.is_serial and cells * _SHAPES_PER_BUILD >= self._large

    def is_large_product(self, sums: int, terms: int) -> bool:
        """The plain kernel has one work item for each sum, so on a GPU few are no quicker."""
        least = 1 if self.is_serial else _SUMS_PER_UNIT * self.compute_units
        return max(sums, least) * terms >= _MULTIPLY_ADDS_PER_ELEMENT * self._large

    @property
    def _large(self) -> int:
        easing = min(max(_expected_runs.get() // self.runs_to_repay, 1), _MOST_EASING)
        return self.specialise_from // easing


_GPU_PRODUCT_TILES = (
    ProductTile(64, 128, 16, 8, 8, resident=2),
    ProductTile(64, 128, 16, 8, 8, slices=2, speed=0.92),
    ProductTile(64, 64, 32, 8, 8, slices=4, speed=0.86),
    ProductTile(64, 64, 16, 4, 8, speed=0.95, resident=4),
    ProductTile(32, 128, 16, 4, 8, speed=0.92, resident=4),
    ProductTile(64, 32, 32, 4, 8, slices=2, speed=0.86, resident=4),
    ProductTile(16, 128, 16, 4, 4, speed=0.72, resident=4),
    ProductTile(32, 32, 64, 4, 8, slices=8, speed=0.72, resident=2),
)
MATRIX_TILES = tuple(
    ProductTile(rows, columns, 32, *warp, speed=speed, resident=resident, driver="matrix_units")
    for rows, columns, warp, speed, resident in (
        (64, 256, (64, 64), 1.0, 2),
        (128, 128, (64, 64), 0.98, 2),
        (64, 192, (64, 48), 0.96, 2),
        (64, 128, (64, 32), 0.85, 3),
        (32, 256, (32, 64), 0.77, 3),
        (64, 64, (32, 32), 0.69, 5),
        (32, 128, (32, 32), 0.63, 5),
        (16, 128, (16, 32), 0.48, 6),
    )
)


def cpu_tuning(compute_units: int, local_memory_bytes: int) -> Tuning:
    return Tuning(compute_units=compute_units, local_memory_bytes=min(local_memory_bytes, 2**15))


def gpu_tuning(compute_units: int, local_memory_bytes: int, largest_group: int) -> Tuning:
    """Measured on NVIDIA's H100 and H200. A smaller GPU passes over the tiles too large for it."""
    return Tuning(
        work_group_size=256,
        streaming_group_size=256,
        compute_units=compute_units,
        local_memory_bytes=min(local_memory_bytes, 48 * 2**10),
        tile_workers=256,
        tile_bytes=2**14,
        chunk_bytes=16,
        held_cells=64,
        packets=2,
        items_per_unit=2048,
        product_tiles=_GPU_PRODUCT_TILES,
        runs_to_repay=24,
        serial_turns=2**20,
    ).within(largest_group)
