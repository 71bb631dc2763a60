"""Multi-head attention."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field

from gradview.core.enums import DmlEnum, TensorDataType
from gradview.core.errors import DescriptorError
from gradview.core.launch import Launch
from gradview.core.openness import Open
from gradview.core.operator import (
    Family,
    OperatorDesc,
    OptionalInput,
    OptionalOutput,
    Output,
    Sample,
)
from gradview.core.rules import require_sizes
from gradview.core.scalars import Float, Size
from gradview.core.tensor import Array, Sizes
from gradview.core.terms import Arrays, Cells, Terms
from gradview.core.tuning import Tuning
from gradview.core.value import Site, Value
from gradview.operators.attention.expansion import attention_of
from gradview.operators.attention.plan import plan_attention
from gradview.operators.attention.shape import (
    HOLDERS,
    KEY,
    LENGTHS,
    MOST_AXES,
    VALUE,
    Part,
    Shape,
    shape_of,
)
from gradview.operators.attention.terms import attention_reads


class MultiheadAttentionMaskType(DmlEnum):
    NONE = "NONE"
    KEY_SEQUENCE_LENGTH = "KEY_SEQUENCE_LENGTH"
    KEY_SEQUENCE_END_START = "KEY_SEQUENCE_END_START"
    KEY_QUERY_SEQUENCE_LENGTH_START_END = "KEY_QUERY_SEQUENCE_LENGTH_START_END"
    BOOLEAN = "BOOLEAN"


_WITH_STARTS = MultiheadAttentionMaskType.KEY_QUERY_SEQUENCE_LENGTH_START_END
_PASTS = ("PastKeyTensor", "PastValueTensor")
_PRESENTS = ("OutputPresentKeyTensor", "OutputPresentValueTensor")
_ARRANGEMENTS = (
    ("QueryTensor", "KeyTensor", "ValueTensor"),
    ("QueryTensor", "StackedKeyValueTensor"),
    ("StackedQueryKeyTensor", "ValueTensor"),
    ("StackedQueryKeyValueTensor",),
)
_FORMULA = (
    "Q is the query, K the key and V the value, each with Bias added; "
    "past keys and values come first\n"
    "score[i, j] = Scale × Q[i] · K[j] + RelativePositionBias[i, j]"
    " + (masked ? MaskFilterValue : 0)\n"
    "Y[i] = Σⱼ softmax(score[i])[j] × V[j], for each head"
)
_DIFFERENCES = (
    "For masks of lengths, DirectML's page says both that a score is set to MaskFilterValue and "
    "that this is added. Here it is added, as in onnxruntime.",
    f"DirectML does not say what the starts in {_WITH_STARTS} do. "
    "Here only its key lengths are read, which fits sequences that are padded and not packed.",
    "DirectML leaves NaN and infinity open. Here a weight below e⁻⁸⁷ of the largest is 0, "
    "and a masked value that is not finite still gives NaN.",
)


def _optional(description: str) -> Any:
    return Field(description=description)


_Y = Annotated[Output, Field(description="Batch, queries, and each head's result side by side.")]
_Present = Annotated[
    OptionalOutput, Field(description="The past with the new ones, for the next step to use.")
]
_Scale = Annotated[Float, Field(description="Multiplies each score; usually 1 / √head size.")]
_Filter = Annotated[Float, Field(description="Is added to masked scores; usually −10000.")]
_MaskType = Annotated[MultiheadAttentionMaskType, Field(description="How MaskTensor is read.")]


class Attention(OperatorDesc):
    family: ClassVar[Family] = Family.ATTENTION
    ranks: ClassVar[range] = range(3, MOST_AXES + 1)
    usual: ClassVar[Mapping[str, Any]] = {"MaskFilterValue": -10000, "MaskType": "NONE"}
    own_types: ClassVar[Mapping[str, tuple[TensorDataType, ...]]] = dict.fromkeys(
        ("MaskTensor", LENGTHS), (TensorDataType.INT32,)
    )
    own_ranks: ClassVar[tuple[str, ...]] = (
        *HOLDERS,
        *("BiasTensor", "MaskTensor", "RelativePositionBiasTensor", *_PASTS, LENGTHS),
        *("OutputTensor", *_PRESENTS),
    )
    # The fields that count the queries' heads, and those of the keys and values.
    head_fields: ClassVar[tuple[str, str]]

    QueryTensor: Annotated[OptionalInput, _optional("Batch, queries, heads × head size.")] = None
    KeyTensor: Annotated[OptionalInput, _optional("Batch, keys, heads × head size.")] = None
    ValueTensor: Annotated[OptionalInput, _optional("Batch, keys, heads × value size.")] = None
    StackedQueryKeyTensor: Annotated[
        OptionalInput, _optional("Both in one: batch, sequence, heads, 2, head size.")
    ] = None
    StackedKeyValueTensor: Annotated[
        OptionalInput, _optional("Both in one: batch, keys, heads, 2, head size.")
    ] = None
    StackedQueryKeyValueTensor: Annotated[
        OptionalInput, _optional("All in one: batch, sequence, heads, 3, head size.")
    ] = None
    BiasTensor: Annotated[
        OptionalInput, _optional("One row to add to the queries, the keys and the values, joined.")
    ] = None
    MaskTensor: Annotated[
        OptionalInput,
        _optional(
            "Each batch's number of keys; or a row of ends and a row of starts; "
            "or 0 for each score to hide, as batch, heads, queries, keys."
        ),
    ] = None
    RelativePositionBiasTensor: Annotated[
        OptionalInput, _optional("Is added to the scores: batch, heads, queries, keys.")
    ] = None
    PastKeyTensor: Annotated[
        OptionalInput, _optional("Earlier keys: batch, heads, positions, head size.")
    ] = None
    PastValueTensor: Annotated[
        OptionalInput, _optional("Earlier values: batch, heads, positions, value size.")
    ] = None

    @classmethod
    def of_sizes(
        cls,
        sizes: Sizes,
        heads: tuple[int, int] = (1, 1),
        holders: tuple[str, ...] = _ARRANGEMENTS[0],
        extras: tuple[str, ...] = (),
        past: int = 0,
        **fields: Any,
    ) -> Self:
        """`sizes` are batch, queries, keys, head size and value size. `extras` names tensors."""
        batch, queries, keys, width, value_width = sizes
        keys = keys if "QueryTensor" in holders else queries
        own = ((queries, heads[0], width), (keys, heads[1], width), (keys, heads[1], value_width))
        for name in holders:
            first = own[[*HOLDERS].index(f"{HOLDERS[name][0]}Tensor")]
            fields[name] = Part(name, 0, len(HOLDERS[name]), batch, *first, 0).sizes
        fields = dict(zip(cls.head_fields, heads, strict=True)) | {"Scale": width**-0.5} | fields
        mask_type = fields.pop("MaskType", "NONE")
        shape = cls.create(**fields)._shape._replace(past=past, is_cache=LENGTHS in extras)
        extras += _PASTS * bool(past) + ("MaskTensor",) * (mask_type != "NONE")
        wanted = _sizes_for(shape, mask_type)
        return cls.create(**fields, **{name: wanted[name] for name in extras}, MaskType=mask_type)

    @classmethod
    def samples(cls) -> list[Sample]:
        lookup = {
            "QueryTensor": 8 * np.array([[[0, 0, 1], [1, 1, 0], [0, 0, 0]]]),
            "KeyTensor": np.eye(3)[None],
            "ValueTensor": [[[10, 1], [20, 2], [30, 3]]],
        }
        causal = {"MaskTensor": np.tri(4).reshape(1, 1, 4, 4)}
        return [
            Sample("Queries pick one key, two, or none", cls.of_sizes((1, 3, 3, 3, 2)), lookup),
            Sample(
                "Two heads, stacked, with a bias and padded keys",
                cls.of_sizes(
                    (2, 3, 3, 2, 2),
                    (2, 2),
                    _ARRANGEMENTS[3],
                    ("BiasTensor",),
                    MaskType="KEY_SEQUENCE_LENGTH",
                ),
                {"MaskTensor": [[3, 2]]},
            ),
            Sample(
                "A causal mask hides what comes later",
                cls.of_sizes((1, 4, 4, 2, 2), MaskType="BOOLEAN"),
                causal,
            ),
            Sample(
                "One more token, after a past of three",
                cls.of_sizes((1, 1, 1, 4, 4), extras=_PRESENTS, past=3),
            ),
        ]

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        holders = _ARRANGEMENTS[rng.choice([0, 0, 1, 2, 3])]
        batch, key_heads, group = rng.integers(1, 3, 3).tolist()
        queries, keys, past = (int(rng.choice(n)) for n in ([1, 2, 3], [1, 2, 5], [0, 0, 1, 4]))
        widths = rng.choice([1, 2, 3, 9], 2).tolist()
        has_groups = LENGTHS in cls.model_fields
        is_cache = has_groups and past and rng.random() < 0.7
        optional = ("BiasTensor", "RelativePositionBiasTensor", *_PRESENTS)
        extras = tuple(name for name in optional if rng.random() < 0.5)
        if is_cache:
            keys, past, extras = queries, past + queries, (*extras, LENGTHS)
        group = group if has_groups and "QueryTensor" in holders else 1
        return cls.of_sizes(
            (batch, queries, keys, *widths),
            (group * key_heads, key_heads),
            holders,
            extras,
            past,
            Scale=rng.choice([widths[0] ** -0.5, 0.05, -0.1]),
            MaskFilterValue=rng.choice([-10000, -10000, -2]),
            MaskType=str(rng.choice([*MultiheadAttentionMaskType])),
        )

    @property
    def _fields(self) -> dict[str, Any]:
        """The settings follow the tensors, and so are each version's own."""
        return dict(self)

    @property
    def _shape(self) -> Shape:
        return shape_of(self.inputs, *(getattr(self, name) for name in self.head_fields))

    def _check_shared_rules(self) -> None:
        _ = self._shape  # so that a missing query is named, and not what comes first in its place
        super()._check_shared_rules()

    def _check(self) -> None:
        shape, mask_type = self._shape, self._fields["MaskType"]
        if (mask_type == "NONE") != (self.MaskTensor is None):
            if self.MaskTensor:
                raise DescriptorError("MaskType", "must say how MaskTensor is read, got NONE")
            raise DescriptorError("MaskTensor", f"is required, since MaskType is {mask_type}")
        for name, other in (_PASTS, _PASTS[::-1]):
            if name in self.inputs and other not in self.inputs:
                raise DescriptorError(other, f"is required beside {name}")
        for part in shape.parts.values():
            self._require(part.tensor, part.sizes)
        for name, sizes in _sizes_for(shape, mask_type).items():
            if name in self.inputs:
                self._require(name, sizes)

    def _check_outputs(self) -> None:
        for name, sizes in self.output_sizes().items():
            self._require(name, sizes[-3 if name == "OutputTensor" else -4 :])

    def _require(self, name: str, sizes: Sizes) -> None:
        """Any tensor may have more axes, of size 1, before these."""
        rank = min(self.tensors[name].rank, MOST_AXES)
        require_sizes(self, name, (1,) * (rank - len(sizes)) + sizes, "for these heads and inputs")

    def output_sizes(self) -> dict[str, Sizes]:
        sizes = _sizes_for(self._shape, "NONE")
        leading = self.QueryTensor.Sizes[:-3] if self.QueryTensor else ()
        sizes["OutputTensor"] = (*leading, *self._shape.output)
        return {name: sizes[name] for name in self.outputs}

    def _plan(self, tuning: Tuning) -> list[Launch]:
        return plan_attention(self)

    def _operations(self) -> int:
        shape = self._shape
        return math.prod(shape.scores) * (2 * shape.key.width + 2 * shape.value.width + 3)

    def _terms(self, inputs: Arrays, output: str, cells: Cells) -> Terms:
        return attention_reads(self, inputs, output, cells)

    def _expansion(self, at: Site) -> Mapping[str, Value]:
        return attention_of(self, at.node.inputs)

    def _meaningful(self, name: str, values: Array) -> Array:
        if name not in self.own_types:
            return values
        shape, mask_type = self._shape, self._fields["MaskType"]
        if name == LENGTHS:
            return np.asarray(values % (shape.total - shape.key.length + 1))
        if mask_type == "BOOLEAN":
            return np.asarray(values % 3 > 0)
        batch, numbers = shape.query.batch, values.ravel() % shape.total
        ends, starts = numbers[:batch] + 1, numbers[batch:]
        if mask_type == _WITH_STARTS:
            starts = _padded_starts(shape)
        elif starts.size:
            starts = starts % ends
        return np.concatenate([ends, starts]).reshape(values.shape)

    def _left_open(self, inputs: Arrays) -> list[Open]:
        odd = {name: ~np.isfinite(values) for name, values in inputs.items()}
        found = [Open("NaN and infinity in attention", odd, (np.nan, 0.0))]
        mask_type = self._fields["MaskType"]
        if mask_type in ("NONE", "BOOLEAN"):
            return found
        shape, sizes = self._shape, self.outputs["OutputTensor"].Sizes
        ends, starts = np.split(np.ravel(inputs["MaskTensor"]), [shape.query.batch])
        if mask_type == _WITH_STARTS and not np.array_equal(starts, _padded_starts(shape)):
            return [*found, Open("packed sequences", {"OutputTensor": np.ones(sizes, bool)})]
        first = np.maximum(starts, 0) if len(starts) == len(ends) else 0
        is_empty = np.broadcast_to((np.minimum(ends, shape.total) <= first)[:, None, None], sizes)
        return [*found, Open("a mask of lengths that hides every key", {"OutputTensor": is_empty})]


