"""The kernels for large tensors that memory limits, on small and ragged ones."""

import numpy as np
import pytest

import gradview as gv
from gradview.bench import jobs
from gradview.core.sampling import random_inputs
from support.operators import assert_agrees, with_random_strides
from support.tunings import TUNINGS, assert_tuned, specialise

both_tunings = pytest.mark.parametrize("kind", TUNINGS)


@both_tunings
@pytest.mark.parametrize(
    ("function", "sizes", "axes", "data_type"),
    [
        ("SUM", (3, 40_000), [1], "FLOAT32"),
        ("AVERAGE", (3001, 24), [0], "FLOAT16"),
        ("L2", (9, 5, 7, 36), [0, 2, 3], "FLOAT32"),
        ("MULTIPLY", (700, 48), [0], "INT32"),
        ("MIN", (37, 333), [1], "INT8"),
        ("LOG_SUM_EXP", (2, 300, 12), [1], "FLOAT32"),
    ],
)
def test_reductions(function, sizes, axes, data_type, kind, device, monkeypatch):
    specialise(monkeypatch, device, kind)
    desc = gv.ReduceDesc.of_sizes(function, sizes, axes).with_data_type(data_type)
    assert_tuned(desc, device, "reduce_wide")


@pytest.mark.parametrize(("direction", "axis"), [("INCREASING", 1), ("DECREASING", 0)])
def test_ties_keep_their_order_across_lanes_workers_and_parts(direction, axis, device, monkeypatch):
    specialise(monkeypatch, device, "gpu")
    sizes = (4, 60_000) if axis else (60_000, 4)
    desc = gv.ArgmaxDesc.of_sizes(sizes, [axis], direction)
    x = np.random.default_rng(0).integers(0, 500, sizes).astype(np.float32)
    assert_agrees(desc, {"InputTensor": x}, device)


NORMALIZATIONS = {
    "exponentials_held": jobs.softmax(37, 1008).in_type("FLOAT16"),
    "softmax": jobs.softmax(3, 20_001),
    "normalization_held": jobs.layer_normalization(21, 784),
    "mean_variance_normalization": jobs.instance_normalization((2, 8, 5, 7)).channels_last(),
    "batch_normalization": jobs.batch_normalization("BATCH_NORMALIZATION", (4, 3, 7, 7)),
    "input_gradient": jobs.batch_normalization("BATCH_NORMALIZATION_GRAD", (5, 3, 8, 12)),
    "pointwise_strided": jobs.bias_addition((2, 3, 4, 8)).in_type("FLOAT16"),
}


@both_tunings
@pytest.mark.parametrize("kernel", NORMALIZATIONS)
@pytest.mark.slow
def test_kernels_that_move_chunks(kernel, kind, device, monkeypatch):
    specialise(monkeypatch, device, kind)
    monkeypatch.setattr("gradview.operators.reduction.plan._has_long_rows", lambda _: False)
    assert_tuned(NORMALIZATIONS[kernel].desc, device, kernel)


def with_a_shared_row(desc):
    name, tensor = next(iter(desc.inputs.items()))
    return desc.with_tensors({name: tensor.replace(Strides=(0, 1))})


_CAST = gv.CastDesc.of_sizes(6, 32).with_data_type("FLOAT16")
_MAPS = (4, 3, 8, 8), (1, 3, 1, 1)
MIXED_AND_TRAINING = {
    "three inputs of two types": with_a_shared_row(gv.ElementWiseIfDesc.of_sizes(6, 32)),
    "to a narrower type": with_a_shared_row(gv.ElementWiseLogicalLessThanDesc.of_sizes(6, 32)),
    "to a wider type": with_a_shared_row(
        _CAST.replace(OutputTensor=gv.TensorDesc.packed((6, 32), "INT64"))
    ),
    "log softmax in registers": gv.ActivationLogSoftmax1Desc.create(InputTensor=(9, 256), Axes=[1]),
    "log softmax in passes": gv.ActivationLogSoftmax1Desc.create(InputTensor=(40, 32), Axes=[0]),
    "training": gv.BatchNormalizationTrainingDesc.of_sizes(*_MAPS, FusedAddTensor=_MAPS[0]),
    "training by column": gv.BatchNormalizationTrainingDesc.of_sizes((9, 32), (1, 32)),
    "its gradient": gv.BatchNormalizationTrainingGradDesc.of_sizes(*_MAPS).with_data_type(
        "FLOAT16"
    ),
}


