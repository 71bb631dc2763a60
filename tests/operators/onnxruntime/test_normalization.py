"""The references of the normalisations against onnxruntime."""

import numpy as np
import pytest

import gradview as gv
from gradview.core.sampling import random_inputs
from support.onnx_oracle import assert_reference_matches, run_onnx
from support.operators import with_random_strides

every_seed = pytest.mark.parametrize("seed", range(16))


def drawn(operator, seed):
    rng = np.random.default_rng(seed)
    desc = with_random_strides(operator.draw(rng), rng)
    return desc, random_inputs(desc, rng)


def fused(desc, y):
    if (activation := desc.FusedActivation) is None:
        return [y]
    if activation.Type == "ACTIVATION_RELU":
        return run_onnx("Relu", [y])
    return run_onnx("Elu", [y], alpha=activation.Alpha)


@every_seed
def test_batch_normalization(seed):
    """ONNX broadcasts only per channel, so every cell becomes a channel."""
    desc, inputs = drawn(gv.BatchNormalizationDesc, seed)
    x, mean, variance, scale, bias = (a.ravel() for a in np.broadcast_arrays(*inputs.values()))
    arrays = [x[None], scale, bias, mean, variance]
    (y,) = run_onnx("BatchNormalization", arrays, epsilon=desc.Epsilon)
    assert_reference_matches(desc, inputs, fused(desc, y))


@every_seed
def test_mean_variance_normalization(seed):
    desc, inputs = drawn(gv.MeanVarianceNormalization1Desc, seed)
    x = inputs["InputTensor"].astype(np.float64)
    if desc.NormalizeVariance:
        # LayerNormalization takes the trailing axes, so the reduced ones go last.
        order = sorted(range(x.ndim), key=lambda axis: axis in desc.Axes)
        moved, first = x.transpose(order), x.ndim - len(desc.Axes)
        arrays = [moved, np.ones(moved.shape[first:])]
        (y,) = run_onnx("LayerNormalization", arrays, axis=first, epsilon=desc.Epsilon)
        y = y.transpose(np.argsort(order))
    else:
        (y,) = run_onnx("Sub", [x, *run_onnx("ReduceMean", [x, np.array(desc.Axes, np.int64)])])
    y = y * inputs.get("ScaleTensor", 1) + inputs.get("BiasTensor", 0)
    assert_reference_matches(desc, inputs, fused(desc, y.astype(np.float32)))
