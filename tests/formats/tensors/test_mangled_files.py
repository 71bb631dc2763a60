"""Whatever happened to a file, it is read or refused with a message."""

import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import gradview as gv
from gradview.formats.tensors.files import read_tensor
from gradview.formats.tensors.writers import as_csv
from support.tensor_files import deep_png, npy, npz, saved

RAMP = np.array([[0, 51, 102], [153, 204, 255]], np.uint8)
SAMPLES = {
    "npy": npy(RAMP),
    "npz": npz(a=RAMP),
    "raw": (RAMP / 7).tobytes(),
    "png": saved(Image.fromarray(RAMP).convert("P"), transparency=0),
    "deep png": deep_png(np.dstack([RAMP] * 3)),
    "jpeg": saved(Image.fromarray(RAMP), "JPEG", exif=b"Exif\0\0II*\0\x08\0\0\0\0\0"),
    "csv": as_csv(RAMP / 7),
    "semicolons": b'Title\r\n;a;b\r\n0;"1,5";2.000,5\r\n1;3;nan',
    "utf-16": "1.5\t2\n3\t4".encode("utf-16"),
    "json": b'[[1, "nan"], [3e2, -4]]',
    "printout": b"tensor([[1., 2.],\n [3., 4.]], dtype=torch.float16)",
    "c": b"float w[2][2] = {{1.f, 2}, /* */ {0x3, 4u}};",
    "resource": b"Resource 'Out': 6, 10, -2",
}
PATCHES = st.binary(max_size=3) | st.text("[]{}(),;.\"'\t\n -e0#=", max_size=3).map(str.encode)


@pytest.mark.parametrize("kind", SAMPLES)
@settings(max_examples=100)
@given(at=st.integers(0, 400), removed=st.integers(0, 3), patch=PATCHES)
def test_a_mangled_file_is_read_or_refused_clearly(kind, at, removed, patch):
    data = SAMPLES[kind]
    at %= len(data)
    for mangled in (data[:at] + patch + data[at + removed :], data[:at]):
        with contextlib.suppress(gv.InputError):
            assert read_tensor(mangled, raw_type=np.dtype(np.uint8)).values.size > 0


@pytest.mark.parametrize("kind", ["npy", "npz", "json", "printout"])
def test_no_part_of_a_file_passes_for_the_whole(kind):
    for length in range(len(SAMPLES[kind])):
        with pytest.raises(gv.InputError):
            read_tensor(SAMPLES[kind][:length])
