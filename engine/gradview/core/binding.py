"""The checks that stand between a caller's buffers and a kernel."""

from collections.abc import Collection, Hashable, Mapping
from typing import Any, NamedTuple

from gradview.core.enums import TensorFlag
from gradview.core.errors import BindingError
from gradview.core.operator import OperatorDesc
from gradview.core.wording import counted, suggestion

_OFFSET_MULTIPLE = 16


class Extent(NamedTuple):
    """A range of bytes. `memory` is anything that tells one allocation from another."""

    memory: Hashable
    start: int
    size_in_bytes: int


def owned_tensors(desc: OperatorDesc) -> list[str]:
    return [name for name, t in desc.inputs.items() if t.Flags is TensorFlag.OWNED_BY_DML]


def by_tensor(
    given: Mapping[str, Any], needed: Collection[str], desc: OperatorDesc
) -> dict[str, Any]:
    """One value for each needed tensor. A list field may be given as a list."""
    if not isinstance(given, Mapping):
        example = ", ".join(f'"{name}": ...' for name in needed)
        raise BindingError(
            "", f"tensors go by name, as in {{{example}}}, got {type(given).__name__}"
        )
    values: dict[str, Any] = {}
    for name, value in given.items():
        listed = [other for other in needed if other.startswith(f"{name}[")]
        if listed and isinstance(value, list | tuple):
            if len(value) != len(listed):
                raise BindingError(name, f"needs {counted(len(listed), 'item')}, got {len(value)}")
            values |= dict(zip(listed, value, strict=True))
        elif name in needed:
            values[name] = value
        else:
            raise BindingError(
                name,
                f"is not among the tensors to give for {desc.operator_type}: "
                f"{', '.join(needed) or 'there are none'}{suggestion(name, needed)}",
            )
    for name in needed:
        if name not in values:
            raise BindingError(name, f"{desc.operator_type} needs it, but it was not given")
    return values


def require_fit(desc: OperatorDesc, extents: Mapping[str, Extent]) -> None:
    """Each extent holds its tensor, and no output lies over another tensor unless it may."""
    tensors = desc.tensors
    for name, extent in extents.items():
        if extent.size_in_bytes < tensors[name].size_in_bytes:
            raise BindingError(
                name,
                f"needs a buffer of {tensors[name].size_in_bytes:,} bytes, "
                f"got one of {extent.size_in_bytes:,}",
            )
        if extent.start % _OFFSET_MULTIPLE:
            raise BindingError(
                name, f"must start at a multiple of {_OFFSET_MULTIPLE} bytes, got {extent.start:,}"
            )
    used = {
        name: e._replace(size_in_bytes=tensors[name].size_in_bytes) for name, e in extents.items()
    }
    for name in (name for name in desc.outputs if name in used):
        for other in used:
            if other != name and _overlap(used[name], used[other]):
                _require_in_place(desc, name, other, used[name].start == used[other].start)


def _overlap(a: Extent, b: Extent) -> bool:
    apart = a.start + a.size_in_bytes <= b.start or b.start + b.size_in_bytes <= a.start
    return a.memory == b.memory and not apart


def _require_in_place(desc: OperatorDesc, output: str, other: str, same_start: bool) -> None:
    if not desc._may_overwrite(output, other):
        raise BindingError(
            output, f"shares a buffer with {other}, which {desc.operator_type} does not allow"
        )
    ours, theirs = (list(desc.tensors[name].element_strides) for name in (output, other))
    if ours != theirs or not same_start:
        raise BindingError(
            output,
            f"may share a buffer with {other} only at the same offset and strides, "
            f"got {'other offsets' if ours == theirs else f'{ours} and {theirs}'}",
        )
