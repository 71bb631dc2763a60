"""A playground server of our own on loopback, and a visitor who uses it in Chromium."""

import contextlib
import functools
import os
import re
import runpy
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from support.environment import ROOT, child_environment

MENU = runpy.run_path(str(ROOT / "pages/common/places.py"))["MENU"]
LAUNCHER = (sys.executable, "-m", "gradview", "--no-browser", "--port")
_QUIET_CHROMIUM = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
_processes = {}
# On the tab's own clock, since a busy machine draws an answer long after it has arrived.
_UNTIL_IDLE = """new Promise((done) => setTimeout(
    () => requestAnimationFrame(() => requestIdleCallback(done, {timeout: 1000})), 30))"""
_AT_REST = '[data-testid="stApp"][data-test-script-state="notRunning"]'


def find_chromium(playwright):
    names = (os.environ.get("GRADVIEW_CHROMIUM"), "chromium", "chromium-browser", "google-chrome")
    found = (shutil.which(name) for name in (*names, playwright.chromium.executable_path) if name)
    return next(filter(None, found), None)


def launch_chromium(playwright, path, profile=None):
    """With a `profile` folder, a context that has a cache on disk."""
    options = {"executable_path": path, "args": _QUIET_CHROMIUM}
    if profile:
        return playwright.chromium.launch_persistent_context(profile, **options)
    return playwright.chromium.launch(**options)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@contextlib.contextmanager
