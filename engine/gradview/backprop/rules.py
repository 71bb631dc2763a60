"""Each function as it would stand on a blackboard. The numbers never come from here.

In the texts, {a}, {b} and {c} are the function's arguments, {y} is its result, and {dy} is that
result's gradient. Tests hold each slope to the operators' own rules.
"""

from collections.abc import Mapping
from functools import cache
from typing import Any, Literal, NamedTuple

from gradview.graph.functions.registry import known_functions

# How accounts.py writes out a cell.
Form = Literal[
    "plain",
    "copy",
    "weighted",
    "product",
    "sum",
    "mean",
    "largest",
    "squares",
    "softmax",
    "cross entropy",
    "normalised",
]
# Why a function that is straight elsewhere has no single slope somewhere.
Corner = Literal["", "kink", "tie", "jump", "cut"]


class Rule(NamedTuple):
    meaning: str = ""
    form: Form = "plain"
    # For each argument of a function that works cell by cell: its slope.
    slopes: tuple[str, ...] = ()
    # For each argument of another: the gradient that it is passed, and why it has its slopes.
    passed: tuple[str, ...] = ()
    reasons: tuple[str, ...] = ()
    corner: Corner = ""

    def passed_to(self, argument: int) -> str:
        """Empty if it does not say."""
        if argument >= len(self.slopes):
            listed = self.passed * (argument + 1) if self.form == "copy" else self.passed
            return listed[argument] if argument < len(listed) else ""
        slope = self.slopes[argument]
        factor = f"({slope})" if slope.startswith("1 −") else slope
        return {"1": "{dy}", "−1": "−{dy}"}.get(slope, factor + " × {dy}")


def _smooth(*slopes: str, meaning: str = "") -> Rule:
    return Rule(meaning, slopes=slopes)


_WEIGHTS = (
    "Each slope is the weight that multiplied this cell.",
    "Each slope is the input that this weight multiplied.",
    "A bias is only added, so each slope is 1.",
)
_WINDOW = "The slope is 1 where this cell was the one kept, and 0 where it was not."
_CHOICE = Rule(
    "It keeps one of its two arguments.",
    passed=("{dy} where {a} was kept, and 0 elsewhere", "{dy} where {b} was kept, and 0 elsewhere"),
    reasons=(_WINDOW, _WINDOW),
    corner="tie",
)
_WINNER = Rule(
    "It keeps one cell of several.",
    "largest",
    passed=("{dy} in the cell that was kept, and 0 in the others",),
    reasons=(_WINDOW,),
    corner="tie",
)
_AVERAGE = Rule(
    "It is the mean of a window of cells.",
    "weighted",
    passed=("{dy} / the window's size, added over the windows that hold the cell",),
    reasons=("The slope is this cell's share of a window.",),
)
_CONVOLUTION = Rule(
    "It is weight × input, added over the filter's window, plus any bias.",
    "weighted",
    passed=(
        "Σ {b} × {dy}, over the windows that hold the cell",
        "Σ {a} × {dy}, over all places of the filter",
        "Σ {dy}",
    ),
    reasons=_WEIGHTS,
)
_COPY = Rule(
    "It only moves cells.",
    "copy",
    passed=("{dy}, moved back to where each cell came from",),
    reasons=("This cell is only copied, so the slope is 1.",),
)
_STEPS = Rule(
    "Its result changes only in jumps.",
    passed=("0", "0"),
    reasons=("A small change leaves the result as it is, so the slope is 0.",) * 2,
    corner="jump",
)
_NORMALISED = Rule(
    "It subtracts the mean, divides by the standard deviation, and then scales and shifts.",
    "normalised",
    reasons=(
        "This cell also moves the mean and the deviation, and so every result that uses them.",
    ),
)

