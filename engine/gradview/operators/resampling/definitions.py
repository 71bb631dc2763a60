"""Resampling."""

import math
from collections.abc import Mapping
from fractions import Fraction
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field

from gradview.core import enums
from gradview.core.axis_links import AxisLinks
from gradview.core.errors import DescriptorError
from gradview.core.launch import Launch
from gradview.core.operator import (
    Family,
    GradientDesc,
    Input,
    OperatorDesc,
    Output,
    Sample,
    tensor_roles,
)
from gradview.core.record import CountOf, Record
from gradview.core.rules import require_one_per_axis
from gradview.core.scalars import Bool, FiniteFloat, PositiveFloat, Size, UInt
from gradview.core.tensor import Sizes, TensorDesc
from gradview.core.terms import (
    Arrays,
    Cells,
    Terms,
    separable_sum,
)
from gradview.core.tuning import Tuning
from gradview.core.value import Gradients, Site, apply
from gradview.core.wording import sizes_text
from gradview.operators.resampling.axis_map import AxisMap, Pick
from gradview.operators.resampling.fractions import exact_scale, simplest_fraction
from gradview.operators.resampling.gradients import gathered_back
from gradview.operators.resampling.plan import plan_gather

# Each cell of a resampled axis has an entry in a table that the host builds.
MAX_RESAMPLED_AXIS = 2**24
HALF_PIXEL = (0.5, -0.5)
_PER_AXIS = ("Scales", "InputPixelOffsets", "OutputPixelOffsets")

_Mode = Annotated[
    enums.InterpolationMode,
    Field(description="Copy one neighbouring cell, or blend the two neighbours on every axis."),
]
_Rounding = Annotated[
    enums.AxisDirection,
    Field(description="DECREASING takes floor(p), INCREASING takes ceil(p). LINEAR ignores it."),
]
_Scales = Annotated[
    tuple[PositiveFloat, ...],
    Field(description="s in p = (o − b) / s − a, per axis. A gradient takes the forward scales."),
]
_InputOffsets = Annotated[
    tuple[FiniteFloat, ...],
    Field(description="a in p = (o − b) / s − a, per axis. 0.5 measures from the cell's centre."),
]
_OutputOffsets = Annotated[
    tuple[FiniteFloat, ...],
    Field(description="b in p = (o − b) / s − a, per axis. −0.5 measures from the cell's centre."),
]
_AxisCount = Annotated[UInt, CountOf(_PER_AXIS)]


