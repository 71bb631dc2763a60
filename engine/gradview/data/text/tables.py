"""CSV, TSV, spreadsheet selections and numbers between spaces."""

import contextlib
import csv
import math
import re
from typing import NamedTuple

import numpy as np

from gradview.data.fitting import fit_to
from gradview.data.loaded import LoadedTensor, described
from gradview.data.text.marks import with_decimal_points
from gradview.data.text.words import fault_of, plain_number, stands_for_a_value, to_numbers
from gradview.descriptors.tensor import Array, TensorDesc
from gradview.errors import InputError
from gradview.wording import counted, quoted, sizes_text

_MOST_HEADINGS = 50
_SAMPLE_LINES, _SAMPLE_LENGTH = 200, 1000
_INDEX_HEADINGS = ("", "index", "unnamed: 0")
# The title that `as_csv` writes.
_SIZES_TITLE = re.compile(
    r'"?# sizes ([1-9]\d{0,9}(?:x[1-9]\d{0,9}){0,7}) (float(?:16|32|64)|u?int(?:8|16|32|64))\b'
)
_COMMENT = re.compile(r'"?(?:#(?:[\s#]|$|(?!N/A)[^\W\d][^!?]*+$)|//|```|sep=.$)')


class _Row(NamedTuple):
    line: int
    cells: list[str]


def read_table(text: str) -> LoadedTensor:
    lines, title, remarks = _content_lines(text)
    delimiter = _delimiter([line for _, line in lines[:_SAMPLE_LINES]])
    rows = [
        _Row(number, cells) for number, line in lines if (cells := _cells(line, delimiter, number))
    ]
    del lines
    headings = _headings(rows)
    rows = rows[len(headings) :]
    remarks += [f"skipped the heading {quoted(' '.join(row.cells).strip())}" for row in headings]
    if gaps := rows[-1].line - rows[0].line + 1 - len(rows):
        remarks.append(f"skipped {counted(gaps, 'line')} without values")
    if delimiter == "," and not title:
        remarks += _doubts_about_commas(rows, headings, text)

    margin = min(next(i for i, cell in enumerate(row.cells) if cell) for row in rows)
    if _is_index(rows, headings, margin):
        margin += 1
        remarks.append(f"skipped column {margin}, which names the rows")
    width = _width(rows) - margin
    words = [cell for row in rows for cell in row.cells[margin:]]

    def place(index: int) -> str:
        return f"line {rows[index // width].line:,}, column {index % width + margin + 1:,}"

    words, remark = with_decimal_points(words, delimiter, place)
    values = to_numbers(words, place)
    if len(rows) > 1 and width > 1:
        values = values.reshape(-1, width)
        counts_up = words[:width] == list(map(str, range(width)))
        if counts_up and values.dtype.kind == "f" and not (title or headings):
            remarks.append(
                f"line {rows[0].line} read as values, though it could number the columns"
            )
    if title:
        values = _as_titled(values, title)
    return described(values, *remarks, *filter(None, [remark]))


def _content_lines(text: str) -> tuple[list[tuple[int, str]], re.Match[str] | None, list[str]]:
    lines, title, comments = [], None, 0
    for number, line in enumerate(text.split("\n"), 1):
        if not (bare := line.strip()):
            continue
        if not _COMMENT.match(bare):
            lines.append((number, line))
        elif not title and (found := _SIZES_TITLE.match(bare)):
            title = found
        else:
            comments += 1
    return lines, title, [f"skipped {counted(comments, 'comment line')}"] if comments else []


def _is_number(cell: str) -> bool:
    return plain_number(cell) is not None or bool(
        re.fullmatch(r"[+-]?\d[\d.,]*+(?:[eE][+-]?\d+)?", cell)
    )


def _is_word(cell: str) -> bool:
    return bool(cell) and not _is_number(cell) and not stands_for_a_value(cell)


def _delimiter(lines: list[str]) -> str:
    """Judged by the lines of numbers, since a title may hold any punctuation."""
    lines = [line[:_SAMPLE_LENGTH] for line in lines]
    numeric = [line for line in lines if not any(map(_is_word, re.split(r'[\s,;|"]+', line)[:9]))]
    sample = "\n".join(numeric or lines[-1:])
    # A tab beside a comma or semicolon only pads.
    sample = re.sub(r"(?<=[,;])\t+", "", sample) if re.search(r"[,;]\t", sample) else sample
    if re.search(r"\S *+\t", sample) and re.search(r"\t *+\S", sample):
        return "\t"
    return next((mark for mark in ";|," if mark in sample), " ")


