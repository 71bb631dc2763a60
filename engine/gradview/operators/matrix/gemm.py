"""Matrix multiplication."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field

from gradview.core.activation import Activation
from gradview.core.axes import collapsed, require_axes
from gradview.core.axis_links import require_few
from gradview.core.enums import DmlEnum
from gradview.core.errors import DescriptorError
from gradview.core.launch import Launch
from gradview.core.openness import Open
from gradview.core.operator import Family, Input, OperatorDesc, OptionalInput, Output, Sample
from gradview.core.rules import require_sizes
from gradview.core.scalars import Float
from gradview.core.tensor import Sizes, TensorDesc
from gradview.core.terms import (
    Arrays,
    Cells,
    Read,
    Terms,
    WeightedSum,
    factor_of,
    read_along,
)
from gradview.core.tuning import Tuning
from gradview.core.value import Gradients, Site, Value, apply
from gradview.operators.matrix.fusing import FUSED_HELP, draw_activation
from gradview.operators.matrix.plan import plan_gemm
from gradview.operators.matrix.plan_softmax import plan_with_softmax


class MatrixTransform(DmlEnum):
    NONE = "NONE"
    TRANSPOSE = "TRANSPOSE"


def _transformed(sizes: tuple[int, ...], transform: str) -> tuple[int, ...]:
    return (*sizes[:-2], sizes[-1], sizes[-2]) if transform == "TRANSPOSE" else sizes


def _require_softmax_fits(softmax: Activation, sizes: Sizes) -> None:
    try:
        require_axes(softmax._softmax_axes(len(sizes)), len(sizes))
    except DescriptorError as error:
        raise DescriptorError(f"FusedActivation.{error.field}", error.rule) from None
    if not softmax.Axes and sizes != collapsed(sizes, range(len(sizes) - 2)):
        rule = f"SOFTMAX takes no batches; use SOFTMAX1 with the axis {len(sizes) - 1}"
        raise DescriptorError("FusedActivation", rule)


class GemmDesc(OperatorDesc):
    """Multiplies two matrices, or two batches of them, and can add a third: a dense layer."""

    operator_type = "GEMM"
    family = Family.MATRIX
    is_product = True
    usual: ClassVar[Mapping[str, Any]] = {"TransA": "NONE", "TransB": "NONE", "Alpha": 1, "Beta": 1}
    why_sized = "for this product"
    starter = "matrix/starters/gemm.cl"
    everyday_names = ("matmul", "dense", "linear", "fully connected", "matrix product", "einsum")
    formula = "Y[m, n] = FusedActivation(Alpha × Σₖ A[m, k] × B[k, n] + Beta × C[m, n])"
    ranks = range(2, 5)
    differences = (
        "DirectML leaves NaN and infinity in C open when Beta is 0. "
        "Here C is then not read, as in ONNX.",
        "DirectML does not say how a fused SOFTMAX treats batches. Here it keeps its own rule, "
        "so batches need SOFTMAX1.",
    )

    ATensor: Annotated[
        Input, Field(description="M×K, or K×M if transposed. Any axes before these are batches.")
    ]
    BTensor: Annotated[Input, Field(description="K×N, or N×K if transposed, with A's batches.")]
    CTensor: Annotated[
        OptionalInput,
        Field(description="Has the output's sizes. A stride of 0 repeats one row as a bias."),
    ] = None
    OutputTensor: Annotated[Output, Field(description="M×N, with A's batches.")]
    TransA: Annotated[
        MatrixTransform, Field(description="TRANSPOSE exchanges A's rows and columns first.")
    ]
    TransB: Annotated[
        MatrixTransform, Field(description="TRANSPOSE exchanges B's rows and columns first.")
    ]
    Alpha: Annotated[Float, Field(description="Multiplies the product of A and B.")]
    Beta: Annotated[Float, Field(description="Multiplies C, and does nothing without it.")]
    FusedActivation: Annotated[
        Activation | None,
        Field(description=f"{FUSED_HELP} SOFTMAX, or SOFTMAX1 with its axes, follows the sums."),
    ] = None

    @classmethod
    def of_sizes(cls, m: int, k: int, n: int, batch: Sizes = (), **fields: Any) -> Self:
        return cls.create(
            ATensor=_transformed((*batch, m, k), fields.get("TransA", "NONE")),
            BTensor=_transformed((*batch, k, n), fields.get("TransB", "NONE")),
            **fields,
        )

    @classmethod
    def samples(cls) -> list[Sample]:
        dense = cls.of_sizes(
            4,
            6,
            3,
            TransB="TRANSPOSE",
            CTensor=TensorDesc.packed((4, 3)).replace(Strides=(0, 1)),
            FusedActivation={"Type": "RELU"},
        )
        scaled = cls.of_sizes(3, 4, 5, (2,), CTensor=(2, 3, 5), Alpha=0.5, Beta=2)
        softmax = {"Type": "SOFTMAX"}
        attention = cls.of_sizes(4, 3, 5, TransB="TRANSPOSE", Alpha=0.02, FusedActivation=softmax)
        return [
            Sample("A 3×4 matrix times a 4×5 matrix", cls.of_sizes(3, 4, 5)),
            Sample("A dense layer with a bias row and ReLU", dense),
            Sample("A weight gradient: A transposed", cls.of_sizes(6, 4, 3, TransA="TRANSPOSE")),
            Sample("A batch of two, scaled and added to C", scaled),
            Sample("Attention weights: a fused softmax", attention),
        ]

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        batch = tuple(rng.integers(1, 4, rng.integers(3)))
        m, k, n = rng.choice([1, 2, 3, 5, 8, 17, 35], 3)
        return cls.of_sizes(
            m,
            k,
            n,
            batch,
            CTensor=(*batch, m, n) if rng.random() < 0.6 else None,
            TransA=str(rng.choice(["NONE", "TRANSPOSE"])),
            TransB=str(rng.choice(["NONE", "TRANSPOSE"])),
            Alpha=rng.choice([1, 1, 0.3, -2]),
            Beta=rng.choice([1, 0, 0.7, -3]),
            FusedActivation=draw_activation(rng),
        )

    def _check(self) -> None:
        *batch, m, k = _transformed(self.ATensor.Sizes, self.TransA)
        n = _transformed(self.BTensor.Sizes, self.TransB)[-1]
        b_sizes = _transformed((*batch, k, n), self.TransB)
        shared = f"its batches and K = {k}" if batch else f"K = {k}"
        require_sizes(self, "BTensor", b_sizes, f"to match ATensor in {shared}")
        require_sizes(self, "CTensor", (*batch, m, n), "like the product (a stride of 0 repeats)")
        if self.FusedActivation and self._softmax_axes:
            _require_softmax_fits(self.FusedActivation, (*batch, m, n))

    @property
    def _softmax_axes(self) -> tuple[int, ...]:
        return self.FusedActivation._softmax_axes(self.ATensor.rank) if self.FusedActivation else ()

    def _plan(self, tuning: Tuning) -> list[Launch]:
        if self.FusedActivation and self._softmax_axes:
            softmax = self.FusedActivation._alone(self.OutputTensor.Sizes)
            return plan_with_softmax(self, softmax, tuning)
        return plan_gemm(self, tuning)

    @property
    def _depth(self) -> int:
        return _transformed(self.ATensor.Sizes, self.TransA)[-1]

    def output_sizes(self) -> dict[str, Sizes]:
        *batch, m, _ = _transformed(self.ATensor.Sizes, self.TransA)
        return {"OutputTensor": (*batch, m, _transformed(self.BTensor.Sizes, self.TransB)[-1])}

    def _operations(self) -> int:
        return 2 * self._depth * self.OutputTensor.element_count

    def _terms(self, inputs: Arrays, output: str, cells: Cells) -> Terms:
        if self._softmax_axes:
            return self._softmax_reads(cells)
        require_few(len(cells[0]) * self._depth)
        *batch, m, n, k = np.broadcast_arrays(*(i[:, None] for i in cells), np.arange(self._depth))
        a = (*batch, k, m) if self.TransA == "TRANSPOSE" else (*batch, m, k)
        b = (*batch, n, k) if self.TransB == "TRANSPOSE" else (*batch, k, n)
        return WeightedSum(
            (factor_of(inputs, "ATensor", a), factor_of(inputs, "BTensor", b)),
            np.ones(k.shape, bool),
            alpha=self.Alpha,
            beta=self.Beta,
            addend=factor_of(inputs, "CTensor", cells) if self.CTensor and self.Beta else None,
            activation=self.FusedActivation,
        )

    def _softmax_reads(self, cells: Cells) -> list[Read]:
        """All that goes into the sums of a cell's group."""
        rank, reads = self.ATensor.rank, []
        # A's columns and B's rows are read whole.
        for name, turn, inner in (("ATensor", self.TransA, -1), ("BTensor", self.TransB, -2)):
            order = _transformed(tuple(range(rank)), turn)
            axes = {order[axis] for axis in (*self._softmax_axes, inner)}
            at = tuple(cells[axis] for axis in order)
            reads.append(read_along(name, self.inputs[name].Sizes, at, axes))
        if self.CTensor and self.Beta:
            reads.append(read_along("CTensor", self.CTensor.Sizes, cells, self._softmax_axes))
        return reads

    def _gradients(self, at: Site) -> Gradients:
        """dA = dY Bᵀ and dB = Aᵀ dY. A factor that was transposed gets the transpose of that."""

        def product(left: Value, turns_left: bool, right: Value, turns_right: bool) -> Value:
            first, second = (
                "TRANSPOSE" if turns else "NONE" for turns in (turns_left, turns_right)
            )
            return apply(GemmDesc, left, right, TransA=first, TransB=second, Alpha=self.Alpha)

        (a, b), dy = at.inputs[:2], at.dy
        turns_a, turns_b = self.TransA == "TRANSPOSE", self.TransB == "TRANSPOSE"
        db = product(dy, True, a, turns_a) if turns_b else product(a, not turns_a, dy, False)
        da = product(b, turns_b, dy, True) if turns_a else product(dy, False, b, not turns_b)
        return [da, db, self.Beta * dy if self.Beta else None][: len(at.inputs)]

    def _left_open(self, inputs: Arrays) -> list[Open]:
        if not self.CTensor or (self.Beta and not self._softmax_axes):
            return []
        c, axes = inputs["CTensor"], self._softmax_axes
        if self.Beta:
            rows = np.isinf((np.sign(self.Beta) * c).max(axes, keepdims=True))
            cells = {"OutputTensor": np.broadcast_to(rows, c.shape)}
            return [Open("a softmax of a row with +inf, or with only −inf", cells)]
        cells = {"OutputTensor": np.broadcast_to(~np.isfinite(c).all(axes, keepdims=True), c.shape)}
        return [Open("NaN and infinity in C when Beta is 0", cells, (np.nan,))]
