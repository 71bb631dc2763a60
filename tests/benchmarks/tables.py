"""Writes the tables of docs/internals/performance.md from the output of `gradview bench --json`.

Run it with `uv run python -m tests.benchmarks.tables gpu FILE`, or with `cpu`.
"""

import json
import re
import sys
from pathlib import Path

from gradview.bench import report

PAGE = Path(__file__).parents[2] / "docs" / "internals" / "performance.md"


def folded(summary, cases):
    table = report.markdown_table(report.cases_table(cases))
    return f"<details><summary>{summary}</summary>\n\n{table}\n\n</details>"


def section(data):
    rivals = [case for case in data["cases"] if case["peer"] == "PyTorch"]
    lost = sorted(
        (case for case in rivals if case["speedup"] < 1), key=lambda case: case["speedup"]
    )
    others = [case for case in data["cases"] if case not in lost]
    return "\n\n".join(
        [
            report.hardware(data),
            report.markdown_table(report.targets_table(data)),
            report.markdown_table(report.families_table(data)),
            folded(f"The {len(lost)} of {len(rivals)} cases in which PyTorch is faster", lost),
            folded(f"The other {len(others)} cases", others),
        ]
    )


def main(kind, file):
    text = f"\n\n{section(json.loads(Path(file).read_text('utf-8')))}\n\n"
    between = rf"(?<=<!-- {kind} -->).*(?=<!-- /{kind} -->)"
    page, found = re.subn(between, lambda _: text, PAGE.read_text("utf-8"), flags=re.S)
    if not found:
        sys.exit(f"{PAGE.name} has no section named {kind}")
    PAGE.write_text(page, "utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
