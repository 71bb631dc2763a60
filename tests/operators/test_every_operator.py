"""Tests derived from the definitions. A new operator joins them by existing."""

import numpy as np
import pytest
from hypothesis import given, settings

import gradview as gv
from gradview import reference
from gradview.core.operator import GradientDesc
from support.operators import (
    OPERATORS,
    assert_agrees,
    draw_in_type,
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


@every_operator
def test_samples_agree_with_the_reference(operator, backend):
    rng = np.random.default_rng(0)
    for sample in operator.samples():
        assert type(sample.desc) is operator
        drawn = random_inputs(sample.desc, rng)
        inputs = {name: sample.inputs.get(name, values) for name, values in drawn.items()}
        assert_agrees(sample.desc, inputs, backend)


@every_type
def test_random_descriptors_agree_with_the_reference(operator, data_type, device):
    for seed in range(24 if data_type.dtype.kind == "f" else 8):
        rng = np.random.default_rng(seed)
        desc = draw_in_type(operator, data_type, rng)
        desc = with_random_strides(desc, rng) if seed % 2 else desc
        assert_agrees(desc, random_inputs(desc, rng, specials=seed % 3 == 2), device)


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
@settings(max_examples=20)
@given(rng=rngs)
def test_gradient_matches_finite_differences(operator, backend, rng):
    """Along a random direction, with the forward pass in float64 and a step far below any kink."""
    desc = operator.draw(rng)
    forward = desc.forward()
    known = random_inputs(desc, rng) | random_inputs(forward, rng)
    x, dy = (known[name].astype(float) for name in ("InputTensor", "InputGradientTensor"))
    direction = rng.uniform(-1, 1, x.shape)

    def loss(step):
        y = reference.evaluate(forward, known | {"InputTensor": x + step * direction})
        return np.sum(y["OutputTensor"].values * dy)

    inputs = {name: known[name] for name in desc.inputs}
    dx = gv.run(desc, inputs, device=backend)["OutputGradientTensor"]
    slope = (loss(1e-6) - loss(-1e-6)) / 2e-6
    size = float(max(np.abs(dy).sum(), np.abs(dx).sum()))
    assert np.sum(dx * direction) == pytest.approx(slope, abs=1e-6 * size)
