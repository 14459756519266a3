"""What `check` tells: how large a problem is, and how it would be answered."""

from collections.abc import Sequence
from typing import NamedTuple

from horn2bn.network.network import Problem
from horn2bn.tasks.exact import diagnose_conflict
from horn2bn.tasks.marginals import describe_plan, plan_marginals
from horn2bn.tasks.settings import Settings


class Report(NamedTuple):
    nodes: int
    causes: int
    cycles: int
    queries: int
    evidence: int
    width: int  # variables in the widest table
    table_size: int  # in all the junction tree tables of the exact parts
    products: float
    memory: float  # bytes
    slices: int  # of the parts that fit the memory only in slices
    method: str
    reason: str
    warnings: Sequence[str]


def make_report(problem: Problem, settings: Settings, runs: float) -> Report:
    with diagnose_conflict(problem, settings.budget):
        plan = plan_marginals(problem, settings, runs)
    network, cost = problem.network, plan.cost.add_concurrent(plan.excess)
    return Report(
        network.node_count,
        len(network.cause_row),
        len(network.cycles),
        len(problem.queries),
        len(problem.evidence),
        cost.width,
        plan.compute_table_size(),
        round(cost.work),
        round(cost.memory),
        plan.slices,
        "exact" if not plan.over_budget else "none" if settings.method == "exact" else "sample",
        describe_plan(plan, settings),
        problem.warnings,
    )
