"""Initialising, views, command lists, fusion and threads."""

import gc
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest

import gradview as gv
from gradview.runtime.reference_device import ReferenceDevice
from support.environment import ROOT

FOUR = gv.TensorDesc.packed((4,))
ADD = gv.ElementWiseAddDesc(ATensor=FOUR, BTensor=FOUR, OutputTensor=FOUR)
ADD_OWNED = ADD.replace(BTensor=FOUR.replace(Flags="OWNED_BY_DML"))
RELU = gv.ActivationReluDesc(InputTensor=FOUR, OutputTensor=FOUR)


def read(buffer, tensor=FOUR):
    return buffer.read(tensor).tolist()


def counter(backend, step):
    """A command list that adds `step` to a buffer, and that buffer."""
    operator, total = backend.compile(ADD_OWNED), backend.allocate(FOUR)
    operator.initialize(BTensor=backend.upload(step, FOUR))
    commands = backend.command_list()
    commands.record(operator.bind(ATensor=total, OutputTensor=total))
    return commands, total


def test_owned_weights_are_copied_at_initialisation(backend):
    operator, weights = backend.compile(ADD_OWNED), backend.upload([1, 2, 3, 4], FOUR)
    operator.initialize(BTensor=weights)
    weights.write([9, 9, 9, 9], FOUR)
    result = backend.allocate(FOUR)
    binding = operator.bind(ATensor=backend.allocate(FOUR), OutputTensor=result)
    binding.dispatch()
    assert read(result) == [1, 2, 3, 4]

    binding.dispatch()
    operator.initialize(BTensor=weights)
    assert read(result) == [1, 2, 3, 4], "work that was queued keeps the old weights"
    binding.dispatch()
    assert read(result) == [9, 9, 9, 9]


def test_owned_tensors_go_to_initialize_and_no_others_do(backend):
    operator, buffer = backend.compile(ADD_OWNED), backend.allocate(FOUR)
    with pytest.raises(gv.BindingError, match=r"BTensor: .* initialize must be called first"):
        operator.bind(ATensor=buffer, OutputTensor=buffer)
    for given, message in [
        ({}, "BTensor: ELEMENT_WISE_ADD needs it"),
        ({"ATensor": buffer, "BTensor": buffer}, "ATensor: is not among"),
        ({"BTensor": backend.allocate(8)}, "needs a buffer of 16 bytes, got one of 8"),
    ]:
        with pytest.raises(gv.BindingError, match=message):
            operator.initialize(**given)
    operator.initialize(BTensor=buffer)
    with pytest.raises(gv.BindingError, match="given to initialize, not bind"):
        operator.bind(ATensor=buffer, BTensor=buffer, OutputTensor=buffer)


def test_views_of_one_buffer_serve_every_tensor(backend):
    heap = backend.upload(np.arange(20, dtype=np.float32))
    operator = backend.compile(ADD_OWNED)
    operator.initialize(BTensor=heap.view(32, 16))
    binding = operator.bind(ATensor=heap.view(16), OutputTensor=heap.view(16).view(32))
    heap.view(16).write([10, 20, 30, 40], FOUR)
    binding.dispatch()
    expected = [0, 1, 2, 3, 10, 20, 30, 40, 8, 9, 10, 11, 18, 29, 40, 51, 16, 17, 18, 19]
    assert read(heap, gv.TensorDesc.packed((20,))) == expected


def test_a_view_runs_in_place_and_keeps_the_gaps_between_its_cells(backend):
    spaced = FOUR.replace(Strides=(2,))
    heap = backend.upload(np.full(12, -1, np.float32))
    operator = backend.compile(RELU.replace(InputTensor=spaced, OutputTensor=spaced))
    operator.bind(InputTensor=heap.view(16), OutputTensor=heap.view(16)).dispatch()
    assert read(heap, gv.TensorDesc.packed((12,))) == [-1] * 4 + [0, -1] * 4