class Resampling(OperatorDesc):
    """What the operators share. "Input" and "output" always mean the forward pass's."""

    family: ClassVar[Family] = Family.RESAMPLING
    everyday_names: ClassVar[tuple[str, ...]] = (
        "resize",
        "interpolate",
        "upsample",
        "bilinear",
        "nearest",
    )
    free_sizes_follow: ClassVar[tuple[str, ...]] = ("InputTensor.Sizes", "Scale")
    starter: ClassVar[str | None] = "resampling/starters/resample.cl"
    formula: ClassVar[str] = "Y[o] = X at p, where p = (o − b) / s − a on every axis"
    ranks: ClassVar[range] = range(1, 5)
    differences: ClassVar[tuple[str, ...]] = (
        "DirectML leaves the precision of positions open. Here they are exact.",
    )

    @classmethod
    def forward_order(cls) -> tuple[str, str]:
        """The tensor fields with the forward input's sizes and with the forward output's."""
        source, target = tensor_roles(cls)
        return (target, source) if issubclass(cls, GradientDesc) else (source, target)

    @classmethod
    def between(cls, inputs: tuple[int, ...], outputs: tuple[int, ...], **fields: Any) -> Self:
        """A descriptor with packed FLOAT32 tensors. Fields that this operator lacks are dropped."""
        sizes = zip(cls.forward_order(), (inputs, outputs), strict=True)
        tensors = {name: {"DataType": "FLOAT32", "Sizes": size} for name, size in sizes}
        fields = {**cls.usual, **fields}
        return cls(**tensors, **{name: fields[name] for name in fields if name in cls.model_fields})

    def axis_maps(self) -> list[AxisMap]:
        """Each axis's exact mapping. Forward and gradient share it, so they are transposes."""
        inputs, outputs = (self.tensors[name].Sizes for name in self.forward_order())
        blend = self._pick(), dict(self).get("Antialiased", False)
        return [
            AxisMap(n, m, scale, simplest_fraction(a), simplest_fraction(b), *blend)
            for n, m, scale, (a, b) in zip(
                inputs, outputs, self._scales(inputs, outputs), self._offsets(), strict=True
            )
        ]

    def _scales(self, inputs: tuple[int, ...], outputs: tuple[int, ...]) -> list[Fraction]:
        return list(map(exact_scale, dict(self)["Scales"], inputs, outputs))

    def _offsets(self) -> list[tuple[float, float]]:
        fields = dict(self)
        if "InputPixelOffsets" in fields:
            return list(zip(fields["InputPixelOffsets"], fields["OutputPixelOffsets"], strict=True))
        return [HALF_PIXEL] * fields["InputTensor"].rank

    def _pick(self) -> Pick:
        fields = dict(self)
        if fields["InterpolationMode"] is enums.InterpolationMode.LINEAR:
            return Pick.LINEAR
        if "RoundingDirection" not in fields:
            return Pick.NEAREST
        rounds_up = fields["RoundingDirection"] is enums.AxisDirection.INCREASING
        return Pick.CEIL if rounds_up else Pick.FLOOR

    def _check(self) -> None:
        arrays = [name for name in _PER_AXIS if name in type(self).model_fields]
        require_one_per_axis(self, next(iter(self.inputs.values())).rank, *arrays)

    def _check_outputs(self) -> None:
        names = self.forward_order()
        for index, axis in enumerate(self.axis_maps()):
            for name, size in zip(names, (axis.input_size, axis.output_size), strict=True):
                if size > MAX_RESAMPLED_AXIS and not axis.is_identity:
                    raise DescriptorError(
                        f"{name}.Sizes[{index}]",
                        f"a resampled axis has at most {MAX_RESAMPLED_AXIS:,} cells, got {size:,}",
                    )

    def output_sizes(self) -> dict[str, Sizes]:
        (given,), (target,) = self.inputs.values(), self.outputs
        # Until the output is inferred, its sizes cannot say which fraction a scale stands for.
        is_known = not self._is_to_infer(target)
        names = self.forward_order() if is_known else (*self.inputs, *self.inputs)
        scales = self._scales(*(self.tensors[name].Sizes for name in names))
        axes = zip(given.Sizes, scales, strict=True)
        if isinstance(self, GradientDesc):
            return {target: tuple(math.ceil(size / scale) for size, scale in axes)}
        return {target: tuple(max(1, int(size * scale)) for size, scale in axes)}

    def _operations(self) -> int:
        links = math.prod(len(axis.links.weights) for axis in self.axis_maps())
        return 2 * links if self._pick() is Pick.LINEAR else links

    def _terms(self, inputs: Arrays, output: str, cells: Cells) -> Terms:
        axes = [AxisLinks(*axis.links) for axis in self.axis_maps()]
        is_gradient = isinstance(self, GradientDesc)
        return separable_sum([a.reversed() if is_gradient else a for a in axes], inputs, cells)

    def _gradients(self, at: Site) -> Gradients:
        """The gradient operators stop at rank 4, so rank 5 has its first two axes merged."""
        whole, part = ((math.prod(s[:-3]), *s[-3:])[-len(s) :] for s in (at.x.sizes, at.y.sizes))
        scales = self._scales(at.x.sizes, at.y.sizes)[-4:]
        fields = {name: value for name, value in self if name.endswith(("Mode", "Direction"))}
        columns = (list(map(float, scales)), *zip(*self._offsets()[-4:], strict=True))
        fields |= dict(zip(_PER_AXIS, columns, strict=True))
        operator = ResampleGrad1Desc if "RoundingDirection" in fields else ResampleGradDesc
        dx = apply(operator, at.dy.reshape(part), OutputGradientTensor=whole, **fields)
        return dx.reshape(at.x.sizes)

    def _plan(self, tuning: Tuning) -> list[Launch]:
        transposed = isinstance(self, GradientDesc)
        return plan_gather(self, self.axis_maps(), tuning, transposed=transposed)

    @classmethod
    def samples(cls) -> list[Sample]:
        rounds = "RoundingDirection" in cls.model_fields
        # Both spellings of floor(o / s), the rule behind the example in Microsoft's reference.
        microsoft = cls._on_planes((2, 2), (1, 3), "NEAREST_NEIGHBOR", (0 if rounds else 0.5, 0))
        values = {"InputTensor": [1, 2, 3, 4], "InputGradientTensor": [4, 5, 6]}
        nearest = (0, -0.5) if rounds else HALF_PIXEL
        samples = [
            Sample("Linear, doubled", cls._on_planes((3, 3), (6, 6), "LINEAR")),
            Sample("Uneven coverage", cls._on_planes((4, 4), (6, 6), "NEAREST_NEIGHBOR", nearest)),
            Sample("Shrinking skips cells", cls._on_planes((8, 8), (3, 3), "LINEAR")),
            Sample(
                "A tie that float32 misses",
                cls._on_planes((1, 20), (1, 6), "NEAREST_NEIGHBOR", nearest),
            ),
            Sample("Across channels", cls._on_planes((2, 3, 3), (3, 4, 4), "LINEAR")),
        ]
        if "InputPixelOffsets" in cls.model_fields:
            samples.insert(0, Sample("Microsoft's example", microsoft, values))
        return samples

    @classmethod
    def _on_planes(
        cls,
        inputs: tuple[int, ...],
        outputs: tuple[int, ...],
        mode: str,
        offsets: tuple[float, float] = HALF_PIXEL,
    ) -> Self:
        untouched = 4 - len(inputs)
        return cls.between(
            (1,) * untouched + inputs,
            (1,) * untouched + outputs,
            InterpolationMode=mode,
            RoundingDirection="DECREASING",
            Scales=[1] * untouched + [m / n for n, m in zip(inputs, outputs, strict=True)],
            InputPixelOffsets=[0] * untouched + [offsets[0]] * len(inputs),
            OutputPixelOffsets=[0] * untouched + [offsets[1]] * len(inputs),
        )

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        rank = rng.choice(cls.ranks)
        axes = [_draw_axis(rng, longest=(60, 24, 10, 6)[rank - 1]) for _ in range(rank)]
        inputs, outputs, *per_axis = zip(*axes, strict=True)
        return cls.between(
            inputs,
            outputs,
            InterpolationMode=str(rng.choice(list(enums.InterpolationMode))),
            RoundingDirection=str(rng.choice(list(enums.AxisDirection))),
            **dict(zip(_PER_AXIS, per_axis, strict=True)),
        )


