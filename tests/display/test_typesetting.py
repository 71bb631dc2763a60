"""Formulas as TeX."""

import re

import pytest

from gradview.display.typesetting import tex_lines
from support.operators import OPERATORS


def bare(formula):
    (line,) = tex_lines(formula)
    return re.sub(r"\\ \\allowbreak| ", "", line)


@pytest.mark.parametrize(
    ("formula", "tex"),
    [
        ("Y = 1 / (1 + exp(−X))", r"Y=\frac{1}{1+\text{exp}(-X)}"),
        ("Y = A × B / √(C + 1), in all", r"Y=A\times\frac{B}{\sqrt{C+1}}{,}\text{in}\text{all}"),
        ("Y = exp(X) / Σ exp(X)", r"Y=\frac{\text{exp}(X)}{\sum\text{exp}(X)}"),
        ("Y = (X + 1) ^ P", "Y=(X+1)^{P}"),
        ("Y = |X|^(1/P)", r"Y=\vertX\vert^{1/P}"),
        ("Y = A | B", r"Y=A\midB"),
        ("Y = A = B ? 1 : 0", r"Y=\begin{cases}1&\text{if}A=B\\0&\text{otherwise}\end{cases}"),
        ("x1 − a for a cell", r"x_1-a\text{for}\text{a}\text{cell}"),
    ],
)
def test_formulas_are_set_as_mathematics(formula, tex):
    assert bare(formula) == tex


def test_every_operators_formula_is_plain_tex_and_keeps_its_words():
    for operator in OPERATORS:
        tex = " ".join(tex_lines(operator.formula))
        assert tex.isascii(), operator.operator_type
        assert tex.count("{") == tex.count("}"), operator.operator_type
        assert all(word in tex for word in re.findall(r"[A-Za-z]{2,}", operator.formula))
