"""The derivatives of P(query, evidence) and P(not query, evidence), from one circuit."""

from collections.abc import Iterator, Mapping
from math import exp, inf, log
from typing import NamedTuple

import numpy as np

from horn2bn.compiler.budget import Budget
from horn2bn.compiler.method import CompilationTask
from horn2bn.compiler.planner import Plan, compile_network
from horn2bn.network.gates import FIRST_PARAMETER
from horn2bn.network.network import EvidenceFactor, Problem
from horn2bn.runtime.arrays import Floats
from horn2bn.runtime.errors import ImpossibleEvidenceError
from horn2bn.tasks.exact import make_evaluator, require_exact, scale_for_log_space
from horn2bn.tasks.instrumentation import Instrumented, instrument_problem

# The weight of the query's other value. Not 0, or a finding that rules the query out would leave
# nothing to scale the derivatives by.
_RESIDUAL_WEIGHT = 1e-305
_CYCLE_WITNESS_SHARE = 1 / 8  # of the budget, for the attempt to list every cause on a cycle


class Derivatives(NamedTuple):
    """Entries are by parameter of `instrumented.problem`, and then by indicator."""

    instrumented: Instrumented
    likelihoods: dict[int, Floats]  # by node, of the findings that can be left out
    indicator_offsets: dict[int, int]  # node -> the entry of its first value
    log_true: Floats  # log(dP(query, evidence) / P(evidence))
    log_false: Floats  # the same for the query's negation
    posterior: float
    complement: float  # 1 - posterior, without cancellation
    prior: float | None  # None if some findings are part of the circuit
    fixed_finding_count: int


def is_observation(problem: Problem, finding: EvidenceFactor) -> bool:
    """Not a Markov factor, nor an intervention."""
    return bool(problem.network.names[finding.node]) and finding.node not in problem.intervened


def compute_share(log_weight: float, log_other_weight: float) -> float:
    return exp(log_weight - np.logaddexp(log_weight, log_other_weight))


def compute_derivatives(problem: Problem, heads: Mapping[int, int], budget: Budget) -> Derivatives:
    """`heads` ranks the nodes whose clause instances are of interest."""
    instrumented, likelihoods, plan = _plan_within_budget(
        problem, heads, scale_for_log_space(budget, 3)
    )
    opened, evidence_layout = instrumented.problem, plan.evidence_layout
    first_input = len(evidence_layout.parameters)
    outputs = FIRST_PARAMETER + np.arange(first_input + evidence_layout.input_count)
    evaluator = make_evaluator(opened, plan, outputs)
    inputs = np.ones(evidence_layout.input_count)
    for node, weights in likelihoods.items():
        inputs[evidence_layout.ports[node] :][: len(weights)] = weights
    event = evidence_layout.ports[opened.queries[0][0]]
    passes = []
    for event_weights in ((_RESIDUAL_WEIGHT, 1), (1, _RESIDUAL_WEIGHT)):
        inputs[event : event + 2] = event_weights
        log_total, log_derivatives, _ = evaluator.run_in_logarithms(inputs)
        passes.append(np.append(log_total + log_derivatives, log_total))
    log_true, log_false = _remove_residual(*passes), _remove_residual(*passes[::-1])
    log_evidence = np.logaddexp(log_true[-1], log_false[-1])
    if log_evidence == -inf:
        raise ImpossibleEvidenceError("the evidence is impossible")
    fixed_count = sum(is_observation(opened, finding) for finding in opened.evidence)
    prior = None
    if not fixed_count:
        prior = min(1.0, exp(evaluator.run_in_logarithms()[1][first_input + event + 1]))
    return Derivatives(
        instrumented,
        likelihoods,
        {node: first_input + offset for node, offset in evidence_layout.ports.items()},
        log_true[:-1] - log_evidence,
        log_false[:-1] - log_evidence,
        compute_share(log_true[-1], log_false[-1]),
        compute_share(log_false[-1], log_true[-1]),
        prior,
        fixed_count,
    )


def _remove_residual(logarithms: Floats, other_logarithms: Floats) -> Floats:
    """An entry that `_RESIDUAL_WEIGHT` of the other pass accounts for is exactly zero."""
    return np.where(logarithms > other_logarithms + log(1000 * _RESIDUAL_WEIGHT), logarithms, -inf)


def _plan_within_budget(
    problem: Problem, heads: Mapping[int, int], budget: Budget
) -> tuple[Instrumented, dict[int, Floats], Plan]:
    for instrumented, varied, attempt_budget in _list_attempts(problem, heads, budget):
        likelihoods: dict[int, Floats] = {}
        for node, weights in varied:
            likelihoods[node] = likelihoods.get(node, 1) * np.divide(weights, max(weights) or 1)
        varied_set = set(varied)
        opened = instrumented.problem._replace(
            evidence=[finding for finding in problem.evidence if finding not in varied_set],
            observable=[instrumented.problem.queries[0][0], *likelihoods],
        )
        plan = compile_network(opened, CompilationTask(requires_gradient=True), attempt_budget)
        if not plan.over_budget:
            break
    return instrumented._replace(problem=opened), likelihoods, require_exact(plan, budget)


def _list_attempts(
    problem: Problem, heads: Mapping[int, int], budget: Budget
) -> Iterator[tuple[Instrumented, list[EvidenceFactor], Budget]]:
    """From the most informative to the cheapest, each with the findings that it can leave out.

    A witness makes its atoms outputs of their cycle, which multiplies the states. A finding that
    can be left out no longer simplifies the network, and those on a first value simplify most.
    """
    findings = [finding for finding in problem.evidence if is_observation(problem, finding)]
    instrumented = instrument_problem(problem, heads, heads)
    if has_cycles := len(problem.network.cycles) > 0:
        yield instrumented, findings, budget._replace(seconds=budget.seconds * _CYCLE_WITNESS_SHARE)
        instrumented = instrument_problem(problem, heads, [problem.queries[0][0]])
    subsets: list[list[EvidenceFactor]] = [findings, [f for f in findings if not f.weights[0]], []]
    for varied in {len(subset): subset for subset in subsets}.values():
        yield instrumented, varied, budget
    if has_cycles:
        yield instrument_problem(problem, heads, ()), [], budget
