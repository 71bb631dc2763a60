"""Inputs, layouts and checks that work for any operator."""

import contextlib

import numpy as np
from hypothesis import strategies as st

import gradview as gv

OPERATORS = list(gv.operator_types().values())
rngs = st.integers(0, 2**32 - 1).map(np.random.default_rng)


def name_of(operator):
    return operator.operator_type


def draw_in_type(operator, data_type, rng):
    """Some settings take only some types, so this draws until one fits."""
    for _ in range(200):
        desc = operator.draw(rng)
        with contextlib.suppress(gv.DescriptorError):
            return desc.with_data_type(data_type)
    raise AssertionError(f"no drawn {operator.operator_type} takes {data_type}")


def with_random_strides(desc, rng):
    """Axes in any order and with gaps; inputs may broadcast too."""
    changes = {}
    for name, tensor in desc.tensors.items():
        strides, step = [0] * tensor.rank, int(rng.integers(1, 3))
        for axis in rng.permutation(tensor.rank):
            if name in desc.outputs or rng.random() > 0.15:
                strides[axis] = step
                step = step * tensor.Sizes[axis] + int(rng.integers(0, 3))
        changes[name] = tensor.replace(Strides=strides)
    return desc.with_tensors(changes)


def run_poisoned(desc, inputs, device):
    """Like gv.run, but on outputs full of 0x7B bytes, so that an unwritten cell shows."""
    buffers = {name: device.upload(inputs[name], tensor) for name, tensor in desc.inputs.items()}
    for name, tensor in desc.outputs.items():
        buffers[name] = device.upload(np.full(tensor.size_in_bytes, 0x7B, np.uint8))
    device.compile(desc).bind(**buffers).dispatch()
    return {name: buffers[name].read(tensor) for name, tensor in desc.outputs.items()}


def assert_agrees(desc, inputs, device):
    for name, comparison in gv.compare(desc, inputs, run_poisoned(desc, inputs, device)).items():
        assert comparison.passed, f"{name} {comparison}\n{desc!r}"


def line_desc(n, m, scale, a=0.5, b=-0.5, mode="LINEAR", operator=gv.ResampleGradDesc, **fields):
    """A resampling descriptor of rank 1."""
    return operator.between(
        (n,),
        (m,),
        InterpolationMode=mode,
        Scales=[scale],
        InputPixelOffsets=[a],
        OutputPixelOffsets=[b],
        **fields,
    )
