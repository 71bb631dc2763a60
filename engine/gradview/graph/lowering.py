"""A graph for one set of input sizes: its values, their gradients, and the schedule of both."""

from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

from numpy.typing import ArrayLike

from gradview.core.errors import InputError
from gradview.core.tensor import Array
from gradview.core.value import Value, next_serial
from gradview.core.wording import shape_text
from gradview.graph.differentiation import differentiate
from gradview.graph.inputs import require_known
from gradview.graph.scheduling import Schedule

# The gradients of some outputs by name, or that of the only output.
Seeds = Mapping[str, ArrayLike] | ArrayLike | None


def seeds_by_name(seeds: Seeds, outputs: Sequence[str]) -> Mapping[str, ArrayLike]:
    if seeds is None:
        return {}
    if not isinstance(seeds, Mapping):
        if len(outputs) > 1:
            raise InputError(f"output_gradients go by name, since there are {', '.join(outputs)}")
        return {outputs[0]: seeds}
    for name in seeds:
        require_known(name, outputs, "output_gradients: there is no output")
    return seeds


def seeded_outputs(seeds: Seeds, outputs: Sequence[str], gradients: bool) -> tuple[str, ...] | None:
    """Those whose gradients are given: none for a scalar's own, and None for no backward pass."""
    given = seeds_by_name(seeds, outputs)
    return tuple(name for name in outputs if name in given) if gradients or given else None


def gradient_name(name: str, taken: Container[str]) -> str:
    label = f"d{name}"
    while label in taken:
        label += "'"
    return label


class Sized(NamedTuple):
    """A graph's values for one set of input sizes."""

    inputs: Mapping[str, Value]
    named: Mapping[str, Value]
    # The tensors without cells, which ONNX has and DirectML has not.
    empties: Mapping[str, Array]
    # The inputs whose numbers decided some sizes.
    pinned: Mapping[str, Array]
    # The inputs that have numbers of their own.
    weights: tuple[str, ...] = ()


class Wishes(NamedTuple):
    """How a graph is to be compiled."""

    seeded: tuple[str, ...] | None = None
    # What to differentiate by. None stands for every float input and weight.
    wrt: tuple[str, ...] | None = None
    fuse: bool = True
    keep_all: bool = False


class Lowered:
    def __init__(self, sized: Sized, outputs: Sequence[str], wishes: Wishes) -> None:
        inputs, named, self.empties, self.pinned, weights = sized
        self.inputs, self.outputs, self.keep_all = inputs, outputs, wishes.keep_all
        self.has_gradients = wishes.seeded is not None
        kept = named.keys() if self.keep_all else {*outputs, *(wishes.wrt or ())}
        # What can be read after a run.
        self.values = {**inputs, **{name: named[name] for name in named if name in kept}}
        for name in (*(wishes.seeded or ()), *(wishes.wrt or ())):
            require_known(name, inputs.keys() | named.keys(), "there is no tensor")
            if not self.values[name].is_float:
                raise InputError(f"{name} holds whole numbers, which have no gradient")
        self.seeds = {
            name: Value.given(named[name].sizes, named[name].data_type)
            for name in wishes.seeded or ()
        }
        last = next_serial()
        floats = {n: v for n, v in self.values.items() if v.is_float and not v.storage.classes}
        self.sources = wishes.wrt or tuple(name for name in floats if name in inputs)
        self.gradients = self._differentiated(named, floats) if self.has_gradients else {}

        names = {**inputs, **named}
        # A gradient that is simply a value of the forward pass leaves that value its name.
        own = [
            (n, g)
            for n, g in self.gradients.items()
            if g.storage.node and g.storage.node.serial > last
        ]
        for name, gradient in (*self.seeds.items(), *reversed(own)):
            names[gradient_name(name, names)] = gradient
        backward = [*self.seeds.values(), *self.gradients.values()]
        self.schedule = Schedule(names, self.values.values(), backward)
        self.fuses = wishes.fuse and not self.keep_all
        # The buffers that seldom change. Whoever wants gradients changes the weights at every step.
        own_buffers = [self.schedule.name_of(inputs[name]) for name in weights if name in inputs]
        self.steady = own_buffers if self.fuses and not self.has_gradients else None
        if wishes.fuse:
            self.schedule.fuse(self.steady)

    def _differentiated(
        self, named: Mapping[str, Value], floats: Mapping[str, Value]
    ) -> dict[str, Value]:
        if not self.sources:
            raise InputError("no input has real numbers, so there is no gradient; pass floats")
        seeds = [(named[name], seed) for name, seed in self.seeds.items()]
        sources = {name: self.values[name] for name in self.sources}
        found = differentiate(seeds or [self._scalar_seed(named)], [*sources.values()])
        # With only some sources, the gradient of a value that none of them reaches is not known.
        is_whole = all(name in sources for name in floats if name in self.inputs)
        others = {n: v for n, v in floats.items() if self.keep_all and (is_whole or v in found)}
        return {
            name: found.get(value) or Value.filled(0, value.sizes, value.data_type)
            for name, value in (sources | others).items()
        }

    def _scalar_seed(self, named: Mapping[str, Value]) -> tuple[Value, Value]:
        scalars = [v for name, v in named.items() if name in self.outputs and v.count == 1]
        if len(scalars) != 1:
            shapes = {
                n: (named[n].sizes if n in named else self.empties[n].shape) for n in self.outputs
            }
            listed = ", ".join(f"{name} has shape {shape_text(s)}" for name, s in shapes.items())
            raise InputError(
                f"a gradient starts from one number, but {listed}; "
                "reduce it with sum or mean, or give the output's gradient"
            )
        return scalars[0], Value.filled(1, scalars[0].sizes, scalars[0].data_type)
