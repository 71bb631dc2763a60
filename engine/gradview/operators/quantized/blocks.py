"""Quantising with a scale for each block of cells."""

from collections.abc import Mapping
from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import Field

from gradview.core.enums import DmlEnum
from gradview.core.errors import DescriptorError
from gradview.core.launch import Launch
from gradview.core.operator import Input, Inputs, OperatorDesc, Output, Sample
from gradview.core.record import CountOf
from gradview.core.rules import require_sizes
from gradview.core.scalars import UInt
from gradview.core.tensor import MAX_RANK, Sizes, TensorDesc
from gradview.core.terms import Arrays, Cells, Terms, read_along
from gradview.core.tuning import Tuning
from gradview.core.value import Site, Value, apply
from gradview.core.wording import counted, sizes_text
from gradview.operators.quantized.base import BYTES, ROUNDING, WHOLE_RESULT, Quantized, Types
from gradview.operators.quantized.linear import (
    DRAWN_CODINGS,
    ElementWiseDequantizeLinearDesc,
    ElementWiseQuantizeLinearDesc,
)
from gradview.planning.borrowing import launches_on

_SCALE, _ZERO_POINT = "QuantizationTensors[0]", "QuantizationTensors[1]"
_AS_CELLWISE = {"ScaleTensor": _SCALE, "ZeroPointTensor": _ZERO_POINT}
_BLOCK = (
    "b is the cell's block: each axis is cut into as many equal blocks as Scale has cells on it"
)
_DIFFERENCES = (
    "DirectML's page does not describe the blocks. Here they are as onnxruntime and Chromium use "
    "them: equally large, with a scale and a zero point each.",
    "DirectML also takes INT4 and UINT4.",
    f"An axis that is cut into blocks counts twice here, and at most {MAX_RANK} may be above 1.",
)


class QuantizationType(DmlEnum):
    NONE = "NONE"
    SCALE = "SCALE"
    SCALE_ZERO_POINT = "SCALE_ZERO_POINT"


