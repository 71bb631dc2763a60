"""A model's dispatchables, read into descriptors."""

from typing import Any

from gradview.descriptors.operator import OperatorDesc, operator_named, tensor_roles
from gradview.descriptors.record import Record, field_path
from gradview.descriptors.tensor import TensorDesc
from gradview.errors import DescriptorError, InputError
from gradview.model.document import Node

_FOREIGN_KINDS = {"hlsl": "HLSL", "onnx": "ONNX", "dmlserializedgraph": "serialized-graph"}


def read_dispatchable(node: Node) -> OperatorDesc:
    kind = node["type"]
    if foreign := _FOREIGN_KINDS.get(kind.text().lower()):
        kind.fail(f"{foreign} dispatchables are not supported; gradview runs DirectML operators")
    try:
        operator = operator_named(kind.text())
    except InputError as error:
        kind.fail(str(error))

    body = node.get("desc") or node.get("Desc") or node
    fields = _known_fields(body, operator)
    for name in tensor_roles(operator).keys() & fields.keys():
        fields[name] = _tensor_fields(body[name])
    try:
        return operator(**fields)
    except DescriptorError as error:
        raise DescriptorError(field_path([body.path, error.field]), error.rule) from None


def _known_fields(node: Node, record: type[Record]) -> dict[str, Any]:
    node.refuse_misspellings(record.model_fields)
    return {key: value for key, value in node.value.items() if key in record.model_fields}


def _tensor_fields(node: Node) -> dict[str, Any]:
    fields = _known_fields(node.get("Desc") or node, TensorDesc)
    if fields.get("Strides") == []:
        del fields["Strides"]
    return fields
