"""The child process that tries a driver. A driver that aborts takes only this process down.

Without an argument it lists the devices. With a device's name it runs kernels on that device.
"""

import sys

import numpy as np

from gradview.core.errors import GradviewError
from gradview.core.operator import operator_named
from gradview.core.sampling import random_inputs
from gradview.reference.comparison import compare
from gradview.runtime.discovery import candidates
from gradview.runtime.run import run

_TRIALS = (("RESAMPLE_GRAD", "FLOAT32"), ("ACTIVATION_RELU_GRAD", "FLOAT16"))


def fault_of(name: str) -> str | None:
    from gradview.runtime.opencl_device import OpenCLDevice

    handles = {candidate.name: candidate.handle for candidate in candidates()}
    if name not in handles:
        return "a new process does not see it"
    try:
        device = OpenCLDevice(handles[name], name)
        for operator_type, data_type in _TRIALS:
            desc = operator_named(operator_type).samples()[1].desc.with_data_type(data_type)
            inputs = random_inputs(desc, np.random.default_rng(0))
            for comparison in compare(desc, inputs, run(desc, inputs, device=device)).values():
                if not comparison.passed:
                    return f"its {operator_type} {comparison}"
    except GradviewError as error:
        # The compiler's own complaint says more than the lines that pyopencl wraps around it.
        lines = str(error).splitlines()
        return next(
            (f"its compiler reports {line}" for line in lines if "error:" in line), lines[0]
        )
    return None


if __name__ == "__main__":
    candidates()
    sys.exit(fault_of(sys.argv[1]) if len(sys.argv) > 1 else None)
