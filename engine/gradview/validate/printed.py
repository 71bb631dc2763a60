"""How many digits a printout kept, so that a right result is not called wrong for losing some."""

import re
from dataclasses import dataclass
from pathlib import PurePath

import numpy as np

from gradview.core.tensor import Array
from gradview.core.wording import counted
from gradview.formats.tensors.loaded import LoadedTensor
from gradview.formats.tensors.text.decoding import encoding_of, plain_text

SAMPLE_LENGTH = 2**18
_BINARY_STARTS = (np.lib.format.MAGIC_PREFIX, b"PK")
_RAW_SUFFIXES = (".bin", ".dat", ".raw")
_DIGITS_OF_PRINTF = 6  # %g and C++ streams drop trailing zeros, so 0.5 stands for 0.500000


@dataclass(frozen=True)
class Rounding:
    """Values were rounded to significant `digits`, to `decimals`, or to the coarser of the two."""

    digits: int | None = None
    decimals: int | None = None
    # What the text shows, where that is too little to call a result right.
    shown: "Rounding | None" = None

    def __str__(self) -> str:
        limits = ((self.digits, "significant digit"), (self.decimals, "decimal"))
        return " and at most ".join(counted(n, noun) for n, noun in limits if n is not None)

    @np.errstate(all="ignore")
    def slack(self, values: Array) -> Array:
        """How far each of `values`, read back into its type, may be from what was printed."""
        size = np.abs(values, dtype=np.float64)
        unit = np.full(values.shape, 0.0 if self.decimals is None else 10.0**-self.decimals)
        if self.digits is not None:
            # Reading 0.01 back can leave it just below its power of ten.
            exponent = np.floor(np.log10(size * (1 + float(np.finfo(values.dtype).eps))))
            unit = np.fmax(unit, 10.0 ** (exponent + 1 - self.digits))
        step = np.spacing(np.abs(values)).astype(np.float64)
        # With digits to spare, reading back gives the very value that was printed.
        return np.where(np.isfinite(size) & (2 * unit > step), (unit + np.fmin(unit, step)) / 2, 0)


def rounding_of(source: bytes | str, loaded: LoadedTensor, name: str = "") -> Rounding | None:
    """The rounding of the text that `loaded` was read from. A binary file has none."""
    head = source[:SAMPLE_LENGTH]
    if isinstance(head, bytes):
        is_raw = PurePath(name).suffix.lower() in _RAW_SUFFIXES
        if loaded.is_picture or is_raw or head.startswith(_BINARY_STARTS):
            return None
        if not (encoding := encoding_of(head)):
            return None
        head = head.decode(encoding, errors="replace")
    text, values = plain_text(head), loaded.values
    numbers = _numbers(text, ".")
    if not numbers and np.any(np.isfinite(values) & (values != np.trunc(values))):
        numbers = _numbers(text, ",")
    if len(source) >= SAMPLE_LENGTH:
        return _inferred(numbers[:-1], is_every_value=False)  # the last may be cut in two
    return _inferred(numbers, len(numbers) >= int(np.isfinite(values).sum()))


def _numbers(text: str, point: str) -> list[tuple[str, str, str]]:
    """The digits before and after the point, and the exponent, of all but plain integers."""
    found = re.findall(rf"(?<![\w.])(?=[{point}]?\d)(\d*)(?:[{point}](\d*))?([eE][-+]?\d+)?", text)
    return [number for number in found if number[1] or number[2]]


def _inferred(numbers: list[tuple[str, str, str]], is_every_value: bool) -> Rounding:
    if not numbers:
        return Rounding(_DIGITS_OF_PRINTF)
    lengths = {len(fraction) for _, fraction, _ in numbers}
    decimals, is_fixed = max(lengths), is_every_value and len(lengths) == 1
    digits = max(len((whole + fraction).lstrip("0")) for whole, fraction, _ in numbers)
    trusted = max(digits, _DIGITS_OF_PRINTF)
    exponents = [exponent for *_, exponent in numbers]
    if any(exponents):
        if len(lengths) == 1 and all(exponents) and digits >= 4:
            return Rounding(digits)
        return Rounding(trusted, shown=Rounding(digits) if 2 <= digits < trusted else None)
    if is_fixed and decimals >= 3:
        return Rounding(decimals=decimals)
    if decimals >= 4:
        return Rounding(trusted, decimals)
    return Rounding(trusted, shown=Rounding(decimals=decimals))
