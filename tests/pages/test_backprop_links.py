"""The Backprop page keeps a formula and a chain, and opens what other pages hand over."""

import pytest

from gradview.backprop.handover import link_state
from gradview.backprop.presets import PRESETS
from gradview.formats.links import encode_state
from support.headless import address_of, checked, component_data, html_of, open_page, press, typed


def losses_on(page):
    return component_data(page, "board")["facts"]["descent"]["losses"]


def choose_kind(page, kind):
    return checked(page.button_group("backprop.kind").set_value(kind).run())


@pytest.mark.slow
def test_every_example_opens_again_from_its_link():
    page = open_page("backprop")
    for name, preset in PRESETS.items():
        checked(page.selectbox("backprop.example").set_value(name).run())
        again = open_page("backprop", **address_of(page))
        assert component_data(again, "board")["maps"] == component_data(page, "board")["maps"]
        assert component_data(again, "board")["facts"]["hint"] == preset.hint
        page = again


@pytest.mark.slow
@pytest.mark.parametrize("name", ["A scalar circuit", "A small classifier"])
@pytest.mark.parametrize("rate", ["0.01", "1e30"])
def test_steps_of_descent_leave_their_losses_even_if_they_overflow(name, rate):
    page = checked(open_page("backprop").selectbox("backprop.example").set_value(name).run())
    actions = [{"id": "rate", "kind": "rate", "text": rate}]
    actions += [{"id": str(n), "kind": "descend"} for n in range(4)]
    page.session_state["backprop.board"] = {"view": {"serial": "1", "actions": actions}}
    assert len(losses_on(checked(page.run()))) == len(actions)


def test_a_formula_with_two_mistakes_outlasts_a_chain_and_a_reload():
    state = link_state("y = sum(a * b)", {"a": [1, 2], "b": [3, 4]})
    page = open_page("backprop", s=encode_state(state))
    assert losses_on(page) == [11]
    typed(typed(page, "backprop.formula.size.a", "two"), "backprop.formula.size.b", "0")
    page = choose_kind(open_page("backprop", **address_of(choose_kind(page, "chain"))), "formula")
    assert [field.value for field in page.text_input] == ["two", "0"]
    assert html_of(page).count('role="alert"') == 2
    assert losses_on(page) == [11]


@pytest.mark.parametrize(
    "damage",
    [
        {"formula": {"text": "y =", "sizes": {}}},
        {"values": {"a": [1.0]}},
        {"values": 3},
        {"kind": "chain"},
    ],
)
def test_a_damaged_link_is_said_to_be(damage):
    page = open_page("backprop", s=encode_state(link_state("y = sum(a)", {"a": [1, 2]}) | damage))
    assert "This link cannot be opened" in html_of(page)
    assert losses_on(page) == [-12]


def test_a_computation_from_another_page_is_not_called_an_example():
    page = open_page("backprop", s=encode_state(link_state("y = sum(a)", {"a": [1, 2]})))
    page = open_page("backprop", **address_of(page))
    assert page.selectbox("backprop.example").value is None
    assert losses_on(press(page, "Reset")) == [-12]


def test_a_slow_machine_can_take_two_steps_of_descent_in_one_run(monkeypatch):
    page = open_page("backprop")
    monkeypatch.setattr("pages.common.work._SECONDS_UNSEEN", 0)
    actions = [{"id": str(n), "kind": "descend"} for n in range(2)]
    page.session_state["backprop.board"] = {"view": {"serial": "1", "actions": actions}}
    assert len(losses_on(checked(page.run()))) == 3


def test_a_bare_e_is_said_to_be_an_input_and_ln_leads_to_log():
    page = open_page("backprop")
    text = page.text_area("backprop.formula.text")
    assert "e is an input here" in html_of(text.set_value("x = 1\nf = e ** x").run())
    text = page.text_area("backprop.formula.text")
    assert "did you mean log?" in html_of(text.set_value("f = ln(x)").run())
