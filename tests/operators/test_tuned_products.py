"""The tiled matrix product under GEMM, convolution and the recurrent layers, on ragged shapes."""

import numpy as np
import pytest

import gradview as gv
from gradview.planning import product
from gradview.planning.product_on_a_gpu import tile_choices
from gradview.planning.product_sums import Product
from gradview.runtime import launch_sequence as script
from support.operators import with_random_strides
from support.tunings import TUNINGS, assert_tuned, insist_on, specialise

both_tunings = pytest.mark.parametrize("kind", TUNINGS)


@pytest.fixture(autouse=True)
def _tiles_however_empty(monkeypatch):
    monkeypatch.setattr(product, "_LEAST_USEFUL_SHARE", 0)


@pytest.mark.parametrize(
    ("kind", "number"),
    [(kind, n) for kind, tuning in TUNINGS.items() for n in range(len(tuning.product_tiles))],
)
@pytest.mark.slow
def test_every_tile(kind, number, device, monkeypatch):
    tile = TUNINGS[kind].product_tiles[number]
    specialise(monkeypatch, device, kind, product_tiles=(tile,))
    if kind == "gpu" and not any(tile_choices(Product(1, 9, 1, 1), device.tuning)):
        pytest.skip("this GPU has too little local memory for the tile")
    insist_on(monkeypatch, "gemm_tiled")
    transforms = ["NONE", "TRANSPOSE"]
    desc = gv.GemmDesc.of_sizes(
        tile.rows + 3,
        3 * tile.depth + 5,
        tile.columns + 7,
        (2, 1) if number % 3 else (),
        TransA=transforms[number % 2],
        TransB=transforms[number // 2 % 2],
    )
    assert_tuned(desc, device, "gemm_tiled")


@both_tunings
def test_gemm_with_everything(kind, device, monkeypatch):
    specialise(monkeypatch, device, kind)
    fields = {"Alpha": 0.3, "Beta": -2, "FusedActivation": {"Type": "ELU", "Alpha": 0.5}}
    desc = gv.GemmDesc.of_sizes(37, 41, 70, (2, 3), CTensor=(2, 3, 37, 70), **fields)
    desc = with_random_strides(desc.with_data_type("FLOAT16"), np.random.default_rng(0))
    assert_tuned(desc, device, "gemm_tiled")


PADDED = {"StartPadding": (1, 2), "EndPadding": (1, 0)}
CONVOLUTIONS = {
    "a run per tap": ((2, 19, 9, 11), (21, 19, 3, 3), {"has_bias": True, **PADDED}),
    "few channels, flipped": (
        (3, 6, 12, 9),
        (10, 3, 2, 3),
        {"GroupCount": 2, "Mode": "CONVOLUTION", "Strides": (2, 1), "OutputPadding": (0, 1)},
    ),
    "backward in 3D": (
        (1, 26, 3, 4, 5),
        (26, 5, 2, 3, 2),
        {"Direction": "BACKWARD", "GroupCount": 2, "Strides": (1, 2, 3), "Dilations": (2, 1, 1)},
    ),
    "1×1, fused": ((2, 40, 70), (9, 40, 1), {"FusedActivation": {"Type": "RELU"}}),
}


@both_tunings
@pytest.mark.parametrize("name", CONVOLUTIONS)
@pytest.mark.slow
def test_convolution(name, kind, device, monkeypatch):
    specialise(monkeypatch, device, kind)
    monkeypatch.setattr("gradview.operators.convolution.plan.serial_plan", lambda *_: None)
    insist_on(monkeypatch, "convolution_tiled")
    x, w, fields = CONVOLUTIONS[name]
    assert_tuned(gv.ConvolutionDesc.of_sizes(x, w, **fields), device, "convolution_tiled")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "operator", "fields"),
    [
        ("gpu", gv.LstmDesc, {"Direction": "BIDIRECTIONAL", "UseClipThreshold": True}),
        ("cpu", gv.LstmDesc, {"CoupleInputForget": True, "SequenceLengthsTensor": None}),
        ("gpu", gv.GruDesc, {"Direction": "BACKWARD"}),
        ("cpu", gv.GruDesc, {"LinearBeforeReset": True, "Direction": "BIDIRECTIONAL"}),
        ("cpu", gv.RnnDesc, {"OutputSequenceTensor": None, "HiddenInitTensor": None}),
    ],
)
def test_recurrent_layers(kind, operator, fields, device, monkeypatch):
    specialise(monkeypatch, device, kind)
    desc = operator.of_sizes(23, 35, 5, 9, **fields)
    chunks = [launch.kernel.name for launch in desc._plan(device.tuning)].count(
        "recurrent_project_tiled"
    )
    assert chunks > 1
    assert_tuned(desc, device, "recurrent_step_tiled")


def test_a_long_recurrent_layer_shares_its_kernel_objects(device, monkeypatch):
    specialise(monkeypatch, device, "gpu" if device.is_gpu else "cpu")
    desc = gv.GruDesc.of_sizes(300, 2, 3, 4)
    assert len(desc._plan(device.tuning)) > script._MOST_KERNEL_OBJECTS
    assert_tuned(desc, device, "recurrent_step_tiled")
