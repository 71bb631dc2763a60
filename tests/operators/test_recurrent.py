"""RNN, GRU and LSTM: answers worked by hand, the tolerance over many steps, and refusals."""

import numpy as np
import pytest

import gradview as gv
from gradview.core.sampling import random_inputs
from support.operators import assert_agrees, run_poisoned

every_network = pytest.mark.parametrize("operator", [gv.RnnDesc, gv.GruDesc, gv.LstmDesc])
OPTIONAL = "BiasTensor HiddenInitTensor CellMemInitTensor SequenceLengthsTensor PeepholeTensor"
IDENTITY = {"Type": "IDENTITY"}


def one_unit(operator, device, x, inputs, data_type="FLOAT32", **fields):
    """Runs `x[step][sequence]` with identity activations, so that the sums can be followed."""
    directions = 2 if fields.get("Direction") == "BIDIRECTIONAL" else 1
    absent = set(OPTIONAL.split()) & set(operator.model_fields) - set(inputs)
    fields.setdefault("ActivationDescs", [IDENTITY] * len(operator.usual_activations) * directions)
    desc = operator.of_sizes(*np.shape(x), 1, 1, **dict.fromkeys(absent), **fields)
    inputs = inputs | {"InputTensor": np.ravel(x)}
    outputs = run_poisoned(desc.with_data_type(data_type), inputs, device)
    return [np.squeeze(values).tolist() for values in outputs.values()]


@pytest.mark.parametrize(
    ("direction", "every", "last"),
    [("FORWARD", [3, 10, 25], 25), ("BACKWARD", [31, 14, 5], 31)],
)
def test_rnn_adds_both_biases_and_stores_each_state_at_its_own_time(
    direction, every, last, backend
):
    # h = x + 2h + 2 forwards: 1 + 2, 2 + 6 + 2, 3 + 20 + 2.
    inputs = {"WeightTensor": [1], "RecurrenceTensor": [2], "BiasTensor": [5, -3]}
    outputs = one_unit(gv.RnnDesc, backend, [[1], [2], [3]], inputs, Direction=direction)
    assert outputs == [every, last]


def test_each_direction_has_its_own_weights_state_and_activation(backend):
    inputs = {"WeightTensor": [1, 10], "RecurrenceTensor": [1, 1], "HiddenInitTensor": [-2, 5]}
    activations = [{"Type": "RELU"}, {"Type": "LINEAR", "Alpha": 2, "Beta": 1}]
    fields = {"Direction": "BIDIRECTIONAL", "ActivationDescs": activations}
    every, last = one_unit(gv.RnnDesc, backend, [[1], [2]], inputs, **fields)
    assert every == [[0, 2 * (10 + 51) + 1], [2, 2 * (20 + 5) + 1]]
    assert last == [2, 123]


def test_lengths_cut_each_sequence_short_in_both_directions(backend):
    x = [[1, 1, 1], [2, np.nan, 2], [np.nan, np.nan, 4]]
    inputs = {
        "WeightTensor": [1, 1],
        "RecurrenceTensor": [1, 1],
        "HiddenInitTensor": [10] * 6,
        "SequenceLengthsTensor": [2, 0, 2**32 - 1],
    }
    every, last = one_unit(gv.RnnDesc, backend, x, inputs, Direction="BIDIRECTIONAL")
    assert [step[0] for step in every] == [[11, 0, 11], [13, 0, 13], [0, 0, 17]]
    assert [step[1] for step in every] == [[13, 0, 17], [12, 0, 16], [0, 0, 14]]
    assert last == [[13, 0, 17], [13, 0, 17]]


def test_float16_keeps_its_state_in_float32(backend):
    # In FLOAT16, 2048 + 1 is 2048.
    inputs = {"WeightTensor": [1], "RecurrenceTensor": [1], "HiddenInitTensor": [2048]}
    assert one_unit(gv.RnnDesc, backend, [[1]] * 8, inputs, "FLOAT16")[1] == 2056


@pytest.mark.parametrize(
    ("linear_first", "candidate"), [(False, 3 + 1 + 2 * 0.5 * 4 + 6), (True, 3 + 1 + 0.5 * (8 + 6))]
)
def test_gru_gates_are_update_reset_candidate(linear_first, candidate, backend):
    inputs = {
        "WeightTensor": [0.25, 0.5, 3],
        "RecurrenceTensor": [0, 0, 2],
        "BiasTensor": [0, 0, 1, 0, 0, 6],
        "HiddenInitTensor": [4],
    }
    _, last = one_unit(gv.GruDesc, backend, [[1]], inputs, LinearBeforeReset=linear_first)
    assert last == 0.75 * candidate + 0.25 * 4


@pytest.mark.parametrize(
    ("extra", "fields", "cell", "output_gate"),
    [
        ({}, {}, 5 * 10 + 2 * -7, 3),
        ({}, {"CoupleInputForget": True}, (1 - 2) * 10 + 2 * -7, 3),
        ({}, {"ClipThreshold": 2.5}, 5 * 10 + 2 * -7, 3),
        ({}, {"ClipThreshold": 2.5, "UseClipThreshold": True}, 2.5 * 10 + 2 * -2.5, 2.5),
        ({"PeepholeTensor": [1, 2, 3]}, {}, 35 * 10 + 12 * -7, 3 + 2 * 266),
        ({"PeepholeTensor": [1, 2, 3]}, {"ClipThreshold": 8, "UseClipThreshold": True}, 24, 8),
    ],
)
def test_lstm_gates_are_input_output_forget_cell(extra, fields, cell, output_gate, backend):
    inputs = {"WeightTensor": [2, 3, 5, -7], "RecurrenceTensor": [0] * 4, "CellMemInitTensor": [10]}
    _, h, c = one_unit(gv.LstmDesc, backend, [[1]], inputs | extra, **fields)
    assert (h, c) == (output_gate * cell, cell)


