"""The benchmark's checks and arithmetic. Nothing here asserts a speed."""

import numpy as np
import pytest

import gradview as gv
from gradview.bench import runner
from gradview.bench.cases import Case, cases_matching
from gradview.bench.report import as_data, as_markdown
from gradview.bench.torch_peer import peer_for
from gradview.bench.workload import Workload


def shrunk(case):
    """The same case on a few small planes."""
    sizes = {
        name: tensor.replace(Sizes=(2, 15, *(size // 4 for size in tensor.Sizes[2:])))
        for name, tensor in case.desc.tensors.items()
    }
    return Case(case.family, case.label, case.desc.replace(**sizes))


def test_filter():
    assert len(cases_matching("ResampleGrad")) == 20
    assert [c.name for c in cases_matching("resample linear f16 360")] == [
        "Resample 8×32 360→540 linear f16"
    ]
    with pytest.raises(gv.InputError, match="no benchmark matches 'gemm'"):
        cases_matching("gemm")


@pytest.mark.parametrize("cell", [(0, 0, 0, 0), (1, 14, 31, 31)])
def test_one_wrong_cell_in_any_plane_is_caught(cell):
    desc = shrunk(cases_matching("ResampleGrad")[0]).desc
    workload = Workload(desc)
    outputs = gv.run(desc, workload.inputs, device="reference")
    assert workload.fault_in(outputs) is None
    outputs["OutputGradientTensor"][cell] += 0.01
    assert "OutputGradientTensor differs" in workload.fault_in(outputs)


def test_a_wrong_result_is_not_timed(device, monkeypatch):
    monkeypatch.setattr(runner, "_COPY_BYTES", 2**16)
    monkeypatch.setattr(runner, "median_ms", lambda launch, wait: (launch(), wait(), 2.0)[-1])
    monkeypatch.setattr(runner, "peer_for", lambda *_: None)
    bench, case = runner.Bench(device), shrunk(cases_matching("ResampleGrad")[0])
    right = bench.measure(case)
    assert right.share_of_copy == pytest.approx(30 * (64**2 + 32**2) * 4 / 2**17)
    monkeypatch.setattr(gv.Binding, "dispatch", lambda self: None)
    wrong = bench.measure(case)
    assert wrong.ms is None
    assert "WRONG" in as_markdown(bench, [right, wrong])
    assert as_data(bench, [right, wrong])["families"][0]["timed"] == 1


@pytest.mark.parametrize("case", cases_matching("16×64 f32"), ids=lambda case: case.name)
def test_pytorch_is_given_the_same_work(case):
    pytest.importorskip("torch")
    desc = shrunk(case).desc
    inputs = Workload(desc).inputs
    (ours,) = gv.run(desc, inputs, device="reference").values()
    theirs = peer_for("", is_gpu=False).call_for(desc, inputs)()
    np.testing.assert_allclose(theirs.numpy(), ours, atol=1e-5)
