"""The operators and their buffers, as they stand after a step."""

from gradview.core.wording import counted, sizes_text
from gradview.workflow.pictures import picture_of
from gradview.workflow.upscaler import STEPS, Upscaler
from pages.results.checks import time_text
from pages.workflow.parts import figure, operator_names, picture_tag, size_text

_PURPOSES = (
    "enlarges the picture, and adds a margin",
    "sharpens it with a 3×3 filter",
    "evens out brightness and contrast",
    "brings each value to between 0 and 1",
)
_BUFFERS = ("input", "enlarged", "sharpened", "normalised", "result")
_KEY = (
    '<p class="gv-wf-key">Coloured boxes are operators, and grey ones are the memory that they '
    "use. A dashed box is not on the device yet. Sizes are batch × channel × height × width.</p>"
)


def diagram(step: str, model: Upscaler) -> None:
    order = list(STEPS)
    done = order[: order.index(step) + 1]
    names = [name for name in _BUFFERS if not (model.fused and name == "normalised")]
    # In the order of the data's flow, which is how a narrow screen and a screen reader take them.
    boxes = [_buffer(0, names[0], model, done)]
    for index, name in enumerate(names[1:]):
        boxes += [_operator(index, model, done), _buffer(index + 1, name, model, done)]
    if model.fused:
        boxes.insert(-1, _removed_buffer(model))
    figure(
        "diagram",
        f'<div class="gv-wf-frame"><section class="gv-wf-diagram" data-step="{step}">'
        f"{''.join(boxes)}</section>{_KEY}</div>",
    )


def _operator(index: int, model: Upscaler, done: list[str]) -> str:
    desc = model.descs[index]
    hosts = model.fused and index == len(model.descs) - 1
    purpose = f"{_PURPOSES[index]}, then {_PURPOSES[-1]}" if hosts else _PURPOSES[index]
    kind = desc.operator_type.replace("_", "_<wbr>") + " + SIGMOID" * hosts
    owned = ""
    if weights := model.weights[index]:
        listed = "<br>".join(f"{name} {sizes_text(desc.inputs[name].Sizes)}" for name in weights)
        is_given = "Initialise" in done
        owned = (
            f'<div class="gv-wf-owned{" gv-wf-made" * is_given}">'
            f"<b>Weights, {'handed over' if is_given else 'not given yet'}</b><br>{listed}</div>"
        )
    classes = f"gv-wf-operator gv-wf-tint-{index}{' gv-wf-made' * ('Compile' in done)}"
    return (
        f'<div class="{classes}" style="--place: {2 * index + 2} / span {4 if hosts else 2}">'
        f"<strong>{operator_names(model.fused)[index]}</strong><small>{kind}</small>"
        f"<span>{purpose}</span>{owned}<em>{_status(index, model, done[-1])}</em></div>"
    )


def _status(index: int, model: Upscaler, step: str) -> str:
    kernels = len(model.operators[index].kernels)
    span = model.spans[index] if model.spans else None
    return {
        "Create": "described",
        "Compile": f"compiled to {counted(kernels, 'kernel')}" if kernels else "compiled",
        "Initialise": "initialised" if model.weights[index] else "has no weights",
        "Bind": "bound to its buffers",
        "Record": f"number {index + 1} in the list",
        "Execute": f"ran in {time_text(span[1] - span[0])}" if span else "run by the reference",
    }[step]


def _buffer(index: int, name: str, model: Upscaler, done: list[str]) -> str:
    tensor, is_bound = model.tensors[index], "Bind" in done
    content, facts = "all zeros" if is_bound else "no buffer yet", size_text(tensor.size_in_bytes)
    if "Execute" in done or (is_bound and index == 0):
        picture = picture_of(model.values[index], stretch=name == "normalised")
        content = picture_tag(picture, f"The {name} buffer")
        facts += f"<br>values from {picture.least:.2f} to {picture.most:.2f}".replace("-", "−")
    return (
        f'<div class="gv-wf-buffer{" gv-wf-made" * is_bound}" data-buffer="{name}">'
        f'<div class="gv-wf-content">{content}</div>'
        f"<span><b>{name}</b> {sizes_text(tensor.Sizes)}</span><small>{facts}</small></div>"
    )


def _removed_buffer(model: Upscaler) -> str:
    return (
        '<div class="gv-wf-buffer gv-wf-removed"><div class="gv-wf-content">removed by fusion</div>'
        "<span><s>normalised</s></span>"
        f"<small>saves {size_text(model.tensors[-1].size_in_bytes)}</small></div>"
    )
