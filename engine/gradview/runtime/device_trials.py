"""Asks a child process whether a driver works, and remembers the answer on disk."""

import contextlib
import hashlib
import importlib.util
import os
import platform
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import platformdirs

from gradview.core.version import VERSION
from gradview.runtime.discovery import Candidate, expose_intel_runtime

_TIME_LIMIT_S = 120
_WORKS = "works"
_DRIVER_SETTINGS = ("OCL_ICD_", "OPENCL_", "POCL_", "CUDA_VISIBLE_", "RUSTICL_", "LD_LIBRARY_PATH")


def listing_fault(*, refresh: bool = False) -> str | None:
    """Why even listing the devices is unsafe, or None."""
    return _verdict([], "", refresh)


def device_fault(candidate: Candidate, *, refresh: bool = False) -> str | None:
    """Why the device cannot be used, or None."""
    return _verdict([candidate.name], candidate.driver, refresh)


def is_known_to_fail(candidate: Candidate) -> bool:
    return _recall(_file_for([candidate.name], candidate.driver)) not in ("", _WORKS)


def _file_for(arguments: list[str], driver: str) -> Path:
    key = hashlib.sha256(repr((arguments, driver, _circumstances())).encode()).hexdigest()
    folder = os.environ.get("GRADVIEW_CACHE_DIR") or platformdirs.user_cache_path("gradview")
    return Path(folder, "verdicts", key[:32])


def _verdict(arguments: list[str], driver: str, refresh: bool) -> str | None:
    file = _file_for(arguments, driver)
    verdict = "" if refresh else _recall(file)
    if not verdict:
        try:
            verdict = _ask_child(arguments)
        except subprocess.TimeoutExpired:  # a busy machine, perhaps, so not remembered
            return f"it gave no answer within {_TIME_LIMIT_S} s"
        _remember(file, verdict)
    return None if verdict == _WORKS else verdict


def _circumstances() -> list[object]:
    """Whatever could change a verdict, apart from the device and its driver's version."""
    expose_intel_runtime()
    settings = sorted(item for item in os.environ.items() if item[0].startswith(_DRIVER_SETTINGS))
    pyopencl = importlib.util.find_spec("pyopencl")
    home = Path(pyopencl.origin).parent if pyopencl and pyopencl.origin else Path()
    folders = [Path("/etc/OpenCL/vendors"), home / ".libs", home / "__init__.py"]
    changed = [(str(path), path.stat().st_mtime_ns) for path in folders if path.exists()]
    # The PoCL wheel needs the system's linker.
    return [VERSION, platform.node(), shutil.which("ld"), settings, changed]


def _ask_child(arguments: list[str]) -> str:
    # -P and an explicit path: the child imports what this process does, not the working folder.
    child = subprocess.run(
        [sys.executable, "-P", "-m", "gradview.runtime.probe", *arguments],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=_TIME_LIMIT_S,
    )
    if child.returncode == 0:
        return _WORKS
    last_words = (child.stderr.strip().splitlines() or ["no message"])[-1][:300]
    if child.returncode < 0:
        return f"the driver crashed ({signal.strsignal(-child.returncode)}): {last_words}"
    return last_words


def _recall(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8")
    except (OSError, UnicodeError):
        return ""


def _remember(file: Path, verdict: str) -> None:
    # Without a writable cache the next start only takes longer.
    with contextlib.suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(
            "w", encoding="utf-8", dir=file.parent, delete=False
        ) as new:
            new.write(verdict)
        Path(new.name).replace(file)
