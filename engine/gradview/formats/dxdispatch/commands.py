"""A model's commands."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from gradview.core.enums import FLOAT_TYPES
from gradview.core.operator import OperatorDesc
from gradview.core.wording import quoted, sizes_text, suggestion
from gradview.formats.dxdispatch.bindings import Source, read_bindings
from gradview.formats.dxdispatch.document import Node
from gradview.formats.dxdispatch.files import suffix_of
from gradview.formats.dxdispatch.resources import Resource
from gradview.formats.dxdispatch.sources import is_picture, read_picture_sizes, read_sizes

_KEYS = {
    "dispatch": ("dispatchable", "bindings"),
    "print": ("resource", "verbose"),
    "writeFile": ("resource", "targetPath", "dimensions"),
}


@dataclass(frozen=True)
class DispatchCommand:
    dispatchable: str
    bindings: Mapping[str, Source]


@dataclass(frozen=True)
class PrintCommand:
    resource: str
    verbose: bool = False


@dataclass(frozen=True)
class WriteCommand:
    resource: str
    path: str
    # None for raw bytes.
    sizes: tuple[int, ...] | None


Command = DispatchCommand | PrintCommand | WriteCommand


def read_command(
    node: Node,
    resources: Mapping[str, Resource],
    descriptors: Mapping[str, OperatorDesc],
    warnings: list[str],
) -> Command:
    given = node["type"].text()
    kind = next((kind for kind in _KEYS if kind.lower() == given.lower()), None)
    if kind is None:
        node["type"].fail(
            f"must be dispatch, print or writeFile, got {quoted(given)}{suggestion(given, _KEYS)}"
        )
    node.refuse_misspellings(_KEYS[kind])
    if kind == "dispatch":
        name = node["dispatchable"].one_of(descriptors, "dispatchable")
        bindings = read_bindings(node, descriptors[name], resources, warnings, owned=False)
        return DispatchCommand(name, bindings)

    name = node["resource"].one_of(resources, "resource")
    if kind == "writeFile":
        if not (path := node["targetPath"].text()):
            node["targetPath"].fail("is empty")
        return WriteCommand(name, path, _written_sizes(node, path, resources[name]))
    if resources[name].data_type is None:
        node["resource"].fail(f"{quoted(name)} has mixed types, so it cannot be printed")
    verbose = node.get("verbose")
    return PrintCommand(name, verbose.boolean() if verbose else False)


def _written_sizes(node: Node, path: str, resource: Resource) -> tuple[int, ...] | None:
    count = resource.size_in_bytes // resource.values.itemsize
    if is_picture(path):
        if resource.data_type not in FLOAT_TYPES:
            node["resource"].fail("must be FLOAT32 or FLOAT16 to become a picture")
        sizes = read_picture_sizes(node["dimensions"])
    elif suffix_of(path) == ".npy":
        if resource.data_type is None:
            node["resource"].fail("has mixed types, so it can be written only as raw bytes")
        stated = node.get("dimensions")
        sizes = (read_sizes(stated) if stated else ()) or (count,)
    else:
        return None
    if math.prod(sizes) > count:
        node["dimensions"].fail(
            f"{sizes_text(sizes)} is {math.prod(sizes):,} values, but the resource has {count:,}"
        )
    return sizes
