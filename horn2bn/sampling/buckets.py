"""Variable elimination with tables of a limited size (mini-buckets, Dechter and Rish 2003).

Where the tables that hold a node would make too large a product, they go into several buckets, and
each is rid of the node on its own. Here a node is known by its *turn* in the elimination order.
"""

from dataclasses import dataclass, field
from math import inf, prod
from typing import NamedTuple

from horn2bn.compiler.dense.ordering import (
    Outline,
    build_interaction_graph,
    compute_separators,
    compute_table_size,
    eliminate_simplicial_vertices,
    generate_greedy_orders,
)
from horn2bn.runtime.progress import report_progress
from horn2bn.sampling.goal import Goal
from horn2bn.sampling.potentials import Potential, Potentials

_SECONDS_A_VERTEX = 3e-4  # to order it, and then to lay out its buckets
_CANDIDATES = 16  # A table is tried against so many buckets, or a hub would take quadratic time.


@dataclass(eq=False)
class Bucket:
    scope: frozenset[int]
    potentials: list[Potential] = field(default_factory=list)
    senders: list[Bucket] = field(default_factory=list)  # those whose results it takes in


class Layout(NamedTuple):
    order: list[int]  # the node of each turn
    sizes: list[int]
    turns: list[list[Bucket]]
    cells: int
    splits: int  # buckets beyond one a turn; with none, the elimination is exact


def elimination_order(potentials: Potentials, small_enough: int, goal: Goal) -> list[int] | None:
    """The greedy order with the smallest exact tables, if there is time to look for one."""
    sizes = {2 * node: len(domain) for node, domain in enumerate(potentials.domains)}
    outline = Outline([tuple(2 * n for n in scope) for scope, _ in potentials.bearing], sizes)
    core = build_interaction_graph(outline)
    prefix, tried = eliminate_simplicial_vertices(core, outline.maximised), []
    if goal.is_late(_SECONDS_A_VERTEX * len(core)):
        return None
    for order in generate_greedy_orders(outline, core):
        report_progress("Planning a proposal")
        later = compute_separators(core, order)
        tried.append((inf if later is None else compute_table_size(later, sizes), order))
        if not small_enough < min(tried)[0] < inf or goal.is_late():
            break
    return [vertex // 2 for vertex in prefix + min(tried)[1]]


def lay_out(potentials: Potentials, order: list[int], cells: int, splits: float) -> Layout | None:
    """With buckets as large as that many cells in all allow, unless that takes more splits."""
    if sum(logs.size for _, logs in potentials.bearing) > cells:
        return None
    cap = cells
    while cap > 1 and (layout := _with_cap(potentials, order, cap, splits)):
        if layout.cells <= cells:
            return layout
        cap = min(cap // 2, cap * cells // layout.cells)
    return None


def _with_cap(potentials: Potentials, order: list[int], cap: int, most: float) -> Layout | None:
    turn_of = {node: turn for turn, node in enumerate(order)}
    sizes = [len(potentials.domains[node]) for node in order]
    waiting: list[list[Bucket]] = [[] for _ in order]
    for potential in potentials.bearing:
        if scope := frozenset(map(turn_of.__getitem__, potential.scope)):
            waiting[min(scope)].append(Bucket(scope, [potential]))

    def cells(scope: frozenset[int]) -> int:
        return prod(map(sizes.__getitem__, scope))

    turns, total, splits = [], 0, 0
    for turn, pieces in enumerate(waiting):
        report_progress("Planning a proposal")
        buckets: list[Bucket] = []
        for piece in sorted(pieces, key=lambda piece: -len(piece.scope)):
            fits = [
                bucket
                for bucket in buckets[-_CANDIDATES:]
                if piece.scope <= bucket.scope or cells(bucket.scope | piece.scope) <= cap
            ]
            if not fits:
                buckets.append(piece)
                continue
            nearest = max(fits, key=lambda bucket: len(bucket.scope & piece.scope))
            nearest.scope |= piece.scope
            nearest.potentials += piece.potentials
            nearest.senders += piece.senders
        for bucket in buckets:
            total += cells(bucket.scope)
            if rest := bucket.scope - {turn}:
                waiting[min(rest)].append(Bucket(rest, senders=[bucket]))
        turns.append(buckets)
        splits += len(buckets) - 1
        if splits > most:
            return None
    return Layout(order, sizes, turns, total, splits)
