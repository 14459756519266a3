"""Whole worlds: the most probable one, and random ones."""

from collections.abc import Iterator, Sequence
from math import inf
from typing import Any, NamedTuple

import numpy as np
lazy import polars

from horn2bn.circuit.circuit import CircuitBuilder, Offsets
from horn2bn.circuit.tracing import Tracer
from horn2bn.compiler.method import CompilationTask
from horn2bn.compiler.planner import Plan, compile_network, emit_circuit, sample_everything
from horn2bn.network.network import Problem
from horn2bn.network.structure import find_named_ancestors
from horn2bn.runtime.arrays import Floats, Ints
from horn2bn.runtime.dataframes import require_polars_threads
from horn2bn.runtime.errors import BudgetError, EstimateError, ImpossibleEvidenceError, InputError
from horn2bn.runtime.jit.kernel import hash_integer
from horn2bn.runtime.parallel import Threads
from horn2bn.runtime.progress import report_progress
from horn2bn.tasks.exact import (
    describe_budget_excess,
    diagnose_conflict,
    require_exact,
    scale_for_log_space,
)
from horn2bn.tasks.settings import Settings
lazy from horn2bn.sampling.rows import vetted
lazy from horn2bn.tasks.sampled import SampledParts

WEIGHT = "weight"


class MostProbable(NamedTuple):
    log_probability: float  # of the assignment together with the evidence
    assignment: dict[str, bool | str]


class _Traced:
    """A plan's exact parts, ready to give values to their queried nodes."""

    def __init__(self, plan: Plan) -> None:
        builder = CircuitBuilder()
        circuit = emit_circuit(plan, builder)
        self.tracer = Tracer(circuit, np.array(builder.maximising, np.int64))
        if self.tracer.log_root == -inf:
            raise ImpossibleEvidenceError("the evidence is impossible")
        self._nodes, self._firsts = (
            np.array(list(side), np.int64)
            for side in (plan.evidence_layout.ports, plan.evidence_layout.ports.values())
        )

    def draw(self, stream: int, count: int) -> tuple[Ints, Ints]:
        """Nodes, and a row of values for each."""
        inputs = self.tracer.trace(stream, count)
        ports = self._firsts.searchsorted(inputs[:, 0], side="right") - 1
        return self._nodes[ports], inputs - self._firsts[ports, None]


def find_most_probable(problem: Problem, settings: Settings, marginal: bool) -> MostProbable:
    """Over every named atom that is not observed; or, if `marginal`, over the queried ones."""
    network = problem.network
    if settings.method not in ("auto", "exact"):
        raise InputError("the most probable explanation is only found exactly")
    if marginal:
        nodes = list(dict.fromkeys(node for node, _ in problem.queries))
    else:
        observed = {node for node, weights in problem.evidence if sum(map(bool, weights)) == 1}
        nodes = [node for node in find_named_ancestors(problem) if node not in observed]
    problem = problem._replace(queries=[(node, 0) for node in nodes])
    budget = scale_for_log_space(settings.budget)
    with diagnose_conflict(problem, settings.budget):
        plan = compile_network(problem, CompilationTask(maximises=True), budget)
        if plan.over_budget:
            raise BudgetError(
                f"{describe_budget_excess(plan, budget)}. Every hidden cause must be summed "
                "out before any "
                "atom is maximised; ask for other atoms with -q, or raise --memory or --time"
            )
        traced = _Traced(plan)
    found, values = traced.draw(0, 1)
    value_of = dict(zip(found.tolist(), values[:, 0].tolist(), strict=True))
    assignment = {
        network.names[node]: (network.states[node] or (False, True))[value_of[node]]
        for node in nodes
    }
    return MostProbable(traced.tracer.log_root + plan.evidence_layout.log_constant, assignment)


def draw_worlds(problem: Problem, total: int, settings: Settings) -> Iterator[dict[str, Any]]:
    """Batches with a column for each named atom, and one of weights unless the draws are exact."""
    network, nodes = problem.network, find_named_ancestors(problem)
    problem = problem._replace(queries=[(node, 0) for node in nodes])
    budget = scale_for_log_space(settings.budget)
    with diagnose_conflict(problem, settings.budget):
        # With no evidence, drawing parents first is exact, and needs no circuit.
        by_circuit = problem.evidence and settings.method in ("auto", "exact")
        plan = (
            compile_network(problem, CompilationTask(), budget)
            if by_circuit
            else sample_everything(problem)
        )
        if by_circuit and settings.method == "exact":
            require_exact(plan, budget)
        traced = _Traced(plan)
        sampled = _Sampled(problem, plan, settings, total) if plan.over_budget else None
    names = [network.names[node] for node in nodes]
    if sampled and sampled.is_weighted and WEIGHT in names:
        raise InputError(f"the atom {WEIGHT} has the name of the column of weights; rename it")
    row_of = np.zeros(network.node_count, np.int64)
    row_of[nodes] = np.arange(len(nodes))
    batch = min(traced.tracer.batch, max(16, 4_000_000 // (len(nodes) + 1)))

    def draw_batch(first: int) -> dict[str, Any]:
        report_progress("Sampling", first / (total or 1))
        size = min(batch, total - first)
        values = np.zeros((len(nodes), size), np.int32)
        found, some = traced.draw(hash_integer(settings.seed) ^ first, size or 1)
        values[row_of[found]] = some[:, :size]
        weights = {} if sampled is None else sampled.fill(values, row_of)
        columns = (
            _convert_to_column(row, network.states[n]) for n, row in zip(nodes, values, strict=True)
        )
        return dict(zip(names, columns, strict=True)) | weights

    return map(draw_batch, range(0, total or 1, batch))


def _convert_to_column(values: Offsets, states: Sequence[str] | None) -> Any:
    if states is None:
        return values > 0
    require_polars_threads()
    return polars.Series(states).gather(values)


class _Sampled:
    """The parts that have no circuit. Weights have a mean near 1."""

    def __init__(self, problem: Problem, plan: Plan, settings: Settings, total: int) -> None:
        parts, asked = SampledParts(problem, plan, settings), plan.evidence_layout.queried
        method = "rows" if settings.method in ("auto", "exact", "sample") else settings.method
        self._parts = []
        self.is_weighted = False
        efficiency = 1.0
        for part, goal, streams in parts.iterate_components():
            nodes = [node for node in part if node in asked]
            samplers = parts.create_samplers(part, nodes, goal, streams, method)
            sampler, pilot = vetted(samplers, total, goal, streams, Threads(settings.threads))
            self._parts.append((sampler, nodes, streams, pilot.log_evidence))
            self.is_weighted |= not plan.evidence_layout.allowed.keys().isdisjoint(part)
            efficiency *= pilot.efficiency
        if efficiency < 1e-3:
            raise EstimateError(
                f"{total:,} weighted worlds would be worth {total * efficiency:.2g}"
            )

    def fill(self, values: Offsets, row_of: Ints) -> dict[str, Floats]:
        size = values.shape[1]
        log_weights = np.zeros(size)
        for sampler, nodes, streams, log_evidence in self._parts:
            for first in range(0, size, sampler.batch):
                end = min(first + sampler.batch, size)
                worlds = sampler.draw(next(streams), end - first)
                values[row_of[nodes], first:end] = worlds.values[sampler.asked]
                log_weights[first:end] += worlds.log_weights - log_evidence
        return {WEIGHT: np.exp(log_weights)} if self.is_weighted else {}
