"""Launches without an event, and the scratch memory that a workspace's operators share."""

import numpy as np
import pyopencl as cl
import pytest

import gradview as gv
from gradview.runtime import launch_sequence
from gradview.runtime.program import Step, Workspace

DOUBLING = gv.ElementWiseIdentityDesc.of_sizes(3, ScaleBias={"Scale": 2, "Bias": 0})


def doubled_thrice(device):
    buffer = device.upload(np.float32([1, 2, 3]))
    binding = device.compile(DOUBLING).bind(InputTensor=buffer, OutputTensor=buffer)
    commands = device.command_list()
    commands.record(binding)
    commands.record(binding)
    binding.enqueue()
    commands.enqueue()
    return buffer.read(DOUBLING.OutputTensor).tolist()


def test_enqueue_runs_in_order_and_asks_for_no_event(backend, monkeypatch):
    monkeypatch.setattr(cl, "enqueue_nd_range_kernel", lambda *_: pytest.fail("an event"))
    assert doubled_thrice(backend) == [8, 16, 24]


@pytest.mark.parametrize("launch", [None, lambda: -5], ids=["not found", "refused"])
def test_pyopencl_steps_in(launch, device, monkeypatch):
    monkeypatch.setattr(launch_sequence, "untimed_launch", lambda *_: launch)
    assert doubled_thrice(device) == [8, 16, 24]


def test_operators_share_their_scratch_memory(device):
    descs = [gv.ReduceDesc.of_sizes("SUM", (count,), [0]) for count in (100, 400, 200)]
    tensors = {"x": descs[1].InputTensor, **dict.fromkeys("abc", descs[0].OutputTensor)}
    steps = [
        Step(d, {"InputTensor": "x", "OutputTensor": n}) for d, n in zip(descs, "abc", strict=True)
    ]
    together, alone = (Workspace.allocated(device, tensors) for _ in range(2))
    together.buffers["x"].write(np.ones(400, np.float32))
    together.record(steps).enqueue()
    alone.record(steps[1:2])
    assert [together.buffers[name].read(tensors[name]).item() for name in "abc"] == [100, 400, 200]
    assert together.size_in_bytes == alone.size_in_bytes > 4 * 403
