"""Convolution."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field

from gradview.core.activation import Activation, require_fusable
from gradview.core.axis_links import window_links
from gradview.core.enums import DmlEnum
from gradview.core.errors import DescriptorError
from gradview.core.launch import Launch
from gradview.core.openness import Open
from gradview.core.operator import Family, Input, OperatorDesc, OptionalInput, Output, Sample
from gradview.core.record import CountOf
from gradview.core.rules import require_one_per_axis, require_sizes
from gradview.core.scalars import Size, UInt
from gradview.core.tensor import Sizes, TensorDesc
from gradview.core.terms import (
    Arrays,
    Cells,
    Terms,
)
from gradview.core.tuning import Tuning
from gradview.core.value import Gradients, Site
from gradview.core.wording import counted, sizes_text
from gradview.operators.convolution.gradients import convolution_gradients
from gradview.operators.convolution.plan import plan_convolution
from gradview.operators.convolution.terms import convolution_terms
from gradview.operators.matrix.fusing import FUSED_HELP, draw_activation

# The fields with a value for each spatial axis, and the value that changes nothing.
_PER_AXIS = {"Strides": 1, "Dilations": 1, "StartPadding": 0, "EndPadding": 0, "OutputPadding": 0}
FilterStrides = Annotated[
    tuple[Size, ...], Field(description="How many cells the filter moves at each step.")
]
FilterDilations = Annotated[
    tuple[Size, ...], Field(description="The distance between the filter's cells; 1 is dense.")
]
Groups = Annotated[
    Size, Field(description="Splits the channels into this many groups that never mix.")
]


class ConvolutionMode(DmlEnum):
    CONVOLUTION = "CONVOLUTION"
    CROSS_CORRELATION = "CROSS_CORRELATION"


class ConvolutionDirection(DmlEnum):
    FORWARD = "FORWARD"
    BACKWARD = "BACKWARD"


class ConvolutionDesc(OperatorDesc):
    """Slides a filter over the input and adds up the products at each position.

    BACKWARD is the transposed convolution, which is also the gradient of FORWARD's input.
    """

    operator_type = "CONVOLUTION"
    family = Family.CONVOLUTION
    is_product = True
    usual: ClassVar[Mapping[str, Any]] = {
        "Mode": "CROSS_CORRELATION",
        "Direction": "FORWARD",
        "GroupCount": 1,
        **_PER_AXIS,
    }
    leading_axes = 2
    why_sized = "for this input, filter, stride and padding"
    free_sizes_follow = ("InputTensor.Sizes", "FilterTensor.Sizes", "Direction", *_PER_AXIS)
    starter = "convolution/starters/convolution.cl"
    everyday_names = (
        "conv",
        "conv2d",
        "filter",
        "deconvolution",
        "transposed convolution",
        "depthwise",
    )
    formula = (
        "Direction FORWARD: Y[m, o] = "
        "Bias[m] + Σ W[m, c, k] × X[c, o × Stride + k × Dilation − Start]\n"
        "Direction BACKWARD: "
        "Y[m, i × Stride + k × Dilation − Start] += W[c, m, k] × X[c, i], from Bias[m]\n"
        "m is an output channel and c an input channel of its group; "
        "o, i and k are places in Y, X and W"
    )
    ranks = range(3, 6)
    differences = (
        "DirectML calls OutputPadding zero padding. In BACKWARD its cells hold real sums here, "
        "as in ONNX and PyTorch, and so do those of a still larger OutputTensor.",
        "In FORWARD, for which ONNX has no OutputPadding, its cells are sums of nothing: "
        "they get only the bias and the activation.",
        "DirectML leaves NaN and infinity open. Here FORWARD's padding holds zeros, as in ONNX, "
        "so an infinite weight on it gives NaN.",
    )

    InputTensor: Annotated[
        Input, Field(description="Batch, channels, then one to three spatial axes.")
    ]
    FilterTensor: Annotated[
        Input,
        Field(
            description="Output channels, input channels per group, then the window; "
            "in BACKWARD input channels, output channels per group, then the window."
        ),
    ]
    BiasTensor: Annotated[
        OptionalInput, Field(description="One value to add for each output channel.")
    ] = None
    OutputTensor: Annotated[
        Output, Field(description="In BACKWARD its spatial sizes may be larger than needed.")
    ]
    Mode: Annotated[
        ConvolutionMode,
        Field(description="Networks use CROSS_CORRELATION; CONVOLUTION reverses the filter first."),
    ]
    Direction: Annotated[
        ConvolutionDirection,
        Field(description="FORWARD gathers a window into a cell; BACKWARD spreads a cell out."),
    ]
    DimensionCount: Annotated[UInt, CountOf(tuple(_PER_AXIS))] = 0
    Strides: FilterStrides
    Dilations: FilterDilations
    StartPadding: Annotated[
        tuple[UInt, ...],
        Field(description="Zeros before the input; in BACKWARD, cells cut off the output's start."),
    ]
    EndPadding: Annotated[
        tuple[UInt, ...],
        Field(description="Zeros after the input; in BACKWARD, cells cut off the output's end."),
    ]
    OutputPadding: Annotated[
        tuple[UInt, ...], Field(description="Extra cells at the end of the output.")
    ]
    GroupCount: Groups
    FusedActivation: Annotated[Activation | None, Field(description=FUSED_HELP)] = None

    @classmethod
    def of_sizes(cls, x: Sizes, w: Sizes, has_bias: bool = False, **fields: Any) -> Self:
        desc = cls.create(InputTensor=x, FilterTensor=w, **fields)
        return desc.replace(BiasTensor=TensorDesc.packed(desc._bias_sizes)) if has_bias else desc

    @classmethod
    def samples(cls) -> list[Sample]:
        square = np.pad(np.ones((4, 4)), 2).reshape(1, 1, 8, 8)
        sobel = np.outer([1, 2, 1], [-1, 0, 1]).reshape(1, 1, 3, 3)
        padded: dict[str, Any] = {"StartPadding": (1, 1), "EndPadding": (1, 1)}
        layer = cls.of_sizes(
            (1, 2, 7, 7),
            (3, 2, 3, 3),
            has_bias=True,
            Strides=(2, 2),
            FusedActivation={"Type": "RELU"},
            **padded,
        )
        transposed = cls.of_sizes((1, 1, 3, 3), (1, 1, 3, 3), Direction="BACKWARD", Strides=(2, 2))
        return [
            Sample(
                "A 3×3 filter finds vertical edges",
                cls.of_sizes(square.shape, sobel.shape),
                {"InputTensor": square, "FilterTensor": sobel},
            ),
            Sample("A layer with padding, stride 2, bias and ReLU", layer),
            Sample(
                "Transposed: uneven overlap makes a checkerboard",
                transposed,
                {"InputTensor": np.ones((1, 1, 3, 3)), "FilterTensor": np.ones((1, 1, 3, 3))},
            ),
            Sample(
                "Depthwise and dilated",
                cls.of_sizes((1, 2, 8, 8), (2, 1, 3, 3), GroupCount=2, Dilations=(2, 2)),
            ),
            Sample("A volume, in 3D", cls.of_sizes((1, 1, 3, 5, 5), (1, 1, 2, 2, 2))),
        ]

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        axes = int(rng.choice([1, 2, 2, 3]))

        def per_axis(*choices: int) -> tuple[int, ...]:
            return tuple(rng.choice(choices, axes).tolist())

        batch, groups, inputs, outputs = rng.choice([1, 1, 2, 3], 4).tolist()
        direction = str(rng.choice(["FORWARD", "BACKWARD"]))
        channels = (
            (groups * outputs, inputs) if direction == "FORWARD" else (groups * inputs, outputs)
        )
        while True:
            try:
                return cls.of_sizes(
                    (batch, groups * inputs, *per_axis(1, 2, 3, 5, 18 // axes)),
                    (*channels, *per_axis(1, 2, 3, 4)),
                    has_bias=rng.random() < 0.5,
                    Mode=str(rng.choice(["CONVOLUTION", "CROSS_CORRELATION"])),
                    Direction=direction,
                    Strides=per_axis(1, 1, 2, 3),
                    Dilations=per_axis(1, 1, 2, 3),
                    StartPadding=per_axis(0, 0, 1, 3),
                    EndPadding=per_axis(0, 0, 1, 2),
                    OutputPadding=per_axis(0, 0, 0, 1, 2),
                    GroupCount=groups,
                    FusedActivation=draw_activation(rng),
                )
            except DescriptorError:
                continue  # the filter or the padding was too large for the input

    def _check(self) -> None:
        require_fusable(self.FusedActivation, self, "FusedActivation")
        require_one_per_axis(self, self.InputTensor.rank - 2, *_PER_AXIS, axis="spatial axis")
        self._check_channels()
        for axis, size in enumerate(self._spatial_sizes):
            self._check_room(axis, size)
        require_sizes(self, "BiasTensor", self._bias_sizes, "(one value per output channel)")

    def _check_outputs(self) -> None:
        least, given = self.output_sizes()["OutputTensor"], self.OutputTensor.Sizes
        if self.Direction == "FORWARD":
            super()._check_outputs()
        elif given != (*least[:2], *map(max, least[2:], given[2:])):
            why = f"{self.why_sized} (the spatial sizes may be larger)"
            require_sizes(self, "OutputTensor", least, why)

    @property
    def _spatial_sizes(self) -> list[int]:
        """DirectML's formula. Sizes below 1 mean that the fields do not fit together."""
        fields = (getattr(self, name) for name in _PER_AXIS)
        axes = zip(self.InputTensor.Sizes[2:], self.FilterTensor.Sizes[2:], *fields, strict=True)
        sizes = []
        for size, taps, stride, dilation, start, end, extra in axes:
            overhang = dilation * (taps - 1) + 1 - start - end
            if self.Direction == "FORWARD":
                sizes.append((size - overhang) // stride + 1 + extra)
            else:
                sizes.append((size - 1) * stride + overhang + extra)
        return sizes

    @property
    def _bias_sizes(self) -> Sizes:
        first, second, *window = self.FilterTensor.Sizes
        channels = first if self.Direction == "FORWARD" else second * self.GroupCount
        return (1, channels, *[1] * len(window))

    def output_sizes(self) -> dict[str, Sizes]:
        spatial = (max(size, 1) for size in self._spatial_sizes)
        return {"OutputTensor": (self.InputTensor.Sizes[0], self._bias_sizes[1], *spatial)}

    def _check_channels(self) -> None:
        channels, groups = self.InputTensor.Sizes[1], self.GroupCount
        first, second, *window = self.FilterTensor.Sizes
        source = f"InputTensor's {counted(channels, 'channel')}"
        if channels % groups:
            raise DescriptorError("GroupCount", f"must divide {source}, got {groups}")
        if self.Direction == "BACKWARD":
            why = f"in BACKWARD, where it starts with {source}"
            require_sizes(self, "FilterTensor", (channels, second, *window), why)
            return
        if first % groups:
            raise DescriptorError(
                "FilterTensor.Sizes",
                f"must start with a multiple of GroupCount ({groups}), since the groups share the "
                f"output channels equally, got {sizes_text(self.FilterTensor.Sizes)}",
                (first + -first % groups, channels // groups, *window),
            )
        why = f"for {source} in {counted(groups, 'group')}"
        require_sizes(self, "FilterTensor", (first, channels // groups, *window), why)

    def _check_room(self, axis: int, output_size: int) -> None:
        size, taps = self.InputTensor.Sizes[2 + axis], self.FilterTensor.Sizes[2 + axis]
        span = self.Dilations[axis] * (taps - 1) + 1
        padding = self.StartPadding[axis] + self.EndPadding[axis]
        if self.Direction == "FORWARD" and span > size + padding:
            raise DescriptorError(
                f"FilterTensor.Sizes[{2 + axis}]",
                f"with its dilation the filter spans {span:,} cells, "
                f"but with its padding the input has only {size + padding:,}",
            )
        # A forward input can be up to a stride longer than the formula gives back.
        if self.Direction == "BACKWARD" and output_size + self.Strides[axis] <= 1:
            raise DescriptorError(
                f"StartPadding[{axis}]",
                f"together with EndPadding it cuts {counted(padding, 'cell')} off an output of "
                f"{output_size + padding:,}, which leaves nothing",
            )

    def _plan(self, tuning: Tuning) -> list[Launch]:
        return plan_convolution(self, tuning)

    def _operations(self) -> int:
        positions = self.OutputTensor if self.Direction == "FORWARD" else self.InputTensor
        return 2 * positions.element_count * math.prod(self.FilterTensor.Sizes[1:])

    def _terms(self, inputs: Arrays, output: str, cells: Cells) -> Terms:
        return convolution_terms(self, inputs, cells)

    def _gradients(self, at: Site) -> Gradients:
        return convolution_gradients(self, at)

    def _left_open(self, inputs: Arrays) -> list[Open]:
        """Code may skip the zeros of padding, or multiply those that it puts between strides."""
        is_odd, sizes = ~np.isfinite(inputs["FilterTensor"]), self.OutputTensor.Sizes
        if not is_odd.any():
            return []
        what = "whether NaN or infinity in a filter meets zeros that are no cells"
        found = [Open(what, {"OutputTensor": np.ones(sizes, bool)}, (np.nan,))]
        if self.Direction == "FORWARD":
            taps = is_odd.shape[2:]
            axes = window_links(self, taps, sizes[2:], self.InputTensor.Sizes[2:])
            inside = np.ix_(
                *(np.bincount(a.targets, minlength=n) for a, n in zip(axes, sizes[2:], strict=True))
            )
            channels = is_odd.reshape(len(is_odd), -1).any(1).reshape(-1, *[1] * len(taps))
            padded = channels & (math.prod(inside) < math.prod(taps))
            found.append(Open(what, {"OutputTensor": np.broadcast_to(padded, sizes)}))
        return found
