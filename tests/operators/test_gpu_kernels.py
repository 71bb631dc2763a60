"""A GPU's own kernels on ragged shapes. A CPU runs them too, with their barriers."""

from dataclasses import replace

import numpy as np
import pytest

import gradview as gv
from gradview.bench import jobs, moving_cases
from gradview.core.launch import Scratch
from gradview.core.tuning import MATRIX_TILES, expecting, gpu_tuning
from gradview.planning import product
from gradview.runtime.matrix_units import has_matrix_units
from support.operators import with_random_strides
from support.tunings import assert_tuned, insist_on, specialise, with_matrix_units

H100 = replace(gpu_tuning(132, 48 * 2**10, 1024), matrix_tiles=MATRIX_TILES)
PADDED = {"StartPadding": (1, 2), "EndPadding": (1, 0)}
BACKWARD = {"Direction": "BACKWARD"}
convolution = gv.ConvolutionDesc.of_sizes


def gemm(*sizes, a="NONE", b="NONE", **fields):
    return gv.GemmDesc.of_sizes(*sizes, TransA=a, TransB=b, **fields)


def half(desc):
    return desc.with_data_type("FLOAT16")


@pytest.fixture
def gpu(device, monkeypatch):
    monkeypatch.setattr(product, "_LEAST_USEFUL_SHARE", 0)
    specialise(monkeypatch, device, "gpu")
    return device


def quick(*values):
    return pytest.param(*values, marks=pytest.mark.quick)


DIRECT = [
    quick(convolution((2, 5, 9, 11), (5, 1, 3, 3), GroupCount=5, has_bias=True, **PADDED)),
    convolution((1, 2, 12, 13), (2, 1, 7, 7), GroupCount=2, Strides=(2, 1), **PADDED),
    convolution((3, 37, 9, 8), (19, 37, 3, 3), FusedActivation={"Type": "RELU"}, **PADDED),
    half(convolution((1, 32, 9, 40), (3, 32, 3, 3), Mode="CONVOLUTION", Dilations=(2, 3))),
    convolution((2, 6, 5, 7), (6, 5, 3, 4), Strides=(2, 3), OutputPadding=(1, 0), **BACKWARD),
    convolution((2, 6, 70), (4, 3, 5), GroupCount=2, Strides=(3,)),
]


@pytest.mark.slow
@pytest.mark.parametrize("desc", DIRECT)
def test_direct_convolution(desc, gpu, monkeypatch):
    insist_on(monkeypatch, "convolution_direct", pick=-1)
    assert_tuned(desc, gpu, "convolution_direct")


@pytest.mark.parametrize("kernel", ["convolution_direct", "convolution_tiled"])
def test_an_infinite_weight_leaves_cells_without_its_term_alone(kernel, gpu, monkeypatch):
    insist_on(monkeypatch, kernel)
    desc = convolution((1, 1, 3), (1, 1, 2), Strides=(2,), **BACKWARD)
    inputs = {"InputTensor": [[[1, 2, 3]]], "FilterTensor": [[[10, np.inf]]]}
    y = gv.run(desc, inputs, device=gpu)["OutputTensor"]
    assert y.ravel().tolist() == [10, np.inf, 20, np.inf, 30, np.inf]


def test_no_loop_is_unrolled_by_three():
    """NVIDIA's compiler then read past the input, and the GPU had to be reset."""
    for channels in range(1, 40):
        with expecting(10**5):
            (launch, *_) = jobs.convolution(1, channels, 3, 1000, 3).desc._plan(H100)
        assert "CHANNELS_UNROLLED 3" not in launch.kernel.source
        assert launch.kernel.name == "convolution_direct"


IN_PARTS = [
    quick(gemm(3, 700, 37, CTensor=(3, 37), Alpha=0.5, Beta=2), "gemm_thin"),
    (gemm(45, 900, 1, (2, 1)), "gemm_thin"),
    (half(gemm(7, 1100, 21, b="TRANSPOSE")), "gemm_thin"),
    (gemm(21, 1003, 35, a="TRANSPOSE", FusedActivation={"Type": "TANH"}), "gemm_tiled"),
    (jobs.weight_gradient(3, 5, 18, 21, 3, 2).desc, "convolution_tiled"),
    (jobs.weight_gradient(2, 4, 2, 30, 3, 1).desc, "convolution_thin"),
]


@pytest.mark.slow
@pytest.mark.parametrize(("desc", "kernel"), IN_PARTS)
def test_long_sums_in_parts(desc, kernel, gpu, monkeypatch):
    insist_on(monkeypatch, kernel, "product_parts", pick=-1)
    assert_tuned(desc, gpu, kernel, "product_parts")


ON_MATRIX_UNITS = [
    (gemm(24, 136, 40), 7, ["gemm_matrix_units"]),
    (gemm(70, 131, 67, a="TRANSPOSE", b="TRANSPOSE"), 5, ["gemm_matrix_units", "in_eights"]),
    (convolution((2, 46, 7, 9), (30, 46, 3, 3), **PADDED), 7, ["convolution_matrix_units"]),
]