def _draw_axis(rng: np.random.Generator, longest: int) -> tuple[int, int, float, float, float]:
    n, m = (1 if rng.random() < 0.15 else int(rng.integers(2, longest + 1)) for _ in range(2))
    if rng.random() < 0.25:
        return n, n, 1, 0, 0
    scales = [m / n, m / n, max(m - 1, 1) / max(n - 1, 1), 0.5, 2, rng.uniform(0.2, 4)]
    offsets = [HALF_PIXEL, (0, 0), (0.5, 0), (0, -0.5), (1, -0.5), tuple(rng.uniform(-2, 2, 2))]
    a, b = offsets[rng.integers(len(offsets))]
    return n, m, rng.choice(scales), a, b


class _Forward(Resampling):
    data_types: ClassVar[tuple[enums.TensorDataType, ...]] = (
        *enums.FLOAT_TYPES,
        enums.TensorDataType.INT8,
        enums.TensorDataType.UINT8,
    )
    differences: ClassVar[tuple[str, ...]] = (
        *Resampling.differences,
        "DirectML leaves open how a blend of integers is rounded. Here it is summed in float32 "
        "and goes to the nearest integer, or at a tie to the even one.",
    )


class ResampleDesc(_Forward):
    """Resizes a tensor, measuring between the cells' centres. Nearest-neighbour ties go up."""

    operator_type = "RESAMPLE"

    InputTensor: Input
    OutputTensor: Output
    InterpolationMode: _Mode
    ScaleCount: Annotated[UInt, CountOf(("Scales",))] = 0
    Scales: _Scales


