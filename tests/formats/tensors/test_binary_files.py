""".npy, .npz, raw bytes, and files on disk."""

import io
import pickle
import struct
import tracemalloc
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gradview as gv
from gradview.formats.tensors import limits
from gradview.formats.tensors.files import read_tensor, read_tensor_file
from support.tensor_files import ARRAYS, assert_same, npy, npz

FLOAT32, UINT8 = np.dtype(np.float32), np.dtype(np.uint8)
TABLE = np.arange(6, dtype=np.float32).reshape(2, 3) / 7


def zipped(name, data, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        archive.writestr(name, data)
    return file.getvalue()


@given(array=ARRAYS, byte_order=st.sampled_from("<>"), order=st.sampled_from("CF"))
def test_arrays_come_back_from_any_order(array, byte_order, order):
    stored = array.astype(array.dtype.newbyteorder(byte_order), order=order)
    assert_same(read_tensor(npy(stored)).values, array)
    assert_same(read_tensor(npz(a=stored)).values, array)
    raw = read_tensor(stored.tobytes(), name="a.raw", raw_type=stored.dtype)
    assert_same(raw.values, array.ravel())


def test_a_member_is_picked_by_name():
    data = npz(x=TABLE, weights=-TABLE)
    assert_same(read_tensor(data, member="weights").values, -TABLE)
    with pytest.raises(gv.InputError, match="2 arrays, so name one of them: 'x', 'weights'"):
        read_tensor(data)
    with pytest.raises(gv.InputError, match="did you mean weights"):
        read_tensor(data, member="weight")
    with pytest.raises(gv.InputError, match=r"only an \.npz"):
        read_tensor(npy(TABLE), member="x")


BAD_FILES = {
    "empty": b"",
    "not a PNG": b"GIF89a",
    "not a PNG, a JPEG": pickle.dumps([1.0, 2.0], 4),
    "holds object": npy(np.array([{}])),
    "pickles are never loaded": npz(a=np.array([{}])),
    "holds complex128": npy(np.array([1j])),
    "no empty axis": npy(np.zeros((0, 3))),
    "needs rank 1 to 8": npy(np.zeros((1,) * 9)),
    "2 of 4 values": npy(np.zeros(4))[:-9],
    "152 bytes follow the 2×3 array": npy(TABLE) * 2,
    "header is damaged": npy(np.zeros(4))[:20],
    "archive is damaged": npz(a=TABLE)[:-30],
    "save a workbook as CSV": zipped("xl/workbook.xml", "<x/>"),
    "NumPy does not write": zipped("a.npy", npy(TABLE), zipfile.ZIP_BZIP2),
}


@pytest.mark.parametrize("message", BAD_FILES)
def test_bad_files_are_never_taken_for_raw(message):
    with pytest.raises(gv.InputError, match=message):
        read_tensor(BAD_FILES[message], raw_type=UINT8)


@pytest.mark.parametrize("name", ["", "weights", "a.f32", "a.bin", "A.DAT"])
def test_raw_needs_a_type(name):
    loaded = read_tensor(TABLE.tobytes(), name=name, raw_type=FLOAT32)
    assert_same(loaded.values, TABLE.ravel())
    assert loaded.note == "6, float32; read as raw bytes"
    with pytest.raises(gv.InputError, match="raw values need a data type"):
        read_tensor(TABLE.tobytes(), name=name)


@pytest.mark.parametrize("data", [b"\xff\xfe\x01\x02", b"\xff\xd8\xff\x01", b"abcd", b"7"])
def test_raw_that_begins_like_another_format(data):
    assert read_tensor(data, name="a.bin", raw_type=UINT8).values.tobytes() == data


def test_text_and_raw_are_not_confused():
    assert read_tensor(b"1 2\n", raw_type=UINT8).values.tolist() == [1, 2]
    assert read_tensor(b"1 2\n", name="a.raw", raw_type=UINT8).values.tolist() == [49, 32, 50, 10]
    assert_same(read_tensor(npy(TABLE), name="a.bin", raw_type=UINT8).values, TABLE)
    for data, name, message in [
        (b"1 2\n", "a.dat", "reads as numbers in text"),
        (b"oops", "", "not a number"),
        (TABLE.tobytes(), "a.npy", "not a PNG"),
        (TABLE.tobytes()[1:], "a.bin", "3 would be left over"),
    ]:
        with pytest.raises(gv.InputError, match=message):
            read_tensor(data, name=name, raw_type=FLOAT32)


def test_files_on_disk(tmp_path):
    (tmp_path / "a.npz").write_bytes(npz(x=TABLE, y=-TABLE))
    assert_same(read_tensor_file(tmp_path / "a.npz:y").values, -TABLE)
    for path, cause in [(tmp_path / "a.npz", "2 arrays"), (tmp_path / "b", "cannot be read")]:
        with pytest.raises(gv.InputError, match=cause) as refusal:
            read_tensor_file(path)
        assert str(refusal.value).startswith(f"{path}: ")
    with pytest.raises(gv.InputError, match="cannot be read"):
        read_tensor_file(tmp_path)


def test_what_is_too_large_is_refused_before_memory_is_taken(tmp_path):
    for name, size in {"a.npy": limits.MAX_FILE_BYTES, "a.csv": limits.MAX_TEXT_BYTES}.items():
        with (tmp_path / name).open("wb") as file:
            file.write(b"1,2\n" * 2**15)
            file.truncate(size + 1)
    bomb = bytearray(npz(a=TABLE))
    struct.pack_into("<I", bomb, bomb.index(b"PK\1\2") + 24, 2**31)
    (tmp_path / "a.npz").write_bytes(bomb)
    tracemalloc.start()
    try:
        for path in tmp_path.iterdir():
            with pytest.raises(gv.InputError, match="too large"):
                read_tensor_file(path)
        assert tracemalloc.get_traced_memory()[1] < 2**22
    finally:
        tracemalloc.stop()


def test_an_archive_has_a_limited_number_of_members(monkeypatch):
    monkeypatch.setattr(limits, "MAX_ARCHIVE_MEMBERS", 1)
    with pytest.raises(gv.InputError, match="more than 1 members"):
        read_tensor(npz(a=TABLE, b=TABLE), member="a")
