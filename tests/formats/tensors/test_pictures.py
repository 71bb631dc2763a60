"""PNG and JPEG."""

import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from PIL import Image

import gradview as gv
from gradview.formats.tensors.files import read_tensor
from gradview.formats.tensors.writers import as_picture
from support.tensor_files import deep_png, saved

RAMP = np.array([[0, 51, 102], [153, 204, 255]], np.uint8)
SIDE = st.integers(1, 4)


def orientation(value):
    exif = Image.Exif()
    exif[0x0112] = value
    return exif


@pytest.mark.parametrize(("mode", "channels"), [("L", 1), ("LA", 2), ("P", 3), ("RGBA", 4)])
def test_pictures_run_from_0_to_1(mode, channels):
    values = read_tensor(saved(Image.fromarray(RAMP).convert(mode))).values
    assert values.shape == (1, channels, 2, 3)
    np.testing.assert_allclose(values[0, 0], [[0, 0.2, 0.4], [0.6, 0.8, 1]], atol=1e-7)


@given(arrays.arrays(np.uint16, st.tuples(SIDE, SIDE, SIDE)))
def test_all_16_bits_of_every_channel_are_kept(samples):
    values = read_tensor(deep_png(samples)).values
    np.testing.assert_array_equal(np.rint(values[0] * 65535), samples.transpose(2, 0, 1))


def test_a_transparent_colour_becomes_alpha():
    samples = np.array([[[1, 2, 3], [1, 2, 4]]])
    values = read_tensor(deep_png(samples, tRNS=struct.pack(">3H", 1, 2, 3))).values
    assert values[0, 3].tolist() == [[0, 1]]
    palette = saved(Image.fromarray(RAMP).convert("P"), transparency=51)
    assert read_tensor(palette).values[0, 3].tolist() == [[1, 0, 1], [1, 1, 1]]


@pytest.mark.parametrize(
    ("value", "upright"),
    list(
        enumerate(
            [
                RAMP,
                RAMP[:, ::-1],
                RAMP[::-1, ::-1],
                RAMP[::-1],
                RAMP.T,
                RAMP[::-1].T,
                RAMP[::-1, ::-1].T,
                RAMP.T[::-1],
            ],
            1,
        )
    ),
)
def test_exif_turns_a_picture_upright(value, upright):
    shallow = saved(Image.fromarray(RAMP), exif=orientation(value))
    deep = deep_png(np.dstack([RAMP * np.uint16(257)] * 3), eXIf=orientation(value).tobytes()[6:])
    for data in (shallow, deep):
        np.testing.assert_array_equal(np.rint(read_tensor(data).values[0, 0] * 255), upright)


def test_a_photo_says_when_it_was_shrunk():
    photo = saved(Image.new("RGB", (40, 20)), "JPEG", exif=orientation(6))
    assert (
        read_tensor(photo, longest_side=10).note == "1×3×10×5, RGB from 0 to 1, shrunk from 40×20"
    )


@pytest.mark.parametrize("size", [(8193, 8192), (10**6, 10**6)])
def test_a_huge_picture_is_refused_by_its_header(size):
    with pytest.raises(gv.InputError, match="more than 67,108,864 pixels"):
        read_tensor(deep_png(np.zeros((1, 1, 3)), size))


def test_half_a_picture_is_refused():
    with pytest.raises(gv.InputError, match="damaged"):
        read_tensor(saved(Image.effect_noise((64, 64), 50))[:200])


@given(arrays.arrays(np.uint8, st.tuples(st.just(1), SIDE, SIDE, SIDE)))
def test_a_written_png_comes_back(shades):
    values = read_tensor(as_picture(shades / 255, "PNG")).values
    np.testing.assert_array_equal(np.rint(values * 255), shades)


def test_writing_clips_and_needs_the_sizes_of_a_picture():
    wild = np.array([[-1, np.nan, np.inf, 2]])
    assert read_tensor(as_picture(wild, "PNG")).values.ravel().tolist() == [0, 0, 1, 1]
    grey = read_tensor(as_picture(np.full((1, 3, 8, 8), 0.4), "JPEG")).values
    np.testing.assert_allclose(grey, np.full((1, 3, 8, 8), 0.4), atol=1 / 255)
    with pytest.raises(gv.InputError, match="C is 1 or 3, got 1×4×2×2"):
        as_picture(np.zeros((1, 4, 2, 2)), "JPEG")
