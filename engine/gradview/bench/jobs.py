"""Descriptors for the benchmark, each with a small twin that the reference can check quickly."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

from gradview import functions
from gradview.core.operator import OperatorDesc, operator_named
from gradview.core.tensor import Sizes, TensorDesc
from gradview.graph.graph import Graph
from gradview.runtime.program import Step

# Primes, so that no tile or stride lines up with a period.
_PLANES = (3, 5)
_LINES = (61, 67)
_MODES = {"nearest": "NEAREST_NEIGHBOR", "linear": "LINEAR"}


@dataclass(frozen=True)
class Job:
    """`period` is `desc` cut short along the axes on which cells do not depend on each other."""

    desc: OperatorDesc
    period: OperatorDesc
    # Runs afterwards, in place on the only output. `period` then does the work of both.
    then: OperatorDesc | None = None

    @property
    def steps(self) -> list[Step]:
        """Over buffers that are named after `desc`'s tensors."""
        steps = [Step(self.desc, {name: name for name in self.desc.tensors})]
        if self.then:
            steps.append(Step(self.then, dict.fromkeys(self.then.tensors, *self.desc.outputs)))
        return steps

    def in_type(self, data_type: str) -> Self:
        desc, period = (each.with_data_type(data_type) for each in (self.desc, self.period))
        return replace(self, desc=desc, period=period)

    def channels_last(self) -> Self:
        def strides(_: int, c: int, h: int, w: int) -> Sizes:
            return (h * w * c, 1, w * c, c)

        tensors = {n: t.replace(Strides=strides(*t.Sizes)) for n, t in self.desc.tensors.items()}
        return replace(self, desc=self.desc.with_tensors(tensors))


def _job(make: Callable[..., OperatorDesc], counts: Sizes, periods: Sizes) -> Job:
    return Job(make(*counts), make(*map(min, counts, periods)))


def _operator(name: str) -> Any:
    return operator_named(name)


def resampling(name: str, planes: Sizes, before: Sizes, after: Sizes, mode: str) -> Job:
    """On the half-pixel grid. `before` and `after` are the forward pass's resampled sizes."""
    scales = [*[1] * len(planes), *(m / n for n, m in zip(before, after, strict=True))]

    def make(*outer: int) -> Any:
        return _operator(name).between(
            (*outer, *before),
            (*outer, *after),
            InterpolationMode=_MODES[mode],
            Scales=scales,
            InputPixelOffsets=[0.5] * len(scales),
            OutputPixelOffsets=[-0.5] * len(scales),
        )

    return _job(make, planes, _PLANES)


def pointwise(name: str, sizes: Sizes) -> Job:
    return _job(lambda n, c: _operator(name).of_sizes(n, c, *sizes[2:]), sizes[:2], _PLANES)


def bias_addition(sizes: Sizes) -> Job:
    def make(n: int, c: int) -> Any:
        desc = _operator("ELEMENT_WISE_ADD").of_sizes(n, c, *sizes[2:])
        return desc.replace(BTensor=desc.BTensor.replace(Strides=(0, 1, 0, 0)))

    return _job(make, sizes[:2], _PLANES)


def pooling(name: str, sizes: Sizes, window: int, stride: int, padding: int = 0) -> Job:
    fields = {
        "Strides": (stride,) * 2,
        "StartPadding": (padding,) * 2,
        "EndPadding": (padding,) * 2,
    }

    def make(n: int, c: int) -> Any:
        return _operator(name).of_sizes((n, c, *sizes[2:]), (window, window), **fields)

    return _job(make, sizes[:2], _PLANES)


def reduction(function: str, sizes: Sizes, axes: list[int]) -> Job:
    """The first axis that is kept repeats."""
    kept = [axis for axis in range(len(sizes)) if axis not in axes][:1]

    def make(*count: int) -> Any:
        own = tuple(count[0] if axis in kept else size for axis, size in enumerate(sizes))
        return _operator("REDUCE").of_sizes(function, own, axes)

    return _job(make, tuple(sizes[axis] for axis in kept), _LINES)


def softmax(rows: int, columns: int) -> Job:
    return _job(lambda n: _operator("ACTIVATION_SOFTMAX").of_sizes(n, columns), (rows,), _LINES)


def cumulative_product(rows: int, columns: int) -> Job:
    operator = _operator("CUMULATIVE_PRODUCT")
    return _job(lambda n: operator.of_sizes((n, columns), 1, False, False), (rows,), _PLANES)


