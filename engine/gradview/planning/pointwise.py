"""Plans operators that compute each output cell from the same cell of their inputs."""

from collections.abc import Mapping, Sequence

import numpy as np

from gradview.descriptors.operator import OperatorDesc
from gradview.planning.launch import Argument, Launch, assemble, ceil_div
from gradview.planning.layout import layouts

_CHUNK_BYTES = 16


def plan_pointwise(
    desc: OperatorDesc,
    files: Sequence[str],
    expression: str,
    parameters: Sequence[float] = (),
    macros: Mapping[str, str] | None = None,
) -> list[Launch]:
    """`expression` is OpenCL C in the inputs `a` and `b`, and the parameters `p[0]`, `p[1]`..."""
    (output,) = desc.outputs.values()
    inputs = list(desc.inputs)
    # The kernels always take two inputs. With one, the compiler drops the unused loads.
    names = (inputs[0], inputs[-1], *desc.outputs)
    tensors = [desc.tensors[name] for name in names]
    lanes = _CHUNK_BYTES // output.dtype.itemsize
    defines: dict[str, int | str] = {**(macros or {}), "APPLY(a, b, p)": expression, "LANES": lanes}
    table = np.array([*parameters, 0], np.float32 if output.dtype.kind == "f" else output.dtype)
    count = output.element_count
    sources = ["layout.cl", *files, "pointwise.cl"]
    arguments: tuple[Argument, ...] = (*names, table, np.uint32(count))

    if all(tensor.is_packed for tensor in tensors):
        kernel = assemble("pointwise_packed", output.DataType, sources, defines)
        return [Launch(kernel, arguments, ceil_div(count, lanes))]
    kernel = assemble("pointwise_strided", output.DataType, sources, defines)
    places = layouts(*((tensor.Sizes, tensor.element_strides) for tensor in tensors))
    return [Launch(kernel, (*arguments, places), count)]
