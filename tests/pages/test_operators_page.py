"""Every operator's presets work on the Operators page, which names none of them."""

import numpy as np
import pytest

import gradview as gv
from gradview.core.catalogue import families
from gradview.core.operator import Family
from gradview.core.sampling import pattern_for
from gradview.core.tensor import as_stored
from gradview.runtime import checked_run
from support.environment import missing
from support.headless import address_of, checked, component_data, html_of, open_page, typed
from support.operators import OPERATORS, name_of


# A visitor's session grows with each operator, and with it the time of every run.
@pytest.mark.parametrize("share", range(8))
@pytest.mark.slow
def test_every_operator_draws_and_traces(share):
    page = open_page("operators")
    for operator in OPERATORS[share::8]:
        name, sample = operator.operator_type, operator.samples()[-1]
        page.selectbox("operators.operator").set_value(name)
        checked(page.run()).selectbox(f"operators.{name}.example").set_value(sample.name)
        text, board = html_of(checked(page.run())), component_data(page, "board")
        assert "gv-message" not in text or "share an address" in text, name
        assert "gv-bad" not in text, name
        assert set(sample.desc.tensors) <= set(board["maps"]), name
        assert "links" in board["facts"]["trace"], name


def test_integers_start_on_whole_numbers_and_a_half_shows_its_digits():
    page = open_page("operators", operator="QUANTIZED_LINEAR_MATRIX_MULTIPLY")
    key = "operators.QUANTIZED_LINEAR_MATRIX_MULTIPLY.data.{}.pattern".format
    assert page.selectbox(key("ATensor")).value == "Random whole numbers"
    assert page.selectbox(key("AScaleTensor")).value == "Random quarters"
    page.selectbox("operators.operator").set_value("FILL_VALUE_CONSTANT").run()
    page.selectbox("operators.FILL_VALUE_CONSTANT.example").set_value("FLOAT16 has no exact 0.1")
    assert component_data(page.run(), "board")["facts"]["trace"]["value"] == "0.099975586"


@pytest.mark.parametrize("operator", families()[Family.QUANTIZED], ids=name_of)
def test_no_quantised_preset_rounds_its_result_away(operator):
    for sample in operator.samples():
        desc, inputs = sample.desc, dict(sample.inputs)
        for name, tensor in desc.inputs.items():
            pattern = "Random quarters" if tensor.dtype.kind == "f" else "Random whole numbers"
            inputs.setdefault(name, pattern_for(desc, name, pattern, 0, name))
        inputs = {n: as_stored(t, np.reshape(inputs[n], t.Sizes)) for n, t in desc.inputs.items()}
        result = gv.run(desc, inputs, device="reference")["OutputTensor"]
        assert len(np.unique(result)) >= 3, sample.name


def test_shared_cells_get_a_warning_only_if_they_were_given_different_values():
    page = open_page("operators", operator="ELEMENT_WISE_QUANTIZE_LINEAR")
    assert "share an address" not in html_of(page)
    pattern = page.selectbox("operators.ELEMENT_WISE_QUANTIZE_LINEAR.data.ScaleTensor.pattern")
    assert "share an address" in html_of(pattern.set_value("Count up").run())


def test_the_first_casts_change_their_values():
    for sample in gv.CastDesc.samples()[:2]:
        given = np.float32(sample.inputs["InputTensor"])
        result = gv.run(sample.desc, {"InputTensor": given}, device="reference")["OutputTensor"]
        assert (result != given).mean() > 0.5, sample.name


@pytest.mark.parametrize("name", ["gemm", "DML_OPERATOR_GEMM", "matmul"])
def test_a_link_may_name_an_operator_in_any_way(name):
    assert address_of(open_page("operators", operator=name))["operator"] == "GEMM"


def test_a_link_with_settings_but_no_operator_is_a_convolutions():
    page = open_page("operators", operator="CONVOLUTION")
    link = address_of(typed(page, "operators.CONVOLUTION.Strides", "2, 2"))["s"]
    assert (
        open_page("operators", s=link).text_input("operators.CONVOLUTION.Strides").value == "2, 2"
    )


def test_a_mismatch_is_loud_and_shows_its_errors(monkeypatch):
    if gv.open_device().is_reference:
        missing("no OpenCL device works")
    read = checked_run.read_outputs
    monkeypatch.setattr(
        checked_run, "read_outputs", lambda *given: {n: v + 1 for n, v in read(*given).items()}
    )
    page = open_page("operators", operator="GEMM")
    assert '<details class="gv-diagnostics gv-loud" open>' in html_of(page)
    assert "OutputTensor differs from the reference" in html_of(page)
    assert component_data(page, "board")["maps"]["error"]["onRequest"] is False
