"""Local search over acyclic graphs: add, delete or reverse one edge at a time.

See Koller and Friedman 2009, section 18.4.3 and appendix A.4.
"""

from math import inf
from typing import NamedTuple

import numpy as np

from horn2bn.learning.structure.graphs import Constraints, Edges, find_indirect_paths, get_parents
from horn2bn.learning.structure.scores import Scorer
from horn2bn.runtime.arrays import Floats
from horn2bn.runtime.progress import report_progress

# Equivalent graphs differ in score by rounding alone, which must not decide between them.
_TIE = 1e-5
_SHAKEN_COLUMNS = 2


class _Move(NamedTuple):
    reverses: int  # or else it adds the edge, or deletes it
    child: int
    parent: int


class _Walk:
    """A graph that keeps to the constraints, and its score as it changes."""

    def __init__(self, scorer: Scorer, constraints: Constraints, edges: Edges, score: float):
        self._scorer = scorer
        self._constraints = constraints
        self.edges = edges.copy()
        self.score = score
        self._gains = np.array(
            [scorer.compute_gains(c, get_parents(edges, c)) for c in range(len(edges))]
        )

    def list_moves(self) -> Floats:
        """The gain of every move, indexed as `_Move` is; minus infinity if it is not legal."""
        edges, (required, allowed, max_parents) = self.edges, self._constraints
        paths = find_indirect_paths(edges)
        has_room = allowed & (edges.sum(axis=1, keepdims=True) < max_parents)
        deletable = edges & ~required
        addable = has_room & ~edges & ~(edges | paths).T
        reversible = deletable & has_room.T & ~paths
        gains = self._gains
        return np.where([addable | deletable, reversible], [gains, gains + gains.T], -inf)

    def apply_move(self, move: _Move) -> None:
        self._toggle_edge(move.child, move.parent)
        if move.reverses:
            self._toggle_edge(move.parent, move.child)

    def _toggle_edge(self, child: int, parent: int) -> None:
        self.score += self._gains[child, parent]
        self.edges[child, parent] ^= True
        self._gains[child] = self._scorer.compute_gains(child, get_parents(self.edges, child))


def search_by_hill_climbing(
    scorer: Scorer,
    constraints: Constraints,
    start: Edges,
    tabu: bool,
    restarts: int,
    random: np.random.Generator,
) -> Edges:
    """The best graph found from `start`, and then from each shaking of the best so far."""
    patience = len(start) if tabu else 0
    edges, score = _run_local_search(_Walk(scorer, constraints, start, 0.0), patience)
    for restart in range(restarts):
        report_progress("Restarting the search", restart / restarts)
        walk = _Walk(scorer, constraints, edges, score)
        _perturb_edges(walk, random)
        found, its_score = _run_local_search(walk, patience)
        if its_score > score + _TIE:
            edges, score = found, its_score
    return edges


def _run_local_search(walk: _Walk, patience: int) -> tuple[Edges, float]:
    """Takes the best move, even downhill, until `patience` in a row have set no record.

    A pair of columns is left alone for that long after a move, unless it would set a record.
    """
    best, record = walk.edges.copy(), walk.score
    free_from = np.zeros(best.shape, np.int64)
    step = last_record = 0
    while True:
        report_progress("Searching for a structure")
        gains = walk.list_moves()
        may_wander = (free_from <= step) & (step - last_record < patience)
        gains[~may_wander & (walk.score + gains <= record + _TIE)] = -inf
        if gains.max() == -inf:
            return best, record
        first_best = np.argmax(gains >= gains.max() - _TIE)
        move = _Move(*map(int, np.unravel_index(first_best, gains.shape)))
        walk.apply_move(move)
        step += 1
        free_from[move.child, move.parent] = free_from[move.parent, move.child] = step + patience
        if walk.score > record + _TIE:
            best, record, last_record = walk.edges.copy(), walk.score, step


def _perturb_edges(walk: _Walk, random: np.random.Generator) -> None:
    """Turns round, or else deletes, the edges into a few columns.

    A search is mostly stuck on edges that point the wrong way together, so a column is drawn in
    proportion to its parents.
    """
    children = walk.edges.nonzero()[0]
    for child in random.permutation(children)[:_SHAKEN_COLUMNS].tolist():
        for parent in random.permutation(get_parents(walk.edges, child)).tolist():
            toggle, reverse = walk.list_moves()[:, child, parent] > -inf
            if toggle:
                walk.apply_move(_Move(int(reverse), child, parent))
