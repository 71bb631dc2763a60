"""Files as other programs write them, and arrays to put in them."""

import io
import struct
import zlib

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

TYPES = ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"]
ARRAYS = arrays.arrays(st.sampled_from(TYPES), arrays.array_shapes(max_dims=4, max_side=3))


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def npz(**members):
    file = io.BytesIO()
    np.savez_compressed(file, **members)
    return file.getvalue()


def saved(picture, kind="PNG", **options):
    file = io.BytesIO()
    picture.save(file, kind, **options)
    return file.getvalue()


def deep_png(samples, size=None, **chunks):
    """H×W×C samples in 16 bits, which Pillow cannot write. Each row is filtered by the last."""
    height, width, channels = samples.shape
    rows = samples.astype(">u2").reshape(height, -1).view(np.uint8)
    filtered = np.diff(rows, axis=0, prepend=np.zeros_like(rows[:1]))
    colour_type = (0, 4, 2, 6)[channels - 1]
    parts = {
        "IHDR": struct.pack(">IIBBBBB", *(size or (width, height)), 16, colour_type, 0, 0, 0),
        **chunks,
        "IDAT": zlib.compress(b"".join(b"\2" + row.tobytes() for row in filtered)),
        "IEND": b"",
    }
    bodies = [name.encode() + body for name, body in parts.items()]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))
        for body in bodies
    )


def assert_same(got, wanted):
    """In sizes, type, values and the sign of zero."""
    np.testing.assert_array_equal(got, wanted, strict=True)
    np.testing.assert_array_equal(np.signbit(got[got == 0]), np.signbit(wanted[wanted == 0]))