@pytest.mark.slow
@pytest.mark.parametrize(("desc", "tile", "kernels"), ON_MATRIX_UNITS)
def test_matrix_units(desc, tile, kernels, gpu, monkeypatch):
    with_matrix_units(monkeypatch, gpu, MATRIX_TILES[tile : tile + 1])
    monkeypatch.setattr(gpu, "_trusts_matrix_units", True)
    insist_on(monkeypatch, *kernels)
    assert_tuned(half(desc), gpu, *kernels)


@pytest.mark.parametrize("tile", MATRIX_TILES, ids=str)
@pytest.mark.parametrize("terms", [64, 4096, 20000])
def test_real_matrix_units_keep_the_tolerance_on_terms_of_one_sign(tile, terms, gpu, monkeypatch):
    """Their errors all lean one way, so this is their hardest case."""
    if not has_matrix_units(gpu._handle):
        pytest.skip("this device has no matrix units")
    with_matrix_units(monkeypatch, gpu, (tile,))
    insist_on(monkeypatch, "gemm_matrix_units")
    desc, rng = half(gemm(tile.rows + 8, terms, 264)), np.random.default_rng(terms)
    inputs = {n: rng.uniform(0.5, 1, t.Sizes).astype(np.float16) for n, t in desc.inputs.items()}
    assert gpu.compile(desc).kernels[0].name == "gemm_matrix_units"
    assert all(gv.compare(desc, inputs, gv.run(desc, inputs, device=gpu)).values())


WRONG_SUMS = """
#define AWAIT_COPIES(left)
#define start_copy(target, source, is_there)
#define close_copies()
#define load_squares(line, transposes) (uint4)0
#define multiply_squares(rows, columns, sums) (float4)1
"""


@pytest.mark.slow
@pytest.mark.one_device
@pytest.mark.parametrize("text", ["not OpenCL", WRONG_SUMS], ids=["unbuilt", "wrong"])
def test_matrix_units_that_fail_their_trial_are_not_used(text, gpu, monkeypatch):
    with_matrix_units(monkeypatch, gpu, MATRIX_TILES[-1:], text)
    monkeypatch.setattr(gpu, "_trusts_matrix_units", False)
    desc = half(gemm(128, 512, 256))
    assert [launch.kernel.name for launch in desc._plan(gpu.tuning)] == ["gemm_matrix_units"]
    assert_tuned(desc, gpu, "gemm_tiled")
    assert gpu.tuning.matrix_tiles == ()


@pytest.mark.parametrize(
    ("job", "kernel"),
    [
        (jobs.gemm(1, 4096, 4096), "gemm_thin"),
        (jobs.gemm(8192, 8192, 1), "gemm_thin"),
        (jobs.gemm(2560, 2560, 2560).in_type("FLOAT16"), "gemm_matrix_units"),
        (jobs.gemm(2561, 2559, 2563).in_type("FLOAT16"), "gemm_matrix_units"),
        (jobs.convolution(1, 64, 64, 360, 3).in_type("FLOAT16"), "convolution_matrix_units"),
        (jobs.depthwise(32, 144, 56, 3, 1), "convolution_direct"),
        (jobs.weight_gradient(16, 64, 64, 96, 3, 1), "product_parts"),
    ],
)
def test_what_an_h100_takes(job, kernel):
    launches = job.desc._plan(H100)
    assert kernel in [launch.kernel.name for launch in launches]
    scratch = {each for launch in launches for each in launch.arguments if type(each) is Scratch}
    assert sum(each.size_in_bytes for each in scratch) <= job.desc.cost.bytes_moved


MAPS = (2, 8, 6, 12)
BY_SHAPE = [
    quick(moving_cases.joining(MAPS).desc, "move_shaped"),
    (half(moving_cases.slicing(MAPS, 1, 2).desc), "move_shaped"),
    (moving_cases.padding(MAPS, 3, "REFLECTION").desc, "move_shaped"),
    (moving_cases.padding(MAPS, 1, "CONSTANT").desc.with_data_type("INT8"), "move_shaped"),
    (moving_cases.embedding(9, 7, 24).desc, "gather"),
    (gv.OneHotDesc.of_sizes((3, 7, 5), 1), "switch_on"),
    (gv.CumulativeSummationDesc.of_sizes((5, 4100), 1, True, True), "scan_by_teams"),
    (gv.CumulativeProductDesc.of_sizes((3, 7, 37), 2, False, False), "scan_by_teams"),
    (gv.UnfoldDesc.of_sizes(MAPS, (2, 3), StartPadding=1, Strides=2), "unfold"),
    (gv.FoldDesc.of_sizes(MAPS, (2, 3), Dilations=2), "fold"),
]


@pytest.mark.slow
@pytest.mark.parametrize(("desc", "kernel"), BY_SHAPE)
def test_moving_cells_by_a_fixed_shape(desc, kernel, gpu):
    assert_tuned(desc, gpu, kernel)
    assert_tuned(with_random_strides(desc, np.random.default_rng(0)), gpu)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["RESAMPLE1", "RESAMPLE_GRAD"])
def test_resampling_rows_that_allow_no_wide_access(name, gpu):
    job = jobs.resampling(name, (2, 3), (17, 19), (41, 67), "linear")
    assert_tuned(half(job.desc), gpu, "resample_tiled")
    assert_tuned(job.channels_last().desc, gpu, "resample_tiled")
