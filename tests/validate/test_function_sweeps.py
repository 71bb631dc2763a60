"""`gv.sweep` and `gv.sweep_cases`."""

import numpy as np
import pytest

import gradview as gv
from support.operators import OPERATORS, name_of

SOFTMAX = gv.ActivationSoftmaxDesc.create(InputTensor=(3, 5))
RELU_GRAD = gv.ActivationReluGradDesc.create(InputTensor=(5,), InputGradientTensor=(5,))
X = np.zeros((1, 2, 6, 7), np.float32)
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def softmax(desc, inputs, columns=None):
    x = inputs["InputTensor"]
    x -= x.max(-1, keepdims=True)  # in place, which must do no harm
    return {"OutputTensor": np.exp(x) / np.exp(x[..., :columns]).sum(-1, keepdims=True)}


def by_reference(desc, inputs):
    return gv.run(desc, inputs, device="reference")


def recorded(desc, function=by_reference, **options):
    seen = []
    report = gv.sweep(
        lambda d, inputs: seen.append((d, inputs)) or function(d, inputs), desc, **options
    )
    return report, seen[1:]


def test_every_axis_crosses_every_block_with_a_ragged_tail():
    report, seen = recorded(SOFTMAX, softmax)
    assert report.status == "right"
    for axis in range(2):
        sizes = {desc.InputTensor.Sizes[axis] for desc, _ in seen}
        assert 1 in sizes
        assert all(any(n < size < n + 16 for size in sizes) for n in (32, 64, 256, 1024, 4096))
    assert "Sizes of InputTensor: (1 to 4,099) × (1 to 4,099)." in report.text
    is_finite = [np.isfinite(inputs["InputTensor"]).all() for _, inputs in seen]
    assert is_finite == sorted(is_finite, reverse=True) != [True] * len(seen)


def test_a_softmax_that_sums_only_256_columns():
    report = gv.sweep(lambda desc, inputs: softmax(desc, inputs, 256), SOFTMAX)
    assert (report.status, report.mistakes) == ("wrong", ["short-sum"])
    assert report.failure.desc.InputTensor.Sizes == (1, 257)
    assert "the first 256 of 257 terms" in report.text
    assert not gv.check(report.failure.case, softmax(None, {**report.failure.inputs}, 256))


def test_each_distinct_failure_is_reported_and_printed_whole():
    def backward(desc, inputs):
        x, dy = inputs.values()
        dx = (x >= 0) * dy
        dx[1000:] = 1
        return dx

    report = gv.sweep(backward, RELU_GRAD)
    assert [
        (each.desc.InputTensor.Sizes, each.report.mistakes) for each in report.failures[:2]
    ] == [
        ((1,), ["greater-or-equal"]),
        ((1001,), []),
    ]
    assert "InputTensor: [0]" in report.text
    assert "OutputGradientTensor, right: [0]" in report.text


def test_a_difference_in_nan_hides_no_bug():
    def backward(desc, inputs):
        x, dy = inputs.values()
        return (x > 0) * dy * (1 + (len(x) > 40))

    report = gv.sweep(backward, RELU_GRAD)
    assert [each.report.mistakes for each in report.failures] == [[], ["mask-multiplied"]]
    assert len(gv.sweep(backward, RELU_GRAD, specials=False).failures) == 1
    assert gv.sweep(backward, RELU_GRAD, specials=False, longest=40)


def test_a_shrunk_case_still_tells_the_cause():
    case = gv.torch_case("interpolate", X, size=(9, 10), mode="bilinear")

    def aligned(desc, inputs):
        sizes = desc.OutputTensor.Sizes[2:]
        return gv.torch_case(
            "interpolate", inputs["InputTensor"], sizes, mode="bilinear", align_corners=True
        ).expected

    report = gv.sweep(aligned, case, longest=12, specials=False)
    assert report.failure.report.mistakes == ["convention:align-corners"]
    assert report.failure.desc.InputTensor.element_count <= 3
    assert "InputPixelOffsets: 0, 0, 0.5, 0.5" in report.text


def test_what_is_read_varies_unless_it_is_fixed():
    desc = gv.ActivationLinearDesc.create(InputTensor=(2, 3), Alpha=2, Beta=0)

    def scaled(desc, inputs):
        return np.float32(desc.Alpha) * inputs["InputTensor"]

    report, seen = recorded(desc, scaled, longest=9)
    assert report
    assert len({d.Alpha for d, _ in seen}) > 1
    assert "never reads: Beta (0)" in report.text
    assert gv.sweep(scaled, desc, vary="Beta", longest=9).mistakes == ["ignored-field"]
    _, seen = recorded(desc, scaled, fix=["Alpha", "InputTensor.Sizes[0]"], longest=70)
    assert {(d.Alpha, d.InputTensor.Sizes[0]) for d, _ in seen} == {(2, 2)}
    assert max(d.InputTensor.Sizes[1] for d, _ in seen) == 67
    _, seen = recorded(desc, scaled, fix="sizes")
    assert {d.InputTensor.Sizes for d, _ in seen} == {(2, 3)}
    with pytest.raises(gv.InputError, match="did you mean Alpha"):
        gv.sweep(scaled, desc, fix="alpha")


def test_raising_declining_and_returning_nonsense():
    def fragile(desc, inputs):
        return softmax(desc, {"InputTensor": inputs["InputTensor"].squeeze()[:, :]})

    def choosy(desc, inputs):
        if desc.InputTensor.Sizes[1] % 2 == 0:
            raise NotImplementedError("only odd widths")
        return softmax(desc, inputs)

    def never(desc, inputs):
        raise NotImplementedError

    report = gv.sweep(fragile, SOFTMAX, longest=9)
    assert report.mistakes == ["crash"]
    assert "IndexError at test_function_sweeps.py" in report.text
    report = gv.sweep(choosy, SOFTMAX, longest=9)
    assert report
    assert "only odd widths" in report.text
    assert gv.sweep(never, SOFTMAX, longest=9).status == "undecided"
    assert gv.sweep(lambda desc, inputs: None, SOFTMAX, longest=9).mistakes == ["bad-output"]


