"""`--help` of every command, on a terminal of 80 columns."""

import re

import pytest
import typer
from typer.testing import CliRunner

from gradview.cli import app

PLAYGROUND = typer.main.get_command(app)
COMMANDS = {"": PLAYGROUND, **PLAYGROUND.commands}


def help_of(name):
    result = CliRunner().invoke(app, [*name.split(), "--help"], terminal_width=80)
    assert result.exit_code == 0, result.exception
    return result.stdout


@pytest.mark.parametrize("name", COMMANDS)
def test_every_name_is_whole_and_no_flag_has_a_type(name):
    text = help_of(name)
    assert max(map(len, text.splitlines())) <= 80
    assert not re.search(r"<\w+>|…|\bNone\b", text)
    for each in COMMANDS[name].params:
        is_option = each.param_type_name == "option"
        for word in (*each.opts, *each.secondary_opts) if is_option else [each.metavar]:
            assert re.search(rf"^  (\S+, )*{word}[\s,]", text, re.MULTILINE), word
        assert re.fullmatch(r"[A-Z].+\.", each.help), each.name


def test_the_first_help_lists_every_command_with_its_whole_sentence():
    text = " ".join(help_of("").split())
    assert all(f"{name} {each.help}" in text for name, each in PLAYGROUND.commands.items())


def test_defaults_and_required_options_are_said():
    text = " ".join(help_of("stylize").split())
    assert "[OPTIONS] CONTENT STYLE" in text
    assert "JPEG file. Required." in text
    assert "pixels a side. Default: 256." in text