def test_bad_views(backend):
    eight, heap = gv.TensorDesc.packed((8,)), backend.allocate(96)
    operator = backend.compile(RELU.replace(InputTensor=eight, OutputTensor=eight))
    for output, message in [
        (heap.view(16), "only at the same offset and strides, got other offsets"),
        (heap.view(36), "must start at a multiple of 16 bytes, got 36"),
        (heap.view(32, 16), "needs a buffer of 32 bytes, got one of 16"),
    ]:
        with pytest.raises(gv.BindingError, match=message):
            operator.bind(InputTensor=heap, OutputTensor=output)
    for offset, size in [(-16, 16), (96, None), (80, 32), (0, 0)]:
        with pytest.raises(gv.BindingError, match="not a range of a buffer of 96 bytes"):
            heap.view(offset, size)


@pytest.mark.parametrize("offset", [16.0, 0.5, "16", None])
def test_offsets_are_whole_numbers(backend, offset):
    heap = backend.allocate(64)
    for use in (heap.view, lambda at: heap.read(FOUR, at), lambda at: heap.write([1.0], None, at)):
        with pytest.raises(gv.BindingError, match="offset: must be a whole number"):
            use(offset)
    with pytest.raises(gv.BindingError, match="size_in_bytes: must be a whole number"):
        heap.view(0, 16.5)


def test_list_fields_take_lists_of_buffers(backend):
    eight = gv.TensorDesc.packed((8,))
    join = backend.compile(gv.JoinDesc(InputTensors=(FOUR, FOUR), OutputTensor=eight, Axis=0))
    split = backend.compile(gv.SplitDesc(InputTensor=eight, OutputTensors=(FOUR, FOUR), Axis=0))
    a, b = backend.upload([1, 2, 3, 4], FOUR), backend.upload([5, 6, 7, 8], FOUR)
    both = backend.allocate(eight)
    join.bind(InputTensors=[a, b], OutputTensor=both).dispatch()
    split.bind(InputTensor=both, OutputTensors=[b, a]).dispatch()
    assert (read(a), read(b)) == ([5, 6, 7, 8], [1, 2, 3, 4])
    with pytest.raises(gv.BindingError, match="InputTensors: needs 2 items, got 1"):
        join.bind(InputTensors=[a], OutputTensor=both)
    with pytest.raises(gv.BindingError, match=r"shares a buffer with OutputTensors\[1\]"):
        split.bind(InputTensor=both, OutputTensors=[a, a])


def test_a_list_runs_again_and_again_with_no_host_copy_or_wait(backend, monkeypatch):
    commands, total = counter(backend, [1, 2, 3, -4])
    heap = backend.allocate(32)
    commands.record(backend.compile(RELU).bind(InputTensor=total, OutputTensor=heap.view(16)))
    assert read(total) == [0, 0, 0, 0], "recording runs nothing"
    dispatch_type = type(commands.execute().dispatches[0])
    with monkeypatch.context() as patch:
        for name in ("_read", "wait", "_allocate", "_compile"):
            patch.setattr(backend, name, None)
        if not backend.is_reference:  # whose own memory is the host's
            patch.setattr(backend, "_write", None)
        patch.setattr(dispatch_type, "_span_ns", None)
        for _ in range(49):
            commands.execute()
    assert read(heap.view(16)) == [50, 100, 150, 0]


def test_each_dispatch_reports_its_span_in_order(backend):
    commands, total = counter(backend, [1, 1, 1, 1])
    for _ in range(2):
        commands.record(backend.compile(RELU).bind(InputTensor=total, OutputTensor=total))
    spans = commands.execute().wait()
    if backend.is_reference:
        assert spans is None
    else:
        moments = [moment for span in spans for moment in span]
        assert (len(spans), moments[0]) == (len(commands), 0)
        assert all(earlier <= later for earlier, later in pairwise(moments))


