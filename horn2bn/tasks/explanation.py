"""What moves one answer: findings, causes and parameters, from three passes of one circuit.

The circuit is run with the query true, with it false, and with no evidence. The derivatives of the
first two give the answer without each finding, each cause's chance of having fired, and the
answer's slope in each parameter (Darwiche 2003).
"""

from collections.abc import Iterator, Mapping, Sequence
from math import exp, isclose
from typing import NamedTuple

import numpy as np

from horn2bn.formats.literals import format_evidence
from horn2bn.network.network import COMPLETE, COMPUTED, SWAPPED, Network, Problem
from horn2bn.network.provenance import (
    ClauseInstance,
    get_first_written_value,
    get_written_row,
    orient_as_written,
)
from horn2bn.runtime.arrays import Floats, Ints, get_item_indices
from horn2bn.runtime.errors import InputError, Source
from horn2bn.tasks.derivatives import (
    Derivatives,
    compute_derivatives,
    compute_share,
    is_observation,
)
from horn2bn.tasks.exact import diagnose_conflict
from horn2bn.tasks.formatting import CauseFormatter
from horn2bn.tasks.instrumentation import get_cause_index, rank_related_nodes
from horn2bn.tasks.marginals import compute_marginals
from horn2bn.tasks.settings import Settings

_ROUNDING = 1e-11  # A difference below this share of its terms is rounding error.


class Influence(NamedTuple):
    finding: str
    without: float  # the answer, had this one finding been left out
    change: float  # the answer, less that


class Firing(NamedTuple):
    cause: str
    probability: float  # that it applied and fired, given the evidence
    file: str | None
    line: int | None


class Sensitivity(NamedTuple):
    parameter: str
    value: float
    slope: float  # of the answer, as the rest of its distribution makes room in proportion
    file: str | None
    line: int | None


class Failure(NamedTuple):
    atom: str
    literal: str | None  # that never holds; None if no head matches the atom
    file: str | None
    line: int | None


class Explanation(NamedTuple):
    atom: str
    prior: float
    posterior: float
    findings: Sequence[Influence]
    causes: Sequence[Firing]  # the atom's own, its ancestors', then those of its observed effects
    parameters: Sequence[Sensitivity]
    failures: Sequence[Failure]  # why nothing derives the atom, if nothing does
    notes: Sequence[str]


def explain_answer(
    problem: Problem, settings: Settings, sources: Sequence[Source], top: int
) -> Explanation:
    """Each list has its `top` items, the strongest first."""
    if len(problem.queries) != 1:
        labels = [problem.network.format_label(*query) for query in problem.queries[:2]]
        advice = f", such as {labels[0]}" if labels else ""
        raise InputError(f"explain takes one ground atom or one value{advice}")
    network, ranks = problem.network, rank_related_nodes(problem)
    with diagnose_conflict(problem, settings.budget):
        derivatives = compute_derivatives(problem, ranks, settings.budget)
    if (prior := derivatives.prior) is None:
        unobserved = [f for f in problem.evidence if not is_observation(problem, f)]
        exact = settings._replace(method="exact")
        prior = compute_marginals(problem._replace(evidence=unobserved), exact).array.item()
    formatter = CauseFormatter(network, sources)
    influences = _compute_influences(network, derivatives)
    return Explanation(
        network.format_label(*problem.queries[0]),
        prior,
        derivatives.posterior,
        sorted(influences, key=lambda influence: -abs(influence.change))[:top],
        _list_firings(network, derivatives, ranks, formatter, top),
        _list_sensitivities(network, derivatives, formatter, top),
        (),
        [*problem.warnings, *_describe_omissions(derivatives)],
    )


def _describe_omissions(derivatives: Derivatives) -> Iterator[str]:
    if count := derivatives.fixed_finding_count:
        yield f"{count:,} findings are not listed, as leaving them out is over budget"
    if count := derivatives.instrumented.omitted_count:
        yield f"{count:,} causes are not listed, as testing whether they applied is over budget"


def _compute_influences(network: Network, derivatives: Derivatives) -> Iterator[Influence]:
    for node, weights in derivatives.likelihoods.items():
        first = derivatives.indicator_offsets[node]
        sides = derivatives.log_true, derivatives.log_false
        without = compute_share(*(np.logaddexp.reduce(s[first:][: len(weights)]) for s in sides))
        finding = format_evidence(network.names[node], network.states[node], weights.tolist())
        is_same = isclose(without, derivatives.posterior, rel_tol=_ROUNDING)
        yield Influence(finding, without, 0.0 if is_same else derivatives.posterior - without)


def _list_firings(
    network: Network,
    derivatives: Derivatives,
    ranks: Mapping[int, int],
    formatter: CauseFormatter,
    top: int,
) -> list[Firing]:
    probabilities = dict(_compute_firing_probabilities(network, derivatives))
    fired = [instance for instance, probability in probabilities.items() if probability]
    fired.sort(key=lambda instance: (ranks[instance.head], -probabilities[instance]))
    return [
        Firing(
            formatter.format_instance(instance.head, instance.row, instance.body),
            min(probabilities[instance], 1.0),
            *formatter.get_location(instance.row),
        )
        for instance in fired[:top]
    ]


