"""Tensors written as text: tables, nested lists and printouts."""

from gradview.core.errors import InputError
from gradview.formats.tensors import limits
from gradview.formats.tensors.loaded import LoadedTensor
from gradview.formats.tensors.text.decoding import encoding_of, has_numbers, plain_text
from gradview.formats.tensors.text.lists import read_list, read_resource_line
from gradview.formats.tensors.text.tables import read_table

__all__ = ["encoding_of", "has_numbers", "read_text"]


def read_text(text: str) -> LoadedTensor:
    limits.require_size("the text", len(text), limits.MAX_TEXT_BYTES)
    # Counted first for a quick refusal, and again once the rarer line ends are plain.
    _require_few_rows(text)
    text = plain_text(text)
    _require_few_rows(text)
    return read_resource_line(text) or read_list(text) or read_table(text)


def _require_few_rows(text: str) -> None:
    if any(sum(map(text.count, marks)) > limits.MAX_TEXT_ROWS for marks in ("\n", "\r", "[{(")):
        raise InputError(
            f"the text has more than {limits.MAX_TEXT_ROWS:,} lines or lists; use an .npy file"
        )
