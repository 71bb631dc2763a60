"""The benchmark's checks and arithmetic. Nothing here asserts a speed."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import gradview as gv
from gradview.bench import jobs, moving_cases, networks
from gradview.bench.cases import Baseline, Benchmark, all_cases, cases_matching, random_cases
from gradview.bench.inference import Inference
from gradview.bench.report import as_data, as_markdown
from gradview.bench.roofline import Roofline
from gradview.bench.runner import Bench, Result
from gradview.bench.size_series import SIZE_SERIES
from gradview.bench.sweep import NUMPY, Point, break_even, sweep
from gradview.bench.targets import targets_of
from gradview.bench.torch_peer import peer_for
from gradview.bench.workload import Workload
from support.environment import SHARED, needs_shared
from support.stopwatch import stop_the_clock

GRADIENT = jobs.resampling("RESAMPLE_GRAD", (4, 7), (8, 8), (16, 16), "linear")
MAPS = (4, 7, 14, 14)
SMALL_JOBS = [
    *(
        jobs.resampling(name, planes, (4,) * axes, (9,) * axes, mode)
        for name, planes, axes in (("RESAMPLE1", (4, 7), 2), ("RESAMPLE_GRAD", (4,), 3))
        for mode in ("nearest", "linear")
    ),
    GRADIENT.channels_last(),
    *(
        jobs.pointwise(case.job.desc.operator_type, MAPS)
        for case in all_cases()
        if case.family in ("ReluGrad", "Activation", "ElementWise") and "f32" in case.label
    ),
    jobs.bias_addition(MAPS),
    *(
        jobs.pooling(f"{kind}_POOLING{suffix}", MAPS, 3, 2, 1)
        for kind in ("MAX", "AVERAGE")
        for suffix in ("", "_GRAD")
    ),
    jobs.pooling("LP_POOLING", MAPS, 2, 2),
    *(
        jobs.reduction(function, (70, 65), [number % 2])
        for number, function in enumerate(("SUM", "AVERAGE", "L2", "MAX", "ARGMAX", "LOG_SUM_EXP"))
    ),
    *(jobs.batch_normalization(f"BATCH_NORMALIZATION{suffix}", MAPS) for suffix in ("", "_GRAD")),
    jobs.instance_normalization(MAPS),
    jobs.layer_normalization(70, 9),
    jobs.softmax(70, 9),
    jobs.gemm(70, 5, 80),
    jobs.gemm(1, 5, 80, TransB="TRANSPOSE"),
    jobs.convolution(4, 3, 70, 6, 3, 2),
    jobs.depthwise(4, 7, 9, 3, 2),
    jobs.weight_gradient(2, 4, 7, 10, 3, 2),
    jobs.input_gradient(4, 70, 3, 6, 3, 2),
    jobs.gemm(70, 5, 9, batch=(2,), TransA="TRANSPOSE"),
    *(jobs.recurrent(name, 3, 5, 4) for name in ("LSTM", "GRU")),
]
every_kind_of_job = pytest.mark.parametrize("job", SMALL_JOBS, ids=lambda j: j.desc.operator_type)


@pytest.fixture
def bench(device, monkeypatch):
    stop_the_clock(monkeypatch)
    return Bench(device)


def test_filter():
    assert len(cases_matching("ResampleGrad")) == 20
    assert [c.name for c in cases_matching("resample linear f16 8x32 360->540")] == [
        "Resample 8×32 360→540 linear f16"
    ]
    assert [case.family for case in cases_matching("lstm")] == ["Recurrent", "Growth"]
    with pytest.raises(gv.InputError, match=r"no benchmark matches 'fft'.*Gemm, Convolution"):
        cases_matching("fft")


def test_names_are_unique():
    assert len({case.name for case in all_cases()}) == len(all_cases())


@every_kind_of_job
def test_one_wrong_cell_anywhere_is_caught(job):
    workload = Workload(job)
    outputs = gv.run(job.desc, workload.inputs, device="reference")
    # BLAS may round a twin differently, so the twins are made from the first period.
    for name, tensor in job.period.outputs.items():
        twins = [np.arange(n) % p for n, p in zip(outputs[name].shape, tensor.Sizes, strict=True)]
        outputs[name] = outputs[name][np.ix_(*twins)]
    assert workload.fault_in(outputs) is None
    for name, values in outputs.items():
        for cell in (0, values.size // 2, -1):
            spoilt = values.copy()
            spoilt.flat[cell] = 1 + 2 * abs(np.nan_to_num(spoilt.flat[cell]))
            assert workload.fault_in(outputs | {name: spoilt}).startswith(f"{name} differs")


@pytest.mark.parametrize("data_type", ["FLOAT32", "FLOAT16"])
def test_a_long_sum_that_skips_a_hundredth_is_caught(data_type):
    workload = Workload(jobs.reduction("SUM", (1, 2**22), [1]).in_type(data_type))
    x = workload.inputs["InputTensor"].astype(float)
    whole, most = (part.sum(keepdims=True) for part in (x, x[:, x.size // 100 :]))
    assert workload.fault_in({"OutputTensor": whole.astype(data_type.lower())}) is None
    assert workload.fault_in({"OutputTensor": most.astype(data_type.lower())})


@every_kind_of_job
def test_pytorch_is_given_the_same_work(job, torch):
    inputs = Workload(job).inputs
    ours, *_ = gv.run(job.desc, inputs, device="reference").values()
    with torch.no_grad():
        theirs = peer_for("", is_gpu=False).call_for(job.desc, inputs)()
    theirs = theirs[0] if isinstance(theirs, tuple) else theirs
    np.testing.assert_allclose(theirs.numpy().reshape(ours.shape), ours, rtol=1e-4, atol=1e-4)


MOVING = {label: job.period for _, label, job in moving_cases.labelled_jobs()}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:torch.quantize_per_tensor")
@pytest.mark.parametrize("label", MOVING)
def test_pytorch_moves_the_same_cells(label, torch):
    inputs = Workload(jobs.Job(desc := MOVING[label], desc)).inputs
    ours, *_ = gv.run(desc, inputs, device="reference").values()
    theirs = peer_for("", is_gpu=False).call_for(desc, inputs)()
    theirs = theirs[0] if isinstance(theirs, tuple) else theirs
    # It quantises by the scale's reciprocal, which can move a near tie by one step.
    theirs, step = (theirs.int_repr(), 1) if theirs.is_quantized else (theirs, 1e-3)
    np.testing.assert_allclose(theirs.numpy().reshape(ours.shape).astype(float), ours, 1e-3, step)


def test_a_cpu_has_no_peer_for_float16_products(torch):
    job = jobs.gemm(2, 3, 4).in_type("FLOAT16")
    assert peer_for("", is_gpu=False).median_ms(job.desc, Workload(job).inputs) is None


def test_random_shapes_follow_their_seed():
    names = [[case.name for case in random_cases(seed)] for seed in (7, 7, 8)]
    assert names[0] == names[1] != names[2]
    assert len({name.partition(",")[0] for name in names[0]}) == 12


@pytest.mark.parametrize("name", SIZE_SERIES)
def test_numpy_is_given_the_same_work(name):
    series = SIZE_SERIES[name]
    job = series.job(series.sizes[1])
    inputs = Workload(job).inputs
    ours, *_ = gv.run(job.desc, inputs, device="reference").values()
    theirs = series.in_numpy(*inputs.values())
    assert theirs.dtype == np.float32
    np.testing.assert_allclose(theirs, ours, rtol=1e-4, atol=1e-4)


def test_operations_worked_by_hand():
    assert jobs.gemm(2, 3, 5).desc.cost.operations == 2 * 2 * 3 * 5
    assert jobs.convolution(2, 3, 4, 6, 3, 2).desc.cost.operations == 2 * (2 * 4 * 3 * 3) * 27
    assert jobs.recurrent("GRU", 7, 2, 5).desc.cost.operations == 2 * 7 * 2 * (3 * 5 * 10)
    assert jobs.pooling("MAX_POOLING", (1, 1, 4, 4), 2, 2).desc.cost.operations == 16
    # Doubling a side of 8 has 14 outputs of two links, and 2 at the edges of one.
    assert GRADIENT.desc.cost.operations == 2 * 28 * 30**2


def test_a_wrong_result_is_not_timed(bench, monkeypatch):
    case = Benchmark("ResampleGrad", "small", GRADIENT)
    right = bench.measure(case)
    assert right.share_of_copy == pytest.approx(28 * (16**2 + 8**2) * 4 / 2**17)
    assert (right.kernels, right.transfer_ms) == (("resample_gather",), 2)
    monkeypatch.setattr(gv.Binding, "enqueue", lambda self: None)
    wrong = bench.measure(case)
    assert wrong.ms is None
    data = as_data(bench, [right, wrong])
    assert "WRONG" in as_markdown(data)
    assert data["families"][0]["timed"] == 1


def test_the_unfused_baseline_is_checked_as_a_whole(bench):
    fused, apart = (jobs.convolution_with_relu(4, 2, 3, 5, 3, is_fused=f) for f in (True, False))
    result = bench.measure(Benchmark("Fusion", "small", fused, Baseline("unfused", apart)))
    assert (result.wrong, result.peer, result.speedup) == (None, "unfused", 1)
    without_relu = Baseline("unfused", replace(apart, then=None))
    assert bench.measure(Benchmark("Fusion", "small", fused, without_relu)).wrong.startswith(
        "unfused"
    )


def test_a_target_needs_all_its_cases_and_heeds_the_worst():
    results = [
        Result(family=case.family, label=case.label, bytes=1, operations=1, ms=1, peer_ms=peer_ms)
        for case, peer_ms in zip(cases_matching("gemm ^3"), (2, 2, 0.69, 2, 2), strict=True)
    ]
    assert targets_of(results[1:], is_gpu=True) == []
    (target,) = targets_of(results, is_gpu=True)
    assert (target.goal, target.measured, target.is_met) == (0.7, 0.69, False)


@pytest.mark.parametrize(
    ("rival_ms", "expected"),
    [
        ((0.25, 0.5, 2, 8), (100, 10_000, pytest.approx(1000))),
        ((2, 0.5, 2, 8), (100, 10_000, pytest.approx(1000))),
        ((2, 2, 2, 8), (None, 1, None)),
        ((2, 2, 2, 0.5), (1_000_000, None, None)),
    ],
    ids=["crosses", "an early lead does not last", "always", "never"],
)
def test_break_even(rival_ms, expected):
    sizes = (1, 100, 10_000, 1_000_000)
    found = break_even(dict.fromkeys(sizes, 1), dict(zip(sizes, rival_ms, strict=True)))
    assert (found.behind, found.ahead, found.size) == expected
    assert (found.largest, found.speedup_at_largest) == (1_000_000, rival_ms[-1])


def test_roofline():
    roof = Roofline(gb_per_s=100, gflop_per_s=1000)
    lean, rich = (Point(runner="", size=1, bytes=10**7, operations=n, ms=1) for n in (1e7, 5e8))
    assert roof.ridge == 10
    assert (roof.is_limited_by_memory(lean), roof.share_reached(lean)) == (True, 0.1)
    assert (roof.is_limited_by_memory(rich), roof.share_reached(rich)) == (False, 0.5)


def test_a_sweep_ends_with_its_last_device(bench, monkeypatch):
    series = replace(SIZE_SERIES["ReluGrad"], sizes=(256, 1024))
    runners = [point.runner for point in sweep(series, [bench])]
    assert runners == [bench.device.name, NUMPY] * 2
    monkeypatch.setattr(gv.Binding, "enqueue", lambda self: None)
    assert [(p.size, bool(p.wrong)) for p in sweep(series, [bench])] == [(256, True), (256, False)]


SMALL_STEPS = {
    "upscaler": networks.upscaler(2, 4, 3),
    "u-net": networks.u_net(2, 8, 2),
    "transformer": networks.transformer_block(2, 3, 8, 2),
}


@pytest.mark.parametrize("name", SMALL_STEPS)
def test_pytorch_is_given_the_same_training_step(name, torch):
    step = SMALL_STEPS[name]
    ours = step.graph().gradients(step.arrays(), device="reference")
    theirs = peer_for("", is_gpu=False).gradients_of(step, step.arrays())()
    for weight, gradient in zip(step.weight_sizes, theirs, strict=True):
        np.testing.assert_allclose(gradient.numpy(), ours[weight], rtol=1e-4, atol=1e-4)


@pytest.mark.one_device
def test_a_network_is_checked_before_it_is_timed(bench, monkeypatch, tmp_path):
    graph = gv.Graph.parse("y = relu(x) * 2")
    graph.save(tmp_path / "m.onnx", {"x": np.ones((2, 3), np.float32)})
    case = Benchmark("Inference", "m.onnx", Inference(tmp_path / "m.onnx"))
    result = bench.measure(case)
    assert (result.ms, result.wrong) == (2, None)
    assert result.peer == (None if bench.device.is_gpu else "onnxruntime")
    monkeypatch.setattr(gv.Binding, "dispatch", lambda self: SimpleNamespace(wait=lambda: 0))
    assert "RELU" in bench.measure(case).wrong


@needs_shared
def test_a_model_with_open_sizes_asks_for_them():
    graph = gv.Graph.load(path := SHARED / "models" / "upscaler.onnx")
    for sizes in (None, (1, 3, 8)):
        with pytest.raises(gv.InputError, match="so --sizes must give its sizes"):
            Inference(path, sizes).arrays(graph)
    assert [x.shape for x in Inference(path, (1, 3, 8, 9)).arrays(graph).values()] == [(1, 3, 8, 9)]
