"""Turns values into a program: names their buffers, orders the steps, fuses, and shares memory."""

import itertools
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping

from gradview.core.pacing import checkpoint
from gradview.core.tensor import Array, TensorDesc
from gradview.core.value import Node, Storage, Value, nodes_behind
from gradview.graph.fusing import with_activation, with_batch_norm
from gradview.graph.memory import homes_of
from gradview.runtime.program import Step

_SMALL_BYTES = 2**20


class Schedule:
    """The steps that `forward` needs, and then those that `backward` needs besides.

    Nodes that neither needs are dropped. A buffer takes the first of `names` that it holds.
    """

    def __init__(
        self, names: Mapping[str, Value], forward: Iterable[Value], backward: Iterable[Value] = ()
    ) -> None:
        self._names: dict[Storage, str] = {}
        for name, value in names.items():
            self._names.setdefault(value.storage, name)
        self._unused = (name for n in itertools.count(1) if (name := f"t{n}") not in names)
        self.tensors: dict[str, TensorDesc] = {}
        self.constants: dict[str, Array] = {}
        self.results: set[str] = set()
        self._scheduled: set[Node] = set()
        self.forward, self.backward = self._steps_for(forward), self._steps_for(backward)

    def name_of(self, value: Value) -> str:
        """Its buffer's."""
        storage = value.storage
        name = self._names[storage] = self._names.get(storage) or next(self._unused)
        if name not in self.tensors:
            self.tensors[name] = TensorDesc.packed(storage.tensor.Sizes, storage.tensor.DataType)
            if storage.constant is not None:
                self.constants[name] = storage.constant.reshape(storage.tensor.Sizes)
        return name

    def _steps_for(self, results: Iterable[Value]) -> list[Step]:
        results = list(results)
        steps = []
        for node in nodes_behind(results, self._scheduled):
            self._scheduled.add(node)
            checkpoint()
            values = {**node.inputs, **node.outputs}
            names = {field: self.name_of(values[field]) for field in node.desc.tensors}
            steps.append(Step(node.desc, names, node.origin))
        self.results.update(map(self.name_of, results))
        return steps

    def fuse(self, weights: Collection[str] | None = None) -> None:
        """Moves activations and batch norms into the operator before, if nothing reads between.

        A batch norm moves only if `weights` are given, and its numbers are those or constants.
        """
        fixed = {*(weights or ()), *self.constants}

        def into(host: Step, step: Step) -> list[Step] | None:
            if fused := with_activation(host, step):
                return [fused]
            return None if weights is None else with_batch_norm(host, step, fixed, self._new_buffer)

        readers = Counter(step.names[f] for step in self.steps for f in step.desc.inputs)
        readers.update(self.results)
        self.forward, self.backward = (
            self._fused(steps, readers, into) for steps in (self.forward, self.backward)
        )

    def _fused(
        self,
        steps: list[Step],
        readers: Mapping[str, int],
        into: Callable[[Step, Step], list[Step] | None],
    ) -> list[Step]:
        # Each is a host, after the steps that were made for it.
        kept: list[list[Step]] = []
        writers: dict[str, list[Step]] = {}
        for step in steps:
            between = step.names.get("InputTensor", "")
            own = writers.get(between) if readers[between] == 1 else None
            if own and (fused := into(own[-1], step)):
                own[-1:] = fused
                del self.tensors[between]
            else:
                kept.append(own := [step])
            writers[step.written[0]] = own
        return [step for own in kept for step in own]

    def _new_buffer(self, tensor: TensorDesc, numbers: Array | None) -> str:
        self.tensors[name := next(self._unused)] = tensor
        if numbers is not None:
            self.constants[name] = numbers
        return name

    def once_for_all(self, weights: Collection[str]) -> list[Step]:
        """The forward steps that read only constants and `weights`, and whose results are small.

        They need to run only when a weight has changed, but their results then take up memory.
        """
        fixed, steps = {*weights, *self.constants}, []
        for step in self.forward:
            read = {step.names[field] for field in step.desc.inputs}
            sizes = (
                sum(self.tensors[n].size_in_bytes for n in names) for names in (read, step.written)
            )
            room, size = sizes
            if read <= fixed and size <= max(room, _SMALL_BYTES):
                fixed.update(step.written)
                steps.append(step)
        return steps

    @property
    def steps(self) -> list[Step]:
        return [*self.forward, *self.backward]

    def homes(self) -> dict[str, str]:
        return homes_of(self.steps, self.tensors, self.results)


def in_a_buffer_of_its_own(value: Value, others: Iterable[Value]) -> Value:
    """The value or a copy: packed, written by a step, and in memory that none of `others` has."""
    is_whole = value.tensor.is_packed and value.count == value.storage.tensor.element_count
    is_taken = any(value.storage is other.storage for other in others)
    return value if is_whole and value.storage.node and not is_taken else value.copy()
