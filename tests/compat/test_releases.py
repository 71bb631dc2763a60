"""Programs written against a release keep working, and what it stored opens whole."""

import json
from pathlib import Path

import numpy as np
import pytest

from compat import observe
from support.headless import html_of, open_page

RELEASES = [Path(__file__).with_name(commit) for commit in ("d384f2e",)]


def recorded(kind):
    return [
        (release, json.loads(line))
        for release in RELEASES
        for line in (release / f"{kind}.jsonl").read_text("utf-8").splitlines()
    ]


def assert_calls_still_fit(now, then, where):
    """New parameters must be optional, and must not move the old positional ones."""
    positional = [p for p in then if p[1].startswith("POSITIONAL")]
    assert [p[:2] for p in now[: len(positional)]] == [p[:2] for p in positional], where
    today = {name: (kind, default) for name, kind, default in now}
    for name, kind, default in then:
        assert name in today, f"{where} lost {name}"
        new_kind, new_default = today.pop(name)
        assert new_kind in (kind, "POSITIONAL_OR_KEYWORD"), f"{where}: {name}"
        assert default in (None, new_default), f"{where}: {name}"
    required = [n for n, (kind, default) in today.items() if not (default or "VAR_" in kind)]
    assert required == [], where


def assert_same_numbers(now, then, where, precision=1e-5):
    """Another device may round otherwise."""
    now, then = (np.array(numbers, float) for numbers in (now, then))
    size = np.abs(then[np.isfinite(then)]).max(initial=0)
    np.testing.assert_allclose(now, then, rtol=0, atol=precision * size, err_msg=where)


def test_public_names_keep_their_members_and_parameters():
    today = observe.public_interface()
    for _, (name, then) in recorded("names"):
        now = today[name]
        assert set(then.get("bases", ())) <= set(now.get("bases", ())), name
        if "parameters" in then:
            assert_calls_still_fit(now["parameters"], then["parameters"], name)
        for member, parameters in then.get("members", {}).items():
            assert member in now["members"], f"{name} lost {member}"
            if parameters is not None:
                assert_calls_still_fit(now["members"][member], parameters, f"{name}.{member}")


def test_commands_keep_their_flags():
    today = observe.flags()
    for _, (command, then) in recorded("flags"):
        assert {flag: today[command].get(flag) for flag in then} == then
        assert not any(today[command][new][1] for new in today[command].keys() - then.keys())


@pytest.mark.parametrize(("release", "model"), recorded("models"), ids=lambda x: str(x)[-12:])
def test_saved_models_print_their_numbers(release, model):
    name, then = model
    now = observe.model_numbers(release / name)
    assert now.keys() == then.keys()
    for resource, numbers in then.items():
        assert_same_numbers(now[resource], numbers, resource, 2e-3 if "16" in name else 1e-5)


@pytest.mark.parametrize(
    "record", [r for _, r in recorded("networks")], ids=lambda record: " ".join(record["settings"])
)
def test_networks_keep_their_names_and_numbers(record, backend):
    now = observe.network_numbers(*record["settings"], backend)
    precision = 1e-5 if "FLOAT32" in record["settings"] else 1e-2
    for name, then in record["tensors"].items():
        assert now[name]["sizes"] == then["sizes"], name
        assert_same_numbers(now[name]["values"], then["values"], name, precision)


@pytest.mark.parametrize(
    ("release", "link"),
    [
        pytest.param(
            release, link, marks=[pytest.mark.slow] * (n % 10 > 0), id=f"{n} {link['page']}"
        )
        for n, (release, link) in enumerate(recorded("links"))
    ],
)
def test_links_and_lessons_open_with_their_numbers(release, link, monkeypatch):
    monkeypatch.setenv("GRADVIEW_LESSONS", str(release / "lessons"))
    page = open_page(link["page"], **link["query"])
    assert "link" not in "".join(part for part in html_of(page).split("<") if "gv-message" in part)
    now = observe.page_numbers(page, link["component"]) if link["numbers"] else {}
    for name, numbers in link["numbers"].items():
        assert_same_numbers(now[name], numbers, name)