class Resample1Desc(_Forward):
    """Resizes a tensor, with pixel offsets of your choice. Nearest-neighbour ties go up."""

    operator_type = "RESAMPLE1"

    InputTensor: Input
    OutputTensor: Output
    InterpolationMode: _Mode
    DimensionCount: _AxisCount = 0
    Scales: _Scales
    InputPixelOffsets: _InputOffsets
    OutputPixelOffsets: _OutputOffsets


class Resample2Desc(_Forward):
    """Like RESAMPLE1, but nearest-neighbour mode always rounds down, or always up."""

    operator_type = "RESAMPLE2"

    InputTensor: Input
    OutputTensor: Output
    InterpolationMode: _Mode
    RoundingDirection: _Rounding
    DimensionCount: _AxisCount = 0
    Scales: _Scales
    InputPixelOffsets: _InputOffsets
    OutputPixelOffsets: _OutputOffsets


class Resample3Desc(Resample2Desc):
    """Like RESAMPLE2. When it shrinks, it can blend all the cells that it would otherwise skip."""

    operator_type = "RESAMPLE3"
    usual: ClassVar[Mapping[str, Any]] = {"Antialiased": False}
    everyday_names = (*Resampling.everyday_names, "antialias", "downsample")
    starter = None
    formula = (
        f"{Resampling.formula}\n"
        "Antialiased and LINEAR, where s < 1: cell i weighs max(0, 1 − |i − p| × s), "
        "over the sum of those weights"
    )
    differences = (
        *_Forward.differences,
        "DirectML does not give its antialiasing's weights. Here they are ONNX's, which "
        "onnxruntime runs with it: the edge cells take the weights beyond them. "
        "PyTorch drops those.",
        "DirectML's page promises antialiasing only for scales below 1/2. "
        "Here it is for all below 1, as in ONNX.",
    )

    Antialiased: Annotated[
        Bool, Field(description="Widens a LINEAR blend by 1 / s on each axis that shrinks.")
    ]

    @classmethod
    def samples(cls) -> list[Sample]:
        thirds = cls._on_planes((3, 18), (3, 6), "LINEAR").replace(Antialiased=True)
        stripes = {"InputTensor": np.tile([0, 9], (1, 1, 3, 9))}
        square = cls._on_planes((8, 8), (3, 3), "LINEAR").replace(Antialiased=True)
        return [
            Sample("Fine stripes shrink to nearly grey", thirds, stripes),
            Sample("Shrinking skips no cell", square),
            Sample("Without it, false stripes appear", thirds.replace(Antialiased=False), stripes),
        ]

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        mode = str(rng.choice(list(enums.InterpolationMode), p=[0.2, 0.8]))
        return super().draw(rng).replace(InterpolationMode=mode, Antialiased=rng.random() < 0.8)

    def _gradients(self, at: Site) -> Gradients:
        axes = self.axis_maps()
        if not any(axis.is_widened for axis in axes):
            return super()._gradients(at)
        return gathered_back(at.dy, axes)


