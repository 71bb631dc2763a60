import numpy as np
import pytest

import gradview as gv

nan, inf = np.nan, np.inf
both_types = pytest.mark.parametrize("dtype", [np.float32, np.float16])


@both_types
def test_relu(dtype, backend):
    y = gv.relu(np.array([-2, -0.0, 0, 3, inf, -inf, nan], dtype), device=backend)
    assert y.dtype == dtype
    np.testing.assert_array_equal(y, [0, 0, 0, 3, inf, 0, nan])
    assert not np.signbit(y[:-1]).any()


@both_types
def test_the_gradient_is_a_select(dtype, backend):
    x = np.array([-1, 0, 2, nan, -1, -1, 1, 1, inf], dtype)
    dy = np.array([5, 5, 5, 5, inf, nan, inf, nan, 5], dtype)
    np.testing.assert_array_equal(
        gv.relu_grad(x, dy, device=backend), [0, 0, 5, 0, 0, 0, inf, nan, 5]
    )


@both_types
def test_every_tail_length(dtype, device):
    for count in range(1, 20):
        x = np.arange(1, count + 1, dtype=dtype)
        assert gv.relu_grad(x, -x, device=device).tolist() == (-x).tolist()


def test_every_half_value_survives(device):
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    np.testing.assert_array_equal(gv.relu_grad(np.ones_like(halves), halves, device=device), halves)
