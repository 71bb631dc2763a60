"""A bad descriptor is refused with the field, the rule and the values."""
# ruff: noqa: E501 (one case a line)

import pickle

import numpy as np
import pytest

import gradview as gv
from support.operators import line_desc

GRAD = gv.ResampleGradDesc.samples()[0].desc
RELU_GRAD = gv.ActivationReluGradDesc.samples()[0].desc
UPSAMPLE = gv.Upsample2dDesc.samples()[0].desc


def tensor(*sizes, **fields):
    return {"DataType": "FLOAT32", "Sizes": sizes} | fields


@pytest.mark.parametrize(
    ("desc", "changes", "message"),
    [
        (GRAD, {"Scales": [1, 1, 0, 1]}, "Scales[2]: must be positive and finite as a float32, got 0"),
        (GRAD, {"Scales": [1, 1, 1, -0.3]}, "Scales[3]: must be positive and finite as a float32, got -0.3"),
        (GRAD, {"Scales": [np.nan, 1, 1, 1]}, "Scales[0]: must be positive and finite"),
        (GRAD, {"Scales": [np.inf, 1, 1, 1]}, "Scales[0]: must be positive and finite"),
        (GRAD, {"Scales": [1e-60, 1, 1, 1]}, "Scales[0]: must be positive and finite as a float32"),
        (GRAD, {"Scales": [1e60, 1, 1, 1]}, "Scales[0]: must fit a float32, got 1e+60"),
        (GRAD, {"Scales": ["2", 1, 1, 1]}, "Scales[0]: must be a number, got '2'"),
        (GRAD, {"Scales": 2}, "Scales: must be a list, got 2"),
        (GRAD, {"Scales": [1, 1]}, "Scales: needs one value per axis (4), got 2"),
        (GRAD, {"InputPixelOffsets": [0, 0, 0, np.inf]}, "InputPixelOffsets[3]: must be finite"),
        (GRAD, {"DimensionCount": 3}, "DimensionCount: is 3, but Scales has 4 values"),
        (GRAD, {"InterpolationMode": "CUBIC"}, "InterpolationMode: must be 'NEAREST_NEIGHBOR' or 'LINEAR', got 'CUBIC'"),
        (GRAD, {"Scale": [1] * 4}, "Scale: is not a field here (did you mean Scales?)"),
        (GRAD, {"OutputGradientTensor": tensor(2, 2)}, "OutputGradientTensor.Sizes: must have rank 4 like InputGradientTensor, got rank 2"),
        (GRAD, {"InputGradientTensor": tensor(1, 1, 1, 1, 3)}, "RESAMPLE_GRAD takes rank 1 to 4, got rank 5"),
        (GRAD, {"InputGradientTensor": tensor(1, 1, 0, 3)}, "InputGradientTensor.Sizes[2]: must be at least 1, got 0"),
        (GRAD, {"InputGradientTensor": tensor(1, 1, 1.5, 3)}, "Sizes[2]: must be a whole number, got 1.5"),
        (GRAD, {"InputGradientTensor": tensor(1, 1, 2**16, 2**16)}, "at most 4,294,967,295 elements"),
        (GRAD, {"InputGradientTensor": tensor(1, 1, 1, 2**25)}, "Sizes[3]: a resampled axis has at most 16,777,216 cells"),
        (GRAD, {"InputGradientTensor": tensor(1, 1, 1, 3, DataType="INT32")}, "takes FLOAT32 or FLOAT16, got INT32"),
        (GRAD, {"InputGradientTensor": tensor(1, 1, 1, 3, DataType="FLOAT16")}, "OutputGradientTensor.DataType: must be FLOAT16 like InputGradientTensor, got FLOAT32"),
        (GRAD, {"InputGradientTensor": tensor(1, 1, 1, 3, Strides=[1])}, "Strides: needs one value per axis (4), got 1"),
        (GRAD, {"InputGradientTensor": tensor(1, 1, 1, 3, Strides=[1, 1, 1, -1])}, "Strides[3]: must be at least 0, got -1"),
        (GRAD, {"InputGradientTensor": tensor(1, 1, 1, 3, TotalTensorSizeInBytes=8)}, "need 12, got 8"),
        (GRAD, {"OutputGradientTensor": tensor(1, 1, 2, 2, Strides=[0, 0, 0, 1])}, "OutputGradientTensor.Strides: every cell of an output needs its own address"),
        (GRAD, {"OutputGradientTensor": tensor(1, 1, 2, 2, Strides=[0, 0, 1, 1])}, "strides [0, 0, 1, 1] overlap"),
        (RELU_GRAD, {"InputGradientTensor": tensor(5, 3)}, "InputGradientTensor.Sizes: must be 3×5 like InputTensor, got 5×3"),
        (RELU_GRAD, {"InputTensor": tensor(*[1] * 9)}, "InputTensor.Sizes: rank must be 1 to 8, got 9"),
        (RELU_GRAD, {"InputTensor": tensor()}, "rank must be 1 to 8, got 0"),
        (UPSAMPLE, {"OutputTensor": tensor(1, 2, 4, 4)}, "must start with 1×1, got 1×2"),
        (UPSAMPLE, {"ScaleSize": {"Width": 0, "Height": 1}}, "ScaleSize.Width: must be at least 1"),
    ],
)  # fmt: skip
def test_bad_descriptor(desc, changes, message):
    with pytest.raises(gv.DescriptorError) as caught:
        desc.replace(**changes)
    assert message in str(caught.value)


