"""A sweep's verdicts and numbers as text."""

from pages.performance.figures import Findings
from pages.results.checks import card, time_text


def cards(findings: Findings) -> str:
    return (
        _paying_off(findings, "resident", "With the data already on the device", with_copies=False)
        + _paying_off(findings, "copied", "With copying there and back", with_copies=True)
        + _limit(findings)
    )


def _paying_off(findings: Findings, name: str, title: str, with_copies: bool) -> str:
    if not (found := findings.break_even(with_copies=with_copies)):
        return card(name, title, "Nothing to compare yet", "", "none")
    speedup, unit = found.speedup_at_largest, findings.unit
    detail = f"{speedup:,.{2 if speedup < 10 else 0}f}× the speed of {findings.rival} at "
    detail += f"{found.largest:,} {unit}"
    if not found.ahead:
        return card(name, title, "Does not pay off at the largest size", detail, "none")
    if not found.size:
        return card(name, title, "Pays off at every size measured", detail, "good")
    verdict = f"Pays off from about {float(f'{found.size:.2g}'):,.{int(found.size < 10)}f} {unit}"
    return card(name, title, verdict, detail, "good")


def _limit(findings: Findings) -> str:
    title, roofline = "Against the hardware's limit", findings.roofline
    if not (points := findings.timed_on(findings.device)):
        return card("limit", title, "Nothing was timed", "", "none")
    last = points[-1]
    if roofline.is_limited_by_memory(last):
        limit, rate = "memory", f"{last.gb_per_s:,.1f} of {roofline.gb_per_s:,.1f} GB/s"
    else:
        limit, rate = (
            "arithmetic",
            f"{last.gflop_per_s:,.0f} of {roofline.gflop_per_s:,.0f} GFLOP/s",
        )
    verdict = f"{roofline.share_reached(last):.0%} of what its {limit} allows"
    return card("limit", title, verdict, f"{rate} at {last.size:,} {findings.unit}")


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
