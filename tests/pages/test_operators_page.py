"""Every operator's presets work on the Operators page, which names none of them."""

import pytest

from support.headless import checked, component_data, html_of, open_page
from support.operators import OPERATORS


@pytest.fixture(scope="module")
def page():
    return open_page("operators")


@pytest.mark.parametrize("half", [0, 1])
@pytest.mark.slow
def test_every_operator_draws_and_traces(page, half):
    for operator in OPERATORS[half::2]:
        name, sample = operator.operator_type, operator.samples()[-1]
        page.selectbox("operators.operator").set_value(name)
        checked(page.run()).selectbox(f"operators.{name}.example").set_value(sample.name)
        text, board = html_of(checked(page.run())), component_data(page, "board")
        assert "gv-message" not in text or "share an address" in text, name
        assert "gv-bad" not in text, name
        assert set(sample.desc.tensors) <= set(board["maps"]), name
        assert "links" in board["facts"]["trace"], name
