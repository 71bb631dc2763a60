"""An operator's formula as TeX, so that one plain text serves the pages, the manual and kernels.

Spaces part a formula into terms. `a / b` becomes a fraction of the terms beside it, and
`c ? a : b` becomes cases, which reach from the line's first `=` to the next comma.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

_TOKEN = re.compile(r"[A-Za-z]\w*(?:['-][a-z]+)*|\d+(?:\.\d+)?|\+=|<<|>>|.", re.ASCII)
_BRACKETS = {"(": ")", "[": "]", "⌊": "⌋", "⌈": "⌉", "|": "|"}
# A bar between spaces is no bracket.
_LONE_BAR = "@"
# TeX puts its own space around these.
_OPERATORS = {"×": r"\times", "−": "-", "·": r"\cdot", "≥": r"\ge", "≤": r"\le", "≠": r"\ne"}
_OPERATORS |= {"+=": r"\mathrel{{+}{=}}", "<<": r"\ll", ">>": r"\gg", "&": r"\mathbin{\&}"}
_OPERATORS |= {_LONE_BAR: r"\mid"} | {sign: sign for sign in "+=<>"}
_SIGNS = {"Σ": r"\sum", "Π": r"\prod", "…": r"{\ldots}", "±": r"\pm", "~": r"{\sim}"}
_SIGNS |= {"²": "^2", "ᵀ": r"^\top", "ₖ": r"\nolimits_k", "ⱼ": r"\nolimits_j", ":": "{:}"}
_SIGNS |= {"⌊": r"\lfloor", "⌋": r"\rfloor", "⌈": r"\lceil", "⌉": r"\rceil", ",": "{,}", ";": "{;}"}
_SIGNS |= {sign: sign for sign in "()[]./"}
_VARIABLE = re.compile(r"d?[A-Za-z]|[xy]\d")


class _Group(NamedTuple):
    bracket: str
    terms: "list[_Term]"


# What stands between two spaces.
_Term = list[str | _Group]


def tex_lines(formula: str) -> list[str]:
    lines = []
    for line in formula.splitlines():
        terms = _terms(iter(_tokens(line)))
        start = terms.index(["="]) + 1 if ["?"] in terms else 0
        lines.append(f"{_joined(terms[:start])} {_with_cases(terms[start:])}".strip())
    return lines


def _tokens(line: str) -> list[str]:
    return _TOKEN.findall(line.replace(" ^ ", "^").replace(" | ", f" {_LONE_BAR} "))


def _terms(tokens: Iterator[str], closing: str = "") -> list[_Term]:
    terms: list[_Term] = [[]]
    for token in tokens:
        if token == closing:
            break
        if token == " ":
            terms.append([])
        elif token in _BRACKETS:
            terms[-1].append(_Group(token, _terms(tokens, _BRACKETS[token])))
        else:
            terms[-1].append(token)
    return terms


def _with_cases(terms: list[_Term]) -> str:
    if ["?"] not in terms:
        return _joined(terms)
    rows = []
    while ["?"] in terms:
        question, colon = terms.index(["?"]), terms.index([":"])
        rows.append(
            rf"{_joined(terms[question + 1 : colon])} & \text{{if }} {_joined(terms[:question])}"
        )
        terms = terms[colon + 1 :]
    end = next((at + 1 for at, term in enumerate(terms) if term[-1] == ","), len(terms))
    rows.append(rf"{_joined(terms[:end])} & \text{{otherwise}}".replace("{,} &", " &"))
    cases = r" \\ ".join(rows)
    rest = rf"\quad \allowbreak {_joined(terms[end:])}" if terms[end:] else ""
    return rf"\begin{{cases}} {cases} \end{{cases}}" + rest


def _joined(terms: list[_Term]) -> str:
    # Each text, and whether it wants a space from its neighbours.
    parts: list[tuple[str, bool]] = []
    at = 0
    while at < len(terms):
        term, following = terms[at], terms[at + 1 :]
        at += 1
        if following[:1] == [["/"]]:
            count = 2 if following[1] == ["Σ"] else 1
            *below, last = following[1 : 1 + count]
            comma = last[-1] == ","
            divisor = _bare([*below, last[:-1] if comma else last])
            parts.append((rf"\frac{{{_bare([term])}}}{{{divisor}}}" + "{,}" * comma, True))
            at += 1 + count
        elif term == ["a"] and at > 1 and following and _are_words(terms[at - 2], following[0]):
            parts.append((r"\text{a}", True))
        else:
            is_spaced_by_tex = term[0] in ("Σ", "Π") or (
                len(term) == 1 and term[0] in [*_OPERATORS]
            )
            parts.append((_term(term), not is_spaced_by_tex))
    text = ""
    for number, (part, wants_space) in enumerate(parts):
        text += (
            r"\ \allowbreak " if number and wants_space and parts[number - 1][1] else " "
        ) + part
    return text.strip()


def _are_words(*terms: _Term) -> bool:
    """Between two words, "a" is an article."""
    return all(isinstance(first, str) and len(first) > 1 for first, *_ in terms)


def _bare(terms: list[_Term]) -> str:
    """Without the brackets that a fraction, a root or a power makes needless."""
    match terms:
        case [[_Group("(", inner)]]:
            return _with_cases(inner)
    return _joined(terms)


def _term(term: _Term) -> str:
    if not term:
        return ""
    first, *rest = term
    if first in ("^", "√"):
        return (r"\sqrt" if first == "√" else "^") + f"{{{_bare([rest[:1]])}}}" + _term(rest[1:])
    return f"{_group(first) if isinstance(first, _Group) else _token(first)} {_term(rest)}".strip()


def _group(group: _Group) -> str:
    inner, ends = _with_cases(group.terms), (group.bracket, _BRACKETS[group.bracket])
    left, right = (r"\vert" if end == "|" else _SIGNS[end] for end in ends)
    # TeX breaks no line between brackets that grow by themselves, so only cases get those.
    if r"\begin" in inner:
        return rf"\left{left} {inner} \right{right}"
    if r"\frac" in inner or r"\sum" in inner:
        return rf"\Bigl{left} {inner} \Bigr{right}"
    return f"{left} {inner} {right}"


def _token(token: str) -> str:
    if token[0] in "0123456789" or _VARIABLE.fullmatch(token):
        return re.sub(r"(?<=[xy])(\d)", r"_\1", token)
    if token.isascii() and token[0].isalpha():
        return r"\text{" + token.replace("_", r"\_") + "}"
    return (_OPERATORS | _SIGNS)[token]
