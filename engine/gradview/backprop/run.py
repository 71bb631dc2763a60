"""A small network run on a device, with every dispatch checked against the reference."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from gradview import reference
from gradview.core.errors import InputError
from gradview.core.tensor import Array, TensorDesc
from gradview.core.wording import sizes_text
from gradview.network import Network
from gradview.network.layers import Layer, Sizes
from gradview.network.passes import Loss, plan_passes
from gradview.network.tape import Step
from gradview.reference.comparison import Comparison, compare
from gradview.runtime.device import Device

MOST_LAYERS = 10
MOST_CELLS = 1024


class Cell(NamedTuple):
    """`number` counts the tensor's cells in row-major order."""

    tensor: str
    number: int


@dataclass(frozen=True)
class Chain:
    layers: tuple[Layer, ...]
    input_sizes: Sizes
    loss: Loss

    @cached_property
    def given(self) -> dict[str, TensorDesc]:
        """The tensors that a student fills in. Raises InputError if the page cannot show it."""
        if not 1 <= len(self.layers) <= MOST_LAYERS:
            raise InputError(f"a chain has 1 to {MOST_LAYERS} layers, got {len(self.layers)}")
        passes = plan_passes(self.layers, self.input_sizes, self.loss)
        for name, tensor in passes.tensors.items():
            if tensor.element_count > MOST_CELLS:
                raise InputError(
                    f"{name} would be {sizes_text(tensor.Sizes)}, "
                    f"but this page shows tensors of up to {MOST_CELLS:,} cells"
                )
        return {name: passes.tensors[name] for name in ("x0", *passes.parameters, "target")}


@dataclass(frozen=True, eq=False)
class CheckedStep:
    """The reference gets the very inputs that the device's dispatch read."""

    step: Step
    is_backward: bool
    comparison: Comparison
    device_ms: float | None


class BackpropRun:
    """`values` holds every tensor as the device left it."""

    def __init__(self, chain: Chain, given: Mapping[str, Array], device: Device) -> None:
        self.chain, self.device = chain, device
        self.network = net = Network(
            chain.layers, chain.input_sizes, loss=chain.loss, device=device
        )
        for name in chain.given:
            net.write(name, given[name])
        net.forward.execute()  # a first dispatch is slow, so only the second is timed
        net.backward.execute()
        self.steps = [*self._checked(is_backward=False), *self._checked(is_backward=True)]
        self.values = {name: net.read(name) for name in net.tensors}

    def _checked(self, is_backward: bool) -> list[CheckedStep]:
        net, checked = self.network, []
        steps = net.backward_steps if is_backward else net.forward_steps
        spans = (net.backward if is_backward else net.forward).execute().wait()
        for n, step in enumerate(steps):
            inputs, outputs = (
                {field: net.buffers[step.names[field]].read(t) for field, t in tensors.items()}
                for tensors in (step.desc.inputs, step.desc.outputs)
            )
            (comparison,) = compare(step.desc, inputs, outputs).values()
            ms = spans[n][1] - spans[n][0] if spans else None
            checked.append(CheckedStep(step, is_backward, comparison, ms))
        return checked

    def value(self, cell: Cell) -> float:
        return float(self.values[cell.tensor].flat[cell.number])

    def gradient(self, cell: Cell) -> float:
        """The loss's gradient at itself is 1."""
        return 1.0 if cell.tensor == "loss" else self.value(Cell(f"d{cell.tensor}", cell.number))

    @cached_property
    def exact(self) -> dict[str, Array]:
        """Both passes in float64, from the same given numbers."""
        given = {name: self.values[name].astype(np.float64) for name in self.chain.given}
        return self._evaluate(given, [checked.step for checked in self.steps])

    @np.errstate(invalid="ignore")
    def nudged(self, cell: Cell, amount: float) -> dict[str, Array]:
        """The forward pass in float64, with one cell moved once it has been worked out."""
        moved = self.exact[cell.tensor].copy()
        moved.flat[cell.number] += amount
        made_by = int(cell.tensor[1:]) if cell.tensor.startswith("x") else 0
        later = [step for step in self.network.forward_steps if step.layer > made_by]
        return self._evaluate(self.exact | {cell.tensor: moved}, later)

    def _evaluate(self, values: dict[str, Array], steps: Sequence[Step]) -> dict[str, Array]:
        for step in steps:
            inputs = {f: _view(values[step.names[f]], t) for f, t in step.desc.inputs.items()}
            for field, expected in reference.evaluate(step.desc, inputs).items():
                name = step.names[field]
                values[name] = np.zeros(self.values[name].shape)
                _view(values[name], step.desc.outputs[field])[...] = expected.values
        return values


def _view(packed: Array, tensor: TensorDesc) -> Array:
    return as_strided(packed, tensor.Sizes, [s * packed.itemsize for s in tensor.element_strides])
