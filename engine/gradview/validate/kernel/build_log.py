"""The text that the compiler gets, and its complaints by the user's own lines."""

import re
from dataclasses import asdict, dataclass
from typing import Any

from gradview.core.errors import InputError
from gradview.core.operator import OperatorDesc
from gradview.validate.kernel.macros import PREFIX, macros_for

_FILE = "your_kernel.cl"
_RENUMBER = f'#line 1 "{_FILE}"\n'
_PLACE = rf"{re.escape(_FILE)}:(?P<line>\d+):(?P<column>\d+):"
_SEVERITY = r"(?:fatal )?(?P<severity>error|warning):"
# PoCL puts the severity first.
_FORMS = (rf"{_PLACE} {_SEVERITY} (?P<text>.*)", rf"{_SEVERITY} \S*{_PLACE} (?P<text>.*)")
_MOST_SHOWN = 5


@dataclass(frozen=True)
class BuildMessage:
    line: int
    column: int
    severity: str
    text: str

    def __str__(self) -> str:
        return f"line {self.line}, column {self.column}: {self.text}"


class KernelBuildError(InputError):
    """The compiler refused a kernel. `messages` are its errors, and `log` is all that it said."""

    def __init__(self, log: str) -> None:
        super().__init__(log)
        self.log = log
        self.messages = messages_in(log, "error")

    def __str__(self) -> str:
        lines = [str(message) for message in self.messages[:_MOST_SHOWN]]
        if more := self.messages[_MOST_SHOWN:]:
            lines.append(f"and {len(more)} more")
        return "the kernel does not build:\n" + ("\n".join(lines) or self.log.strip()[:2000])

    def as_data(self) -> dict[str, Any]:
        return {"error": str(self), "messages": [asdict(message) for message in self.messages]}


def program_text(source: str, desc: OperatorDesc) -> str:
    # Without macros one build serves every descriptor.
    macros = macros_for(desc) if PREFIX in source else ""
    return f"{macros}{_RENUMBER}{source.removeprefix(chr(0xFEFF))}\n"


def by_users_lines(log: str, text: str) -> str:
    """NVIDIA's compiler ignores #line, and counts from the top of the whole `text`."""
    ours = text.partition(_RENUMBER)[0].count("\n") + 1

    def place(match: re.Match[str]) -> str:
        line = int(match[1]) - ours
        return f"{_FILE}:{line}:" if line > 0 else match[0]

    return re.sub(r"<kernel>:(\d+):", place, log)


def messages_in(log: str, severity: str) -> list[BuildMessage]:
    # PoCL also says where a macro was spelt.
    log = re.sub(r" <Spelling=[^>]*>+", "", log)
    found = (
        BuildMessage(int(match["line"]), int(match["column"]), severity, match["text"].strip())
        for form in _FORMS
        for match in re.finditer(form, log)
        if match["severity"] == severity
    )
    return list(dict.fromkeys(found))
