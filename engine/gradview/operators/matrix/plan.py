"""Plans GEMM: the Gemm struct of matrix/shape.cl, for the plain kernel or a tiled product."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from gradview.core.launch import Argument, Launch, Scratch, Way, quickest, scratch_limit
from gradview.core.tensor import TensorDesc
from gradview.core.tuning import Tuning
from gradview.planning.eights import InEights, lies_in_eights, suits_matrix_units, ways_in_eights
from gradview.planning.fixed import index_macro, initialiser, table_of
from gradview.planning.fusion import fused_macro, fused_parameters
from gradview.planning.layout import along
from gradview.planning.product import Description, product_ways
from gradview.planning.product_sums import Product
from gradview.planning.source import assemble

if TYPE_CHECKING:
    from gradview.operators.matrix.gemm import GemmDesc

_FEW_COLUMNS = 32


def _matrices(strides: Sequence[int], transform: str = "NONE") -> tuple[int, ...]:
    *batch, row, column = (0, 0, *strides)[-4:]
    return (*batch, column, row) if transform == "TRANSPOSE" else (*batch, row, column)


def gemm_shape(desc: "GemmDesc", output: TensorDesc) -> tuple[list[Any], Product]:
    """The fields of the Gemm struct, and the same as a product."""
    a = _matrices(desc.ATensor.element_strides, desc.TransA)
    b = _matrices(desc.BTensor.element_strides, desc.TransB)
    strides = [a, b, *(_matrices(t.element_strides) for t in (desc.CTensor or output, output))]
    *batches, rows, columns = (1, *output.Sizes)
    depth = desc.ATensor.Sizes[-2 if desc.TransA == "TRANSPOSE" else -1]
    product = Product(
        math.prod(batches),
        rows,
        columns,
        depth,
        left_terms_are_adjacent=a[3] <= a[2] or rows == 1,
        right_terms_are_adjacent=b[2] < b[3] or columns == 1,
    )
    return [*strides, batches[-1], rows, columns, depth], product


def plan_gemm(desc: "GemmDesc", tuning: Tuning, sums: Scratch | None = None) -> list[Launch]:
    """`sums` takes the result in place of the output, packed and in float32."""
    output = TensorDesc.packed(desc.OutputTensor.Sizes) if sums else desc.OutputTensor
    shape, product = gemm_shape(desc, output)
    adds_c = bool(desc.CTensor and desc.Beta)
    operands: tuple[Argument, ...] = (
        "ATensor",
        "BTensor",
        "CTensor" if adds_c else None,
        sums or "OutputTensor",
        np.float32(desc.Alpha),
        np.float32(desc.Beta),
        fused_parameters(desc.FusedActivation),
    )
    fused = fused_macro(desc.FusedActivation) | ({"SUMS_AS_FLOAT": "1"} if sums else {})

    if tuning.is_large_product(product.cells, product.terms):
        defines = {**fused, **index_macro(desc.tensors.values()), "ADDS_C": str(int(adds_c))}
        described = Description("gemm", desc.data_type, "matrix/as_product.cl", defines, operands)
        # A softmax that follows has scratch memory of its own.
        product = replace(product, spare_bytes=scratch_limit(desc.inputs.values()))
        ways = [*_ways(shape, product, described, tuning)]
        if suits_matrix_units(desc.data_type, tuning):
            ways += _ways_in_eights(desc, shape, product, described, tuning)
        if product.columns < min(product.rows, _FEW_COLUMNS) and not tuning.is_serial:
            ways += _ways_transposed(shape, product, described, tuning)
        if launches := quickest(ways):
            return launches

    kernel = assemble("gemm", desc.data_type, ["matrix/plain.cl"], fused)
    count = output.element_count
    return [Launch(kernel, (*operands, table_of(shape), np.uint32(count)), count)]


def _ways(
    shape: list[Any], product: Product, described: Description, tuning: Tuning
) -> Iterator[Way]:
    defines = {**described.defines, "SHAPE": initialiser(shape)}
    return product_ways(product, described._replace(defines=defines), tuning)


def _ways_transposed(
    shape: list[Any], product: Product, described: Description, tuning: Tuning
) -> Iterator[Way]:
    """Few columns become few rows, since (A B)ᵀ = Bᵀ Aᵀ."""
    a, b, c, y = ((*batch, column, row) for *batch, row, column in shape[:4])
    batches, rows, columns, depth = shape[4:]
    product = replace(
        product,
        rows=columns,
        columns=rows,
        left_terms_are_adjacent=product.right_terms_are_adjacent,
        right_terms_are_adjacent=product.left_terms_are_adjacent,
    )
    described = described._replace(arguments=("BTensor", "ATensor", *described.arguments[2:]))
    return _ways([b, a, c, y, batches, columns, rows, depth], product, described, tuning)


def _ways_in_eights(
    desc: "GemmDesc", shape: list[Any], product: Product, described: Description, tuning: Tuning
) -> Iterator[Way]:
    shape, copies = [*shape], []
    factors = (
        ("ATensor", desc.TransA, product.left_terms_are_adjacent),
        ("BTensor", desc.TransB, not product.right_terms_are_adjacent),
    )
    for n, (name, transform, lies_in_rows) in enumerate(factors):
        tensor = desc.tensors[name]
        *batch, row, column = range(tensor.rank)
        is_in_order = lies_in_rows == (transform == "NONE")
        order = (*batch, row, column) if is_in_order else (*batch, column, row)
        if lies_in_eights(tensor, order[-1]):
            continue
        copies.append(copy := InEights(name, along(order, tensor.Sizes, tensor), tensor.rank - 1))
        shape[n] = _matrices(copy.strides, "NONE" if lies_in_rows else "TRANSPOSE")
    spare = scratch_limit(desc.tensors.values())
    return ways_in_eights(
        copies,
        replace(product, spare_bytes=spare),
        described._replace(defines={**described.defines, "SHAPE": initialiser(shape)}),
        tuning,
    )
