"""Problem to Plan to Circuit. A plan states its price before any table is allocated."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from horn2bn.circuit.circuit import Circuit, CircuitBuilder
from horn2bn.compiler.budget import PRODUCTS_PER_SECOND, Budget, Cost
from horn2bn.compiler.dense.contraction import Contraction
from horn2bn.compiler.evidence_layout import EvidenceLayout
from horn2bn.compiler.method import CompilationContext, CompilationTask, JunctionTree, Method
from horn2bn.compiler.selection import (
    METHODS,
    Selection,
    create_component,
    is_within_budget,
    select_method,
)
from horn2bn.compiler.unfolding import Unfolder
from horn2bn.network.network import Problem
from horn2bn.network.structure import find_independent_components, find_reachable, list_parents
from horn2bn.runtime.deadline import limit_to_share
from horn2bn.runtime.progress import report_progress
lazy from horn2bn.compiler.dense.slicing import Sliced, slice_to_fit

REUSE_RUN_COUNT = 30_000  # how many runs a circuit that is compiled for reuse is planned for
_MAX_SEARCH_WORK, _MAX_SLICING_WORK = 3 * PRODUCTS_PER_SECOND, 6 * PRODUCTS_PER_SECOND


class Plan(NamedTuple):
    evidence_layout: EvidenceLayout
    exact: Sequence[Selection] = ()  # the components of the circuit
    cost: Cost = Cost()  # of those, and of the sliced ones
    sliced: Sequence[tuple[Method[Any], Sliced]] = ()  # exact, but not in the circuit
    over_budget: Sequence[list[int]] = ()  # the nodes of each component that is over the budget
    excess: Cost = Cost()  # what those would add
    estimate: Cost | None = None  # of the costliest of those, whatever the budget

    @property
    def slices(self) -> int:
        return sum(sliced.conditioning.slices for _, sliced in self.sliced)

    def build_junction_trees(self) -> Iterator[tuple[str, JunctionTree]]:
        """For each exact component, with the name of its method."""
        for method, attempt in self.exact:
            yield method.name, method.build_junction_tree(attempt.plan)
        for method, sliced in self.sliced:
            yield method.name, method.build_junction_tree(sliced.contraction)

    def compute_table_size(self) -> int:
        """The total size of the junction tree tables, the usual measure of an order."""
        return sum(c.size for _, tree in self.build_junction_trees() for c in tree.cliques)


def compile_network(problem: Problem, task: CompilationTask, budget: Budget) -> Plan:
    with limit_to_share(task.time_share):
        plan, refused = _plan_components(problem, task, budget)
    return _slice_or_refuse(plan, refused, task, budget)


def _plan_components(
    problem: Problem, task: CompilationTask, budget: Budget
) -> tuple[Plan, list[tuple[list[int], Selection]]]:
    """Plans each component, the smallest first, for as long as the budget lasts."""
    evidence_layout = EvidenceLayout(problem, task.requires_gradient, task.maximises)
    components = sorted(_find_components(evidence_layout), key=len)
    node_count, planned_count = sum(map(len, components)), 0
    context = CompilationContext(task, evidence_layout, Unfolder(evidence_layout.network))
    methods = [create_method(context) for create_method in METHODS]
    exact, refused, cost = [], [], Cost()
    for nodes in components:
        report_progress("Planning", planned_count / node_count)
        planned_count += len(nodes)
        search_work = min(_MAX_SEARCH_WORK, budget.work / 4) * len(nodes) / node_count
        remaining = budget.subtract_cost(cost)
        component = create_component(context.unfolder, nodes)
        selection = select_method(methods, component, remaining, search_work)
        if is_within_budget(selection.attempt, remaining):
            exact.append(selection)
            cost = cost.add_concurrent(selection.attempt.cost)
        else:
            refused.append((nodes, selection))
    return Plan(evidence_layout, exact, cost), refused


def _slice_or_refuse(
    plan: Plan, refused: list[tuple[list[int], Selection]], task: CompilationTask, budget: Budget
) -> Plan:
    """The time that is left goes to the components that lack only memory."""
    cost, excess, all_sliced, over_budget, estimates = plan.cost, Cost(), [], [], []
    node_count = sum(len(nodes) for nodes, _ in refused)
    for nodes, (method, attempt) in refused:
        sliced = None
        if task.allows_slicing and isinstance(attempt.plan, Contraction):
            search_work = min(_MAX_SLICING_WORK, budget.work / 4) * len(nodes) / node_count
            remaining = budget.subtract_cost(cost._replace(memory=0))
            sliced = slice_to_fit(attempt.plan, plan.evidence_layout, remaining, search_work)
        if sliced:
            all_sliced.append((method, sliced))
            cost = cost.add_sequential(sliced.cost)
        else:
            over_budget.append(nodes)
            estimates.append(attempt.estimate)
            excess = excess.add_concurrent(attempt.cost)
    estimate = max(estimates, default=None)
    return Plan(plan.evidence_layout, plan.exact, cost, all_sliced, over_budget, excess, estimate)


def sample_everything(problem: Problem) -> Plan:
    evidence_layout = EvidenceLayout(problem)
    return Plan(evidence_layout, over_budget=_find_components(evidence_layout))


def _find_components(evidence_layout: EvidenceLayout) -> list[list[int]]:
    """The independent parts of what can affect the answers."""
    parents = list_parents(evidence_layout.network)
    # Evidence inside a cycle does not cut it: a true atom must still be founded.
    fixed = evidence_layout.fixed - evidence_layout.network.find_cyclic_nodes()
    return find_independent_components(
        parents, find_reachable(parents, evidence_layout.touched), fixed
    )


def emit_circuit(plan: Plan, builder: CircuitBuilder | None = None) -> Circuit:
    builder = builder or CircuitBuilder()

    def list_plans(method: Method[Any]) -> Iterator[Any]:
        for index, selection in enumerate(plan.exact):
            if selection.method is method:
                report_progress("Compiling", index / len(plan.exact))
                yield selection.attempt.plan

    for method in dict.fromkeys(selection.method for selection in plan.exact):
        method.emit_plans(list_plans(method), builder)
    return builder.build(plan.evidence_layout.parameters, plan.evidence_layout.input_count)
