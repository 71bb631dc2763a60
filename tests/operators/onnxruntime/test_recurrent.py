"""The RNN, GRU and LSTM references against onnxruntime."""

import numpy as np
import pytest

import gradview as gv
from gradview.core.sampling import random_inputs
from support.onnx_oracle import assert_reference_matches, run_onnx
from support.operators import with_random_strides

# ONNX's inputs in order, and how many leading axes of size 1 DirectML adds to each.
INPUTS = {
    "InputTensor": 1,
    "WeightTensor": 1,
    "RecurrenceTensor": 1,
    "BiasTensor": 2,
    "SequenceLengthsTensor": 3,
    "HiddenInitTensor": 1,
    "CellMemInitTensor": 1,
    "PeepholeTensor": 2,
}
OUTPUTS = ["OutputSequenceTensor", "OutputSingleTensor", "OutputCellSingleTensor"]
ACTIVATIONS = {"IDENTITY": "Affine", "LINEAR": "Affine", "LEAKY_RELU": "LeakyRelu"}


def attributes_of(desc):
    kinds = [each.Type.removeprefix("ACTIVATION_") for each in desc.ActivationDescs]
    names = [ACTIVATIONS.get(kind, kind.title()) for kind in kinds]
    # Alphas and betas are listed only for the activations that take them.
    pairs = list(zip(names, desc.ActivationDescs, strict=True))
    attributes = {
        "hidden_size": desc.RecurrenceTensor.Sizes[3],
        "direction": desc.Direction.lower().replace("backward", "reverse"),
        "activations": names,
        "activation_alpha": [a.Alpha or 1.0 for n, a in pairs if a.Alpha or n == "Affine"],
        "activation_beta": [a.Beta or 0.0 for n, a in pairs if n == "Affine"],
        "linear_before_reset": int(getattr(desc, "LinearBeforeReset", False)),
        "input_forget": int(getattr(desc, "CoupleInputForget", False)),
        "clip": getattr(desc, "UseClipThreshold", False) and desc.ClipThreshold,
    }
    return {name: value for name, value in attributes.items() if value}


@pytest.mark.parametrize("operator", [gv.RnnDesc, gv.GruDesc, gv.LstmDesc])
def test_random_networks(operator):
    for seed in range(60):
        rng = np.random.default_rng(seed)
        desc = with_random_strides(operator.draw(rng), rng)
        inputs = random_inputs(desc, rng)
        arrays = [
            inputs[name][(0,) * padding] if name in inputs else None
            for name, padding in INPUTS.items()
            if name in operator.model_fields
        ]
        arrays[4] = None if arrays[4] is None else arrays[4].astype(np.int32)
        names = [name for name in OUTPUTS if name in operator.model_fields]
        results = run_onnx(desc.operator_type, arrays, len(names), **attributes_of(desc))
        theirs = dict(zip(names, results, strict=True))
        assert_reference_matches(desc, inputs, [theirs[name] for name in desc.outputs])
