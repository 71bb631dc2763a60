"""Chooses the tile for a large matrix product, and the kernel that drives it."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import NamedTuple

from gradview.core.enums import TensorDataType
from gradview.core.launch import MATRIX_UNITS_FILE, Argument, Launch, Scratch, Way, ceil_div
from gradview.core.tuning import MULTIPLY_ADDS_PER_CYCLE, ProductTile, Tuning
from gradview.planning.product_on_a_gpu import stages_of, tile_choices, workers_of
from gradview.planning.product_sums import Product, team_for, with_blocks
from gradview.planning.source import assemble

_DRIVERS = {
    "serial": "common/product_serial.cl",
    "tiled": "common/product_tiled.cl",
    "thin": "common/product_thin.cl",
    "matrix_units": "common/product_matrix_units.cl",
}
_FLOAT_BYTES = 4
# Where tiles would be emptier than this, the plain kernel is the faster one.
_LEAST_USEFUL_SHARE = 0.02
# A CPU core's. Each stretch of neighbouring cells that it copies begins with a wait for memory.
_TERMS_PER_JOINING = 4
_CYCLES_PER_CELL, _CYCLES_PER_STRETCH = 0.3, 100
# Some systems give a thread a stack of only 512 KiB.
_MOST_STACK_BYTES = 400 * 2**10


class Description(NamedTuple):
    """`file` describes a product to common/product.cl, and `arguments` are its OPERANDS."""

    name: str
    data_type: TensorDataType
    file: str
    defines: Mapping[str, int | str]
    arguments: tuple[Argument, ...]


def product_ways(product: Product, description: Description, tuning: Tuning) -> Iterator[Way]:
    """One for each tile that suits it. There is none where the plain kernel will do better."""
    if tuning.is_serial:
        choices = [(0.0, tile)] if (tile := _best_on_a_cpu(product, tuning)) else []
    else:
        choices = [each for each in tile_choices(product, tuning) if _is_useful(product, each[1])]
    for cycles, tile in choices:
        yield Way(cycles, partial(_launches, product, description, tile, tuning))


def _is_useful(product: Product, tile: ProductTile) -> bool:
    room = product.tiles(tile) * tile.rows * tile.columns * product.steps(tile) * tile.depth
    return product.multiply_adds >= _LEAST_USEFUL_SHARE * room


def _best_on_a_cpu(product: Product, tuning: Tuning) -> ProductTile | None:
    def duration(tile: ProductTile) -> float:
        return ceil_div(product.tiles(tile), tuning.compute_units) * _cycles_on_a_cpu(product, tile)

    def fits(tile: ProductTile) -> bool:
        sums = tile.rows * tile.columns * (1 if _is_one_block(product, tile) else 2)
        return (sums + tile.depth * (tile.rows + tile.columns)) * _FLOAT_BYTES <= _MOST_STACK_BYTES

    tiles = filter(None, (with_blocks(tile, product, True) for tile in tuning.product_tiles))
    if not (best := min(filter(fits, tiles), key=duration, default=None)):
        return None
    patches = ceil_div(product.rows, best.item_rows) * ceil_div(product.columns, best.item_columns)
    sums = patches * best.item_rows * best.item_columns
    return best if product.rows * product.columns >= _LEAST_USEFUL_SHARE * sums else None


def _is_one_block(product: Product, tile: ProductTile) -> bool:
    return not product.is_whole and tile.block_steps >= product.steps(tile)


def _launches(
    product: Product, description: Description, tile: ProductTile, tuning: Tuning
) -> list[Launch]:
    name, data_type, file, defines, arguments = description
    driver, workers = ("serial", 1) if tuning.is_serial else (tile.driver, workers_of(tile))
    # A CPU's serial kernel has tiles too, and goes by that name.
    name = f"{name}_{tile.driver}"
    sizes: dict[str, int | str] = {
        "KERNEL_NAME": name,
        "BATCHES": product.batches,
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
        "BLOCK_STEPS": tile.block_steps,
        "PARTS": tile.parts,
        **({"SUMS_ARE_WHOLE": 1} if product.is_whole else {}),
    }
    files = [file, _DRIVERS[driver]]
    if tuning.is_serial:
        sizes["IS_ONE_BLOCK"] = int(_is_one_block(product, tile))
    if product.is_in_eights:
        sizes["STAGES"] = stages_of(tile, tuning)
        files.insert(1, MATRIX_UNITS_FILE)
    kernel = assemble(name, data_type, files, {**defines, **sizes})
    items = product.tiles(tile) * tile.parts * workers
    if tile.parts == 1:
        return [Launch(kernel, arguments, items, workers)]

    arguments += (Scratch(tile.parts * product.cells * _FLOAT_BYTES),)
    team, fours = team_for(tile.parts), product.batches * ceil_div(product.rows, 4)
    sizes |= {"TEAM": team, "WORKERS": tuning.tile_workers}
    adding = assemble(
        "product_parts", data_type, [file, "common/product_parts.cl"], {**defines, **sizes}
    )
    return [
        Launch(kernel, arguments, items, workers),
        Launch(adding, arguments, fours * product.columns * team, tuning.tile_workers),
    ]


def _cycles_on_a_cpu(product: Product, tile: ProductTile) -> float:
    """For one tile: its arithmetic, and the copies of both factors."""
    rows = ceil_div(min(tile.rows, product.rows), tile.item_rows) * tile.item_rows
    columns = ceil_div(min(tile.columns, product.columns), tile.item_columns) * tile.item_columns

    def copying(count: int, terms_are_adjacent: bool) -> float:
        stretch = tile.depth if terms_are_adjacent else count
        return count * tile.depth * (_CYCLES_PER_CELL + _CYCLES_PER_STRETCH / stretch)

    step = rows * columns * (tile.depth + _TERMS_PER_JOINING) / MULTIPLY_ADDS_PER_CYCLE
    step += copying(rows, product.left_terms_are_adjacent)
    return product.steps(tile) * (step + copying(columns, product.right_terms_are_adjacent))
