"""Resampling: answers worked by hand, and the decisions of docs/reference/resampling.md."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gradview as gv
from gradview.core.sampling import random_inputs
from gradview.operators.resampling.fractions import exact_scale, simplest_fraction
from gradview.reference import resample as reference
from support.operators import assert_agrees, line_desc, rngs
from support.tunings import assert_tuned, specialise

nan, inf = np.nan, np.inf


def test_microsofts_example(backend):
    options = {"mode": "nearest", "output_offsets": 0, "device": backend}
    assert gv.resample([[1, 2], [3, 4]], (1, 3), **options).tolist() == [[1, 1, 2]]
    assert gv.resample_grad([[4, 5, 6]], (2, 2), **options).tolist() == [[9, 6], [0, 0]]


def test_gradients_take_the_forward_offsets_unchanged(backend):
    assert gv.resample_grad([1, 2, 3, 4], [2], device=backend).tolist() == [3.25, 6.75]


@pytest.mark.parametrize(
    ("mode", "cells"),
    [("nearest", [0, 0, 1, 1]), ("floor", [0, 0, 0, 1]), ("ceil", [0, 1, 1, 1])],
)
def test_rounding_rules(mode, cells, backend):
    assert gv.resample([0, 1], [4], mode=mode, device=backend).tolist() == cells


def test_ties_go_up(backend):
    assert gv.resample(np.arange(6), [3], mode="nearest", device=backend).tolist() == [1, 3, 5]


def test_surplus_is_cropped_and_shortfall_repeats_the_edge(backend):
    options = {"mode": "nearest", "scales": 2, "device": backend}
    assert gv.resample([1, 2, 3], [3], **options).tolist() == [1, 1, 2]
    assert gv.resample([1, 2], [6], **options).tolist() == [1, 1, 2, 2, 2, 2]
    assert gv.resample_grad([1, 1, 1], [3], **options).tolist() == [2, 1, 0]


def test_batch_and_channel_axes_blend_too(backend):
    x = np.array([0, 4, 8, 12]).reshape(2, 2, 1, 1)
    assert gv.resample(x, (1, 1, 1, 1), device=backend).item() == 6


@pytest.mark.parametrize("special", [nan, inf, -inf])
def test_a_tap_of_weight_zero_is_not_read(special, backend):
    corners = {"input_offsets": 0, "output_offsets": 0, "scales": 2, "device": backend}
    y = gv.resample([1, special, 3], [5], **corners)
    np.testing.assert_array_equal(y, [1, special, special, special, 3])
    dx = gv.resample_grad([1, 2, special, 2, 1], [3], **corners)
    np.testing.assert_array_equal(dx, [2, special, 2])


def test_half_is_summed_in_float32(backend):
    dx = gv.resample_grad(np.ones(4096, np.float16), [1], device=backend)
    assert dx.dtype == np.float16
    assert dx.tolist() == [4096]


def test_a_long_sum_stays_accurate(device):
    dx = gv.resample_grad(np.full(2**17, 0.1, np.float32), [1], device=device)
    assert dx.item() == np.float32(0.1) * 2**17


def test_upsample_2d(backend):
    y = gv.upsample_2d([[[[1, 2], [3, 4]]]], 2, 2, device=backend)
    assert y[0, 0, 0].tolist() == [1, 1.25, 1.75, 2]
    wide = gv.upsample_2d([[[[[1, 2]]], [[[3, 4]]]]], 1, 2, mode="nearest", device=backend)
    assert wide.tolist() == [[[[[1, 1, 2, 2]]], [[[3, 3, 4, 4]]]]]


@pytest.mark.parametrize(
    ("scale", "n", "m", "meant"),
    [
        (0.3, 20, 6, Fraction(3, 10)),
        (1.3, 2, 2, Fraction(13, 10)),
        (1 / 3, 7, 5, Fraction(1, 3)),
        (99991 / 65537, 65537, 99991, Fraction(99991, 65537)),
        (99991 / 65537, 65538, 99992, Fraction(99991, 65537)),
        (1e10, 2, 2, Fraction(10**10)),
    ],
)
def test_the_fraction_behind_a_scale(scale, n, m, meant):
    scale = float(np.float32(scale))
    assert exact_scale(scale, n, m) == meant
    assert reference._meant_scale(scale, n, m) == meant


@settings(max_examples=300)
@given(st.floats(width=32, allow_nan=False, allow_infinity=False))
def test_both_searches_find_the_same_fraction(value):
    fraction = simplest_fraction(value)
    assert fraction == reference._meant(value)
    assert np.float32(float(fraction)) == pytest.approx(value, rel=2**-23, abs=2**-149)


@pytest.mark.parametrize("mode", ["LINEAR", "NEAREST_NEIGHBOR"])
@pytest.mark.parametrize("scale", [1e-45, 1e-20, 1e20, 3e38])
@pytest.mark.parametrize("offset", [0, 1e-45, -1e-20, 3e38])
def test_extreme_scales_and_offsets(mode, scale, offset, device):
    for operator in (gv.Resample1Desc, gv.ResampleGradDesc):
        desc = line_desc(4, 5, scale, offset, 2, mode, operator)
        assert_agrees(desc, random_inputs(desc, np.random.default_rng(0)), device)


@pytest.mark.parametrize("operator", [gv.ResampleGradDesc, gv.ResampleGrad1Desc])
@given(rng=rngs)
def test_adjoint_identity(operator, device, rng):
    desc = operator.draw(rng)
    x = random_inputs(desc.forward(), rng)["InputTensor"]
    dy = random_inputs(desc, rng)["InputGradientTensor"]
    y = gv.run(desc.forward(), {"InputTensor": x}, device=device)["OutputTensor"]
    dx = gv.run(desc, {"InputGradientTensor": dy}, device=device)["OutputGradientTensor"]
    left, right = np.sum(y * dy.astype(float)), np.sum(x.astype(float) * dx)
    assert left == pytest.approx(right, abs=1e-6 * float(np.abs(x).max() * np.abs(dy).sum()))


@pytest.mark.parametrize("operator", [gv.Resample1Desc, gv.ResampleGradDesc])
@pytest.mark.parametrize("data_type", ["FLOAT32", "FLOAT16"])
@pytest.mark.parametrize(
    ("mode", "inputs", "outputs"),
    [
        ("NEAREST_NEIGHBOR", (3, 7, 9, 5), (3, 7, 4, 13)),
        ("LINEAR", (1, 11, 5, 17), (1, 11, 12, 4)),
        ("LINEAR", (1, 3, 6, 1), (1, 3, 6, 9)),
        ("LINEAR", (2, 3, 20, 328), (2, 3, 45, 1100)),
    ],
)
def test_the_kernel_for_large_tensors(
    operator, data_type, mode, inputs, outputs, device, monkeypatch
):
    # A CPU runs one data type with a GPU's work-groups, so that CI sees the barrier at work.
    kind = "gpu" if data_type == "FLOAT16" or device.is_gpu else "cpu"
    specialise(monkeypatch, device, kind)
    desc = operator.between(
        inputs,
        outputs,
        InterpolationMode=mode,
        Scales=[m / n for n, m in zip(inputs, outputs, strict=True)],
        InputPixelOffsets=[0.5] * 4,
        OutputPixelOffsets=[-0.5] * 4,
    ).with_data_type(data_type)
    assert_tuned(desc, device, {"cpu": "resample_serial", "gpu": "resample_tiled"}[kind])


def test_small_tensors_of_any_shape_share_one_kernel(device):
    rng = np.random.default_rng(0)
    descs = [op.draw(rng) for op in (gv.ResampleGradDesc, gv.Resample2Desc) for _ in range(20)]
    assert len({device.compile(desc).kernels for desc in descs}) == 1
