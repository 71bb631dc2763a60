"""Finds the point-wise steps that one kernel can do, because nothing else reads between them."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import cast

from gradview.core.tensor import Sizes, TensorDesc
from gradview.core.tuning import Tuning
from gradview.core.value import reshaped_strides
from gradview.operators.pointwise.base import Pointwise
from gradview.operators.pointwise.chain import Chain, Link, can_be_a_link
from gradview.runtime.program import ChainedSteps, Step

# A kernel's arguments have room for at least 1 KiB, and a compiler's time grows with its length.
_MOST_LINKS = 24
# For each work item that a device runs at once.
_CELLS_WORTH_A_LAUNCH = 4


@dataclass(eq=False)
class _Group:
    """It grows from its last step backwards. Each step's inputs are seen at that one's sizes."""

    last: int
    members: dict[int, dict[str, TensorDesc]] = field(default_factory=dict)


def chained(
    steps: Sequence[Step], needed_later: Collection[str], tuning: Tuning
) -> list[Step | ChainedSteps]:
    """The same work. A chain runs in the place of its last step."""
    # By buffer: the groups that read it, each with how it sees it. None is any other reader.
    readers: defaultdict[str, set[tuple[_Group, TensorDesc] | None]] = defaultdict(set)
    groups: dict[int, _Group] = {}
    for at, step in reversed([*enumerate(steps)]):
        if not can_be_a_link(step.desc):
            for name in step.desc.inputs:
                readers[step.names[name]].add(None)
            continue
        ((output, written),) = step.desc.outputs.items()
        reader, *others = readers[step.names[output]] or [None]
        group = _Group(at)
        seen = {n: _at(t, t.Sizes, t.element_strides) for n, t in step.desc.inputs.items()}
        if reader and not others and step.names[output] not in needed_later:
            moved = {name: _through(reader[1], written, tensor) for name, tensor in seen.items()}
            if all(moved.values()) and _takes(reader[0], step, reader[1], tuning):
                group, seen = reader[0], cast(dict[str, TensorDesc], moved)
        groups[at], group.members[at] = group, seen
        for name, tensor in seen.items():
            readers[step.names[name]].add((group, tensor))
    return [*_in_order(steps, groups)]


def _takes(group: _Group, step: Step, view: TensorDesc, tuning: Tuning) -> bool:
    """A chain's kernel is built for it alone, so the pass that it saves must be worth that."""
    (written,) = step.desc.outputs.values()
    # A broadcast step is worked out again for each cell, which must cost less than its launch.
    repeats = view.element_count > written.element_count
    is_cheap = not repeats or view.element_count <= _CELLS_WORTH_A_LAUNCH * tuning.busy_items
    return len(group.members) < _MOST_LINKS and is_cheap and tuning.is_large([view, view])


def _through(view: TensorDesc, written: TensorDesc, read: TensorDesc) -> TensorDesc | None:
    """A step reads `read` to make `written`. These are the cells that it reads to make `view`."""
    strides: Sequence[int] | None = None
    if not written.is_packed:
        return None
    if read.is_packed:
        strides = view.element_strides
    elif view.is_packed and view.element_count == written.element_count:
        strides = reshaped_strides(read.Sizes, read.element_strides, view.Sizes)
    else:
        axes = zip(written.Sizes, written.element_strides, read.element_strides, strict=True)
        steps = {(size, stride): own for size, stride, own in axes}
        wanted = [*zip(view.Sizes, view.element_strides, strict=True)]
        if all(size == 1 or not stride or (size, stride) in steps for size, stride in wanted):
            strides = [steps.get(axis, 0) for axis in wanted]
    return None if strides is None else _at(read, view.Sizes, strides)


def _at(tensor: TensorDesc, sizes: Sizes, strides: Sequence[int]) -> TensorDesc:
    """Written so that two views of the same cells are equal."""
    own = tuple(stride * (size > 1) for size, stride in zip(sizes, strides, strict=True))
    return TensorDesc.packed(sizes, tensor.DataType).replace(Strides=own)


def _in_order(steps: Sequence[Step], groups: Mapping[int, _Group]) -> Iterator[Step | ChainedSteps]:
    for at, step in enumerate(steps):
        if at not in groups or len(groups[at].members) == 1:
            yield step
        elif groups[at].last == at:
            yield _joined(steps, groups[at])


def _joined(steps: Sequence[Step], group: _Group) -> ChainedSteps:
    places: dict[str, int] = {}
    inputs: dict[tuple[str, TensorDesc], str] = {}
    links: list[Link] = []
    for at, seen in sorted(group.members.items()):
        desc, names = steps[at].desc, steps[at].names
        operands = tuple(
            places[name]
            if (name := names[tensor]) in places
            else inputs.setdefault((name, view), f"x{len(inputs)}")
            for tensor, view in seen.items()
        )
        places[result := names[next(iter(desc.outputs))]] = len(links)
        links.append(Link(cast(Pointwise, desc), operands))
    chain = Chain(tuple(links), tuple((own, view) for (_, view), own in inputs.items()))
    return ChainedSteps(
        chain, {own: name for (name, _), own in inputs.items()} | {"result": result}
    )
