"""Long launches come in slices, which changes no bit and lets a pacer pause or stop them."""

import re
import threading
import time
from dataclasses import replace

import numpy as np
import pytest

import gradview as gv
from gradview.core.pacing import Cancelled, Pacer, paced_by
from gradview.core.paths import KERNELS
from gradview.core.sampling import random_inputs
from gradview.runtime import launch_sequence, slicing
from gradview.runtime.kernel_builds import KernelBuilds
from gradview.runtime.run import prepare
from gradview.runtime.speed import Speed, gpu_speed
from support.operators import OPERATORS, name_of, run_poisoned
from support.tunings import specialise

CRAWLING = Speed(1e-3, 1e-3, 1e-3)


def pooling(size, window):
    return gv.MaxPooling2Desc.create(InputTensor=(1, 1, size, size), WindowSize=window, Strides=1)


def inputs_for(desc):
    return random_inputs(desc, np.random.default_rng(0))


class Watcher(Pacer):
    def __init__(self, action=lambda: None):
        self.shares, self.action = [], action

    def checkpoint(self, share, doing):
        if doing == slicing.COMPUTING:
            self.shares.append(share)
            self.action()


@pytest.fixture
def launches(monkeypatch):
    """The offset of each launch that reaches OpenCL."""
    offsets, real = [], launch_sequence.cl.enqueue_nd_range_kernel

    def enqueue(queue, kernel, items, group, offset):
        offsets.append(offset)
        return real(queue, kernel, items, group, offset)

    monkeypatch.setattr(launch_sequence.cl, "enqueue_nd_range_kernel", enqueue)
    return offsets


def slice_finely(monkeypatch, device):
    """Each slice is then one work-group, unless a pacer finds that it can be more."""
    monkeypatch.setattr(device, "speed", CRAWLING)
    monkeypatch.setattr(
        launch_sequence,
        "Sliceable",
        lambda kind, groups, wave, *ways: slicing.Sliceable(kind, groups, 1, *ways),
    )


def assert_slices_change_nothing(desc, device, monkeypatch):
    inputs = inputs_for(desc)
    whole = run_poisoned(desc, inputs, device)
    with monkeypatch.context() as patch:
        slice_finely(patch, device)
        sliced = run_poisoned(desc, inputs, device)
    for name in whole:
        assert sliced[name].tobytes() == whole[name].tobytes(), desc


def test_no_kernel_asks_for_its_place_by_itself():
    ours = [file for file in KERNELS.rglob("*.cl") if "starters" not in file.parts]
    asking = r"get_(group_id|global_id|global_size|num_groups)\("
    assert [f.name for f in ours if re.search(asking, f.read_text("utf-8"))] == ["tensor.cl"]


def test_slices_give_the_same_bits(device, monkeypatch, launches):
    assert_slices_change_nothing(pooling(40, 3), device, monkeypatch)
    assert launches[:3] == [None, None, (1,)]


@pytest.mark.slow
@pytest.mark.one_device
@pytest.mark.parametrize("operator", OPERATORS, ids=name_of)
def test_every_operator_can_be_sliced(operator, device, monkeypatch):
    monkeypatch.setattr(device, "tuning", device.tuning.within(2))
    assert_slices_change_nothing(operator.samples()[-1].desc, device, monkeypatch)


TUNED = {
    "product": lambda: gv.GemmDesc.create(ATensor=(1, 1, 150, 40), BTensor=(1, 1, 40, 300)),
    "packets": lambda: gv.ActivationReluDesc.create(InputTensor=(16, 1024)),
    "reduction": lambda: gv.ReduceDesc.create(InputTensor=(40, 4096), Axes=[1], Function="SUM"),
    "registers": lambda: gv.ActivationSoftmax1Desc.create(InputTensor=(300, 128), Axes=[1]),
    "two passes": lambda: gv.ResampleDesc.create(
        InputTensor=(1, 2, 90, 64), Scales=[1, 1, 2, 2], InterpolationMode="LINEAR"
    ),
    "recurrence": lambda: gv.GruDesc.of_sizes(5, 35, 5, 70),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["cpu", "gpu"])
