"""Variable elimination as a compilation method."""

from collections.abc import Iterable

from horn2bn.circuit.circuit import CircuitBuilder
from horn2bn.compiler.budget import PRODUCTS_PER_SECOND, TOO_WIDE, Budget
from horn2bn.compiler.dense.choices import split_wide_choices
from horn2bn.compiler.dense.contraction import Contraction
from horn2bn.compiler.dense.emission import Emitter
from horn2bn.compiler.dense.factors import Factoriser
from horn2bn.compiler.dense.order_search import search_orders
from horn2bn.compiler.dense.ordering import (
    build_interaction_graph,
    build_junction_tree,
    compute_separators,
)
from horn2bn.compiler.method import Attempt, CompilationContext, Component, JunctionTree

_MAX_SMALL_CYCLE_SIZE = 3  # atoms


class DenseMethod:
    name = "variable elimination"

    def __init__(self, context: CompilationContext) -> None:
        self._context = context
        self._factoriser = Factoriser(context.evidence_layout, context.unfolder.fresh)

    def rank_component(self, component: Component) -> int:
        """Unfolding a cycle multiplies the width by its number of rounds."""
        has_large_cycle = any(len(c) > _MAX_SMALL_CYCLE_SIZE for c in component.cycles.values())
        return 2 if has_large_cycle else 0

    def plan_component(
        self, component: Component, budget: Budget, search_work: float
    ) -> Attempt[Contraction]:
        task, evidence_layout, unfolder = self._context
        gates = unfolder.unfold_cycles(*component)
        if gates is None:
            return Attempt(None, TOO_WIDE, TOO_WIDE)
        # A split choice is cheaper unless the rest of the component ties its blocks together.
        if split := split_wide_choices(gates, evidence_layout, unfolder.fresh):
            seconds = min(budget.work, split.unsplit_work) / PRODUCTS_PER_SECOND
            limit = budget._replace(seconds=seconds)
            graph = self._factoriser.factorise(split.gates, split.variables)
            attempt = search_orders(graph, limit, task.run_count, min(search_work, limit.work))
            if attempt.plan and attempt.cost.work < split.unsplit_work:
                return attempt
        return search_orders(self._factoriser.factorise(gates), budget, task.run_count, search_work)

    def emit_plans(self, plans: Iterable[Contraction], builder: CircuitBuilder) -> None:
        emitter = Emitter(builder)
        for contraction in plans:
            emitter.emit(contraction)
        emitter.fill_entries()

    def build_junction_tree(self, plan: Contraction) -> JunctionTree:
        later = compute_separators(build_interaction_graph(plan.graph.create_outline()), plan.order)
        return build_junction_tree(later or {}, plan.graph.sizes)
