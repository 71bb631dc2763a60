"""What the Backprop page writes about a cell must add up to what the device computed."""

import numpy as np
import pytest

import gradview as gv
from gradview import network as nn
from gradview.backprop.code import as_script
from gradview.backprop.nudge import Switch, finite_difference, nudge
from gradview.backprop.paths import PathTracer
from gradview.backprop.presets import PRESETS
from gradview.backprop.run import BackpropRun, Cell, Chain

EVERY_LAYER = Chain(
    (
        nn.Convolution(channels=2, stride=2),
        nn.Tanh(),
        nn.Relu(),
        nn.Skip(source=1),
        nn.Resample(scale=1.5),
        nn.MaxPooling(stride=1),
        nn.AveragePooling(stride=1),
        nn.Sigmoid(),
        nn.Skip(source=8),
        nn.Dense(units=2),
    ),
    (2, 2, 5, 6),
    "mean_squared_error",
)


def run_preset(name, device, **changes):
    return run_of(PRESETS[name].chain, PRESETS[name].values | changes, device)


def run_of(chain, values, device):
    given = {name: np.reshape(values[name], t.Sizes) for name, t in chain.given.items()}
    return BackpropRun(chain, given, device)


def measured(run, cell):
    return finite_difference(run, cell, PathTracer(run).trace(cell).magnitude)


def test_every_account_of_a_gradient_gives_the_devices(backend):
    rng = np.random.default_rng(0)
    values = {name: rng.normal(0, 0.5, t.Sizes) for name, t in EVERY_LAYER.given.items()}
    run = run_of(EVERY_LAYER, values, backend)
    assert all(checked.passed for checked in run.steps)
    tracer = PathTracer(run)
    for name in [*(f"x{n}" for n in range(11)), *run.network.parameters]:
        for number in rng.integers(run.values[name].size, size=3).tolist():
            cell = Cell(name, number)
            trace = tracer.trace(cell)
            gradient = pytest.approx(run.gradient(cell), abs=1e-5 * trace.magnitude)
            assert sum(t.slope * run.gradient(t.cell) for t in tracer.readers(cell)) == gradient
            for later, shares in trace.shares.items():
                assert shares.sum() + trace.bypassed[later] == gradient
            assert sum(path.product for path in trace.paths) + trace.other_paths == gradient
            strengths = [abs(path.product) for path in trace.paths]
            assert strengths == pytest.approx(sorted(strengths, reverse=True))
            assert len(strengths) == min(4, trace.path_count)
            assert finite_difference(run, cell, trace.magnitude).verdict == "agrees"


def test_a_cell_is_the_sum_that_is_written_for_it(backend):
    run = run_preset("An upscaler", backend)
    tracer = PathTracer(run)
    for cell in (Cell(name, n) for name in ("x1", "x3", "x4") for n in range(8)):
        terms = [t for t in tracer.sources(cell) if not t.cell.tensor.startswith("w")]
        assert sum(t.slope * run.value(t.cell) for t in terms) == run.value(cell)


def test_paths_worked_by_hand(backend):
    chain = Chain((nn.Convolution(size=1), nn.Skip(source=0)), (1, 1, 1, 1), "half_squared_error")
    run = run_of(chain, {"x0": 2, "w1": 3, "b1": 0, "target": 3}, backend)  # the error is 8 − 3
    trace = PathTracer(run).trace(Cell("x0", 0))
    assert [[hop.slope for hop in path.hops] for path in trace.paths] == [[3, 1, 5], [1, 5]]
    assert (trace.shares["x1"].item(), trace.bypassed["x1"]) == (15, 5)
    assert nudge(run, Cell("x0", 0), 1)[1:3] == (20, (9**2 - 5**2) / 2)


def test_a_kink_is_a_corner_and_not_an_error(backend):
    run = run_preset("A ReLU on its kink", backend)
    on_kink = measured(run, Cell("x0", 0))
    assert (on_kink.verdict, on_kink.switch) == ("corner", Switch("relu", 1, Cell("x0", 0), True))
    assert (on_kink.left, on_kink.right) == pytest.approx((0, 6), abs=1e-4)
    near = Cell("x0", 3)
    assert measured(run, near).verdict == "agrees"
    assert nudge(run, near, -0.4).switch is None
    assert nudge(run, near, -0.6).switch == Switch("relu", 1, near, False)


@pytest.mark.parametrize(("number", "gradient"), [(0, 3), (1, 0)])
def test_both_cells_of_a_tie_are_corners(backend, number, gradient):
    run = run_preset("A tie in max pooling", backend)
    tied = measured(run, Cell("x0", number))
    assert run.gradient(Cell("x0", number)) == gradient
    assert (tied.verdict, tied.switch) == ("corner", Switch("pooling", 1, Cell("x1", 0), True))
    assert (tied.left, tied.right) == pytest.approx((0, 3), abs=1e-4)


def test_float32_rounding_is_told_from_a_wrong_gradient(backend):
    chain = Chain((nn.Sigmoid(),), (1, 1, 1, 2), "half_squared_error")
    run = run_of(chain, {"x0": [14, 1], "target": [0, 0]}, backend)
    assert measured(run, Cell("x0", 0)).verdict in ("agrees", "rounding")
    run.values["dx0"][..., 1] *= 1.01
    run.exact["dx0"][..., 1] *= 1.01
    assert measured(run, Cell("x0", 1)).verdict == "differs"


@pytest.mark.parametrize("special", [np.nan, np.inf])
def test_special_values_are_traced_without_a_fault(backend, special):
    run = run_preset("A small classifier", backend, x0=[special, *range(15)])
    assert measured(run, Cell("x0", 0)).verdict == "not finite"


@pytest.mark.filterwarnings("ignore::gradview.NoDeviceWarning")
@pytest.mark.parametrize("name", PRESETS)
def test_a_presets_script_repeats_it(name):
    run = run_preset(name, gv.open_device())
    assert all(checked.passed for checked in run.steps)
    script = {}
    exec(as_script(run), script)
    assert run.values["dx0"].any()
    np.testing.assert_array_equal(script["net"].read("dx0"), run.values["dx0"])


def test_a_chain_too_large_to_show_is_refused():
    with pytest.raises(gv.InputError, match="x1 would be 1×1×64×64, but this page shows"):
        _ = Chain((nn.Resample(),), (1, 1, 32, 32), "mean_squared_error").given
