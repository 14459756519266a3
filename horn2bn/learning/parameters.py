"""Learning a model's numbers: from a table of cases to the model with them filled in."""

from collections.abc import Mapping, Sequence
from itertools import compress, islice
from typing import NamedTuple

import numpy as np

from horn2bn.formats.columns import IGNORE_ADVICE, find_column_atoms
from horn2bn.formats.tables.opening import open_cases
from horn2bn.language.program import Program
from horn2bn.learning.data import create_single_case, read_data
from horn2bn.learning.em import EMOptions, EMResult, fit_parameters
from horn2bn.learning.source_update import format_learned_numbers, set_start_values
from horn2bn.network.network import Network, Problem
from horn2bn.runtime.errors import InputError
from horn2bn.tasks.request import InferenceRequest, parse_request
from horn2bn.tasks.resolution import GroundingMode, build_problem
from horn2bn.tasks.settings import Settings

_MAX_LISTED_COUNT = 10


class Outcome(NamedTuple):
    subject: Program | Problem
    history: Sequence[float]
    parameters: Mapping[str, float]
    unexercised: Sequence[str]
    numbers: Mapping[int, str]  # each learned `?`, as it is to be written
    column_atoms: Sequence[str] = ()  # of a program's data


def learn_parameters(
    subject: Program | Problem,
    rows: object,
    ignored: Sequence[str],
    request: InferenceRequest,
    settings: Settings,
    em_options: EMOptions,
) -> Outcome:
    """With no `rows`, the evidence is the one case. Otherwise it holds in every row."""
    if isinstance(subject, Program) and not subject.unknowns:
        raise InputError(
            "the program has nothing to learn; write `?` (or `t(_)`) for a probability"
        )
    request, atoms = request.replace_queries(()), []
    if rows is None:
        if not (subject.evidence or request.evidence):
            raise InputError("there is nothing to learn from; give --data, or evidence")
        problem, data = build_problem(subject, request, GroundingMode.ANSWER), create_single_case()
    else:
        cases = open_cases(rows)
        atoms = find_column_atoms(subject, cases, ignored, IGNORE_ADVICE)
        request = request._replace(observe=parse_request(subject, observe=atoms).observe)
        problem = build_problem(subject, request, GroundingMode.ANSWER)
        data = read_data(cases, problem, ignored)
    if isinstance(subject, Problem):
        return create_network_outcome(subject, fit_parameters(problem, data, settings, em_options))

    if subject.is_problog:
        problem = problem._replace(network=_remove_choice_remainders(problem.network))
    unset = frozenset(unknown.number for unknown in subject.unknowns if unknown.start is None)
    found = fit_parameters(problem, data, settings, em_options, unset)
    numbers = format_learned_numbers(found)
    learned = set_start_values(subject, numbers)
    unexercised = [repr(u.location) for u in subject.unknowns if u.number not in numbers]
    warnings = (*problem.warnings, *found.warnings, *_list_unexercised_warnings(unexercised))
    parameters = {repr(u.location): u.start for u in learned.unknowns if u.start is not None}
    learned = learned._replace(warnings=warnings)
    return Outcome(learned, found.history, parameters, unexercised, numbers, atoms)


def ground_learned_program(program: Program, column_atoms: Sequence[str]) -> Problem:
    """The queries, the evidence, the data's columns and every other uncertain atom."""
    request = parse_request(program, observe=column_atoms)
    try:
        problem = build_problem(program, request, GroundingMode.EXPORT_ALL)
    except InputError as error:
        problem = build_problem(program, request, GroundingMode.EXPORT)
        warning = (
            "only the queries, the evidence, the data's columns and their ancestors are written, "
            f"because the whole program cannot be grounded: {error}"
        )
        problem = problem._replace(warnings=(*problem.warnings, warning))
    network = problem.network
    # The learned numbers are final, and no longer start values.
    network = network._replace(unknowns=network.unknowns[:0], remainders=network.remainders[:0])
    return problem._replace(network=network)


def _remove_choice_remainders(network: Network) -> Network:
    """In ProbLog, two or more `t(_)` of one choice take all that its written numbers leave."""
    rows = network.row_start.searchsorted(network.unknowns[:, 0], side="right") - 1
    counts = np.bincount(rows, minlength=len(network.row_start))
    is_choice = counts[network.row_start.searchsorted(network.remainders, side="right") - 1] > 1
    parameters = network.parameters.copy()
    parameters[network.remainders[is_choice]] = 0
    return network._replace(parameters=parameters, remainders=network.remainders[~is_choice])


def create_network_outcome(original: Problem, found: EMResult) -> Outcome:
    count = len(original.network.parameters)
    values = found.problem.network.parameters
    names = list(found.tying.list_names())
    unexercised = list(compress(names, ~found.exercised))
    warnings = (*original.warnings, *found.warnings, *_list_unexercised_warnings(unexercised))
    learned = original._replace(
        network=original.network._replace(parameters=values[:count]), warnings=warnings
    )
    parameters = dict(zip(names, found.tying.read_slots(values).tolist(), strict=True))
    return Outcome(learned, found.history, parameters, unexercised, {})


def _list_unexercised_warnings(names: Sequence[str]) -> list[str]:
    warnings = [
        f"{name}: the data never exercises this parameter, so it keeps its start value"
        for name in islice(names, _MAX_LISTED_COUNT)
    ]
    more = len(names) - len(warnings)
    return warnings + [f"nor does it exercise {more:,} more"] * (more > 0)