@every_network
def test_more_units_than_work_items(operator, device):
    desc = operator.of_sizes(
        2, 1, 70, device.tuning.work_group_size + 3, SequenceLengthsTensor=None
    )
    assert_agrees(desc, random_inputs(desc, np.random.default_rng(0)), device)


@every_network
def test_the_tolerance_stays_small_over_many_steps(operator, device):
    desc = operator.of_sizes(300, 1, 4, 16, SequenceLengthsTensor=None)
    inputs = random_inputs(desc, np.random.default_rng(0))
    for comparison in gv.compare(desc, inputs, gv.run(desc, inputs, device=device)).values():
        assert comparison.passed
        # A memory that never forgets grows with the steps, and so does its error.
        assert (comparison.tolerance < 1e-3 * (1 + np.abs(comparison.expected))).all()


def test_a_chaotic_network_is_held_tightly_only_while_float32_can_follow_it(device):
    desc = gv.RnnDesc.of_sizes(300, 2, 8, 32, SequenceLengthsTensor=None)
    inputs = random_inputs(desc, np.random.default_rng(1))
    inputs["RecurrenceTensor"] *= 4
    every, last = gv.compare(desc, inputs, gv.run(desc, inputs, device=device)).values()
    assert every.passed
    assert last.passed
    assert every.tolerance[:3].max() < 0.01 < every.tolerance[-1].min()


@pytest.mark.parametrize("recurrence", [1, -1, 0.999])
def test_errors_that_repeat_at_every_step_stay_within_the_tolerance(recurrence, device):
    bare = {"BiasTensor": None, "HiddenInitTensor": None, "SequenceLengthsTensor": None}
    desc = gv.RnnDesc.of_sizes(2000, 1, 1, 1, ActivationDescs=[IDENTITY], **bare)
    x = 0.1 * np.sign(recurrence) ** np.arange(2000)
    inputs = {"InputTensor": x, "WeightTensor": [1], "RecurrenceTensor": [recurrence]}
    assert_agrees(desc, inputs, device)


@pytest.mark.parametrize("operator", [gv.GruDesc, gv.LstmDesc])
@pytest.mark.parametrize("data_type", ["FLOAT32", "FLOAT16"])
def test_swapped_gates_fail_even_at_the_end_of_a_long_sequence(operator, data_type):
    desc = operator.of_sizes(100, 1, 4, 8, SequenceLengthsTensor=None).with_data_type(data_type)
    inputs = random_inputs(desc, np.random.default_rng(0))
    rows = np.r_[8:16, 0:8, 16 : 8 * operator.gates]
    swapped = inputs | {"RecurrenceTensor": inputs["RecurrenceTensor"][:, :, rows]}
    results = gv.compare(desc, inputs, gv.run(desc, swapped, device="reference"))
    assert results["OutputSingleTensor"].wrong_cells == 8


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"InputTensor": (2, 3, 4)}, "takes rank 4"),
        ({"InputTensor": (2, 2, 3, 4)}, "InputTensor.Sizes.*1×2×3×4"),
        ({"WeightTensor": (1, 1, 15, 4)}, "WeightTensor.Sizes.*1×1×20×4.*4 × units"),
        ({"RecurrenceTensor": (1, 2, 20, 5)}, "RecurrenceTensor.Sizes.*1×1×20×5"),
        ({"BiasTensor": (1, 1, 1, 20)}, "BiasTensor.Sizes.*1×1×1×40"),
        ({"CellMemInitTensor": (1, 1, 1, 5)}, "CellMemInitTensor.Sizes.*1×1×3×5"),
        ({"PeepholeTensor": (1, 1, 1, 20)}, "PeepholeTensor.Sizes.*1×1×1×15"),
        ({"SequenceLengthsTensor": (1, 1, 1, 3)}, "takes UINT32"),
        ({"OutputSequenceTensor": (1, 2, 3, 5)}, "OutputSequenceTensor.Sizes.*2×1×3×5"),
        ({"ActivationDescs": []}, "needs 3 activations, got 0"),
        ({"ActivationDescs": [IDENTITY] * 3, "Direction": "BIDIRECTIONAL"}, "needs 6"),
        ({"ActivationDescs": [{"Type": "CLIP", "Min": 0, "Max": 1}] * 3}, "fuses only into"),
        ({"ActivationDescCount": 2}, "ActivationDescCount"),
        ({"ClipThreshold": -1, "UseClipThreshold": True}, "ClipThreshold.*at least 0"),
        ({"ClipThreshold": "nan", "UseClipThreshold": True}, "ClipThreshold.*at least 0"),
        (
            {f"Output{name}Tensor": None for name in ("Sequence", "Single", "CellSingle")},
            "at least one output",
        ),
    ],
)
def test_refusals(fields, message):
    with pytest.raises(gv.DescriptorError, match=message):
        gv.LstmDesc.of_sizes(2, 3, 4, 5, **fields)
