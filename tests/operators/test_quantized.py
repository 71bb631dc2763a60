"""Ties, saturation, exact long sums, and the rules of quantised operators."""

from dataclasses import replace

import numpy as np
import pytest

import gradview as gv
from gradview.core.sampling import random_inputs
from gradview.core.value import Value, apply
from support.operators import assert_agrees, run_poisoned, with_random_strides
from support.quantized import realistic_inputs
from support.tunings import specialise

Quantize, Dynamic = gv.ElementWiseQuantizeLinearDesc, gv.DynamicQuantizeLinearDesc
Product, Convolution = gv.QuantizedLinearMatrixMultiplyDesc, gv.QuantizedLinearConvolutionDesc
APART = {"has_zero_point": True, "varies": True}


def quantizing(x, scale, zero_point=None):
    sizes, is_signed = np.shape(x), zero_point is None
    desc = Quantize.coded_as(sizes, "INT8" if is_signed else "UINT8", not is_signed)
    given = {"InputTensor": x, "ScaleTensor": scale, "ZeroPointTensor": zero_point}
    return desc, {name: np.broadcast_to(given[name], sizes) for name in desc.inputs}


def result(desc, inputs, device):
    return gv.run(desc, inputs, device=device)["OutputTensor"].tolist()


def test_every_exact_tie_goes_to_the_even_side(backend):
    """With scales whose reciprocals are not exact, too."""
    halves, scales = np.arange(-128, 127) + 0.5, np.arange(1, 200)[:, None]
    found = result(*quantizing(halves * scales, scales), backend)
    assert found == [np.rint(halves).tolist()] * len(scales)


def test_the_zero_point_is_added_after_rounding(backend):
    assert result(*quantizing([1, 3, 5], 2, 7), backend) == [7, 9, 9]


def test_results_saturate_and_nan_gives_the_zero_point(backend):
    x = [1000, -1000, 3e38, np.inf, -np.inf, np.nan, 1, 0]
    found = result(*quantizing(x, [2, 2, 1e-9, 2, 2, 2, 0, 0], 100), backend)
    assert found == [255, 0, 255, 255, 0, 100, 255, 100]


@pytest.mark.parametrize(
    ("x", "scale", "accepted"),
    [(2.5, 1, [2]), (0.25, 0.1, [1, 2, 3]), (0.2501, 0.1, [3]), (12.75, 0.1, [127])],
)
def test_only_a_cell_that_rounding_can_tip_may_be_off_by_one(x, scale, accepted):
    desc, inputs = quantizing([x], scale)
    verdicts = {y: gv.compare(desc, inputs, {"OutputTensor": [y]}) for y in (*range(5), 126, 127)}
    passing = [y for y, verdict in verdicts.items() if verdict["OutputTensor"]]
    assert passing == accepted


def test_a_difference_of_32_bit_integers_does_not_wrap(backend):
    desc = gv.ElementWiseDequantizeLinearDesc.coded_as((2,), "INT32")
    low, high = -(2**31), 2**31 - 1
    inputs = {
        "InputTensor": [low, high],
        "ScaleTensor": [1, 1],
        "ZeroPointTensor": [high, high - 1],
    }
    assert result(desc, inputs, backend) == [-(2**32), 1]


@pytest.mark.parametrize(
    ("x", "data_type", "y", "scale", "zero_point"),
    [
        # In exact arithmetic two of these are ties, which the stored scale and float32 decide.
        ([0, 2, -3, -2.5, 1.34, 0.5], "UINT8", [153, 255, 0, 26, 221, 179], 5 / 255, 153),
        ([51, 255, np.nan], "INT8", [-77, 127, -128], 1, -128),
        ([0, 0], "UINT8", [0, 0], 1, 0),
        ([-3e38, 2.1e38], "UINT8", [0, 255], 2e36, 150),
    ],
)
def test_dynamic_quantizing(x, data_type, y, scale, zero_point, backend):
    found = gv.run(Dynamic.of_sizes((len(x),), data_type), {"InputTensor": x}, device=backend)
    assert [each.tolist() for each in found.values()] == [y, [pytest.approx(scale)], [zero_point]]


@pytest.mark.parametrize("kind", [None, "cpu", "gpu"])
def test_a_long_sum_is_exact_and_wraps_round(kind, device, monkeypatch):
    """Its terms are odd and as large as can be, so a float would lose them."""
    if kind:
        specialise(monkeypatch, device, kind)
    else:
        monkeypatch.setattr(device, "tuning", replace(device.tuning, specialise_from=2**40))
    desc = gv.MatrixMultiplyIntegerDesc.like(gv.GemmDesc.of_sizes(8, 33_101, 16), data_type="UINT8")
    assert (device.compile(desc).kernels[0].name == "quantized_tiled") == bool(kind)
    inputs = {name: np.full(tensor.Sizes, 255) for name, tensor in desc.inputs.items()}
    assert result(desc, inputs, device) == [[33_101 * 255**2 - 2**32] * 16] * 8


