"""Times an ONNX model on an NVIDIA GPU beside PyTorch, which cannot load the file itself.

Run it with `uv run python -m tests.benchmarks.models FILE SIZES`, and add `half` for FLOAT16. A
convolutional network's nodes become PyTorch's calls one by one. A file with an `input_ids` must be
MiniLM-L6, and its peer is the `transformers` package's BertModel of that shape.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from torch.nn import functional

sys.path.insert(0, str(Path(__file__).parents[1]))

import gradview as gv
from gradview.bench.cases import MANY_RUNS
from gradview.bench.inference import Inference
from gradview.bench.stopwatch import median_ms
from gradview.bench.torch_peer import peer_for
from support.liveness import live_sets

# As a share of the output's largest value.
MOST_DIFFERENCE = {False: 1e-3, True: 1e-2}
MINILM = {"hidden_size": 384, "num_hidden_layers": 6, "intermediate_size": 1536}


def sliced(x, starts, ends, axes, steps):
    """The only backward slice in these networks turns RGB to BGR."""
    (start,), (end,), (axis,), (step,) = starts, ends, axes, steps
    return x.flip(axis) if step < 0 else torch.ops.aten.slice(x, axis, start, end, step)


CALLS = {
    "Add": lambda a, *x: torch.add(*x),
    "Sub": lambda a, *x: torch.sub(*x),
    "Mul": lambda a, *x: torch.mul(*x),
    "Div": lambda a, *x: torch.div(*x),
    "Relu": lambda a, x: torch.relu(x),
    "Tanh": lambda a, x: torch.tanh(x),
    "Flatten": lambda a, x: x.flatten(1),
    "Gemm": lambda a, *x: functional.linear(*x),
    "GlobalAveragePool": lambda a, x: x.mean((2, 3), keepdim=True),
    "Conv": lambda a, *x: functional.conv2d(*x, stride=a["strides"], padding=a["pads"][:2]),
    "ConvTranspose": lambda a, *x: functional.conv_transpose2d(
        *x, stride=a["strides"], padding=a["pads"][:2], output_padding=a.get("output_padding", 0)
    ),
    "MaxPool": lambda a, x: functional.max_pool2d(x, a["kernel_shape"], a["strides"], a["pads"][0]),
    "InstanceNormalization": lambda a, x, scale, bias: functional.instance_norm(
        x, weight=scale, bias=bias, eps=a["epsilon"]
    ),
    "Resize": lambda a, x, scales: functional.interpolate(x, scale_factor=scales[2:]),
    "Pad": lambda a, x, pads: functional.pad(x, [pads[-1]] * 4, a["mode"].decode()),
    "Slice": lambda a, *x: sliced(*x),
}
TAKE_NUMBERS = ("Resize", "Pad", "Slice")


def node_by_node(model, arrays, place):
    """Constants are worked out beforehand."""
    known = {each.name: numpy_helper.to_array(each) for each in model.graph.initializer}
    calls = []
    for node in model.graph.node:
        names = [name for name in node.input if name]
        if all(name in known for name in names):
            results = ReferenceEvaluator(node).run(None, {name: known[name] for name in names})
            known |= zip(node.output, results, strict=True)
            continue
        fields = {each.name: helper.get_attribute_value(each) for each in node.attribute}
        count = 1 if node.op_type in TAKE_NUMBERS else len(names)
        numbers = [known[name].tolist() for name in names[count:]]
        calls.append((CALLS[node.op_type], fields, names[:count], numbers, node.output[0]))
    tensors = {
        name: torch.tensor(array.copy()).to(place) for name, array in (known | arrays).items()
    }

    def forward():
        for call, fields, names, numbers, output in calls:
            tensors[output] = call(fields, *map(tensors.get, names), *numbers)
        return tensors[output]

    return forward


def minilm(arrays, place):
    import transformers

    model = transformers.BertModel(transformers.BertConfig(**MINILM), add_pooling_layer=False)
    tensors = {name: torch.tensor(array).to(place) for name, array in arrays.items()}
    model = model.to(place).eval()
    return lambda: model(**tensors)


def in_float16(model):
    for weight in model.graph.initializer:
        halves = numpy_helper.to_array(weight).astype(np.float16)
        weight.CopyFrom(numpy_helper.from_array(halves, weight.name))
    for port in (*model.graph.input, *model.graph.output):
        port.type.tensor_type.elem_type = onnx.TensorProto.FLOAT16
    del model.graph.value_info[:]
    return model


def prepared(path, sizes, is_half, device):
    """Ours and PyTorch's, once our result agrees with another runtime's."""
    model, place = onnx.load(path), "cuda" if device.is_gpu else "cpu"
    with tempfile.TemporaryDirectory() as folder:
        onnx.save(in_float16(model) if is_half else model, file := Path(folder) / "model.onnx")
        graph = gv.Graph.load(file)
    arrays = Inference(path, sizes).arrays(graph)
    compiled = graph.compile(arrays, device=device, runs=MANY_RUNS)
    if "input_ids" in arrays:
        theirs = minilm(arrays, place)
        expected = onnxruntime.InferenceSession(path).run(None, arrays)[0]
    else:
        theirs = node_by_node(model, arrays, place)
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            expected = theirs().float().cpu().numpy()
    ours, *_ = compiled.run(arrays).values()
    difference = np.abs(ours - expected).max() / np.abs(expected).max()
    assert difference < MOST_DIFFERENCE[is_half], difference
    return compiled, theirs


def memory_over_live_set(compiled):
    """All its buffers but the weights, scratch memory included, over the largest live set."""
    schedule = compiled._schedule

    def size(names):
        return sum(schedule.tensors[name].size_in_bytes for name in names)

    weights = {*compiled._weights, *schedule.constants}
    inputs = set(map(schedule.name_of, compiled._lowered.inputs.values())) - weights
    return (compiled.size_in_bytes - size(weights)) / max(
        map(size, live_sets(schedule.steps, inputs))
    )


def main(path, sizes, kind=""):
    device, sizes = gv.open_device(), tuple(map(int, sizes.split(",")))
    compiled, theirs = prepared(Path(path), sizes, kind == "half", device)
    ms = median_ms(compiled.forward.enqueue, device.wait)
    with torch.no_grad():
        their_ms = peer_for(device.name, device.is_gpu).call_ms(theirs)
    times = f"{ms:.3f} ms, PyTorch {their_ms:.3f}, {their_ms / ms:.0%}"
    print(f"{path} {kind} on {device.name}: {times}, memory {memory_over_live_set(compiled):.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
