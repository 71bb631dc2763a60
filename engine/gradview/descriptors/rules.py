"""Rules that several operators share."""

from gradview.descriptors.operator import OperatorDesc
from gradview.errors import DescriptorError
from gradview.wording import sizes_text


def require_same_sizes(desc: OperatorDesc) -> None:
    (first_name, first), *others = desc.tensors.items()
    for name, tensor in others:
        if tensor.Sizes != first.Sizes:
            raise DescriptorError(
                f"{name}.Sizes",
                f"must be {sizes_text(first.Sizes)} like {first_name}, "
                f"got {sizes_text(tensor.Sizes)}",
            )


def require_one_per_axis(desc: OperatorDesc, rank: int, *fields: str) -> None:
    for name in fields:
        if (length := len(getattr(desc, name))) != rank:
            raise DescriptorError(name, f"needs one value per axis ({rank}), got {length}")
