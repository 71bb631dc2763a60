"""Our signs in ASCII, for output in a legacy code page."""

import codecs
import io
import re
from typing import TextIO

_RAISED = dict(zip("⁰¹²³⁴⁵⁶⁷⁸⁹⁻ᵀ", "0123456789-T", strict=True))
_POWER = re.compile(f"[{''.join(_RAISED)}]+")
_SIGNS = str.maketrans(
    _RAISED
    | dict.fromkeys("−–—", "-")
    | dict.fromkeys("…⋯⋮⋱", "...")
    | dict.fromkeys("“”", '"')
    | {"×": "x", "·": "*", "÷": "/", "±": "+/-", "√": "sqrt ", "Σ": "sum ", "Π": "product "}
    | {"≤": "<=", "≥": ">=", "≠": "!=", "≈": "~", "→": "->", "←": "<-", "⟨": "<", "⟩": ">"}
    | {
        "∞": "inf",
        "\N{GREEK SMALL LETTER SIGMA}": "sigma",
        "µ": "u",
        "ₖ": "_k",
        "ⱼ": "_j",
        "’": "'",
    }
    | {"⌊": "floor(", "⌋": ")", "⌈": "ceil(", "⌉": ")", "π": "pi", "₂": "_2"}
    | {"¼": "1/4", "β": "beta", "θ": "theta"}
)


def in_ascii(text: str) -> str:
    """Other letters, as in a file's name, stay."""
    text = re.sub(r"([√ΣΠ]) ", r"\1", _POWER.sub(r"^\g<0>", text))
    return text.translate(_SIGNS)


class _PlainStream(io.TextIOWrapper):
    def write(self, text: str) -> int:
        super().write(in_ascii(text))
        return len(text)


def readable(stream: TextIO) -> TextIO:
    """The stream to write to in its place."""
    if not isinstance(stream, io.TextIOWrapper):
        return stream
    stream.reconfigure(errors="replace")
    if codecs.lookup(stream.encoding).name.startswith("utf"):
        return stream
    return _PlainStream(
        stream.buffer,
        stream.encoding,
        stream.errors,
        line_buffering=stream.line_buffering,
        write_through=stream.write_through,
    )
