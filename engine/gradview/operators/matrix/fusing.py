"""What CONVOLUTION and GEMM have in common."""

from typing import Any

import numpy as np

FUSED_HELP = "An activation that the same kernel applies to each finished sum."
# Few, because each is another kernel to build.
_DRAWN_ACTIVATIONS = (None, None, {"Type": "RELU"}, {"Type": "CLIP", "Min": -20, "Max": 30.5})


def draw_activation(rng: np.random.Generator) -> Any:
    return _DRAWN_ACTIVATIONS[rng.integers(len(_DRAWN_ACTIVATIONS))]
