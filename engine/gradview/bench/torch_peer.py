"""The same work in PyTorch, on the same hardware."""

import importlib.util
from collections.abc import Callable, Mapping
from typing import Any

from gradview.bench.stopwatch import median_ms
from gradview.descriptors.tensor import Array


class TorchPeer:
    def __init__(self, torch: Any, place: str) -> None:
        self._torch, self._place = torch, place
        self.name = f"PyTorch {torch.__version__} ({place})"

    def median_ms(self, desc: Any, inputs: Mapping[str, Array]) -> float:
        wait = self._torch.cuda.synchronize if self._place.startswith("cuda") else lambda: None
        return median_ms(self.call_for(desc, inputs), wait)

    def call_for(self, desc: Any, inputs: Mapping[str, Array]) -> Callable[[], Any]:
        """The ATen call that autograd would make, without autograd's own overhead."""
        aten = self._torch.ops.aten
        first, *rest = (self._torch.from_numpy(array).to(self._place) for array in inputs.values())
        if desc.operator_type == "ACTIVATION_RELU":
            return lambda: aten.relu(first)
        if desc.operator_type == "ACTIVATION_RELU_GRAD":
            return lambda: aten.threshold_backward(rest[0], first, 0)

        (sizes,) = (list(tensor.Sizes) for tensor in desc.outputs.values())
        linear = desc.InterpolationMode == "LINEAR"
        if desc.operator_type == "RESAMPLE1":
            if linear:
                return lambda: aten.upsample_bilinear2d(first, sizes[2:], False)
            return lambda: aten._upsample_nearest_exact2d(first, sizes[2:])
        incoming = list(first.shape[2:])
        if linear:
            return lambda: aten.upsample_bilinear2d_backward(first, incoming, sizes, False)
        return lambda: aten._upsample_nearest_exact2d_backward(first, incoming, sizes)


def peer_for(device_name: str, is_gpu: bool) -> TorchPeer | None:
    """None without PyTorch, or where it cannot use that GPU: a CPU would be no fair rival."""
    if importlib.util.find_spec("torch") is None:
        return None
    import torch

    if not is_gpu:
        return TorchPeer(torch, "cpu")
    for index in range(torch.cuda.device_count()):
        if torch.cuda.get_device_name(index) in device_name:
            return TorchPeer(torch, f"cuda:{index}")
    return None
