"""Looking for a cheap contraction, for about as long as the best one so far would run."""

from horn2bn.compiler.budget import TOO_WIDE, Budget, Cost
from horn2bn.compiler.dense.annealing import WORK_PER_MOVE, anneal_order
from horn2bn.compiler.dense.contraction import Contraction, contract_graph
from horn2bn.compiler.dense.factors import FactorGraph
from horn2bn.compiler.dense.ordering import (
    Neighbours,
    build_interaction_graph,
    compute_separators,
    compute_table_size,
    eliminate_simplicial_vertices,
    generate_greedy_orders,
)
from horn2bn.compiler.method import Attempt
from horn2bn.runtime.progress import report_progress

WORK_PER_FACTOR = 25_000  # to make and price one order, in products
_MERGING = 30  # So much more work than table goes into merging accumulators.
_HOPELESS = 2.0**16  # Annealing does not close such a gap to the budget.
_INITIAL_MOVE_COUNT, _MAX_MOVE_COUNT = 500, 50_000  # a vertex, in one cooling


def search_orders(
    graph: FactorGraph, budget: Budget, runs: float, most: float
) -> Attempt[Contraction]:
    """The best contraction for a circuit that will run `runs` times, found with at most the work
    `most`; none if every order tried was too wide. The estimate is of the best greedy order."""
    outline = graph.create_outline()
    core = build_interaction_graph(outline)
    prefix = eliminate_simplicial_vertices(core, graph.maximised)
    if not core:
        contraction = contract_graph(graph, prefix)
        return _create_attempt(contraction, contraction.cost)

    best: Contraction | None = None
    smallest: tuple[int, Neighbours] | None = None
    costs = [TOO_WIDE]
    pricing = WORK_PER_FACTOR * len(graph.factors)

    def evaluate_order(order: list[int]) -> None:
        nonlocal best, smallest
        later = compute_separators(core, order)
        if later is None:
            return
        size = compute_table_size(later, graph.sizes)
        if smallest is None or size < 4 * smallest[0]:
            candidates = [contract_graph(graph, prefix + order)]
            if candidates[0].cost.work > max(_MERGING * size, pricing) and not graph.maximised:
                candidates.append(contract_graph(graph, prefix + order, chained=True))
            costs.extend(candidate.cost for candidate in candidates)
            best = min([best, *candidates] if best else candidates, key=rank_contraction)
        if smallest is None or size <= smallest[0]:
            smallest = size, later

    def rank_contraction(contraction: Contraction) -> tuple[float, float]:
        return max(budget.compute_load(contraction.cost), 1), contraction.cost.work

    def get_search_allowance() -> float:
        if best is None or budget.compute_load(best.cost) > 1:
            return most
        return min(most, best.cost.work * runs / 3)

    spent = 0.0
    for order in generate_greedy_orders(outline, core):
        evaluate_order(sorted(order, key=graph.maximised.__contains__))
        spent += pricing
        if (
            spent + pricing > get_search_allowance()
            and best
            and budget.compute_load(best.cost) <= 1
        ):
            return _create_attempt(best, min(costs))

    estimate = min(costs)
    moves = _INITIAL_MOVE_COUNT * len(core)
    while best and smallest and budget.compute_load(best.cost) < _HOPELESS:
        spent += pricing + moves * WORK_PER_MOVE
        if spent > get_search_allowance():
            break
        report_progress("Planning", spent / get_search_allowance())
        evaluate_order(anneal_order(graph, core, smallest[1], moves, seed=int(spent)))
        moves = min(moves * 5 // 4, _MAX_MOVE_COUNT * len(core))
    return _create_attempt(best, estimate)


def _create_attempt(contraction: Contraction | None, estimate: Cost) -> Attempt[Contraction]:
    cost = contraction.cost if contraction else TOO_WIDE
    return Attempt(contraction, cost, estimate, cost.work)
