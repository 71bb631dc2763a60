"""Splits a table's text into rows of cells."""

import contextlib
import csv
import re
from typing import NamedTuple

from gradview.core.errors import InputError
from gradview.formats.tensors.text.marks import MARKED_NUMBER
from gradview.formats.tensors.text.words import plain_number, stands_for_a_value

_SAMPLE_LINES, _SAMPLE_LENGTH = 200, 1000
# A spreadsheet's #N/A or #REF! is a cell, not a comment.
_COMMENT = re.compile(r'"?(?:#(?:[\s#]|$|(?!N/A)[^\W\d][^!?]*+$)|//|```|sep=.$)')


class Row(NamedTuple):
    line: int
    cells: list[str]


def split_table(text: str) -> tuple[list[Row], str, list[str]]:
    """The rows that hold anything, their delimiter, and the comment lines."""
    lines, comments = [], []
    for number, line in enumerate(text.split("\n"), 1):
        if _COMMENT.match(bare := line.strip()):
            comments.append(bare)
        elif bare:
            lines.append((number, line))
    delimiter = _delimiter([line[:_SAMPLE_LENGTH] for _, line in lines[:_SAMPLE_LINES]])
    rows = (Row(number, _cells(line, delimiter, number)) for number, line in lines)
    return [row for row in rows if row.cells], delimiter, comments


def is_number(cell: str) -> bool:
    return plain_number(cell) is not None or bool(MARKED_NUMBER.fullmatch(cell))


def is_word(cell: str) -> bool:
    return bool(cell) and not is_number(cell) and not stands_for_a_value(cell)


def _delimiter(lines: list[str]) -> str:
    """Judged by the lines of numbers, since a title may hold any punctuation."""
    numeric = [line for line in lines if not any(map(is_word, re.split(r'[\s,;|"]+', line)[:9]))]
    # A tab after a comma or a semicolon only pads.
    sample = re.sub(r"(?<=[,;])\t+", "", "\n".join(numeric or lines[-1:]))
    if re.search(r"\S *+\t", sample) and re.search(r"\t *+\S", sample):
        return "\t"
    return next((mark for mark in ";|," if mark in sample), " ")


def _cells(line: str, delimiter: str, number: int) -> list[str]:
    """Without the empty cells at the end, which spreadsheets add to fill their range."""
    cells = re.findall(r"[^ \t]+", line) if delimiter == " " else line.split(delimiter)
    if '"' in line:
        if line.count('"') % 2 and not is_word(line.strip(' \t"')):
            raise InputError(f"line {number:,}: a quotation mark is never closed")
        # What csv cannot split keeps its quotes, and is refused with its place.
        with contextlib.suppress(csv.Error):
            tight = re.sub(r'(?<=") ++(?=[,;\t|]|$)', "", line)
            cells = next(
                csv.reader([tight], delimiter=delimiter, skipinitialspace=True, strict=True)
            )
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells
