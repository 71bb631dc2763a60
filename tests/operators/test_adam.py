"""Adam: a step worked by hand, training in place, and refusals."""

import numpy as np
import pytest

import gradview as gv

KINDS = ("Parameters", "FirstMoment", "SecondMoment")


def one_step(device, x, m, v, g, t, **fields):
    desc = gv.AdamOptimizerDesc.of_sizes(len(x), **fields)
    inputs = dict(zip(desc.inputs, (x, m, v, g, [t]), strict=True))
    return list(gv.run(desc, inputs, device=device).values())


@pytest.mark.parametrize("step_type", ["UINT32", "FLOAT32"])
def test_epsilon_meets_the_uncorrected_second_moment(step_type, backend):
    fields = {"LearningRate": 3, "Beta1": 0.5, "Beta2": 0.75, "Epsilon": 1}
    step = gv.TensorDesc.packed((1,), step_type)
    x, m, v = one_step(backend, [10], [2], [4], [6], 2, TrainingStepTensor=step, **fields)
    assert (m[0], v[0]) == (1 + 3, 3 + 9)
    assert x[0] == pytest.approx(10 - 3 * (7**0.5 / 4) / 0.75 * 4 / (12**0.5 + 1), rel=1e-6)


@pytest.mark.parametrize("beta2", [0, 0.999, 0.9999999])
def test_the_first_step_moves_by_the_learning_rate(beta2, backend):
    zeros = [0, 0, 0]
    x, _, _ = one_step(backend, zeros, zeros, zeros, [500, -7, 0], 1, Beta2=beta2, Epsilon=1e-12)
    assert x == pytest.approx([-0.1, 0.1, 0], rel=3e-6)


@pytest.mark.parametrize("beta", [0, 0.9])
def test_step_zero_gives_nan(beta, backend):
    assert np.isnan(one_step(backend, [1], [0], [0], [1], 0, Beta1=beta, Beta2=beta)[0][0])


def test_the_last_step_needs_no_correction(backend):
    x, _, _ = one_step(backend, [1], [2], [4], [2], 2**32 - 1)
    assert x[0] == pytest.approx(0.9)


def test_training_in_place_follows_the_textbook_algorithm(backend):
    """The loss is |x|² / 2, so the parameters are their own gradient."""
    desc = gv.AdamOptimizerDesc.of_sizes(3, LearningRate=0.02, Epsilon=0)
    x, m, v = np.array([1.0, -2, 3]), np.zeros(3), np.zeros(3)
    state = {k: backend.upload(np.float32(a)) for k, a in zip(KINDS, (x, m, v), strict=True)}
    buffers = {f"{side}{k}Tensor": state[k] for side in ("Input", "Output") for k in KINDS}
    operator = backend.compile(desc)
    for t in range(1, 301):
        step = backend.upload([t], desc.TrainingStepTensor)
        gradient = state["Parameters"]
        operator.bind(**buffers, GradientTensor=gradient, TrainingStepTensor=step).dispatch()
        m += (1 - desc.Beta1) * (x - m)
        v += (1 - desc.Beta2) * (x * x - v)
        x -= desc.LearningRate * (m / (1 - desc.Beta1**t)) / np.sqrt(v / (1 - desc.Beta2**t))
    assert state["Parameters"].read(desc.OutputParametersTensor) == pytest.approx(x, abs=1e-5)
    assert np.abs(x).max() < 0.1


@pytest.mark.parametrize("other", ["TrainingStepTensor", "OutputFirstMomentTensor"])
def test_an_output_overwrites_neither_the_step_nor_another_output(other, backend):
    desc = gv.AdamOptimizerDesc.of_sizes(1)
    buffers = {name: backend.upload([1], tensor) for name, tensor in desc.tensors.items()}
    with pytest.raises(gv.BindingError, match=f"shares a buffer with {other}"):
        backend.compile(desc).bind(**buffers | {"OutputParametersTensor": buffers[other]})


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"Beta1": 1}, "Beta1.*below 1"),
        ({"Beta2": -0.5}, "Beta2.*at least 0"),
        ({"Epsilon": -1}, "Epsilon.*at least 0"),
        ({"LearningRate": "inf"}, "LearningRate.*finite"),
        ({"GradientTensor": (3, 2)}, "GradientTensor.Sizes.*2×3"),
        ({"TrainingStepTensor": (2, 3)}, "one number"),
        ({"TrainingStepTensor": gv.TensorDesc.packed((1, 1), "INT64")}, "UINT32 or FLOAT32"),
        ({"TrainingStepTensor": gv.TensorDesc.packed((1, 1), "FLOAT16")}, "must be FLOAT32"),
    ],
)
def test_refusals(fields, message):
    with pytest.raises(gv.DescriptorError, match=message):
        gv.AdamOptimizerDesc.of_sizes(2, 3, **fields)
