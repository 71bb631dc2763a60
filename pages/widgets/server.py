"""What the server does beside running pages: static files, and getting the device ready."""

import contextlib
import importlib.resources
import threading
from collections.abc import AsyncIterator
from typing import Any

from starlette.responses import FileResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from gradview.errors import GradviewError
from gradview.paths import PAGES
from gradview.runtime.selection import choose_device, list_devices

STATIC = PAGES / "static"
STATIC_URL = "/gradview-static"


class _RevalidatedFiles(StaticFiles):
    """Without this a browser may mix cached modules with those of a newer release."""

    def file_response(self, *args: Any, **kwargs: Any) -> Response:
        response = super().file_response(*args, **kwargs)
        response.headers["Cache-Control"] = "no-cache"
        if str(args[0]).endswith(".js"):  # the Windows registry may call it text/plain
            response.headers["Content-Type"] = "text/javascript; charset=utf-8"
        return response


def routes() -> list[BaseRoute]:
    bundle = str(importlib.resources.files("plotly") / "package_data" / "plotly.min.js")
    return [
        Route(f"{STATIC_URL}/plotly.min.js", lambda request: FileResponse(bundle)),
        Mount(STATIC_URL, _RevalidatedFiles(directory=STATIC)),
    ]


@contextlib.asynccontextmanager
async def warm_up(app: object) -> AsyncIterator[None]:
    """Prove the devices while the browser is still loading."""
    threading.Thread(target=_open_devices, daemon=True).start()
    yield


def _open_devices() -> None:
    with contextlib.suppress(GradviewError):  # the first page reports it
        choose_device(None)
        list_devices()
