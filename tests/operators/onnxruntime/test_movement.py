"""The data movement references against onnxruntime."""

import numpy as np
import pytest

import gradview as gv
from gradview.core.sampling import random_inputs
from support.onnx_oracle import assert_reference_matches, run_onnx
from support.operators import draw_in_type, with_random_strides


def sliced(x, firsts, counts, steps):
    ends = np.add(firsts, np.multiply(counts, steps))
    ends[ends < 0] = -(2**40)  # ONNX counts -1 from the end
    return run_onnx("Slice", [x, np.array(firsts), ends, np.arange(x.ndim), np.array(steps)])


def window_of(desc, x, counts):
    steps = np.array(desc.InputWindowStrides)
    firsts = desc.InputWindowOffsets + (steps < 0) * np.subtract(desc.InputWindowSizes, 1)
    return sliced(x, firsts, counts, steps)


def slice_grad(desc, dy):
    whole = desc.OutputGradientTensor
    (cells,) = window_of(desc, np.arange(whole.element_count).reshape(whole.Sizes), dy.shape)
    zeros = np.zeros(whole.element_count, dy.dtype)
    return run_onnx("ScatterElements", [zeros, cells.ravel(), dy.ravel()])


def split(desc, x):
    lengths = np.array([piece.Sizes[desc.Axis] for piece in desc.OutputTensors])
    return run_onnx("Split", [x, lengths], len(lengths), axis=desc.Axis)


def padding(desc, x):
    """onnxruntime refuses to mirror further than the tensor is wide, so one period is tiled."""
    mode = desc.PaddingMode
    if mode in ("CONSTANT", "EDGE"):
        widths, value = np.array(desc.StartPadding + desc.EndPadding), np.float32(desc.PaddingValue)
        return run_onnx("Pad", [x, widths, value.astype(x.dtype)], mode=mode.lower())
    for axis, (n, start) in enumerate(zip(x.shape, desc.StartPadding, strict=True)):
        cells = np.arange(n, dtype=np.int32)
        if mode == "SYMMETRIC":  # ONNX has no such mode
            cells = np.r_[cells, cells[::-1]]
        elif mode == "REFLECTION" and n > 2:
            (cells,) = run_onnx("Pad", [cells, np.array([0, n - 2])], mode="reflect")
        (tiled,) = run_onnx("Tile", [cells, np.array([40])])
        read = tiled[10 * len(cells) - start :][: desc.OutputTensor.Sizes[axis]]
        (x,) = run_onnx("Gather", [x, read], axis=axis)
    return [x]


def cumulative_product(desc, x):
    length, products = x.shape[desc.Axis], []
    for i in range(length):
        taken = np.arange(i, length) if desc.AxisDirection == "DECREASING" else np.arange(i, -1, -1)
        factors = np.take(x, taken[int(desc.HasExclusiveProduct) :], desc.Axis)
        factors = np.insert(factors, 0, 1, desc.Axis)
        products += run_onnx("ReduceProd", [factors, np.array([desc.Axis])])
    return [np.concatenate(products, desc.Axis)]


def sequence(desc):
    end = desc.ValueStart + (desc.OutputTensor.element_count - 0.5) * desc.ValueDelta
    return run_onnx("Range", list(np.array([desc.ValueStart, end, desc.ValueDelta])))


MOVES = {
    "SLICE": lambda desc, x: sliced(x, desc.Offsets, desc.Sizes, desc.Strides),
    "SLICE1": lambda desc, x: window_of(desc, x, desc.OutputTensor.Sizes),
    "SLICE_GRAD": slice_grad,
    "JOIN": lambda desc, *pieces: run_onnx("Concat", pieces, axis=desc.Axis),
    "SPLIT": split,
    "PADDING": padding,
    "DEPTH_TO_SPACE": lambda desc, x: run_onnx("DepthToSpace", [x], blocksize=desc.BlockSize),
    "FILL_VALUE_SEQUENCE": sequence,
}


@pytest.mark.parametrize("name", MOVES)
def test_moves(name):
    for seed in range(16):
        rng = np.random.default_rng(seed)
        is_integer = seed % 4 == 3 and name not in ("DEPTH_TO_SPACE", "FILL_VALUE_SEQUENCE")
        desc = draw_in_type(gv.operator_types()[name], "INT32" if is_integer else "FLOAT32", rng)
        desc = with_random_strides(desc, rng)
        inputs = random_inputs(desc, rng, specials=seed % 2)
        assert_reference_matches(desc, inputs, MOVES[name](desc, *inputs.values()), atol=0)


def test_cumulative_product():
    for seed in range(12):
        rng = np.random.default_rng(seed)
        desc = with_random_strides(gv.CumulativeProductDesc.draw(rng), rng)
        (x,) = random_inputs(desc, rng, specials=seed % 2).values()
        assert_reference_matches(desc, {"InputTensor": x / 2}, cumulative_product(desc, x / 2))