def _cells(line: str, delimiter: str, number: int) -> list[str]:
    """Without the empty cells at the end, which spreadsheets add to fill their range."""
    cells = re.findall(r"[^ \t]+", line) if delimiter == " " else line.split(delimiter)
    if '"' in line:
        if line.count('"') % 2 and not _is_word(line.strip(' \t"')):
            raise InputError(f"line {number:,}: a quotation mark is never closed")
        # What csv cannot split keeps its quotes, and is refused with its place.
        with contextlib.suppress(csv.Error):
            line = re.sub(r'(?<=") ++(?=[,;\t|]|$)', "", line)
            cells = next(
                csv.reader([line], delimiter=delimiter, skipinitialspace=True, strict=True)
            )
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _headings(rows: list[_Row]) -> list[_Row]:
    """The titles and header rows above the values."""
    if not rows:
        raise InputError("there are no values")
    for count, row in enumerate(rows[: _MOST_HEADINGS + 1]):
        if not _is_heading(row.cells, rows[-1].cells):
            return rows[:count]
    word = next(filter(None, rows[0].cells))
    raise InputError(f"line {rows[0].line:,}: {fault_of(word)}, and no row of numbers follows")


def _is_heading(cells: list[str], last_row: list[str]) -> bool:
    filled = [cell for cell in cells[:_SAMPLE_LENGTH] if cell]
    if not filled:
        return False
    if not _is_word(filled[0]):
        # pandas leaves the corner empty and numbers the columns from 0.
        is_numbered = cells[1:] == list(map(str, range(len(cells) - 1)))
        return not cells[0] and is_numbered and bool(last_row[0])
    numbers = sum(map(_is_number, filled))
    if not numbers:
        return True
    # A title such as "Run 3" has a number in it, but not the table's width.
    is_labelled = _is_word(last_row[0])
    return 2 * numbers <= len(filled) and len(cells) != len(last_row) and not is_labelled


def _is_index(rows: list[_Row], headings: list[_Row], column: int) -> bool:
    if any(len(row.cells) <= column + 1 for row in rows):
        return False
    if all(_is_word(row.cells[column]) for row in rows):
        return len(rows) > 1 or bool(headings) or rows[0].cells[column].endswith((":", "="))
    header = headings[-1].cells if headings else []
    if len(header) != len(rows[0].cells) or header[column].lower() not in _INDEX_HEADINGS:
        return False
    first = 1 if rows[0].cells[column] == "1" else 0
    for count, row in enumerate(rows, first):
        if row.cells[column] != str(count):
            raise InputError(
                f"line {row.line:,}, column {column + 1}: the header marks this column as an "
                "index, but it does not count the rows; name the column or remove it"
            )
    return True


def _width(rows: list[_Row]) -> int:
    width = len(rows[0].cells)
    for row in rows:
        if len(row.cells) != width:
            shortened = [cell for cell in row.cells if "..." in cell or "…" in cell]
            cause = (
                f"this row has {counted(len(row.cells), 'cell')}, but line {rows[0].line:,} has "
                f"{width:,}; every row needs as many values, and no cell may be empty"
            )
            raise InputError(f"line {row.line:,}: {fault_of(shortened[0]) if shortened else cause}")
    return width


def _doubts_about_commas(rows: list[_Row], headings: list[_Row], text: str) -> list[str]:
    """`1,5` is two values, unless something suggests that it is one."""
    pairs = r"\s*+[+-]?\d++,\d++(?:,[ \t]++[+-]?\d++,\d++)++\s*+"
    is_two_columns = all(
        len(row.cells) == 2 and row.cells[1].isdigit() and row.cells[0].lstrip("+-").isdigit()
        for row in rows
    ) and bool(re.search(r"\d,\d", text))
    has_one_heading = bool(headings) and len(headings[-1].cells) == 1
    padded = (row for row in rows if re.match(r"0\d", row.cells[1]) or row.cells[0] == "-0")
    suspect = next(padded, rows[0] if has_one_heading else None) if is_two_columns else None
    if suspect := suspect or (rows[0] if re.fullmatch(pairs, text) else None):
        raise InputError(
            f"line {suspect.line:,}: the comma in {quoted(','.join(suspect.cells[:2]))} could "
            "separate two values or be part of one; write decimal points, or a space after each "
            "comma that separates"
        )
    return ["commas read as separators, not as decimal marks"] if is_two_columns else []


def _as_titled(values: Array, title: re.Match[str]) -> Array:
    sizes = tuple(map(int, title[1].split("x")))
    if math.prod(sizes) != values.size:
        raise InputError(
            f"the '# sizes' line says {sizes_text(sizes)}, but {values.size:,} values follow; "
            "correct that line or remove it"
        )
    fitted, overflows = fit_to(values, TensorDesc.packed(sizes, title[2].upper()), "the table")
    if overflows:
        raise InputError(f"{overflows[0]}; change the type in the '# sizes' line")
    return np.asarray(fitted)