@pytest.mark.parametrize("case", TUNED)
def test_tuned_kernels_can_be_sliced(case, kind, device, monkeypatch, launches):
    specialise(monkeypatch, device, kind)
    assert_slices_change_nothing(TUNED[case](), device, monkeypatch)
    assert any(launches)


@pytest.mark.slow
@pytest.mark.parametrize("operator", [gv.RnnDesc, gv.GruDesc, gv.LstmDesc], ids=name_of)
def test_a_long_sequence_takes_several_launches_with_the_same_bits(operator, device, monkeypatch):
    desc = operator.of_sizes(7, 3, 2, 5, Direction="BIDIRECTIONAL")
    inputs = inputs_for(desc) | {"SequenceLengthsTensor": np.array([7, 0, 4])}
    whole = run_poisoned(desc, inputs, device)
    monkeypatch.setattr(device, "tuning", replace(device.tuning, serial_turns=1))
    assert len(desc._plan(device.tuning)) == 7
    for name, values in run_poisoned(desc, inputs, device).items():
        assert values.tobytes() == whole[name].tobytes()


def test_short_work_is_one_launch_under_a_pacer_too(device, launches):
    desc, watcher = pooling(40, 3), Watcher()
    with paced_by(watcher):
        gv.run(desc, inputs_for(desc), device=device)
    assert (launches, watcher.shares) == ([None], [])


def test_a_fast_card_takes_a_large_product_in_one_launch():
    desc = gv.GemmDesc.create(ATensor=(1, 1, 8192, 8192), BTensor=(1, 1, 8192, 8192))
    assert gpu_speed(132, is_integrated=False).seconds_for(desc) < slicing.SLICE_SECONDS


def test_slices_grow_when_they_prove_short_and_report_their_share(device, monkeypatch):
    desc, watcher = pooling(200, 3), Watcher()
    slice_finely(monkeypatch, device)
    with paced_by(watcher):
        outputs = gv.run(desc, inputs_for(desc), device=device)
    steps = np.diff([0, *watcher.shares])
    assert steps.min() > 0
    assert steps.max() > 8 * steps[0]
    assert watcher.shares[-1] == 1
    assert all(gv.compare(desc, inputs_for(desc), outputs).values())


def test_cancelled_work_queues_no_more(device, monkeypatch, launches):
    def cancel():
        raise Cancelled

    desc = pooling(200, 3)
    slice_finely(monkeypatch, device)
    with paced_by(Watcher(cancel)), pytest.raises(Cancelled):
        gv.run(desc, inputs_for(desc), device=device)
    assert len(launches) == 1


def test_device_times_leave_out_pauses(device, monkeypatch):
    def pause():
        before = time.perf_counter()
        time.sleep(0.02)
        watcher.paused_seconds += time.perf_counter() - before

    desc, watcher = pooling(40, 3), Watcher(pause)
    slice_finely(monkeypatch, device)
    commands, (binding, _) = device.command_list(), prepare(device, desc, inputs_for(desc))
    commands.record(binding)
    commands.record(binding)
    start = time.perf_counter()
    with paced_by(watcher):
        spans = commands.execute().wait()
    working_ms = (time.perf_counter() - start - watcher.paused_seconds) * 1e3
    assert watcher.paused_seconds > 0
    assert 0 < spans[0][1] <= spans[1][0] < spans[1][1] <= working_ms


def test_a_build_holds_up_nobody_whose_kernel_is_built(device, monkeypatch):
    built, new = (
        desc._plan(device.tuning)[0].kernel
        for desc in (pooling(8, 3), gv.ActivationReluDesc.create(InputTensor=(4,)))
    )
    builds, may_end = KernelBuilds(device.context), threading.Event()
    first = builds.built(built)
    monkeypatch.setattr(builds, "_build", lambda kernel: may_end.wait(60) and first)

    class Impatient(Pacer):
        def checkpoint(self, share, doing):
            raise Cancelled

    with paced_by(Impatient()):
        with pytest.raises(Cancelled):
            builds.built(new)
        assert builds.built(built) is first
    may_end.set()
