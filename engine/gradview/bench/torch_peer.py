"""PyTorch on the same hardware, timed as we are."""

import importlib.util
import warnings
from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Any

from gradview.bench.networks import TrainingStep
from gradview.bench.stopwatch import median_ms
from gradview.bench.torch_calls import call_for
from gradview.bench.torch_moving_calls import moving_call
from gradview.core.operator import OperatorDesc
from gradview.core.tensor import Array


class TorchPeer:
    def __init__(self, torch: Any, place: str) -> None:
        self._torch, self._place = torch, place
        self.name = f"PyTorch {torch.__version__} ({place})"

    def median_ms(
        self, desc: OperatorDesc, inputs: Mapping[str, Array], waits: bool = False
    ) -> float | None:
        """None where PyTorch lacks the operator in this type."""
        if self._place == "cpu" and desc.is_product and desc.data_type == "FLOAT16":
            return None  # on most processors it has only a plain loop, which takes minutes
        # It warns that its quantising will go.
        with self._torch.no_grad(), warnings.catch_warnings(action="ignore", category=UserWarning):
            try:
                return self.call_ms(self.call_for(desc, inputs), waits)
            except NotImplementedError:
                return None

    def training_ms(self, step: TrainingStep, arrays: Mapping[str, Array]) -> float:
        return self.call_ms(self.gradients_of(step, arrays))

    def gradients_of(self, step: TrainingStep, arrays: Mapping[str, Array]) -> Callable[[], Any]:
        torch = self._torch
        functions = SimpleNamespace(**vars(torch.nn.functional), cat=torch.cat)
        tensors = {name: torch.from_numpy(array).to(self._place) for name, array in arrays.items()}
        weights = [tensors[name].requires_grad_() for name in step.weight_sizes]
        return lambda: torch.autograd.grad(step.loss(functions, tensors), weights)

    def call_ms(self, call: Callable[[], Any], waits: bool = False) -> float:
        torch = self._torch
        wait = torch.cuda.synchronize if self._place.startswith("cuda") else lambda: None
        # TF32 keeps ten bits of each factor. `benchmark` lets cuDNN try all its algorithms.
        torch.backends.cuda.matmul.allow_tf32 = False
        with torch.backends.cudnn.flags(enabled=True, benchmark=True, allow_tf32=False):
            return median_ms(call, wait, waits)

    def call_for(self, desc: OperatorDesc, inputs: Mapping[str, Array]) -> Callable[[], Any]:
        """PyTorch's tensors have the strides of ours."""
        tensors = []
        for name, tensor in desc.inputs.items():
            kept = tuple(slice(None if step else 1) for step in tensor.element_strides)
            values = self._torch.from_numpy(inputs[name][kept]).to(self._place)
            laid_out = values.new_empty_strided(values.shape, tensor.element_strides)
            tensors.append(laid_out.copy_(values))
        return moving_call(self._torch, desc, *tensors) or call_for(self._torch, desc, *tensors)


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
