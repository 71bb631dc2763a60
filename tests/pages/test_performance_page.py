from dataclasses import replace

import pytest

import gradview as gv
from gradview.bench import cases, jobs
from gradview.bench.size_series import SIZE_SERIES
from gradview.core.pacing import Cancelled
from support.headless import checked, component_data, html_of, open_page
from support.stopwatch import stop_the_clock


@pytest.fixture
def page(device, monkeypatch):
    stop_the_clock(monkeypatch)
    for name, series in SIZE_SERIES.items():
        monkeypatch.setitem(SIZE_SERIES, name, replace(series, sizes=series.sizes[:2]))
    pytest.importorskip("streamlit").cache_resource.clear()
    return open_page("performance", work="GEMM")


def test_nothing_runs_until_asked_and_then_every_work_is_plotted(page):
    assert "Nothing is measured yet" in html_of(page)
    next(button for button in page.button if button.label == "Measure all").click()
    figures = component_data(checked(page.run()), "performance")
    assert [(line["role"], line["sizes"], line["ms"]) for line in figures["lines"]] == [
        ("device", [8, 16], [2, 2]),
        ("device", [8, 16], [4, 4]),
        ("rival", [8, 16], [2, 2]),
    ]
    assert {work: len(points) for work, points in figures["works"].items()} == dict.fromkeys(
        SIZE_SERIES, 2
    )
    # 2 × 8³ operations on three matrices of 256 bytes.
    assert figures["works"]["GEMM"][0]["x"] == 1024 / 768
    assert "0.50× the speed of NumPy at 16 rows" in html_of(page)


def test_a_wrong_device_gets_no_time(page, monkeypatch):
    monkeypatch.setattr(gv.Binding, "enqueue", lambda self: None)
    text = html_of(checked(page.button("performance.one").click().run()))
    assert "was wrong at 8 rows" in text
    assert "Nothing was timed" in text


def test_the_cases_run_from_the_page(page, monkeypatch):
    with_tiny = (*cases.all_cases(), cases.Benchmark("Gemm", "tiny", jobs.gemm(3, 4, 5)))
    monkeypatch.setattr(cases, "all_cases", lambda: with_tiny)

    def on_cases_tab():
        page.session_state["performance.tab"] = "Benchmark cases"
        return checked(page.run())

    on_cases_tab().text_input("performance.filter").set_value("<b>fft")
    assert "no benchmark matches &#x27;&lt;b&gt;fft" in html_of(on_cases_tab())
    page.text_input("performance.filter").set_value("tiny")
    on_cases_tab().button("performance.run").click()
    assert "<td>Gemm tiny</td><td>2.000</td>" in html_of(on_cases_tab())


def test_a_stopped_sweep_leaves_the_last_whole_one(page, monkeypatch):
    assert "at 16 rows" in html_of(checked(page.button("performance.one").click().run()))

    def stop_at_16(side):
        if side == 16:
            raise Cancelled
        return jobs.gemm(side, side, side)

    monkeypatch.setitem(SIZE_SERIES, "GEMM", replace(SIZE_SERIES["GEMM"], job=stop_at_16))
    page.button("performance.one").click().run()
    assert "at 16 rows" in html_of(checked(page.run()))
    assert "was stopped before its end" in html_of(page)


def test_a_measurement_that_a_reload_stopped_is_named(page):
    remembered = {"texts": {"performance.job": "measuring"}, "undo": [], "notices": {}}
    page.session_state["visit"].keeper.hear({"performance": remembered})
    for _ in range(2):
        assert "A reload stops a measurement" in html_of(checked(page.run()))
    assert page.button("undo").disabled
