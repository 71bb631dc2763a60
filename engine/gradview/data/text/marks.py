"""Decides whether a table's commas are decimal marks or group thousands."""

import re

from gradview.data.text.words import Place
from gradview.errors import InputError
from gradview.wording import quoted

_NUMERIC = re.compile(r"[+-]?[.,]?\d[\d.,]*+(?:[eE][+-]?\d++)?")
_POINT_STYLE = re.compile(r"[^,]*+|[+-]?[1-9]\d{0,2}(?:,\d{3})++(?:\.\d*+)?")
_COMMA_STYLE = re.compile(r"[^.,]*+(?:,[^.,]*+)?|[+-]?[1-9]\d{0,2}(?:\.\d{3})++(?:,\d*+)?")


def with_decimal_points(words: list[str], delimiter: str, place: Place) -> tuple[list[str], str]:
    """The words without commas, and a remark on how these were read."""
    first = next(
        (i for i, word in enumerate(words) if "," in word and _NUMERIC.fullmatch(word)), -1
    )
    if first < 0:
        return words, ""
    against_points, against_commas = (
        _first_misfit(words, _POINT_STYLE),
        _first_misfit(words, _COMMA_STYLE),
    )
    if against_points is not None and against_commas is not None:
        if against_points == against_commas:
            raise InputError(
                f"{place(against_points)}: {quoted(words[against_points])} is not a number"
            )
        raise InputError(
            f"{place(against_points)}: {quoted(words[against_points])} has a decimal comma, but "
            f"{quoted(words[against_commas])} at {place(against_commas)} has not; keep to one mark"
        )
    if against_commas is not None:
        plain = [word.replace(",", "") if _NUMERIC.fullmatch(word) else word for word in words]
        return plain, "commas read as grouping thousands"
    # Spreadsheets separate with semicolons because the comma is their decimal mark.
    if against_points is None and (delimiter != ";" or any("." in word for word in words)):
        raise InputError(
            f"{place(first)}: the comma in {quoted(words[first])} could be a decimal comma or "
            "group thousands; write decimal points and no groups"
        )
    plain = [
        word.replace(".", "").replace(",", ".") if _NUMERIC.fullmatch(word) else word
        for word in words
    ]
    return plain, "commas read as decimal marks"


def _first_misfit(words: list[str], style: re.Pattern[str]) -> int | None:
    misfits = (
        i for i, word in enumerate(words) if not style.fullmatch(word) and _NUMERIC.fullmatch(word)
    )
    return next(misfits, None)
