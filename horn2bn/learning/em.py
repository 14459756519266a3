"""Fitting the free parameters by expectation maximisation."""

from math import inf
from typing import NamedTuple

import numpy as np

from horn2bn.learning.data import Data
from horn2bn.learning.expectation import (
    Expectation,
    can_count,
    create_circuit_expectation,
    create_counting_expectation,
)
from horn2bn.network.network import Problem
from horn2bn.network.parameters import (
    MIN_PARAMETER,
    ParameterTying,
    clamp_free_parameters,
    find_tables,
    find_ties,
)
from horn2bn.runtime.arrays import Floats
from horn2bn.runtime.deadline import is_out_of_time
from horn2bn.runtime.errors import InputError
from horn2bn.runtime.progress import report_progress
from horn2bn.tasks.settings import Settings

_NEGLIGIBLE = 1e-12  # An expected count below this comes only from keeping parameters above 0.


class EMOptions(NamedTuple):
    prior: float = 0.0  # a pseudo-count for each outcome; 1 is Laplace's rule
    restarts: int = 0  # further runs, from random starts
    iterations: int = 300
    tolerance: float = 1e-8  # A run ends when the objective gains less than this share of itself.


class EMResult(NamedTuple):
    problem: Problem  # with the learned parameters
    tying: ParameterTying
    exercised: np.ndarray  # of each slot
    history: list[
        float
    ]  # the log-likelihood at the start, and after each iteration of the best run
    warnings: list[str]


class _Run(NamedTuple):
    objective: float
    slots: Floats
    counts: Floats
    history: list[float]
    settled: bool


def fit_parameters(
    problem: Problem,
    data: Data,
    settings: Settings,
    em_options: EMOptions,
    unset: frozenset[int] = frozenset(),
) -> EMResult:
    """`problem.observable` are the data's columns. `unset` are the `?`s with no start value."""
    seen = np.flatnonzero((data.codes >= 0).any(axis=1))
    ties, network = find_ties(problem), problem.network
    tying = ParameterTying(ties, find_tables(network))
    if not len(tying.cells):
        raise InputError(
            "nothing can be learned: no `?` (or `t(_)`) has a bearing on the observed atoms, "
            "and the model is no Bayesian network of tables"
        )
    start = tying.read_slots(network.parameters)
    columns = [problem.observable[column] for column in seen.tolist()]
    learning = clamp_free_parameters(problem._replace(queries=(), observable=columns), tying)
    data = data._replace(codes=data.codes[seen])
    if can_count(learning, data):
        expectation, em_options = (
            create_counting_expectation(learning, data, tying.cells),
            em_options._replace(restarts=0),
        )
    else:
        expectation = create_circuit_expectation(learning, data, tying.cells, settings)

    climber = _EMOptimizer(tying, expectation, network.parameters, em_options)
    random = np.random.default_rng(settings.seed)
    is_unset = np.array([number in unset for tie in ties for number in tie.numbers], bool)
    best = climber.run_em(_choose_initial_values(tying, start, is_unset, random))
    warnings = []
    for restart_count in range(em_options.restarts):
        if is_out_of_time():
            warnings.append(
                f"the time limit allowed {restart_count} of {em_options.restarts} restarts"
            )
            break
        run = climber.run_em(tying.normalize_slots(random.exponential(size=len(start))))
        best = run if run.objective > best.objective else best

    exercised = tying.group_sums(best.counts) > _NEGLIGIBLE
    slots = np.where(exercised, best.slots, start)
    learned = network._replace(parameters=tying.write_slots(network.parameters, slots))
    if not best.settled:
        iteration_count = len(best.history) - 1
        cause = "" if iteration_count == em_options.iterations else ", at the time limit"
        warnings.append(f"the fit was still improving after {iteration_count} iterations{cause}")
    return EMResult(problem._replace(network=learned), tying, exercised, best.history, warnings)


def _choose_initial_values(
    tying: ParameterTying, start: Floats, is_unset: np.ndarray, random: np.random.Generator
) -> Floats:
    """The user's start values, but off the boundary; and where there are none, as in an even row
    of a table, uneven ones, as EM never breaks a symmetry."""
    if not len(is_unset):
        is_unset = (
            tying.group_sums(np.abs(start - tying.normalize_slots(np.ones(len(start))))) < 1e-6
        )
    noise = np.where(is_unset, random.uniform(0.7, 1.3, len(start)), 1)
    return tying.normalize_slots(np.where(start > 0, start, 1e-3) * noise)


class _EMOptimizer:
    def __init__(
        self,
        tying: ParameterTying,
        expectation: Expectation,
        parameters: Floats,
        em_options: EMOptions,
    ) -> None:
        self._tying, self._expectation = tying, expectation
        self._parameters, self._em_options = parameters, em_options

    def run_em(self, slots: Floats) -> _Run:
        """Each iteration takes two EM steps, then leaps along them if that does better still
        (SQUAREM, Varadhan and Roland 2008). So the objective never falls."""
        objective, log_likelihood, counts = self._run_expectation(slots)
        history, reach = [log_likelihood], 4.0
        for iteration in range(self._em_options.iterations):
            report_progress(
                f"Learning: log-likelihood {history[-1]:.8g}",
                iteration / self._em_options.iterations,
            )
            first = self._run_maximisation(counts, slots)
            middle = self._run_expectation(first)
            second = self._run_maximisation(middle[2], first)
            leap, length = self._extrapolate_steps(slots, first, second, reach)
            found = self._run_expectation(leap)
            slots, reach = leap, reach * 4 if length == reach else reach
            if length > 1 and not found[0] >= middle[0]:
                slots, found, reach = second, self._run_expectation(second), max(4.0, length / 4)
            gain = found[0] - objective
            objective, log_likelihood, counts = found
            history.append(log_likelihood)
            if gain <= self._em_options.tolerance * abs(objective) + _NEGLIGIBLE:
                return _Run(objective, slots, counts, history, True)
            if is_out_of_time():
                break
        return _Run(objective, slots, counts, history, False)

    def _run_expectation(self, slots: Floats) -> tuple[float, float, Floats]:
        """The objective, the log-likelihood, and each slot's expected count."""
        positive = np.maximum(slots, MIN_PARAMETER)
        log_likelihood, counts = self._expectation(
            self._tying.write_slots(self._parameters, positive)
        )
        log_prior = self._em_options.prior * float(np.log(positive).sum())
        counts = self._tying.gather_counts(counts)
        return log_likelihood + log_prior, log_likelihood, counts * (counts > _NEGLIGIBLE**1.25)

    def _run_maximisation(self, counts: Floats, slots: Floats) -> Floats:
        return self._tying.estimate_from_counts(counts + self._em_options.prior, slots)

    def _extrapolate_steps(
        self, start: Floats, first: Floats, second: Floats, reach: float
    ) -> tuple[Floats, float]:
        step, bend = first - start, second - 2 * first + start
        length = min(reach, float(np.sqrt(step @ step / (bend @ bend))) if bend.any() else inf)
        if length <= 1 or np.array_equal(first, second):
            return second, 1.0
        leap = start + 2 * length * step + length**2 * bend
        return self._tying.normalize_slots(np.maximum(leap, second / 100)), length
