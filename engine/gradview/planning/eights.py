"""Matrix units read FLOAT16 cells in aligned eights. Other layouts are copied to scratch memory."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from gradview.core.axes import with_size
from gradview.core.enums import TensorDataType
from gradview.core.launch import Launch, Scratch, Way, ceil_div
from gradview.core.tensor import TensorDesc
from gradview.core.tuning import Tuning
from gradview.planning.layout import Strided, offset_macro
from gradview.planning.product import Description, product_ways
from gradview.planning.product_on_a_gpu import BYTES_PER_CYCLE, LAUNCH_CYCLES
from gradview.planning.product_sums import Product
from gradview.planning.source import Macros, assemble

EIGHT = 8
_EIGHT_BYTES = 16
# The copy takes as long as reading its bytes this many times.
_PASSES_TO_COPY = 3.6
# The copies' offsets then fit any index_t.
_MOST_BYTES = 2**31


class InEights(NamedTuple):
    """A copy of the tensor `name`, whose axis `at` is cut into eights. See common/in_eights.cl."""

    name: str
    shape: Strided
    at: int

    @property
    def length(self) -> int:
        return whole_eights(self.shape[0][self.at])

    @property
    def size_in_bytes(self) -> int:
        sizes = self.shape[0]
        return math.prod(sizes) // sizes[self.at] * self.length // EIGHT * _EIGHT_BYTES

    @property
    def strides(self) -> list[int]:
        """The copy's. Those of the cut axis hold for the first cell of each eight."""
        sizes = with_size(self.shape[0], self.at, self.length)
        return [
            math.prod(sizes[n + 1 :]) * (EIGHT if n > self.at else 1) for n in range(len(sizes))
        ]

    def launch(self, target: Scratch) -> Launch:
        (sizes, strides), at = self.shape, self.at
        count = self.size_in_bytes // _EIGHT_BYTES
        macros: Macros = {
            **offset_macro((sizes[:at], strides[:at]), (sizes[at + 1 :], strides[at + 1 :])),
            "EIGHTS": count,
            "LENGTH": sizes[at],
            "STEP": strides[at],
            "INNER": math.prod(sizes[at + 1 :]),
        }
        kernel = assemble("in_eights", TensorDataType.FLOAT16, ["common/in_eights.cl"], macros)
        return Launch(kernel, (self.name, target), count)


def ways_in_eights(
    copies: Sequence[InEights], product: Product, described: Description, tuning: Tuning
) -> Iterator[Way]:
    """On the matrix units. `described` has the copies' strides, and they take its spare bytes."""
    memories = {copy.name: Scratch(copy.size_in_bytes) for copy in copies}
    taken = sum(copy.size_in_bytes for copy in copies)
    if taken > min(product.spare_bytes, _MOST_BYTES):
        return
    arguments = (memories.get(a, a) if isinstance(a, str) else a for a in described.arguments)
    product = replace(product, is_in_eights=True, spare_bytes=product.spare_bytes - taken)
    copying = len(copies) * LAUNCH_CYCLES + _PASSES_TO_COPY * taken / BYTES_PER_CYCLE
    for way in product_ways(product, described._replace(arguments=tuple(arguments)), tuning):
        yield way.after(copying, lambda: [copy.launch(memories[copy.name]) for copy in copies])


def suits_matrix_units(data_type: TensorDataType, tuning: Tuning) -> bool:
    return data_type is TensorDataType.FLOAT16 and bool(tuning.matrix_tiles)


def whole_eights(count: int) -> int:
    return ceil_div(count, EIGHT) * EIGHT


def lies_in_eights(tensor: TensorDesc, axis: int) -> bool:
    sizes, strides = tensor.Sizes, tensor.element_strides
    others = (strides[n] for n in range(tensor.rank) if n != axis % tensor.rank and sizes[n] > 1)
    return strides[axis] == 1 and all(count % EIGHT == 0 for count in (sizes[axis], *others))
