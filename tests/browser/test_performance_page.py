import re
import sys

import pytest
from playwright.sync_api import expect

from support.playground import Visitor, serve

pytestmark = pytest.mark.browser

SHORT_LADDERS = """
from dataclasses import replace
from gradview.bench import ceilings
from gradview.bench.size_series import SIZE_SERIES
from gradview.cli import main

ceilings._COPY_BYTES = 2**20
SIZE_SERIES.update({name: replace(s, sizes=s.sizes[:3]) for name, s in SIZE_SERIES.items()})
main()
"""


def test_a_measurement_is_drawn_for_every_visitor(browser, with_device, tmp_path):
    with serve([sys.executable, "-c", SHORT_LADDERS, "--no-browser", "--port"]) as (url, _):
        first = Visitor(browser, f"{url}/performance?work=ReluGrad")
        first.page.get_by_role("button", name="Measure ReluGrad").click()
        first.page.get_by_role("tab", name="How it is measured").click()
        expect(
            first.page.get_by_test_id("stMain").get_by_role("button", name="Stop")
        ).to_be_visible()
        first.settle()
        first.press("tab", "Time against size")
        second = Visitor(browser, f"{url}/performance?work=ReluGrad", "dark")
        for user in (first, second):
            # The device with and without copying, and NumPy, at three sizes each.
            lines = user.page.locator('[data-figure="time"] .trace')
            expect(lines.nth(2).locator(".point")).to_have_count(3, timeout=30_000)
            expect(user.page.locator('[data-figure="roofline"]')).to_contain_text("GB/s")
            expect(user.check("limit")).to_contain_text("At 4,096 cells")
        second.page.keyboard.press("Tab")
        second.page.get_by_role("application", name="Time against size").focus()
        for key in ("ArrowRight", "ArrowDown"):
            second.page.keyboard.press(key)
        reading = second.page.locator(".gv-perf [aria-live]").first
        expect(reading).to_contain_text(re.compile("with copying: .* for 1,024 cells"))
        saved = Visitor(browser, second.take("HTML file", tmp_path / "charts.html").as_uri())
        lines = saved.page.locator('[data-figure="time"] .trace')
        expect(lines.nth(2).locator(".point")).to_have_count(3)
        for user in (first, second, saved):
            assert user.errors == []
            user.page.close()
