"""Checks a user's OpenCL kernel, in a child process. See docs/guide/validate-kernels.md."""

from gradview.validate.kernel.build_log import BuildMessage, KernelBuildError
from gradview.validate.kernel.checking import check_kernel
from gradview.validate.kernel.deep import deep_check_problem
from gradview.validate.kernel.examples import GalleryEntry, gallery
from gradview.validate.kernel.findings import Finding
from gradview.validate.kernel.macros import macros_for
from gradview.validate.kernel.report import KernelReport, KernelTiming
from gradview.validate.kernel.starters import has_starter, starter_for

__all__ = [
    "BuildMessage",
    "Finding",
    "GalleryEntry",
    "KernelBuildError",
    "KernelReport",
    "KernelTiming",
    "check_kernel",
    "deep_check_problem",
    "gallery",
    "has_starter",
    "macros_for",
    "starter_for",
]
