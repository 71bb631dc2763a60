"""Where one cell's value and gradient came from: next door, and through all the layers."""

import heapq
import math
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from gradview.backprop.run import BackpropRun, Cell
from gradview.core.tensor import Array
from gradview.network.passes import loss_factor
from gradview.trace.links import Links, step_links

_MOST_PATHS_LISTED = 4


class Term(NamedTuple):
    """A neighbouring cell, and the local slope between it and the traced one."""

    cell: Cell
    slope: float


class Path(NamedTuple):
    """One route to the loss. Its share of the gradient is the product of its slopes."""

    hops: tuple[Term, ...]
    product: float


class GradientTrace(NamedTuple):
    """A gradient, split among the cells of each later activation and among paths.

    `shares[name]` is how far the traced cell moves each cell, times that cell's gradient. With
    `bypassed[name]`, which skips carry past the activation, they add up to the gradient.
    """

    shares: dict[str, Array]
    bypassed: dict[str, float]
    path_count: float
    paths: list[Path]
    other_paths: float
    # Σ |product| over all paths, which sets the scale of rounding errors.
    magnitude: float


@np.errstate(all="ignore")
def _links_of(run: BackpropRun) -> list[Links]:
    """In forward order, at the values that the device computed. The loss counts as one step."""
    values = {name: array.astype(np.float64) for name, array in run.values.items()}
    count, error = len(run.chain.layers), values["error"]
    found = [
        each for step in run.network.forward_steps[:count] for each in step_links(step, values)
    ]
    slopes = 2 * loss_factor(run.chain.loss, error.shape) * error.ravel()
    return [
        *found,
        Links(f"x{count}", "loss", np.arange(error.size), np.zeros(error.size, int), slopes),
    ]


class PathTracer:
    def __init__(self, run: BackpropRun) -> None:
        self.run, self._links = run, _links_of(run)

    def readers(self, cell: Cell) -> list[Term]:
        """The chain rule: the cell's gradient is Σ slope × gradient over these."""
        return [
            Term(Cell(links.target, int(links.outputs[n])), float(links.slopes[n]))
            for links in self._links
            if links.source == cell.tensor
            for n in np.flatnonzero(links.inputs == cell.number)
        ]

    def sources(self, cell: Cell) -> list[Term]:
        """The activations, weights and bias that the cell was made from."""
        return [
            Term(Cell(links.source, int(links.inputs[n])), float(links.slopes[n]))
            for links in self._links
            if links.target == cell.tensor
            for n in np.flatnonzero(links.outputs == cell.number)
        ]

    @np.errstate(all="ignore")
    def trace(self, cell: Cell) -> GradientTrace:
        moves = self._spread(cell, self._links)
        later = [name for name in moves if name.startswith("x")]
        shares = {name: _times(moves[name], self._gradients(name)) for name in later}
        bypassed = dict.fromkeys(later, 0.0)
        for links in self._links:
            if links.source in later and links.target in later:
                for name in later[later.index(links.source) + 1 : later.index(links.target)]:
                    carried = _times(moves[links.source], self._gradients(links.target))
                    bypassed[name] += float(carried.sum())
        count, magnitude = (
            self._spread(cell, [e._replace(slopes=measure(e.slopes)) for e in self._links])["loss"]
            for measure in (lambda slopes: (slopes != 0).astype(float), np.abs)
        )
        paths = list(islice(self._strongest_paths(cell), _MOST_PATHS_LISTED))
        rest = moves["loss"].item() - sum(path.product for path in paths)
        shaped = {
            name: share.reshape(self.run.values[name].shape) for name, share in shares.items()
        }
        return GradientTrace(shaped, bypassed, count.item(), paths, rest, magnitude.item())

    def _gradients(self, name: str) -> Array:
        return self.run.values[f"d{name}"].ravel().astype(np.float64)

    def _spread(self, cell: Cell, graph: list[Links]) -> dict[str, Array]:
        """How fast every later cell moves when `cell` does."""
        moves: dict[str, Array] = {cell.tensor: np.zeros(self.run.values[cell.tensor].size)}
        moves[cell.tensor][cell.number] = 1
        for links in graph:
            if links.source in moves:
                pushed = _times(moves[links.source][links.inputs], links.slopes)
                sums = np.bincount(links.outputs, pushed, self.run.values[links.target].size)
                moves[links.target] = moves.get(links.target, 0) + sums
        return moves

    def _strongest_paths(self, start: Cell) -> Iterator[Path]:
        """Best first. `best` is exact, so the search never takes a wrong turn."""
        best: dict[str, Array] = {"loss": np.ones(1)}
        for links in reversed(self._links):
            reach = best.setdefault(links.source, np.zeros(self.run.values[links.source].size))
            np.fmax.at(
                reach, links.inputs, np.abs(links.slopes) * best[links.target][links.outputs]
            )
        # Among equals the longest comes first, or a layer of equal weights would be searched whole.
        queue: list[tuple[float, int, tuple[Term, ...]]] = [(-math.inf, 0, ())]
        while queue:
            promised, _, hops = heapq.heappop(queue)
            product = math.prod(hop.slope for hop in hops)
            if hops and hops[-1].cell.tensor == "loss":
                yield Path(hops, product)
                continue
            terms = self.readers(hops[-1].cell if hops else start)
            strengths = [abs(t.slope) * best[t.cell.tensor][t.cell.number] for t in terms]
            strongest = max((each for each in strengths if each > 0), default=0)
            for term, strength in zip(terms, strengths, strict=True):
                if strength > 0:
                    # The best child inherits its parent's rank, so rounding cannot reorder them.
                    is_heir = bool(hops) and strength == strongest
                    rank = promised if is_heir else -abs(product) * strength
                    heapq.heappush(queue, (rank, -len(hops), (*hops, term)))


def _times(moves: Array, slopes: Array) -> Array:
    """A cell that does not move passes nothing on, even where the slope is NaN."""
    return np.where(moves == 0, 0, moves * slopes)
