"""Microsoft's worked examples, and small inputs modelled on faults reported in frameworks."""

import json

import numpy as np
import pytest

import gradview as gv
from gradview.core.binding import by_tensor
from support.environment import SHARED, needs_shared


def load_cases():
    for file in sorted(SHARED.glob("cases/*.json")):
        data = json.loads(file.read_text(encoding="utf-8"))
        for case in data["cases"] if isinstance(data, dict) else data:
            if operator := gv.operator_types().get(case["type"].removeprefix("DML_OPERATOR_")):
                yield pytest.param(operator, case, id=case["name"])


CASES = list(load_cases())


@needs_shared
def test_the_cases_were_found():
    assert len(CASES) >= 14


@needs_shared
@pytest.mark.parametrize(("operator", "case"), CASES)
def test_case(operator, case, backend):
    desc = operator(**case["desc"])
    inputs = {name: numbers(values) for name, values in case["inputs"].items()}
    outputs = gv.run(desc, inputs, device=backend)
    for name, values in by_tensor(case["expected"], desc.outputs, desc).items():
        expected = np.array(numbers(values), float)
        whole = np.isnan(expected) | (expected % 0.25 == 0)
        tolerance = 0 if whole.all() else 2 * np.finfo(np.float32).eps
        np.testing.assert_allclose(outputs[name].ravel(), expected, rtol=tolerance, atol=0)


def numbers(values):
    if isinstance(values, list):
        return list(map(numbers, values))
    return float(values) if isinstance(values, str) else values
