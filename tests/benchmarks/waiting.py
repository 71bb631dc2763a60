"""How long a person waits for the first figure, for `gradview run`, and for a 1080p picture.

Run it with `uv run python -m tests.benchmarks.waiting`.
docs/internals/benchmarks.md has the method.
"""

import io
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).parents[1]))

from benchmarks.browser_latency import TIMERS, report, time_edit
from support.environment import ROOT, gradview
from support.playground import Visitor, find_chromium, free_port, launch_chromium, serve

REPEATS = 5
CACHES = ("GRADVIEW_CACHE_DIR", "XDG_CACHE_HOME", "POCL_CACHE_DIR", "CUDA_CACHE_PATH")


def first_figure_ms(context, port, caches):
    """From the command to the first drawn heatmap, in a browser that is already open."""
    page = context.new_page()
    page.wait_for_timeout(2000)  # a new tab keeps both cores busy for a while
    start = time.perf_counter()
    with serve(port=port, **caches) as (url, _):
        page.goto(url, wait_until="commit")
        page.wait_for_function("document.querySelector('.gv-plot > *')", polling=20)
        elapsed = time.perf_counter() - start
        page.locator(".js-plotly-plot").first.wait_for()
    page.close()
    return 1e3 * elapsed


def time_starts(playwright):
    """A first start has no verdict on a device, no kernel and no script in the browser's cache.

    Only the standard library has bytecode, as after `uv sync`.
    """
    first, second = [], []
    with tempfile.TemporaryDirectory() as bytecode:
        python = {"PYTHONPYCACHEPREFIX": bytecode, "PYTHONDONTWRITEBYTECODE": ""}
        for repeat in range(REPEATS + 1):
            for installed in (Path(sys.prefix), ROOT):
                shutil.rmtree(Path(bytecode, *installed.parts[1:]), ignore_errors=True)
            with tempfile.TemporaryDirectory() as folder:
                caches, port = dict.fromkeys(CACHES, folder) | python, free_port()
                with launch_chromium(playwright, find_chromium(playwright), folder) as context:
                    times = [first_figure_ms(context, port, caches) for _ in range(2)]
            if repeat:
                first.append(times[0])
                second.append(times[1])
    report("Command to first figure, very first start", first)
    report("Command to first figure, second start", second)


def time_runs():
    times = []
    for _ in range(REPEATS + 1):
        start = time.perf_counter()
        gradview("run", ROOT / "docs/examples/resample_grad.json").check_returncode()
        times.append(1e3 * (time.perf_counter() - start))
    report("gradview run, a small model", times[1:])


def time_pictures(playwright):
    picture = Image.fromarray(np.random.default_rng(0).integers(0, 256, (1080, 1920, 3), np.uint8))
    picture.save(file := io.BytesIO(), "PNG")
    with serve() as (url, _):
        user = Visitor(launch_chromium(playwright, find_chromium(playwright)), url)
        user.page.add_script_tag(path=TIMERS)
        user.choose("Convention", "PyTorch bilinear")
        user.upload("picture.png", file.getvalue())
        user.map("x").get_by_text("1×3×1080×1920").wait_for()
        user.press("tab", "Descriptor")
        for height, width in ((540, 960), (1080, 1920), (2160, 3840)):
            sizes = [f"1, 3, {height - 2 * n}, {width - 2 * n}" for n in range(1, REPEATS + 2)]
            repaints, checks = zip(*[time_edit(user, each) for each in sizes][1:], strict=True)
            report(f"1080p to about {height}p: edit to repaint", repaints)
            report(f"1080p to about {height}p: edit to checked", checks)


def main():
    with sync_playwright() as playwright:
        parts = {
            "start": lambda: time_starts(playwright),
            "run": time_runs,
            "picture": lambda: time_pictures(playwright),
        }
        for name in sys.argv[1:] or parts:
            parts[name]()


if __name__ == "__main__":
    main()
