"""The pages of the manual, and the examples in them."""

import re

from support.environment import ROOT

DOCS = ROOT / "docs"
PAGES = {
    file.relative_to(ROOT).as_posix(): file.read_text("utf-8")
    for file in (ROOT / "README.md", *sorted(DOCS.rglob("*.md")))
}
_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def blocks_of(name, *languages):
    return [text for language, text in _BLOCK.findall(PAGES[name]) if language in languages]


def languages_of(name):
    return {language for language, _ in _BLOCK.findall(PAGES[name])}


def prose_of(name):
    return _BLOCK.sub("", PAGES[name])
