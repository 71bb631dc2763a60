"""What counts as right, how a kernel is to be run, and what a sweep may vary."""

from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import streamlit as st

from gradview.core.errors import InputError
from gradview.core.numbers import parse_number
from gradview.core.operator import OperatorDesc
from gradview.validate.kernel import KernelSetup, deep_check_problem
from gradview.validate.kernel.setup import LANGUAGES
from gradview.validate.sweep.scope import Wishes
from gradview.validate.tolerance import PRECISIONS, Tolerance
from pages.common.address import is_opening_a_link, keep
from pages.common.keeper import Part
from pages.common.link_values import stored_list, stored_or
from pages.common.messages import advice, note

_KEY, _REVISION = "validate.options", "validate.options.revision"
_LINKED = "validate.options.linked"
_SECONDS = range(1, 61)
_CHOICES: dict[str, Any] = {"seconds": _SECONDS, "language": LANGUAGES, "precision": [*PRECISIONS]}
OF_SWEEPS = ("fix", "vary", "specials")


@dataclass(frozen=True)
class Options:
    """As they were typed. A link holds them under these names."""

    precision: str = "float32"
    rtol: str = ""
    atol: str = ""
    entry: str = ""
    arguments: str = ""
    global_size: str = ""
    local_size: str = ""
    defines: str = ""
    includes: str = ""
    language: str = LANGUAGES[0]
    clear_outputs: bool = False
    seconds: int = 10
    deep: bool = False
    all_devices: bool = False
    fix: str = ""
    vary: str = ""
    specials: bool = True

    @property
    def tolerance(self) -> Tolerance:
        def number(name: str, text: str) -> float | None:
            try:
                return parse_number(text) if text.strip() else None
            except InputError as error:
                raise InputError(f"{name}: {error}") from None

        return Tolerance(self.precision, number("rtol", self.rtol), number("atol", self.atol))

    @property
    def setup(self) -> KernelSetup:
        return KernelSetup(
            self.entry,
            _lines(self.arguments),
            self.global_size,
            self.local_size,
            _lines(self.defines),
            _lines(self.includes),
            self.language,
            self.clear_outputs,
            self.seconds,
        )

    @property
    def wishes(self) -> Wishes:
        fix, vary = (tuple(text.replace(",", " ").split()) for text in (self.fix, self.vary))
        return Wishes(fix, vary, self.specials)

    @property
    def added_code(self) -> tuple[str, ...]:
        """What goes to the compiler besides the kernel's text."""
        return (
            *(f"-D {d}" for d in _lines(self.defines)),
            *(f"-I {i}" for i in _lines(self.includes)),
        )

    def but_for(self, names: tuple[str, ...]) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if name not in names}


def _lines(text: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, text.splitlines())))


@st.cache_resource(show_spinner=False)
def _deep_check_problem() -> str | None:
    return deep_check_problem()


def chosen_options() -> Options:
    options: Options = st.session_state.get(_KEY, Options())
    return options


def set_options(options: Options) -> None:
    """The widgets get new keys: in a closed popover they would keep, and send, their old values."""
    st.session_state[_KEY] = replace(options, deep=options.deep and not _deep_check_problem())
    st.session_state[_REVISION] = st.session_state.get(_REVISION, 0) + 1


def keep_options() -> None:
    reset = partial(restore_options, {})
    keep(Part(_KEY, "o", _snapshot, restore_options, reset, holds_code=True))


def linked_code() -> list[str]:
    """Those parts of the options' `added_code` that came in a link."""
    return [line for line in chosen_options().added_code if line in st.session_state[_LINKED]]


def _snapshot() -> dict[str, Any] | None:
    options = chosen_options()
    return None if options == Options() else asdict(options) | {"linked": linked_code()}


def restore_options(state: dict[str, Any]) -> None:
    usual = asdict(Options()).items()
    options = Options(**{n: stored_or(state, n, value, _CHOICES.get(n)) for n, value in usual})
    set_options(options)
    is_foreign = is_opening_a_link()
    st.session_state[_LINKED] = (
        options.added_code if is_foreign else stored_list(state, "linked", str)
    )


