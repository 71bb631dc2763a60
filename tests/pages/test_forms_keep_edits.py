"""A form never rewrites what was typed in silence, and says what is wrong where it is wrong."""

import re

import pytest

import gradview as gv
from gradview.forms.editing import after_edit
from gradview.forms.entries import entries_of
from gradview.forms.texts import texts_of
from support.headless import address_of, checked, html_of, open_page, press, typed
from support.operators import OPERATORS


def texts_on(page):
    return {each.key.split(".", 2)[2]: each.value for each in page.text_input}


def choose(page, key, value):
    widget = next(each for each in (*page.button_group, *page.selectbox) if each.key == key)
    return checked(widget.set_value(value).run())


def alerts(page):
    return re.findall(r'role="alert">(.*?)</p>', html_of(page))


@pytest.mark.parametrize(
    ("operator", "wrong", "other"),
    [
        ("CONVOLUTION", ("Strides", "2,3,4"), ("EndPadding", "1, 1")),
        ("GEMM", ("BTensor.Sizes", "6, 2"), ("Alpha", "2")),
    ],
)
def test_a_wrong_field_outlasts_the_edit_of_another_and_a_reload(operator, wrong, other):
    page = open_page("operators", operator=operator)
    for path, text in (wrong, other):
        typed(page, f"operators.{operator}.{path}", text)
    for each in (page, open_page("operators", **address_of(page))):
        assert [texts_on(each)[path] for path, _ in (wrong, other)] == [wrong[1], other[1]]
        assert [alert.partition(":")[0] for alert in alerts(each)] == [wrong[0]]


def test_two_edits_that_only_fit_together_are_taken():
    page = typed(open_page("operators", operator="GEMM"), "operators.GEMM.BTensor.Sizes", "6, 2")
    typed(page, "operators.GEMM.ATensor.Sizes", "5, 6")
    assert alerts(page) == []
    assert texts_on(page)["OutputTensor.Sizes"] == "5, 2"


def test_a_flip_says_what_it_changed_and_flipping_back_undoes_it():
    page = typed(open_page("operators", operator="GEMM"), "operators.GEMM.ATensor.Sizes", "5, 7")
    before = texts_on(typed(page, "operators.GEMM.BTensor.Sizes", "7, 2"))
    choose(page, "operators.GEMM.TransB", "TRANSPOSE")
    assert "It was 7, 2, and changed to fit TransB." in html_of(page)
    page = open_page("operators", **address_of(typed(page, "operators.GEMM.Alpha", "3")))
    assert texts_on(choose(page, "operators.GEMM.TransB", "NONE")) == before | {"Alpha": "3"}


@pytest.mark.parametrize("operator", OPERATORS, ids=lambda operator: operator.operator_type)
@pytest.mark.slow
def test_changing_any_field_and_changing_it_back_restores_the_form(operator):
    start = texts_of(operator.samples()[-1].desc)
    for path, entry in entries_of(operator).items():
        for text in entry.choices[:3] or ("0", "1", "2", start[path].replace("1", "3")):
            try:
                away, displaced = after_edit(
                    operator, start, start | {path: text}, path, [path], {}
                )
            except gv.DescriptorError:
                continue
            back = away | {path: start[path]}
            assert after_edit(operator, away, back, path, [path], displaced)[0] == start, path


def test_an_optional_tensor_comes_back_with_its_sizes():
    page = open_page("operators", operator="MEAN_VARIANCE_NORMALIZATION1")
    key = "operators.MEAN_VARIANCE_NORMALIZATION1."
    checked(page.toggle(key + "ScaleTensor.used").set_value(True).run())
    before = texts_on(typed(page, key + "ScaleTensor.Sizes", texts_on(page)["InputTensor.Sizes"]))
    for is_on in (False, True):
        checked(page.toggle(key + "ScaleTensor.used").set_value(is_on).run())
    assert texts_on(page) == before


