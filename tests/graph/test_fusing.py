"""What a compiled graph saves: dispatches, work on weights that have not changed, and memory."""

from dataclasses import replace

import numpy as np
import pytest

import gradview as gv
from gradview import functions as f
from gradview.core.tuning import cpu_tuning, expecting
from gradview.graph.chains import chained
from gradview.graph.lowering import Lowered, Wishes
from gradview.graph.memory import homes_of
from gradview.runtime.program import ChainedSteps
from support.environment import SHARED, needs_shared
from support.liveness import live_sets
from support.tunings import specialise

RNG = np.random.default_rng(0)
SIZES = {"x": (4, 6, 8), "z": (4, 6, 8), "b": (8,), "m": (4, 6, 1), "t": (8, 6, 4)}
ARRAYS = {name: RNG.normal(size=sizes).astype(np.float32) for name, sizes in SIZES.items()}
# Each with the dispatches that are left of its forward pass.
CHAINS = {
    "y = (x * z + x) * z - x": 1,
    "h = x + b; y = h * sigmoid(h) * 3": 1,
    "y = where(x > z, x * z, b - z)": 1,
    "y = (x - m) / sqrt(m * m + 1) * b": 1,
    "y = (t * t).permute(2, 1, 0) + x": 1,
    "y = (x + b).reshape(24, 8) * z.reshape(24, 8)": 1,
    "h = x * z + b; y = h - amax(h, 2, keepdim=True)": 3,
    "h = x * z; y = (h + h.reshape(4, 8, 6).transpose(1, 2)) * x": 2,
}


def inputs_of(graph, dtype=np.float32):
    return {name: ARRAYS[name].astype(dtype) for name in graph.inputs}


@pytest.mark.parametrize(
    "dtype", [np.float32, pytest.param(np.float16, marks=pytest.mark.slow)], ids=["f32", "f16"]
)
@pytest.mark.parametrize("formula", CHAINS)
@pytest.mark.one_device
def test_a_chain_rounds_as_its_steps_do(formula, dtype, device, monkeypatch):
    graph = gv.Graph.parse(formula)
    inputs = inputs_of(graph, dtype)
    apart = graph.compile(inputs, fuse=False, device=device).run(inputs)["y"]
    specialise(monkeypatch, device, "gpu")
    compiled = graph.compile(inputs, device=device)
    assert len(compiled.forward) == CHAINS[formula] < len(compiled.forward_steps)
    np.testing.assert_array_equal(compiled.run(inputs)["y"], apart)


@pytest.mark.slow
def test_chains_leave_what_the_backward_pass_reads_and_can_be_checked(device, monkeypatch):
    graph = gv.Graph.parse("h = tanh(x * z + b); loss = sum(h * h * m)")
    inputs = inputs_of(graph)
    expected = graph.gradients(inputs, device="reference")
    specialise(monkeypatch, device, "gpu" if device.is_gpu else "cpu")
    compiled = graph.compile(inputs, gradients=True, device=device)
    assert len(compiled.backward) < len(compiled.backward_steps)
    checked = compiled.check(inputs)
    assert all(checked)
    assert [each.step for each in checked] == [*compiled.forward_steps, *compiled.backward_steps]
    for name, gradient in compiled.gradients(inputs).items():
        np.testing.assert_allclose(gradient, expected[name], rtol=1e-4, atol=1e-5)


def test_small_work_is_chained_only_if_it_runs_often():
    steps = gv.Graph.parse("y = x * x + x").steps({"x": np.ones((100, 100), np.float32)})
    assert chained(steps, {"y"}, cpu_tuning(2, 2**15)) == steps
    with expecting(10**5):
        assert [*map(type, chained(steps, {"y"}, cpu_tuning(2, 2**15)))] == [ChainedSteps]


def test_a_long_chain_is_cut():
    graph = gv.Graph()
    y = x = graph.input("x", (3,))
    for _ in range(60):
        y = y * x
    graph.output("y", y)
    found = chained(graph.steps(), {"y"}, replace(cpu_tuning(2, 2**15), specialise_from=0))
    assert [len(each.chain.descs) for each in found] == [12, 24, 24]


