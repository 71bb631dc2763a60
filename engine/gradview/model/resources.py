"""A model's resources: buffers and their initial values."""

from dataclasses import dataclass

import numpy as np

from gradview.descriptors.enums import TensorDataType
from gradview.descriptors.scalars import MAX_UINT, whole_number
from gradview.descriptors.tensor import Array
from gradview.model.document import Node
from gradview.wording import bytes_text, quoted

MAX_RESOURCE_BYTES = 2**32
_KEYS = ("initialValuesDataType", "initialValues", "sizeInBytes", "initialValuesOffsetInBytes")


@dataclass(frozen=True)
class Resource:
    """`values` are flat. Their type and count are also those in which the resource prints."""

    values: Array
    size_in_bytes: int


def read_resource(node: Node) -> Resource:
    node.refuse_misspellings(_KEYS)
    initial = node["initialValues"]
    if isinstance(initial.value, dict) and "sourcePath" in initial.value:
        initial["sourcePath"].fail("values from files are not supported; write them inline")
    data_type = _data_type(node["initialValuesDataType"])
    if isinstance(initial.value, dict):
        values = _sequence(initial, data_type)
    else:
        values = _typed([_number(item, data_type) for item in initial.elements()], data_type)
    if values.size == 0:
        initial.fail("needs at least one value")
    size = node.get("sizeInBytes")
    if size is None:
        return Resource(values, values.nbytes + -values.nbytes % 4)
    return Resource(values, integer(size, values.nbytes, MAX_RESOURCE_BYTES))


def integer(node: Node, lowest: int, highest: int) -> int:
    try:
        return whole_number(node.value, lowest, highest)
    except ValueError as error:
        node.fail(str(error))


def _data_type(node: Node) -> TensorDataType:
    names = [name for member in TensorDataType for name in (member.value, member.dml_name)]
    return TensorDataType(node.one_of(names, "data type"))


def _number(node: Node, data_type: TensorDataType) -> float:
    if data_type.dtype.kind != "f":
        limits = np.iinfo(data_type.dtype)
        return integer(node, limits.min, limits.max)
    is_special = isinstance(node.value, str) and node.value.lower() in ("nan", "inf", "-inf")
    if not is_special and type(node.value) not in (int, float):
        node.fail(f'must be a number, "nan", "inf" or "-inf", got {quoted(node.value)}')
    try:
        return float(node.value)
    except OverflowError:
        node.fail(f"is too large for {data_type}")


@np.errstate(over="ignore")
def _typed(numbers: list[float], data_type: TensorDataType) -> Array:
    return np.array(numbers, data_type.dtype)


@np.errstate(all="ignore")
def _sequence(node: Node, data_type: TensorDataType) -> Array:
    count = integer(node["valueCount"], 1, MAX_UINT)
    if (size := count * data_type.dtype.itemsize) > MAX_RESOURCE_BYTES:
        node["valueCount"].fail(
            f"makes {bytes_text(size)}; a resource holds at most {bytes_text(MAX_RESOURCE_BYTES)}"
        )
    if node.get("value") or not (node.get("valueStart") or node.get("valueDelta")):
        return np.broadcast_to(_typed([_number(node["value"], data_type)], data_type), count)
    start, delta = (_number(node[key], data_type) for key in ("valueStart", "valueDelta"))
    steps = np.repeat(_typed([start, delta], data_type), [1, count - 1])
    # DxDispatch adds step by step in the element type, and so rounds at every step.
    return np.cumsum(steps, dtype=data_type.dtype)