# By the names of functions. Their synonyms follow them, and # stands for 1, 2 and 3.
RULES: Mapping[str, Rule] = {
    "add": Rule(
        slopes=("1", "1"),
        reasons=("This cell is only added, so the slope is 1.",) * 2,
    ),
    "subtract": _smooth("1", "−1"),
    "multiply": _smooth("{b}", "{a}"),
    "divide": _smooth("1 / {b}", "−{a} / {b}²"),
    "power": _smooth("{b} × {a} ** ({b} − 1)", "{y} × log({a})"),
    "negative": _smooth("−1"),
    "identity": _smooth("1"),
    "square": _smooth("2 × {a}"),
    "reciprocal": _smooth("−1 / {a}²"),
    "sqrt": _smooth("1 / (2 × {y})"),
    "exp": _smooth("{y}"),
    "log": _smooth("1 / {a}"),
    "sin": _smooth("cos({a})"),
    "cos": _smooth("−sin({a})"),
    "sigmoid": _smooth(
        "{y} × (1 − {y})", meaning="The sigmoid is 1 / (1 + exp(−x)). Its slope is at most ¼."
    ),
    "tanh": _smooth("1 − {y}²", meaning="tanh squeezes any number into the range from −1 to 1."),
    "relu": Rule(
        "ReLU keeps what is above 0, and makes the rest 0.",
        passed=("{dy} where {a} > 0, and 0 elsewhere",),
        reasons=("ReLU's slope is 1 where its input is above 0, and 0 elsewhere.",),
        corner="kink",
    ),
    "abs": Rule(slopes=("sign({a})",), corner="kink"),
    "leaky_relu clip": Rule(corner="kink"),
    "maximum minimum": _CHOICE,
    "max min amax amin max_pool#d adaptive_max_pool#d": _WINNER,
    "sign floor ceil round argmax argmin equal not_equal": _STEPS,
    "less less_equal greater greater_equal": _STEPS,
    "detach": Rule(
        "It keeps the value, and stops its gradient.",
        passed=("0",),
        reasons=("detach tells the backward pass to take the slope as 0.",),
        corner="cut",
    ),
    "sum": Rule(
        "It adds cells up.",
        "sum",
        passed=("{dy}, copied to each cell that was added",),
        reasons=("This cell is only added, so the slope is 1.",),
    ),
    "mean": Rule(
        "It is the mean of some cells.",
        "mean",
        passed=("{dy} / the number of cells",),
        reasons=("The slope is this cell's share of the mean.",),
    ),
    "matmul dot": Rule(
        "Each cell is a row of the left factor times a column of the right one.",
        "product",
        passed=("{dy} @ {b}.T", "{a}.T @ {dy}"),
        reasons=("Each slope is the number that this cell was multiplied by.",) * 2,
    ),
    "outer": Rule("It multiplies each cell of one vector by each cell of the other.", "product"),
    "linear": Rule(
        "It is weight × input, added over all inputs, plus any bias.",
        "weighted",
        passed=("{dy} @ {b}", "{dy}.T @ {a}", "Σ {dy}"),
        reasons=_WEIGHTS,
    ),
    "conv#d conv_transpose#d": _CONVOLUTION,
    "avg_pool#d adaptive_avg_pool#d": _AVERAGE,
    "interpolate": Rule(
        "It resizes: each cell is a weighted mean of the nearest ones.",
        "weighted",
        passed=("Σ weight × {dy}, over the cells that read it",),
        reasons=_WEIGHTS[:1],
    ),
    "cumsum tril triu": Rule(form="weighted"),
    "reshape flatten squeeze unsqueeze permute swapaxes transpose flip index": _COPY,
    "concatenate stack broadcast_to pixel_shuffle": _COPY,
    "embedding": Rule("It looks up a row for each index.", "copy"),
    "softmax": Rule(
        "Softmax turns scores into probabilities that add up to 1.",
        "softmax",
        passed=("{y} × ({dy} − Σ {y} × {dy})",),
        reasons=("The slope is p × (1 − p) for its own probability p, and −p × q for another, q.",),
    ),
    "log_softmax": Rule("It is the logarithm of a softmax.", "softmax"),
    "mse": Rule(
        "It is the mean of the squared errors.",
        "squares",
        passed=(
            "2 × ({a} − {b}) × {dy} / the number of cells",
            "2 × ({b} − {a}) × {dy} / the number of cells",
        ),
        reasons=("The slope is twice the error, divided by the number of cells.",),
    ),
    "half_squared_error": Rule(
        "It is half the sum of the squared errors.",
        "squares",
        passed=("({a} − {b}) × {dy}", "({b} − {a}) × {dy}"),
        reasons=("The slope is the error: output − target.",),
    ),
    "cross_entropy": Rule(
        "Softmax turns the scores into probabilities p, and t marks the true class. "
        "The loss is −log of that class's p.",
        "cross entropy",
        passed=("(p − t) × {dy}", "−log(p) × {dy}"),
    ),
    "batch_norm layer_norm": _NORMALISED,
}


def rule_of(kind: str) -> Rule:
    """A function without one is still explained, by its slopes alone."""
    return _by_function().get(_implementation(kind), Rule())


def table_of_rules() -> list[tuple[str, list[str]]]:
    """Each call whose backward step has a formula, and that formula for each argument."""
    rows = []
    for names, rule in RULES.items():
        letters = "abc"[: len(rule.slopes or rule.passed)]
        texts = [
            rule.passed_to(at).format(a="a", b="b", y="y", dy="dy") for at in range(len(letters))
        ]
        if letters and rule.corner != "jump":
            call = f"y = {names.split()[0].replace('#', '2')}({', '.join(letters)})"
            rows.append((call, [f"d{n} = {text}" for n, text in zip(letters, texts, strict=True)]))
    return rows


@cache
def _by_function() -> dict[Any, Rule]:
    return {
        _implementation(name.replace("#", axes)): rule
        for names, rule in RULES.items()
        for name in names.split()
        for axes in "123"
    }


def _implementation(name: str) -> Any:
    function = known_functions().get(name)
    return function.implementation if function else name
