"""`gradview` without a command: serves the playground."""

import contextlib
import gc
import importlib
import os
import socket
import sys
import threading
from types import ModuleType
from typing import Annotated

import typer

import gradview
from gradview.cli.options import DeviceOption, device_for
from gradview.core.errors import GradviewError, InputError
from gradview.core.paths import APP
from gradview.runtime.selection import choose_device
from gradview.scheduler.budget import MEMORY_VARIABLE, SECONDS_VARIABLE, Budget
from gradview.scheduler.memory import limit_hoarding


def serve(
    context: typer.Context,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="The address to listen on.")
    ] = "127.0.0.1",
    port: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=65535,
            metavar="N",
            help="The port to listen on. Default: the first free one from 8501.",
        ),
    ] = None,
    browser: Annotated[
        bool, typer.Option(help="Open the playground in a browser, or do not. Default: open it.")
    ] = True,
    allow_kernels: Annotated[
        bool,
        typer.Option(
            "--allow-kernels",
            help="Let visitors from other machines run native code here. There is no sandbox.",
        ),
    ] = False,
    device: DeviceOption = None,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
    time_budget: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS", help="Refuse a visitor's work if it would take longer. Default: 120."
        ),
    ] = None,
    memory_budget: Annotated[
        float | None,
        typer.Option(
            metavar="GIB", help="Refuse a visitor's work if it needs more memory. Default: 1."
        ),
    ] = None,
) -> None:
    """Explore a neural network's operators, learn backpropagation, or check your own kernel.

    Without a command, gradview opens its playground in your browser.
    """
    if version:
        print(f"gradview {gradview.__version__}")
        raise typer.Exit
    if not context.invoked_subcommand:
        limit_hoarding()
    if device:
        device_for(device)
        os.environ["GRADVIEW_DEVICE"] = device
    if context.invoked_subcommand:
        return
    for variable, value in ((SECONDS_VARIABLE, time_budget), (MEMORY_VARIABLE, memory_budget)):
        if value is not None:
            os.environ[variable] = str(value)
    Budget.of_this_server()
    _require_free(host, port or 0)

    # On a first start, the trial of a device runs in its own process while Streamlit loads.
    threading.Thread(target=_try_default_device, daemon=True).start()
    streamlit = _load_streamlit()
    # Flags outrank whatever Streamlit configuration the user keeps for other projects.
    flags = {
        "server.address": host,
        "server.headless": not browser,
        "server.showEmailPrompt": False,
        "browser.gatherUsageStats": False,
    } | ({"server.port": port} if port else {})
    arguments = [f"--{flag}={value}" for flag, value in flags.items()]
    if allow_kernels:
        arguments += ["--", "--allow-kernels"]  # the app reads it from its own arguments
    streamlit.main(["run", str(APP), *arguments], prog_name="streamlit")


def _try_default_device() -> None:
    with contextlib.suppress(GradviewError):  # the first page reports it
        choose_device(None)


def _load_streamlit() -> ModuleType:
    """Without two costs of a quarter second each: collections, and a theme for Plotly's Python."""
    gc.disable()
    sys.modules["plotly"] = None  # type: ignore[assignment]
    try:
        return importlib.import_module("streamlit.web.cli")
    finally:
        del sys.modules["plotly"]
        gc.freeze()
        gc.enable()


def _require_free(host: str, port: int) -> None:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        raise InputError(f"cannot listen on {host}: {error.strerror}") from None
