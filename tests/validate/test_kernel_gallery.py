"""Every wrong kernel is caught and named, and every starter passes a sweep."""

import json
import re

import numpy as np
import pytest

import gradview as gv
from gradview.core.activation import fusable_operators, parameters_of
from gradview.core.sampling import random_inputs
from gradview.forms.entries import text_of
from gradview.validate.kernel import (
    deep_check_problem,
    gallery,
    has_starter,
    macros_for,
    starter_for,
)
from gradview.validate.kernel.checking import Checker
from gradview.validate.sweep.cases import Scope, value_sets
from gradview.validate.sweep.search import Sweeper, sweep
from gradview.validate.sweep.shrinking import smaller
from support.environment import ROOT
from support.operators import OPERATORS, line_desc, name_of

GALLERY = {entry.mistake: entry for entry in gallery()}
# One operator for each distinct text, in turn in either float type.
STARTERS = {
    starter_for(desc): desc.with_data_type(("FLOAT32", "FLOAT16")[number % 2])
    for number, operator in enumerate(OPERATORS)
    if has_starter(desc := operator.samples()[0].desc)
}


@pytest.fixture(scope="module")
def checkers():
    opened = {}
    yield opened
    for checker in opened.values():
        checker.__exit__()


@pytest.fixture
def checker(checkers, device):
    """One child for the whole file."""
    return checkers.setdefault(device.name, Checker(device))


@pytest.mark.parametrize("mistake", GALLERY)
def test_each_mistake_is_caught_and_named(checker, mistake):
    entry = GALLERY[mistake]
    if entry.needs_deep and (problem := deep_check_problem()):
        pytest.skip(problem)
    report = checker.check(entry.source, entry.desc, entry.inputs, deep=entry.needs_deep)
    assert report.verdict == "wrong"
    assert mistake in report.mistakes
    assert len(report.mistakes) == 1 or entry.needs_deep
    json.dumps(report.as_data(), allow_nan=False)


@pytest.mark.parametrize("desc", STARTERS.values(), ids=name_of)
@pytest.mark.slow
def test_each_starter_passes_a_sweep(checker, desc):
    source = starter_for(desc)
    report = Sweeper(checker, source, Scope(source, desc)).run(3)
    assert (report.passed, report.descriptors, report.notes) == (True, 4, ())


def test_a_sweep_finds_and_shrinks_what_plain_values_miss(device):
    entry, shares = GALLERY["greater-or-equal"], []
    report = sweep(entry.source, entry.desc, device, progress=lambda share, _: shares.append(share))
    failure = report.failure
    assert failure.is_smallest
    assert failure.inputs["InputTensor"].tolist() == [[0]]
    assert "greater-or-equal" in failure.report.mistakes
    assert shares == sorted(shares)
    assert shares[-1] == 1
    model = json.loads(json.loads(json.dumps(report.as_data()))["failure"]["model"])
    assert [each["type"] for each in model["dispatchables"].values()] == [
        "DML_OPERATOR_ACTIVATION_RELU_GRAD"
    ]


TEXTBOOK = """
kernel void grad(global const float *dy, global float *dx) {
    const int i = get_global_id(0), n = DML_OUTPUT_GRADIENT_SIZE(0);
    float sum = 0;
    for (int o = 0; o < DML_INPUT_GRADIENT_SIZE(0); o++) {
        const float p = (o - DML_OUTPUT_PIXEL_OFFSETS(0)) / DML_SCALES(0)
                      - DML_INPUT_PIXEL_OFFSETS(0);
        const float weight = 1 - fabs(clamp(p, 0.0f, n - 1.0f) - i);
        if (weight > 0) sum += weight * dy[o];
    }
    dx[i] = RESULT;
}"""


@pytest.mark.parametrize(
    ("result", "is_only_rounding"), [("sum", True), ("n < 61 ? 0 : sum", False)]
)
def test_a_sweep_looks_past_float32_coordinates(checker, result, is_only_rounding):
    source, desc = TEXTBOOK.replace("RESULT", result), line_desc(61, 23, 23 / 61)
    report = Sweeper(checker, source, Scope(source, desc)).run(5)
    assert ("float32-coordinates" in report.failure.report.mistakes) == is_only_rounding
    assert any("float32 coordinates" in note for note in report.notes)


