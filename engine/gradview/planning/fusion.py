"""How an activation runs inside another operator's kernel.

The host's kernel includes `common/activations.cl`, takes `global const float *fused`, and stores
`FUSED(value, fused)`. Parameters are data, so changing one needs no compiler.
`FUSE_VECTOR` changes a whole vector in place, for which a CPU has much quicker functions.
"""

from collections.abc import Sequence

import numpy as np

from gradview.core.activation import Activation, fusable_operators, parameters_of, short_name
from gradview.core.tensor import Array

# It is on no disk: its functions come from the activations' definitions.
ACTIVATIONS_FILE = "common/activations.cl"
_MOST_PARAMETERS = 2


def activation_call(operator_type: str, arguments: Sequence[str]) -> str:
    return f"activation_{short_name(operator_type).lower()}({', '.join(arguments)})"


def call_with_table(operator_type: str) -> str:
    """The activation of `x`, with its parameters in the array `p`."""
    count = len(parameters_of(fusable_operators()[operator_type]))
    return activation_call(operator_type, ["x", *(f"(p)[{index}]" for index in range(count))])


def activation_functions() -> str:
    texts = ["// The activations that can be fused, generated from their definitions.\n"]
    for name, operator in fusable_operators().items():
        signature = activation_call(name, [f"float {p}" for p in ("x", *parameters_of(operator))])
        texts.append(f"float {signature}\n{{\n    return {operator.expression};\n}}\n")
    return "\n".join(texts)


def fused_macro(activation: Activation | None) -> dict[str, str]:
    if not activation:
        return {"FUSED(x, p)": "(x)", "FUSE_VECTOR(type, cells, p)": ""}
    operator = fusable_operators()[activation.Type]
    named = (f", {name} = (p)[{index}]" for index, name in enumerate(parameters_of(operator)))
    in_place = f"const type x = (cells){''.join(named)}; (cells) = {operator.expression};"
    return {
        "FUSED(x, p)": call_with_table(activation.Type),
        "FUSE_VECTOR(type, cells, p)": f"do {{ {in_place} }} while (0)",
    }


def fused_parameters(activation: Activation | None) -> Array:
    """Always equally many, so that several activations' parameters can be laid end to end."""
    values = [*activation.parameters.values()] if activation else []
    return np.array(values + [0] * (_MOST_PARAMETERS - len(values)), np.float32)
