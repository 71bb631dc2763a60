"""What the server does beside running pages: static files, its start and its end."""

import asyncio
import contextlib
import os
import threading
import time
from collections.abc import AsyncIterator
from typing import Any

from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, PlainTextResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from gradview.core.errors import GradviewError, InputError
from gradview.core.paths import DOCS, PAGES
from gradview.display.document import document, plotly_bundle
from gradview.runtime.selection import choose_device, list_devices
from gradview.scheduler.jobs import scheduler
from pages.common.visit import see_visitors_out

STATIC_URL = "/gradview-static"
MANUAL_URL = f"{STATIC_URL}/manual"
# Trying the other devices would slow the first page down.
_FIRST_PAGE_SECONDS = 5


class _RevalidatedFiles(StaticFiles):
    """Without this a browser may mix cached modules with those of a newer release."""

    def lookup_path(self, path: str) -> tuple[str, os.stat_result | None]:
        """The pages' Python lies beside their scripts and styles, and is not served."""
        return super().lookup_path(path) if path.endswith((".js", ".css")) else ("", None)

    def file_response(self, *args: Any, **kwargs: Any) -> Response:
        response = super().file_response(*args, **kwargs)
        response.headers["Cache-Control"] = "no-cache"
        if str(args[0]).endswith(".js"):  # the Windows registry may call it text/plain
            response.headers["Content-Type"] = "text/javascript; charset=utf-8"
        return response


def _plotly(request: Request) -> Response:
    """Compressing it takes longer than sending it, unless it has a network to cross."""
    headers = {"Cache-Control": "max-age=86400", "Content-Type": "text/javascript; charset=utf-8"}
    if request.url.hostname in ("127.0.0.1", "localhost", "::1"):
        headers["Content-Encoding"] = "identity"
    return FileResponse(plotly_bundle(), headers=headers)


def _empty_document(request: Request) -> Response:
    """A figure's document, into which the browser puts the content that it has on screen."""
    modules, style = request.query_params.getlist("module"), request.query_params.get("style")
    try:
        return HTMLResponse(document(modules, style, None), headers={"Cache-Control": "no-cache"})
    except InputError as error:
        return PlainTextResponse(str(error), status_code=404)


def routes() -> list[BaseRoute]:
    return [
        Route(f"{STATIC_URL}/common/plotly.min.js", _plotly),
        Route(f"{STATIC_URL}/document.html", _empty_document),
        Mount(MANUAL_URL, StaticFiles(directory=DOCS)),
        Mount(STATIC_URL, _RevalidatedFiles(directory=PAGES)),
    ]


@contextlib.asynccontextmanager
async def lifespan(app: object) -> AsyncIterator[None]:
    """Proves the devices while the browser is still loading, and ends all work at shutdown."""
    threading.Thread(target=_open_devices, daemon=True).start()
    shared, seeing_out = scheduler(), asyncio.create_task(see_visitors_out())
    try:
        yield
    finally:
        seeing_out.cancel()
        shared.cancel_all()


def _open_devices() -> None:
    with contextlib.suppress(GradviewError):  # the first page reports it
        choose_device(None)
        time.sleep(_FIRST_PAGE_SECONDS)
        list_devices()
