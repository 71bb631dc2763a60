"""Chooses the tile for a large matrix product, for product_tiled.cl or product_serial.cl."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gradview.descriptors.enums import TensorDataType
from gradview.planning.launch import Argument, Launch, assemble, ceil_div
from gradview.planning.tuning import ProductTile, Tuning

_FLOAT_BYTES = 4
# Where tiles would be emptier than this, the plain kernel is the faster one.
_LEAST_USEFUL_SHARE = 0.02
# A compute unit with half its work-groups runs at 2^-0.3 of its speed, as measured.
_COST_OF_EMPTY_SEATS = 0.3


@dataclass(frozen=True)
class Product:
    """The sizes that product.cl names, and how the factors lie in memory."""

    batches: int
    rows: int
    columns: int
    run_length: int
    runs: int = 1
    left_terms_are_adjacent: bool = True
    right_terms_are_adjacent: bool = False
    # The share of a sum's terms that can be other than padding.
    density: float = 1.0

    @property
    def multiply_adds(self) -> int:
        return self.batches * self.rows * self.columns * self.runs * self.run_length

    def tiles(self, tile: ProductTile) -> int:
        return self.batches * ceil_div(self.rows, tile.rows) * ceil_div(self.columns, tile.columns)

    def steps(self, tile: ProductTile) -> int:
        return self.runs * ceil_div(self.run_length, tile.depth)


def best_tile(product: Product, tuning: Tuning) -> ProductTile | None:
    """The tile that should end soonest, or None where the plain kernel will do better."""

    def work(tile: ProductTile, count: float) -> float:
        return count * tile.rows * tile.columns * product.steps(tile) * tile.depth / tile.speed

    def duration(tile: ProductTile) -> float:
        per_unit = ceil_div(product.tiles(tile), tuning.compute_units)
        if per_unit < tile.resident:
            return work(tile, per_unit * (tile.resident / per_unit) ** _COST_OF_EMPTY_SEATS)
        # A last wave that is part empty takes as long as a full one.
        return work(tile, ceil_div(per_unit, tile.resident) * tile.resident)

    if tuning.tile_workers == 1:
        tiles = [_shallow_enough(tile, product) for tile in tuning.product_tiles]
    else:
        tiles = [tile for tile in tuning.product_tiles if _fits(tile, tuning)]
    best = min(tiles, key=duration, default=None)
    if best and product.multiply_adds >= _LEAST_USEFUL_SHARE * work(best, product.tiles(best)):
        return best
    return None


def product_launch(
    name: str,
    data_type: TensorDataType,
    files: Sequence[str],
    defines: Mapping[str, int | str],
    arguments: tuple[Argument, ...],
    product: Product,
    tile: ProductTile,
    tuning: Tuning,
) -> Launch:
    """`files` describe the product to product.cl, and `arguments` are their OPERANDS."""
    steps = product.steps(tile)
    if tuning.tile_workers == 1:
        driver, workers, block_steps = "product_serial.cl", 1, max(1, math.isqrt(steps))
    else:
        driver, workers = "product_tiled.cl", _workers(tile)
        block_steps = max(1, _longest_block(product) * tile.slices // tile.depth)
    sizes: dict[str, int | str] = {
        "KERNEL_NAME": name,
        "ROWS": product.rows,
        "COLUMNS": product.columns,
        "RUNS": product.runs,
        "RUN_LENGTH": product.run_length,
        "LEFT_TERMS_ARE_ADJACENT": int(product.left_terms_are_adjacent),
        "RIGHT_TERMS_ARE_ADJACENT": int(product.right_terms_are_adjacent),
        "TILE_ROWS": tile.rows,
        "TILE_COLUMNS": tile.columns,
        "TILE_DEPTH": tile.depth,
        "ITEM_ROWS": tile.item_rows,
        "ITEM_COLUMNS": tile.item_columns,
        "SLICES": tile.slices,
        "BLOCK_STEPS": min(block_steps, steps),
    }
    kernel = assemble(name, data_type, [*files, "product.cl", driver], {**defines, **sizes})
    return Launch(kernel, arguments, product.tiles(tile) * workers, workers)


def _longest_block(product: Product) -> int:
    """A term of n is rounded 3√n + √n/3 times at most, and the tolerance allows 4√n."""
    return int(3 * math.sqrt(product.runs * product.run_length * product.density))


def _shallow_enough(tile: ProductTile, product: Product) -> ProductTile:
    """On a CPU a step is the innermost block. Equal steps leave the least padding."""
    steps = ceil_div(product.run_length, max(1, min(tile.depth, _longest_block(product))))
    return tile._replace(depth=ceil_div(product.run_length, steps))


def _workers(tile: ProductTile) -> int:
    return tile.rows // tile.item_rows * (tile.columns // tile.item_columns) * tile.slices


def _fits(tile: ProductTile, tuning: Tuning) -> bool:
    stages, exchange = 2 * tile.depth * (tile.rows + tile.columns + 8), 16 * _workers(tile)
    needed = max(stages, exchange) * _FLOAT_BYTES
    return _workers(tile) <= tuning.tile_workers and needed <= tuning.local_memory_bytes
