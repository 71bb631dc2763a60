"""Plans operators that compute each output cell from the same cell of their inputs."""

from collections.abc import Mapping, Sequence

import numpy as np

from gradview.core.launch import Argument, Launch, assemble, ceil_div
from gradview.core.operator import OperatorDesc
from gradview.core.tuning import Tuning
from gradview.planning.chunks import plan_cells

_PACKET_BYTES = 16


def plan_pointwise(
    desc: OperatorDesc,
    tuning: Tuning,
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
    lanes = _PACKET_BYTES // output.dtype.itemsize
    defines = {**(macros or {}), "APPLY(a, b, p)": expression, "PACKED_LANES": str(lanes)}
    defines["PACKETS"] = str(tuning.packets)
    table = np.array([*parameters, 0], np.float32 if output.dtype.kind == "f" else output.dtype)
    arguments: tuple[Argument, ...] = (*names, table)
    files = [*files, "pointwise/packed.cl"]

    if not all(tensor.is_packed for tensor in tensors):
        return [plan_cells("pointwise_strided", files, defines, tensors, output, arguments, tuning)]
    kernel = assemble(
        "pointwise_packed",
        output.DataType,
        ["common/layout.cl", "common/chunks.cl", *files],
        defines,
    )
    count = output.element_count
    return [Launch(kernel, (*arguments, np.uint32(count)), ceil_div(count, lanes * tuning.packets))]
