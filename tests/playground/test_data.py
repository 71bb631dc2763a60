"""Patterns, and tensors from files."""

import contextlib
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import gradview as gv
from gradview.data import limits
from gradview.data.files import read_tensor
from gradview.data.patterns import PATTERNS, make_pattern

RAMP = np.array([[0, 51, 102], [153, 204, 255]], np.uint8)


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def saved(picture, kind="PNG", **options):
    file = io.BytesIO()
    picture.save(file, kind, **options)
    return file.getvalue()


@pytest.mark.parametrize("name", PATTERNS)
@pytest.mark.parametrize("sizes", [(1,), (5,), (2, 1, 3, 4)])
def test_patterns_have_their_sizes_and_repeat(name, sizes):
    values = make_pattern(name, sizes, 7, "X")
    assert values.shape == sizes
    np.testing.assert_array_equal(values, make_pattern(name, sizes, 7, "X"))


def test_seed_and_tensor_both_change_a_random_pattern():
    draws = [make_pattern("Random normal", (4,), *key) for key in ((0, "X"), (1, "X"), (0, "dY"))]
    assert len({values.tobytes() for values in draws}) == 3


@pytest.mark.parametrize("array", [RAMP, np.asfortranarray(RAMP), RAMP.astype(">f8"), RAMP > 99])
def test_npy_in_any_order(array):
    np.testing.assert_array_equal(read_tensor(npy(array)).values, array)


@pytest.mark.parametrize(
    ("picture", "channels"),
    [
        (Image.fromarray(RAMP), 1),
        (Image.fromarray(RAMP.astype(np.uint16) * 257), 1),
        (Image.fromarray(RAMP).convert("P"), 3),
        (Image.fromarray(RAMP).convert("RGBA"), 4),
    ],
    ids=["grey", "16-bit", "palette", "alpha"],
)
def test_pictures_run_from_0_to_1(picture, channels):
    values = read_tensor(saved(picture)).values
    assert values.shape == (1, channels, 2, 3)
    np.testing.assert_allclose(values[0, 0], [[0, 0.2, 0.4], [0.6, 0.8, 1]], atol=1e-7)


def test_a_photo_is_turned_upright_and_says_when_it_was_shrunk():
    exif = Image.Exif()
    exif[0x0112] = 6
    loaded = read_tensor(saved(Image.new("RGB", (40, 20)), "JPEG", exif=exif), longest_side=10)
    assert loaded.note == "1×3×10×5, RGB from 0 to 1, shrunk from 40×20"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "empty"),
        (b"GIF89a", "not a PNG"),
        (npy(np.array([{}])), "holds object"),
        (npy(np.array([1j])), "holds complex128"),
        (npy(np.zeros((0, 3))), "no empty axis"),
        (npy(np.zeros(4))[:-9], "2 of 4 values"),
        (npy(np.zeros(4))[:20], "header is damaged"),
        (saved(Image.effect_noise((64, 64), 50))[:200], "damaged"),
    ],
    ids=range(8),
)
def test_bad_files(data, message):
    with pytest.raises(gv.InputError, match=message):
        read_tensor(data)


def test_a_huge_picture_is_refused_by_its_header(monkeypatch):
    monkeypatch.setattr(limits, "MAX_IMAGE_PIXELS", 5)
    with pytest.raises(gv.InputError, match="more than 5 pixels"):
        read_tensor(saved(Image.fromarray(RAMP)))


@settings(max_examples=300)
@given(
    data=st.sampled_from([npy(RAMP), *(saved(Image.fromarray(RAMP), k) for k in ("PNG", "JPEG"))]),
    at=st.integers(0, 140),
    patch=st.binary(min_size=1, max_size=3),
)
def test_a_mangled_file_is_read_or_refused_clearly(data, at, patch):
    with contextlib.suppress(gv.InputError):
        assert read_tensor(data[:at] + patch + data[at + len(patch) :]).values.size > 0
