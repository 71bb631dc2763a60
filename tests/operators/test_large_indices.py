"""Addresses and element counts past 2^31. Only the ends of each buffer cross to the host."""

import numpy as np
import pytest

import gradview as gv

pytestmark = pytest.mark.large
FAR = 2**31 + 64


def half(*sizes, strides=None):
    return gv.TensorDesc(DataType="FLOAT16", Sizes=sizes, Strides=strides)


@pytest.fixture
def roomy(device):
    if device.largest_buffer_in_bytes < 2 * FAR + 2**24 or device.memory_in_bytes < 6 * FAR:
        pytest.skip(f"{device.name} is too small")
    return device


def test_strides_that_reach_past_2_to_the_31(roomy):
    spread, near = half(2, 2, strides=(FAR, 1)), half(2, 2)
    far_buffer, near_buffer = roomy.allocate(spread), roomy.upload([1, -2, -3, 4], near)
    relu = gv.ActivationReluDesc(InputTensor=near, OutputTensor=spread)
    roomy.compile(relu).bind(InputTensor=near_buffer, OutputTensor=far_buffer).dispatch()
    assert far_buffer.read(half(2), offset=2 * FAR).tolist() == [0, 4]

    blend = gv.ResampleDesc(
        InputTensor=spread, OutputTensor=half(1, 2), InterpolationMode="LINEAR", Scales=(0.5, 1)
    )
    roomy.compile(blend).bind(InputTensor=far_buffer, OutputTensor=near_buffer).dispatch()
    assert near_buffer.read(half(2)).tolist() == [0.5, 2]


def test_relu_on_more_than_2_to_the_31_elements(roomy):
    tensor = half(FAR + 3)
    buffer, last = roomy.allocate(tensor), 2 * (FAR - 8)
    buffer.write([-1, 2] * 6, half(12), offset=last)
    relu = gv.ActivationReluDesc(InputTensor=tensor, OutputTensor=tensor)
    roomy.compile(relu).bind(InputTensor=buffer, OutputTensor=buffer).dispatch()
    assert buffer.read(half(12), offset=last).tolist() == [0, 2] * 5 + [0, 2]


@pytest.mark.parametrize("strides", [None, (0, 0, 0, 1)], ids=["tiled", "general"])
def test_resample_grad_into_more_than_2_to_the_31_elements(roomy, strides):
    if strides and not roomy.is_gpu:
        pytest.skip("2^31 work items of the general kernel take minutes on a CPU")
    planes, side = 2**11 + 1, 2**10
    incoming = half(1, planes, 1, 2, strides=strides)
    desc = gv.ResampleGradDesc(
        InputGradientTensor=incoming,
        OutputGradientTensor=half(1, planes, side, side),
        InterpolationMode="NEAREST_NEIGHBOR",
        Scales=(1, 1, 1, 1),
        InputPixelOffsets=(0, 0, 1 - side, 2 - side),
        OutputPixelOffsets=(0, 0, 0, 0),
    )
    dy = np.broadcast_to([5, 7], incoming.Sizes)
    dx = roomy.allocate(desc.OutputGradientTensor)
    bound = {"InputGradientTensor": roomy.upload(dy, incoming), "OutputGradientTensor": dx}
    roomy.compile(desc).bind(**bound).dispatch()
    assert dx.read(half(4), offset=dx.size_in_bytes - 8).tolist() == [0, 0, 5, 7]
