"""One large term and many equal small ones. Each addition rounds the same way, so the errors of a
plain sum add up, and only sums made in short blocks stay within the tolerance.
"""

import numpy as np
import pytest

import gradview as gv
from gradview.bench import jobs
from gradview.planning import product
from support.operators import assert_agrees
from support.tunings import TUNINGS, specialise

LINES = 64


@pytest.fixture(params=["plain", *TUNINGS])
def planned(request, device, monkeypatch):
    if request.param in TUNINGS:
        specialise(monkeypatch, device, request.param)
        monkeypatch.setattr(product, "_LEAST_USEFUL_SHARE", 0)
    return device


def lopsided(length):
    lines = np.repeat(np.linspace(0.1, 0.9, LINES, dtype=np.float32)[:, None], length, axis=1)
    lines[:, 0] = 2**16
    return lines


@pytest.mark.parametrize("length", [32, 3000])
def test_a_plain_sum_would_fail(length):
    desc, x = gv.ReduceDesc.of_sizes("SUM", (LINES, length), [1]), lopsided(length)
    plain = {"OutputTensor": np.cumsum(x, axis=1)[:, -1:]}
    assert not gv.compare(desc, {"InputTensor": x}, plain)["OutputTensor"].passed


@pytest.mark.parametrize("length", [32, 3000])
def test_reduction(length, planned):
    desc = gv.ReduceDesc.of_sizes("SUM", (length, LINES), [0])
    assert_agrees(desc, {"InputTensor": lopsided(length).T}, planned)


@pytest.mark.parametrize("length", [64, 20_000])
def test_gemm(length, planned):
    inputs = {"ATensor": lopsided(length), "BTensor": np.ones((length, 8))}
    assert_agrees(gv.GemmDesc.of_sizes(LINES, length, 8), inputs, planned)


@pytest.mark.parametrize("taps", [17, 32])
def test_resampling(taps, planned):
    desc = jobs.resampling("RESAMPLE_GRAD", (), (LINES, 1), (LINES, taps), "nearest").desc
    assert_agrees(desc, {"InputGradientTensor": lopsided(taps)}, planned)


def test_a_convolution_whose_cells_have_few_of_its_taps(planned):
    desc = gv.ConvolutionDesc.of_sizes((1, 1, 150), (1, LINES, 2048), Direction="BACKWARD")
    x = np.ones((1, 1, 150))
    x[..., -1] = 2**16
    w = np.repeat(lopsided(2)[None, :, 1:], 2048, axis=2)
    assert_agrees(desc, {"InputTensor": x, "FilterTensor": w}, planned)


def test_a_recurrent_layers_inputs(planned):
    fields = dict.fromkeys(["BiasTensor", "HiddenInitTensor", "SequenceLengthsTensor"])
    desc = gv.RnnDesc.of_sizes(1, LINES, 64, 1, ActivationDescs=[{"Type": "IDENTITY"}], **fields)
    inputs = {"InputTensor": lopsided(64).ravel(), "WeightTensor": np.ones(64)}
    assert_agrees(desc, inputs | {"RecurrenceTensor": [0]}, planned)
