"""What executing gives: the timeline, the pictures and the checks."""

import streamlit as st

from gradview.core.wording import counted, sizes_text
from gradview.workflow.upscaler import Upscaler
from pages.common.messages import note
from pages.common.work import remembered
from pages.results.cards import Card, show_cards
from pages.results.checks import comparison_card, diagnostics, time_text
from pages.workflow.parts import figure, operator_names, picture_tag, size_text

_ONCE, _TEN_TIMES = "workflow.once", "workflow.ten_times"


def run_again_if_asked(*models: Upscaler) -> None:
    """For the timeline's buttons. It comes before anything shows the models' times."""
    if times := 10 if st.session_state.get(_TEN_TIMES) else int(bool(st.session_state.get(_ONCE))):
        remembered("workflow.runs", object(), lambda: _run(times, *models))


def timeline(model: Upscaler, twin: Upscaler) -> None:
    """`twin` is the same model with fusion the other way."""
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        st.html('<h2 class="gv-wf-title">What fusion saves</h2>')
        again = "This executes both command lists. Nothing is compiled, bound or recorded again."
        st.button("Run again", _ONCE, help=again)
        if not model.device.is_reference:
            st.button("Run 10 times", _TEN_TIMES)
    note(
        "To fuse two operators is to let one kernel do the work of both. Here the normalisation "
        "can also apply the activation, which saves one pass over memory."
    )
    if model.spans and twin.spans:
        _lanes(model, twin, max(model.spans[-1][1], twin.spans[-1][1]))
    else:
        note("No device ran, so there is no timeline.")
    show_cards(_fusion_card(model, twin))


def _lanes(model: Upscaler, twin: Upscaler, longest: float) -> None:
    lanes = "".join(
        _lane(each, longest, each is model) for each in sorted((model, twin), key=lambda m: m.fused)
    )
    axis = "".join(
        f"<span>{time_text(longest * part / 4) if part else 0}</span>" for part in range(5)
    )
    figure(
        "timeline",
        f'<section class="gv-wf-timeline">{lanes}<div class="gv-wf-axis">{axis}</div></section>',
    )
    note(
        "Each bar is one operator in the latest run, in that operator's colour. Runs can vary by "
        "more than fusion saves, so run them several times and compare the medians."
    )


def _run(times: int, *models: Upscaler) -> None:
    for _ in range(times):
        for model in models:
            model.execute()


def _lane(model: Upscaler, longest: float, is_chosen: bool) -> str:
    bars = ""
    for index, (start, end) in enumerate(model.spans or ()):
        label = f"{time_text(end - start)} · {operator_names(model.fused)[index]}"
        left, width = (f"{ms / longest if longest else 0:.3%}" for ms in (start, end - start))
        bars += (
            f'<div class="gv-wf-bar gv-wf-tint-{index}" role="img" title="{label}" '
            f'style="left: {left}; width: {width}"><span>{label}</span></div>'
        )
    median = f"median {time_text(model.median_device_ms or 0)} of {counted(model.run_count, 'run')}"
    return (
        f'<div class="gv-wf-label{" gv-wf-chosen" * is_chosen}">'
        f"<span>{'Fused' if model.fused else 'Not fused'}</span><small>{median}</small></div>"
        f'<div class="gv-wf-lane">{bars}</div>'
    )


def before_and_after(model: Upscaler) -> None:
    shown = {"Input": model.values[0], "Only enlarged": model.bilinear, "Result": model.result}
    figures = "".join(
        f"<figure><figcaption><b>{title}</b> {sizes_text(values.shape[2:])}</figcaption>"
        f"{picture_tag(values, title)}</figure>"
        for title, values in shown.items()
    )
    st.html('<h2 class="gv-wf-title">What the model did</h2>')
    figure("pictures", f'<section class="gv-wf-pictures">{figures}</section>')
    note(
        "The weights were designed, not trained. The model sharpens edges and evens out the "
        "contrast, but it cannot recover detail that the small picture lacks. In the diagram, the "
        "normalised buffer is drawn with its lowest value as black and its highest as white. In "
        "the other buffers, 0 is black and 1 is white."
    )


def _fusion_card(model: Upscaler, twin: Upscaler) -> Card:
    fused, unfused = (model, twin) if model.fused else (twin, model)
    difference = model.largest_difference(twin)
    return Card(
        "fusion",
        "With and without fusion",
        f"The results differ by up to {difference:.2g}" if difference else "The results are equal",
        f"The fused model runs {len(fused.descs)} operators instead of {len(unfused.descs)}, and "
        f"its buffers take {size_text(unfused.buffer_bytes - fused.buffer_bytes)} less.",
    )


def checks(model: Upscaler, *, is_executed: bool) -> None:
    is_reference = model.device.is_reference
    about = "It has no kernels and no device times." if is_reference else "It computes in FLOAT32."
    diagnostics(model.device, about, *([_comparison_card(model)] if is_executed else []))


def _comparison_card(model: Upscaler) -> Card:
    # Reading the comparisons runs the reference, which is of no use where no device ran.
    names = operator_names(model.fused)
    named = () if model.device.is_reference else zip(names, model.comparisons, strict=True)
    agreed = f"All {len(model.descs)} operators agree"
    return comparison_card(model.device, named, agreed, ", one operator at a time")
