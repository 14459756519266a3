"""The order in which a sweep meets the atoms of cycles: a path decomposition, by beam search."""

from heapq import nsmallest

_GROWTH = 4.0  # about how many times more states one more atom on the frontier brings
_EFFORT, _MAX_BEAM_WIDTH = 4_000, 200


def order_vertices(neighbours: dict[int, set[int]]) -> list[int]:
    """An order in which few of the vertices met so far have neighbours still to come."""
    order: dict[int, None] = {}
    for seed in neighbours:
        if seed not in order:
            component = _order_breadth_first(neighbours, _order_breadth_first(neighbours, seed)[-1])
            beam = min(_MAX_BEAM_WIDTH, _EFFORT // len(component), 2 ** min(len(component) // 3, 8))
            order |= dict.fromkeys(
                _search_layout(neighbours, component, beam) if beam > 1 else component
            )
    return list(order)


def _order_breadth_first(neighbours: dict[int, set[int]], start: int) -> list[int]:
    order, seen = [start], {start}
    for vertex in order:
        new = sorted(neighbours[vertex] - seen, key=lambda other: (len(neighbours[other]), other))
        seen.update(new)
        order += new
    return order


def _search_layout(neighbours: dict[int, set[int]], vertices: list[int], beam: int) -> list[int]:
    position = {vertex: index for index, vertex in enumerate(vertices)}
    around = [[position[other] for other in neighbours[vertex]] for vertex in vertices]
    masks = [sum(1 << other for other in others) for others in around]
    # The set of vertices met -> (cost so far, its frontier, the order).
    Partial = tuple[float, tuple[int, ...], tuple[int, ...]]
    partials: dict[int, Partial] = {0: (0.0, (), ())}
    for _ in vertices:
        longer: dict[int, Partial] = {}
        for met, (cost, frontier, order) in partials.items():
            near = {other for vertex in frontier for other in around[vertex]}
            for vertex in near or reversed(range(len(vertices))):
                if met >> vertex & 1:
                    continue
                now = met | 1 << vertex
                left = tuple([other for other in (*frontier, vertex) if masks[other] & ~now])
                total = (
                    cost + _GROWTH ** min(len(frontier), 400) * (masks[vertex] & met).bit_count()
                )
                if now not in longer or total < longer[now][0]:
                    longer[now] = total, left, (*order, vertex)
        # A wide frontier is paid for over the next few vertices, whichever they are.
        partials = dict(
            nsmallest(
                beam, longer.items(), key=lambda p: p[1][0] + 6 * _GROWTH ** min(len(p[1][1]), 400)
            )
        )
    return [vertices[index] for index in next(iter(partials.values()))[2]]