def _padded_starts(shape: Shape) -> Array:
    """Where each batch's queries start, then its keys, if all have their full length."""
    return np.outer([shape.query.length, shape.total], np.arange(shape.query.batch + 1)).ravel()


def _sizes_for(shape: Shape, mask_type: str) -> dict[str, Sizes]:
    """Of the optional tensors."""
    batch = shape.query.batch
    masks = {
        "KEY_SEQUENCE_LENGTH": (1, batch),
        "KEY_SEQUENCE_END_START": (2, batch),
        _WITH_STARTS: (3 * batch + 2,),
    }
    sizes = {
        "BiasTensor": (shape.bias,),
        "MaskTensor": masks.get(mask_type, shape.scores),
        "RelativePositionBiasTensor": shape.scores,
        LENGTHS: (batch,),
    }
    for name in (KEY, VALUE):
        sizes[f"Past{name}Tensor"] = shape.states(shape.parts[name], shape.past)
        sizes[f"OutputPresent{name}Tensor"] = shape.states(shape.parts[name], shape.total)
    return sizes


class MultiheadAttentionDesc(Attention):
    """Each query takes a mean of the values, weighted by how well it matches their keys.

    Every head does so on its own slice of the last axis.
    """

    operator_type = "MULTIHEAD_ATTENTION"
    everyday_names = ("attention", "scaled_dot_product_attention", "self-attention", "transformer")
    formula = _FORMULA
    head_fields = ("HeadCount", "HeadCount")
    differences = _DIFFERENCES

    OutputTensor: _Y
    OutputPresentKeyTensor: _Present = None
    OutputPresentValueTensor: _Present = None
    Scale: _Scale
    MaskFilterValue: _Filter
    HeadCount: Annotated[Size, Field(description="How many slices attend apart.")]
    MaskType: _MaskType