class _Blocked(Quantized):
    """It is `cellwise` on tensors whose every axis is two: the blocks, and the cells of one."""

    cellwise: ClassVar[type[OperatorDesc]]
    why_sized: ClassVar[str] = "like the input"

    InputTensor: Input
    QuantizationType: Annotated[
        QuantizationType, Field(description="Whether a zero point follows the scale.")
    ]
    QuantizationTensorCount: Annotated[UInt, CountOf(("QuantizationTensors",))] = 0
    QuantizationTensors: Annotated[
        Inputs,
        Field(description="The scales, and perhaps the zero points. Sizes count the blocks."),
    ]
    OutputTensor: Output

    @classmethod
    def of_sizes(
        cls, sizes: Sizes, blocks: Sizes, data_type: str = "INT8", has_zero_point: bool = False
    ) -> Self:
        coding = [TensorDesc.packed(blocks), TensorDesc.packed(blocks, data_type)]
        whole = TensorDesc.packed(sizes, data_type)
        return cls.create(
            **{"InputTensor": sizes, cls.zero_points[_ZERO_POINT]: whole},
            QuantizationType="SCALE_ZERO_POINT" if has_zero_point else "SCALE",
            QuantizationTensors=coding[: 1 + has_zero_point],
        )

    @classmethod
    def samples(cls) -> list[Sample]:
        rising = {"InputTensor": np.tile(np.arange(1, 5), (2, 2)), _SCALE: [[1, 0.5], [0.25, 2]]}
        return [
            Sample("A scale for every four cells of a row", cls.of_sizes((2, 8), (2, 2)), rising),
            Sample("Blocks of 2×3, with zero points", cls.of_sizes((4, 6), (2, 2), "UINT8", True)),
            Sample("One scale for all", cls.of_sizes((4, 6), (1, 1))),
        ]

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        blocks, lengths = rng.integers(1, 4, (2, rng.integers(1, 4)))
        coding = DRAWN_CODINGS[rng.integers(len(DRAWN_CODINGS))]
        return cls.of_sizes(tuple((blocks * lengths).tolist()), tuple(blocks.tolist()), *coding)

    @property
    def _scales(self) -> list[str]:
        return [_SCALE]

    @property
    def _split_sizes(self) -> list[int]:
        axes = zip(self.InputTensor.Sizes, self.QuantizationTensors[0].Sizes, strict=True)
        return [part for size, blocks in axes for part in (blocks, size // blocks)]

    def _check(self) -> None:
        count, sizes = len(self.QuantizationTensors), self.InputTensor.Sizes
        if count > 2:
            rule = f"takes a scale and at most a zero point, got {counted(count, 'tensor')}"
            raise DescriptorError("QuantizationTensors", rule)
        if self.QuantizationType != (wanted := [*QuantizationType][count]):
            rule = f"must be {wanted} for {counted(count, 'tensor')}, got {self.QuantizationType}"
            raise DescriptorError("QuantizationType", rule, wanted)
        blocks = self.QuantizationTensors[0].Sizes
        if (dividing := tuple(np.gcd(sizes, blocks).tolist())) != blocks:
            rule = f"must divide InputTensor's {sizes_text(sizes)} evenly, got {sizes_text(blocks)}"
            raise DescriptorError(f"{_SCALE}.Sizes", rule, dividing)
        if (axes := sum(size > 1 for size in self._split_sizes)) > MAX_RANK:
            rule = f"cuts InputTensor into {axes} axes, of which gradview takes {MAX_RANK}"
            raise DescriptorError(f"{_SCALE}.Sizes", rule)
        require_sizes(self, _ZERO_POINT, blocks, "like the scale")

    def output_sizes(self) -> dict[str, Sizes]:
        return {"OutputTensor": self.InputTensor.Sizes}

    def _without_ones(self, parts: list[int]) -> Sizes:
        """Those of `parts` whose axis of `_split_sizes` is above 1."""
        axes = zip(parts, self._split_sizes, strict=True)
        return tuple(part for part, size in axes if size > 1) or (1,)

    def _split(self, name: str) -> TensorDesc:
        tensor, sizes = self.tensors[name], self._split_sizes
        steps = [
            step
            for stride, length in zip(tensor.element_strides, sizes[1::2], strict=True)
            for step in (
                (stride, 0) if name in _AS_CELLWISE.values() else (stride * length, stride)
            )
        ]
        return tensor.replace(Sizes=self._without_ones(sizes), Strides=self._without_ones(steps))

    def _plan(self, tuning: Tuning) -> list[Launch]:
        names = {own: name for name, own in _AS_CELLWISE.items()}
        split = {names.get(name, name): self._split(name) for name in self.tensors}
        return launches_on(self.cellwise.create(**split), _AS_CELLWISE, tuning)

    def _operations(self) -> int:
        return self.OutputTensor.element_count

    def _terms(self, inputs: Arrays, output: str, cells: Cells) -> Terms:
        blocks = tuple(map(np.floor_divide, cells, self._split_sizes[1::2]))
        return [
            read_along(name, tensor.Sizes, cells if name == "InputTensor" else blocks)
            for name, tensor in self.inputs.items()
        ]


class QuantizeDesc(_Blocked):
    """Turns real numbers into bytes, with a scale of its own for each block of cells."""

    operator_type = "QUANTIZE"
    everyday_names = ("blocked QuantizeLinear", "group quantization")
    formula = f"Y = clamp(round(X / Scale[b]) + ZeroPoint[b]) to the range of Y's type\n{_BLOCK}"
    cellwise = ElementWiseQuantizeLinearDesc
    own_types: ClassVar[Types] = dict.fromkeys((_ZERO_POINT, "OutputTensor"), BYTES)
    zero_points: ClassVar[Mapping[str, str]] = {_ZERO_POINT: "OutputTensor"}
    no_gradient = WHOLE_RESULT
    differences = (*_DIFFERENCES, *ROUNDING)


class DequantizeDesc(_Blocked):
    """Turns bytes back into real numbers, with a scale of its own for each block of cells."""

    operator_type = "DEQUANTIZE"
    everyday_names = ("blocked DequantizeLinear", "weight-only quantization")
    formula = f"Y = (X − ZeroPoint[b]) × Scale[b]\n{_BLOCK}"
    cellwise = ElementWiseDequantizeLinearDesc
    own_types: ClassVar[Types] = dict.fromkeys(("InputTensor", _ZERO_POINT), BYTES)
    zero_points: ClassVar[Mapping[str, str]] = {_ZERO_POINT: "InputTensor"}
    differences = _DIFFERENCES

    def _expansion(self, at: Site) -> Mapping[str, Value]:
        parts = self._split_sizes
        sizes = self._without_ones(parts)
        blocks = self._without_ones([1 if n % 2 else part for n, part in enumerate(parts)])
        coding = (each.reshape(blocks).broadcast_to(sizes) for each in at.inputs[1:])
        y = apply(self.cellwise, at.x.reshape(sizes), *coding)
        return {"OutputTensor": y.reshape(at.x.sizes)}
