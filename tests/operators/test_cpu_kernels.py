"""The kernels that only a CPU gets, on small and ragged shapes."""

import numpy as np
import pytest

import gradview as gv
from gradview.bench import jobs
from gradview.core.activation import fusable_operators
from gradview.core.sampling import random_inputs
from gradview.core.tuning import expecting
from gradview.operators.convolution import plan_serial
from support.operators import assert_agrees, with_random_strides
from support.tunings import TUNINGS, assert_tuned, specialise

pytestmark = pytest.mark.slow

PADDED = {"StartPadding": (1, 2), "EndPadding": (2, 0)}
BACKWARD = {"Direction": "BACKWARD"}
ALONG_THE_OUTPUT = {
    "ragged channels": ((2, 19, 9, 21), (23, 19, 3, 3), {"has_bias": True, **PADDED}),
    "several tiles": (
        (1, 2, 13, 333),
        (5, 2, 5, 4),
        {"FusedActivation": {"Type": "RELU"}, **PADDED},
    ),
    "depthwise, strided": ((2, 3, 21, 40), (3, 1, 3, 3), {"GroupCount": 3, "Strides": (3, 2)}),
    "backward with empty phases": (
        (2, 6, 5, 9),
        (6, 7, 2, 3),
        {"GroupCount": 2, "Strides": (3, 2), "OutputPadding": (1, 1), **BACKWARD},
    ),
    "1D, flipped": ((2, 5, 70), (5, 2, 4), {"Mode": "CONVOLUTION", "Dilations": (3,), **BACKWARD}),
}
ALONG_THE_FILTER = {
    "padded": ((5, 3, 12, 19), (7, 3, 12, 19), {"has_bias": True, **PADDED}),
    "several tiles": ((2, 2, 12, 171), (3, 2, 11, 170), {"FusedActivation": {"Type": "RELU"}}),
    "dilated, flipped": (
        (2, 4, 14, 23),
        (2, 2, 7, 11),
        {"GroupCount": 2, "Dilations": (2, 2), "Mode": "CONVOLUTION", **PADDED},
    ),
}


@pytest.fixture
def cpu(device, monkeypatch):
    specialise(monkeypatch, device, "cpu", converts_halves=device.tuning.converts_halves)
    monkeypatch.setattr(plan_serial, "_LEAST_SHARE", 0)
    return device


@pytest.mark.parametrize(
    ("kernel", "case"),
    [
        *(pytest.param("convolution_serial", c, id=n) for n, c in ALONG_THE_OUTPUT.items()),
        *(pytest.param("convolution_dots", c, id=f"{n} dots") for n, c in ALONG_THE_FILTER.items()),
    ],
)
def test_convolution(kernel, case, cpu):
    x, w, fields = case
    desc = gv.ConvolutionDesc.of_sizes(x, w, **fields)
    if "Mode" in fields:
        desc = with_random_strides(desc.with_data_type("FLOAT16"), np.random.default_rng(0))
    assert_tuned(desc, cpu, kernel)


def test_an_infinite_weight_never_meets_a_patch_s_border(cpu):
    desc = gv.ConvolutionDesc.of_sizes((1, 1, 3), (1, 1, 2), **BACKWARD)
    assert [kernel.name for kernel in cpu.compile(desc).kernels] == ["convolution_serial"]
    inputs = {"InputTensor": [[[1, 2, 3]]], "FilterTensor": [[[10, np.inf]]]}
    y = gv.run(desc, inputs, device=cpu)["OutputTensor"]
    assert y.ravel().tolist() == [10, np.inf, np.inf, np.inf]


def test_a_pointwise_cell_has_the_same_bits_wherever_it_lies(cpu):
    desc = gv.ActivationSigmoidDesc.of_sizes(3, 701)
    assert_tuned(desc, cpu, "pointwise_whole_groups", "pointwise_last_cells")
    x = np.tile(np.random.default_rng(0).normal(size=701), (3, 1))
    y = gv.run(desc, {"InputTensor": x}, device=cpu)["OutputTensor"]
    assert np.array_equal(y[0], y[2])


@pytest.mark.parametrize("mode", ["CONSTANT", "EDGE", "REFLECTION", "SYMMETRIC", "WRAP"])
def test_padding_by_rows(mode, cpu):
    pads = {"StartPadding": (1, 0, 270), "EndPadding": (2, 1, 9), "PaddingValue": 7}
    desc = gv.Padding1Desc.create(InputTensor=(2, 3, 300), PaddingMode=mode, **pads)
    assert_tuned(desc, cpu, "pad_rows")
    assert_tuned(with_random_strides(desc, np.random.default_rng(0)), cpu, "pad_rows")


@pytest.mark.parametrize("step", [1, -1, 2])
def test_copying_by_rows(step, cpu):
    window = {"InputWindowOffsets": (1, 3), "InputWindowSizes": (3, 590)}
    desc = gv.Slice1Desc.create(InputTensor=(4, 600), InputWindowStrides=(-1, step), **window)
    assert_tuned(desc, cpu, "copy_rows")


def test_small_work_is_tuned_only_for_many_runs():
    desc = gv.ConvolutionDesc.of_sizes((4, 12, 24, 24), (12, 12, 3, 3))

    def first_kernel(runs):
        with expecting(runs):
            return desc._plan(TUNINGS["cpu"])[0].kernel.name

    assert [first_kernel(1), first_kernel(1000)] == ["convolution", "convolution_serial"]


