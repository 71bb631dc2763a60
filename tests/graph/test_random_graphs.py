"""Seeded random graphs, with shared values and broadcasts."""

import numpy as np
import pytest

import gradview as gv
from support.formulas import assert_close, assert_like_torch, random_formula

pytestmark = pytest.mark.one_device
seeds = pytest.mark.parametrize(
    "seed", [pytest.param(seed, marks=[pytest.mark.slow] * (seed >= 4)) for seed in range(40)]
)


@seeds
def test_gradients_match_float64_finite_differences(seed, device):
    text, inputs = random_formula(seed)
    graph, rng = gv.Graph.parse(text), np.random.default_rng(seed)
    exact, found = (graph.gradients(inputs, device=each) for each in ("reference", device))
    for name, values in inputs.items():
        direction = rng.uniform(-1, 1, values.shape)
        above, below = (
            graph.run(inputs | {name: values + step * direction}, "reference")["total"]
            for step in (1e-6, -1e-6)
        )
        slope = (above - below) / 2e-6
        assert np.sum(exact[name] * direction) == pytest.approx(slope, rel=1e-5, abs=1e-6), text
        assert_close(found[name], exact[name], 2e-5, text)


@seeds
def test_gradients_match_autograd(seed, torch):
    assert_like_torch(torch, *random_formula(seed), "reference")


@seeds
def test_each_node_agrees_and_memory_reuse_and_fusion_keep_the_result(seed, device):
    text, inputs = random_formula(seed)
    graph = gv.Graph.parse(text)
    assert [
        str(step) for step in graph.check(inputs, device=device, gradients=True) if not step
    ] == []
    first, again = (graph.gradients(inputs, device=device) for _ in range(2))
    plain = graph.compile(inputs, gradients=True, keep_all=True, fuse=False, device=device)
    for name, gradient in plain.gradients(inputs).items():
        assert first[name].tobytes() == again[name].tobytes()
        assert_close(first[name], gradient, 1e-6, text)