class ResamplingGrad(Resampling, GradientDesc):
    everyday_names: ClassVar[tuple[str, ...]] = (
        "resize backward",
        "interpolate backward",
        "upsample backward",
    )
    free_sizes_follow: ClassVar[tuple[str, ...]] = ("InputGradientTensor.Sizes", "Scale")
    starter: ClassVar[str | None] = "resampling/starters/resample_grad.cl"
    formula: ClassVar[str] = "dX = Wᵀ dY, where the forward pass is Y = W X"
    differences: ClassVar[tuple[str, ...]] = (
        *Resampling.differences,
        "The offsets are the forward ones, as documented. The real library may exchange them.",
    )
    _forward: ClassVar[type[Resampling]]

    InputGradientTensor: Input
    OutputGradientTensor: Output

    def forward(self) -> Resampling:
        fields = dict(self)
        incoming = fields.pop("InputGradientTensor")
        fields["InputTensor"] = fields.pop("OutputGradientTensor")
        fields["OutputTensor"] = TensorDesc.packed(incoming.Sizes, incoming.DataType)
        return self._forward(**fields)

    def _gradients(self, at: Site) -> Gradients:
        fields = {name: value for name, value in self if name not in self.tensors}
        return apply(self._forward, at.dy, OutputTensor=at.x.sizes, **fields)


class ResampleGradDesc(ResamplingGrad):
    """Hands the gradient of a resized picture back to the cells that were read.

    It is the backward pass of RESAMPLE1, and takes the same scales and offsets.
    """

    operator_type = "RESAMPLE_GRAD"
    _forward = Resample1Desc

    InterpolationMode: _Mode
    DimensionCount: _AxisCount = 0
    Scales: _Scales
    InputPixelOffsets: _InputOffsets
    OutputPixelOffsets: _OutputOffsets


class ResampleGrad1Desc(ResamplingGrad):
    """Hands the gradient of a resized picture back to the cells that were read.

    It is the backward pass of RESAMPLE2, and takes the same scales and offsets.
    """

    operator_type = "RESAMPLE_GRAD1"
    _forward = Resample2Desc

    InterpolationMode: _Mode
    RoundingDirection: _Rounding
    DimensionCount: _AxisCount = 0
    Scales: _Scales
    InputPixelOffsets: _InputOffsets
    OutputPixelOffsets: _OutputOffsets


class Size2D(Record):
    """DML_SIZE_2D."""

    Width: Size
    Height: Size


class Upsample2dDesc(_Forward):
    """Enlarges the last two axes by whole factors, measuring between the cells' centres."""

    operator_type = "UPSAMPLE_2D"
    ranks = range(4, 6)

    InputTensor: Input
    OutputTensor: Output
    ScaleSize: Size2D
    InterpolationMode: _Mode

    def _scales(self, inputs: tuple[int, ...], outputs: tuple[int, ...]) -> list[Fraction]:
        factors = [1] * (len(inputs) - 2) + [self.ScaleSize.Height, self.ScaleSize.Width]
        return list(map(Fraction, factors))

    def _check_outputs(self) -> None:
        inputs, outputs = self.InputTensor.Sizes[:-2], self.OutputTensor.Sizes[:-2]
        if inputs != outputs:
            raise DescriptorError(
                "OutputTensor.Sizes",
                f"only the last two axes change, so it must start with {sizes_text(inputs)}, "
                f"got {sizes_text(outputs)}",
                (*inputs, *self.OutputTensor.Sizes[-2:]),
            )
        super()._check_outputs()

    @classmethod
    def by_factors(cls, sizes: tuple[int, ...], height: int, width: int, mode: str) -> Self:
        factors = Size2D(Height=height, Width=width)
        return cls.create(InputTensor=tuple(sizes), ScaleSize=factors, InterpolationMode=mode)

    @classmethod
    def samples(cls) -> list[Sample]:
        return [
            Sample("Linear, doubled", cls.by_factors((1, 1, 2, 2), 2, 2, "LINEAR")),
            Sample("Rank 5", cls.by_factors((1, 2, 2, 3, 2), 2, 3, "NEAREST_NEIGHBOR")),
        ]

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        sizes = tuple(rng.integers(1, 5, rng.choice(cls.ranks)).tolist())
        height, width = rng.integers(1, 5, 2).tolist()
        return cls.by_factors(sizes, height, width, str(rng.choice(list(enums.InterpolationMode))))
