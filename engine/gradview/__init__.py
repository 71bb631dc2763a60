"""DirectML's operators on any OpenCL device, with a NumPy reference to check them against.

The names in `__all__` are the public interface. Submodules are internal, apart from
`gradview.network`.
"""

from typing import TYPE_CHECKING

from gradview.calls import run
from gradview.comparison import Comparison, compare
from gradview.descriptors.enums import AxisDirection, InterpolationMode, TensorDataType, TensorFlag
from gradview.descriptors.operator import OperatorDesc, operator_types
from gradview.descriptors.parts import Activation, ScaleBias
from gradview.descriptors.tensor import TensorDesc
from gradview.errors import (
    BindingError,
    DescriptorError,
    DeviceError,
    GradviewError,
    InputError,
    NoDeviceWarning,
)
from gradview.plugins import modules_of
from gradview.runtime.buffer import Buffer
from gradview.runtime.commands import CommandList, Execution
from gradview.runtime.compiled import Binding, CompiledOperator, Dispatch
from gradview.runtime.device import Device
from gradview.runtime.selection import DeviceInfo, list_devices, open_device

__version__ = "0.1.0"

__all__ = [
    "Activation",
    "AxisDirection",
    "Binding",
    "BindingError",
    "Buffer",
    "CommandList",
    "Comparison",
    "CompiledOperator",
    "DescriptorError",
    "Device",
    "DeviceError",
    "DeviceInfo",
    "Dispatch",
    "Execution",
    "GradviewError",
    "InputError",
    "InterpolationMode",
    "NoDeviceWarning",
    "OperatorDesc",
    "ScaleBias",
    "TensorDataType",
    "TensorDesc",
    "TensorFlag",
    "compare",
    "list_devices",
    "open_device",
    "operator_types",
    "run",
]

if TYPE_CHECKING:
    # Only for editors and type checkers, which cannot follow the loop below.
    from gradview.operators.activation import *  # noqa: F403
    from gradview.operators.adam import *  # noqa: F403
    from gradview.operators.convolution import *  # noqa: F403
    from gradview.operators.elementwise import *  # noqa: F403
    from gradview.operators.gemm import *  # noqa: F403
    from gradview.operators.movement import *  # noqa: F403
    from gradview.operators.normalization import *  # noqa: F403
    from gradview.operators.pooling import *  # noqa: F403
    from gradview.operators.recurrent import *  # noqa: F403
    from gradview.operators.reduction import *  # noqa: F403
    from gradview.operators.resample import *  # noqa: F403
    from gradview.operators.resample_calls import *  # noqa: F403
    from gradview.operators.sequences import *  # noqa: F403
    from gradview.operators.slicing import *  # noqa: F403
    from gradview.operators.softmax import *  # noqa: F403
else:
    for _family in modules_of("gradview.operators"):
        globals().update({name: getattr(_family, name) for name in _family.__all__})
        __all__ += _family.__all__