@pytest.mark.parametrize(
    ("path", "prefix", "edits"),
    [
        ("operators", "operators.CONVOLUTION.", {"Strides": "2,3,4", "GroupCount": "many"}),
        ("resample_grad", "resample_grad.", {"Scales": "1, 1, 0, 2", "InputPixelOffsets": "x"}),
        ("backprop", "backprop.form.", {"sizes": "big", "1.channels": "-1"}),
    ],
)
def test_each_wrong_field_has_its_own_message(path, prefix, edits):
    page = open_page(path, operator="CONVOLUTION")
    if path == "backprop":
        choose(page, "backprop.kind", "chain")
    for name, text in edits.items():
        typed(page, prefix + name, text)
    for each in (page, open_page(path, **address_of(page))):
        assert len(set(alerts(each))) == 2
        assert {name: each.text_input(prefix + name).value for name in edits} == edits


def test_own_scales_are_no_frameworks_convention():
    page, name = open_page("resample_grad"), "PyTorch bilinear, align_corners"
    typed(page, "resample_grad.OutputGradientTensor.Sizes", "5, 5")
    choose(page, "resample_grad.convention", name)
    typed(page, "resample_grad.InputGradientTensor.Sizes", "8, 8")
    assert page.selectbox("resample_grad.convention").value == name
    typed(page, "resample_grad.Scales", "1.6, 1.6")
    assert page.selectbox("resample_grad.convention").value == "Custom"


def test_an_example_can_be_undone_and_redone():
    key = "resample_grad.InputGradientTensor.Sizes"
    page = press(typed(open_page("resample_grad"), key, "1, 1, 7, 5"), "Reset")
    assert press(page, "↶ Undo").text_input(key).value == "1, 1, 7, 5"
    assert press(page, "↷ Redo").text_input(key).value == "1, 1, 1, 3"
    assert press(press(page, "↶ Undo"), "↶ Undo").button("undo").disabled


def switched_on(name, *tensors):
    page = open_page("operators", operator=name)
    assert page.button("undo").disabled
    for tensor in tensors:
        checked(page.toggle(f"operators.{name}.{tensor}.used").set_value(True).run())
    return page


@pytest.mark.parametrize(
    ("name", "tensors", "sizes"),
    [
        ("RANDOM_GENERATOR", ["OutputStateTensor"], "1, 6"),
        ("MULTIHEAD_ATTENTION", ["PastKeyTensor", "PastValueTensor"], "1, 1, 1, 2"),
    ],
)
def test_tensors_that_are_switched_on_get_sizes_and_no_flag(name, tensors, sizes):
    page = switched_on(name, *tensors)
    assert alerts(page) == []
    assert texts_on(page)[f"{tensors[-1]}.Sizes"] == sizes
    assert page.session_state[f"operators.{name}.{tensors[-1]}.Flags"] == "NONE"


def test_a_tensor_that_waits_for_another_field_gets_its_sizes_then():
    page = switched_on("MULTIHEAD_ATTENTION", "MaskTensor")
    assert alerts(page) == ["MaskType: must say how MaskTensor is read, got NONE"]
    choose(page, "operators.MULTIHEAD_ATTENTION.MaskType", "BOOLEAN")
    assert (alerts(page), texts_on(page)["MaskTensor.Sizes"]) == ([], "1, 1, 3, 3")


def test_a_first_tensor_that_is_switched_on_takes_the_next_ones_sizes():
    page, key = open_page("operators", operator="DIAGONAL_MATRIX1"), "operators.DIAGONAL_MATRIX1."
    choose(page, key + "example", "A band of ones")
    checked(page.toggle(key + "InputTensor.used").set_value(True).run())
    assert (alerts(page), texts_on(page)["InputTensor.Sizes"]) == ([], "5, 6")


def test_a_first_tensor_with_a_type_of_its_own_has_a_field_for_it():
    page = open_page("operators", operator="DEQUANTIZE")
    page.session_state["operators.DEQUANTIZE.layout"] = True
    choose(page.run(), "operators.DEQUANTIZE.InputTensor.DataType", "UINT8")
    assert alerts(page) == []
    assert page.session_state["operators.DEQUANTIZE.InputTensor.DataType"] == "UINT8"
