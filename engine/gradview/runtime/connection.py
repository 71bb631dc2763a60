"""An OpenCL context with all that is lost when its device is reset."""

import numpy as np
import pyopencl as cl

from gradview.core.pacing import SLICE_SECONDS, checkpoint, is_paced
from gradview.runtime.kernel_builds import KernelBuilds
from gradview.runtime.slicing import Slicer, Stretch


class Connection:
    def __init__(self, device: cl.Device) -> None:
        self.context = cl.Context([device])
        profiling = cl.command_queue_properties.PROFILING_ENABLE
        self.queue = cl.CommandQueue(self.context, properties=profiling)
        self.builds = KernelBuilds(self.context)
        # Made now, so that a device whose memory is merely full does not pass for a dead one.
        self._canary = cl.Buffer(self.context, cl.mem_flags.READ_WRITE, 4)
        cl.enqueue_copy(self.queue, self._canary, np.zeros(1, np.uint32))
        self._unawaited_seconds = 0.0

    def is_alive(self) -> bool:
        try:
            cl.enqueue_copy(self.queue, np.zeros(1, np.uint32), self._canary)
        except cl.Error:
            return False
        return True

    def run(self, work: Slicer) -> list[Stretch]:
        if work.seconds > SLICE_SECONDS:
            return work.run_paced() if is_paced() else work.queue_all()
        events = [launch.enqueue(0, launch.groups) for launch in work.launches]
        if is_paced():
            self._count(work)
        return [(events[0], events[-1])]

    def run_untimed(self, work: Slicer) -> None:
        if work.seconds > SLICE_SECONDS:
            self.run(work)
            return
        for launch in work.launches:
            # A launch that failed is tried again through pyopencl, which explains the failure.
            if not launch.untimed or launch.untimed():
                launch.enqueue(0, launch.groups)
        if is_paced():
            self._count(work)

    def _count(self, work: Slicer) -> None:
        """Many short dispatches make a long queue too."""
        self._unawaited_seconds += work.seconds
        if self._unawaited_seconds > SLICE_SECONDS:
            self._unawaited_seconds = 0.0
            cl.enqueue_marker(self.queue).wait()
            checkpoint()