def normalized_convolution(has_bias=True, dtype=np.float32):
    graph = gv.Graph()
    sizes = {"w": (6, 2, 3, 3), "b": 6, "mean": 6, "variance": 6, "scale": 6, "shift": 6}
    p = {n: graph.weight(n, RNG.uniform(0.5, 2, s).astype(dtype)) for n, s in sizes.items()}
    sums = f.conv2d(graph.input("x"), p["w"], p["b"] if has_bias else None, padding=1, groups=2)
    statistics = (p[name] for name in ("mean", "variance", "scale", "shift"))
    graph.output("y", f.relu(f.batch_norm(sums, *statistics)))
    return graph, {"x": RNG.normal(size=(2, 4, 5, 5)).astype(dtype)}


@pytest.mark.parametrize("has_bias", [True, False])
def test_a_batch_norm_moves_into_the_weights_and_follows_their_changes(has_bias, backend):
    graph, inputs = normalized_convolution(has_bias)
    compiled = graph.compile(inputs, device=backend)
    assert len(compiled.forward) == 1
    assert compiled.forward_steps[-1].desc.FusedActivation.Type == "ACTIVATION_RELU"
    changes = [
        lambda: None,
        lambda: setattr(graph, "weights", {"scale": -graph.weights["scale"] / 9}),
        lambda: graph.weights["mean"].fill(7),
        lambda: inputs.update(variance=np.full(6, 9, np.float32)),
        lambda: inputs.pop("variance"),
    ]
    for change in changes:
        change()
        expected = graph.compile(inputs, fuse=False, device="reference").run(inputs)["y"]
        assert expected.any()
        assert all(compiled.check(inputs))
        for _ in range(2):
            y = graph.run(inputs, backend)["y"]
            np.testing.assert_allclose(y, expected, rtol=1e-5, atol=1e-5)


def test_a_batch_norm_stays_in_float16_and_with_gradients():
    def operators(graph, inputs, seed=None):
        return [step.desc.operator_type for step in graph.steps(inputs, seed)][:2]

    usual = ["CONVOLUTION", "BATCH_NORMALIZATION"]
    assert operators(*normalized_convolution(dtype=np.float16)) == usual
    assert operators(*normalized_convolution(), np.ones((2, 6, 5, 5))) == usual


def test_work_on_weights_alone_runs_once(device, monkeypatch):
    graph = gv.Graph()
    w = graph.weight("w", np.float32([1, 2, 3]))
    graph.output("y", graph.input("x") + f.sum(w * w))
    compiled, runs = graph.compile(x := {"x": np.float32([0, 1])}, device=device), []
    preparation = compiled._recording.preparation
    monkeypatch.setattr(preparation, "enqueue", lambda: runs.append(preparation.execute()))
    assert [compiled.run(x)["y"].tolist() for _ in range(3)] == [[14, 15]] * 3
    assert (len(compiled.forward), len(runs)) == (1, 1)
    assert compiled.run(x | {"w": np.float32([1, 1, 1])})["y"].tolist() == [3, 4]


@needs_shared
@pytest.mark.parametrize(
    ("name", "sizes"), [("upscaler", (1, 3, 540, 960)), ("candy", (1, 3, 720, 720))]
)
def test_inference_takes_little_more_than_its_largest_set_of_live_tensors(name, sizes):
    graph = gv.Graph.load(SHARED / "models" / f"{name}.onnx")
    sized = graph._sized({"x": np.zeros(sizes, np.float32)})
    schedule = Lowered(sized, graph.outputs, Wishes()).schedule
    steps, homes = schedule.steps, homes_of(schedule.steps, schedule.tensors, schedule.results)

    def size(names):
        return sum(schedule.tensors[name].size_in_bytes for name in names)

    sets = live_sets(steps)
    assert all(len({homes[name] for name in live}) == len(live) for live in sets)
    assert size(set(homes.values())) <= 1.5 * max(map(size, sets))
