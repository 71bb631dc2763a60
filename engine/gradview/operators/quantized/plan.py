"""Plans quantised sums: the Codings of quantized/coding.cl, beside a float operator's shape."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from gradview.core.enums import TensorDataType
from gradview.core.launch import Argument, Launch, quickest
from gradview.core.operator import OperatorDesc
from gradview.core.tuning import Tuning
from gradview.operators.convolution.definition import ConvolutionDesc
from gradview.operators.convolution.plan_product import arranged_filter, as_product
from gradview.operators.convolution.shape import convolution_shape, fixed_shape
from gradview.operators.matrix.gemm import GemmDesc
from gradview.operators.matrix.plan import gemm_shape
from gradview.operators.pooling.definitions import AveragePooling1Desc
from gradview.operators.pooling.plan import over_windows
from gradview.planning.fixed import index_macro, initialiser, table_of
from gradview.planning.layout import broadcast_strides
from gradview.planning.product import Description, product_ways
from gradview.planning.product_sums import Product
from gradview.planning.source import assemble, value_type

_NO_ZERO_POINT = np.zeros(1, np.uint32)  # as wide as any


def coded_operands(desc: OperatorDesc, left: str, right: str) -> tuple[Argument, ...]:
    """OPERANDS, for the factors with these stems."""
    tensors = desc.tensors
    operands: list[Argument] = []
    codings = []
    for stem in (left, right, "Output"):
        whole, scale, zero_point = (f"{stem}{part}Tensor" for part in ("", "Scale", "ZeroPoint"))
        operands += [whole, scale if scale in tensors else None]
        operands.append(zero_point if zero_point in tensors else _NO_ZERO_POINT)
        steps = (
            max(broadcast_strides(tensors[n])) if n in tensors else 0 for n in (scale, zero_point)
        )
        codings.append([128 * (tensors[whole].DataType is TensorDataType.INT8), *steps])
    return (*operands, "BiasTensor" if "BiasTensor" in tensors else None, table_of(codings))


def plan_matrix(desc: OperatorDesc, plain: GemmDesc, tuning: Tuning) -> list[Launch]:
    shape, product = gemm_shape(plain, plain.OutputTensor)
    product, operands = replace(product, is_whole=True), coded_operands(desc, "A", "B")
    if (a := desc.inputs["ATensor"]).dtype.itemsize > 1:
        wide, file = {"WIDE": value_type(a.DataType)}, "quantized/matrix_wide.cl"
        return [_plain(desc, "quantized_matrix_wide", file, wide, operands, shape)]
    if tuning.is_large_product(product.cells, product.terms):
        fixed = {"SHAPE": initialiser(shape), **index_macro(desc.tensors.values())}
        file = "quantized/matrix_as_product.cl"
        if launches := _tiled(desc, file, fixed, operands, product, tuning):
            return launches
    return [_plain(desc, "quantized_matrix", "quantized/matrix.cl", {}, operands, shape)]


def plan_convolution(desc: OperatorDesc, plain: ConvolutionDesc, tuning: Tuning) -> list[Launch]:
    product = replace(as_product(plain), is_whole=True)
    operands = coded_operands(desc, "Filter", "Input")
    if is_large := tuning.is_large_product(product.cells, product.terms):
        w, memory, copies = arranged_filter(desc, input_axis=1, tuning=tuning)
        file, arranged = "quantized/convolution_as_product.cl", (memory, *operands[1:])
        if launches := _tiled(desc, file, fixed_shape(plain, w), arranged, product, tuning):
            return [*copies, *launches]
    w, file = plain.FilterTensor, "quantized/convolution.cl"
    macros, shape = fixed_shape(plain, w) if is_large else {}, convolution_shape(plain, w)
    return [_plain(desc, "quantized_convolution", file, macros, operands, shape)]


def plan_pooling(desc: OperatorDesc, plain: AveragePooling1Desc, tuning: Tuning) -> list[Launch]:
    x, y = plain.InputTensor, plain.OutputTensor
    name, file = "quantized_pooling", "quantized/pooling.cl"
    operands = coded_operands(desc, "Input", "Input")
    return [over_windows(plain, tuning, name, file, operands, (x, y, y), plain.IncludePadding)]


def _scales_type(desc: OperatorDesc) -> TensorDataType:
    """A kernel learns the bytes' signs from its arguments, so one text serves for all."""
    return desc.data_type if desc.data_type.dtype.kind == "f" else TensorDataType.FLOAT32


def _plain(
    desc: OperatorDesc,
    name: str,
    file: str,
    macros: Mapping[str, str],
    operands: tuple[Argument, ...],
    shape: list[Any],
) -> Launch:
    count = desc.outputs["OutputTensor"].element_count
    kernel = assemble(name, _scales_type(desc), [file], macros)
    return Launch(kernel, (*operands, table_of(shape), np.uint32(count)), count)


def _tiled(
    desc: OperatorDesc,
    file: str,
    macros: Mapping[str, str],
    operands: tuple[Argument, ...],
    product: Product,
    tuning: Tuning,
) -> list[Launch]:
    described = Description("quantized", _scales_type(desc), file, macros, operands)
    return quickest(product_ways(product, described, tuning))
