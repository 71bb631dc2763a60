"""Which cell moves which, and how fast, from an operator's terms.

A weighted sum states its slopes. For any other operator they come from its gradient rule, run in
float64.
"""

import operator
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from gradview.core.operator import OperatorDesc
from gradview.core.pacing import checkpoint
from gradview.core.tensor import Array, TensorDesc, addresses_of
from gradview.core.terms import Arrays, Cells, Read, all_cells, reads_of
from gradview.core.value import Value, node_for
from gradview.graph.differentiation import differentiate
from gradview.graph.scheduling import Schedule
from gradview.runtime.program import Step, evaluate, seen_as


class Links(NamedTuple):
    """Cell `inputs[n]` of `source` moves cell `outputs[n]` of `target` at the rate `slopes[n]`.

    Cells are numbered in row-major order.
    """

    source: str
    target: str
    inputs: Array
    outputs: Array
    slopes: Array


def links_of(
    desc: OperatorDesc,
    inputs: Arrays,
    output: str,
    cells: Cells | None = None,
    backward: "Backward | None" = None,
) -> list[Links]:
    """For some cells of an output, or all: one entry for each input that they read.

    A caller that asks again and again keeps a `backward`, since that can take long to build.
    """
    sizes = desc.outputs[output].Sizes
    cells = all_cells(sizes) if cells is None else cells
    targets = np.asarray(np.ravel_multi_index(cells, sizes))
    reads = reads_of(desc._terms(inputs, output, cells))
    reads.sort(key=lambda read: [*desc.inputs].index(read.tensor))
    numbers = [
        np.asarray(np.ravel_multi_index(r.cells, desc.inputs[r.tensor].Sizes)) for r in reads
    ]
    slopes = [np.zeros(r.used.shape) if r.slopes is None else r.slopes for r in reads]
    if unknown := [n for n, read in enumerate(reads) if read.slopes is None and read.used.any()]:
        backward = backward or Backward(desc, inputs)
        for rows in _rows_apart([(reads[n], numbers[n]) for n in unknown]):
            gradients = backward.from_cells(output, targets[rows])
            for n in unknown:
                slopes[n][rows] = gradients[reads[n].tensor].ravel()[numbers[n][rows]]
    found = []
    for read, sources, rates in zip(reads, numbers, slopes, strict=True):
        used = read.used
        ends = np.broadcast_to(targets[:, None], used.shape)
        found.append(Links(read.tensor, output, sources[used], ends[used], rates[used]))
    return found


def step_links(step: Step, buffers: Mapping[str, Array]) -> Iterator[Links]:
    """The same for a step of a program, between the cells of its buffers."""
    desc = step.desc
    inputs = {name: seen_as(buffers[step.names[name]], t) for name, t in desc.inputs.items()}
    for output in desc.outputs:
        for links in links_of(desc, inputs, output):
            ends = ((links.source, links.inputs), (output, links.outputs))
            read, written = (addresses_of(desc.tensors[n]).ravel()[cells] for n, cells in ends)
            yield Links(step.names[links.source], step.names[output], read, written, links.slopes)


def _rows_apart(reads: list[tuple[Read, Array]]) -> list[list[int]]:
    """Groups of output cells that share no input cell, so that one backward pass serves each."""
    groups: list[list[int]] = []
    # For each input cell, a bit for each group that reads it.
    readers: defaultdict[tuple[str, int], int] = defaultdict(int)
    for row in range(len(reads[0][0].used)):
        checkpoint()
        own = [(r.tensor, n) for r, numbers in reads for n in numbers[row][r.used[row]].tolist()]
        taken = reduce(operator.or_, map(readers.__getitem__, own), 0)
        first_free = (~taken & (taken + 1)).bit_length() - 1
        if first_free == len(groups):
            groups.append([])
        groups[first_free].append(row)
        for cell in own:
            readers[cell] |= 1 << first_free
    return groups


class Backward:
    """An operator's gradient rule as a program, which is built when it is first needed."""

    def __init__(self, desc: OperatorDesc, inputs: Arrays) -> None:
        self._desc, self._inputs = desc, inputs
        self._built: dict[str, tuple[Schedule, dict[str, Value]]] = {}

    def from_cells(self, output: str, numbers: Array) -> dict[str, Array]:
        """Each input's gradient, if these cells of the output have a gradient of 1."""
        seed = np.zeros(self._desc.outputs[output].Sizes)
        seed.flat[numbers] = 1
        if output not in self._built:
            self._built = {output: gradient_program(self._desc, [output])}
        schedule, gradients = self._built[output]
        given = {name: self._inputs[name] for name in gradients} | {seed_name(output): seed}
        buffers = evaluate(schedule.steps, schedule.tensors, schedule.constants | given)
        return {
            name: seen_as(buffers[schedule.name_of(gradient)], gradient.tensor)
            for name, gradient in gradients.items()
        }


def seed_name(output: str) -> str:
    """The buffer that holds this output's gradient."""
    return f"d{output}"


def gradient_program(
    desc: OperatorDesc, outputs: Sequence[str]
) -> tuple[Schedule, dict[str, Value]]:
    """From the inputs, by their names, and these outputs' gradients to each input's gradient."""
    packed = {name: TensorDesc.packed(t.Sizes, t.DataType) for name, t in desc.tensors.items()}
    values = {name: Value.given(t.Sizes, t.DataType) for name, t in desc.inputs.items()}
    results = node_for(desc.with_tensors(packed), values).outputs
    seeds = {name: Value.given(results[name].sizes, results[name].data_type) for name in outputs}
    found = differentiate(
        [(results[name], seed) for name, seed in seeds.items() if seed.is_float],
        [value for value in values.values() if value.is_float],
    )
    gradients = {
        name: found.get(value) or Value.filled(0, value.sizes, "FLOAT32")
        for name, value in values.items()
    }
    named = values | {seed_name(name): seed for name, seed in seeds.items()}
    return Schedule(named, gradients.values()), gradients
