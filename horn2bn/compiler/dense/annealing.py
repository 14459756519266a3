"""Improving an elimination order by simulated annealing, on total table size (Kjærulff 1990).

The state is the elimination tree. A move lets a vertex change places with its parent, which
alters only the separators of those two, so it costs next to nothing however large the graph is.
"""

from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from horn2bn.compiler.budget import MAX_WIDTH
from horn2bn.compiler.dense.factors import FactorGraph
from horn2bn.compiler.dense.ordering import Neighbours
from horn2bn.runtime.jit.kernel import Kernel, draw_uniform, hash_integer, subroutine

WORK_PER_MOVE = 120  # in products, roughly
_MOVES_PER_CALL = 1_000_000
_HOT, _COLD = 4.0, 40.0  # inverse temperatures


class _Tree(NamedTuple):
    edge_start: Any
    edges: Any
    sizes: Any
    dimensions: Any
    maximised: Any
    parent: Any  # the last vertex is an empty root above all the others
    first_child: Any
    sibling: Any
    separator: Any  # its last row is scratch
    length: Any
    cells: Any  # of each separator
    mark: Any


def anneal_order(
    graph: FactorGraph, core: Neighbours, later: Neighbours, moves: int, seed: int
) -> list[int]:
    """An order found by cooling from the one whose separators are `later`."""
    vertices = list(later)
    index = {vertex: position for position, vertex in enumerate(vertices)}
    root = len(vertices)
    tree = _Tree(
        np.array([0, *accumulate(len(core[vertex]) for vertex in vertices)]),
        np.array([index[other] for vertex in vertices for other in sorted(core[vertex])]),
        np.array([graph.sizes[vertex] for vertex in vertices], np.float64),
        np.array(vertices),
        np.array([vertex in graph.maximised for vertex in vertices], np.int8),
        np.full(root + 1, -1),
        np.full(root + 1, -1),
        np.full(root + 1, -1),
        np.zeros((root + 1, MAX_WIDTH + 1), np.int32),
        np.zeros(root + 1, np.int64),
        np.ones(root + 1),
        np.zeros(root + 1, np.int64),
    )
    for position, around in enumerate(later.values()):
        members = sorted(index[other] for other in around)
        parent = members[0] if members else root
        tree.parent[position], tree.sibling[position] = parent, tree.first_child[parent]
        tree.first_child[parent] = position
        tree.separator[position, : len(members)] = members
        tree.length[position], tree.cells[position] = len(members), tree.sizes[members].prod()
    run = _run_cooling.select_implementation(20 * moves)
    for first in range(0, moves, _MOVES_PER_CALL):
        run(tree, first, min(first + _MOVES_PER_CALL, moves), moves, hash_integer(seed) >> 2)

    first_child, sibling = tree.first_child.tolist(), tree.sibling.tolist()
    top_down = [root]
    for vertex in top_down:
        child = first_child[vertex]
        while child >= 0:
            top_down.append(child)
            child = sibling[child]
    return [vertices[position] for position in reversed(top_down[1:])]


@Kernel
def _run_cooling(tree: _Tree, first: int, last: int, moves: int, stream: int) -> None:
    root = len(tree.parent) - 1
    for move in range(first, last):
        low = hash_integer(stream + 2 * move) % root
        high = tree.parent[low]
        if high == root or tree.dimensions[low] ^ 1 == tree.dimensions[high]:
            continue
        if tree.maximised[high] > tree.maximised[low]:
            continue
        before = _compute_clique_size(tree, low) + _compute_clique_size(tree, high)
        after = _compute_size_after_swap(tree, low, high, 2 * move + 2)
        if after > before:
            coldness = _HOT * (_COLD / _HOT) ** (move / moves)
            if draw_uniform(stream + 2 * move + 1) >= (before / after) ** coldness:
                continue
        _swap_vertices(tree, low, high)


@subroutine
def _compute_clique_size(tree: _Tree, vertex: int) -> float:
    """The size of a vertex's table, or 0 if that lies inside a child's."""
    child = tree.first_child[vertex]
    while child >= 0:
        if tree.length[child] == tree.length[vertex] + 1:
            return 0.0
        child = tree.sibling[child]
    return float(tree.cells[vertex] * tree.sizes[vertex])


@subroutine
def _is_separator(tree: _Tree, child: int, vertex: int) -> bool:
    found = False
    for index in range(tree.length[child]):
        found |= tree.separator[child, index] == vertex
    return found


@subroutine
def _compute_size_after_swap(tree: _Tree, low: int, high: int, stamp: int) -> float:
    """The size of the two tables if `high` went first. Leaves its new separator in the scratch."""
    mark, separator, length = tree.mark, tree.separator, tree.length
    for edge in range(tree.edge_start[high], tree.edge_start[high + 1]):
        mark[tree.edges[edge]] = stamp
    longest_under_low = longest_under_high = 0
    for owner in (low, high):
        child = tree.first_child[owner]
        while child >= 0:
            if owner == low and not _is_separator(tree, child, high):
                longest_under_low = max(longest_under_low, length[child])
            elif child != low:
                longest_under_high = max(longest_under_high, length[child])
                for index in range(length[child]):
                    mark[separator[child, index]] = stamp
            child = tree.sibling[child]
    scratch = len(mark) - 1
    separator[scratch, 0], count, cells = low, 1, tree.sizes[low]
    for index in range(length[high]):
        member = separator[high, index]
        if mark[member] == stamp:
            separator[scratch, count] = member
            count += 1
            cells *= tree.sizes[member]
    length[scratch], tree.cells[scratch] = count, cells
    if count > MAX_WIDTH:
        return 1e300
    total = 0.0 if longest_under_high == count + 1 else cells * tree.sizes[high]
    if max(longest_under_low, count) != length[high] + 1:
        total += tree.cells[high] * tree.sizes[low]
    return float(total)


@subroutine
def _swap_vertices(tree: _Tree, low: int, high: int) -> None:
    above = tree.parent[high]
    _move_vertex(tree, low, above)
    _move_vertex(tree, high, low)
    child = tree.first_child[low]
    while child >= 0:
        following = tree.sibling[child]
        if child != high and _is_separator(tree, child, high):
            _move_vertex(tree, child, high)
        child = following
    for target, source in ((low, high), (high, len(tree.parent) - 1)):
        tree.length[target], tree.cells[target] = tree.length[source], tree.cells[source]
        for index in range(tree.length[source]):
            tree.separator[target, index] = tree.separator[source, index]


@subroutine
def _move_vertex(tree: _Tree, vertex: int, parent: int) -> None:
    older = tree.first_child[tree.parent[vertex]]
    if older == vertex:
        tree.first_child[tree.parent[vertex]] = tree.sibling[vertex]
    else:
        while tree.sibling[older] != vertex:
            older = tree.sibling[older]
        tree.sibling[older] = tree.sibling[vertex]
    tree.parent[vertex], tree.sibling[vertex] = parent, tree.first_child[parent]
    tree.first_child[parent] = vertex
