"""Several point-wise operators as one kernel, with their results in registers in between."""

from dataclasses import dataclass
from typing import NamedTuple

from gradview.core.enums import FLOAT_TYPES, TensorDataType
from gradview.core.launch import Launch, Part
from gradview.core.operator import OperatorDesc
from gradview.core.tensor import TensorDesc
from gradview.core.tuning import Tuning
from gradview.operators.pointwise.base import Pointwise
from gradview.operators.pointwise.plan import cell_function, launches_for_cells
from gradview.planning.source import value_type

_ROUNDING = {TensorDataType.FLOAT32: "as_stored", TensorDataType.FLOAT16: "as_stored_half"}


class Link(NamedTuple):
    """An operand is the name of one of the chain's inputs, or an earlier link's place."""

    desc: Pointwise
    operands: tuple[str | int, ...]


@dataclass(frozen=True)
class Chain:
    """Every input has the sizes of the output, which is the last link's."""

    links: tuple[Link, ...]
    inputs: tuple[tuple[str, TensorDesc], ...]

    @property
    def descs(self) -> list[Pointwise]:
        return [link.desc for link in self.links]

    def plan(self, tuning: Tuning) -> list[Launch]:
        numbers: list[float] = []
        functions, statements = [], []
        for place, (desc, operands) in enumerate(self.links):
            own_statements, parameters, includes = desc._cell()
            declared = [f"float {name}" for name in parameters]
            functions.append(
                cell_function(desc, f"link{place}", declared, own_statements, includes)
            )
            arguments = [each if isinstance(each, str) else f"y{each}" for each in operands]
            arguments += [f"p{len(numbers) + n}" for n in range(len(parameters))]
            numbers += parameters.values()
            (output,) = desc.outputs.values()
            value = f"link{place}({', '.join(arguments)})"
            if rounding := _ROUNDING.get(output.DataType):
                value = f"{rounding}({value}, zero)"
            statements.append(f"    const {value_type(output.DataType)} y{place} = {value};")
        declared = [f"{value_type(tensor.DataType)} {name}" for name, tensor in self.inputs]
        declared += [*(f"float p{n}" for n in range(len(numbers))), "float zero"]
        lines = [
            '#include "pointwise/chain.cl"',
            *functions,
            f"{value_type(output.DataType)} cell({', '.join(declared)})",
            "{",
            *statements,
            f"    return y{place};",
            "}\n",
        ]
        work = Part("generated from the operators' definitions", "\n".join(lines))
        inputs = {name: (name, tensor) for name, tensor in self.inputs}
        result, float32 = ("result", output), TensorDataType.FLOAT32
        return launches_for_cells(work, inputs, result, [*numbers, 0], float32, float32, tuning)


def can_be_a_link(desc: OperatorDesc) -> bool:
    """An integer's helper functions are built for one type, so a chain has none."""
    return type(desc)._plan is Pointwise._plan and desc.data_type in FLOAT_TYPES
