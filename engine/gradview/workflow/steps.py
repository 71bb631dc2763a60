"""An upscaler in DirectML's six steps, in the public interface alone.

The Workflow page runs these functions and shows their bodies, which join into one script.
"""

import numpy as np

import gradview as gv
from gradview.core.tensor import Array

Operators = list[gv.CompiledOperator]
Weights = list[dict[str, Array]]


def create(image: Array, scale: int, fused: bool) -> list[gv.OperatorDesc]:
    _, _, h, w = image.shape
    graph = gv.Graph()
    enlarged = graph.apply(
        gv.Resample1Desc,
        graph.input("image", image.shape),
        # The edge is repeated to make a margin, which the filter then uses up.
        OutputTensor=(1, 3, (h + 2) * scale, (w + 2) * scale),
        InterpolationMode="LINEAR",
        Scales=(1, 1, scale, scale),
        InputPixelOffsets=(0, 0, 0.5, 0.5),
        OutputPixelOffsets=(0, 0, scale - 0.5, scale - 0.5),
    )
    sharpened = graph.apply(
        gv.ConvolutionDesc,
        enlarged,
        FilterTensor=graph.input("sharpen", (3, 1, 3, 3)),
        Dilations=scale,
        GroupCount=3,
    )
    normalised = graph.apply(
        gv.MeanVarianceNormalization1Desc,
        sharpened,
        ScaleTensor=graph.input("gain", (1, 1, 1, 1)),
        BiasTensor=graph.input("bias", (1, 1, 1, 1)),
        Axes=(1, 2, 3),
    )
    graph.output("result", graph.apply(gv.ActivationSigmoidDesc, normalised))

    descs = []
    for step in graph.steps(fuse=fused):
        # The weights never change, so each operator may keep its own copy.
        _, *weights = step.desc.inputs.items()
        owned = {name: tensor.replace(Flags="OWNED_BY_DML") for name, tensor in weights}
        descs.append(step.desc.with_tensors(owned))
    return descs


def compile_all(device: gv.Device, descs: list[gv.OperatorDesc]) -> Operators:
    # For work that will run often, it pays to build kernels for these very sizes.
    operators = [device.compile(desc, runs=1000) for desc in descs]
    return operators  # noqa: RET504


def initialise(device: gv.Device, operators: Operators) -> Weights:
    # To sharpen a pixel, add twice what a blur would take from it.
    blur = np.outer([1, 2, 1], [1, 2, 1]) / 16
    pixel = np.outer([0, 1, 0], [0, 1, 0])
    sharpen = np.tile(pixel + 2 * (pixel - blur), (3, 1, 1, 1)).astype(np.float32)
    gain, bias = np.array([[0.9], [-0.1]], np.float32)

    operators[1].initialize(FilterTensor=device.upload(sharpen))
    operators[2].initialize(ScaleTensor=device.upload(gain), BiasTensor=device.upload(bias))
    return [{}, {"FilterTensor": sharpen}, {"ScaleTensor": gain, "BiasTensor": bias}, {}]


def bind(
    device: gv.Device, operators: Operators, image: Array
) -> tuple[list[gv.Buffer], list[gv.Binding]]:
    buffers = [device.upload(image, operators[0].desc.inputs["InputTensor"])]
    bindings = []
    for operator in operators:
        output = device.allocate(operator.desc.outputs["OutputTensor"])
        bindings.append(operator.bind(InputTensor=buffers[-1], OutputTensor=output))
        buffers.append(output)
    return buffers, bindings


def record(device: gv.Device, bindings: list[gv.Binding]) -> gv.CommandList:
    commands = device.command_list()
    for binding in bindings:
        commands.record(binding)
    return commands


def execute(
    commands: gv.CommandList, operators: Operators, buffers: list[gv.Buffer]
) -> tuple[list[tuple[float, float]] | None, Array]:
    execution = commands.execute()  # returns at once
    spans = execution.wait()  # when each operator started and ended, in ms
    result = buffers[-1].read(operators[-1].desc.outputs["OutputTensor"])
    return spans, result
