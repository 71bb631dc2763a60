"""`--help` as plain text. Typer's tables cut long names off, and show a type after each flag."""

from collections import defaultdict
from typing import Any

from typer.core import TyperCommand, TyperGroup

# A longer name gets a line of its own, so that the sentences keep most of the width.
_WIDEST_NAME = 24


class PlainCommand(TyperCommand):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        _write_help(self, ctx, formatter)


class PlainGroup(TyperGroup):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        _write_help(self, ctx, formatter)
        commands = [(name, command.help or "") for name, command in self.commands.items()]
        _write_section(formatter, "Commands", commands)
        formatter.write_paragraph()
        formatter.write_text("'gradview COMMAND --help' lists a command's own options.")


def _write_help(command: TyperCommand | TyperGroup, context: Any, formatter: Any) -> None:
    parameters: list[Any] = command.get_params(context)
    arguments = [
        each.metavar if each.required else f"[{each.metavar}]"
        for each in parameters
        if _is_argument(each)
    ]
    rest = ["[COMMAND]"] if isinstance(command, TyperGroup) else arguments
    formatter.write_usage(context.command_path, " ".join(["[OPTIONS]", *rest]))
    formatter.write_paragraph()
    formatter.write_text(command.help or "")
    sections = defaultdict(list)
    for each in parameters:
        title = "Arguments" if _is_argument(each) else getattr(each, "rich_help_panel", None)
        sections[title or "Options"].append((_name(each), _sentences(each)))
    for title, rows in sections.items():
        _write_section(formatter, title, rows)


def _write_section(formatter: Any, title: str, rows: list[tuple[str, str]]) -> None:
    with formatter.section(title):
        formatter.write_dl(rows, col_max=_WIDEST_NAME)


def _is_argument(parameter: Any) -> bool:
    return bool(parameter.param_type_name == "argument")


def _name(parameter: Any) -> str:
    if _is_argument(parameter):
        return str(parameter.metavar)
    names = ", ".join(sorted([*parameter.opts, *parameter.secondary_opts], key=len))
    return names if parameter.is_flag else f"{names} {parameter.metavar}"


def _sentences(parameter: Any) -> str:
    if parameter.required and not _is_argument(parameter):
        return f"{parameter.help} Required."
    if parameter.default in (None, "") or isinstance(parameter.default, bool):
        return str(parameter.help)
    return f"{parameter.help} Default: {parameter.default}."
