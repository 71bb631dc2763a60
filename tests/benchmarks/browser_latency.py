"""How long the playground keeps a person waiting.

Run it with `uv run python -m tests.benchmarks.browser_latency`.
docs/internals/benchmarks.md has the method.
"""

import statistics
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.playground import Visitor, find_chromium, launch_chromium, serve

TIMERS = Path(__file__).with_name("timers.js")
EDITS = 20
# The server, counting the programs that it builds.
COUNTING_SERVER = """
import pyopencl
from gradview.cli import main

build = pyopencl.Program.build
def counted(*args, **kwargs):
    print("building a program", flush=True)
    return build(*args, **kwargs)
pyopencl.Program.build = counted
main()
"""


def report(name, times):
    print(f"{name}: median {statistics.median(times):.0f} ms, worst {max(times):.0f} ms")


def time_edit(user, sizes):
    """Milliseconds until the maps show the new output sizes, and until the page is complete."""
    user.field("Output sizes m").fill(sizes)
    user.page.evaluate("sizes => timeRepaint(sizes)", sizes.replace(", ", "×"))
    user.page.keyboard.press("Enter")
    times = user.page.evaluate("Promise.all([window.repaint, window.checked])")
    user.settle()
    return times


def time_edits(user):
    return [time_edit(user, f"1, 1, {64 + 3 * n}, {128 - 3 * n}")[0] for n in range(EDITS)]


def main():
    command = [sys.executable, "-c", COUNTING_SERVER, "--no-browser", "--port"]
    with sync_playwright() as playwright, serve(command) as (url, log):
        user = Visitor(launch_chromium(playwright, find_chromium(playwright)), url)
        user.page.add_script_tag(path=TIMERS)
        print(user.check("device").locator("strong").inner_text())
        user.choose("Convention", "PyTorch bilinear")
        user.type("Input sizes n", "1, 1, 64, 64")

        builds = log.read_text().count("building")
        report(f"Edit to repaint, {EDITS} new shapes from 64×64", time_edits(user))
        print(f"Kernels built meanwhile: {log.read_text().count('building') - builds}")

        sent = len(user.messages_sent)
        report("Hover to highlight", user.page.evaluate("timeHovers(100)"))
        print(f"Messages sent to the server meanwhile: {len(user.messages_sent) - sent}")


if __name__ == "__main__":
    main()
