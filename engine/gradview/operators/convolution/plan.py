"""Plans CONVOLUTION: the plain kernel, or for large work the quickest of the others."""

from typing import TYPE_CHECKING

import numpy as np

from gradview.core.launch import Launch, quickest
from gradview.core.tuning import Tuning
from gradview.operators.convolution.plan_direct import direct_ways
from gradview.operators.convolution.plan_product import as_product, ways_as_product
from gradview.operators.convolution.plan_serial import serial_plan
from gradview.operators.convolution.shape import (
    convolution_shape,
    fixed_shape,
    macros_of,
    operands_of,
)
from gradview.planning.fixed import table_of
from gradview.planning.fusion import fused_macro
from gradview.planning.source import assemble

if TYPE_CHECKING:
    from gradview.operators.convolution.definition import ConvolutionDesc


def plan_convolution(desc: "ConvolutionDesc", tuning: Tuning) -> list[Launch]:
    product = as_product(desc)
    if not tuning.is_large_product(product.cells, product.terms):
        return [_plain(desc, {})]
    fixed = fixed_shape(desc, desc.FilterTensor)
    if tuning.is_serial and (plan := serial_plan(desc, product, tuning)):
        kernel = assemble(plan.name, desc.data_type, [plan.file], macros_of(desc) | plan.macros)
        launch = Launch(kernel, operands_of(desc), plan.work_items, 1)
        return [launch, *[_plain(desc, {}, only_nan=True)] * plan.leaves_nan_to_mend]
    if not (launches := quickest([*ways_as_product(desc, tuning), *direct_ways(desc, tuning)])):
        return [_plain(desc, fixed)]
    lacks_terms = desc.Direction == "BACKWARD" or any(desc.OutputPadding)
    return [*launches, *([_plain(desc, fixed, only_nan=True)] if lacks_terms else [])]


def _plain(desc: "ConvolutionDesc", fixed: dict[str, str], only_nan: bool = False) -> Launch:
    kernel = assemble(
        "convolution",
        desc.data_type,
        ["convolution/plain.cl"],
        fused_macro(desc.FusedActivation) | fixed,
    )
    table = table_of(convolution_shape(desc, desc.FilterTensor))
    count = desc.OutputTensor.element_count
    arguments = (*operands_of(desc), table, np.uint32(count), np.int32(only_nan))
    return Launch(kernel, arguments, count)
