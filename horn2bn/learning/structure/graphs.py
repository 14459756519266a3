"""Directed graphs over the columns, and what the user demands of them."""

from collections.abc import Iterable, Sequence
from graphlib import CycleError, TopologicalSorter
from math import prod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from horn2bn.formats.names import NameIndex
from horn2bn.learning.structure.search import NamedEdges, Search
from horn2bn.runtime.arrays import Ints
from horn2bn.runtime.errors import InputError

type Edges = NDArray[np.bool_]  # `edges[child, parent]`

LARGEST_TABLE = 1 << 18  # numbers in the table of one variable


def get_parents(edges: Edges, child: int) -> tuple[int, ...]:
    return tuple(edges[child].nonzero()[0].tolist())


def sort_topologically(edges: Edges) -> list[int]:
    graph = {child: get_parents(edges, child) for child in range(len(edges))}
    return list(TopologicalSorter(graph).static_order())


def find_indirect_paths(edges: Edges) -> Edges:
    """`[child, ancestor]`: whether a path of two edges or more leads from one to the other."""
    paths = np.zeros_like(edges)
    for child in sort_topologically(edges):
        for parent in get_parents(edges, child):
            paths[child] |= paths[parent] | edges[parent]
    return paths


class Constraints(NamedTuple):
    """The required edges are allowed, have no cycle, and keep to `max_parents`."""

    required: Edges
    allowed: Edges
    max_parents: int


def make_constraints(names: Sequence[str], sizes: Ints, search: Search) -> Constraints:
    needed, banned = _read_edges(search.required, names), _read_edges(search.forbidden, names)
    max_parents = len(names) if search.max_parents is None else search.max_parents
    if search.method == "tree":
        max_parents = min(max_parents, 1)
    for child, parent in np.argwhere(needed & banned):
        raise InputError(f"the edge {names[parent]}->{names[child]} is both required and forbidden")
    try:
        sort_topologically(needed)
    except CycleError as error:
        cycle = "->".join(names[column] for column in error.args[1])
        raise InputError(f"the required edges form a cycle: {cycle}") from None
    for child, name in enumerate(names):
        parents = get_parents(needed, child)
        if len(parents) > max_parents:
            raise InputError(
                f"{name} may have at most {max_parents} parent{'s' * (max_parents != 1)}, but the "
                f"required edges give it {len(parents)}"
            )
        if prod(sizes[[child, *parents]].tolist()) > LARGEST_TABLE:
            raise InputError(
                f"the required edges give {name} a table of over {LARGEST_TABLE:,} numbers"
            )
    varies = sizes > 1  # An edge says nothing about a column that never varies.
    allowed = np.outer(varies, varies) & ~banned & ~np.eye(len(names), dtype=bool)
    return Constraints(needed, allowed | needed, max_parents)


def _read_edges(given: NamedEdges, names: Sequence[str]) -> Edges:
    edges = np.zeros((len(names), len(names)), bool)
    index = NameIndex(names)
    several = isinstance(given, Iterable) and not isinstance(given, str)
    for edge in [] if given is None else given if several else [given]:
        ends = edge.split("->") if isinstance(edge, str) else edge
        if not isinstance(ends, Sequence) or len(ends) != 2:
            raise InputError(f"write an edge as 'parent->child', not {edge!r}")
        parent, child = (
            index.require_index(str(end).strip(), "an edge names the unknown or ignored column")
            for end in ends
        )
        edges[child, parent] = True
    return edges
