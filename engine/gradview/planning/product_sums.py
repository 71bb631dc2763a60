"""A matrix product's sizes, and how long a block of its sums may be added plainly."""

import math
from dataclasses import dataclass

import numpy as np

from gradview.core.launch import PLAIN_SUM_TERMS, ceil_div, even_share, power_of_two_from
from gradview.core.tensor import Array
from gradview.core.tuning import ProductTile

# A float holds any sum of this many products of whole numbers up to 255 exactly.
_EXACT_TERMS = 2**24 // 255**2
_LARGEST_TEAM, _PARTS_PER_WORKER = 32, 8
# A matrix unit adds 16 terms at once, and cuts them short. At worst that equals 22 roundings.
_TERMS_OF_A_UNIT, _ROUNDINGS_OF_A_UNIT = 16, 22


@dataclass(frozen=True)
class Product:
    """The sizes that common/product.cl names, and how the factors lie in memory."""

    batches: int
    rows: int
    columns: int
    run_length: int
    runs: int = 1
    left_terms_are_adjacent: bool = True
    right_terms_are_adjacent: bool = False
    # A convolution's sum has an equal share of terms for each tap, and near an edge it lacks some.
    taps: int = 1
    fewest_taps: int = 1
    # Whether the factors are whole numbers up to ±255, whose sums must be exact.
    is_whole: bool = False
    # Whether they are FLOAT16 and lie as matrix units need them. See planning/eights.py.
    is_in_eights: bool = False
    # Terms that only fill up the eights.
    added_zeros: int = 0
    # On a GPU: what it costs a compute unit to work out where a cell of the right factor lies.
    cycles_to_find: float = 0.0
    # The scratch memory that partial sums may take.
    spare_bytes: int = 0

    @property
    def cells(self) -> int:
        return self.batches * self.rows * self.columns

    @property
    def terms(self) -> int:
        return self.runs * self.run_length

    @property
    def multiply_adds(self) -> int:
        return self.cells * self.terms

    def tiles(self, tile: ProductTile) -> int:
        return self.batches * ceil_div(self.rows, tile.rows) * ceil_div(self.columns, tile.columns)

    def steps(self, tile: ProductTile) -> int:
        return self.runs * ceil_div(self.run_length, tile.depth)

    def part_steps(self, tile: ProductTile) -> int:
        return ceil_div(self.steps(tile), tile.parts)


def team_for(parts: int) -> int:
    """How many workers of common/product_parts.cl share one sum's parts."""
    return min(_LARGEST_TEAM, power_of_two_from(parts / _PARTS_PER_WORKER))


def with_blocks(tile: ProductTile, product: Product, is_serial: bool) -> ProductTile | None:
    """The tile with the longest blocks that keep every sum within its tolerance, if any do."""
    if product.is_whole:
        depth = even_share(product.run_length, tile.depth)
        tile = tile._replace(depth=depth) if is_serial else tile
        return tile._replace(block_steps=_EXACT_TERMS // (tile.depth // tile.slices))
    if is_serial:
        # A step is the innermost block there. Equal steps leave the least padding.
        depths = (even_share(product.run_length, depth) for depth in range(tile.depth, 0, -4))
        shallower = (tile._replace(depth=depth) for depth in depths)
        choices = (
            each._replace(block_steps=steps)
            for each in shallower
            for steps in (product.steps(each), math.isqrt(product.steps(each)))
        )
    else:
        longest = 4 * math.isqrt(product.terms) * tile.slices // tile.depth + 1
        most = 2 if product.is_in_eights else min(product.part_steps(tile), longest)
        choices = (tile._replace(block_steps=steps) for steps in range(most, 0, -1))
    return next((each for each in choices if _is_accurate(each, product, is_serial)), None)


def _is_accurate(tile: ProductTile, product: Product, is_serial: bool) -> bool:
    """Adding a zero for an absent term is exact."""
    taps = np.arange(product.fewest_taps, product.taps + 1)
    terms = taps * ((product.terms - product.added_zeros) // product.taps)
    steps = product.part_steps(tile)
    steps_with_terms = taps * (product.steps(tile) // product.runs) if product.runs > 1 else terms

    def additions(length: int, members: Array) -> Array:
        return np.minimum(length, members) - 1

    team = team_for(tile.parts)
    total = additions(ceil_div(tile.parts, team) + team - 1, steps_with_terms)
    if product.is_in_eights:
        # A tap's channels lie together, and may begin in the middle of a step.
        steps_of_a_tap = ceil_div(product.terms // product.taps, tile.depth) + 1
        steps_with_terms = np.minimum(steps_with_terms, taps * steps_of_a_tap)
        per_step = tile.depth // _TERMS_OF_A_UNIT // tile.block_steps
        total += additions(steps * per_step, steps_with_terms * per_step)
        # No sum is too short to count here, since a plain one of 16 terms would round less.
        return bool(np.all(total + 1 + _ROUNDINGS_OF_A_UNIT * tile.block_steps <= 4 * terms**0.5))
    total += additions(ceil_div(steps, tile.block_steps), steps_with_terms)
    if is_serial:
        total += additions(tile.depth, terms) + additions(tile.block_steps, steps_with_terms)
    else:
        total += additions(tile.depth // tile.slices * tile.block_steps, terms) + tile.slices - 1
    return is_within_tolerance(total, terms)


def is_within_tolerance(additions: Array | int, terms: Array | int) -> bool:
    """A term of n may pass through 4√n additions. A bias or C is one more term."""
    return bool(np.all((terms <= PLAIN_SUM_TERMS) | (additions + 1 <= 4 * np.sqrt(terms + 1))))
