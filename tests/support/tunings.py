"""Makes a device treat small tensors as large ones, so that the tuned kernels run on them."""

from dataclasses import replace

import numpy as np
import pytest

from gradview.core.sampling import random_inputs
from gradview.core.tuning import cpu_tuning, gpu_tuning
from support.operators import assert_agrees

# A CPU runs both, so it tests the barriers and local memory of a GPU's plans too.
TUNINGS = {"cpu": cpu_tuning(2, 2**15), "gpu": gpu_tuning(4, 48 * 2**10, 256)}


def specialise(monkeypatch, device, kind, **changes):
    if kind == "cpu" and device.is_gpu:
        pytest.skip("a GPU would set aside a CPU kernel's large stack for each of its threads")
    # On a CPU, local memory is ordinary memory.
    room = (device.tuning if device.is_gpu else TUNINGS[kind]).local_memory_bytes
    fields = {"specialise_from": 0, "local_memory_bytes": room} | changes
    monkeypatch.setattr(device, "tuning", replace(TUNINGS[kind], **fields))


def assert_tuned(desc, device, *kernels):
    """The plan has these kernels, and is right with and without NaN and infinities."""
    names = {kernel.name for kernel in device.compile(desc).kernels}
    assert names >= set(kernels), names
    for specials in (False, True):
        assert_agrees(desc, random_inputs(desc, np.random.default_rng(0), specials), device)
