"""The exact fraction that a float32 scale or offset stands for.

0.3 is not a float32. Taken at face value it would move coordinates that lie exactly on a cell
boundary to one side or the other, so the engine first recovers the 3/10 that was meant.
"""

import math
from fractions import Fraction
from functools import lru_cache

import numpy as np


def exact_scale(scale: float, input_size: int, output_size: int) -> Fraction:
    ratios = [Fraction(output_size, input_size)]
    if input_size > 1 and output_size > 1:
        ratios.append(Fraction(output_size - 1, input_size - 1))
    for ratio in ratios:
        if np.float32(float(ratio)) == np.float32(scale):
            return ratio
    return simplest_fraction(scale)


@lru_cache(maxsize=1024)
def simplest_fraction(value: float) -> Fraction:
    """The fraction with the smallest denominator that rounds to the float32 `value`."""
    if value.is_integer():
        return Fraction(value)
    if value < 0:
        return -simplest_fraction(-value)
    below, above = np.nextafter(np.float32(value), np.array([0, np.inf], np.float32)).tolist()
    low, high = ((Fraction(value) + Fraction(neighbour)) / 2 for neighbour in (below, above))
    return _simplest_between(low, high)


def _simplest_between(low: Fraction, high: Fraction) -> Fraction:
    """Follow both ends' continued fractions until they part. The ends themselves are left out."""
    whole = math.floor(low)
    if whole + 1 < high:
        return Fraction(whole + 1)
    if whole == low:
        return whole + Fraction(1, math.floor(1 / (high - whole)) + 1)
    return whole + 1 / _simplest_between(1 / (high - whole), 1 / (low - whole))
