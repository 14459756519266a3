"""Variables under the names that a format allows, for BIF and XMLBIF."""

import shlex
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple
from urllib.parse import quote

from horn2bn.formats.writing.output import abridge_items, get_observed_value, list_scale_warnings
from horn2bn.formats.writing.variables import (
    Variable,
    list_parameter_warnings,
    list_query_warnings,
    tabulate_variables,
)
from horn2bn.network.network import EvidenceFactor, Problem


class Naming(NamedTuple):
    """Each function returns an allowed name as it is. One stays allowed with `_2` added."""

    variable: Callable[[str], str]
    state: Callable[[str], str]
    identity: Callable[[str], str]  # Variables that agree in this are the same to a reader.


class NamedNetwork(NamedTuple):
    variables: dict[int, Variable]
    # The original of each changed name, as (key, text with no character that a reader splits at).
    properties: dict[int, list[tuple[str, str]]]
    warnings: list[str]


def name_network(problem: Problem, naming: Naming) -> NamedNetwork:
    originals = tabulate_variables(problem)
    names = _assign_unique_names(
        [v.name for v in originals.values()], naming.variable, naming.identity
    )
    rename_states = cache(lambda states: tuple(_assign_unique_names(states, naming.state, str)))
    variables, properties, changes = {}, {}, []
    for (node, old), name in zip(originals.items(), names, strict=True):
        variables[node] = new = old._replace(name=name, states=rename_states(old.states))
        keys = ["name", *(f"state_{index}" for index in range(len(old.states)))]
        triples = zip(keys, [old.name, *old.states], [name, *new.states], strict=True)
        changed = [(key, was, now) for key, was, now in triples if was != now]
        properties[node] = [(f"original_{k}", quote(was, "()[]',<>+ ")) for k, was, _ in changed]
        changes += [f"{was} is written {now}" for _, was, now in changed]
    warnings = _list_request_warnings(problem, originals) + list_scale_warnings(
        problem.log_constant
    )
    if changes:
        listed = abridge_items(list(dict.fromkeys(changes)), "; ")
        warnings.append(f"some names are changed, with the originals as properties: {listed}")
    return NamedNetwork(variables, properties, warnings + list_parameter_warnings(problem.network))


def _assign_unique_names(
    names: Sequence[str], allowed: Callable[[str], str], identity: Callable[[str], str]
) -> list[str]:
    """Names that need no change are served first, so a changed one never displaces them."""
    new = [allowed(name) for name in names]
    copies: dict[str, int] = {}
    for index in sorted(range(len(names)), key=lambda index: new[index] != names[index]):
        stem = new[index]
        while identity(new[index]) in copies:
            copies[identity(stem)] += 1
            new[index] = f"{stem}_{copies[identity(stem)]}"
        copies[identity(new[index])] = 1
    return new


def _list_request_warnings(problem: Problem, variables: dict[int, Variable]) -> list[str]:
    warnings = []
    if problem.evidence:
        literals = [
            _format_finding(finding, variables[finding.node]) for finding in problem.evidence
        ]
        options = " ".join(f"-e {shlex.quote(literal)}" for literal in literals)
        warnings.append(f"this format holds no evidence; for the same answers, give {options}")
    return warnings + list_query_warnings(problem, variables)


def _format_finding(finding: EvidenceFactor, variable: Variable) -> str:
    if (value := get_observed_value(finding)) is not None:
        return f"{variable.name}={variable.states[value]}"
    pairs = zip(variable.states, finding.weights, strict=True)
    return f"{variable.name}={{{','.join(f'{state}:{weight!r}' for state, weight in pairs)}}}"
