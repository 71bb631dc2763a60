"""Ways of starting the server, and what holds on every page."""

import sys
import zipfile

import pytest
from playwright.sync_api import expect

from support.environment import ROOT, python
from support.playground import serve

pytestmark = pytest.mark.browser
PAGES = ["resample_grad", "relu_grad"]


def test_a_deep_link_into_a_cold_streamlit_run(visit):
    command = [sys.executable, "-m", "streamlit", "run", str(ROOT / "app.py")]
    with serve([*command, "--server.headless=true", "--server.port"]) as (url, log):
        user = visit("relu_grad", origin=url)
        expect(user.formula).to_have_text("1 = dY, since X = 2 is above 0")
        assert f"URL: {url}" in log.read_text()
        assert "Network URL" not in log.read_text()
        assert "usage statistics" not in log.read_text()


def test_a_built_wheel_serves_from_another_folder(visit, tmp_path):
    assert (
        python("-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=ROOT).returncode == 0
    )
    site = tmp_path / "site"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    assert {path.name.split("-")[0] for path in site.iterdir()} == {"gradview"}
    found = python("-c", "from gradview.core.paths import ROOT; print(ROOT)", PYTHONPATH=str(site))
    assert found.stdout.startswith(str(site))
    saving = (
        "import gradview as gv; gv.show(gv.ResampleGradDesc, device='reference').save('a.html')"
    )
    assert python("-c", saving, cwd=tmp_path, PYTHONPATH=str(site)).stderr == ""
    assert "resample_grad/explainer.js" in (tmp_path / "a.html").read_text("utf-8")
    with serve(PYTHONPATH=str(site)) as (url, _):
        expect(visit("resample_grad", origin=url).formula).to_have_text("9 = 1×4 + 1×5")


def test_without_a_device_the_page_says_so(visit):
    code = (
        "from gradview.runtime import selection; selection.candidates = lambda: (); "
        "from gradview.cli import main; main()"
    )
    with serve([sys.executable, "-c", code, "--no-browser", "--port"]) as (url, _):
        user = visit(origin=url)
        expect(user.values("dx")).to_have_text(["9", "6", "0", "0"])
        expect(user.check("device")).to_contain_text("NumPy reference (not an OpenCL device)")
        expect(user.check("cpu")).to_contain_text("Not compared")
        expect(user.page.get_by_text("No OpenCL device works here")).to_be_visible()
        expect(user.map("error")).to_have_count(0)


@pytest.mark.parametrize("path", PAGES)
def test_both_themes_fit_1280_pixels(visit, path):
    user = visit(path, colour_scheme="dark")
    board = user.page.locator(".gv-board").first
    expect(board).to_have_attribute("data-theme", "dark")
    for part in (user.page.get_by_test_id("stMain"), user.page.get_by_test_id("stSidebarContent")):
        assert part.evaluate("node => node.scrollWidth <= node.clientWidth")
    user.page.emulate_media(color_scheme="light")
    expect(board).to_have_attribute("data-theme", "light")
