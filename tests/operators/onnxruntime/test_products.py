"""The CONVOLUTION and GEMM references against onnxruntime."""

import numpy as np
import pytest

import gradview as gv
from gradview.core.sampling import random_inputs
from support.onnx_oracle import assert_reference_matches, run_onnx
from support.operators import with_random_strides


def draw_case(operator, seed):
    rng = np.random.default_rng(seed)
    desc = with_random_strides(operator.draw(rng), rng)
    inputs = random_inputs(desc, rng, specials=seed % 4 == 3)
    # Whole numbers add up exactly in any order, and a power of two keeps that so at the extremes.
    inputs = {name: values.round() for name, values in inputs.items()}
    if seed % 4 == 2:
        first, second, *_ = inputs.values()
        first *= 2.0**100
        second *= 2.0**-100
    return desc, inputs


def activated(activation, y):
    if activation is None:
        return [y]
    node = {"ACTIVATION_RELU": "Relu", "ELEMENT_WISE_CLIP": "Clip"}[activation.Type]
    return run_onnx(node, [y, *map(np.float32, activation.parameters.values())])


def onnx_convolution(desc, x, w, bias=None):
    if desc.Mode == "CONVOLUTION":
        w = np.flip(w, tuple(range(2, w.ndim)))
    common = {"strides": desc.Strides, "dilations": desc.Dilations, "group": desc.GroupCount}
    if desc.Direction == "FORWARD":
        (y,) = run_onnx("Conv", [x, w], pads=desc.StartPadding + desc.EndPadding, **common)
    else:
        # ONNX limits output_padding to less than a stride. Cutting less off the end is the same.
        (y,) = run_onnx("ConvTranspose", [x, w], **common)
        ends = np.add(desc.StartPadding, desc.OutputTensor.Sizes[2:])
        y = y[..., *map(slice, desc.StartPadding, ends)]
    y = np.pad(y, [(0, missing) for missing in np.subtract(desc.OutputTensor.Sizes, y.shape)])
    return y if bias is None else run_onnx("Add", [y, bias])[0]


@pytest.mark.parametrize("seed", range(60))
def test_convolution(seed):
    desc, inputs = draw_case(gv.ConvolutionDesc, seed)
    y = onnx_convolution(desc, *inputs.values())
    assert_reference_matches(desc, inputs, activated(desc.FusedActivation, y))


def test_backward_padding_is_that_of_conv_transpose():
    desc = gv.ConvolutionDesc.samples()[2].desc.replace(
        StartPadding=(1, 0),
        EndPadding=(2, 1),
        OutputPadding=(1, 0),
        OutputTensor=gv.TensorDesc.packed((1, 1, 5, 6)),
    )
    inputs = random_inputs(desc, np.random.default_rng(0))
    attributes = {"strides": (2, 2), "pads": (1, 0, 2, 1), "output_padding": (1, 0)}
    theirs = run_onnx("ConvTranspose", list(inputs.values()), **attributes)
    assert_reference_matches(desc, inputs, theirs)


@pytest.mark.parametrize("seed", range(32))
def test_gemm(seed):
    desc, inputs = draw_case(gv.GemmDesc, seed)
    attributes = {
        "transA": int(desc.TransA == "TRANSPOSE"),
        "transB": int(desc.TransB == "TRANSPOSE"),
        "alpha": desc.Alpha,
        "beta": desc.Beta,
    }
    y = [
        run_onnx("Gemm", [matrices[batch] for matrices in inputs.values()], **attributes)
        for batch in np.ndindex(desc.OutputTensor.Sizes[:-2])
    ]
    assert_reference_matches(desc, inputs, activated(desc.FusedActivation, np.array(y)))