@pytest.mark.parametrize("case", gv.sweep_cases(SOFTMAX, fix="sizes"), ids=repr)
def test_the_cases_parametrise_a_test(case):
    gv.assert_right(case, softmax(case.desc, {"InputTensor": case.inputs["InputTensor"].copy()}))


# A sweep edits fields, so of the point-wise operators one for each set of fields will do.
UNLIKE = {
    (*op.model_fields, *op.own_types, op.data_types[0]) if hasattr(op, "expression") else op: op
    for op in OPERATORS
}


@pytest.mark.slow
@pytest.mark.parametrize("operator", UNLIKE.values(), ids=name_of)
def test_every_operator_can_be_swept(operator):
    desc = operator.samples()[0 if hasattr(operator, "expression") else -1].desc
    report, seen = recorded(desc, longest=9)
    assert report, report.text
    assert report.descriptors > 5
    assert {each.data_type for each, _ in seen} == {desc.data_type}
    if f"{operator.operator_type}1" in gv.operator_types() and not hasattr(operator, "expression"):
        return  # shrinking is slow, and its successor has the same fields and more
    wrong = gv.sweep(
        lambda d, x: {n: y + 1 + np.zeros_like(y) for n, y in by_reference(d, x).items()},
        desc,
        longest=3,
        specials=False,
    )
    assert wrong.status == "wrong"


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["bilinear", "nearest", "conv2d", "max_pool2d", "layer_norm", "matmul"]
)
def test_pytorch_passes_a_sweep(torch, name):
    functional, w = torch.nn.functional, np.zeros((3, 2, 3, 3), np.float32)
    case, call = {
        "bilinear": (
            gv.torch_case("interpolate", X, (9, 10), mode="bilinear", align_corners=True),
            lambda d, x: functional.interpolate(
                x, d.OutputTensor.Sizes[2:], mode="bilinear", align_corners=True
            ),
        ),
        "nearest": (
            gv.torch_case("interpolate", X, (9, 10)),
            lambda d, x: functional.interpolate(x, d.OutputTensor.Sizes[2:]),
        ),
        "conv2d": (
            gv.torch_case("conv2d", X, w, padding=1),
            lambda d, x, w: functional.conv2d(
                x, w, None, d.Strides, d.StartPadding, d.Dilations, d.GroupCount
            ),
        ),
        "max_pool2d": (
            gv.torch_case("max_pool2d", X, 3, 2, 1),
            lambda d, x: functional.max_pool2d(x, d.WindowSize, d.Strides, d.StartPadding),
        ),
        "layer_norm": (
            gv.torch_case("layer_norm", X, 7),
            lambda d, x: functional.layer_norm(x, x.shape[-1:]),
        ),
        "matmul": (gv.torch_case("matmul", X[0], X[0].mT), lambda d, a, b: a @ b),
    }[name]
    report = gv.sweep(lambda desc, inputs: call(desc, *map(torch.tensor, inputs.values())), case)
    assert report, report.text
    assert all(sizes[-1] > 4096 for sizes in next(iter(report.tried.sizes.values())))


def test_faults_in_a_later_tile_and_in_whole_blocks():
    def product(desc, inputs):
        y = inputs["ATensor"] @ inputs["BTensor"]
        y[128:, 128:] = 0
        return y

    def vectorised(desc, inputs):
        width = desc.InputTensor.Sizes[1]
        return softmax(desc, inputs, width - 4 * (width % 128 == 0))

    assert not gv.sweep(product, gv.GemmDesc.of_sizes(4, 10, 3), longest=300, specials=False)
    assert not gv.sweep(vectorised, SOFTMAX, specials=False)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["linear", "layer_norm", "batch_norm", "depthwise", "global pooling", "same"]
)
def test_what_a_layer_takes_for_granted_stays_true(torch, name):
    functional, ones = torch.nn.functional, np.ones
    case, call = {
        "linear": (
            gv.torch_case("linear", ones((4, 9)), ones((3, 9)), ones(3)),
            lambda x, w, c: functional.linear(x, w, c[0]),
        ),
        "layer_norm": (
            gv.torch_case("layer_norm", X[0, 0], 7, ones(7), ones(7)),
            lambda x, w, b: functional.layer_norm(x, x.shape[1:], w[0], b[0]),
        ),
        "batch_norm": (
            gv.torch_case("batch_norm", X, *[ones(2)] * 4),
            lambda x, *rest: functional.batch_norm(x, *(each.flatten() for each in rest)),
        ),
        "depthwise": (
            gv.torch_case("conv2d", X, ones((2, 1, 3, 3)), groups=2),
            lambda x, w: functional.conv2d(x, w, groups=x.shape[1]),
        ),
        "global pooling": (gv.torch_case("adaptive_avg_pool2d", X, 1), lambda x: x.mean((2, 3))),
        "same": (
            gv.torch_case("conv2d", X, ones((3, 2, 3, 3)), padding="same"),
            lambda x, w: functional.conv2d(x, w, padding="same"),
        ),
    }[name]
    report = gv.sweep(
        lambda desc, inputs: call(*map(torch.tensor, inputs.values())), case, longest=40
    )
    assert report, report.text
    assert all(sizes[-1] > 32 for sizes in next(iter(report.tried.sizes.values())))
