"""A circuit with the names of its queries and observable atoms: all that a `.h2b` file holds."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from math import inf
from typing import Any

import numpy as np

from horn2bn.circuit.circuit import Offsets
from horn2bn.circuit.evaluator import Evaluator
from horn2bn.circuit.signature import Signature
from horn2bn.compiler.method import CompilationTask
from horn2bn.compiler.planner import REUSE_RUN_COUNT, compile_network
from horn2bn.formats.literals import (
    Evidence,
    Observed,
    compute_likelihoods,
    format_evidence,
    match_labels,
    parse_evidence,
    strip_value,
)
from horn2bn.formats.names import NameIndex
from horn2bn.network.network import Problem
from horn2bn.network.parameters import (
    ParameterTying,
    Tie,
    clamp_free_parameters,
    find_tables,
    find_ties,
)
from horn2bn.runtime.arrays import Floats
from horn2bn.runtime.errors import ImpossibleEvidenceError, InputError, suggest_name
from horn2bn.tasks.answers import Answers
from horn2bn.tasks.exact import (
    create_conflict_error,
    diagnose_conflict,
    find_minimal_conflict,
    make_evaluator,
    require_exact,
)
from horn2bn.tasks.marginals import list_answer_labels
from horn2bn.tasks.row_partitioning import partition_rows
from horn2bn.tasks.settings import Settings

LOG_EVIDENCE = "log_evidence"


class Compiled:
    def __init__(self, signature: Signature, evaluator: Evaluator) -> None:
        self.signature = signature
        self.evaluator = evaluator
        self.index = {label: index for index, label in enumerate(signature.queries)}
        self.columns = {atom: column for column, atom in enumerate(signature.observable)}
        self._names = NameIndex(signature.observable, is_case_sensitive=True)
        # The usual spellings of each atom's values, so that most evidence needs no parsing.
        spellings: dict[Sequence[str] | None, dict[Any, int]] = {
            states: {state: code for code, state in enumerate(states or (False, True))}
            for states in set(signature.states)
        }
        self._plain = {
            atom: (column, spellings[signature.states[column]])
            for atom, column in self.columns.items()
        }
        self._latest_selection: tuple[tuple[str, ...], Compiled] | None = None
        self._unknown = np.full((len(self.columns), 1), -1, np.int32)

    def __reduce__(self) -> tuple[Any, ...]:
        return Compiled, (self.signature, self.evaluator)

    def _read(self, observed: Observed) -> tuple[int, tuple[float, ...]]:
        atom = observed.atom if observed.atom in self.columns else strip_value(observed.atom)
        column = self._names.find_index(atom)
        if column is None:
            raise InputError(
                f"{atom} is not among the atoms that this model was compiled to observe."
                f"{suggest_name(atom, self.columns)}"
            )
        return column, compute_likelihoods(observed, atom, self.signature.states[column])

    def select_queries(self, patterns: Sequence[str]) -> Compiled:
        """The same circuit, for those of its queries that match; or for all, given no pattern."""
        if not patterns:
            return self
        key = tuple(patterns)
        latest = self._latest_selection
        if latest is None or latest[0] != key:
            labels = list(dict.fromkeys(m for p in patterns for m in match_labels(p, self.index)))
            circuit, outputs = self.evaluator.circuit, self.evaluator.outputs
            outputs = outputs[[self.index[label] for label in labels]]
            evaluator = Evaluator(circuit, outputs, self.evaluator.ports)
            latest = key, Compiled(self.signature._replace(queries=labels), evaluator)
            self._latest_selection = latest
        return latest[1]

    def query(self, evidence: Evidence) -> Answers:
        codes, likelihood, log_scale = self._unknown.copy(), None, 0.0
        cells = codes.data
        try:
            for atom, value in evidence.items():  # type: ignore[union-attr]
                column, spellings = self._plain[atom]
                cells[column, 0] = spellings[value]
        except AttributeError, KeyError, TypeError:
            evidence = list(evidence) if isinstance(evidence, Iterator) else evidence
            codes = self._unknown
            likelihood, log_scale = self._encode_likelihood(parse_evidence(evidence, self.columns))
        log_evidence, posteriors = self.evaluator.evaluate(codes, likelihood)
        total = log_evidence + log_scale + self.signature.log_constant
        if total == -inf:
            raise self._create_conflict_error(parse_evidence(evidence, self.columns))
        return Answers(
            self.index, posteriors, total, self.signature.reason, self.signature.warnings
        )

    def score(self, codes: Offsets, settings: Settings) -> dict[str, Floats]:
        """A column for each query and the log evidence. An impossible row has NaN and -inf."""
        log_evidence, posteriors = partition_rows(self.evaluator, codes, settings)
        posteriors[:, np.flatnonzero(log_evidence == -inf)] = np.nan
        columns = dict(zip(self.signature.queries, posteriors, strict=True))
        return columns | {LOG_EVIDENCE: log_evidence + self.signature.log_constant}

    def _encode_likelihood(self, evidence: Sequence[Observed]) -> tuple[Floats, float]:
        """A factor of at most 1 for each input, and the logarithm of what was divided out."""
        likelihood, log_scale = np.ones(self.evaluator.input_count), 0.0
        for observed in evidence:
            column, weights = self._read(observed)
            first, peak = self.evaluator.ports[column, 0], max(weights) or 1
            likelihood[first : first + len(weights)] *= np.divide(weights, peak)
            log_scale += float(np.log(peak))
        return likelihood, log_scale

    def _create_conflict_error(self, evidence: Sequence[Observed]) -> ImpossibleEvidenceError:
        def is_impossible(some: Sequence[Observed]) -> bool:
            likelihood, _ = self._encode_likelihood(some)
            return self.evaluator.evaluate(self._unknown, likelihood)[0] == -inf

        literals = []
        for observed in find_minimal_conflict(evidence, is_impossible):
            column, weights = self._read(observed)
            atom, states = self.signature.observable[column], self.signature.states[column]
            literals.append(format_evidence(atom, states, weights))
        return create_conflict_error(literals)


def make_signature(problem: Problem, log_constant: float, reason: str) -> Signature:
    network = problem.network
    return Signature(
        list_answer_labels(problem),
        [network.names[node] for node in problem.observable],
        [network.states[node] for node in problem.observable],
        log_constant,
        reason,
        problem.warnings,
    )


def compile_problem(problem: Problem, settings: Settings) -> Compiled:
    ties: list[Tie] = []
    with suppress(InputError):  # `?`s that cannot be learned still answer with their start values.
        ties = find_ties(problem)
    any_values = clamp_free_parameters(problem, ParameterTying(ties, ()))
    with diagnose_conflict(problem, settings.budget):
        plan = require_exact(
            compile_network(any_values, CompilationTask(REUSE_RUN_COUNT), settings.budget),
            settings.budget,
        )
    signature = make_signature(problem, plan.evidence_layout.log_constant, str(plan.cost))
    signature = signature._replace(ties=ties, tables=find_tables(problem.network))
    evaluator = make_evaluator(problem, plan)
    if ties:
        evaluator = evaluator.replace_parameters(problem.network.parameters)
    compiled = Compiled(signature, evaluator)
    if problem.evidence:
        with diagnose_conflict(problem, settings.budget):
            compiled.query(None)
    return compiled
