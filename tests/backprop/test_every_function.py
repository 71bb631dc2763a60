"""Stepping, sums, Paths and Nudge work whatever functions a formula has."""

import json
import re

import numpy as np
import pytest

import gradview as gv
from gradview.backprop.accounts import account_of
from gradview.backprop.circuit import Cell
from gradview.backprop.figure import graph_figure
from gradview.backprop.nodes import nodes_of
from gradview.backprop.nudge import finite_difference
from gradview.backprop.paths import PathTracer
from gradview.backprop.rules import RULES, rule_of
from gradview.graph.functions.registry import known_functions
from support.circuits import run_formula, text_of, worked_out
from support.every_function import FORMULAS, inputs_for
from support.formulas import random_formula

QUICK = [
    "sigmoid(A) * tanh(B) / exp(u) - log(A * A + 1) + sqrt(abs(B)) ** s",
    "sin(A) + cos(-A) + square(u) + reciprocal(A * A + 2) + 2 ** A",
    "softmax(A @ W) * log_softmax(B @ W, 0) + max(A) + mean(v) + maximum(s, 0.1)",
    "cross_entropy(A, softmax(B)) + mse(A, B) + layer_norm(A, u, v) + u @ v",
    "cat([A, B.T.reshape(3, 4)])[::2] * where(u > 0, u, v) * [1, 2, 3, 4]",
]


def assert_explained(run):
    assert all(run.steps)
    tracer, rng = PathTracer(run), np.random.default_rng(0)
    assert len(nodes_of(run)) == len(run.circuit.made_by)
    for name in run.circuit.made_by:
        cell = Cell(name, int(rng.integers(run.values[name].size)))
        account = account_of(tracer, cell)
        if account.written and "[" not in text_of(account.written):
            assert worked_out(account.written) == pytest.approx(
                run.value(cell), rel=1e-3, abs=1e-4
            ), name
        if name not in run.passes.gradients or name == run.circuit.loss:
            continue
        trace = tracer.trace(cell)
        gradient = pytest.approx(run.gradient(cell), abs=1e-5 * trace.magnitude + 1e-6)
        assert sum(t.slope * run.gradient(t.cell) for t in tracer.readers(cell)) == gradient, name
        assert sum(path.product for path in trace.paths) + trace.other_paths == gradient, name
        assert finite_difference(tracer, cell, trace.magnitude).verdict != "differs", name
        for share in account.shares:
            if len(share.reason) > 2:
                slope = worked_out(share.reason[1:-1]) / (
                    1 + 2 * ("3 examples" in share.reason[-1])
                )
                assert slope == pytest.approx(share.readers.slopes[0], rel=1e-4, abs=1e-6), name


# Their results have more cells than the page shows.
SHOWN = [text for text in FORMULAS if not re.search(r"scale_factor=[12]|conv_transpose", text)]
SHOWN += ["y = interpolate(x[:1, :1], scale_factor=1.7, mode='bilinear')"]
SHOWN += ["y = conv_transpose2d(x[:1], kt, stride=(1, 2))"]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_random_graphs_are_explained(seed):
    text, inputs = random_formula(seed)
    assert_explained(run_formula(text, **{n: inputs[n] for n in gv.Graph.parse(text).inputs}))


@pytest.mark.parametrize(
    "text",
    [*(f"y = {line}" for line in QUICK), *(pytest.param(t, marks=pytest.mark.slow) for t in SHOWN)],
)
def test_what_is_written_for_a_cell_gives_its_value_and_its_gradient(text):
    run = run_formula(f"{text}\nresult = sin(y)", **inputs_for(text))
    assert_explained(run)
    # The stages' texts are the same formula.
    again = gv.Graph.parse("\n".join(f"{s.name} = {s.written()}" for s in run.circuit.stages))
    given = {name: run.given[name].astype(float) for name in again.inputs}
    for name, gradient in again.gradients(given, device="reference").items():
        np.testing.assert_allclose(run.values[f"d{name}"], gradient, rtol=1e-3, atol=2e-3)


def test_each_rule_names_a_function():
    names = {name.replace("#", "2") for names in RULES for name in names.split()}
    assert names - known_functions().keys() == {"half_squared_error"}
    assert rule_of("expit") is rule_of("sigmoid") is RULES["sigmoid"]


def test_a_graph_from_python_is_drawn_too():
    graph = gv.Graph()
    x = graph.input("x", (2, 2))
    gated = graph.name("gated", graph.apply("ACTIVATION_SOFTSIGN", x * graph.weight("w", [3, 1])))
    graph.output("y", gated.sum())
    facts = graph_figure(graph, {"x": [[1, 2], [np.nan, 4]]}, "reference").content["facts"]
    assert [node.get("text") for node in facts["nodes"]] == [
        None, None, "x × w", "ACTIVATION_SOFTSIGN(v1)", "sum(gated)",
    ]  # fmt: skip
    assert len(facts["accounts"]) == len(facts["studies"]) == 15
    json.dumps(facts, allow_nan=False)
