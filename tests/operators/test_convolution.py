"""CONVOLUTION: answers worked by hand, and refusals."""
# ruff: noqa: E501 (one case a line)

import itertools

import numpy as np
import pytest

import gradview as gv
from gradview import reference
from gradview.core.sampling import random_inputs
from support.operators import assert_agrees

HUGE = 2**32 - 1
BACKWARD = {"Direction": "BACKWARD"}


def describe(x, w, y, **fields):
    ones, zeros = [1] * (len(x) - 2), [0] * (len(x) - 2)
    plain = {"Mode": "CROSS_CORRELATION", "Direction": "FORWARD", "GroupCount": 1}
    plain |= dict.fromkeys(["Strides", "Dilations"], ones)
    plain |= dict.fromkeys(["StartPadding", "EndPadding", "OutputPadding"], zeros)
    tensors = {"InputTensor": x, "FilterTensor": w, "OutputTensor": y}
    return gv.ConvolutionDesc.from_sizes(**(tensors | plain | fields))


def assert_gives(backend, x, w, y, bias=None, **fields):
    inputs = {"InputTensor": x, "FilterTensor": w}
    if bias is not None:
        inputs["BiasTensor"], fields["BiasTensor"] = bias, np.shape(bias)
    desc = describe(np.shape(x), np.shape(w), np.shape(y), **fields)
    np.testing.assert_array_equal(gv.run(desc, inputs, device=backend)["OutputTensor"], y)


@pytest.mark.parametrize(
    ("fields", "y"),
    [
        ({}, [21, 32]),
        ({"Mode": "CONVOLUTION"}, [12, 23]),
        ({"Dilations": [2]}, [31]),
        ({"StartPadding": [2]}, [0, 10, 21, 32]),
        ({"EndPadding": [1], "Strides": [2]}, [21, 3]),
        ({"Strides": [2]}, [21]),
        ({"Strides": [2], "OutputPadding": [1]}, [21, 0]),
        ({"Strides": [HUGE], "StartPadding": [HUGE], "EndPadding": [HUGE]}, [0, 21, 0]),
        ({"Dilations": [HUGE], "StartPadding": [HUGE]}, [10, 20, 30]),
        (BACKWARD, [1, 12, 23, 30]),
        (BACKWARD | {"Mode": "CONVOLUTION"}, [10, 21, 32, 3]),
        (BACKWARD | {"Strides": [3]}, [1, 10, 0, 2, 20, 0, 3, 30]),
        (BACKWARD | {"Dilations": [2]}, [1, 2, 13, 20, 30]),
        (BACKWARD | {"Strides": [2], "StartPadding": [1], "EndPadding": [2]}, [10, 2, 20]),
        (BACKWARD | {"Strides": [2], "EndPadding": [2], "OutputPadding": [1]}, [1, 10, 2, 20, 3]),
        (BACKWARD | {"Strides": [2], "EndPadding": [2]}, [1, 10, 2, 20, 3, 30, 0]),
        (BACKWARD | {"Strides": [HUGE], "StartPadding": [HUGE], "EndPadding": [HUGE]}, [2, 20]),
    ],
)  # fmt: skip
def test_one_line(backend, fields, y):
    assert_gives(backend, [[[1, 2, 3]]], [[[1, 10]]], [[y]], **fields)


def test_convolution_mode_reverses_every_spatial_axis(backend):
    w = np.arange(8).reshape(1, 1, 2, 2, 2)
    impulse = np.pad(np.ones((1, 1, 1)), 1)[None, None]
    assert_gives(backend, impulse, w, w, Mode="CONVOLUTION")
    assert_gives(backend, impulse, w, 7 - w)


def test_the_filter_starts_with_outputs_forward_and_inputs_backward(backend):
    x = np.reshape([1, 10, 100, 1000], (1, 4, 1))
    w = np.arange(1, 9).reshape(4, 2, 1)
    assert_gives(backend, x, w, [[[21], [43], [6500], [8700]]], GroupCount=2)
    assert_gives(backend, x, w, [[[31], [42], [7500], [8600]]], GroupCount=2, **BACKWARD)


def test_the_activation_follows_the_bias_in_every_cell(backend):
    y = [[[0, 1, 0], [4, 3, 5]]]
    relu = {"FusedActivation": {"Type": "RELU"}, "OutputPadding": [1]}
    assert_gives(backend, [[[1, 2]]], [[[2]], [[-1]]], y, bias=[[[-3], [5]]], **relu)


