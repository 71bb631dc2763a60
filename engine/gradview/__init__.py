"""DirectML's operators on any OpenCL device, with a NumPy reference to check them against.

The names in `__all__` are the public interface. Submodules are internal, apart from
`gradview.network`.
"""

import importlib
from typing import TYPE_CHECKING, Any

from gradview import functions
from gradview.calls import relu, relu_grad, resample, resample_grad, upsample_2d
from gradview.core.activation import Activation, ScaleBias
from gradview.core.catalogue import public_classes
from gradview.core.enums import AxisDirection, InterpolationMode, TensorDataType, TensorFlag
from gradview.core.errors import (
    BindingError,
    DescriptorError,
    DeviceError,
    DeviceResetError,
    GradviewError,
    InputError,
    NoDeviceWarning,
)
from gradview.core.operator import OperatorDesc, operator_types
from gradview.core.tensor import TensorDesc
from gradview.core.version import VERSION
from gradview.graph.compiled import CompiledGraph
from gradview.graph.expression import Expression, FormulaError
from gradview.graph.graph import Graph
from gradview.reference.comparison import Comparison, compare
from gradview.runtime.buffer import Buffer
from gradview.runtime.commands import CommandList, Execution
from gradview.runtime.compiled import Binding, CompiledOperator, Dispatch
from gradview.runtime.device import Device
from gradview.runtime.run import run
from gradview.runtime.selection import DeviceInfo, list_devices, open_device

__version__ = VERSION

__all__ = [
    "Activation",
    "AxisDirection",
    "Binding",
    "BindingError",
    "Buffer",
    "CommandList",
    "Comparison",
    "CompiledGraph",
    "CompiledOperator",
    "DescriptorError",
    "Device",
    "DeviceError",
    "DeviceInfo",
    "DeviceResetError",
    "Dispatch",
    "Execution",
    "Expression",
    "FormulaError",
    "GradviewError",
    "Graph",
    "InputError",
    "InterpolationMode",
    "NoDeviceWarning",
    "OperatorDesc",
    "ScaleBias",
    "TensorDataType",
    "TensorDesc",
    "TensorFlag",
    "compare",
    "functions",
    "list_devices",
    "open_device",
    "operator_types",
    "relu",
    "relu_grad",
    "resample",
    "resample_grad",
    "run",
    "upsample_2d",
]

# These are imported on first use, so that a program which only computes starts sooner.
_LATE = {
    "Case": "validate.case",
    "onnx_case": "validate.case",
    "torch_case": "validate.case",
    "assert_right": "validate.checking",
    "check": "validate.checking",
    "gradcheck": "validate.gradcheck.checking",
    "Report": "validate.report",
    "sweep": "validate.candidates.function",
    "sweep_cases": "validate.candidates.function",
    "Figure": "display.figure",
    "show": "showing",
}

if TYPE_CHECKING:
    # Only for editors and type checkers, which cannot follow the lines below.
    from gradview.display.figure import Figure as Figure
    from gradview.operators.attention.definitions import *  # noqa: F403
    from gradview.operators.convolution.definition import *  # noqa: F403
    from gradview.operators.indexing.gathering import *  # noqa: F403
    from gradview.operators.indexing.scattering import *  # noqa: F403
    from gradview.operators.indexing.searching import *  # noqa: F403
    from gradview.operators.matrix.gemm import *  # noqa: F403
    from gradview.operators.movement.blocks import *  # noqa: F403
    from gradview.operators.movement.rearranging import *  # noqa: F403
    from gradview.operators.movement.reversing import *  # noqa: F403
    from gradview.operators.movement.slicing import *  # noqa: F403
    from gradview.operators.normalization.batch import *  # noqa: F403
    from gradview.operators.normalization.batch_gradients import *  # noqa: F403
    from gradview.operators.normalization.local_response import *  # noqa: F403
    from gradview.operators.normalization.lp import *  # noqa: F403
    from gradview.operators.normalization.mean_variance import *  # noqa: F403
    from gradview.operators.optimizers.adam import *  # noqa: F403
    from gradview.operators.pointwise.activations import *  # noqa: F403
    from gradview.operators.pointwise.arithmetic import *  # noqa: F403
    from gradview.operators.pointwise.bits import *  # noqa: F403
    from gradview.operators.pointwise.clipping import *  # noqa: F403
    from gradview.operators.pointwise.functions import *  # noqa: F403
    from gradview.operators.pointwise.logic import *  # noqa: F403
    from gradview.operators.pointwise.piecewise import *  # noqa: F403
    from gradview.operators.pointwise.powers import *  # noqa: F403
    from gradview.operators.pointwise.rounding import *  # noqa: F403
    from gradview.operators.pointwise.trigonometry import *  # noqa: F403
    from gradview.operators.pointwise.value_scale import *  # noqa: F403
    from gradview.operators.pooling.definitions import *  # noqa: F403
    from gradview.operators.pooling.folding import *  # noqa: F403
    from gradview.operators.pooling.unpooling import *  # noqa: F403
    from gradview.operators.quantized.blocks import *  # noqa: F403
    from gradview.operators.quantized.convolution import *  # noqa: F403
    from gradview.operators.quantized.dynamic import *  # noqa: F403
    from gradview.operators.quantized.linear import *  # noqa: F403
    from gradview.operators.quantized.matrix import *  # noqa: F403
    from gradview.operators.quantized.pooling import *  # noqa: F403
    from gradview.operators.recurrent.definitions import *  # noqa: F403
    from gradview.operators.reduction.definitions import *  # noqa: F403
    from gradview.operators.reduction.softmax import *  # noqa: F403
    from gradview.operators.regions.align import *  # noqa: F403
    from gradview.operators.regions.pooling import *  # noqa: F403
    from gradview.operators.resampling.definitions import *  # noqa: F403
    from gradview.operators.sequences.definitions import *  # noqa: F403
    from gradview.operators.sequences.fills import *  # noqa: F403
    from gradview.operators.sequences.randomness import *  # noqa: F403
    from gradview.showing import show as show
    from gradview.validate.candidates.function import sweep as sweep
    from gradview.validate.candidates.function import sweep_cases as sweep_cases
    from gradview.validate.case import Case as Case
    from gradview.validate.case import onnx_case as onnx_case
    from gradview.validate.case import torch_case as torch_case
    from gradview.validate.checking import assert_right as assert_right
    from gradview.validate.checking import check as check
    from gradview.validate.gradcheck.checking import gradcheck as gradcheck
    from gradview.validate.report import Report as Report
else:
    # Defining every operator takes a third of a second, so that too waits until one is asked for.
    _EARLY = globals().pop("__all__")

    def __getattr__(name: str) -> Any:
        if name in _LATE:
            return getattr(importlib.import_module(f"gradview.{_LATE[name]}"), name)
        if name == "__all__" or name[:1].isupper():
            classes = public_classes()
            globals().update(classes, __all__=sorted({*_EARLY, *classes, *_LATE}))
        if name not in globals():
            raise AttributeError(f"module 'gradview' has no attribute {name!r}")
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*__getattr__("__all__"), *globals()})
