"""The pages of docs/ as Markdown whose links work in the playground."""

import posixpath
import re
from functools import cache
from urllib.parse import quote

from gradview.core.paths import DOCS
from pages.common.server import MANUAL_URL

# Code comes first, so that what looks like a link inside it is passed over.
_CODE_OR_LINK = re.compile(r"```.*?```|`[^`\n]*`|(!?)\[([^][]*)\]\(([^()\s]+)\)|<!--.*?-->", re.S)


@cache
def topics() -> list[str]:
    """Paths under docs/, without the suffix."""
    return sorted(file.relative_to(DOCS).with_suffix("").as_posix() for file in DOCS.rglob("*.md"))


def text_of(topic: str) -> str:
    def relinked(found: re.Match[str]) -> str:
        picture, label, target = found.groups()
        if target is None or "://" in target:
            return "" if found[0].startswith("<!--") else found[0]
        path, sign, section = target.partition("#")
        path = posixpath.normpath(posixpath.join(posixpath.dirname(topic), path)) if path else ""
        if path.startswith(".."):  # a file of the repository, which an installed copy lacks
            return label
        if path and not path.endswith(".md"):
            return f"{picture}[{label}](.{MANUAL_URL}/{quote(path)})"
        return link_to(path.removesuffix(".md") or topic, label, sign + section)

    return _CODE_OR_LINK.sub(relinked, (DOCS / f"{topic}.md").read_text("utf-8"))


def link_to(topic: str, label: str, section: str = "") -> str:
    """Streamlit would open a Markdown link in a new tab."""
    return f'<a href="help?topic={topic}{section}" target="_self">{label}</a>'
