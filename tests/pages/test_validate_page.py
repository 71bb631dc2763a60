"""The Validate page without a browser: results, kernels, links, and who may run a kernel."""

import importlib
import sys
import threading

import numpy as np
import pytest

import gradview as gv
from gradview.core.sampling import pattern_for
from gradview.core.tensor import as_stored
from gradview.formats.links import decode_state, encode_state
from gradview.runtime.estimates import Estimate
from gradview.validate.examples import cases_for, right_result, wrong_result
from gradview.validate.kernel import deep_check_problem
from gradview.validate.results import check_result
from support import headless
from support.environment import ROOT, missing
from support.headless import address_of, checked, component_data, html_of, open_page
from support.operators import OPERATORS

RESULT = "validate.RESAMPLE_GRAD.result.OutputGradientTensor.text"
SIZES = "validate.RESAMPLE_GRAD.InputGradientTensor.Sizes"
DRAFT, RUN, MENU = (f"validate.kernel.{name}" for name in ("draft", "run", "menu"))
SIGNATURE = "kernel void k(global const float *dy, global float *dx)"


@pytest.fixture
def kernel_page(listen_on):
    if all(info.problem for info in gv.list_devices()):
        missing("no OpenCL device works; `gradview devices` says why")
    return open_page("validate", check="kernel")


@pytest.fixture
def safety(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "pages")
    return importlib.import_module("pages.validate.safety")


def type_in(page, text):
    draft = page.session_state[DRAFT]
    draft.receive({"text": text, "revision": draft.revision})
    return html_of(checked(page.run()))


def press(page, button="check", text=None):
    draft = page.session_state[DRAFT]
    draft.receive({"text": text or draft.text, "revision": draft.revision, "button": button})
    return html_of(checked(page.run()))


def click(page, label):
    return html_of(headless.press(page, label))


def load(page, start):
    choice = next(each for each in page.selectbox(MENU).options if each.startswith(start))
    checked(page.selectbox(MENU).set_value(choice).run())
    return text_in(page)


def option(page, name):
    widgets = (*page.text_input, *page.text_area, *page.number_input, *page.checkbox, *page.radio)
    return next(each for each in widgets if each.key.endswith(f".{name}"))


def text_in(page):
    return component_data(page, "editor")["text"]


def test_the_opening_case_tells_conventions_apart():
    sample = cases_for(gv.ResampleGradDesc)[0]
    offsets = dict.fromkeys(("InputPixelOffsets", "OutputPixelOffsets"), (0, 0, 0, 0))
    for name, scales in (("asymmetric", sample.desc.Scales), ("align-corners", (1, 1, 2, 2))):
        mistake = gv.ResampleGradDesc(**dict(sample.desc) | offsets | {"Scales": scales})
        inputs = {"InputGradientTensor": sample.inputs["InputGradientTensor"].reshape(1, 1, 5, 7)}
        report = check_result(sample.desc, inputs, right_result(mistake, inputs))
        assert [each.name for each in report.explanations] == [f"convention:{name}"]


def test_every_operator_has_a_right_and_a_wrong_example():
    for operator in OPERATORS:
        desc = cases_for(operator)[0].desc
        inputs = {
            name: as_stored(tensor, pattern_for(desc, name, "Random quarters", 0, name))
            for name, tensor in desc.inputs.items()
        }
        for make, passes in ((right_result, True), (wrong_result, False)):
            report = check_result(desc, inputs, make(desc, inputs), explain=False)
            assert report.passed == passes, operator.operator_type


def test_a_pasted_result_is_judged_and_survives_the_example():
    page, sample = open_page("validate"), cases_for(gv.ResampleGradDesc)[0]
    dy = sample.inputs["InputGradientTensor"].reshape(1, 1, 5, 7)
    right = right_result(sample.desc, {"InputGradientTensor": dy})["OutputGradientTensor"]
    printout = np.array2string(right, precision=4)
    assert "Right: all 12 cells" in html_of(checked(page.text_area(RESULT).input(printout).run()))
    assert "One known mistake reproduces" in click(page, "Try a wrong example")
    assert {"yours", "expected", "error"} <= set(component_data(page, "board")["maps"])
    assert "Right: all 12 cells" in click(page, "↶ Undo")

    again = open_page("validate", **address_of(page))
    assert again.text_area(RESULT).value == printout
    assert "Right: all 12 cells" in html_of(again)
    assert "needs 12 values, got 3" in html_of(
        checked(again.text_area(RESULT).input("1 2 3").run())
    )
    assert "<b>x" not in html_of(checked(again.text_area(RESULT).input("1 <b>x</b>").run()))


