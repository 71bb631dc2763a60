"""Any operator's backward pass, as the Operators page shows it."""

import numpy as np
import pytest

import gradview as gv
from gradview.core.sampling import random_inputs
from gradview.display.board import Cell
from gradview.experiments.backward_pass import backward_pass, why_no_gradient
from gradview.experiments.operator_figure import OperatorFigure
from gradview.experiments.photo import photo_for
from gradview.runtime.checked_run import checked_run
from support.operators import OPERATORS

A, B = np.float32([[1, 2], [3, 4]]), np.float32([[5, 6], [7, 8]])


@pytest.fixture
def product(device):
    desc = gv.GemmDesc.create(ATensor=(2, 2), BTensor=(2, 2))
    return checked_run(desc, {"ATensor": A, "BTensor": B}, device)


@pytest.mark.one_device
def test_a_products_gradients_and_their_sums(product):
    backward = backward_pass(product, "Count up")
    assert all(backward.steps)
    assert {name: each.tolist() for name, each in backward.gradients.items()} == {
        "OutputTensor": [[1, 2], [3, 4]],
        "ATensor": [[17, 23], [39, 53]],
        "BTensor": [[10, 14], [14, 20]],
    }
    figure = OperatorFigure(product, backward.gradients)
    titles = [each.title for each in figure.maps().values()]
    assert titles[:6] == ["ATensor", "dA", "BTensor", "dB", "OutputTensor", "dY"]
    trace = figure.facts(figure.tracer(), Cell("ATensor", (1, 0)))["trace"]
    assert trace["gradientSum"] == "= 5×3 + 6×4"


def test_every_operator_has_a_backward_pass_or_says_why_not():
    reference = gv.open_device("reference")
    for operator in OPERATORS:
        desc = operator.samples()[0].desc
        if why_no_gradient(desc):
            continue
        run = checked_run(desc, random_inputs(desc, np.random.default_rng(0)), reference)
        shapes = {n: each.shape for n, each in backward_pass(run, "All ones").gradients.items()}
        assert shapes == {n: t.Sizes for n, t in desc.tensors.items() if t.dtype.kind == "f"}


def test_the_first_cell_is_not_zero():
    sample = gv.ConvolutionDesc.samples()[0]
    inputs = {n: np.reshape(sample.inputs[n], t.Sizes) for n, t in sample.desc.inputs.items()}
    run = checked_run(sample.desc, inputs, gv.open_device("reference"))
    assert run.result[0, 0][OperatorFigure(run).first_cell.index] == -4


@pytest.mark.parametrize("sizes", [(5,), (4, 6), (3, 4, 6), (2, 5, 4, 6), (2, 1, 3, 4, 6)])
def test_the_photo_fills_any_sizes(sizes):
    photo = photo_for(sizes)
    assert photo.shape == sizes
    assert 0 <= photo.min() < photo.max() <= 1
