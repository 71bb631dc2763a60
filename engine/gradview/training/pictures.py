"""The picture to train on, and its split into training patches and a held-out middle."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from gradview.core.errors import InputError
from gradview.core.tensor import Array
from gradview.formats.tensors import limits
from gradview.formats.tensors.files import read_tensor

LONGEST_SIDE = 256
SHORTEST_SIDE = 48
_PATCH_SIDE = 24
_CREDIT = "Astronaut Eileen Collins. NASA, public domain."


@dataclass(frozen=True, eq=False)
class Picture:
    """C×H×W from 0 to 1, grey or RGB. Every size and position is even, so that it can be halved."""

    values: Array
    note: str

    @property
    def held_out(self) -> tuple[slice, slice]:
        """The rows and columns of the middle, about half of each."""
        rows, columns = (slice(n // 8 * 2, n - n // 8 * 2) for n in self.values.shape[1:])
        return rows, columns

    @property
    def middle(self) -> Array:
        return self.values[:, *self.held_out]

    @property
    def patch_side(self) -> int:
        return min(_PATCH_SIDE, *(int(span.start) for span in self.held_out))

    def patch_corners(self) -> Array:
        """The top left row and column of every patch that lies wholly outside the middle."""
        side, (height, width) = self.patch_side, self.values.shape[1:]
        corners = np.mgrid[: height - side + 1 : 2, : width - side + 1 : 2].reshape(2, -1).T
        starts, stops = np.array([(span.start, span.stop) for span in self.held_out]).T
        is_outside = ((corners + side <= starts) | (corners >= stops)).any(axis=1)
        return np.asarray(corners[is_outside])


@cache
def bundled_picture() -> Picture:
    return Picture(read_picture_file(Path(__file__).with_name("astronaut.png")).values, _CREDIT)


def read_picture_file(path: Path) -> Picture:
    """Errors begin with the path."""
    try:
        limits.require_size("the file", path.stat().st_size, limits.MAX_FILE_BYTES)
        if not path.is_file():
            raise InputError("this is not a file")
        return read_picture(path.read_bytes())
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None


def read_picture(data: bytes) -> Picture:
    if not data.startswith((b"\x89PNG", b"\xff\xd8\xff")):
        raise InputError("training needs a PNG or a JPEG, and this is neither")
    loaded = read_tensor(data, LONGEST_SIDE)
    if not loaded.is_picture:
        raise InputError("the picture's header is damaged")
    values, note = loaded.values[0], loaded.note
    channels, height, width = values.shape
    if min(height, width) < SHORTEST_SIDE:
        raise InputError(f"training needs at least {SHORTEST_SIDE} pixels a side, got {note}")
    if channels in (2, 4):
        values, opacity = values[:-1], values[-1]
        values, note = values * opacity + (1 - opacity), f"{note}; laid on white"
    picture = Picture(values[:, : height // 2 * 2, : width // 2 * 2], note)
    if not np.ptp(picture.middle, axis=(1, 2)).any():
        raise InputError("the picture's middle is one flat colour, so it cannot measure a result")
    return picture