def test_a_link_carries_a_kernel_and_never_runs_it(kernel_page):
    text = f"{SIGNATURE} {{ dx[0] = 1; }}"
    type_in(kernel_page, text)
    checked(option(kernel_page, "local_size").input("4").run())
    address = address_of(kernel_page)

    page = open_page("validate", **address)
    assert text_in(page) == text
    assert option(page, "local_size").value == "4"
    assert "came from a link" in html_of(page)
    assert RUN not in page.session_state
    load(page, "The starter")
    assert "came from a link" not in html_of(page)
    assert load(page, "Your text 1") == text
    assert "came from a link" in html_of(page)

    noise = np.random.default_rng(0).bytes(9000).hex()
    assert "only this server has" in type_in(page, f"// {noise}")
    assert text_in(open_page("validate", **address_of(page))) == f"// {noise}"

    forged = encode_state(decode_state(address["k"]) | {"origin": "starter"})
    assert "came from a link" in html_of(open_page("validate", **address | {"k": forged}))
    options = encode_state(decode_state(address["o"]) | {"seconds": 10**6})
    damaged = open_page("validate", **address | {"o": options})
    assert "This link cannot be opened" in html_of(damaged)


def test_the_text_outlives_everything(kernel_page):
    page = kernel_page
    checked(page.selectbox("validate.operator").set_value("GEMM").run())
    assert "kernel void gemm" in text_in(page)
    checked(page.selectbox("validate.operator").set_value("RESAMPLE_GRAD").run())

    endless = f"{SIGNATURE} {{ while (((volatile global const float *)dy)[0] > 0) dx[0] = 1; }}"
    option(page, "seconds").set_value(1)
    assert "The kernel timed out" in press(page, text=endless)
    crashing = f"{SIGNATURE} {{ dx[1L << 44] = 1; }}"
    assert "The kernel crashed" in press(page, text=crashing)
    assert "This verdict is out of date" not in html_of(page)

    checked(page.selectbox("validate.operator").set_value("GEMM").run())
    assert text_in(page) == crashing
    assert "out of date: the case changed" in html_of(page)
    assert load(page, "Wrong: Corners aligned") != crashing
    assert page.selectbox("validate.operator").value == "RESAMPLE_GRAD"
    assert load(page, "Your text 1") == crashing


@pytest.mark.slow
def test_a_sweep_hands_over_its_smallest_case(kernel_page):
    page = kernel_page
    load(page, "Wrong: Offsets ignored")
    option(page, "fix").input("InputGradientTensor.Sizes[0], InputGradientTensor.Sizes[1]")
    assert "The kernel fails the sweep" in press(page, "sweep")
    failure = page.session_state[RUN].job.result.failure
    sizes = failure.desc.InputGradientTensor.Sizes
    assert np.prod(sizes) < 35
    assert "This verdict is out of date" not in click(page, "Put this case in the sidebar")
    assert page.text_input(SIZES).value == ", ".join(map(str, sizes))
    assert failure.report.headline in press(page)


def test_the_deep_check_marks_the_line_of_a_race(kernel_page):
    if problem := deep_check_problem():
        pytest.skip(problem)
    source = load(kernel_page, "Wrong: A race")
    assert option(kernel_page, "deep").value
    assert "races" in press(kernel_page)
    editor = component_data(kernel_page, "editor")
    line, severity, _ = editor["marks"][0]
    assert (severity, editor["checked"]) == ("error", source)
    assert "dx" in source.splitlines()[line - 1]
    assert "out of date: the kernel changed" in type_in(kernel_page, source + "\n")


def test_bad_work_sizes_are_named(kernel_page):
    option(kernel_page, "global_size").input("many")
    assert "the global size needs whole numbers" in press(kernel_page)


@pytest.mark.parametrize("address", [None, "0.0.0.0"])
def test_beyond_loopback_a_press_runs_nothing(kernel_page, listen_on, monkeypatch, address):
    listen_on(address)
    assert "Running kernels is off" in press(kernel_page)
    assert RUN not in kernel_page.session_state
    assert not component_data(kernel_page, "editor")["canRun"]

    monkeypatch.setattr(sys, "argv", ["app.py", "--allow-kernels"])
    assert "Running kernels is off" not in html_of(checked(kernel_page.run()))
    assert RUN not in kernel_page.session_state
    assert component_data(kernel_page, "editor")["canRun"]


def test_who_may_run_a_kernel(safety):
    for address in ("127.0.0.1", "127.0.0.2", "::1", "localhost", "::ffff:127.0.0.1"):
        assert safety.refusal(address, allowed=False) is None
    for address in (None, "", "0.0.0.0", "::", "192.0.2.1", "localhost.example", "unix://socket"):
        assert "--allow-kernels" in safety.refusal(address, allowed=False)
        assert safety.refusal(address, allowed=True) is None
    for host in ("localhost:8501", "127.0.0.1:8501", "[::1]:8501"):
        assert safety.refusal("127.0.0.1", allowed=False, host=host) is None
    for request in ({"host": "site.example:8501"}, {"host": "["}, {"visitor": "192.0.2.1"}):
        assert "not reached through" in safety.refusal("127.0.0.1", allowed=False, **request)


