"""The checks that stand between a caller's buffers and a kernel."""

from collections.abc import Collection, Mapping
from typing import Protocol

from gradview.descriptors.operator import OperatorDesc
from gradview.errors import BindingError
from gradview.wording import suggestion


class Storage(Protocol):
    @property
    def size_in_bytes(self) -> int: ...


def require_names(given: Collection[str], needed: Collection[str], desc: OperatorDesc) -> None:
    for name in given:
        if name not in needed:
            raise BindingError(
                name,
                f"is not among the tensors to give for {desc.operator_type}: "
                f"{', '.join(needed)}{suggestion(name, needed)}",
            )
    for name in needed:
        if name not in given:
            raise BindingError(name, f"{desc.operator_type} needs it, but it was not given")


def require_fit(desc: OperatorDesc, buffers: Mapping[str, Storage]) -> None:
    tensors = desc.tensors
    for name, tensor in tensors.items():
        if buffers[name].size_in_bytes < tensor.size_in_bytes:
            raise BindingError(
                name,
                f"needs a buffer of {tensor.size_in_bytes:,} bytes, "
                f"got one of {buffers[name].size_in_bytes:,}",
            )
    for name, output in desc.outputs.items():
        for other, tensor in tensors.items():
            if other == name or buffers[other] is not buffers[name]:
                continue
            if not (desc.runs_in_place and other in desc.inputs):
                raise BindingError(
                    name, f"shares a buffer with {other}, which {desc.operator_type} does not allow"
                )
            if tensor.element_strides != output.element_strides:
                raise BindingError(
                    name,
                    f"may share a buffer with {other} only at the same strides, got "
                    f"{list(output.element_strides)} and {list(tensor.element_strides)}",
                )
