"""DxDispatch models on the Models page, without a browser."""

import json

import numpy as np
import pytest

from gradview.formats.tensors.writers import as_zip
from support.headless import checked, open_page, upload
from support.models import floats
from support.onnx_models import model_of, node


@pytest.mark.slow
def test_an_onnx_dispatch_is_one_line_and_each_of_its_operators_can_be_explored():
    lines = [node(f"t{n + 1} = Neg t{n}") for n in range(501)]
    network = model_of(lines, {"t0": np.float32([0, 0])}, ["t501"])
    model = {
        "resources": {"a": floats([1, 2]), "out": {"initialValues": "deferred"}},
        "dispatchables": {"net": {"type": "onnx", "sourcePath": "net.onnx"}},
        "commands": [
            {"type": "dispatch", "dispatchable": "net", "bindings": {"t0": "a", "t501": "out"}},
            {"type": "print", "resource": "out"},
        ],
    }
    files = {"model.json": json.dumps(model).encode(), "net.onnx": network.SerializeToString()}
    page = upload(open_page("models"), "model.zip", as_zip(files))
    report = page.code[0].value
    assert report.count("Dispatch '") == 1
    assert report.rstrip().endswith("Resource 'out': -1, -2")
    choice = next(each for each in page.selectbox if each.label == "Operator run")
    assert choice.options[-1] == "501. net/501: ELEMENT_WISE_NEGATE, of node 501 (Neg)"
    assert checked(choice.set_value(501).run()).session_state["models.dispatch"] == 501
