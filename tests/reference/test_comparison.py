"""The comparison must notice what is wrong, not only pass what is right."""

import numpy as np
import pytest

import gradview as gv
from support.operators import line_desc

nan, inf = np.nan, np.inf


def check(desc, dy, dx):
    inputs, outputs = {"InputGradientTensor": dy}, {"OutputGradientTensor": dx}
    return gv.compare(desc, inputs, outputs)["OutputGradientTensor"]


def steps_above(value, count):
    return (np.float32(value).view(np.int32) + count).view(np.float32)


def test_errors_and_worst_cell():
    result = check(line_desc(2, 4, 2), [1, 2, 3, 4], [3.25, 7.25])
    assert not result
    assert (result.wrong_cells, result.worst_cell) == (1, (1,))
    assert result.max_absolute_error == 0.5
    assert result.max_relative_error == pytest.approx(0.5 / 6.75)
    assert result.max_ulp_error == 2**20
    assert "differs from the reference in 1 cell" in str(result)


def test_a_copy_must_be_exact():
    desc = line_desc(2, 2, 1, mode="NEAREST_NEIGHBOR")
    assert check(desc, [1, 2], [1, 2]).tolerance_rule.startswith("exact")
    assert not check(desc, [1, 2], [1, steps_above(2, 1)])
    assert not check(desc.with_data_type("FLOAT16"), [1, 2], [1, 2 - 2**-10])


def test_a_cell_that_receives_nothing_must_be_zero():
    assert not check(line_desc(5, 1, 0.5), [1], [0.5, 0.5, 0, 0, 1e-30])


def test_the_tolerance_grows_with_the_sum_but_stays_tight():
    short = line_desc(1, 2, 2, mode="NEAREST_NEIGHBOR")
    long = line_desc(1, 4096, 4096, mode="NEAREST_NEIGHBOR")
    assert not check(short, np.ones(2), [steps_above(2, 20)])
    assert check(long, np.ones(4096), [steps_above(4096, 20)])
    assert not check(long, np.ones(4096), [4095])


def test_half_is_allowed_one_rounding_and_no_more():
    desc = line_desc(1, 2, 2).with_data_type("FLOAT16")
    assert check(desc, [2048, 0.5], [2048])
    assert not check(desc, [2048, 0.5], [2050])
    assert check(desc, [60000, 60000], [inf])
    assert not check(desc, [30000, 30000], [inf])
    assert not check(desc, [60000, 60000], [65504])


@pytest.mark.parametrize(
    ("expected", "actual", "passes"),
    [(nan, nan, True), (inf, inf, True), (inf, -inf, False), (nan, 0, False), (0, nan, False),
     (inf, nan, False), (inf, 3e38, False), (1, inf, False)],
)  # fmt: skip
def test_special_values(expected, actual, passes):
    result = check(line_desc(2, 4, 2, mode="NEAREST_NEIGHBOR"), [1, 1, expected, 0], [2, actual])
    assert result.passed is passes
    assert result.max_absolute_error == (0 if passes else inf)
    assert passes or result.worst_cell == (1,)
