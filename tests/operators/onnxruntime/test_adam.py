"""The Adam reference against ONNX's own evaluator; onnxruntime's usual builds leave Adam out."""

import numpy as np
import pytest

import gradview as gv
from gradview.core.sampling import random_inputs
from support.onnx_oracle import assert_reference_matches
from support.operators import with_random_strides

DOMAIN = "ai.onnx.preview.training"


@pytest.mark.parametrize("seed", range(12))
def test_random_steps(seed):
    helper = pytest.importorskip("onnx.helper")
    evaluator = pytest.importorskip("onnx.reference").ReferenceEvaluator
    rng = np.random.default_rng(seed)
    desc = with_random_strides(gv.AdamOptimizerDesc.draw(rng), rng)
    inputs = random_inputs(desc, rng)
    x, m, v, g, t = (values.astype(float) for values in inputs.values())
    feeds = {"r": np.array(desc.LearningRate), "t": np.array(int(t.item()))}
    feeds |= {"x": x, "g": g, "m": m, "v": v}
    settings = {"alpha": desc.Beta1, "beta": desc.Beta2, "epsilon": desc.Epsilon}
    settings |= {"norm_coefficient": 0.0, "norm_coefficient_post": 0.0}
    node = helper.make_node("Adam", list(feeds), ["x2", "m2", "v2"], domain=DOMAIN, **settings)
    assert_reference_matches(desc, inputs, evaluator(node, opsets={DOMAIN: 1}).run(None, feeds))
