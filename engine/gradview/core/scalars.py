"""DirectML's scalar field types, UINT, INT, FLOAT and BOOL."""

import math
from numbers import Integral, Real
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, BeforeValidator, StrictBool

from gradview.core.wording import float32_text, quoted

MAX_UINT = 2**32 - 1


def whole_number(value: object, lowest: int, highest: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise ValueError(f"must be a whole number, got {quoted(value)}")
    if int(value) < lowest:
        raise ValueError(f"must be at least {lowest}, got {quoted(int(value))}")
    if int(value) > highest:
        raise ValueError(f"must be at most {highest:,}, got {quoted(int(value))}")
    return int(value)


def special_float(value: object) -> float | None:
    """JSON has no NaN or infinity, so models spell them as strings."""
    is_special = isinstance(value, str) and value.lower() in ("nan", "inf", "-inf")
    return float(str(value)) if is_special else None


def as_float32(value: object) -> float:
    if (special := special_float(value)) is not None:
        return special
    if isinstance(value, bool) or not isinstance(value, Real):
        raise ValueError(f"must be a number, got {quoted(value)}")
    try:
        with np.errstate(over="raise"):
            return float(np.float32(float(value)))
    except (OverflowError, FloatingPointError):
        raise ValueError(f"must fit a float32, got {quoted(value)}") from None


def _finite(value: float) -> float:
    if not math.isfinite(value):
        raise ValueError(f"must be finite, got {value}")
    return value


def _positive(value: float) -> float:
    if not 0 < value < math.inf:
        raise ValueError(f"must be positive and finite as a float32, got {float32_text(value)}")
    return value


UInt = Annotated[int, BeforeValidator(lambda value: whole_number(value, 0, MAX_UINT))]
Size = Annotated[int, BeforeValidator(lambda value: whole_number(value, 1, MAX_UINT))]
Int = Annotated[int, BeforeValidator(lambda value: whole_number(value, -(2**31), 2**31 - 1))]
Bool = StrictBool
ByteCount = Annotated[int, BeforeValidator(lambda value: whole_number(value, 0, 2**64 - 1))]

# Rounded on the way in, so that the device and the reference see the same number.
Float = Annotated[float, BeforeValidator(as_float32)]
FiniteFloat = Annotated[Float, AfterValidator(_finite)]
PositiveFloat = Annotated[Float, AfterValidator(_positive)]
