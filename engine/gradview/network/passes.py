"""Walks a chain forward and then backward, and lets each layer's rule emit its operators."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple, cast, get_args

from gradview.core.errors import DescriptorError, InputError
from gradview.core.tensor import TensorDesc
from gradview.core.wording import quoted, sizes_text
from gradview.network.layers import Layer, Sizes, Skip
from gradview.network.rules import RULES
from gradview.network.tape import Site, Step, Tape
from gradview.operators.pointwise.activations import ActivationLinearDesc
from gradview.operators.pointwise.arithmetic import ElementWiseAddDesc, ElementWiseSubtractDesc
from gradview.operators.reduction.definitions import ReduceDesc

Loss = Literal["mean_squared_error", "half_squared_error"]


class Passes(NamedTuple):
    """Packed FLOAT32 tensors by name, and the steps that fill them."""

    tensors: dict[str, TensorDesc]
    parameters: tuple[str, ...]
    forward: list[Step]
    backward: list[Step]


def loss_factor(loss: Loss, sizes: Sizes) -> float:
    """The loss is this times Σ (output − target)²."""
    return 1 / math.prod(sizes) if loss == "mean_squared_error" else 0.5


def skips_from(layers: Sequence[Layer], source: int) -> list[int]:
    """The numbers of the layers that add activation `source`."""
    numbered = enumerate(layers, 1)
    return [n for n, layer in numbered if isinstance(layer, Skip) and layer.source == source]


def plan_passes(
    layers: Sequence[Layer], input_sizes: Sequence[int], loss: Loss, input_gradient: bool = True
) -> Passes:
    if loss not in get_args(Loss):
        raise InputError(f"loss: must be {' or '.join(get_args(Loss))}, got {quoted(loss)}")
    tensors = {"x0": _input_tensor(input_sizes)}
    forward, backward = Tape(tensors), Tape(tensors)
    parameters = []
    for forward.layer, layer in enumerate(layers, 1):
        if type(layer) not in RULES:
            rule = f"must be a layer such as Relu(), got {quoted(layer)}"
            raise InputError(f"layer {forward.layer}: {rule}")
        try:
            parameters += _forward(layer, forward)
        except DescriptorError as error:
            raise InputError(f"layer {forward.layer} ({layer.title}): {error.rule}") from None
    forward.layer = backward.layer = len(layers) + 1
    _loss(loss, forward, backward)
    for backward.layer in range(len(layers), 0, -1):
        _backward(layers, backward, input_gradient or backward.layer > 1)
    return Passes(tensors, tuple(parameters), forward.steps, backward.steps)


def _input_tensor(sizes: Sequence[int]) -> TensorDesc:
    try:
        tensor = TensorDesc.packed(cast(Sizes, sizes))
    except DescriptorError as error:
        raise InputError(f"input_sizes: {error.rule}") from None
    if tensor.rank != 4:
        rule = f"needs batch, channels, height and width, got {sizes_text(tensor.Sizes)}"
        raise InputError(f"input_sizes: {rule}")
    return tensor


def _forward(layer: Layer, tape: Tape) -> list[str]:
    """Returns the names of the layer's parameters."""
    at, number, parameters = Site(tape), tape.layer, []
    if isinstance(layer, Skip):
        _check_skip(layer, at)
    tape.declare(f"x{number}", layer.output_sizes(at.x.sizes))
    if sizes := layer.weight_sizes(at.x.sizes):
        parameters = [tape.declare(f"w{number}", sizes), tape.declare(f"b{number}", sizes[:1])]
    RULES[type(layer)].forward(layer, at)
    return [view.name for view in parameters]


def _check_skip(layer: Skip, at: Site) -> None:
    if layer.source >= at.tape.layer:
        rule = f"its source must be an earlier activation, x0 to {at.x.name}, got x{layer.source}"
        raise DescriptorError("source", rule)
    source = at.tape.view(f"x{layer.source}")
    if source.sizes != at.x.sizes:
        raise DescriptorError(
            "source",
            f"it cannot add {source.name}, which is {sizes_text(source.sizes)}, "
            f"to {at.x.name}, which is {sizes_text(at.x.sizes)}",
        )


def _loss(loss: Loss, forward: Tape, backward: Tape) -> None:
    output = Site(forward).x
    factor = loss_factor(loss, output.sizes)
    target, error = (forward.declare(name, output.sizes) for name in ("target", "error"))
    squares, value = (forward.declare(name, (1, 1, 1, 1)) for name in ("squares", "loss"))
    forward.emit(ElementWiseSubtractDesc, output, target, error)
    forward.emit(ReduceDesc, error, squares, Function="SUM_SQUARE", Axes=(0, 1, 2, 3))
    forward.emit(ActivationLinearDesc, squares, value, Alpha=factor, Beta=0)
    gradient = backward.declare(f"d{output.name}", output.sizes)
    backward.emit(ActivationLinearDesc, error, gradient, Alpha=2 * factor, Beta=0)


def _backward(layers: Sequence[Layer], tape: Tape, needs_dx: bool) -> None:
    source = tape.layer - 1
    layer, skips = layers[source], skips_from(layers, source)
    rule = RULES[type(layer)]
    # An activation that is used more than once gets a gradient from each use, and they add.
    sums = [*(f"dx{source}_part{n + 1}" for n in range(len(skips))), f"dx{source}"]
    at = Site(tape, sums[0])
    if rule.weight_gradients:
        rule.weight_gradients(layer, at)
    if not needs_dx:
        return
    rule.input_gradient(layer, at)
    for skip, before, after in zip(skips, sums, sums[1:], strict=False):
        total = tape.declare(after, at.x.sizes)
        tape.emit(ElementWiseAddDesc, tape.view(before), tape.view(f"dx{skip}"), total)
