"""Finding an operator by what people call it."""

import pytest

from gradview.core.catalogue import named, search
from gradview.core.operator import GradientDesc
from support.operators import OPERATORS


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("matmul", "GEMM"),
        ("dense", "GEMM"),
        ("nn.Linear", "GEMM"),
        ("layer norm", "MEAN_VARIANCE_NORMALIZATION"),
        ("torch.nn.LayerNorm", "MEAN_VARIANCE_NORMALIZATION"),
        ("concat", "JOIN"),
        ("transpose", "ELEMENT_WISE_IDENTITY"),
        ("relu backward", "ACTIVATION_RELU_GRAD"),
        ("Embedding", "GATHER"),
        ("optimizer", "ADAM_OPTIMIZER"),
        ("max pool", "MAX_POOLING"),
        ("conv", "CONVOLUTION"),
        ("depthwise", "CONVOLUTION"),
        ("global average pool", "REDUCE"),
    ],
)
def test_a_search_goes_by_meaning(text, first):
    assert search(text)[0].operator_type == first


def test_backward_finds_every_gradient_operator():
    assert {each for each in OPERATORS if issubclass(each, GradientDesc)} < set(search("backward"))


@pytest.mark.parametrize("text", ["", " ", "?!", "xylophone"])
def test_nonsense_finds_nothing(text):
    assert search(text) == []


def test_an_operators_own_name_comes_before_an_everyday_one():
    for operator in OPERATORS:
        name = operator.operator_type
        assert named(name.lower())[0] is named(f"DML_OPERATOR_{name}")[0] is operator
