"""Whether a GPU has matrix units that we can reach, and whether they give the right sums."""

import numpy as np
import pyopencl as cl

from gradview.core.errors import DeviceError
from gradview.core.operator import operator_named
from gradview.core.sampling import random_inputs
from gradview.core.tensor import TensorDesc
from gradview.reference.comparison import compare
from gradview.runtime.device import Device

_FIRST_NVIDIA_GENERATION = 8
# They fill no tile. A lies along its terms and B across them, so both kinds of load are tried.
_TRIAL_SIZES = (1, 1, 72, 200), (1, 1, 200, 136)


def has_matrix_units(device: cl.Device) -> bool:
    if "cl_nv_device_attribute_query" not in device.extensions:
        return False
    return bool(device.compute_capability_major_nv >= _FIRST_NVIDIA_GENERATION)


def passes_trial(device: Device) -> bool:
    """For a device that is tuned to take every FLOAT16 product to its matrix units."""
    a, b = (TensorDesc.packed(sizes, "FLOAT16") for sizes in _TRIAL_SIZES)
    desc = operator_named("GEMM").create(ATensor=a, BTensor=b)
    inputs = random_inputs(desc, np.random.default_rng(0))
    try:
        buffers = {name: device.upload(inputs[name], t) for name, t in desc.inputs.items()}
        result = device.allocate(y := desc.outputs["OutputTensor"])
        device.compile(desc).bind(**buffers, OutputTensor=result).enqueue()
        return all(compare(desc, inputs, {"OutputTensor": result.read(y)}).values())
    except DeviceError:
        return False