@both_tunings
@pytest.mark.parametrize("case", MIXED_AND_TRAINING)
@pytest.mark.slow
def test_chunks_of_several_types_and_of_training(case, kind, device, monkeypatch):
    specialise(monkeypatch, device, kind)
    assert_tuned(MIXED_AND_TRAINING[case], device)


def test_rows_that_start_between_chunks_are_read_cell_by_cell(device, monkeypatch):
    specialise(monkeypatch, device, "gpu")
    desc = gv.ActivationSoftmaxDesc.of_sizes(5, 64)
    desc = desc.replace(InputTensor=desc.InputTensor.replace(Strides=(65, 1)))
    assert_tuned(desc, device, "exponentials_held")


def test_a_held_group_keeps_its_digits_beside_a_large_mean(device, monkeypatch):
    specialise(monkeypatch, device, "gpu")
    desc = gv.MeanVarianceNormalization1Desc.of_sizes((3, 512), [1])
    x = np.random.default_rng(0).normal(1e4, 0.1, (3, 512))
    assert_agrees(desc, {"InputTensor": x}, device)


@pytest.mark.parametrize(
    "operator",
    [
        gv.AveragePoolingDesc,
        gv.LpPoolingDesc,
        gv.MaxPooling2Desc,
        gv.AveragePoolingGradDesc,
        gv.MaxPoolingGradDesc,
    ],
)
@pytest.mark.parametrize(
    ("sizes", "window", "strides"),
    [((2, 3, 23, 37), (3, 2), (2, 1)), ((1, 2, 7, 11, 9), (5, 4, 4), (1, 3, 5))],
    ids=["unrolled", "looped"],
)
@pytest.mark.slow
def test_pooling(operator, sizes, window, strides, device, monkeypatch):
    specialise(monkeypatch, device, "gpu")
    ones = (1,) * len(window)
    fields = {"StartPadding": ones, "EndPadding": ones, "Dilations": (*ones[1:], 2)}
    desc = operator.of_sizes(sizes, window, Strides=strides, **fields)
    if len(window) == 3:
        desc = with_random_strides(desc, np.random.default_rng(0))
    assert_tuned(desc, device)


def gradient(planes, before, after, mode="linear"):
    return jobs.resampling("RESAMPLE_GRAD", planes, before, after, mode)


@both_tunings
@pytest.mark.parametrize(
    ("kernel", "job"),
    [
        ("channels", gradient((2, 76), (5, 7), (11, 20)).channels_last()),
        ("channels", gradient((1, 4), (9, 6), (4, 13)).channels_last().in_type("FLOAT16")),
        ("resample_strided", gradient((), (2, 3, 4, 5), (5, 4, 3, 9), "nearest")),
        ("resample_long", gradient((2, 3), (1, 2), (70, 300))),
        ("resample_long", gradient((2, 3), (2, 1), (90, 50), "nearest").channels_last()),
        ("passes", gradient((3,), (4, 5, 6), (9, 11, 16))),
        ("passes", gradient((2,), (9, 7, 19), (4, 3, 10), "nearest").in_type("FLOAT16")),
    ],
)
def test_resampling_beyond_packed_planes(kernel, job, kind, device, monkeypatch):
    specialise(monkeypatch, device, kind)
    names = {
        "cpu": {"passes": "resample_serial", "channels": "resample_channels"},
        "gpu": {"passes": "resample_tiled", "channels": "resample_strided"},
    }
    assert_tuned(job.desc, device, names[kind].get(kernel, kernel))


def test_a_tuned_plan_gives_the_same_bits_on_every_run(device, monkeypatch):
    specialise(monkeypatch, device, "gpu")
    desc = gv.ReduceDesc.of_sizes("SUM", (3, 40_000), [1])
    inputs = random_inputs(desc, np.random.default_rng(0))
    runs = [gv.run(desc, inputs, device=device)["OutputTensor"].tobytes() for _ in range(5)]
    assert len(set(runs)) == 1
