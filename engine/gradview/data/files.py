"""Reads a tensor from a PNG, a JPEG or a .npy file. The content decides, not the name."""

import io
import math
import tokenize
import warnings
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from gradview.descriptors.tensor import MAX_RANK, Array
from gradview.errors import InputError
from gradview.wording import sizes_text

MAX_IMAGE_PIXELS = 2**26


@dataclass(frozen=True, eq=False)
class LoadedTensor:
    values: Array
    is_picture: bool
    # How the file became these values, for the user to read.
    note: str


def read_tensor(data: bytes, longest_side: int | None = None) -> LoadedTensor:
    """A picture becomes 1×C×H×W from 0 to 1, shrunk to `longest_side` if it is larger."""
    if not data:
        raise InputError("the file is empty")
    if data.startswith(np.lib.format.MAGIC_PREFIX):
        return _read_npy(data)
    return _read_picture(data, longest_side)


def _read_npy(data: bytes) -> LoadedTensor:
    stream, npy = io.BytesIO(data), np.lib.format
    try:
        is_first_version = npy.read_magic(stream) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
        shape, fortran_order, dtype = read_header(stream)
    except (ValueError, TypeError, SyntaxError, tokenize.TokenError):
        raise InputError("the .npy header is damaged") from None
    if dtype.kind not in "biuf":
        raise InputError(f"the array holds {dtype}, and only real numbers can be used")
    if len(shape) > MAX_RANK or min(shape, default=1) < 1:
        raise InputError(
            f"the array is {sizes_text(shape)}; it needs rank 1 to {MAX_RANK} and no empty axis"
        )
    # Checked before any memory is taken: a header can claim any size.
    count, present = math.prod(shape), (len(data) - stream.tell()) // dtype.itemsize
    if present < count:
        raise InputError(f"the file is cut short: it has {present:,} of {count:,} values")
    values = np.frombuffer(data, dtype, count, stream.tell())
    values = values.reshape(shape or (1,), order="F" if fortran_order else "C")
    return LoadedTensor(values, False, f"{sizes_text(values.shape)}, {dtype.name}")


def _read_picture(data: bytes, longest_side: int | None) -> LoadedTensor:
    too_large = InputError(f"the picture has more than {MAX_IMAGE_PIXELS:,} pixels")
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            opened = Image.open(io.BytesIO(data), formats=["PNG", "JPEG"])
        if opened.width * opened.height > MAX_IMAGE_PIXELS:
            raise too_large
        picture = _in_plain_mode(ImageOps.exif_transpose(opened))
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise too_large from None
    except UnidentifiedImageError:
        raise InputError("this is not a PNG, a JPEG or a .npy file") from None
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(f"the picture is damaged: {error}") from None

    original = picture.size
    if longest_side:
        picture.thumbnail((longest_side, longest_side), Image.Resampling.BOX, reducing_gap=None)
    white = 65535 if picture.mode == "F" else 255
    values = np.atleast_3d(np.asarray(picture, np.float32) / white).transpose(2, 0, 1)[np.newaxis]
    channels = {"L": "grey", "F": "grey", "LA": "grey and alpha"}.get(picture.mode, picture.mode)
    note = f"{sizes_text(values.shape)}, {channels} from 0 to 1"
    if picture.size != original:
        note += f", shrunk from {sizes_text(original[::-1])}"
    return LoadedTensor(values, True, note)


def _in_plain_mode(picture: Image.Image) -> Image.Image:
    if picture.mode.startswith("I"):  # 16-bit grey
        return picture.convert("F")
    colour = "L" if picture.mode in ("1", "L", "LA") else "RGB"
    return picture.convert(colour + "A" * picture.has_transparency_data)
