"""Elimination orders on the graph whose edges join the dimensions that share a factor.

An accumulator always goes before its variable. Otherwise one vertex would stand for both, and the
graph would understate the tables. A maximised dimension goes after the summed ones that it meets.
"""

from collections.abc import Iterable, Iterator
from heapq import heapify, heappop, heappush
from math import prod
from typing import NamedTuple

from horn2bn.compiler.budget import MAX_WIDTH
from horn2bn.compiler.method import Clique, JunctionTree

type Neighbours = dict[int, set[int]]

_CHECKED_DEGREE = 32  # Above it, counting a vertex's missing edges would take quadratic time.


class Outline(NamedTuple):
    """All that an order depends on."""

    scopes: list[tuple[int, ...]]  # each factor's dimensions, a child after its parents
    sizes: dict[int, int]
    maximised: frozenset[int] = frozenset()


def build_interaction_graph(graph: Outline) -> Neighbours:
    neighbours: Neighbours = {}
    for scope in graph.scopes:
        for dimension in scope:
            if dimension in neighbours:
                neighbours[dimension].update(scope)
            else:
                neighbours[dimension] = set(scope)
    for dimension, around in neighbours.items():
        around.discard(dimension)
        if dimension ^ 1 in neighbours:
            around.add(dimension ^ 1)
    return neighbours


def eliminate_simplicial_vertices(neighbours: Neighbours, maximised: frozenset[int]) -> list[int]:
    """Removes and returns vertices whose neighbours all touch. Some best order begins with them."""
    order = []
    pending = list(neighbours)
    for vertex in pending:
        around = neighbours.get(vertex)
        if around is None or len(around) > _CHECKED_DEGREE:
            continue
        others = len(around) - 1
        if (others > 0 or maximised) and _is_blocked(vertex, around, maximised):
            continue
        for other in around if others > 0 else ():
            if len(around & neighbours[other]) < others:
                break
        else:
            order.append(vertex)
            del neighbours[vertex]
            for other in around:
                neighbours[other].remove(vertex)
            pending += around
    return order


def _is_blocked(vertex: int, around: set[int], maximised: frozenset[int]) -> bool:
    return vertex | 1 in around or (vertex in maximised and not around <= maximised)


def generate_greedy_orders(graph: Outline, core: Neighbours) -> Iterator[list[int]]:
    """The one that is most often best comes first."""
    yield order_by_min_fill(graph, core)
    for deep in (True, False):
        causal = order_by_sweep(graph, core, causal=True, deep=deep)
        yield reverse_order(causal, core)
        yield causal
    yield order_by_sweep(graph, core, causal=False, deep=False)


def order_by_min_fill(graph: Outline, core: Neighbours) -> list[int]:
    """Always the vertex that adds fewest edges, and among those the smallest table."""
    neighbours = {vertex: set(around) for vertex, around in core.items()}

    def score_vertex(vertex: int) -> tuple[int, int, int]:
        around = neighbours[vertex]
        pairs = len(around) * (len(around) - 1)
        if len(around) > _CHECKED_DEGREE:
            return pairs, 0, vertex
        joined = sum([len(around & neighbours[other]) for other in around])
        return pairs - joined, prod(map(graph.sizes.__getitem__, around)), vertex

    scores = {vertex: score_vertex(vertex) for vertex in neighbours}
    heap = list(scores.values())
    heapify(heap)
    order = []
    while scores:
        entry = heappop(heap)
        vertex = entry[2]
        if scores.get(vertex) is not entry or _is_blocked(
            vertex, around := neighbours[vertex], graph.maximised
        ):
            continue
        if len(around) > MAX_WIDTH:
            break
        order.append(vertex)
        del scores[vertex]
        changed = set()
        for other in around:
            its = neighbours[other]
            its.remove(vertex)
            for new in around - its:
                if new > other:
                    for witness in (its & neighbours[new]) - around:
                        fill, cells, _ = scores[witness]
                        scores[witness] = fill - 2, cells, witness
                        changed.add(witness)
        for other in around:
            neighbours[other] |= around
            neighbours[other].remove(other)
        for other in around:
            scores[other] = score_vertex(other)
        for other in changed | around:
            heappush(heap, scores[other])
    return order + sorted(scores, key=lambda vertex: vertex ^ 1)


