"""The manual is short, its links lead somewhere, and it names all that the product has."""

import re

import pytest
import typer

from gradview.cli import app
from gradview.formats.manual import manual
from gradview.graph.functions.registry import known_functions
from support.manual import DOCS, PAGES, prose_of

MOST_WORDS = 2000
GENERATED = {
    "docs/reference/operators.md",
    "docs/reference/onnx-cases.md",
    "docs/internals/benchmark-tables.md",
}
WRITTEN = [name for name in PAGES if name not in GENERATED]


def links_of(name):
    """Each as its file and its heading."""
    targets = re.findall(r"\]\((?!https?:)([^)]+)\)", prose_of(name))
    parts = (target.partition("#") for target in targets)
    here = DOCS.parent / name
    return [((here.parent / path).resolve() if path else here, part) for path, _, part in parts]


def headings_of(file):
    """As links name them."""
    titles = re.findall(r"^#+ (.+)", prose_of(file.relative_to(DOCS.parent).as_posix()), re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("name", WRITTEN)
def test_a_page_is_short(name):
    assert len(PAGES[name].split()) <= MOST_WORDS


def test_only_generated_pages_are_spared():
    assert {name for name, text in PAGES.items() if "\nGenerated " in text} == GENERATED


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_to_files_and_headings_of_the_manual(name):
    for file, heading in links_of(name):
        assert file.is_file()
        assert file.is_relative_to(DOCS), "an installed playground has only docs/"
        assert not heading or heading in headings_of(file), file


def test_the_contents_list_every_page():
    listed = {file for file, _ in links_of("docs/README.md")}
    assert set(DOCS.rglob("*.md")) - listed == {DOCS / "README.md"}


def test_the_operator_reference_is_current():
    hint = "run `python -m gradview.formats.manual > docs/reference/operators.md`"
    assert PAGES["docs/reference/operators.md"] == manual(), hint


def test_the_manual_names_every_function_of_formulas():
    words = set(re.findall(r"\w+", PAGES["docs/reference/graphs.md"]))
    internal = {"identity", "index", "floor_divide"}
    assert {re.sub(r"[13]d$", "2d", name) for name in known_functions()} - words == internal


def test_the_manual_names_every_option_and_invents_none():
    playground = typer.main.get_command(app)
    options = {
        name
        for command in (playground, *playground.commands.values())
        for option in command.params
        for name in option.secondary_opts or option.opts
        if name.startswith("--")
    }
    named = set(re.findall(r"(?<![\w-])--[a-z][\w-]*", "\n".join(PAGES.values())))
    of_other_programs = {"--full", "--large", "--group", "--with", "--server", "--heavy"}
    assert named - of_other_programs == options | {"--help"}