def layer_normalization(rows: int, columns: int) -> Job:
    def make(n: int) -> Any:
        affine = dict.fromkeys(("ScaleTensor", "BiasTensor"), (1, columns))
        return _operator("MEAN_VARIANCE_NORMALIZATION1").of_sizes((n, columns), [1], **affine)

    return _job(make, (rows,), _LINES)


def instance_normalization(sizes: Sizes) -> Job:
    operator = _operator("MEAN_VARIANCE_NORMALIZATION1")
    return _job(lambda n, c: operator.of_sizes((n, c, *sizes[2:]), [2, 3]), sizes[:2], _PLANES)


def batch_normalization(name: str, sizes: Sizes) -> Job:
    def make(c: int) -> Any:
        return _operator(name).of_sizes((sizes[0], c, *sizes[2:]), (1, c, 1, 1))

    return _job(make, sizes[1:2], _PLANES)


def gemm(rows: int, depth: int, columns: int, **fields: Any) -> Job:
    return _job(
        lambda m, n: _operator("GEMM").of_sizes(m, depth, n, **fields), (rows, columns), _LINES
    )


def convolution(
    batch: int, inputs: int, outputs: int, side: int, window: int, stride: int = 1, **fields: Any
) -> Job:
    padding = (window // 2,) * 2
    fields |= {"Strides": (stride, stride), "StartPadding": padding, "EndPadding": padding}

    def make(n: int, filters: int) -> Any:
        x, w = (n, inputs, side, side), (filters, inputs, window, window)
        return _operator("CONVOLUTION").of_sizes(x, w, **fields)

    return _job(make, (batch, outputs), (_PLANES[0], _LINES[0]))


def depthwise(batch: int, channels: int, side: int, window: int, stride: int) -> Job:
    def make(n: int, c: int) -> Any:
        desc = convolution(n, 1, c, side, window, stride).desc
        return desc.replace(InputTensor=TensorDesc.packed((n, c, side, side)), GroupCount=c)

    return _job(make, (batch, channels), _PLANES)


def weight_gradient(
    batch: int, inputs: int, outputs: int, side: int, window: int, stride: int
) -> Job:
    """The step that a graph takes for it: a convolution with batch and channels exchanged."""

    def make(own_inputs: int, own_outputs: int) -> Any:
        graph = Graph()
        x = graph.input("x", (batch, own_inputs, side, side))
        w = graph.input("w", (own_outputs, own_inputs, window, window))
        graph.output("y", functions.conv2d(x, w, stride=stride, padding=window // 2))
        return next(step.desc for step in graph.steps(None, 1) if "dw" in step.names.values())

    return _job(make, (inputs, outputs), _PLANES)


def input_gradient(
    batch: int, inputs: int, outputs: int, side: int, window: int, stride: int
) -> Job:
    def make(n: int, own_inputs: int) -> Any:
        forward: Any = convolution(n, own_inputs, outputs, side, window, stride).desc
        fields = {
            name: getattr(forward, name) for name in ("Strides", "StartPadding", "EndPadding")
        }
        return forward.create(
            InputTensor=forward.OutputTensor,
            FilterTensor=forward.FilterTensor,
            OutputTensor=forward.InputTensor,
            Direction="BACKWARD",
            **fields,
        )

    return _job(make, (batch, inputs), (_PLANES[0], _LINES[0]))


def layer_label(inputs: int, outputs: int, side: int, window: int, stride: int) -> str:
    return f"{window}×{window}{f'/{stride}' * (stride > 1)} {inputs}→{outputs} on {side}×{side}"


def convolution_with_relu(*sizes: int, is_fused: bool) -> Job:
    """With a bias either way. Unfused, the ReLU is an operator of its own."""
    fused = convolution(*sizes, has_bias=True, FusedActivation={"Type": "RELU"})
    if is_fused:
        return fused
    y: TensorDesc = fused.desc.tensors["OutputTensor"]
    relu = _operator("ACTIVATION_RELU").of_sizes(*y.Sizes)
    return Job(fused.desc.replace(FusedActivation=None), fused.period, relu)


def recurrent(name: str, steps: int, batch: int, units: int) -> Job:
    """As PyTorch defines the layer, with as many features as units."""
    operator = _operator(name)
    settings = {"SequenceLengthsTensor": None, "PeepholeTensor": None, "LinearBeforeReset": True}
    own = {field: value for field, value in settings.items() if field in operator.model_fields}
    return _job(lambda n: operator.of_sizes(steps, n, units, units, **own), (batch,), _PLANES)
