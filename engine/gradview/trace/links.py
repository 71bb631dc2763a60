"""Which cell moves which, and how fast, from an operator's terms.

A weighted sum states its slopes. For any other operator they come from its gradient rule, run in
float64.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from gradview.core.operator import OperatorDesc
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
    desc: OperatorDesc, inputs: Arrays, output: str, cells: Cells | None = None
) -> list[Links]:
    """For some cells of an output, or all: one entry for each input that they read."""
    sizes = desc.outputs[output].Sizes
    cells = all_cells(sizes) if cells is None else cells
    targets = np.asarray(np.ravel_multi_index(cells, sizes))
    reads = reads_of(desc._terms(inputs, output, cells))
    reads.sort(key=lambda read: [*desc.inputs].index(read.tensor))
    numbers = [
        np.asarray(np.ravel_multi_index(r.cells, desc.inputs[r.tensor].Sizes)) for r in reads
    ]
    slopes = [np.zeros(r.used.shape) if r.slopes is None else r.slopes for r in reads]
    if unknown := [n for n, read in enumerate(reads) if read.slopes is None]:
        backward = _Backward(desc, inputs, output)
        for rows in _rows_apart([(reads[n], numbers[n]) for n in unknown]):
            gradients = backward.from_cells(targets[rows])
            for n in unknown:
                slopes[n][rows] = gradients[reads[n].tensor].ravel()[numbers[n][rows]]
    found = []
    for read, sources, rates in zip(reads, numbers, slopes, strict=True):
        is_sure = read.is_exact or desc.inputs[read.tensor].dtype.kind != "f"
        used = read.used & (is_sure | (rates != 0))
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


def _rows_apart(reads: list[tuple[Read, Array]]) -> Iterator[list[int]]:
    """Groups of output cells that share no input cell, so that one backward pass serves each."""
    waiting = list(range(len(reads[0][0].used)))
    while waiting:
        taken: set[tuple[str, int]] = set()
        group, later = [], []
        for row in waiting:
            own = {
                (r.tensor, n) for r, numbers in reads for n in numbers[row][r.used[row]].tolist()
            }
            if taken.isdisjoint(own):
                taken |= own
                group.append(row)
            else:
                later.append(row)
        yield group
        waiting = later


class _Backward:
    """An operator's gradient rule as a program."""

    def __init__(self, desc: OperatorDesc, inputs: Arrays, output: str) -> None:
        packed = {name: TensorDesc.packed(t.Sizes, t.DataType) for name, t in desc.tensors.items()}
        values = {name: Value.given(t.Sizes, t.DataType) for name, t in desc.inputs.items()}
        result = node_for(desc.with_tensors(packed), values).outputs[output]
        seed = Value.given(result.sizes, result.data_type)
        floats = [value for value in values.values() if value.is_float]
        found = differentiate([(result, seed)] if result.is_float else [], floats)
        self._gradients = {
            name: found.get(value) or Value.filled(0, value.sizes, "FLOAT32")
            for name, value in values.items()
        }
        self._schedule = Schedule(values | {"seed": seed}, self._gradients.values())
        self._given = {**self._schedule.constants, **{name: inputs[name] for name in values}}
        self._sizes = result.sizes

    def from_cells(self, numbers: Array) -> dict[str, Array]:
        """Each input's gradient, if these output cells have a gradient of 1."""
        seed, schedule = np.zeros(self._sizes), self._schedule
        seed.flat[numbers] = 1
        buffers = evaluate(schedule.steps, schedule.tensors, self._given | {"seed": seed})
        return {
            name: seen_as(buffers[schedule.name_of(gradient)], gradient.tensor)
            for name, gradient in self._gradients.items()
        }
