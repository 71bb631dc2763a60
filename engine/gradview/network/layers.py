"""The layers of a chain: their settings, and the sizes that follow from them."""

import math
from typing import ClassVar, Literal

from gradview.core.errors import DescriptorError
from gradview.core.record import Record
from gradview.core.scalars import FiniteFloat, Size, UInt
from gradview.core.tensor import Sizes


class Layer(Record):
    """Takes and gives a tensor of batch, channels, height and width."""

    title: ClassVar[str]

    def output_sizes(self, x: Sizes) -> Sizes:
        return x

    def weight_sizes(self, x: Sizes) -> Sizes | None:
        """A layer with weights also has one bias for each index of their first axis."""
        return None


class Resample(Layer):
    """Scales height and width on the half-pixel grid. The new sizes are rounded down."""

    title = "Resample"

    scale: FiniteFloat = 2.0
    mode: Literal["linear", "nearest"] = "linear"

    def _check(self) -> None:
        if self.scale <= 0:
            raise DescriptorError("scale", f"must be above 0, got {self.scale:g}")

    def output_sizes(self, x: Sizes) -> Sizes:
        # The scale is a float32, in which 0.7 × 10 falls just short of 7.
        return (*x[:2], *(max(1, math.floor(size * self.scale * (1 + 2**-23))) for size in x[2:]))


class Convolution(Layer):
    """`channels` square filters and their biases. The padding is `size // 2` unless given."""

    title = "Convolution"

    channels: Size = 1
    size: Size = 3
    stride: Size = 1
    padding: UInt | None = None

    @property
    def border(self) -> int:
        return self.size // 2 if self.padding is None else self.padding

    def _check(self) -> None:
        if self.border >= self.size:
            rule = f"must be less than the filter's size ({self.size}), got {self.border}"
            raise DescriptorError("padding", rule)

    def output_sizes(self, x: Sizes) -> Sizes:
        return (x[0], self.channels, *_positions(x, self.size, self.stride, self.border))

    def weight_sizes(self, x: Sizes) -> Sizes:
        return (self.channels, x[1], self.size, self.size)


class Relu(Layer):
    """max(0, x)."""

    title = "ReLU"


class Sigmoid(Layer):
    """1 / (1 + exp(−x))."""

    title = "Sigmoid"


class Tanh(Layer):
    """tanh(x)."""

    title = "Tanh"


class Pooling(Layer):
    size: Size = 2
    stride: Size | None = None

    @property
    def step(self) -> int:
        return self.stride or self.size

    def output_sizes(self, x: Sizes) -> Sizes:
        return (*x[:2], *_positions(x, self.size, self.step, 0))


class AveragePooling(Pooling):
    """The mean of each square window. The stride is the window's size unless given."""

    title = "Average pooling"


class MaxPooling(Pooling):
    """The largest cell of each square window. The stride is the window's size unless given."""

    title = "Max pooling"


class Dense(Layer):
    """Each of `units` outputs is a weighted sum of all of a sample's cells, plus a bias."""

    title = "Dense"

    units: Size = 1

    def output_sizes(self, x: Sizes) -> Sizes:
        return (x[0], 1, 1, self.units)

    def weight_sizes(self, x: Sizes) -> Sizes:
        return (self.units, math.prod(x[1:]))


class Skip(Layer):
    """Adds an earlier activation: the output of layer `source`, or the input if that is 0."""

    title = "Skip"

    source: UInt = 0


def _positions(x: Sizes, window: int, stride: int, padding: int) -> list[int]:
    if window > min(x[2:]) + 2 * padding:
        padded = f" with a padding of {padding}" if padding else ""
        rule = f"a {window}×{window} window does not fit on {x[2]}×{x[3]} cells{padded}"
        raise DescriptorError("size", rule)
    return [(size + 2 * padding - window) // stride + 1 for size in x[2:]]
