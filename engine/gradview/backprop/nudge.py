"""Moves one cell, and sets the loss's change beside what its gradient predicted."""

import math
from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np

from gradview.backprop.run import BackpropRun, Cell
from gradview.core.tensor import Array
from gradview.network import layers
from gradview.operators.pooling.terms import winners

_SIZES = (0.001, 0.01, 0.1, 0.2, 0.4, 0.6, 0.8, 1.0)
AMOUNTS = (*(-size for size in reversed(_SIZES)), *_SIZES)
_STEP = 1e-6
_FLOAT32_NOISE, _FLOAT64_NOISE = 1e-5, 1e-14


class Switch(NamedTuple):
    """A ReLU that opens or closes, or a pooling window that gets another winner."""

    kind: Literal["relu", "pooling"]
    layer: int
    cell: Cell
    # Whether it sat exactly on the corner or on a tie before the nudge.
    was_on_edge: bool


class Nudge(NamedTuple):
    amount: float
    predicted: float
    change: float
    switch: Switch | None


Verdict = Literal["agrees", "corner", "rounding", "not finite", "differs"]


class FiniteDifference(NamedTuple):
    """The loss's slope in float64 just below and just above the cell's value."""

    left: float
    right: float
    central: float
    verdict: Verdict
    switch: Switch | None


def nudge(run: BackpropRun, cell: Cell, amount: float) -> Nudge:
    moved = run.nudged(cell, amount)
    change = moved["loss"].item() - run.exact["loss"].item()
    return Nudge(amount, run.gradient(cell) * amount, change, _first_switch(run, moved))


def finite_difference(run: BackpropRun, cell: Cell, magnitude: float) -> FiniteDifference:
    """`magnitude` is the sum of the absolute values of the gradient's terms."""
    step = _STEP * max(1, abs(run.value(cell)))
    below, above = nudge(run, cell, -step), nudge(run, cell, step)
    left, right = below.change / -step, above.change / step
    central, switch = (left + right) / 2, above.switch or below.switch
    noise = _FLOAT64_NOISE * abs(float(run.exact["loss"].item())) / step
    allowed = _FLOAT32_NOISE * magnitude + noise + step**2
    # On a corner the two sides may average to the gradient by chance, so each is held to it.
    measured = (left, right) if switch else (central,)

    def matches(gradient: float) -> bool:
        return all(abs(slope - gradient) <= allowed + step * bool(switch) for slope in measured)

    verdict: Verdict = "differs"
    if not math.isfinite(central + run.gradient(cell)):
        verdict = "not finite"
    elif matches(run.gradient(cell)):
        verdict = "agrees"
    elif switch:
        verdict = "corner"
    elif all(run.steps) and _explains(run, cell, central, step):
        verdict = "rounding"
    return FiniteDifference(left, right, central, verdict, switch)


def _explains(run: BackpropRun, cell: Cell, slope: float, step: float) -> bool:
    """Whether the same backward pass in float64 gives the measured slope."""
    exact = float(run.exact[f"d{cell.tensor}"].flat[cell.number])
    # Halving the step shows how much of the measurement is the loss's curvature.
    below, above = (nudge(run, cell, amount).change for amount in (-step / 2, step / 2))
    doubt = 4 * abs((above - below) / step - slope)
    noise = _FLOAT64_NOISE * abs(float(run.exact["loss"].item())) / step
    return abs(slope - exact) <= doubt + noise + step**2 + _FLOAT32_NOISE * abs(exact)


def _first_switch(run: BackpropRun, moved: Mapping[str, Array]) -> Switch | None:
    """Against the choices that the device made, among the cells that the nudge reached."""
    for number, layer in enumerate(run.chain.layers, 1):
        name = f"x{number - 1}"
        before, after = run.values[name].ravel(), moved[name].ravel()
        reached = (after != run.exact[name].ravel()) & ~np.isnan(after)
        if isinstance(layer, layers.Relu):
            for at in np.flatnonzero(reached & ((before > 0) != (after > 0)))[:1]:
                return Switch("relu", number, Cell(name, int(at)), bool(before[at] == 0))
        elif isinstance(layer, layers.MaxPooling):
            desc, pooled = run.network.forward_steps[number - 1].desc, moved[f"x{number}"].shape
            old, new = (winners(desc, x[name], pooled) for x in (run.values, moved))
            for at in np.flatnonzero((old != new) & (reached[old] | reached[new]))[:1]:
                is_tie = bool(before[old[at]] == before[new[at]])
                return Switch("pooling", number, Cell(f"x{number}", int(at)), is_tie)
    return None