def _widget(name: str) -> dict[str, Any]:
    key = f"{_KEY}.{st.session_state.get(_REVISION, 0)}.{name}"

    def take() -> None:
        st.session_state[_KEY] = replace(chosen_options(), **{name: st.session_state[key]})

    value = getattr(chosen_options(), name)
    is_listed = isinstance(_CHOICES.get(name), list | tuple)
    start = {"index": _CHOICES[name].index(value)} if is_listed else {"value": value}
    return {"key": key, "on_change": take, **start}


def draw_tolerance() -> None:
    options = chosen_options()
    is_own = options.rtol.strip() or options.atol.strip()
    with st.popover(
        f"Precision: {'your own' if is_own else options.precision}", key="validate-precision"
    ):
        st.radio(
            "The arithmetic of your code",
            PRECISIONS,
            captions=[
                f"{each.description[0].upper()}{each.description[1:]}"
                for each in PRECISIONS.values()
            ],
            **_widget("precision"),
        )
        left, right = st.columns(2)
        left.text_input("Relative tolerance", placeholder="rtol", **_widget("rtol"))
        right.text_input("Absolute tolerance", placeholder="atol", **_widget("atol"))
        note(
            "The precision decides how far a cell may be off, which is its tolerance. If you fill "
            "in either box, the tolerance is absolute + relative × |expected value| instead."
        )


def draw_options(desc: OperatorDesc) -> None:
    first, output = next(iter(desc.tensors)), next(iter(desc.outputs))
    calling, building, running, sweeping = st.tabs(["Calling", "Building", "Running", "Sweeping"])
    with calling:
        st.text_input(
            "Name of the kernel to run",
            placeholder="the only kernel in the text",
            **_widget("entry"),
        )
        st.text_area(
            "Arguments, one on each line",
            placeholder=f"n = {first}.Sizes[-1]\nout = {output}\ntile = 4 * 256",
            help="Write a parameter's name, and then a tensor or an expression of the case's "
            "fields. For local memory, give its size in bytes. Pointers that you leave out take "
            "the tensors in order.",
            **_widget("arguments"),
        )
        sizes = (
            "A work item is one run of the kernel. The global size counts all work items, and the "
            "local size those in one group. Give one to three numbers or expressions, such as "
            f"`round_up({output}.Elements, 64)`."
        )
        per_cell, free = "one work item for each output cell", "chosen for you"
        st.text_input("Global size", placeholder=per_cell, help=sizes, **_widget("global_size"))
        st.text_input("Local size", placeholder=free, help=sizes, **_widget("local_size"))
        st.checkbox(
            "Clear the outputs first, for a kernel that adds to them", **_widget("clear_outputs")
        )
    with building:
        st.text_area(
            "Definitions (-D), one on each line",
            placeholder=f"TILE=16\nWIDTH={{{first}.Sizes[-1]}}",
            help="An expression in braces is worked out for each case.",
            **_widget("defines"),
        )
        st.text_area("Folders for #include (-I), on the server", height=68, **_widget("includes"))
        st.selectbox("Version of OpenCL C", LANGUAGES, **_widget("language"))
    with running:
        st.number_input("Time limit in seconds", _SECONDS[0], _SECONDS[-1], **_widget("seconds"))
        st.checkbox("Check and time a right kernel on all devices", **_widget("all_devices"))
        missing = _deep_check_problem()
        label = "Deep check: find the lines with bad reads or races"
        about = (
            "The kernel then also runs in Oclgrind, a simulator. It finds reads outside a tensor, "
            "and races, in which two work items use the same memory at once and one of them writes."
        )
        st.checkbox(label, disabled=bool(missing), help=about, **_widget("deep"))
        if missing:
            advice(f"{missing[0].upper()}{missing[1:]}.")
    with sweeping:
        note(
            "A sweep tries many cases. It varies the sizes, and the fields that your kernel reads."
        )
        names = (
            f"Give the names of fields, or one size such as `{first}.Sizes[0]`. The words `fields` "
            "and `sizes` mean all of them, and `rank` is the number of axes."
        )
        st.text_input(
            "Keep as they are", placeholder=f"{first}.Sizes[0], rank", help=names, **_widget("fix")
        )
        st.text_input(
            "Vary, though the kernel never reads them",
            placeholder="fields",
            help=names,
            **_widget("vary"),
        )
        st.checkbox("Try NaN and infinity, after the finite values", **_widget("specials"))
