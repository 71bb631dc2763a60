"""Plans operators that compute each output cell from the same cell of their inputs."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from gradview.core.enums import TensorDataType
from gradview.core.launch import Argument, Kernel, Launch, Part, ceil_div
from gradview.core.operator import OperatorDesc
from gradview.core.tensor import TensorDesc
from gradview.core.tuning import Tuning
from gradview.planning.chunks import bits_type, cell_chunks
from gradview.planning.layout import along, memory_order, merged_axes, offset_macro
from gradview.planning.source import assemble, value_type

_PACKET_BYTES = 16
_SHORTEST_ROW = 128
_USUAL_NAMES = {"InputTensor": "x", "InputGradientTensor": "dy"}


def plan_pointwise(
    desc: OperatorDesc,
    tuning: Tuning,
    statements: Sequence[str],
    parameters: Mapping[str, float],
    includes: Sequence[str],
    parameter_type: TensorDataType | None = None,
) -> list[Launch]:
    """`statements` are OpenCL C in the parameters and the inputs: x, dy, or a for ATensor.

    The parameters have the operator's data type, unless `parameter_type` names another.
    """
    parameter_type = parameter_type or desc.data_type
    declared = [f"{value_type(parameter_type)} {name}" for name in parameters]
    text = cell_function(desc, "cell", declared, statements, includes)
    work = Part("generated from the operator's definition", text)
    inputs = {_operand_name(field): (field, tensor) for field, tensor in desc.inputs.items()}
    (result,), numbers = desc.outputs.items(), [*parameters.values()]
    return launches_for_cells(work, inputs, result, numbers, desc.data_type, parameter_type, tuning)


def launches_for_cells(
    work: Part,
    operands: Mapping[str, tuple[str, TensorDesc]],
    result: tuple[str, TensorDesc],
    parameters: Sequence[float],
    data_type: TensorDataType,
    parameter_type: TensorDataType,
    tuning: Tuning,
) -> list[Launch]:
    """`work` defines `cell`. Each of its `operands` is a tensor, and the name that binds it."""
    inputs, output = {name: tensor for name, (_, tensor) in operands.items()}, result[1]
    tensors = [*inputs.values(), output]
    are_packed, count = all(tensor.is_packed for tensor in tensors), output.element_count
    macros: dict[str, int | str] = {}
    layouts = []
    has_halves = any(map(_is_half, tensors))
    goes_by_cell = tuning.is_serial and (tuning.converts_halves or not has_halves)
    halves: dict[str, int | str] = {"CONVERTS_HALVES": 1} if has_halves else {}
    group = None
    if goes_by_cell and are_packed and tuning.repays_serial_kernel(count):
        driver, lanes, macros = "by_cell", 1, halves
    elif goes_by_cell and not are_packed and (found := _along_rows(tensors, tuning)):
        driver, lanes, group, macros = "by_cell", 1, found[0], found[1] | halves
    elif are_packed:
        lanes = _PACKET_BYTES // max(tensor.dtype.itemsize for tensor in tensors)
        driver, items = "packed", lanes * tuning.packets
        macros = {"LANES": lanes, "PACKETS": tuning.packets}
    else:
        lanes, macros, places = cell_chunks(tensors, output, tuning)
        driver, count, items, layouts = "strided", count // lanes, 1, [places]

    rows = [_row(n, *each, lanes) for n, each in enumerate([*inputs.items(), ("result", output)])]
    values = [*(f"OF({name})" for name in inputs), *(f"p[{n}]" for n in range(len(parameters)))]
    macros |= {"INPUTS(DO)": " ".join(rows[:-1]), "RESULT(DO)": rows[-1]}
    macros["CELL(OF)"] = f"cell({', '.join(values)})"
    macros["PARAMETER"] = value_type(parameter_type)
    kernel = assemble(f"pointwise_{driver}", data_type, [work, f"pointwise/{driver}.cl"], macros)
    dtype = parameter_type.dtype
    table = np.array([*parameters, 0], np.float32 if dtype.kind == "f" else dtype)
    names = [name for name, _ in (*operands.values(), result)]
    arguments: tuple[Argument, ...] = (*names, table, *layouts)
    if group:
        return [Launch(replace(kernel, name="pointwise_along_rows"), arguments, count, group)]
    if driver == "by_cell":
        return _in_whole_groups(kernel, arguments, count, tuning.streaming_group_size)
    # Each cell that fills no chunk needs a work item, even where a work-group is only one.
    work_items = max(ceil_div(count, items), output.element_count % lanes)
    return [Launch(kernel, (*arguments, np.uint32(count)), work_items)]


def _along_rows(
    tensors: Sequence[TensorDesc], tuning: Tuning
) -> tuple[int, dict[str, int | str]] | None:
    """A work-group's size and the macros, if all rows are long, and gapless or of one cell."""
    sizes, order = tensors[-1].Sizes, memory_order(tensors[-1])
    shapes = [along(order, sizes, tensor) for tensor in tensors]
    lengths, steps = zip(*((merged_axes(*shape) or [(1, 0)])[-1] for shape in shapes), strict=True)
    length, sizes_to_try = (
        math.gcd(*lengths),
        range(tuning.streaming_group_size, _SHORTEST_ROW - 1, -8),
    )
    group = next((size for size in sizes_to_try if length % size == 0), None)
    if not (group and max(steps) == 1 and tuning.is_large(tensors)):
        return None
    choices = " : ".join(f"(n) == {n} ? {step}" for n, step in enumerate(steps))
    return group, {**offset_macro(*shapes), "STEP(n)": f"({choices} : 0)"}


def _in_whole_groups(
    kernel: Kernel, arguments: tuple[Argument, ...], count: int, group: int
) -> list[Launch]:
    whole = count - count % group
    bounds = np.uint32(whole), np.uint32(count)
    launches = (
        Launch(replace(kernel, name="pointwise_whole_groups"), arguments, whole, group),
        Launch(replace(kernel, name="pointwise_last_cells"), (*arguments, *bounds), count - whole),
    )
    return [launch for launch in launches if launch.work_items]


def _is_half(tensor: TensorDesc) -> bool:
    return tensor.DataType is TensorDataType.FLOAT16


def _operand_name(field: str) -> str:
    return _USUAL_NAMES.get(field) or field.removesuffix("Tensor").lower()


def _row(number: int, name: str, tensor: TensorDesc, lanes: int) -> str:
    """As pointwise/operands.cl describes it."""
    value = value_type(tensor.DataType)
    element, storage = ("ushort", "HALF") if _is_half(tensor) else (value, "PLAIN")
    return f"DO({number}, {name}, {element}, {value}, {storage}, {bits_type(lanes, tensor)})"


def cell_function(
    desc: OperatorDesc,
    name: str,
    parameters: Sequence[str],
    statements: Sequence[str],
    includes: Sequence[str],
) -> str:
    (output,) = desc.outputs.values()
    declared = [
        f"{value_type(tensor.DataType)} {_operand_name(field)}"
        for field, tensor in desc.inputs.items()
    ]
    declared += parameters
    lines = [
        *(f'#include "{file}"' for file in includes),
        f"// {desc.operator_type}, for one cell.",
        f"{value_type(output.DataType)} {name}({', '.join(declared)})",
        "{",
        *(f"    {statement};" for statement in statements),
        "}\n",
    ]
    return "\n".join(lines)