@pytest.mark.parametrize(
    ("operator", "kernel"),
    [
        (gv.MaxPoolingDesc, "max_pooling_serial"),
        (gv.MaxPoolingGradDesc, "max_pooling_serial"),
        (gv.AveragePoolingGradDesc, "average_pooling_grad_serial"),
    ],
)
@pytest.mark.parametrize(
    ("stride", "data_type"), [(1, "FLOAT32"), (2, "FLOAT32"), (4, "FLOAT32"), (2, "FLOAT16")]
)
def test_pooling_by_planes(operator, kernel, stride, data_type, cpu):
    desc = operator.of_sizes((2, 2, 7, 75), (3, 3), Strides=(2, stride), **PADDED)
    desc = desc.with_data_type(data_type)
    assert_tuned(desc, cpu, kernel)
    # Ties, also with the padding's stand-ins.
    inputs = random_inputs(desc, np.random.default_rng(0))
    if "InputTensor" in inputs:
        inputs["InputTensor"] = np.where(inputs["InputTensor"] > 1, 1, -np.inf)
    assert_agrees(desc, inputs, cpu)


@pytest.mark.parametrize(
    ("members", "data_type"), [(37, "FLOAT32"), (1000, "FLOAT16"), (5003, "FLOAT32")]
)
def test_softmax_by_rows(members, data_type, cpu):
    desc = gv.ActivationSoftmaxDesc.of_sizes(6, members).with_data_type(data_type)
    assert_tuned(desc, cpu, "softmax_serial")
    x = random_inputs(desc, np.random.default_rng(0))["InputTensor"]
    x[0, 3], x[1, -1], x[2], x[3, 1:], x[4, -2] = np.nan, np.inf, -np.inf, -np.inf, np.nan
    assert_agrees(desc, {"InputTensor": x}, cpu)


def test_broadcasting_along_rows(cpu):
    assert_tuned(jobs.bias_addition((2, 3, 16, 24)).desc, cpu, "pointwise_along_rows")


def test_every_float16_is_read_and_every_tie_between_two_is_rounded(cpu):
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    finite = np.sort(halves[np.isfinite(halves)]).astype(np.float32)
    ties = np.append((finite[1:] + finite[:-1]) / 2, np.float32([65520, -65520]))
    floats = np.concatenate([ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf)])
    for x, to in ((halves, "FLOAT32"), (floats, "FLOAT16")):
        desc = gv.CastDesc(
            InputTensor=gv.TensorDesc.packed(x.shape, x.dtype.name.upper()),
            OutputTensor=gv.TensorDesc.packed(x.shape, to),
        )
        with np.errstate(over="ignore"):
            expected = x.astype(to.lower())
        np.testing.assert_array_equal(
            gv.run(desc, {"InputTensor": x}, device=cpu)["OutputTensor"], expected
        )


def test_a_vector_times_a_wide_matrix(cpu):
    assert_tuned(gv.GemmDesc.of_sizes(2, 70, 1101), cpu, "gemm_tiled")


@pytest.mark.one_device
@pytest.mark.parametrize("name", fusable_operators())
def test_every_activation_fuses_on_vectors(name, device, monkeypatch):
    specialise(monkeypatch, device, "gpu" if device.is_gpu else "cpu")
    fused = {"Type": name, **fusable_operators()[name].settings[0]}
    if name == "ELEMENT_WISE_CLIP":
        desc = gv.GemmDesc.of_sizes(16, 8, 32, FusedActivation=fused)
    else:
        desc = gv.BatchNormalizationDesc.of_sizes((2, 3, 16), (1, 3, 1), FusedActivation=fused)
    assert_tuned(desc, device)


@pytest.mark.parametrize("operator", [gv.CumulativeSummationDesc, gv.CumulativeProductDesc])
@pytest.mark.parametrize("is_backwards_and_exclusive", [False, True])
def test_running_along_whole_lines(operator, is_backwards_and_exclusive, cpu):
    desc = operator.of_sizes((4, 1003), 1, *[is_backwards_and_exclusive] * 2)
    assert_tuned(desc, cpu, "scan_serial")
    # These products leave a float's range and come back, in small steps and in large ones.
    there_and_back = np.repeat([1, -1, -1, 1, 0], [250, 250, 250, 250, 3])
    x = np.float32([[1.5], [3], [50], [1e20]]) ** there_and_back.astype(np.float32)
    assert_agrees(desc, {"InputTensor": x}, cpu)


def test_the_last_of_equal_indices_wins_in_order(cpu):
    tensors = {"InputTensor": (3, 4, 2), "IndicesTensor": (3, 9, 2), "UpdatesTensor": (3, 9, 2)}
    assert_tuned(gv.ScatterElementsDesc.create(**tensors, Axis=1), cpu, "scatter_serial")


def test_unfolding_by_rows(cpu):
    desc = gv.UnfoldDesc.of_sizes((2, 3, 7, 19), (2, 3), Strides=(1, 2), Dilations=(2, 1), **PADDED)
    assert_tuned(desc, cpu, "unfold_rows")
    assert_tuned(with_random_strides(desc.with_data_type("FLOAT16"), np.random.default_rng(0)), cpu)
