"""Oclgrind as a device of the engine."""

import os
import subprocess
import sys

import pytest

from gradview.validate.kernel import deep

COMPARING = """
import numpy as np
import gradview as gv

cells, flags = gv.TensorDesc.packed((32,)), gv.TensorDesc.packed((32,), gv.TensorDataType.UINT8)
desc = gv.ElementWiseLogicalLessThanDesc(ATensor=cells, BTensor=cells, OutputTensor=flags)
inputs = {"ATensor": np.arange(32.0), "BTensor": np.full(32, 5.0)}
print(*gv.run(desc, inputs, device=gv.open_device("oclgrind"))["OutputTensor"])
"""


def test_a_true_comparison_is_one():
    if problem := deep.deep_check_problem():
        pytest.skip(problem)
    # Drivers are listed once in a process, so the simulator needs one of its own.
    printed = subprocess.check_output(
        [sys.executable, "-c", COMPARING], env=os.environ | deep._environment(), text=True
    )
    assert printed.split() == ["1"] * 5 + ["0"] * 27
