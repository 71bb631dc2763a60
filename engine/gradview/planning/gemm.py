"""Plans GEMM: the Gemm struct of gemm.cl."""

from typing import TYPE_CHECKING

import numpy as np

from gradview.descriptors.tensor import TensorDesc
from gradview.planning.fusion import fused_macro, fused_parameters
from gradview.planning.launch import Launch, assemble

if TYPE_CHECKING:
    from gradview.operators.gemm import GemmDesc

_FILES = ["activation.cl", "long_sum.cl", "gemm.cl"]


def _matrices(tensor: TensorDesc, transform: str = "NONE") -> tuple[int, ...]:
    *batch, row, column = (0, 0, *tensor.element_strides)[-4:]
    return (*batch, column, row) if transform == "TRANSPOSE" else (*batch, row, column)


def plan_gemm(desc: "GemmDesc") -> list[Launch]:
    output = desc.OutputTensor
    shape = [
        *_matrices(desc.ATensor, desc.TransA),
        *_matrices(desc.BTensor, desc.TransB),
        *_matrices(desc.CTensor or output),
        *_matrices(output),
        *(1, *output.Sizes)[-3:],
        desc.ATensor.Sizes[-2 if desc.TransA == "TRANSPOSE" else -1],
    ]
    arguments = (
        "ATensor",
        "BTensor",
        "CTensor" if desc.CTensor and desc.Beta else None,
        "OutputTensor",
        np.array(shape, np.uint32),
        np.float32(desc.Alpha),
        np.float32(desc.Beta),
        fused_parameters(desc.FusedActivation),
        np.uint32(output.element_count),
    )
    kernel = assemble("gemm", desc.data_type, _FILES, fused_macro(desc.FusedActivation))
    return [Launch(kernel, arguments, output.element_count)]
