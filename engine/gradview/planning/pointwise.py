"""Plans operators that compute each output cell from the same cell of their inputs."""

import numpy as np

from gradview.descriptors.operator import OperatorDesc
from gradview.planning.launch import Launch, assemble, ceil_div

_CHUNK_BYTES = 16


def plan_pointwise(desc: OperatorDesc, file: str, function: str) -> list[Launch]:
    """Apply `function` of the kernel file `file`; it takes one float per input tensor."""
    (output,) = desc.outputs.values()
    inputs = list(desc.inputs)
    # The kernels always take two inputs. With one, the compiler drops the unused loads.
    names = (inputs[0], inputs[-1], *desc.outputs)
    call = f"{function}({', '.join('ab'[: len(inputs)])})"
    lanes = _CHUNK_BYTES // output.dtype.itemsize
    defines: dict[str, int | str] = {"APPLY(a, b)": call, "LANES": lanes}
    count = output.element_count
    files = [file, "pointwise.cl"]

    if all(tensor.is_packed for tensor in desc.tensors.values()):
        kernel = assemble("pointwise_packed", output.DataType, files, defines)
        return [Launch(kernel, (*names, np.uint32(count)), ceil_div(count, lanes))]

    strides = [desc.tensors[name].element_strides for name in names]
    axes = np.array([output.Sizes, *strides], np.uint32).T.copy()
    kernel = assemble("pointwise_strided", output.DataType, files, defines)
    return [Launch(kernel, (*names, np.uint32(count), axes, np.int32(output.rank)), count)]
