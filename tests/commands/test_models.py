"""Reading DxDispatch models."""
# ruff: noqa: E501 (one case a line)

import contextlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gradview as gv
from gradview.model.executor import execute
from gradview.model.loader import load_model, parse_model
from support.environment import ROOT, SHARED, needs_shared

EXAMPLE = (ROOT / "docs/examples/resample_grad.json").read_text(encoding="utf-8")
RESULT = ["Resource 'dx': 9, 6, 0, 0"]


def printed(model, device="reference"):
    device = gv.open_device(device) if isinstance(device, str) else device
    return [line for line in execute(model, device) if line.startswith("Resource")]


def edited(old, new):
    assert old in EXAMPLE
    return EXAMPLE.replace(old, new, 1).encode()


def printing(resource):
    commands = [{"type": "PRINT", "resource": "r"}]
    model = {"resources": {"r": resource}, "dispatchables": {}, "commands": commands}
    (line,) = printed(parse_model(json.dumps(model).encode()))
    return line.removeprefix("Resource 'r': ")


def test_the_example(backend):
    assert printed(parse_model(EXAMPLE.encode()), backend) == RESULT


@needs_shared
def test_microsofts_upsample_model(backend):
    expected = json.loads((SHARED / "dxdispatch/expected.json").read_text())
    model = load_model(SHARED / "dxdispatch/dml_upsample_2d.json")
    assert printed(model, backend) == expected["dml_upsample_2d.json"]


@pytest.mark.parametrize(
    "data",
    [
        EXAMPLE.encode("utf-8-sig"),
        EXAMPLE.encode("utf-16"),
        EXAMPLE.replace("\n", "\r\n").encode(),
        (EXAMPLE + "notes } after the end").encode(),
        edited("[4, 5, 6]", "[4, /* } */ 5, 6,]"),
        edited('"DML_OPERATOR_RESAMPLE_GRAD"', '"RESAMPLE_GRAD"'),
        edited('"NEAREST_NEIGHBOR"', '"DML_INTERPOLATION_MODE_NEAREST_NEIGHBOR"'),
        edited('"desc"', '"Desc"'),
        edited('"DimensionCount"', '"Note": "} //", "DimensionCount"'),
        edited("[1, 1, 2, 2]", '[1, 1, 2, 2], "Strides": []'),
        edited("[4, 5, 6]", '{"valueCount": 3, "valueStart": 4, "valueDelta": 1}'),
    ],
    ids=range(11),
)
def test_other_spellings_give_the_same_result(data):
    assert printed(parse_model(data)) == RESULT


@pytest.mark.parametrize(
    ("data_type", "values", "text"),
    [
        (
            "FLOAT32",
            [1 / 3, 1e-7, 1234567, "NaN", "-inf"],
            "0.333333, 1e-07, 1.23457e+06, nan, -inf",
        ),
        ("FLOAT16", {"valueCount": 3, "valueStart": 2048, "valueDelta": 1}, "2048, 2048, 2048"),
        ("UINT32", [4294967295], "4294967295"),
    ],
)
def test_printing(data_type, values, text):
    assert printing({"initialValuesDataType": data_type, "initialValues": values}) == text


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[4, 5, 6]", "[4 5, 6]", "line 4, column 69: Missing a comma"),
        ("[4, 5, 6]", "[4, NaN, 6]", "line 4"),
        ("[4, 5, 6]", "[4, true, 6]", "resources.dy.initialValues[1]: must be a number"),
        ("[4, 5, 6]", "[]", "needs at least one value"),
        ("[4, 5, 6]", "[4, 5]", "bindings.InputGradientTensor: needs a buffer of 12 bytes, got one of 8"),
        ("[4, 5, 6]", "[" * 1000, "nested more than 64 levels"),
        ('"valueCount": 4', '"valueCount": 4000000000', "a resource holds at most 4.0 GiB"),
        ("0.5, 1.5]", "0, 1.5]", "dispatchables.grad.desc.Scales[2]: must be positive"),
        ('"Scales"', '"scales"', "desc.scales: is not a field here (did you mean Scales?)"),
        ("[1, 1, 2, 2]", '[1, 1, 2, 2], "Stride": [4, 4, 1, 2]', "did you mean Strides?"),
        ('"DML_OPERATOR_RESAMPLE_GRAD"', '"RESAMPLE_GRAD2"', "no operator 'RESAMPLE_GRAD2' (did you mean"),
        ('"DML_OPERATOR_RESAMPLE_GRAD"', '"HLSL"', "HLSL dispatchables are not supported"),
        ('"resource": "dx"', '"resource": "dz"', "commands[1].resource: there is no resource 'dz'"),
        ('"dispatchable": "grad"', '"dispatchable": "grads"', "did you mean grad?"),
        (', "OutputGradientTensor": "dx"', "", "bindings.OutputGradientTensor: is required"),
        ('"commands"', '"orders"', "commands: is required"),
    ],
)  # fmt: skip
def test_a_fault_is_named_with_its_place(old, new, message):
    with pytest.raises(gv.InputError) as caught:
        parse_model(edited(old, new))
    assert message in str(caught.value)


@settings(max_examples=300)
@given(
    start=st.integers(0, len(EXAMPLE)),
    length=st.integers(0, 30),
    patch=st.sampled_from(["", "null", "{}", "[]", '"', "-1", "1e999", "\0", "é", "9" * 5000]),
)
def test_a_mangled_model_runs_or_is_refused_clearly(start, length, patch):
    with contextlib.suppress(gv.InputError):
        lines = printed(parse_model((EXAMPLE[:start] + patch + EXAMPLE[start + length :]).encode()))
        assert all(line.startswith("Resource 'dx': ") for line in lines)