def test_a_missing_field_is_named():
    with pytest.raises(gv.DescriptorError, match=r"^OutputTensor: is required$"):
        gv.ActivationReluDesc(InputTensor=tensor(1))


def test_errors_cross_process_boundaries():
    error = pickle.loads(pickle.dumps(gv.DescriptorError("Scales", "is wrong")))
    assert (error.field, error.rule) == ("Scales", "is wrong")


def test_interleaved_strides_that_do_not_overlap_are_allowed(backend):
    desc = gv.ActivationReluDesc(
        InputTensor=tensor(2, 3), OutputTensor=tensor(2, 3, Strides=[3, 2])
    )
    x = np.arange(6).reshape(2, 3)
    assert gv.run(desc, {"InputTensor": x}, device=backend)["OutputTensor"].tolist() == x.tolist()


def test_a_copy_that_skipped_validation_is_refused_at_compile(backend):
    with pytest.raises(gv.DescriptorError, match=r"Scales\[0\]"):
        backend.compile(line_desc(2, 4, 2).model_copy(update={"Scales": (0.0,)}))


def test_more_than_the_device_can_hold(backend):
    huge = tensor(2**20, Strides=[2**32 - 1])
    desc = gv.ActivationReluDesc(InputTensor=huge, OutputTensor=tensor(2**20))
    with pytest.raises(gv.DescriptorError, match=r"InputTensor: needs .* GiB, but a buffer on"):
        backend.compile(desc)
    with pytest.raises(gv.DescriptorError, match="holds at most"):
        backend.allocate(2**50)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: gv.relu([]), "InputTensor.Sizes[0]: must be at least 1"),
        (lambda: gv.relu(3.0), "rank must be 1 to 8, got 0"),
        (lambda: gv.relu([1j]), "needs real numbers, got an array of complex128"),
        (lambda: gv.relu([[1], [2, 3]]), "the rows of the array differ in length"),
        (lambda: gv.relu_grad([1, 2], [1]), "InputGradientTensor.Sizes: must be 2 like InputTensor"),
        (lambda: gv.resample([1, 2], 4), "sizes: must list the sizes of the last 1 to 1 axes"),
        (lambda: gv.resample([1, 2], [4], mode="cubic"), "mode: must be one of linear, nearest"),
        (lambda: gv.upsample_2d([1, 2], 2, 2), "UPSAMPLE_2D takes rank 4 to 5, got rank 1"),
        (lambda: gv.run(GRAD, {"InputGradientTensor": [1, 2]}, device="reference"), "is described as 1×1×1×3, but the array is 2"),
        (lambda: gv.run(GRAD, [1, 2, 3], device="reference"), 'tensors go by name, as in {"InputGradientTensor": ...}'),
        (lambda: gv.run(GRAD, {}, device="reference"), "InputGradientTensor: RESAMPLE_GRAD needs it"),
    ],
)  # fmt: skip
def test_bad_call(call, message):
    with pytest.raises(gv.InputError) as caught:
        call()
    assert message in str(caught.value)
