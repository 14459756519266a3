"""The E step: the log-likelihood, and how often each free parameter is expected to be used."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from horn2bn.circuit.circuit import Offsets
from horn2bn.circuit.evaluator import Evaluator
from horn2bn.compiler.budget import Cost
from horn2bn.compiler.method import CompilationTask
from horn2bn.compiler.planner import compile_network
from horn2bn.learning.data import Data
from horn2bn.network.gates import FIRST_PARAMETER
from horn2bn.network.network import Problem
from horn2bn.runtime.arrays import Floats, Ints
from horn2bn.runtime.errors import ImpossibleEvidenceError
from horn2bn.runtime.progress import report_progress
from horn2bn.tasks.exact import diagnose_conflict, make_evaluator, require_exact, run_once
from horn2bn.tasks.settings import Settings

# From the network's parameters to the log-likelihood and the counts of the chosen cells.
type Expectation = Callable[[Floats], tuple[float, Floats]]

_PASSES = 100  # about how many EM takes, for which the planner should tune
_MAX_CIRCUIT_COUNT = 5_000
_PIECE_WORK = 200_000_000


def can_count(problem: Problem, data: Data) -> bool:
    """Whether every node is a table, and is observed in every row."""
    network = problem.network
    return bool(
        (network.table_row >= 0).all()
        and len(problem.observable) == network.node_count
        and not problem.evidence
        and (data.codes >= 0).all()
    )


def create_counting_expectation(problem: Problem, data: Data, cells: Ints) -> Expectation:
    network = problem.network
    columns = dict(zip(problem.observable, data.codes, strict=True))
    counts = np.zeros(len(network.parameters))
    for node in range(network.node_count):
        family = [
            *network.parents[network.parent_start[node] : network.parent_start[node + 1]],
            node,
        ]
        sizes = network.sizes[family]
        places = np.ravel_multi_index([columns[member] for member in family], sizes.tolist())
        first = network.row_start[network.table_row[node]]
        counts[first : first + sizes.prod()] = np.bincount(places, data.weights, sizes.prod())
    used = counts > 0
    return lambda parameters: (float(counts[used] @ np.log(parameters[used])), counts[cells])


class _Circuit(NamedTuple):
    evaluator: Evaluator
    log_constant: float
    rows: Ints  # of the data
    codes: Offsets
    weights: Floats


def create_circuit_expectation(
    problem: Problem, data: Data, cells: Ints, settings: Settings
) -> Expectation:
    circuits = _compile_cases(problem, data, FIRST_PARAMETER + cells, settings)
    # The pieces do not depend on the workers, so neither does the rounding of their sum.
    pieces = [
        (number, slice(first, first + size))
        for number, circuit in enumerate(circuits)
        for size in [max(_PIECE_WORK // circuit.evaluator.schedule.work, 512) // 64 * 64]
        for first in range(0, len(circuit.rows), size)
    ]
    workers, memory = settings.workers, settings.budget.memory
    threads = settings.threads if workers.is_default else 1

    def expect(parameters: Floats) -> tuple[float, Floats]:
        tasks = [(parameters, number, rows, memory, threads) for number, rows in pieces]
        results = workers.map(_run_piece, circuits, tasks, max_concurrency=1)
        total, counts = 0.0, np.zeros(len(cells))
        for (number, rows), (log_evidence, some) in zip(pieces, results, strict=True):
            circuit = circuits[number]
            for row in circuit.rows[rows][log_evidence == -np.inf]:
                raise _create_impossible_row_error(problem, data, int(row), settings)
            total += float(circuit.weights[rows] @ (log_evidence + circuit.log_constant))
            counts += some[:, 0]
        return total, counts

    return expect


def _run_piece(
    circuits: list[_Circuit], task: tuple[Floats, int, slice, float, int]
) -> tuple[Floats, Floats]:
    parameters, number, rows, memory, threads = task
    evaluator, _, _, codes, weights = circuits[number]
    codes = np.ascontiguousarray(codes[:, rows])
    return evaluator.replace_parameters(parameters).evaluate_rows(
        codes, memory, threads, weights[rows]
    )


def _compile_cases(
    problem: Problem, data: Data, outputs: Ints, settings: Settings
) -> list[_Circuit]:
    """One circuit for all rows. If that is too wide, each row's evidence may simplify its own."""
    budget, rows = settings.budget, np.arange(len(data.weights))
    if len(rows) > 1:
        with diagnose_conflict(problem, budget):
            task = CompilationTask(_PASSES * len(rows) / 4, requires_gradient=True)
            plan = compile_network(problem, task, budget)
        if not plan.over_budget or len(rows) > _MAX_CIRCUIT_COUNT:
            evaluator = make_evaluator(problem, require_exact(plan, budget), outputs)
            return [_Circuit(evaluator, plan.evidence_layout.log_constant, rows, *data[:2])]
    circuits, spent = [], Cost()
    for row in rows.tolist():
        report_progress("Compiling", row / len(rows))
        case = problem.add_observations(data.codes[:, row].tolist())
        try:
            task = CompilationTask(_PASSES / len(rows), requires_gradient=True)
            plan = compile_network(case, task, budget.subtract_cost(spent))
        except ImpossibleEvidenceError:
            raise _create_impossible_row_error(problem, data, row, settings) from None
        evaluator = make_evaluator(case, require_exact(plan, budget), outputs)
        spent = spent.add_concurrent(plan.cost._replace(memory=0))  # They run one at a time.
        own = slice(row, row + 1)
        constant = plan.evidence_layout.log_constant
        circuits.append(
            _Circuit(evaluator, constant, rows[own], data.codes[:0, own], data.weights[own])
        )
    return circuits


def _create_impossible_row_error(
    problem: Problem, data: Data, row: int, settings: Settings
) -> ImpossibleEvidenceError:
    case, reason = (
        problem.add_observations(data.codes[:, row].tolist()),
        "the evidence is impossible",
    )
    try:
        with diagnose_conflict(case, settings.budget):
            run_once(
                case, compile_network(case, CompilationTask(), settings.budget), settings.workers
            )
    except ImpossibleEvidenceError as error:
        reason = str(error)
    return ImpossibleEvidenceError(
        f"{data.locate(row)}: {reason}, whatever is learned. Correct the row, or add a cause"
    )
