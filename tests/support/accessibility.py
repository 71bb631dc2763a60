"""What keeps a visitor from reading or using a page: axe-core's findings, and what is cut off."""

from pathlib import Path

from support.environment import ROOT, missing

_AXE = ROOT / "node_modules" / "axe-core" / "axe.min.js"


def _ask(visitor, question):
    if not _AXE.is_file():
        missing("no axe-core: run `npm install`")
    if not visitor.page.evaluate("'axe' in window"):
        visitor.page.add_script_tag(path=_AXE)
        visitor.page.add_script_tag(path=Path(__file__).with_suffix(".js"))
    return visitor.page.evaluate(question)


def violations(visitor):
    """Of WCAG 2.1 A and AA, one line each."""
    return _ask(visitor, "accessibilityViolations()")


def cut_off(visitor):
    """The text and controls of the main area that lie beyond its sides, with no way to scroll."""
    return _ask(visitor, "cutOff()")