def order_by_sweep(graph: Outline, core: Neighbours, causal: bool, deep: bool) -> list[int]:
    """Grows one region, always by the variable that widens its boundary least.

    Grids and time series need this: greedy orders leave them with many holes that meet late. A
    `causal` sweep takes parents before children. Ties go to the newest candidate if `deep`.
    """
    links: dict[int, set[int]] = {vertex & ~1: set() for vertex in sorted(core)}
    for vertex, around in core.items():
        links[vertex & ~1].update([other & ~1 for other in around if other != vertex ^ 1])
    parents: dict[int, set[int]] = {variable: set() for variable in links}
    for scope in graph.scopes if causal else ():
        if scope and (child := scope[-1] & ~1) in links:
            parents[child].update(links[child].intersection(scope))
    unseen = {variable: len(around) for variable, around in links.items()}
    reached: set[int] = set()
    heap: list[tuple[int, int, int]] = []
    order: dict[int, None] = {}
    ready: dict[int, int] = {}  # since when

    def enqueue_variable(variable: int) -> None:
        if variable in reached and variable not in order and not parents[variable]:
            since = ready.setdefault(variable, len(ready))
            heappush(heap, (unseen[variable], -since if deep else since, variable))

    def visit_variable(variable: int) -> None:
        if variable not in reached:
            reached.add(variable)
            for other in links[variable]:
                unseen[other] -= 1
                enqueue_variable(other)

    for seed in links:
        visit_variable(seed)
        enqueue_variable(seed)
        while heap:
            variable = heappop(heap)[2]
            if variable not in order:
                order[variable] = None
                for other in sorted(links[variable]):
                    visit_variable(other)
                for other in sorted(links[variable]):
                    parents[other].discard(variable)
                    enqueue_variable(other)
    return move_accumulators_first([*order, *links], core)


def move_accumulators_first(order: Iterable[int], core: Neighbours) -> list[int]:
    return list(dict.fromkeys(v for vertex in order for v in (vertex | 1, vertex) if v in core))


def reverse_order(order: list[int], core: Neighbours) -> list[int]:
    return move_accumulators_first(reversed(order), core)


def compute_separators(neighbours: Neighbours, order: Iterable[int]) -> Neighbours | None:
    """Each vertex's neighbours when its turn comes, or None if some has more than WIDEST."""
    position = {vertex: index for index, vertex in enumerate(order)}
    later = {
        vertex: {other for other in neighbours[vertex] if position[other] > index}
        for vertex, index in position.items()
    }
    for around in later.values():
        if len(around) > MAX_WIDTH:
            return None
        if around:
            parent = min(around, key=position.__getitem__)
            later[parent] |= around - {parent}
    return later


def _link_cliques(later: Neighbours) -> tuple[dict[int, int], dict[int, int]]:
    """For each vertex's clique: its parent, and the child that contains it, where there is one."""
    position = {vertex: index for index, vertex in enumerate(later)}
    parents = {v: min(around, key=position.__getitem__) for v, around in later.items() if around}
    containers = {p: v for v, p in parents.items() if len(later[v]) == len(later[p]) + 1}
    return parents, containers


def compute_table_size(later: Neighbours, sizes: dict[int, int]) -> int:
    """The total size of the junction tree's tables: of the cliques that lie inside no other."""
    _, containers = _link_cliques(later)
    return sum(
        sizes[vertex] * prod(map(sizes.__getitem__, around))
        for vertex, around in later.items()
        if vertex not in containers
    )


def build_junction_tree(later: Neighbours, sizes: dict[int, int]) -> JunctionTree:
    """In terms of variables, each of which stands for its accumulator too."""
    parents, containers = _link_cliques(later)
    maximal: dict[int, int] = {}  # vertex -> the vertex of the maximal clique that holds its own
    for vertex in later:
        maximal[vertex] = maximal[containers[vertex]] if vertex in containers else vertex
    tops = [vertex for vertex in later if containers.get(parents.get(vertex, -1)) != vertex]
    indices = {maximal[top]: index for index, top in enumerate(tops)}
    cliques = []
    for top in tops:
        dimensions = [maximal[top], *later[maximal[top]]]
        parent = indices[maximal[parents[top]]] if top in parents else None
        variables = sorted({dimension >> 1 for dimension in dimensions})
        cliques.append(Clique(variables, prod(map(sizes.__getitem__, dimensions)), parent))
    order = reversed(dict.fromkeys(vertex >> 1 for vertex in reversed(later)))
    return JunctionTree(list(order), cliques)
