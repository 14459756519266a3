"""Scores of graphs on complete data, in natural logarithms. Higher is better.

A graph's score is a sum over its families, so a change of one edge needs one new family.
"""

from math import inf, log, prod
from typing import NamedTuple

import numpy as np

from horn2bn.circuit.circuit import Offsets
from horn2bn.learning.structure.graphs import LARGEST_TABLE, Edges, get_parents
from horn2bn.learning.structure.kernels import Index, count_family, fit_extensions, fit_family
from horn2bn.runtime.arrays import Floats, Ints, compute_offsets
from horn2bn.runtime.parallel import map_on_threads
from horn2bn.runtime.progress import report_progress

type Parents = tuple[int, ...]

# In loop turns: the least that repays starting a thread, and the most between two reports.
_SMALLEST_TASK, _LARGEST_TASK = 1_000_000, 50_000_000


class Criterion(NamedTuple):
    penalty: float = 0.0  # for each free parameter
    imagined_rows: float = 0.0  # BDeu's equivalent sample size, or 0 for the greatest likelihood


LIKELIHOOD = Criterion()


def make_criterion(score: str, rows: float, imagined_rows: float) -> Criterion:
    if score == "bdeu":
        return Criterion(imagined_rows=imagined_rows)
    return Criterion(penalty=1.0 if score == "aic" else log(rows) / 2)


class Counts:
    """Complete rows, `codes[column, row]`, arranged for counting."""

    def __init__(self, codes: Offsets, weights: Floats, sizes: Ints) -> None:
        self.sizes = sizes
        self._codes = np.ascontiguousarray(codes, np.min_scalar_type(sizes.max() - 1))
        rows = []
        for column, size in zip(self._codes, sizes, strict=True):
            report_progress("Indexing cases")
            rarer = np.delete(np.arange(size, dtype=column.dtype), np.bincount(column).argmax())
            rows += [np.flatnonzero(column == state).astype(np.int32) for state in rarer]
        row_start = compute_offsets([len(some) for some in rows])
        listed = np.concatenate([np.empty(0, np.int32), *rows])
        self.index = Index(compute_offsets(sizes - 1), row_start, listed, weights)

    def score_family(self, child: int, parents: Parents) -> tuple[Floats, Offsets]:
        """The counts, with an axis for each parent and then the child; and each row's cell."""
        members, weights = np.array([*parents, child], np.int64), self.index.weights
        counts, cells = np.zeros(self.sizes[members]), np.zeros(len(weights), np.int32)
        count = count_family.select_implementation(len(cells) * (len(members) + 1))
        count(self._codes, weights, members, self.sizes, cells, counts.ravel())
        return counts, cells


class Scorer:
    """Remembers the scores around every family that it has been asked about."""

    def __init__(self, counts: Counts, criterion: Criterion, threads: int) -> None:
        self._counts = counts
        self._criterion = criterion
        self._threads = threads
        self._listed_rows = np.diff(counts.index.row_start[counts.index.state_start])
        self._gains: dict[tuple[int, Parents], Floats] = {}

    def score_graph(self, edges: Edges) -> float:
        families = (self._counts.score_family(c, get_parents(edges, c)) for c in range(len(edges)))
        return sum(self._score(table) for table, _ in families)

    def compute_gains(self, child: int, parents: Parents) -> Floats:
        """For each column, what adding it to the parents, or dropping it, adds to the score.

        That is minus infinity for the child itself, and where the table would be too large.
        """
        if (child, parents) not in self._gains:
            table, cells = self._counts.score_family(child, parents)
            allowed = self._counts.sizes * table.size <= LARGEST_TABLE
            allowed[[child, *parents]] = False
            scores = self._extended(table, cells, np.flatnonzero(allowed))
            for axis, parent in enumerate(parents):
                scores[parent] = self._score(table.sum(axis))
            self._gains[child, parents] = scores - self._score(table)
        return self._gains[child, parents]

    def _score(self, table: Floats) -> float:
        prior = self._criterion.imagined_rows / table.size
        fit = fit_family.select_implementation(table.size)(table.ravel(), table.shape[-1], prior)
        return fit - self._compute_penalty(table)

    def _compute_penalty(self, table: Floats) -> float:
        return float(self._criterion.penalty * prod(table.shape[:-1]) * (table.shape[-1] - 1))

    def _extended(self, table: Floats, cells: Offsets, candidates: Ints) -> Floats:
        sizes, index = self._counts.sizes, self._counts.index
        priors = self._criterion.imagined_rows / (table.size * sizes)
        fits = np.full(len(sizes), -inf)
        work = int((self._listed_rows + 3 * table.size * sizes)[candidates].sum())
        kernel = fit_extensions.select_implementation(work)

        def run(some: Ints) -> None:
            report_progress("Searching for a structure")
            part, rest = np.empty(table.size), np.empty(table.size)
            kernel(index, cells, table.shape[-1], some, priors, table.ravel(), part, rest, fits)

        # One task counts the whole of a candidate, so the threads do not affect the rounding.
        tasks = max(min(self._threads, work // _SMALLEST_TASK), work // _LARGEST_TASK + 1)
        map_on_threads(run, np.array_split(candidates, tasks), self._threads)
        fits -= self._compute_penalty(table) * sizes
        return fits