def test_only_this_devices_bindings_are_recorded(backend):
    other, commands = ReferenceDevice(), backend.command_list()
    buffer = other.allocate(FOUR)
    with pytest.raises(gv.InputError, match="the binding is on NumPy reference"):
        commands.record(other.compile(RELU).bind(InputTensor=buffer, OutputTensor=buffer))
    with pytest.raises(gv.InputError, match="needs the result of bind, got CompiledOperator"):
        commands.record(backend.compile(RELU))
    assert commands.execute().wait() == []


def test_buffers_outlive_their_names_and_their_list(backend):
    tensor = gv.TensorDesc.packed((4096,))
    operator = backend.compile(ADD.replace(ATensor=tensor, BTensor=tensor, OutputTensor=tensor))
    commands, last = backend.command_list(), backend.upload(np.arange(4096), tensor)
    for _ in range(8):
        doubled = backend.allocate(tensor)
        commands.record(operator.bind(ATensor=last, BTensor=last, OutputTensor=doubled))
        last = doubled
    gc.collect()
    commands.execute()
    del commands, operator
    # Memory that was freed too early would be handed out again here.
    for _ in range(8):
        backend.upload(np.full(4096, -1), tensor)
    assert read(last, tensor) == [256 * cell for cell in range(4096)]


@pytest.mark.parametrize(
    "host",
    [
        "ELEMENT_WISE_ADD1",
        "CONVOLUTION",
        "GEMM",
        "BATCH_NORMALIZATION",
        "MEAN_VARIANCE_NORMALIZATION1",
    ],
)
def test_fused_equals_unfused_in_one_launch_fewer(device, host):
    plain = gv.operator_types()[host].samples()[0].desc.replace(FusedActivation=None)
    fused = plain.replace(FusedActivation={"Type": "LEAKY_RELU", "Alpha": 0.25})
    tensor, rng = plain.OutputTensor, np.random.default_rng(0)
    leaky = gv.ActivationLeakyReluDesc(InputTensor=tensor, OutputTensor=tensor, Alpha=0.25)
    inputs = {
        name: device.upload(rng.uniform(-2 * (name != "VarianceTensor"), 2, each.Sizes), each)
        for name, each in plain.inputs.items()
    }
    between, apart, together = (device.allocate(tensor) for _ in range(3))
    two, one = device.command_list(), device.command_list()
    two.record(device.compile(plain).bind(**inputs, OutputTensor=between))
    two.record(device.compile(leaky).bind(InputTensor=between, OutputTensor=apart))
    one.record(device.compile(fused).bind(**inputs, OutputTensor=together))
    two.execute()
    one.execute()
    launches = [len(desc._plan(device.tuning)) for desc in (plain, leaky, fused)]
    assert launches[2] == launches[0] + launches[1] - 1
    assert read(together, tensor) == read(apart, tensor) != read(between, tensor)


def test_threads_share_an_operator_and_a_list(backend):
    shared, total = counter(backend, [1, 2, 3, 4])
    # Views go through staging buffers, which two threads' dispatches must not mix up.
    heap, add = backend.allocate(16 * 9), backend.compile(ADD)
    ones = backend.upload([1, 1, 1, 1], FOUR)
    shared.record(add.bind(ATensor=heap.view(128), BTensor=ones, OutputTensor=heap.view(128)))

    def work(thread):
        mine, step = heap.view(16 * thread), backend.upload([thread] * 4, FOUR)
        binding = add.bind(ATensor=mine, BTensor=step, OutputTensor=mine)
        for _ in range(25):
            shared.execute()
            binding.dispatch()
        return read(mine)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(8) as pool:
            assert list(pool.map(work, range(8))) == [[25 * thread] * 4 for thread in range(8)]
    finally:
        sys.setswitchinterval(interval)
    assert (read(total), read(heap.view(128))) == ([200, 400, 600, 800], [200] * 4)


@pytest.mark.filterwarnings("ignore::gradview.NoDeviceWarning")
def test_the_manuals_examples_run():
    manual = (ROOT / "docs/guide/workflow.md").read_text("utf-8")
    blocks = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    assert blocks
    exec("\n".join(blocks), {})
