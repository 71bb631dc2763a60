"""Numbers as people type them."""

import re
from fractions import Fraction

import numpy as np

from gradview.core.errors import InputError
from gradview.core.wording import float32_text, quoted

_LONGEST_NUMBER = 100
_DECIMAL = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?"
_SPECIAL = r"[+-]?(?:nan|inf|infinity)"


def parse_number(text: str) -> int | float:
    """A whole number, a decimal, a fraction such as 2/3, nan or inf."""
    plain = text.strip().lower().replace("−", "-").replace("–", "-").replace("∞", "inf")
    if len(plain) <= _LONGEST_NUMBER:
        if re.fullmatch(r"[+-]?\d+", plain):
            return int(plain)
        if re.fullmatch(f"{_DECIMAL}|{_SPECIAL}", plain):
            return float(plain)
        if ratio := re.fullmatch(rf"({_DECIMAL})\s*/\s*({_DECIMAL})", plain):
            if float(ratio[2]) == 0:
                raise InputError(f"{quoted(text)} divides by zero")
            return float(ratio[1]) / float(ratio[2])
    raise InputError(f"{quoted(text)} is not a number; write it like 2, 0.5 or 2/3")


def split_list(text: str, *, whole_numbers: bool = False) -> list[str]:
    """The items of `1, 2, 3`, `[1 2 3]` or `1×2×3`."""
    if not whole_numbers and re.search(r"\d,\d", text) and re.search(r",\s+\S|;", text):
        raise InputError("a comma here could be a decimal comma; write 0.5, not 0,5")
    inner = "/".join(part.strip() for part in text.strip().strip("[](){}").split("/"))
    items = [item.strip() for item in re.split(r"[,;×]|(?<=[\d ])[xX]", inner.rstrip(", "))]
    if not all(items):
        raise InputError("a value is missing; separate values with commas, like 1, 1, 2, 2")
    return [word for item in items for word in item.split()]


def fraction_text(value: float | Fraction) -> str:
    """A short text that reads back as the same float32: `0.25`, or `2/3` where that is shorter."""
    decimal = float32_text(float(value))
    if len(decimal) <= 6 or not np.isfinite(float(value)):
        return decimal
    fraction = Fraction(value).limit_denominator(99_999 if isinstance(value, Fraction) else 999)
    return str(fraction) if np.float32(float(fraction)) == np.float32(float(value)) else decimal
