"""DirectML's operators on any OpenCL device, with a NumPy reference to check them against.

The names in `__all__` are the public interface. Submodules are internal, apart from
`gradview.network`.
"""

from typing import TYPE_CHECKING

from gradview import calls
from gradview.core.activation import Activation, ScaleBias
from gradview.core.enums import AxisDirection, InterpolationMode, TensorDataType, TensorFlag
from gradview.core.errors import (
    BindingError,
    DescriptorError,
    DeviceError,
    GradviewError,
    InputError,
    NoDeviceWarning,
)
from gradview.core.modules import modules_of
from gradview.core.operator import OperatorDesc, operator_types
from gradview.core.tensor import TensorDesc
from gradview.reference.comparison import Comparison, compare
from gradview.runtime.buffer import Buffer
from gradview.runtime.commands import CommandList, Execution
from gradview.runtime.compiled import Binding, CompiledOperator, Dispatch
from gradview.runtime.device import Device
from gradview.runtime.run import run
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
    from gradview.calls import *  # noqa: F403
    from gradview.operators.convolution.definition import *  # noqa: F403
    from gradview.operators.matrix.gemm import *  # noqa: F403
    from gradview.operators.movement.rearranging import *  # noqa: F403
    from gradview.operators.movement.slicing import *  # noqa: F403
    from gradview.operators.normalization.definitions import *  # noqa: F403
    from gradview.operators.optimizers.adam import *  # noqa: F403
    from gradview.operators.pointwise.activations import *  # noqa: F403
    from gradview.operators.pointwise.arithmetic import *  # noqa: F403
    from gradview.operators.pooling.definitions import *  # noqa: F403
    from gradview.operators.recurrent.definitions import *  # noqa: F403
    from gradview.operators.reduction.definitions import *  # noqa: F403
    from gradview.operators.reduction.softmax import *  # noqa: F403
    from gradview.operators.resampling.definitions import *  # noqa: F403
    from gradview.operators.sequences.definitions import *  # noqa: F403
else:
    for _family in (*modules_of("gradview.operators"), calls):
        globals().update({name: getattr(_family, name) for name in getattr(_family, "__all__", ())})
        __all__ += getattr(_family, "__all__", ())