def test_jobs_check_for_themselves_and_wait_their_turn(safety, listen_on):
    release, started = threading.Event(), threading.Semaphore(0)

    def work(progress):
        started.release()
        return release.wait(30)

    def start():
        return safety.start_kernel_job(work, Estimate())

    jobs = [start() for _ in range(safety.MOST_JOBS_AT_ONCE)]
    assert all(started.acquire(timeout=30) for _ in jobs)
    stopped, waiting = start(), start()
    stopped.cancel()
    assert stopped.done.wait(30)
    assert stopped.was_cut_short
    assert not started.acquire(blocking=False)
    release.set()
    assert all(job.done.wait(30) and job.result for job in (*jobs, waiting))

    listen_on("0.0.0.0")
    with pytest.raises(gv.InputError, match="Running kernels is off"):
        start()


@pytest.mark.parametrize("flags", [[], ["--allow-kernels"]])
def test_the_launcher_passes_the_flag_on(monkeypatch, flags):
    from streamlit.web import bootstrap, cli
    from typer.testing import CliRunner

    from gradview.cli import app

    given = []
    monkeypatch.setattr(bootstrap, "load_config_options", lambda **options: None)
    monkeypatch.setattr(cli, "_main_run", lambda file, args, **options: given.append(list(args)))
    assert CliRunner().invoke(app, ["--no-browser", *flags]).exit_code == 0
    assert given == [flags]


def test_the_precision_decides_and_is_in_the_link():
    page, sample = open_page("validate"), cases_for(gv.ResampleGradDesc)[0]
    dy = sample.inputs["InputGradientTensor"].reshape(1, 1, 5, 7)
    right = right_result(sample.desc, {"InputGradientTensor": dy})["OutputGradientTensor"].ravel()

    def paste(values, form):
        return html_of(
            checked(page.text_area(RESULT).input(" ".join(form % v for v in values)).run())
        )

    assert "Cannot tell" in paste(right, "%.2f")
    assert "A pattern: A constant factor" in paste(right * 3, "%g")
    assert "It would pass at precision float16" in paste(right.astype("f2"), "%g")
    assert "Right:" in html_of(checked(option(page, "precision").set_value("float16").run()))
    assert "Right:" in html_of(open_page("validate", **address_of(page)))
    assert "Under Precision, rtol" in html_of(checked(option(page, "rtol").input("much").run()))


def test_a_product_of_pasted_printouts_is_right():
    page, rng = open_page("validate", operator="GEMM"), np.random.default_rng(0)
    a, b = rng.standard_normal((3, 4)), rng.standard_normal((4, 5))
    texts = [
        f"tensor({np.array2string(x, separator=', ', precision=4, floatmode='fixed')})"
        for x in (a, b, a @ b)
    ]
    for name, text in zip(("ATensor", "BTensor"), texts, strict=False):
        page.session_state[f"validate.GEMM.data.{name}.source"] = "Paste"
        page.session_state[f"validate.GEMM.data.{name}.text"] = text
    html = html_of(
        checked(page.text_area("validate.GEMM.result.OutputTensor.text").input(texts[2]).run())
    )
    assert "Right: all 15 cells agree with the reference, to the printed precision" in html
    assert "ATensor and BTensor look printed to 4 decimals" in html


def test_a_kernel_with_arguments_and_a_link_that_adds_code(kernel_page):
    page = open_page("validate", check="kernel", operator="ACTIVATION_RELU")
    option(page, "arguments").input("n = InputTensor.Elements")
    option(page, "defines").input("FLOOR=0.0f")
    text = (
        "kernel void k(int n, global float *x, global float *y) "
        "{ for (int i = 0; i < n; i++) y[i] = max(x[i], FLOOR); }"
    )
    option(page, "global_size").input("1")
    assert "The kernel is right" in press(page, text=text)
    again = open_page("validate", **address_of(page))
    assert "The link adds this to your kernel. Read it before you run it: -D FLOOR=0.0f" in html_of(
        again
    )
    assert option(again, "arguments").value == "n = InputTensor.Elements"


def test_a_sweep_is_never_green_where_the_run_failed(kernel_page):
    page = open_page("validate", check="kernel", operator="ACTIVATION_RELU")
    text = (
        "kernel void k(global float *x, global float *y) "
        "{ int i = get_global_id(0); y[i] = fabs(x[i]) == 1.75f ? 9 : max(x[i], 0.0f); }"
    )
    assert "The kernel is wrong" in press(page, text=text)
    assert "The kernel fails the sweep" in press(page, "sweep")
