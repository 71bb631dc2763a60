"""Compile once, bind, dispatch many times."""

import gc
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import gradview as gv
from gradview.runtime.reference_device import ReferenceDevice
from support.operators import line_desc

FOUR = gv.TensorDesc.packed((4,))
RELU = gv.ActivationReluDesc(InputTensor=FOUR, OutputTensor=FOUR)


def test_data_stays_on_the_device_between_operators(backend):
    grad = line_desc(2, 4, 2)
    x, dy, masked = (
        backend.allocate(FOUR),
        backend.upload([1, 2, 3, 4], FOUR),
        backend.allocate(FOUR),
    )
    dx = backend.allocate(grad.OutputGradientTensor)
    gate = gv.ActivationReluGradDesc(
        InputTensor=FOUR, InputGradientTensor=FOUR, OutputGradientTensor=FOUR
    )
    first = backend.compile(gate).bind(
        InputTensor=x, InputGradientTensor=dy, OutputGradientTensor=masked
    )
    second = backend.compile(grad).bind(InputGradientTensor=masked, OutputGradientTensor=dx)
    for signs, expected in (([1, 1, 1, 1], [3.25, 6.75]), ([1, -1, -1, 1], [1, 4])):
        x.write(signs, FOUR)
        first.dispatch()
        second.dispatch()
        assert dx.read(grad.OutputGradientTensor).tolist() == expected


def test_only_a_real_device_reports_device_time(backend):
    buffer = backend.allocate(FOUR)
    ms = backend.compile(RELU).bind(InputTensor=buffer, OutputTensor=buffer).dispatch().wait()
    assert (ms is None) == backend.is_reference


def test_in_place(backend):
    buffer = backend.upload([1, -2, 3, -4], FOUR)
    backend.compile(RELU).bind(InputTensor=buffer, OutputTensor=buffer).dispatch()
    assert buffer.read(FOUR).tolist() == [1, 0, 3, 0]


def test_queued_work_outlives_its_python_objects(backend):
    result = backend.allocate(FOUR)
    operator = backend.compile(line_desc(4, 4, 1, operator=gv.Resample1Desc))
    operator.bind(InputTensor=backend.upload([1, 2, 3, 4], FOUR), OutputTensor=result).dispatch()
    del operator
    gc.collect()
    assert result.read(FOUR).tolist() == [1, 2, 3, 4]


def test_strides_place_cells_and_leave_the_gaps_alone(backend):
    rows = gv.TensorDesc(DataType="FLOAT32", Sizes=(2, 2), Strides=(0, 1))
    columns = rows.replace(Strides=(1, 3))
    result = backend.upload(np.full(5, 9, np.float32))
    operator = backend.compile(gv.ActivationReluDesc(InputTensor=rows, OutputTensor=columns))
    operator.bind(InputTensor=backend.upload(np.float32([1, 2])), OutputTensor=result).dispatch()
    assert result.read(gv.TensorDesc.packed((5,))).tolist() == [1, 1, 9, 2, 2]


def test_values_that_a_broadcast_would_lose_are_refused(backend):
    with pytest.raises(gv.BindingError, match="several cells one address"):
        backend.upload([1, 2, 3, 4], FOUR.replace(Strides=(0,)))


def test_uploads_follow_the_logical_order_and_any_byte_order(backend):
    array = np.asfortranarray(np.arange(4, dtype=">f4").reshape(2, 2))
    assert backend.upload(array).read(FOUR).tolist() == [0, 1, 2, 3]


def test_bad_bindings(backend):
    operator, good = backend.compile(RELU), backend.allocate(FOUR)
    for buffers, message in [
        ({}, "InputTensor: ACTIVATION_RELU needs it"),
        ({"InputTensr": good}, "did you mean InputTensor"),
        ({"InputTensor": backend.allocate(12)}, "needs a buffer of 16 bytes, got one of 12"),
        ({"InputTensor": np.zeros(4)}, "needs a buffer from upload or allocate, got ndarray"),
        ({"InputTensor": ReferenceDevice().allocate(16)}, "its buffer is on NumPy reference"),
    ]:
        with pytest.raises(gv.BindingError, match=message):
            operator.bind(OutputTensor=good, **buffers)
    with pytest.raises(gv.BindingError, match="shares a buffer with InputGradientTensor"):
        backend.compile(line_desc(4, 4, 1)).bind(
            InputGradientTensor=good, OutputGradientTensor=good
        )
    with pytest.raises(gv.BindingError, match="16 bytes from offset 4"):
        good.read(FOUR, offset=4)


def test_threads_get_their_own_results(backend):
    def work(thread):
        for step in range(60):
            value, size = thread * 1000 + step, 1 + (thread + step) % 5
            dx = gv.resample_grad(np.full(2 * size, value), [size], mode="nearest", device=backend)
            assert dx.tolist() == [2 * value] * size

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(work, range(8)))
    finally:
        sys.setswitchinterval(interval)
