"""Elimination orders that cut the graph into a few regions (nested dissection, George 1973).

They cost more than a sweep, but their large tables are few, and all lie on the cuts. So
conditioning on a few variables of the cuts shrinks every one of them.
"""

from collections.abc import Iterable
from itertools import combinations

from horn2bn.compiler.budget import MAX_WIDTH
from horn2bn.compiler.dense.ordering import Neighbours, move_accumulators_first

_LANDMARKS = 4
_END_SHARE = 0.4  # of a region's vertices, at each end, that its cut must avoid

_State = tuple[int, bool]  # a vertex, and whether a path is leaving it rather than entering


def dissect_graph(core: Neighbours, depth: int) -> list[int]:
    """The regions, each from its far side towards the cuts; then the cuts, the first one last."""
    regions, cuts = _find_connected_components(core, set(core)), list[int]()
    for _ in range(depth):
        smaller = []
        for region in regions:
            cut = _bisect_graph({vertex: core[vertex] & region for vertex in sorted(region)})
            cuts = cut + cuts
            smaller += _find_connected_components(core, region.difference(cut))
        regions = smaller
    return move_accumulators_first([*_order_towards_cuts(core, cuts), *cuts, *core], core)


def _order_towards_cuts(core: Neighbours, cuts: list[int]) -> list[int]:
    return list(_compute_distances(core, cuts))[len(cuts) :][::-1]


def _compute_distances(graph: Neighbours, sources: Iterable[int]) -> dict[int, int]:
    """The nearest first."""
    distances = dict.fromkeys(sources, 0)
    queue = list(distances)
    for vertex in queue:
        for other in sorted(graph[vertex]):
            if other not in distances:
                distances[other] = distances[vertex] + 1
                queue.append(other)
    return distances


def _find_connected_components(core: Neighbours, vertices: set[int]) -> list[set[int]]:
    graph = {vertex: core[vertex] & vertices for vertex in vertices}
    pieces: list[set[int]] = []
    seen: set[int] = set()
    for vertex in sorted(vertices):
        if vertex not in seen:
            pieces.append(set(_compute_distances(graph, [vertex])))
            seen |= pieces[-1]
    return pieces


def _bisect_graph(graph: Neighbours) -> list[int]:
    """The smallest cut found between two ends of a connected graph, or none.

    The ends lie along an axis drawn by distances from landmarks that are far apart.
    """
    landmarks = [list(_compute_distances(graph, [min(graph)]))[-1]]
    while len(landmarks) < _LANDMARKS:
        landmarks.append(list(_compute_distances(graph, landmarks))[-1])
    maps = [_compute_distances(graph, [landmark]) for landmark in landmarks]
    axes = [{v: a[v] - b[v] for v in graph} for a, b in combinations(maps, 2)]
    axes += [
        {v: a[v] + sign * b[v] for v in graph} for a, b in combinations(axes, 2) for sign in (1, -1)
    ]
    best: list[int] = []
    end = int(_END_SHARE * len(graph))
    for axis in axes if end else ():
        line = sorted(graph, key=axis.__getitem__)
        best = (
            _find_minimum_cut(graph, line[:end], set(line[-end:]), len(best) or MAX_WIDTH) or best
        )
    return best


def _find_minimum_cut(
    graph: Neighbours, sources: list[int], sinks: set[int], limit: int
) -> list[int]:
    """Fewer than `limit` variables that part the sources from the sinks, by augmenting paths.

    An accumulator cannot be conditioned on, so it carries any number of paths.
    """
    flows: dict[_State, dict[_State, int]] = {}  # into each state, from others
    for _ in range(limit):
        came: dict[_State, _State | None] = {(vertex, False): None for vertex in sources}
        queue = list(came)
        for state in queue:
            vertex, leaving = state
            if leaving and vertex in sinks:
                break
            onward = [earlier for earlier, flow in flows.get(state, {}).items() if flow]
            if leaving:
                onward += [(other, False) for other in graph[vertex]]
            elif vertex & 1 or not flows.get((vertex, True), {}).get(state):
                onward.append((vertex, True))
            for following in onward:
                if following not in came:
                    came[following] = state
                    queue.append(following)
        else:
            return sorted(vertex for vertex, _ in came if (vertex, True) not in came)
        while earlier := came[state]:
            if flows.get(earlier, {}).get(state):
                flows[earlier][state] -= 1
            else:
                into = flows.setdefault(state, {})
                into[earlier] = into.get(earlier, 0) + 1
            state = earlier
    return []
