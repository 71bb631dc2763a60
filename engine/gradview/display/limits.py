"""The playground's limits. They are below the engine's because it keeps float64 copies."""

from gradview.core.errors import DescriptorError
from gradview.core.operator import OperatorDesc
from gradview.core.wording import bytes_text

MAX_ELEMENTS = 2**25
MAX_AXIS = 2**14
MAX_BYTES = 2**29


def require_viewable(desc: OperatorDesc) -> None:
    for name, tensor in desc.tensors.items():
        if tensor.element_count > MAX_ELEMENTS or max(tensor.Sizes) > MAX_AXIS:
            raise DescriptorError(
                f"{name}.Sizes",
                f"the playground shows up to {MAX_ELEMENTS:,} cells and {MAX_AXIS:,} per axis, "
                f"got {tensor.element_count:,} and {max(tensor.Sizes):,}",
            )
        if tensor.size_in_bytes > MAX_BYTES:
            field = "TotalTensorSizeInBytes" if tensor.TotalTensorSizeInBytes else "Strides"
            raise DescriptorError(
                f"{name}.{field}",
                f"the playground takes buffers of up to {bytes_text(MAX_BYTES)}, "
                f"got {bytes_text(tensor.size_in_bytes)}",
            )