def serve(command=LAUNCHER, port=None, **environment):
    """Starts `command PORT` in an empty folder. Yields its URL and the path of its log."""
    port = port or free_port()
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w") as log:
        process = subprocess.Popen(
            [*command, str(port)],
            cwd=folder,
            env=child_environment(**environment),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
        try:
            url = f"http://127.0.0.1:{port}"
            _processes[url] = process
            _wait_for_health(url, process, Path(log.name))
            yield url, Path(log.name)
        finally:
            process.kill()
            process.wait()


def server_process(url):
    return _processes[url]


def _wait_for_health(url, process, log):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for _ in range(1200):
        with contextlib.suppress(OSError), direct.open(f"{url}/_stcore/health", timeout=5):
            return
        if process.poll() is not None:
            break
        time.sleep(0.05)
    raise RuntimeError(f"the server did not start:\n{log.read_text()}")


@functools.cache
def _profile(browser):
    """One cache for all tabs, which halves a page load. Each tab is its own Streamlit session."""
    return browser.new_context(viewport={"width": 1280, "height": 800})


class Visitor:
    """One browser tab. It records script errors and every request."""

    def __init__(self, browser, url, colour_scheme="light"):
        self.page = _profile(browser).new_page()
        self.page.emulate_media(color_scheme=colour_scheme)
        self.page.set_default_timeout(30_000)
        self.errors, self.requests, self.messages_sent = [], [], []
        self._awaits_answer, self._runs_finished, self._loading = False, 0, set()
        self.page.on("pageerror", lambda error: self.errors.append(error.stack))
        self.page.on("console", self._note_broken_drawing)
        self.page.on("request", self._note_request)
        for ending in ("requestfinished", "requestfailed"):
            self.page.on(ending, lambda request: self._loading.discard(request))
        self.page.on("websocket", self._listen)
        self.page.goto(url)
        self.sidebar = self.page.get_by_test_id("stSidebar")
        self.inspector = self.page.locator(".gv-inspector").first
        self.formula = self.inspector.locator(".gv-formula")
        if url.startswith("file:"):
            return
        self.page.locator(".gv-heading").wait_for(timeout=90_000, state="attached")
        self.settle()

    def _note_broken_drawing(self, message):
        # As in: Error: <path> attribute d: Expected number.
        if message.type == "error" and message.text.startswith("Error: <"):
            self.errors.append(message.text)

    def _note_request(self, request):
        self.requests.append(request.url)
        if request.is_navigation_request():
            self._loading.clear()
        elif request.resource_type in ("script", "stylesheet"):
            self._loading.add(request)

    def _listen(self, websocket):
        def sent(frame):
            self.messages_sent.append(frame)
            self._awaits_answer |= BackMsg.FromString(frame).HasField("rerun_script")

        def received(frame):
            message = ForwardMsg.FromString(frame)
            if message.HasField("script_finished"):
                self._awaits_answer = message.script_finished == message.FINISHED_EARLY_FOR_RERUN
                self._runs_finished += 1

        websocket.on("framesent", sent)
        websocket.on("framereceived", received)

    def settle(self):
        """Waits until the run that the last action started has finished, and has been drawn."""
        deadline, before = time.monotonic() + 60, None
        while time.monotonic() < deadline:
            self.page.evaluate(_UNTIL_IDLE)
            is_calm = not (self._awaits_answer or self._loading)
            now = (len(self.messages_sent), self._runs_finished)
            if is_calm and now == before:
                break
            before = now if is_calm else None
        self.page.locator(_AT_REST).wait_for()

    @contextlib.contextmanager
    def slow_connection(self):
        """Reloads. Then no answer arrives until the block ends. Yields a wait for the server."""
        held, is_holding = [], False

        def connect(page_side):
            def pass_on(frame):
                if is_holding:
                    held.append((page_side, frame))
                else:
                    page_side.send(frame)

            page_side.connect_to_server().on_message(pass_on)

        def until_answered():
            self.page.evaluate(_UNTIL_IDLE)
            for _ in range(1200):
                if not self._awaits_answer:
                    break
                self.page.wait_for_timeout(50)

        self.page.route_web_socket("**/_stcore/stream", connect)
        self.reload()
        is_holding = True
        yield until_answered
        while held:
            page_side, frame = held.pop(0)
            page_side.send(frame)
        is_holding = False
        self.settle()

    def field(self, label):
        return self.page.get_by_role("textbox", name=label).first

    def type(self, label, text):
        self.field(label).fill(text)
        self.field(label).press("Enter")
        self.settle()

    def choose(self, label, option):
        box = self.page.get_by_role("combobox", name=label, exact=True)
        box.click()
        box.fill(option)
        # An operator's everyday names follow its own, after a dot.
        name = re.compile(f"^{re.escape(option)}( · |$)".replace("/", r"\/"))
        self.page.get_by_role("option", name=name).click()
        self.settle()

    def press(self, role, name, nth=0):
        self.page.get_by_role(role, name=name, exact=True).nth(nth).click()
        self.settle()

    def upload(self, name, content, nth=0):
        self.press("tab", "Data and upload")
        self.press("radio", "File", nth)
        self.send_file(name, content)

    def send_file(self, name, content):
        self.settle()  # an uploader is replaced after each upload
        file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
        self.page.locator("input[type=file]").last.set_input_files(file)

    def reload(self):
        self.page.reload()
        self.page.locator(".gv-heading").wait_for(timeout=90_000)
        self.settle()

    def click_in_menu(self, title):
        group = next(name for name, places in MENU.items() if title in (p.name for p in places))
        self.page.get_by_test_id("stTopNavSection").filter(has_text=group, visible=True).click()
        self.page.get_by_role("menuitem", name=f"{title}: ").click()

    def go_to(self, title):
        self.click_in_menu(title)
        self.page.wait_for_function("t => document.title.startsWith(t)", arg=f"{title} ")
        self.settle()

    def take(self, label, path, nth=0):
        """Saves a figure with one of the buttons under it."""
        with self.page.expect_download() as download:
            self.page.locator(".gv-take").nth(nth).get_by_role("button", name=label).click()
        download.value.save_as(path)
        return path

    @property
    def path(self):
        return self.page.url.split("/", 3)[3]

    def map(self, name):
        return self.page.locator(f'[data-map="{name}"]')

    def values(self, name):
        return self.map(name).locator("[data-cell]")

    def check(self, name):
        return self.page.locator(f".gv-check-{name}")

    def hover(self, name, row, column):
        # Forced, since an overlay takes the pointer. It looks again if the map is redrawn.
        self.map(name).locator(f'[data-cell="{row},{column}"]').hover(force=True)

    def click(self, name, row, column):
        self.hover(name, row, column)
        self.page.mouse.down()
        self.page.mouse.up()
