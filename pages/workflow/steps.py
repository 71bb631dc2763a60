"""The six steps: choosing one, what it does, what it cost and its code."""

from typing import NamedTuple

import streamlit as st

from gradview.core.wording import counted
from gradview.workflow.upscaler import STEPS, Upscaler, code_of, whole_script
from pages.results.cards import Card, show_cards
from pages.results.checks import time_text
from pages.workflow.parts import choice_in_url, size_text

_KEY = "workflow.step"
_ORDER = list(STEPS)


class _Lesson(NamedTuple):
    text: str
    call: str
    about_call: str


_LESSONS = {
    "Create": _Lesson(
        "<b>Describe each operator:</b> its settings, and the type and sizes of its tensors. Such "
        "a description is called a descriptor. There is no data yet, so a mistake is found before "
        "anything reaches the device, which is the processor that will do the work.",
        "IDMLDevice::CreateOperator",
        "It takes a DML_OPERATOR_DESC, which has the same fields as our descriptor.",
    ),
    "Compile": _Lesson(
        "<b>Turn each descriptor into kernels,</b> the small programs that the device runs. Sizes "
        "and settings are fixed from here on, so this slow step is needed only once.",
        "IDMLDevice::CompileOperator",
        "It returns an IDMLCompiledOperator.",
    ),
    "Initialise": _Lesson(
        "<b>Hand over the weights.</b> They never change, so each operator takes its own copy now, "
        "and you need not keep them. In DirectML, the flag OWNED_BY_DML on a tensor asks for this.",
        "IDMLDevice::CreateOperatorInitializer",
        "It makes an initialiser, which runs once and copies the weights.",
    ),
    "Bind": _Lesson(
        "<b>Give every other tensor a buffer,</b> which is a block of the device's memory. Each "
        "operator writes the buffer that the next one reads, and that joins them into a model.",
        "IDMLBindingTable::BindInputs",
        "BindOutputs and BindPersistentResource do the same for outputs and weights.",
    ),
    "Record": _Lesson(
        "<b>Write the operators into a command list, in order.</b> Each entry asks for one run of "
        "one operator, which DirectML calls a dispatch. Nothing is computed yet: the list is a "
        "plan that can be run many times.",
        "IDMLCommandRecorder::RecordDispatch",
        "A barrier between two entries makes the second wait for the first.",
    ),
    "Execute": _Lesson(
        "<b>Send the command list to the device.</b> The operators run in turn, and the data stays "
        "on the device between them. Only this step is repeated for each new picture.",
        "ID3D12CommandQueue::ExecuteCommandLists",
        "The program then waits on a fence, which signals that the device has finished.",
    ),
}


def stepper() -> str:
    with st.container(horizontal=True, gap="xsmall", key="workflow-stepper"):
        step = choice_in_url(
            "Step",
            _ORDER,
            _ORDER[0],
            "step",
            is_view=True,
            label_visibility="collapsed",
            width="stretch",
            wrap=True,
        )
        st.button("‹ Back", on_click=_move, args=(-1,), disabled=step == _ORDER[0])
        st.button("Next ›", on_click=_move, args=(1,), disabled=step == _ORDER[-1], type="primary")
    return step


def _move(by: int) -> None:
    # A quick second click can arrive before the button is disabled.
    index = _ORDER.index(st.session_state[_KEY]) + by
    st.session_state[_KEY] = _ORDER[min(max(index, 0), len(_ORDER) - 1)]


def step_summary(step: str, model: Upscaler) -> None:
    lesson = _LESSONS[step]
    st.html(f'<p class="gv-wf-lesson">{lesson.text}</p>')
    show_cards(
        Card("call", "The call for this step in DirectML", lesson.call, lesson.about_call),
        Card("cost", "This step took", time_text(model.host_ms[step]), _work_done(step, model)),
    )


def _work_done(step: str, model: Upscaler) -> str:
    count = len(model.descs)
    kernels = sum(len(operator.kernels) for operator in model.operators)
    owned = sum(array.nbytes for weights in model.weights for array in weights.values())
    return {
        "Create": f"It checked {count} descriptors.",
        "Compile": f"It built {counted(kernels, 'kernel')}, or reused those built earlier."
        if kernels
        else "The reference needs no kernels.",
        "Initialise": f"It copied {size_text(owned)} of weights.",
        "Bind": f"It made {len(model.tensors)} buffers, of {size_text(model.buffer_bytes)} in all.",
        "Record": f"It recorded {count} operator runs.",
        "Execute": f"This was run {model.run_count}. The time includes reading the result back.",
    }[step]


def code(step: str, model: Upscaler) -> None:
    st.html('<h2 class="gv-wf-title">This step in Python</h2>')
    st.code(code_of(step), "python", wrap_lines=True)
    with st.expander("All six steps as one script"):
        st.code(whole_script(model.scale, model.fused), "python", wrap_lines=True)
