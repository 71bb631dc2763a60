"""How an activation runs inside another operator's kernel.

The host's kernel lists `pointwise/activation.cl` among its files, takes `global const float *fused`, and
stores `FUSED(value, fused)`. Parameters are data, so changing one needs no compiler.
"""

import numpy as np

from gradview.core.activation import Activation, fusable_operators
from gradview.core.tensor import Array


def fused_macro(activation: Activation | None, name: str = "FUSED") -> dict[str, str]:
    if activation is None:
        return {f"{name}(x, p)": "(x)"}
    arguments = ["x", *(f"(p)[{index}]" for index in range(len(activation.parameters)))]
    function = fusable_operators()[activation.Type].fused_function
    return {f"{name}(x, p)": f"{function}({', '.join(arguments)})"}


def fused_parameters(activation: Activation | None) -> Array:
    """Always two floats, so that several activations' parameters can be laid end to end."""
    values = activation.parameters.values() if activation else ()
    return np.array([*values, 0, 0][:2], np.float32)