_LAYER = gv.ConvolutionDesc.of_sizes(
    (2, 26, 7, 9), (14, 13, 3, 2), True, GroupCount=2, StartPadding=1, Strides=(2, 1)
)
_DEPTHWISE = gv.ConvolutionDesc.of_sizes((1, 3, 4, 4), (3, 1, 2, 2), GroupCount=3, EndPadding=1)
_WINDOWS = gv.AveragePooling1Desc.of_sizes((1, 2, 9, 37), (3, 2), StartPadding=1, Dilations=(1, 2))
_PRODUCT = gv.GemmDesc.of_sizes(35, 300, 70, (2,))
LARGE = {
    "product": lambda: Product.like(_PRODUCT, **APART),
    "to floats": lambda: gv.MatrixMultiplyIntegerToFloatDesc.like(
        _PRODUCT, **APART, BiasTensor=(2, 35, 70)
    ).with_data_type("FLOAT16"),
    "convolution": lambda: Convolution.like(_LAYER, **APART, data_type="UINT8"),
    "depthwise": lambda: Convolution.like(_DEPTHWISE, **APART),
    "pooling": lambda: gv.QuantizedLinearAveragePoolingDesc.like(_WINDOWS, **APART),
    "dynamic": lambda: Dynamic.of_sizes((40, 512)),
}


@pytest.mark.parametrize(
    "kind", [pytest.param(kind, marks=pytest.mark.slow) for kind in ("cpu", "gpu")] + [None]
)
@pytest.mark.parametrize("case", LARGE)
def test_bytes_of_every_size(case, kind, device, monkeypatch):
    if kind:
        specialise(monkeypatch, device, kind)
    desc = LARGE[case]()
    desc = desc if case == "dynamic" else with_random_strides(desc, np.random.default_rng(1))
    inputs = realistic_inputs(desc)
    assert_agrees(desc, inputs, device)
    assert len(np.unique(run_poisoned(desc, inputs, device)["OutputTensor"])) > 10


@pytest.mark.parametrize("data_type", ["UINT16", "INT32"])
def test_a_product_of_wider_integers_does_not_wrap(data_type, backend):
    desc = gv.MatrixMultiplyIntegerToFloatDesc.like(
        gv.GemmDesc.of_sizes(3, 40, 5, (2,)), data_type=data_type, **APART
    ).replace(AZeroPointTensor=None)
    inputs = random_inputs(desc, np.random.default_rng(0), specials=True, spread=1e4)
    assert_agrees(desc, inputs, backend)
    assert np.abs(result(desc, inputs, backend)).max() > 2**32


def test_padding_stands_for_zero(backend):
    sample = gv.ConvolutionIntegerDesc.samples()[2]
    assert result(sample.desc, sample.inputs, backend)[0][0][:2] == [[4, 6, 6, 4], [6, 9, 9, 6]]


def test_a_mean_on_a_tie_goes_to_the_even_side(backend):
    desc = gv.QuantizedLinearAveragePoolingDesc.like(
        gv.AveragePooling1Desc.of_sizes((1, 1, 3, 6), (1, 6))
    )
    x = np.repeat([[0, 1], [1, 2], [2, 3]], 3, axis=1)[None, None]
    inputs = {"InputTensor": x, "InputScaleTensor": [3], "OutputScaleTensor": [3]}
    assert result(desc, inputs, backend) == [[[[0], [2], [2]]]]


def test_an_output_takes_its_zero_points_type():
    x, zero_point = Value.given((3,), "FLOAT32"), Value.given((3,), "INT8")
    assert apply(Quantize, x, x, zero_point).data_type == "INT8"
    assert apply(Quantize, x, x).data_type == "UINT8"


def tensor(data_type, *sizes):
    return {"DataType": data_type, "Sizes": sizes}


_SMALL = Product.like(gv.GemmDesc.of_sizes(3, 4, 5), **APART)
_BLOCKS = gv.DequantizeDesc.of_sizes((4, 6), (2, 2))
_TO_FLOAT = gv.MatrixMultiplyIntegerToFloatDesc.samples()[0].desc


@pytest.mark.parametrize(
    ("desc", "changes", "message"),
    [
        (_BLOCKS, {"InputTensor": tensor("INT4", 4, 6)}, "InputTensor.DataType: INT4 packs two"),
        (_BLOCKS, {"InputTensor": tensor("INT8", 4, 7)}, "must divide InputTensor's 4×7 evenly"),
        (_BLOCKS, {"QuantizationType": "NONE"}, "QuantizationType: must be SCALE for 1 tensor"),
        (_SMALL, {"BZeroPointTensor": tensor("UINT8", 1)}, "must be INT8 like BTensor"),
        (_SMALL, {"AScaleTensor": tensor("FLOAT32", 1, 3)}, "or be 3×1 for one per row, got 1×3"),
        (_SMALL, {"BTensor": tensor("INT8", 5, 5)}, "BTensor.Sizes: must be 4×5"),
        (_TO_FLOAT, {"BiasTensor": tensor("FLOAT32", 1, 5)}, "BiasTensor.Sizes: must be 3×5"),
        (_TO_FLOAT, {"ATensor": tensor("INT8", 4)}, "ATensor.Sizes: a matrix product takes rank"),
        (_TO_FLOAT, {"ATensor": tensor("INT16", 3, 4)}, "BTensor.DataType: must be INT16 like"),
        (quantizing([1], 1)[0], {"ScaleTensor": tensor("FLOAT16", 1)}, "must be FLOAT32 for"),
    ],
)
def test_a_broken_rule_is_named(desc, changes, message):
    with pytest.raises(gv.DescriptorError, match=message):
        desc.replace(**changes)
