"""A class of students on one server: errors, mix-ups, waiting times and memory.

Run it with `uv run python -m tests.benchmarks.classroom`.
docs/internals/benchmarks.md has the method.
"""

import asyncio
import base64
import json
import random
import re
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

import gradview as gv
from gradview.lessons.library import find_lessons
from gradview.lessons.sheets import cell_id, exercise_sheet, number_text
from gradview.lessons.worked_steps import WorkedSteps

sys.path.insert(0, str(Path(__file__).parents[1]))

from benchmarks.heavy_visitors import do_heavy_work, upload_photos
from support.playground import serve, server_process
from support.socket_visitor import SocketVisitor

LESSONS = find_lessons().lessons
REFERENCE = gv.open_device("reference")
THINKING = (2, 6)  # seconds between two actions of one student
BURSTS = 3
SIZES = "resample_grad.{}GradientTensor.Sizes"


@dataclass
class Record:
    waits: dict = field(default_factory=lambda: defaultdict(list))
    errors: list = field(default_factory=list)
    mix_ups: list = field(default_factory=list)


class Student:
    """No two students have the same input sizes, or open a lesson with the same numbers."""

    def __init__(self, number, visitor, record, thinking):
        self.number, self.visitor, self.record, self.thinking = number, visitor, record, thinking
        self.random = random.Random(number)
        self.input_sizes = [1, 1, 3 + number // 8, 3 + number % 8]
        self.output_sizes = None
        self.lesson = list(LESSONS)[number % len(LESSONS)]
        self.case = next(iter(LESSONS[self.lesson].cases.values()))
        self.seed = 1_000_000 + number

    async def do(self, kind, action, think=True):
        await asyncio.sleep(self.random.uniform(*self.thinking) if think else 0)
        await action
        self.record.waits[kind].append(self.visitor.seconds)

    def expect(self, is_own, what):
        if not is_own:
            self.record.mix_ups.append(f"student {self.number}: {what}")

    async def arrive(self):
        query = f"lesson={self.lesson}&numbers={self.seed}"
        await self.do("Arrive", self.visitor.open("lessons", query))
        self.check_lesson({})
        await self.do("Change page", self.visitor.open("resample_grad"))
        example = self.visitor.set("resample_grad.example", string_value="Linear, doubled")
        await self.do("Edit ResampleGrad", example)
        await self.do("Edit ResampleGrad", self.type_sizes("Output", self.input_sizes))
        await self.resize()

    def type_sizes(self, tensor, sizes):
        return self.visitor.set(SIZES.format(tensor), string_value=", ".join(map(str, sizes)))

    async def resize(self, kind="Edit ResampleGrad", think=True):
        last = self.output_sizes
        while self.output_sizes == last:
            self.output_sizes = [1, 1, self.random.randint(4, 24), self.random.randint(4, 24)]
        await self.do(kind, self.type_sizes("Input", self.output_sizes), think)
        self.check_board()

    def check_board(self):
        board = self.visitor.data("resample_grad.board")
        if board["sizes"] != {"input": self.input_sizes, "output": self.output_sizes}:
            return self.expect(False, f"got the sizes {board['sizes']}")
        dy, dx = (
            np.frombuffer(base64.b64decode(board["maps"][name]["base64"]), "<f4")
            for name in ("dy", "dx")
        )
        own = gv.resample_grad(
            dy.reshape(self.output_sizes), self.input_sizes[2:], device=REFERENCE
        )
        return self.expect(np.allclose(dx, own.ravel(), atol=1e-4), "dX is not that of its dY")

    async def work_lesson(self):
        await self.do("Change page", self.visitor.open("lessons"))
        self.expect(
            self.visitor.data("address")["parameters"]["numbers"] == str(self.seed),
            "lost its numbers",
        )
        await self.do("New numbers", self.visitor.set("lessons.new", trigger_value=True))
        self.seed = int(self.visitor.data("address")["parameters"]["numbers"])
        self.check_lesson({})
        working, asked = self.worked_out()
        right = {cell: number_text(working.value(cell)) for cell in asked}
        for typed in (right | {asked[0]: str(1000 + self.number)}, right):
            texts = {cell_id(cell): text for cell, text in typed.items()}
            state = json.dumps({"entries": {"typed": texts, "checked": texts}})
            await self.do("Check an answer", self.visitor.set("lessons.exercise", json_value=state))
            self.check_lesson(typed)
        await self.do("Change page", self.visitor.open("resample_grad"))
        self.check_board()

    def worked_out(self):
        working = WorkedSteps(self.case, self.case.numbers(self.seed), REFERENCE)
        return working, self.case.asked(self.seed)

    def check_lesson(self, typed):
        got, own = self.visitor.data("lessons.exercise"), exercise_sheet(*self.worked_out(), typed)

        def essence(sheet):
            cells = sheet["cells"].items()
            return {key: (round(c.get("value") or 0, 3), c.get("mark")) for key, c in cells}

        self.expect(essence(got) == essence(own), f"other numbers or marks in {self.lesson}")
        self.expect(got["typed"] == {cell_id(c): t for c, t in typed.items()}, "another's entries")


async def attend(number, url, record, seconds, together, thinking=THINKING):
    """`together` is a barrier of the whole class."""
    try:
        async with SocketVisitor(url) as visitor:
            student, end = Student(number, visitor, record, thinking), time.monotonic() + seconds
            await student.arrive()
            while True:
                await student.work_lesson()
                await student.resize()
                await student.resize()
                if time.monotonic() > end:
                    break
            for _ in range(BURSTS):
                await together.wait()
                await student.resize("All press at once", think=False)
    except asyncio.BrokenBarrierError:
        pass  # the student who broke it has recorded why
    except Exception as error:
        record.errors.append(f"student {number}: {error!r}")
        await together.abort()


async def hold_class(url, record, users, seconds, thinking=THINKING):
    together = asyncio.Barrier(users)
    await asyncio.gather(
        *(attend(number, url, record, seconds, together, thinking) for number in range(users))
    )


def mebibytes(pid, kind):
    """VmRSS is the memory now, and VmHWM the most so far. Linux only."""
    status = Path(f"/proc/{pid}/status")
    found = status.exists() and re.search(rf"{kind}:\s+(\d+)", status.read_text())
    return f"{int(found[1]) / 1024:,.0f} MiB" if found else "unknown"


async def measure(url, record, users, seconds, heavy, photos, linger):
    start, pid = time.monotonic(), server_process(url).pid

    def show_memory(moment):
        now, most = mebibytes(pid, "VmRSS"), mebibytes(pid, "VmHWM")
        print(
            f"{time.monotonic() - start:5.0f} s {now:>10}, at most {most:>10}  {moment}", flush=True
        )

    async def one_visit(page, query=""):
        async with SocketVisitor(url) as visitor:
            await visitor.open(page, query)

    await one_visit("resample_grad")
    for name in LESSONS:
        await one_visit("lessons", f"lesson={name}")
    await asyncio.sleep(linger)
    show_memory("idle, after one visit to each lesson, which builds the kernels")
    others = [upload_photos(url, record, number) for number in range(photos)]
    others += [do_heavy_work(url, record, heavy)] if heavy != "none" else []
    tasks = [asyncio.create_task(other) for other in others]
    await hold_class(url, record, users, seconds)
    show_memory("the class ends, and everyone leaves in the middle of their work")
    for task in tasks:
        task.cancel()
    ends = await asyncio.gather(*tasks, return_exceptions=True)
    record.errors += [repr(end) for end in ends if isinstance(end, Exception)]
    await asyncio.sleep(linger)
    show_memory(f"{linger} s later")


def report(record):
    print(f"\n{'Wait, in ms':20}{'count':>7}{'median':>8}{'90%':>8}{'99%':>8}{'worst':>8}")
    for kind, waits in record.waits.items():
        figures = "".join(f"{ms:8.0f}" for ms in np.percentile(waits, [50, 90, 99, 100]) * 1e3)
        print(f"{kind:20}{len(waits):7}{figures}")
    print(f"\nErrors: {len(record.errors)}. Mix-ups: {len(record.mix_ups)}.")
    print(*record.errors[:10], *record.mix_ups[:10], sep="\n")


def main(
    users: Annotated[int, typer.Option(min=1, max=60)] = 30,
    seconds: Annotated[int, typer.Option(min=0, max=600, help="Least length of a class.")] = 60,
    heavy: Annotated[str, typer.Option(help="One visitor's work: time, memory or none.")] = "time",
    photos: Annotated[int, typer.Option(min=0, max=20, help="Visitors with 1080p photos.")] = 4,
    linger: Annotated[int, typer.Option(min=0, max=600, help="Seconds to wait when idle.")] = 15,
):
    record = Record()
    with tempfile.TemporaryDirectory() as store, serve(GRADVIEW_STORE=store) as (url, log):
        print(f"{users} students, on {gv.open_device().name}. The server's resident memory:")
        asyncio.run(measure(url, record, users, seconds, heavy, photos, linger))
        if "Traceback" in (text := log.read_text()):
            record.errors.append(f"the server's log: {text[text.index('Traceback') :][:2000]}")
    report(record)
    raise typer.Exit(1 if record.errors or record.mix_ups else 0)


if __name__ == "__main__":
    typer.run(main)
