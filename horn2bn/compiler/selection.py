"""Choosing a compilation method for one component."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from horn2bn.compiler.budget import PRODUCTS_PER_SECOND, TOO_WIDE, Budget
from horn2bn.compiler.dense.method import DenseMethod
from horn2bn.compiler.frontier.method import FrontierMethod
from horn2bn.compiler.method import Attempt, Component, Method
from horn2bn.compiler.unfolding import Unfolder
from horn2bn.network.gates import Gate

METHODS: Sequence[type[Method[Any]]] = (DenseMethod, FrontierMethod)

_CHEAP_WORK = 0.3 * PRODUCTS_PER_SECOND  # Below this, no other method could repay trying it.
_RIVAL_SHARE = 1 / 3  # of the best plan's work, as the budget of the remaining methods


class Selection(NamedTuple):
    method: Method[Any]
    attempt: Attempt[Any]


def create_component(unfolder: Unfolder, nodes: list[int]) -> Component | None:
    """None if its nonlinear cycles are too large to unfold."""
    gates, cycles = unfolder.select_gates(nodes)
    linear = {name: cycle for name, cycle in cycles.items() if _is_linear(cycle)}
    nonlinear = {name: cycle for name, cycle in cycles.items() if name not in linear}
    unfolded = unfolder.unfold_cycles(gates, nonlinear)
    return None if unfolded is None else Component(unfolded, linear)


def select_method(
    methods: Sequence[Method[Any]], component: Component | None, budget: Budget, search_work: float
) -> Selection:
    """The cheapest plan within `budget`; else one that lacks only memory; else the first try."""
    ranks = {
        method: rank
        for method in methods
        if component is not None and (rank := method.rank_component(component)) is not None
    }
    if component is None or not ranks:
        return Selection(methods[0], Attempt(None, TOO_WIDE, TOO_WIDE))
    best, failures = None, []
    for method in sorted(ranks, key=ranks.__getitem__):
        attempt = method.plan_component(component, budget, search_work)
        if not is_within_budget(attempt, budget):
            failures.append(Selection(method, attempt))
            continue
        best = Selection(method, attempt)
        if attempt.pending_work < _CHEAP_WORK:
            break
        budget = budget._replace(seconds=_RIVAL_SHARE * attempt.cost.work / PRODUCTS_PER_SECOND)
    if best:
        return best
    sliceable = (f for f in failures if f.attempt.plan and f.attempt.cost.work <= budget.work)
    method, attempt = next(sliceable, failures[0])
    return Selection(method, attempt._replace(estimate=failures[0].attempt.estimate))


def is_within_budget(attempt: Attempt[Any], budget: Budget) -> bool:
    return attempt.plan is not None and budget.compute_load(attempt.cost) <= 1


def _is_linear(cycle: dict[int, Gate]) -> bool:
    return all(
        sum(tested in cycle for tested, _ in tests) <= 1
        for gate in cycle.values()
        for tests, _, _ in gate.causes
    )
