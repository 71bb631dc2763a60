"""Turns the words of a table or a list into an array."""

import re
from collections.abc import Callable

import numpy as np

from gradview.core.errors import InputError
from gradview.core.tensor import Array
from gradview.core.wording import quoted

# Says where the word with this index stands in the text.
Place = Callable[[int], str]

_LONGEST_WORD = 400
_DECIMAL = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[+-]?[0-9]+)?")
_NAN = re.compile(r"[+-]?(?:[qs]?nan[qs]?(?:\(\w*\))?|1[.,]#(?:ind|[qs]nan)0*)")
_INFINITY = re.compile(r"[+-]?(?:inf|infinity|∞|1[.,]#inf0*|huge_valf?)")
_MODULE = re.compile(r"(?:np|numpy|math|torch)\.(?=nan|inf)")
_TRUTH = {"true": "1", "false": "0"}
_MISSING = {"na", "n/a", "#n/a", "<na>", "null", "none", "nil", "-", "--", "—", "?"}
_NOT_PLAIN = re.compile(r"[^0-9eE+\-. ]")
_NOT_WHOLE = re.compile(r"[^0-9+\- ]|-0+(?![0-9])")  # Only a float keeps the sign of -0.


def plain_number(word: str) -> str | None:
    """The word as `float` reads it, or None if it is no number."""
    if len(word) > _LONGEST_WORD:
        return None
    word = word.strip().lower()
    if _DECIMAL.fullmatch(word):
        return word
    if "." in word and _DECIMAL.fullmatch(literal := word.removesuffix("f")):  # C's 1.5f
        return literal
    word = _MODULE.sub("", word)
    if _NAN.fullmatch(word):
        return "nan"
    if _INFINITY.fullmatch(word):
        return "-inf" if word.startswith("-") else "inf"
    return _TRUTH.get(word)


def stands_for_a_value(word: str) -> bool:
    """Whether a word that is no number was meant as one, and so is neither title nor label."""
    word = word.strip().lower()
    return word in _MISSING or bool(re.match(r"[-+.,$€£(\[{'=]{0,9}\d|\.\.\.|…|#\S+[!?]$", word))


def to_numbers(words: list[str], place: Place) -> Array:
    """int64 or uint64 if one of them holds every word, and otherwise float64."""
    joined = " ".join(words)
    if _NOT_PLAIN.search(joined):
        words = _checked(words, place)
        joined = " ".join(words)
    try:
        floats = np.fromiter(map(float, words), np.float64, len(words))
    except ValueError:
        floats = np.array(list(map(float, _checked(words, place))))
    for index in map(int, np.flatnonzero(np.isinf(floats))):
        if not words[index].endswith("inf"):
            raise InputError(f"{place(index)}: {quoted(words[index])} is too large for any type")
    if _NOT_WHOLE.search(joined):
        return floats
    if np.abs(floats).max() < 2**53:
        return floats.astype(np.int64)
    integers = list(map(int, _checked(words, place)))
    for dtype in (np.int64, np.uint64):
        if np.iinfo(dtype).min <= min(integers) and max(integers) <= np.iinfo(dtype).max:
            return np.array(integers, dtype)
    return floats


def _checked(words: list[str], place: Place) -> list[str]:
    numbers = []
    for index, word in enumerate(words):
        if (number := plain_number(word)) is None:
            raise InputError(f"{place(index)}: {fault_of(word)}")
        numbers.append(number)
    return numbers


def fault_of(word: str) -> str:
    word = word.strip()
    if not word:
        return "the cell is empty; write a number, or nan"
    if "..." in word or "…" in word:
        return (
            "the printout was shortened with '...', so values are missing; "
            "print it with tolist() or save it with numpy.save"
        )
    if word.lower() in _MISSING:
        return f"{quoted(word)} marks a missing value; write a number, or nan"
    if re.search(r"\d\s+[-+.]?\d", word):
        return f"{quoted(word)} could be one number or several; keep to one kind of separator"
    return f"{quoted(word)} is not a number"
