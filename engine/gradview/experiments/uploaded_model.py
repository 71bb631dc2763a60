"""Uploaded files, and a DxDispatch model that runs from them within the playground's limits."""

from collections.abc import Sequence

from gradview.core.errors import InputError
from gradview.core.operator import OperatorDesc
from gradview.core.pacing import checkpoint
from gradview.core.wording import quoted
from gradview.display.limits import MAX_BYTES, MAX_ELEMENTS
from gradview.formats.dxdispatch.events import Dispatched, Event
from gradview.formats.dxdispatch.executor import Options, execute, inputs_of
from gradview.formats.dxdispatch.files import MemoryFiles, suffix_of
from gradview.formats.dxdispatch.limits import Limits
from gradview.formats.dxdispatch.loader import load_uploaded
from gradview.formats.dxdispatch.report import printable, text_pieces
from gradview.formats.dxdispatch.writer import as_model
from gradview.operators.resampling.definitions import ResampleGradDesc
from gradview.runtime.checked_run import CheckedRun, checked_run
from gradview.runtime.device import Device
from gradview.runtime.estimates import Estimate, estimate_of

_LIMITS = Limits(
    entries=500,
    resource_bytes=MAX_BYTES,
    total_bytes=2 * MAX_BYTES,
    tensor_elements=MAX_ELEMENTS,
    onnx_operators=5000,
)
MOST_DISPATCHES = _LIMITS.entries + _LIMITS.onnx_operators
_MOST_LETTERS_PER_COMMAND = 600
Uploads = Sequence[tuple[str, bytes]]


class UploadedFiles(MemoryFiles):
    """Its model is a DxDispatch model, which may use ONNX files, or else an ONNX file."""

    def __init__(self, uploads: Uploads) -> None:
        by_name = dict(uploads)
        for name, data in uploads:
            if by_name[name] != data:
                raise InputError(f"two different files are named {quoted(name)}")
        super().__init__(by_name, _LIMITS)

    def ending_in(self, suffix: str) -> dict[str, bytes]:
        return {name: data for name, data in self._files.items() if suffix_of(name) == suffix}

    def _chosen_model(self, wanted: str | None) -> str:
        networks, texts = [*self.ending_in(".onnx")], self.ending_in(".json").values()
        if not (networks or texts):
            raise InputError(
                "none of the files is a model, whose name must end in .onnx, or in .json for "
                "DxDispatch; a PyTorch model is saved as ONNX by torch.onnx.export"
            )
        if not networks or any(map(is_dxdispatch, texts)):
            return super()._chosen_model(wanted)
        if len(networks) > 1:
            raise InputError(f"give one model at a time, got {quoted(networks)}")
        return networks[0]


def is_dxdispatch(text: bytes) -> bool:
    """Other JSON, such as a configuration, often lies beside an ONNX file."""
    return b'"dispatchables"' in text


class UploadedModel:
    def __init__(self, files: UploadedFiles) -> None:
        self.files, self.model = files, load_uploaded(files)

    def estimate(self, device: Device) -> Estimate:
        """For a `ModelRun`, which keeps no dispatch's tensors."""
        model = self.model
        each = [
            estimate_of(model.dispatchables[command.dispatchable].desc, device)
            for command in model.dispatches
        ]
        resources = sum(resource.size_in_bytes for resource in model.resources.values())
        peak = resources + max((one.peak_bytes for one in each), default=resources)
        return Estimate(sum(one.seconds for one in each), peak)


class ModelRun:
    def __init__(self, uploaded: UploadedModel, device: Device) -> None:
        self._device, self._files, self._model = device, uploaded.files, uploaded.model
        self.warnings = self._model.warnings
        self.dispatches = self._model.dispatches
        lines = [f"Running on '{device.name}'\n"]
        # The dispatches, by name, whose results differ from the reference's.
        self.wrong: list[str] = []
        # The reference would only be compared with itself.
        for event in execute(
            self._model, device, self._files, Options(compare=not device.is_reference)
        ):
            checkpoint()
            lines.append(_shortened(event))
            if isinstance(event, Dispatched) and not event.passed:
                self.wrong.append(event.name)
        self.report = "".join(lines)
        self.downloads = dict(self._files.downloads)

    def desc_of(self, position: int) -> OperatorDesc:
        return self._model.dispatchables[self.dispatches[position].dispatchable].desc

    def label_of(self, position: int) -> str:
        command, operator = self.dispatches[position], self.desc_of(position).operator_type
        label = f"{position + 1}. {printable(command.dispatchable)[:60]}: {operator}"
        return f"{label}, of {printable(command.origin)}" if command.origin else label

    def checked(self, position: int) -> CheckedRun:
        """Runs the model again up to that dispatch, so that only its inputs are ever kept."""
        inputs = inputs_of(self._model, self._device, position + 1)
        return checked_run(self.desc_of(position), inputs, self._device)


def _shortened(event: Event) -> str:
    text = ""
    for piece in text_pieces(event):
        text += piece
        if len(text) > _MOST_LETTERS_PER_COMMAND:
            return text[:_MOST_LETTERS_PER_COMMAND].rpartition(" ")[0] + " … (shortened)\n"
    return text


def example_files() -> Uploads:
    """Microsoft's ResampleGrad example, forward and backward."""
    sample = ResampleGradDesc.samples()[0]
    assert isinstance(sample.desc, ResampleGradDesc)
    passes = {"forward": sample.desc.forward(), "backward": sample.desc}
    dispatches = {
        n: (d, {field: sample.inputs[field] for field in d.inputs}) for n, d in passes.items()
    }
    return list(as_model(dispatches).items())
