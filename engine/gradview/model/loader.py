"""Reads a whole model and checks every name in it, so that a bad one fails before it runs."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from gradview.descriptors.operator import OperatorDesc
from gradview.errors import BindingError, InputError
from gradview.model.dispatchables import read_dispatchable
from gradview.model.document import Node, parse_document
from gradview.model.resources import Resource, read_resource
from gradview.runtime.binding import Extent, require_fit
from gradview.wording import quoted


@dataclass(frozen=True)
class DispatchCommand:
    dispatchable: str
    bindings: Mapping[str, str]


@dataclass(frozen=True)
class PrintCommand:
    resource: str


@dataclass(frozen=True)
class Model:
    resources: Mapping[str, Resource]
    dispatchables: Mapping[str, OperatorDesc]
    commands: tuple[DispatchCommand | PrintCommand, ...]


def load_model(path: Path) -> Model:
    try:
        return parse_model(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def parse_model(data: bytes) -> Model:
    root = parse_document(data)
    dispatchables = {
        name: read_dispatchable(node) for name, node in root["dispatchables"].members().items()
    }
    resources = {name: read_resource(node) for name, node in root["resources"].members().items()}
    commands = (_command(node, resources, dispatchables) for node in root["commands"].elements())
    return Model(resources, dispatchables, tuple(commands))


def _command(
    node: Node, resources: Mapping[str, Resource], dispatchables: Mapping[str, OperatorDesc]
) -> DispatchCommand | PrintCommand:
    kind = node["type"].text()
    if kind.lower() == "print":
        return PrintCommand(node["resource"].one_of(resources, "resource"))
    if kind.lower() != "dispatch":
        node["type"].fail(f"must be dispatch or print, got {quoted(kind)}")

    name = node["dispatchable"].one_of(dispatchables, "dispatchable")
    desc, bound = dispatchables[name], node["bindings"]
    bound.refuse_misspellings(desc.tensors)
    bindings = {field: bound[field].one_of(resources, "resource") for field in desc.tensors}
    try:
        require_fit(
            desc, {f: Extent(r, 0, resources[r].size_in_bytes) for f, r in bindings.items()}
        )
    except BindingError as error:
        bound[error.field].fail(error.rule)
    return DispatchCommand(name, bindings)
