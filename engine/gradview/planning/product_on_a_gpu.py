"""The tiles that a GPU could take for a product, and how many cycles each should last.

The figures are fitted to about 1,200 timings of 130 shapes on an NVIDIA H200.
"""

from collections.abc import Iterator

from gradview.core.launch import ceil_div, even_share
from gradview.core.tuning import ProductTile, Tuning
from gradview.planning.product_sums import Product, with_blocks

WARP = 32
_FLOAT_BYTES, _HALF_BYTES = 4, 2
_MOST_STAGES = 4
_MOST_THIN_ROWS = 8
_MOST_PARTS = 1024
# A compute unit's, in a cycle, with the fastest tile of each driver.
_MULTIPLY_ADDS = {"tiled": 87, "matrix_units": 750}
_THIN_CELLS_PER_CYCLE, _COST_OF_A_LEFT_CELL = 5.7, 0.3
# The whole device's, in a cycle.
BYTES_PER_CYCLE = 2600
LAUNCH_CYCLES = 3000
# A compute unit with half its work-groups runs at 2^-0.5 of its speed.
_COST_OF_EMPTY_SEATS = 0.5
# A step cannot end before its loads are back. A tile's start and end cost as much as a few steps.
_LATENCY_CYCLES = {"tiled": 620, "thin": 730, "matrix_units": 300}
_STEPS_TO_START = {"tiled": 1.2, "thin": 0.2, "matrix_units": 4}


def tile_choices(product: Product, tuning: Tuning) -> Iterator[tuple[float, ProductTile]]:
    for tile in _tiles(product, tuning):
        if workers_of(tile) <= tuning.tile_workers and _fits(tile, tuning):
            for parts in _part_counts(product, tile, tuning):
                if accurate := with_blocks(tile._replace(parts=parts), product, is_serial=False):
                    yield _cycles(product, accurate, tuning), accurate


def workers_of(tile: ProductTile) -> int:
    items = tile.rows // tile.item_rows * (tile.columns // tile.item_columns) * tile.slices
    return items * WARP if tile.driver == "matrix_units" else items


def stages_of(tile: ProductTile, tuning: Tuning) -> int:
    """How many steps' cells the matrix units' driver keeps in local memory."""
    stage = (tile.rows + tile.columns) * tile.depth * _HALF_BYTES
    return min(_MOST_STAGES, tuning.local_memory_bytes // stage)


def cycles_in_waves(groups: int, resident: int, busy: float, alone: float, tuning: Tuning) -> float:
    """A work-group takes `busy` cycles of a full compute unit, and never under `alone` in all."""
    waves, rest = divmod(ceil_div(groups, tuning.compute_units), resident)
    last = busy * rest * float(resident / max(rest, 1)) ** _COST_OF_EMPTY_SEATS
    return max(alone, waves * max(alone, busy * resident) + last)


def _tiles(product: Product, tuning: Tuning) -> list[ProductTile]:
    if product.is_in_eights:
        return [*tuning.matrix_tiles]
    if (rows := product.rows) > _MOST_THIN_ROWS:
        return [*tuning.product_tiles]
    # Columns, depth, an item's columns, and slices.
    shapes = [(128, 32, 4, 8), (32, 64, 1, 8)]
    if product.right_terms_are_adjacent:
        shapes = [(8, 256, 1, 32), *[(32, 128, 4, 32)] * (rows > 2)]
        # The gradient of a few filters, most often of 3×3 taps.
        shapes += [(9, 128, 9, 64)] * (product.taps > 1)
    thin = [
        ProductTile(rows, columns, depth, rows, own, slices, resident=4, driver="thin")
        for columns, depth, own, slices in shapes
    ]
    return [*tuning.product_tiles, *thin]


def _fits(tile: ProductTile, tuning: Tuning) -> bool:
    if tile.driver == "matrix_units":
        return stages_of(tile, tuning) >= 2
    if tile.driver == "thin":
        floats = tile.slices * (tile.rows * tile.columns + 1)
    else:
        floats = max(2 * tile.depth * (tile.rows + tile.columns + 8), 16 * workers_of(tile))
    return floats * _FLOAT_BYTES <= tuning.local_memory_bytes


def _part_counts(product: Product, tile: ProductTile, tuning: Tuning) -> list[int]:
    """Those that fill half a wave, one, or a few, as far as there is room for their sums."""
    steps, seats = product.steps(tile), tuning.compute_units * tile.resident
    most = min(_MOST_PARTS, steps, product.spare_bytes // (product.cells * _FLOAT_BYTES))
    wanted = (int(waves * seats) // product.tiles(tile) for waves in (0, 0.25, 0.5, 1, 2, 4))
    # No part is left without a step.
    return sorted({even_share(steps, max(1, min(n, most))) for n in wanted})


def _cycles(product: Product, tile: ProductTile, tuning: Tuning) -> float:
    steps = product.part_steps(tile) + _STEPS_TO_START[tile.driver]
    if tile.driver == "thin":
        loads = (
            tile.columns * tile.depth * (1 + _COST_OF_A_LEFT_CELL * tile.rows / tile.item_columns)
        )
        step = loads / _THIN_CELLS_PER_CYCLE
    else:
        step = tile.rows * tile.columns * tile.depth / _MULTIPLY_ADDS[tile.driver] / tile.speed
    if tile.driver != "matrix_units":
        step += tile.columns * tile.depth * product.cycles_to_find
    groups, alone = product.tiles(tile) * tile.parts, steps * _LATENCY_CYCLES[tile.driver]
    cycles = cycles_in_waves(groups, tile.resident, steps * step, alone, tuning)
    if tile.parts == 1:
        return cycles
    return cycles + LAUNCH_CYCLES + 2 * tile.parts * product.cells * _FLOAT_BYTES / BYTES_PER_CYCLE
