"""Tests derived from the definitions. A new operator joins them by existing."""

import numpy as np
import pytest
from hypothesis import given

import gradview as gv
from gradview import reference
from gradview.descriptors.operator import GradientDesc
from support.operators import (
    OPERATORS,
    assert_agrees,
    name_of,
    random_inputs,
    rngs,
    with_random_strides,
)

every_operator = pytest.mark.parametrize("operator", OPERATORS, ids=name_of)
every_type = pytest.mark.parametrize(
    ("operator", "data_type"),
    [(operator, data_type) for operator in OPERATORS for data_type in operator.data_types],
    ids=lambda value: getattr(value, "operator_type", None),
)
every_gradient = pytest.mark.parametrize(
    "operator", [op for op in OPERATORS if issubclass(op, GradientDesc)], ids=name_of
)


@every_type
def test_samples_agree_with_the_reference(operator, data_type, backend):
    rng = np.random.default_rng(0)
    for sample in operator.samples():
        desc = sample.desc.with_data_type(data_type)
        inputs = {
            name: sample.inputs.get(name, drawn) for name, drawn in random_inputs(desc, rng).items()
        }
        assert_agrees(desc, inputs, backend)


@every_type
@given(rng=rngs)
def test_random_descriptors_agree_with_the_reference(operator, data_type, device, rng):
    desc = operator.draw(rng).with_data_type(data_type)
    if rng.random() < 0.5:
        desc = with_random_strides(desc, rng)
    assert_agrees(desc, random_inputs(desc, rng, specials=rng.random() < 0.3), device)


@every_operator
def test_every_run_gives_the_same_bits(operator, device):
    rng = np.random.default_rng(1)
    for desc in [operator.draw(rng) for _ in range(5)]:
        inputs = random_inputs(desc, rng)
        runs = [gv.run(desc, inputs, device=device) for _ in range(3)]
        for name in desc.outputs:
            assert len({outputs[name].tobytes() for outputs in runs}) == 1


@every_operator
def test_descriptors_are_immutable_values(operator):
    desc = operator.samples()[0].desc
    twin = operator(**desc.model_dump(mode="json"))
    assert twin == desc
    assert hash(twin) == hash(desc)
    with pytest.raises(ValueError, match="frozen"):
        setattr(desc, next(iter(desc.tensors)), None)


@every_operator
def test_the_definition_is_public_and_described(operator):
    assert getattr(gv, operator.__name__) is operator
    assert operator.__doc__
    assert operator.formula


@every_gradient
@given(rng=rngs)
def test_gradient_matches_finite_differences(operator, backend, rng):
    """Along a random direction, with the forward pass in float64."""
    desc = operator.draw(rng)
    forward = desc.forward()
    x = random_inputs(forward, rng)["InputTensor"].astype(np.float64)
    x += np.copysign(0.01, x)  # away from ReLU's kink
    dy = rng.standard_normal(desc.InputGradientTensor.Sizes).astype(np.float32)
    direction = rng.uniform(-1, 1, x.shape)

    def loss(step):
        y = reference.evaluate(forward, {"InputTensor": x + step * direction})["OutputTensor"]
        return np.sum(y.values * dy)

    known = {"InputTensor": x, "InputGradientTensor": dy}
    (dx,) = gv.run(desc, {name: known[name] for name in desc.inputs}, device=backend).values()
    slope = (loss(1e-4) - loss(-1e-4)) / 2e-4
    assert np.sum(dx * direction) == pytest.approx(slope, abs=1e-6 * float(np.abs(dy).sum()))
