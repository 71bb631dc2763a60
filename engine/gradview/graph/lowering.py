"""A graph for one set of input sizes: its values, their gradients, and the schedule of both."""

from collections.abc import Mapping, Sequence

from numpy.typing import ArrayLike

from gradview.core.errors import InputError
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


class Lowered:
    def __init__(
        self,
        inputs: Mapping[str, Value],
        named: Mapping[str, Value],
        outputs: Sequence[str],
        seeded: Sequence[str] | None,
        *,
        fuse: bool,
        keep_all: bool,
    ) -> None:
        self.inputs, self.outputs, self.keep_all = inputs, outputs, keep_all
        self.has_gradients = seeded is not None
        # What can be read after a run.
        self.values = {**inputs, **(named if keep_all else {n: named[n] for n in outputs})}
        self.seeds = {n: Value.given(named[n].sizes, named[n].data_type) for n in seeded or ()}
        last = next_serial()
        self.gradients = self._differentiated(named) if self.has_gradients else {}

        names = {**inputs, **named}
        # A gradient that is simply a value of the forward pass leaves that value its name.
        own = [
            (n, g)
            for n, g in self.gradients.items()
            if g.storage.node and g.storage.node.serial > last
        ]
        for name, gradient in (*self.seeds.items(), *reversed(own)):
            label = f"d{name}"
            while label in names:
                label += "'"
            names[label] = gradient
        backward = [*self.seeds.values(), *self.gradients.values()]
        self.schedule = Schedule(names, self.values.values(), backward)
        if fuse:
            self.schedule.fuse()

    def _differentiated(self, named: Mapping[str, Value]) -> dict[str, Value]:
        floats = {n: v for n, v in self.values.items() if v.is_float and not v.storage.classes}
        sources = [value for name, value in floats.items() if name in self.inputs]
        if not sources:
            raise InputError("no input has real numbers, so there is no gradient; pass floats")
        seeds = [(named[name], seed) for name, seed in self.seeds.items()]
        wanted = floats if self.keep_all else {n: v for n, v in floats.items() if n in self.inputs}
        found = differentiate(seeds or [self._scalar_seed(named)], sources)
        return {
            name: found.get(value) or Value.filled(0, value.sizes, value.data_type)
            for name, value in wanted.items()
        }

    def _scalar_seed(self, named: Mapping[str, Value]) -> tuple[Value, Value]:
        scalars = [named[name] for name in self.outputs if named[name].count == 1]
        if len(scalars) != 1:
            listed = ", ".join(f"{n} has shape {shape_text(named[n].sizes)}" for n in self.outputs)
            raise InputError(
                f"a gradient starts from one number, but {listed}; "
                "reduce it with sum or mean, or give the output's gradient"
            )
        return scalars[0], Value.filled(1, scalars[0].sizes, scalars[0].data_type)
