"""Running a plan's exact parts, and saying what is wrong with impossible evidence."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from math import inf

import numpy as np

from horn2bn.circuit.evaluator import Evaluator
from horn2bn.compiler.budget import Budget
from horn2bn.compiler.method import CompilationTask
from horn2bn.compiler.planner import Plan, compile_network, emit_circuit
from horn2bn.formats.literals import format_evidence
from horn2bn.network.network import EvidenceFactor, Network, Problem
from horn2bn.runtime.arrays import Floats, Ints
from horn2bn.runtime.errors import BudgetError, ImpossibleEvidenceError
from horn2bn.runtime.parallel import Threads, Workers
lazy from horn2bn.tasks.slices import sum_slices

NO_ROWS = np.zeros((0, 1), np.int32)  # one row, with nothing observed
_MAX_CONFLICT_SIZE = 12


def make_evaluator(problem: Problem, plan: Plan, outputs: Ints | None = None) -> Evaluator:
    """Its columns are the observable nodes. Its outputs are by default the queries' posteriors."""
    circuit, ports = emit_circuit(plan), plan.evidence_layout.ports
    sizes = problem.network.sizes
    columns = np.array([(ports[node], sizes[node]) for node in problem.observable], np.int64)
    if outputs is None:
        outputs = circuit.first_input + _get_queried_inputs(problem, plan)
    return Evaluator(circuit, outputs, columns.reshape(-1, 2))


def _get_queried_inputs(problem: Problem, plan: Plan) -> Ints:
    return np.array(
        [plan.evidence_layout.ports[node] + value for node, value in problem.queries], np.int64
    )


def run_once(problem: Problem, plan: Plan, workers: Workers) -> tuple[float, Floats]:
    """The log evidence of the exact parts, and the posteriors of the queries in them."""
    log_evidence, counts = make_evaluator(problem, plan).evaluate(NO_ROWS)
    posteriors = counts[:, 0]
    for _, part in plan.sliced:
        if log_evidence > -inf:
            outputs = part.circuit.first_input + _get_queried_inputs(problem, plan)
            its_evidence, its_posteriors = sum_slices(part, outputs, workers)
            log_evidence, posteriors = log_evidence + its_evidence, posteriors + its_posteriors
    if log_evidence == -inf:
        raise ImpossibleEvidenceError("the evidence is impossible")
    return log_evidence + plan.evidence_layout.log_constant, posteriors


def scale_for_log_space(budget: Budget, passes: int = 1) -> Budget:
    """The budget for a plan that will run in logarithms, which is several times slower."""
    return budget._replace(seconds=budget.seconds / 8 / passes)


def require_exact(plan: Plan, budget: Budget) -> Plan:
    if plan.over_budget:
        raise BudgetError(
            f"{describe_budget_excess(plan, budget)}; raise --memory or --time, or let "
            "`query` sample"
        )
    return plan


def describe_budget_excess(plan: Plan, budget: Budget) -> str:
    scope = " for one of several components" * (len(plan.exact) + len(plan.over_budget) > 1)
    return f"exact inference needs {plan.estimate}{scope}, over the budget of {budget}"


@contextmanager
def diagnose_conflict(problem: Problem, budget: Budget) -> Iterator[None]:
    """If the evidence turns out to be impossible, the error says which of it is to blame."""
    try:
        yield
    except ImpossibleEvidenceError:
        raise _find_conflict_error(problem, budget) from None


def _find_conflict_error(problem: Problem, budget: Budget) -> ImpossibleEvidenceError:
    def is_impossible(findings: Sequence[EvidenceFactor]) -> bool:
        reduced = problem._replace(queries=(), evidence=findings, observable=())
        try:
            plan = compile_network(reduced, CompilationTask(allows_slicing=True), budget)
            run_once(reduced, plan, Threads(1))
        except ImpossibleEvidenceError:
            return True
        return False

    clash = find_minimal_conflict(problem.evidence, is_impossible)
    network = problem.network
    return create_conflict_error([format_finding(network, finding) for finding in clash])


def create_conflict_error(literals: list[str]) -> ImpossibleEvidenceError:
    literals = list(filter(None, literals))
    if not literals:
        return ImpossibleEvidenceError("the model gives every joint state probability zero")
    if len(literals) == 1:
        return ImpossibleEvidenceError(f"the evidence is impossible: {literals[0]} can never hold")
    return ImpossibleEvidenceError(
        "the evidence is impossible: these observations cannot all hold: " + ", ".join(literals)
    )


def find_minimal_conflict[Item](
    items: Sequence[Item], impossible: Callable[[Sequence[Item]], bool]
) -> list[Item]:
    """Items that are impossible together, but not without any one of them (Junker 2004).

    It finds one item by each binary search, the last first. A long clash is not pared to the end.
    """
    needed: list[Item] = []
    end = len(items)
    while end and not impossible(needed):
        if len(needed) == _MAX_CONFLICT_SIZE:
            return [*items[:end], *needed]
        enough, too_few = end, 0
        while enough - too_few > 1:
            middle = (enough + too_few) // 2
            if impossible([*items[:middle], *needed]):
                enough = middle
            else:
                too_few = middle
        end = enough - 1
        needed.insert(0, items[end])
    return needed


def format_finding(network: Network, finding: EvidenceFactor) -> str:
    name, states = network.names[finding.node], network.states[finding.node]
    return format_evidence(name, states, finding.weights) if name else ""