def _compute_firing_probabilities(
    network: Network, derivatives: Derivatives
) -> Iterator[tuple[ClauseInstance, float]]:
    problem, instances, row_copies, witnesses, _ = derivatives.instrumented
    parameters, row_start = problem.network.parameters, problem.network.row_start
    log_derivatives = np.logaddexp(derivatives.log_true, derivatives.log_false)
    with np.errstate(divide="ignore"):
        expected_counts = np.exp(log_derivatives[: len(parameters)] + np.log(parameters))
    for instance in instances:
        if instance in witnesses:
            applied = exp(log_derivatives[derivatives.indicator_offsets[witnesses[instance]] + 1])
        written_row = get_written_row(network, instance.row)
        first_value = get_first_written_value(network, instance.row)
        if np.count_nonzero(written_row) == 1:
            yield instance, applied if written_row[first_value:].any() else 0.0
            continue
        copy = row_copies[get_cause_index(network, instance)]
        counts = expected_counts[row_start[copy] : row_start[copy + 1]]
        if instance not in witnesses:
            yield instance, float(counts[first_value:].sum())
            continue
        # Where the body is false, the draw keeps its prior. So this holds wherever the circuit
        # draws: P(applied, fired) = p P(applied) + p q (dZ/dp - dZ/dq) / Z.
        q, p = written_row.tolist()
        false_count, true_count = orient_as_written(network, instance.row, counts).tolist()
        positive, negative = p * applied + q * true_count, p * false_count
        yield (
            instance,
            0.0 if isclose(positive, negative, rel_tol=_ROUNDING) else positive - negative,
        )


def _list_sensitivities(
    network: Network, derivatives: Derivatives, formatter: CauseFormatter, top: int
) -> list[Sensitivity]:
    opened = derivatives.instrumented.problem.network
    slopes = _compute_slopes(network, derivatives)
    threshold = _ROUNDING * derivatives.posterior * derivatives.complement
    causes = {row: cause for cause, row in derivatives.instrumented.row_copies.items()}
    sensitivities = []
    for index in np.argsort(-np.abs(slopes), kind="stable")[:top].tolist():
        if abs(slopes[index]) > threshold:
            row = int(opened.row_start.searchsorted(index, side="right")) - 1
            position, cause = index - int(opened.row_start[row]), causes.get(row)
            written_row = row if cause is None else int(network.cause_row[cause])
            name = formatter.format_parameter(written_row, position, cause)
            location = formatter.get_location(written_row)
            value, slope = float(opened.parameters[index]), float(slopes[index])
            sensitivities.append(Sensitivity(name, value, slope, *location))
    return sensitivities


def _compute_slopes(network: Network, derivatives: Derivatives) -> Floats:
    """By parameter of the instrumented network; 0 where the user wrote no such number."""
    opened = derivatives.instrumented.problem.network
    values, firsts = opened.parameters, opened.row_start[:-1]
    with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
        gains = np.exp(derivatives.log_true + np.log(derivatives.complement))
        losses = np.exp(derivatives.log_false + np.log(derivatives.posterior))
        slopes = np.nan_to_num(gains - losses)[: len(values)]

    # The instances of a written number share it. Those of a computed one do not.
    row_copies = derivatives.instrumented.row_copies
    copies, originals = np.array([*row_copies.values()], np.int64), network.cause_row[[*row_copies]]
    is_shared = network.row_role[originals] & COMPUTED == 0
    copied = get_item_indices(opened.row_start, copies[is_shared])
    np.add.at(slopes, get_item_indices(opened.row_start, originals[is_shared]), slopes[copied])
    slopes[copied] = 0

    rows = np.repeat(np.arange(len(firsts)), np.diff(opened.row_start))
    means = np.add.reduceat(slopes * values, firsts)[rows]
    others = np.add.reduceat(values, firsts)[rows] - values
    is_free = (values > 0) & (others > 0) & (opened.row_file[rows] >= 0)
    is_free[_find_remainders(opened, originals)] = False
    free_slopes = np.zeros(len(values))
    np.divide(slopes - means, others, out=free_slopes, where=is_free)
    return free_slopes


def _find_remainders(network: Network, unused_cause_rows: Ints) -> Ints:
    """The parameters that take what the written ones leave: a cause's probability of firing
    nothing, and the second of a table's two."""
    firsts = network.row_start[:-1]
    is_table = ~np.isin(np.arange(len(firsts)), np.append(network.cause_row, unused_cause_rows))
    is_table |= network.row_role & COMPLETE > 0
    is_second = is_table | (network.row_role & SWAPPED > 0)
    remainders: Ints = firsts + is_second
    return remainders.compress(~is_table | (np.diff(network.row_start) == 2))
