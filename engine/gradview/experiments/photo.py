"""The photograph that comes with gradview, as the values of a tensor of any sizes."""

from pathlib import Path

import numpy as np

from gradview.core.enums import TensorDataType
from gradview.core.tensor import Array, Sizes
from gradview.formats.tensors.pictures import picture_for, read_picture

PHOTO_FILE = Path(__file__).with_name("cat.png")


def photo_credit() -> str:
    return PHOTO_FILE.with_suffix(".txt").read_text("utf-8").strip()


def photo_for(sizes: Sizes) -> Array:
    """From 0 to 1 on the last two axes. Three planes are its colours; otherwise each is grey."""
    planes, height, width = (1, 1, *sizes)[-3:]
    picture = read_picture(PHOTO_FILE.read_bytes(), None).values
    fitted = picture_for(
        picture, TensorDataType.FLOAT32, (1, 3 if planes == 3 else 1, height, width)
    )
    return np.broadcast_to(fitted, (1,) * (4 - len(sizes)) + sizes).reshape(sizes).copy()
