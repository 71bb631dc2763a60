"""Tensors written as text: tables, nested lists and printouts."""

from gradview.data import limits
from gradview.data.loaded import LoadedTensor
from gradview.data.text.decoding import encoding_of, has_numbers, plain_text
from gradview.data.text.lists import read_list, read_resource_line
from gradview.data.text.tables import read_table
from gradview.errors import InputError

__all__ = ["encoding_of", "has_numbers", "read_text"]


def read_text(text: str) -> LoadedTensor:
    limits.require_size("the text", len(text), limits.MAX_TEXT_BYTES)
    text = plain_text(text)
    if max(text.count("\n"), sum(map(text.count, "[{("))) > limits.MAX_TEXT_ROWS:
        raise InputError(
            f"the text has more than {limits.MAX_TEXT_ROWS:,} lines or lists; use an .npy file"
        )
    return read_resource_line(text) or read_list(text) or read_table(text)
