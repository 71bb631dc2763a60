"""Packs a figure's scripts, styles and content into one HTML document."""

import base64
import json
import posixpath
import re
import tomllib
from collections.abc import Iterable, Sequence
from html import escape
from importlib.metadata import distribution
from pathlib import Path
from string import Template
from typing import Any

from gradview.core.errors import InputError
from gradview.core.paths import PAGES, ROOT
from gradview.core.wording import quoted

_IMPORT = re.compile(r'^((?:import|export|\}) (?:.*\s)?)"(\.[^"]+\.js)";$', re.MULTILINE)
_STYLE_IMPORT = re.compile(r'^@import "([^"]+)";$', re.MULTILINE)
_FILE_NAME = re.compile(r"\w{1,60}(/\w{1,60}){1,3}\.\w+", re.ASCII)
_START = "common/standalone.js"
_COMMON_STYLES = tuple(f"common/{name}.css" for name in ("standalone", "colours", "text", "holder"))
_PLOTLY, _HEATMAP = "common/plotly.js", "board/heatmap.js"


def document(
    modules: Sequence[str],
    style: str | None,
    content: Any,
    title: str = "gradview",
    theme: str | None = None,
) -> str:
    files = [f"{name}.js" for name in modules]
    scripts = _scripts([_START, *files])
    # A page's own stylesheet is there when its figures are drawn, so it comes along.
    beside = [f"{posixpath.dirname(file)}/page.css" for file in files]
    sheets = [*_COMMON_STYLES, *(name for name in beside if (PAGES / name).is_file())]
    sheets += [f"{style}.css"] if style else []
    # Plotly is forty times the size of all the rest, and heatmaps can draw themselves without it.
    needs_plotly = any(f'"{_PLOTLY}"' in text for file, text in scripts.items() if file != _HEATMAP)
    figure = json.dumps(
        {"modules": files, "content": content, "theme": theme}, separators=(",", ":")
    )
    return Template(_read("common/standalone.html")).substitute(
        title=escape(title),
        style=_theme_variables() + "\n".join(map(_with_imports, dict.fromkeys(sheets))),
        plotly=plotly_bundle().read_text("utf-8") if needs_plotly else "",
        imports=json.dumps({"imports": {file: _data_url(text) for file, text in scripts.items()}}),
        figure=figure.replace("<", r"\u003c"),
    )


def plotly_bundle() -> Path:
    """Plotly's JavaScript, as its Python package has it."""
    return Path(str(distribution("plotly").locate_file("plotly/package_data/plotly.min.js")))


def _read(file: str) -> str:
    if not (_FILE_NAME.fullmatch(file) and (PAGES / file).is_file()):
        raise InputError(f"the pages have no file {quoted(file)}")
    return (PAGES / file).read_text("utf-8")


def _data_url(script: str) -> str:
    return f"data:text/javascript;base64,{base64.b64encode(script.encode()).decode()}"


def _beside(file: str, relative: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(file), relative))


def _scripts(first: Iterable[str]) -> dict[str, str]:
    """With all that they import, by full names, since a module in a data URL has no folder."""
    scripts: dict[str, str] = {}

    def add(file: str) -> str:
        if file not in scripts:
            scripts[file] = ""
            scripts[file] = _IMPORT.sub(
                lambda m: f'{m[1]}"{add(_beside(file, m[2]))}";', _read(file)
            )
        return file

    for file in first:
        add(file)
    return scripts


def _with_imports(file: str) -> str:
    return _STYLE_IMPORT.sub(lambda match: _with_imports(_beside(file, match[1])), _read(file))


def _theme_variables() -> str:
    """The playground's colours, under the names that Streamlit gives them."""
    themes = tomllib.loads((ROOT / ".streamlit/config.toml").read_text("utf-8"))["theme"]

    def rule(theme: str) -> str:
        lines = [
            f"--st-{re.sub('(?=[A-Z])', '-', name).lower()}: {colour};"
            for name, colour in themes[theme].items()
        ]
        return f':root[data-theme="{theme}"] {{ color-scheme: {theme}; {" ".join(lines)} }}\n'

    return rule("light") + rule("dark")
