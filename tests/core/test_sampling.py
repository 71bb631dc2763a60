"""Tensors made from a rule and a seed."""

import numpy as np
import pytest

from gradview.core.sampling import PATTERNS, make_pattern


@pytest.mark.parametrize("name", PATTERNS)
@pytest.mark.parametrize("sizes", [(1,), (5,), (2, 1, 3, 4)])
def test_patterns_have_their_sizes_and_repeat(name, sizes):
    values = make_pattern(name, sizes, 7, "X")
    assert values.shape == sizes
    np.testing.assert_array_equal(values, make_pattern(name, sizes, 7, "X"))


def test_seed_and_tensor_both_change_a_random_pattern():
    draws = [make_pattern("Random normal", (4,), *key) for key in ((0, "X"), (1, "X"), (0, "dY"))]
    assert len({values.tobytes() for values in draws}) == 3