def test_a_kernel_can_decline_cases(checker):
    desc = GALLERY["race"].desc
    source = f"#if DML_INPUT_ELEMENTS != 8\n#error only 8\n#endif\n{starter_for(desc)}"
    report = Sweeper(checker, source, Scope(source, desc)).run(1)
    assert (report.passed, report.descriptors) == (True, 1)
    assert "only 8" in report.notes[0]


def test_a_sweep_keeps_what_the_kernel_never_reads():
    desc, rng = GALLERY["tie-rule"].desc.with_data_type("FLOAT16"), np.random.default_rng(0)
    scope = Scope("DML_INPUT_GRADIENT_SIZE(2) // DML_INTERPOLATION_MODE", desc)
    others = [other for _, other in scope.descriptors(16, rng)]
    assert len(others) == 16
    assert {
        (other.InterpolationMode, tensor.rank, tensor.DataType, tensor.is_packed)
        for other in others
        for tensor in other.tensors.values()
    } == {("NEAREST_NEIGHBOR", 4, "FLOAT16", True)}
    assert len(scope.notes) == 2
    assert Scope("kernel void own_constants()", desc).descriptors(16, rng) == []


@pytest.mark.parametrize("operator", OPERATORS, ids=name_of)
def test_every_operator_has_macros_cases_and_smaller_cases(operator):
    desc, rng = operator.samples()[-1].desc, np.random.default_rng(0)
    macros = macros_for(desc)
    names = re.findall(r"#define (\w+)", macros)
    assert len(names) == len(set(names))
    assert set(re.findall(r"DML_\w+", macros)) == set(names)
    cases = Scope(macros.replace("#define", ""), desc).descriptors(3, rng)
    assert len(cases) == 3
    for _, other in cases:
        assert other.data_type is desc.data_type
        assert all(inputs.keys() == other.inputs.keys() for _, inputs in value_sets(other, rng))
    assert any(step for _, step in smaller(desc))


@pytest.mark.parametrize("name", ["LSTM", "JOIN", "ELEMENT_WISE_CLIP1"])
def test_a_ready_signature_builds_and_runs(checker, name):
    desc = gv.operator_types()[name].samples()[0].desc
    report = checker.check(starter_for(desc), desc, random_inputs(desc, np.random.default_rng(0)))
    assert not report.result.outputs[next(iter(desc.outputs))].any()


def test_every_activation_has_its_macro(checker):
    gemm = gv.GemmDesc.of_sizes(1, 1, 7)
    row = {"ATensor": [1], "BTensor": [-3, -0.25, 0, 0.5, 4, np.inf, np.nan]}
    for name, operator in fusable_operators().items():
        parameters = dict(zip(parameters_of(operator), (0.3, 2), strict=False))
        desc = gemm.replace(FusedActivation={"Type": name, **parameters})
        assert checker.check(starter_for(desc), desc, row).passed, text_of(desc.FusedActivation)


def test_fractions_are_exact():
    macros = macros_for(line_desc(20, 6, 0.3))
    assert "DML_SCALES(axis) 0.3f\n" in macros
    assert "DML_SCALE_NUMERATOR(axis) ((long)3)\n" in macros
    assert "DML_OUTPUT_PIXEL_OFFSET_NUMERATOR(axis) ((long)(-1))\n" in macros
    # (o + 1/2) / (3/10) - 1/2 = (20 o + 7) / 6
    assert "DML_POSITION_NUMERATOR(axis, o) ((o) * ((long)20) + ((long)7))\n" in macros
    assert "DML_POSITION_DENOMINATOR(axis) ((long)6)\n" in macros


def test_the_manual_names_every_macro_of_tensors_and_fractions():
    manual = (ROOT / "docs/guide/validate-kernels.md").read_text(encoding="utf-8")
    macros = macros_for(line_desc(20, 6, 0.3)).partition("// Exact")[2]
    names = re.findall(r"#define (\w+)", re.sub(r"(IN|OUT)PUT_GRADIENT", "T", macros))
    assert [name for name in names if f"`{name}" not in manual] == []
