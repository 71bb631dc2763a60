"""A sweep's verdicts and numbers as text."""

from pages.performance.figures import Findings
from pages.results.cards import Card
from pages.results.checks import time_text


def verdicts(findings: Findings) -> tuple[Card, ...]:
    return (
        _paying_off(findings, "resident", "With the data already on the device", with_copies=False),
        _paying_off(findings, "copied", "With copying to the device and back", with_copies=True),
        _limit(findings),
    )


def _paying_off(findings: Findings, name: str, title: str, with_copies: bool) -> Card:
    if not (found := findings.break_even(with_copies=with_copies)):
        return Card(name, title, "Nothing to compare yet", "", "none")
    speedup, unit = found.speedup_at_largest, findings.unit
    detail = f"It has {speedup:,.{2 if speedup < 10 else 0}f}× the speed of {findings.rival} at "
    detail += f"{found.largest:,} {unit}."
    if not found.ahead:
        return Card(name, title, "The device is not faster at the largest size", detail, "none")
    if not found.size:
        return Card(name, title, "The device is faster at every size measured", detail, "good")
    size = f"{float(f'{found.size:.2g}'):,.{int(found.size < 10)}f}"
    return Card(name, title, f"The device is faster from about {size} {unit}", detail, "good")


def _limit(findings: Findings) -> Card:
    title, roofline = "Against the device's own limit", findings.roofline
    if not (points := findings.timed_on(findings.device)):
        return Card("limit", title, "Nothing was timed", "", "none")
    last = points[-1]
    size, share = f"At {last.size:,} {findings.unit}", roofline.share_reached(last)
    if roofline.is_limited_by_memory(last):
        limit = "memory"
        detail = f"{size} it moves {last.gb_per_s:,.1f} GB/s, and a plain copy moves "
        detail += f"{roofline.gb_per_s:,.1f}." + " Some operators can beat a copy." * (share > 1)
    else:
        limit = "arithmetic"
        detail = f"{size} it does {last.gflop_per_s:,.0f} GFLOP/s, and a kernel of pure "
        detail += f"arithmetic does {roofline.gflop_per_s:,.0f}."
    return Card("limit", title, f"It reaches {share:.0%} of the {limit} limit", detail)


def rows_of(findings: Findings) -> list[dict[str, str]]:
    return [
        {
            f"Size, in {findings.unit}": f"{point.size:,}",
            "Run by": point.runner,
            "Time": time_text(point.ms) if point.ms else point.skipped or "wrong, so not timed",
            "Copying": time_text(point.transfer_ms) if point.transfer_ms else "",
            "GB/s": f"{point.gb_per_s:,.2f}" if point.ms else "",
            "GFLOP/s": f"{point.gflop_per_s:,.2f}" if point.ms else "",
            "Kernels": ", ".join(point.kernels),
        }
        for point in findings.points
    ]
