"""Checks an OpenCL kernel from the editor. Only a press of the editor's buttons runs one."""

from dataclasses import replace

import streamlit as st

from gradview.core.operator import OperatorDesc
from gradview.core.wording import counted, listed
from gradview.validate.kernel import (
    GalleryEntry,
    gallery,
    has_starter,
    macros_for,
    starter_for,
)
from pages.common.messages import advice, caution, note
from pages.common.work import watch
from pages.results.downloads import download
from pages.validate.case import Case, open_case
from pages.validate.draft import Draft
from pages.validate.editor import editor
from pages.validate.options import (
    Options,
    chosen_options,
    draw_options,
    draw_tolerance,
    linked_code,
    set_options,
)
from pages.validate.runs import Run
from pages.validate.safety import obstacle_here

_PREFIX = "validate.kernel."
_RUN, _MENU = _PREFIX + "run", _PREFIX + "menu"
_STARTER, _WRONG = "The starter for this operator", "Wrong: "


@st.cache_resource(show_spinner=False)
def _gallery() -> dict[str, GalleryEntry]:
    return {_WRONG + entry.title: entry for entry in gallery()}


class KernelPanel:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._was_running = False

    @property
    def _run(self) -> Run | None:
        return st.session_state.get(_RUN)

    def draw_entry(self, desc: OperatorDesc, case: Case | None) -> None:
        """Without a `case`, an entry in the sidebar is wrong."""
        draft, operator = self._draft, desc.operator_type
        draft.operator = draft.operator or operator
        if not draft.is_own and (draft.origin == "starter" or draft.operator != operator):
            if (starter := starter_for(desc)) != draft.text:
                draft.load(starter, operator, "starter")
            draft.operator = operator
        self._draw_tools(desc)
        obstacle = obstacle_here()
        with st.container(gap="xsmall"):
            if obstacle:
                advice(obstacle)
            self._draw_remark(desc)
            if linked := linked_code():
                caution(
                    "The link adds this to your kernel. Read it before you run it: "
                    f"{'  '.join(linked)}"
                )
        press, run = draft.take_press(), self._run
        if press and case and not obstacle and (not run or run.job.done.is_set()):
            run = Run(press.text, case, chosen_options(), is_sweep=press.button == "sweep")
            st.session_state[_RUN] = run
        self._was_running = bool(run and not run.job.done.is_set())
        can_run = bool(case) and not obstacle and not self._was_running
        marks, checked = (run.marks, run.text) if run else ([], "")
        editor(draft, marks, can_run=can_run, checked=checked)

    def draw_outcome(self, case: Case) -> None:
        if not (run := self._run):
            note(
                "A kernel is a small function in OpenCL C, which the device runs once for each "
                "cell. “Run the kernel” checks yours on this case against the reference, which is "
                "NumPy in float64. A sweep checks it on many more cases, with odd sizes, equal "
                "values and NaN (not a number), and shows a small one that fails."
            )
            return
        freshness = st.container(key="validate-freshness")
        # Made first, so that the last verdict leaves the screen while this one is awaited.
        outcome = st.container(key="validate-outcome").empty()
        with freshness:
            if self._was_running:
                watch(run.job, _RUN, run.job.cancel, "Starting")
                st.rerun()
            if changes := run.changes(self._draft.text, case, chosen_options()):
                caution(f"This verdict is out of date: {listed(changes)} changed. Run it again.")
        with outcome.container(gap="xsmall"):
            run.draw()

    def _draw_remark(self, desc: OperatorDesc) -> None:
        """Typing never changes it, so that the editor and its buttons stay where they are."""
        draft, operator = self._draft, desc.operator_type
        if draft.origin == "link":
            lines = draft.loaded.splitlines()
            widest = counted(max(map(len, lines), default=0), "character")
            caution(
                f"This kernel came from a link. Read all of it ({counted(len(lines), 'line')} of "
                f"up to {widest}) before you run it: it is native code, with the server's rights."
            )
            return
        if draft.operator != operator:
            remark = f"This is your text for {draft.operator}. The menu has {operator}'s starter."
        elif entry := _gallery().get(_WRONG + draft.title):
            needs = " Only the deep check, under Options, is sure to catch it." * entry.needs_deep
            needs += " Only the precision “exact” counts that as wrong." * (
                entry.precision == "exact"
            )
            remark = f"This began as a wrong kernel. {entry.sentence}{needs}"
        elif draft.origin == "earlier":
            remark = "This is a text that you wrote earlier."
        elif has_starter(desc):
            remark = "This began as the starter, a kernel that is right. Edit it, or paste yours."
        else:
            remark = f"For {operator}, only the parameters are given. You write the body."
        note(remark + " The menu keeps what you wrote." * bool(draft.earlier))

    def _draw_tools(self, desc: OperatorDesc) -> None:
        earlier = {
            f"Your text {number}: {operator}, {counted(len(text.splitlines()), 'line')}": text
            for number, (text, operator) in enumerate(self._draft.earlier.items(), 1)
        }
        with st.container(horizontal=True, gap="xsmall"):
            st.selectbox(
                "Load",
                [_STARTER, *reversed(earlier), *_gallery()],
                index=None,
                placeholder="Load the starter, a wrong kernel or an earlier text",
                label_visibility="collapsed",
                key=_MENU,
                on_change=self._load,
                args=(desc, earlier),
            )
            with st.popover("Macros"):
                st.markdown(
                    "These macros are put before your kernel, and tell it the case's sizes and "
                    "settings. The kernel takes one pointer for each tensor, in the same order."
                )
                st.code(macros_for(desc), "c", height=400)
            with st.popover("Options"):
                draw_options(desc)
            draw_tolerance()
            download("Save .cl", "kernel.cl", lambda: self._draft.text)

    def _load(self, desc: OperatorDesc, earlier: dict[str, str]) -> None:
        draft, choice = self._draft, st.session_state[_MENU]
        st.session_state[_MENU] = None
        if choice == _STARTER:
            draft.load(starter_for(desc), desc.operator_type, "starter")
        elif choice in earlier:
            text = earlier[choice]
            draft.load(text, draft.earlier[text], "link" if text in draft.linked else "earlier")
        elif entry := _gallery().get(choice):
            draft.load(entry.source, entry.desc.operator_type, "gallery", entry.title)
            open_case(entry.desc, entry.inputs)
            own = chosen_options()
            usual = Options(seconds=own.seconds, all_devices=own.all_devices)
            set_options(replace(usual, deep=entry.needs_deep, precision=entry.precision))
