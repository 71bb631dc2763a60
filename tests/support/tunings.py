"""Makes a device treat small tensors as large ones, so that the tuned kernels run on them."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from gradview.core.launch import MATRIX_UNITS_FILE, Part
from gradview.core.sampling import random_inputs
from gradview.core.tuning import MATRIX_TILES, cpu_tuning, gpu_tuning
from gradview.planning import source
from gradview.runtime.matrix_units import has_matrix_units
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


def with_matrix_units(monkeypatch, device, tiles=MATRIX_TILES, text=None):
    """A GPU's own, or on Intel's CPU runtime a stand-in for the vendor's instructions."""
    if not has_matrix_units(device._handle) and text is None:
        if device.is_gpu or "cl_intel_required_subgroup_size" not in device._handle.extensions:
            pytest.skip("this device has neither matrix units nor what their stand-in needs")
        text = (Path(__file__).parent / "matrix_units.cl").read_text()
    if text is not None:
        read = source._read
        monkeypatch.setattr(
            source,
            "_read",
            lambda file: Part(file, text) if file == MATRIX_UNITS_FILE else read(file),
        )
    specialise(monkeypatch, device, "gpu", matrix_tiles=tiles)


def insist_on(monkeypatch, *kernels, pick=0):
    """GEMM and convolution take a way with all these kernels, however slow. `pick` says which."""

    def chosen(ways):
        plans = (way.launches() for way in sorted(ways, key=lambda way: way.cycles))
        fitting = [p for p in plans if {launch.kernel.name for launch in p} >= set(kernels)]
        return fitting[pick % len(fitting)] if fitting else []

    for operator in ("matrix", "convolution"):
        monkeypatch.setattr(f"gradview.operators.{operator}.plan.quickest", chosen)


def assert_tuned(desc, device, *kernels):
    """The plan has these kernels, and is right with and without NaN and infinities."""
    names = {kernel.name for kernel in device.compile(desc).kernels}
    assert names >= set(kernels), names
    for specials in (False, True):
        assert_agrees(desc, random_inputs(desc, np.random.default_rng(0), specials), device)
