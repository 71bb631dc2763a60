"""The jobs of moving_cases.py as PyTorch's calls."""

from collections.abc import Callable
from functools import partial
from typing import Any

from gradview.bench.torch_calls import Call, reusing


def moving_call(torch: Any, desc: Any, *tensors: Any) -> Call | None:
    """None for any other operator."""
    aten, x, name = torch.ops.aten, tensors[0], desc.operator_type
    y, *_ = desc.outputs.values()

    def copying(source: Any) -> Call:
        return partial(x.new_empty(y.Sizes, dtype=getattr(torch, y.dtype.name)).copy_, source)

    def window() -> Any:
        fields = desc.InputWindowOffsets, desc.InputWindowSizes, desc.InputWindowStrides
        return x[tuple(slice(at, at + size, step) for at, size, step in zip(*fields, strict=True))]

    def padding() -> Call:
        mode = "reflect" if desc.PaddingMode == "REFLECTION" else "constant"
        return partial(aten.pad, x, [desc.StartPadding[-1]] * 4, mode)

    def one_hot() -> Call:
        (off, on), result = tensors[1].flatten().tolist(), tensors[1].new_empty(y.Sizes)
        indices = from_the_start(x, y.Sizes)
        return lambda: result.fill_(off).scatter_(desc.Axis, indices, on)

    def from_the_start(indices: Any, sizes: Any = x.shape) -> Any:
        return indices % sizes[desc.Axis]

    def scale() -> float:
        return float(tensors[1].flatten()[0])

    def quantizing() -> Call:
        if not hasattr(torch, "quantize_per_tensor"):
            raise NotImplementedError(name)
        return partial(torch.quantize_per_tensor, x, scale(), 0, torch.qint8)

    def steps() -> tuple[Any, ...]:
        return desc.WindowSizes, desc.Dilations, desc.StartPadding, desc.Strides

    calls: dict[str, Callable[[], Call]] = {
        "JOIN": lambda: reusing(aten.cat, tensors, desc.Axis),
        "SLICE1": lambda: copying(window()),
        "PADDING": padding,
        "TILE": lambda: partial(aten.repeat, x, desc.Repeats),
        "DEPTH_TO_SPACE1": lambda: partial(aten.pixel_shuffle, x, desc.BlockSize),
        "ELEMENT_WISE_IDENTITY": lambda: copying(x),
        "CAST": lambda: copying(x),
        "GATHER": lambda: reusing(aten.index_select, x, 0, from_the_start(tensors[1][0])),
        "GATHER_ELEMENTS": lambda: reusing(aten.gather, x, desc.Axis, from_the_start(tensors[1])),
        "SCATTER_ELEMENTS": lambda: partial(
            torch.scatter, x, desc.Axis, from_the_start(tensors[1]), tensors[2], out=x.clone()
        ),
        "ONE_HOT": one_hot,
        "TOP_K": lambda: partial(aten.topk, x, desc.K, desc.Axis),
        "CUMULATIVE_SUMMATION": lambda: reusing(aten.cumsum, x, desc.Axis),
        "CUMULATIVE_PRODUCT": lambda: reusing(aten.cumprod, x, desc.Axis),
        "ELEMENT_WISE_IF": lambda: partial(
            torch.where, x.bool(), *tensors[1:], out=tensors[1].clone()
        ),
        "ELEMENT_WISE_LOGICAL_GREATER_THAN": lambda: partial(torch.gt, *tensors, out=x.bool()),
        "ELEMENT_WISE_QUANTIZE_LINEAR": quantizing,
        "ELEMENT_WISE_DEQUANTIZE_LINEAR": lambda: partial(torch.mul, x, scale(), out=x.float()),
        "UNFOLD": lambda: reusing(aten.im2col, x, *steps()),
        "FOLD": lambda: reusing(aten.col2im, x, y.Sizes[2:], *steps()),
    }
    return calls[name]() if name in calls else None
