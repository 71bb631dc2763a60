"""Sweeps of OpenCL kernels: what they vary, and what they catch."""

import json

import numpy as np
import pytest

import gradview as gv
from gradview.validate.kernel import (
    Checker,
    KernelCandidate,
    KernelSetup,
    deep_check_problem,
    gallery,
    has_starter,
    starter_for,
)
from gradview.validate.kernel.sweeping import followed
from gradview.validate.sweep.cases import descriptors
from gradview.validate.sweep.scope import Scope, Wishes
from gradview.validate.sweep.search import sweep_of
from support.operators import OPERATORS, line_desc, name_of

GALLERY = {entry.mistake: entry for entry in gallery()}
# One operator for each distinct text, in turn in either float type.
STARTERS = {
    starter_for(desc): desc.with_data_type(("FLOAT32", "FLOAT16")[number % 2])
    for number, operator in enumerate(OPERATORS)
    if has_starter(desc := operator.samples()[0].desc)
}
RELU = gv.ActivationReluDesc.create(InputTensor=(6,))
PLAIN = "kernel void k(global const float *x, global float *y) { int i = get_global_id(0); %s }"


def swept(device, source, desc, inputs=None, setup=None, deep=False, **wishes):
    shares = []
    with Checker(device, setup) as checker:
        candidate = KernelCandidate(checker, source, deep=deep)
        report = sweep_of(
            candidate, desc, inputs, Wishes(**wishes), lambda share, _: shares.append(share)
        )
    assert (shares, shares[-1]) == (sorted(shares), 1)
    return report


@pytest.mark.parametrize("desc", STARTERS.values(), ids=name_of)
@pytest.mark.slow
@pytest.mark.one_device
def test_each_starter_passes_a_sweep(device, desc):
    report = swept(device, starter_for(desc), desc, longest=70)
    assert report.passed, report.text
    assert report.descriptors > 12
    assert not any(word in note for note in report.notes for word in ("never reads", "left out"))


SOFTMAX = """
kernel void softmax(global const float *x, global float *y, int width) {
    x += get_global_id(0) * width;
    y += get_global_id(0) * width;
    float peak = -INFINITY, sum = 0;
    for (int i = 0; i < width; i++) peak = fmax(peak, x[i]);
    for (int i = 0; i < min(width, COLUMNS); i++) sum += exp(x[i] - peak);
    for (int i = 0; i < width; i++) y[i] = exp(x[i] - peak) / sum;
}"""


@pytest.mark.slow
@pytest.mark.parametrize("columns", [256, 4096, 10**6])
@pytest.mark.one_device
def test_a_softmax_that_sums_too_few_columns(device, columns):
    setup = KernelSetup(
        arguments=("InputTensor.Sizes[1]",),
        global_size="InputTensor.Sizes[0]",
        defines=(f"COLUMNS={columns}",),
    )
    report = swept(
        device, SOFTMAX, gv.ActivationSoftmaxDesc.create(InputTensor=(4, 10)), setup=setup
    )
    assert report.passed == (columns > 5000), report.text
    if not report.passed:
        assert "short-sum" in report.mistakes
        assert columns < report.failure.desc.InputTensor.element_count <= columns + 3


@pytest.mark.slow
def test_a_sweep_finds_and_shrinks_what_plain_values_miss(device):
    entry = GALLERY["greater-or-equal"]
    report = swept(device, entry.source, entry.desc, longest=40)
    (failure,) = report.failures
    assert failure.is_smallest
    assert failure.inputs["InputTensor"].ravel().tolist() == [0]
    assert "greater-or-equal" in failure.report.mistakes
    model = json.loads(json.loads(json.dumps(report.as_data()))["failure"]["model"])
    assert [each["type"] for each in model["dispatchables"].values()] == [
        "DML_OPERATOR_ACTIVATION_RELU_GRAD"
    ]


def test_the_users_own_inputs_are_part_of_it(device):
    source, inputs = (
        PLAIN % "y[i] = x[i] == 1234.5f ? 0 : max(x[i], 0.0f);",
        {"InputTensor": np.full(6, 1234.5, "f4")},
    )
    assert swept(device, source, RELU).passed
    assert swept(device, source, RELU, inputs).failure.case.label == "your own inputs"


def test_the_deep_check_is_part_of_it(device):
    if problem := deep_check_problem():
        pytest.skip(problem)
    source = PLAIN % "y[i] = max(x[i], 0.0f); if (x[i + 1] == 0.123f) y[i] = 0;"
    assert "in a simulator, finds both" in swept(device, source, RELU).text
    assert swept(device, source, RELU, deep=True).mistakes == ["bad-read"]


TEXTBOOK = """
kernel void grad(global const float *dy, global float *dx, int n, int m) {
    const int i = get_global_id(0);
    float sum = 0;
    for (int o = 0; o < m; o++) {
        const float weight = 1 - fabs(clamp((o + 0.5f) * n / m - 0.5f, 0.0f, n - 1.0f) - i);
        if (weight > 0) sum += weight * dy[o];
    }
    dx[i] = sum;
}"""


def test_a_textbook_kernel_with_its_own_offsets_and_float32_coordinates_passes(device):
    sizes = ("n=OutputGradientTensor.Sizes[0]", "m=InputGradientTensor.Sizes[0]")
    report = swept(
        device,
        TEXTBOOK,
        line_desc(61, 23, 23 / 61),
        setup=KernelSetup(arguments=sizes),
        longest=300,
    )
    assert report.passed, report.text
    assert "InputPixelOffsets (0.5) and OutputPixelOffsets (-0.5)" in report.text
    assert "Fields that varied: Scales." in report.text


def test_a_kernel_can_decline_cases(device):
    source = (
        "#if DML_INPUT_ELEMENTS != 6\n#error only 6\n#endif\n" + PLAIN % "y[i] = max(x[i], 0.0f);"
    )
    report = swept(device, source, RELU, longest=3, fix=("rank",))
    assert (report.passed, report.descriptors) == (True, 1)
    assert "only 6" in report.text


def test_a_sweep_keeps_what_the_kernel_never_reads():
    desc, rng = GALLERY["tie-rule"].desc.with_data_type("FLOAT16"), np.random.default_rng(0)

    def cases(source):
        return [
            d
            for _, d in descriptors(
                Scope(desc, set(followed(source, desc, KernelSetup())), Wishes()), rng
            )
        ]

    others = cases("DML_INPUT_GRADIENT_SIZE(2) // DML_INTERPOLATION_MODE")
    assert len(others) > 16
    assert {
        (other.InterpolationMode, other.Scales, other.InputPixelOffsets, t.DataType, t.is_packed)
        for other in others
        for t in other.tensors.values()
    } == {("NEAREST_NEIGHBOR", desc.Scales, desc.InputPixelOffsets, "FLOAT16", True)}
    assert cases("kernel void own_constants()") == [desc]