def test_padding_is_zeros_but_the_gaps_of_backward_are_nothing(backend):
    x, w = [[[1, 2]]], [[[np.inf]]]
    assert_gives(backend, x, w, [[[np.nan, np.inf, np.inf]]], StartPadding=[1])
    assert_gives(backend, x, w, [[[np.inf, 0, np.inf]]], Strides=[2], **BACKWARD)


def test_backward_is_the_gradient_of_forward(backend):
    """Σ forward(x) × dy = Σ x × backward(dy), with the same filter and fields."""
    rng = np.random.default_rng(0)
    draws = map(gv.ConvolutionDesc.draw, itertools.repeat(rng))
    plain = (each for each in draws if each.Direction == "FORWARD" and not any(each.OutputPadding))
    for drawn in itertools.islice(plain, 20):
        forward = drawn.replace(BiasTensor=None, FusedActivation=None)
        backward = forward.replace(
            InputTensor=forward.OutputTensor, OutputTensor=forward.InputTensor, **BACKWARD
        )
        x, w, dy = (rng.integers(-9, 10, tensor.Sizes) for tensor in forward.tensors.values())
        (y,) = gv.run(forward, {"InputTensor": x, "FilterTensor": w}, device=backend).values()
        (dx,) = gv.run(backward, {"InputTensor": dy, "FilterTensor": w}, device=backend).values()
        assert np.sum(y * dy) == np.sum(x * dx)


def test_a_long_sum_of_a_constant_stays_within_tolerance(device):
    sizes = (1, 100, 30, 30)
    inputs = {"InputTensor": np.full(sizes, 0.1), "FilterTensor": np.ones(sizes)}
    assert_agrees(describe(sizes, sizes, (1, 1, 1, 1)), inputs, device)


def test_the_tolerance_counts_each_cells_own_terms():
    desc = describe((1, 2, 2), (2, 1, 3), (1, 1, 6), Strides=[2], **BACKWARD)
    expected = reference.evaluate(desc, random_inputs(desc, np.random.default_rng(0)))
    assert np.ravel(expected["OutputTensor"].terms).tolist() == [2, 2, 4, 2, 2, 0]


@pytest.mark.parametrize(
    ("changes", "message", "expected"),
    [
        ({"InputTensor": (5, 5)}, "CONVOLUTION takes rank 3 to 5, got rank 2", None),
        ({"Strides": [2]}, "Strides: needs one value per spatial axis (2), got 1", (2, 2)),
        ({"Strides": [1, 0]}, "Strides[1]: must be at least 1", None),
        ({"Dilations": [0, 1]}, "Dilations[0]: must be at least 1", None),
        ({"DimensionCount": 4}, "DimensionCount: is 4, but Strides has 2 values", None),
        ({"GroupCount": 0}, "GroupCount: must be at least 1", None),
        ({"GroupCount": 3}, "GroupCount: must divide InputTensor's 4 channels, got 3", None),
        ({"GroupCount": 2}, "must be 6×2×3×3 for InputTensor's 4 channels in 2 groups", (6, 2, 3, 3)),
        ({"GroupCount": 4}, "must start with a multiple of GroupCount (4)", (8, 1, 3, 3)),
        ({"Dilations": [1, 3]}, "Sizes[3]: with its dilation the filter spans 7 cells, but with its padding the input has only 5", None),
        ({"Dilations": [1, 3], "OutputPadding": [0, 9]}, "the filter spans 7 cells", None),
        ({"BiasTensor": (1, 1, 1, 6)}, "BiasTensor.Sizes: must be 1×6×1×1", (1, 6, 1, 1)),
        ({"OutputTensor": (1, 6, 3, 4)}, "OutputTensor.Sizes: must be 1×6×3×3", (1, 6, 3, 3)),
        (BACKWARD, "FilterTensor.Sizes: must be 4×4×3×3 in BACKWARD", (4, 4, 3, 3)),
        (BACKWARD | {"FilterTensor": (4, 6, 3, 3), "OutputTensor": (1, 6, 9, 6)}, "may be larger", (1, 6, 7, 7)),
        (BACKWARD | {"FilterTensor": (4, 6, 3, 3), "OutputTensor": (1, 7, 7, 7)}, "must be 1×6×7×7", (1, 6, 7, 7)),
        (BACKWARD | {"FilterTensor": (4, 6, 3, 3), "EndPadding": [0, 7]}, "cuts 7 cells off an output of 7", None),
    ],
)  # fmt: skip
def test_refusal(changes, message, expected):
    with pytest.raises(gv.DescriptorError) as caught:
        describe((1, 4, 5, 5), (6, 4, 3, 3), (1, 6, 3, 3), **changes)
    assert message in str(caught.value)
    assert caught.value.expected == expected
