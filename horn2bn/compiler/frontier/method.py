"""The frontier sweep as a compilation method."""

from collections.abc import Iterable, Iterator
from math import inf

from horn2bn.circuit.circuit import CircuitBuilder
from horn2bn.compiler.budget import Budget, Cost
from horn2bn.compiler.method import Attempt, Clique, CompilationContext, Component, JunctionTree
lazy from horn2bn.compiler.frontier.assembler import Assembler
lazy from horn2bn.compiler.frontier.scheduler import schedule_sweep
lazy from horn2bn.compiler.frontier.sweep import Sweep, run_sweep

_MAX_DERIVED_OUTPUT_COUNT = 4
_BUDGET_SHARES = 1 / 64, 1 / 8, 1


class FrontierMethod:
    name = "frontier sweep"

    def __init__(self, context: CompilationContext) -> None:
        self._evidence_layout = context.evidence_layout

    def rank_component(self, component: Component) -> int | None:
        return (
            None if self._evidence_layout.maximised else 1
        )  # It cannot put all sums before all maxima.

    def plan_component(
        self, component: Component, budget: Budget, search_work: float
    ) -> Attempt[Sweep]:
        estimate = None
        for assembler, share in self._list_attempts(component):
            estimate = estimate or Cost(inf, inf, max(len(s.frontier) for s in assembler.steps))
            sweep, cost = run_sweep(
                assembler, Budget(budget.memory * share, budget.seconds * share)
            )
            if sweep:
                break
        return Attempt(sweep, cost, estimate or cost)

    def _list_attempts(self, component: Component) -> Iterator[tuple[Assembler, float]]:
        """Which of two schedules has fewer states cannot be told, so both get growing budgets."""
        gates, cycles = component
        cycle_of = {atom: name for name, cycle in cycles.items() for atom in cycle}
        first = schedule_sweep(gates, cycle_of, self._evidence_layout, _MAX_DERIVED_OUTPUT_COUNT)
        if first.guessed:
            yield first.assembler, _BUDGET_SHARES[0]
            second = schedule_sweep(
                gates, cycle_of, self._evidence_layout, 4 * _MAX_DERIVED_OUTPUT_COUNT
            )
            if second.guessed != first.guessed:
                yield second.assembler, _BUDGET_SHARES[0]
                for share in _BUDGET_SHARES[1:]:
                    yield first.assembler, share
                    yield second.assembler, share
                return
        yield first.assembler, 1

    def emit_plans(self, plans: Iterable[Sweep], builder: CircuitBuilder) -> None:
        for sweep in plans:
            sweep.emit(builder)

    def build_junction_tree(self, plan: Sweep) -> JunctionTree:
        """A path, whose tables list only the states that occur."""
        last = len(plan.steps) - 1
        cliques = [
            Clique(frontier, size, index + 1 if index < last else None)
            for index, (frontier, (_, _, size)) in enumerate(
                zip(plan.frontiers, plan.steps, strict=True)
            )
        ]
        last_uses = {v: index for index, frontier in enumerate(plan.frontiers) for v in frontier}
        return JunctionTree(sorted(last_uses, key=last_uses.__getitem__), cliques)