class MultiheadAttention1Desc(Attention):
    """Like MULTIHEAD_ATTENTION, with query heads that share keys and values, and with a cache."""

    operator_type = "MULTIHEAD_ATTENTION1"
    everyday_names = ("grouped-query attention", "GroupQueryAttention", "KV cache")
    formula = (
        f"{_FORMULA}\nWith PastSequenceLengths, the new K and V overwrite the past from that "
        "length on,\nand query i meets only the keys up to length + i"
    )
    head_fields = ("QueryHeadCount", "KeyValueHeadCount")
    differences = (
        *_DIFFERENCES,
        "DirectML's page does not describe PastSequenceLengthsTensor, and lists floats for it. "
        "Here it is INT32 and makes attention causal, as onnxruntime's GroupQueryAttention uses "
        "it. A length is held to the room that the cache has.",
        "onnxruntime lets DirectML read the cache from the present's buffers. Here the cache is "
        "PastKeyTensor and PastValueTensor, which may be bound to those same buffers.",
    )

    PastSequenceLengthsTensor: Annotated[
        OptionalInput, _optional("How much of the past each batch has filled. The rest is room.")
    ] = None
    OutputTensor: _Y
    OutputPresentKeyTensor: _Present = None
    OutputPresentValueTensor: _Present = None
    Scale: _Scale
    MaskFilterValue: _Filter
    QueryHeadCount: Annotated[Size, Field(description="How many slices of a query attend apart.")]
    KeyValueHeadCount: Annotated[
        Size, Field(description="With fewer than the queries have, neighbouring heads share one.")
    ]
    MaskType: _MaskType

    @classmethod
    def samples(cls) -> list[Sample]:
        cache = cls.of_sizes((2, 2, 2, 2, 2), extras=(LENGTHS, *_PRESENTS), past=5)
        return [
            Sample("Four query heads share two key heads", cls.of_sizes((1, 3, 3, 2, 2), (4, 2))),
            Sample("A cache with room for five, filled to 0 and 2", cache, {LENGTHS: [0, 2]}),
            *super().samples(),
        ]

    def _check(self) -> None:
        shape, heads, key_heads = self._shape, self.QueryHeadCount, self.KeyValueHeadCount
        if heads % key_heads:
            rule = f"must divide QueryHeadCount ({heads}), got {key_heads}"
            raise DescriptorError("KeyValueHeadCount", rule, math.gcd(heads, key_heads))
        if heads != key_heads and not self.QueryTensor:
            rule = f"must be {heads} like QueryHeadCount in {shape.query.tensor}, got {key_heads}"
            raise DescriptorError("KeyValueHeadCount", rule, heads)
        if shape.is_cache:
            self._check_cache(shape)
        super()._check()

    def _check_cache(self, shape: Shape) -> None:
        if not self.PastKeyTensor:
            rule = f"is required with {LENGTHS}; it may be bound to the present's buffer"
            raise DescriptorError("PastKeyTensor", rule)
        sizes = shape.key._replace(length=shape.query.length).sizes
        if shape.key.length != shape.query.length:
            require_sizes(self, shape.key.tensor, sizes, f"for one key per query, with {LENGTHS}")
        if shape.past < shape.key.length:
            sizes = shape.states(shape.key, shape.key.length)
            require_sizes(self, "PastKeyTensor", sizes, "or longer, to have room for the new keys")

    def _may_overwrite(self, output: str, other: str) -> bool:
        return self._shape.is_cache and (output, other) in zip(_PRESENTS, _PASTS, strict=True)
