"""The tree of greatest likelihood (Chow and Liu 1968).

Required and forbidden edges have a direction, so the tree is found as a best branching (Edmonds
1967), not as an undirected spanning tree.
"""

from math import inf

import numpy as np

from horn2bn.learning.structure.graphs import Constraints, Edges
from horn2bn.learning.structure.scores import Scorer
from horn2bn.runtime.arrays import Floats, Ints
from horn2bn.runtime.progress import report_progress

_EARLIER_ROOT = 1e-6  # Every root gives the same likelihood, so the first column is preferred.


def find_best_tree(scorer: Scorer, constraints: Constraints) -> Edges:
    """It falls into several trees only where the constraints leave no edge to join them."""
    required, allowed, max_parents = constraints
    count, is_free = len(required), required.sum(axis=1) == 0
    information = np.array([scorer.compute_gains(child, ()) for child in range(count)])
    usable = required | (allowed & is_free[:, None] & (max_parents > 0))
    # Node 0 is the parent of every root. Its edges are worse than any other.
    weights = np.full((count + 1, count + 1), -inf)
    weights[1:, 1:] = np.where(usable, information, -inf)
    weights[1:, 0] = np.where(is_free, -1 - _EARLIER_ROOT * np.arange(count), -inf)
    edges = np.zeros(weights.shape, bool)
    edges[np.arange(count + 1), _find_best_branching(weights)] = True
    return edges[1:, 1:].copy()


def _find_best_branching(weights: Floats) -> Ints:
    """Each node's parent in the tree from node 0 with the greatest `weights[child, parent]`."""
    merges = []
    while len(cycle := _find_cycle(parents := weights.argmax(axis=1))):
        report_progress("Searching for a tree")
        # The cycle becomes one node, the last. An edge into it displaces one of its own.
        rest = np.delete(np.arange(len(weights)), cycle)
        entering = weights[np.ix_(cycle, rest)] - weights[cycle, parents[cycle], None]
        leaving = weights[np.ix_(rest, cycle)]
        entries, exits = cycle[entering.argmax(0)], cycle[leaving.argmax(1)]
        merges.append((parents, rest, entries, exits))
        weights = np.pad(weights[np.ix_(rest, rest)], (0, 1), constant_values=-inf)
        weights[-1, :-1], weights[:-1, -1] = entering.max(0), leaving.max(1)
    for before, rest, entries, exits in reversed(merges):
        outside, source = parents[:-1], parents[-1]
        before[rest] = np.where(outside == len(rest), exits, rest.take(outside, mode="clip"))
        before[entries[source]] = rest[source]
        parents = before
    return np.asarray(parents)


def _find_cycle(parents: Ints) -> Ints:
    rooted = {0}
    for node in range(len(parents)):
        path: dict[int, int] = {}
        while node not in rooted:
            if node in path:
                return np.array(list(path)[path[node] :])
            path[node] = len(path)
            node = int(parents[node])
        rooted.update(path)
    return np.empty(0, np.int64)
