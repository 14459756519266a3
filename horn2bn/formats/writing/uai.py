"""Writing the format of the UAI competitions. In a table the last variable varies fastest.

The file is BAYES if plain observations say all that is known. Otherwise it is MARKOV, where any
likelihood is a factor. The format has no names, so they go in a table beside it.
"""

import csv
import io
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from horn2bn.formats.markov import format_variable_name
from horn2bn.formats.tables.spreadsheet import escape_formula
from horn2bn.formats.writing.output import Output, get_observed_value
from horn2bn.formats.writing.variables import (
    Variable,
    format_table_lines,
    list_parameter_warnings,
    list_query_warnings,
    tabulate_variables,
)
from horn2bn.network.network import EvidenceFactor, Problem
from horn2bn.runtime.arrays import Floats


class _Factor(NamedTuple):
    scope: tuple[int, ...]
    table: Floats


def write_uai(problem: Problem) -> Output:
    variables = tabulate_variables(problem)
    factors = {node: _Factor((*v.parents, node), v.table) for node, v in variables.items()}
    findings = Counter(finding.node for finding in problem.evidence)
    parents = {parent for variable in variables.values() for parent in variable.parents}
    observed: dict[int, int] = {}
    likelihoods = []
    for finding in problem.evidence:
        node, value = finding.node, get_observed_value(finding)
        if _is_factor(variables[node]) and node not in parents and findings[node] == 1:
            del factors[node]
            variable = variables.pop(node)
            likelihoods.append(_Factor(variable.parents, variable.table @ finding.weights))
        elif value is None or observed.setdefault(node, value) != value:
            likelihoods.append(_create_likelihood_factor(finding))

    index = {node: position for position, node in enumerate(_order_variables(variables))}
    kind = "MARKOV" if likelihoods or problem.log_constant else "BAYES"
    scaled = _scale_factors(
        [*(factors[node] for node in index), *likelihoods], problem.log_constant
    )
    text = "".join(f"{line}\n" for line in _format_lines(kind, index, variables, scaled))
    pairs = [f"{index[node]} {value}" for node, value in observed.items()]
    evidence = f"{len(pairs)} {' '.join(pairs)}\n" if pairs else ""
    names = _format_names_table([variables[node] for node in index])

    numbered = {
        node: variables[node]._replace(name=format_variable_name(position))
        for node, position in index.items()
    }
    warnings = list_query_warnings(problem, numbered) + list_parameter_warnings(problem.network)
    if evidence:
        warnings.append("the evidence is in the .evid file beside the network; give both")
    if names:
        warnings.append("UAI numbers its variables; their names are in the .names.csv beside it")
    return Output(text, warnings, [(".evid", evidence), (".names.csv", names)])


def _is_factor(variable: Variable) -> bool:
    """An observed helper below some variables is how a network holds a factor over them."""
    return variable.is_helper and bool(variable.parents)


def _create_likelihood_factor(finding: EvidenceFactor) -> _Factor:
    return _Factor((finding.node,), np.array(finding.weights, dtype=np.float64))


def _order_variables(variables: dict[int, Variable]) -> list[int]:
    """Variables that came from a UAI file keep their numbers."""
    by_name = {variable.name: node for node, variable in variables.items()}
    numbered = [format_variable_name(index) for index in range(len(variables))]
    return [by_name[x] for x in numbered] if by_name.keys() == set(numbered) else list(variables)


def _scale_factors(factors: list[_Factor], log_constant: float) -> list[_Factor]:
    """Each factor takes an equal share of the constant, which as one number could overflow."""
    share = math.exp(log_constant / len(factors))
    return [_Factor(scope, table * share) for scope, table in factors] if log_constant else factors


def _format_lines(
    kind: str, index: dict[int, int], variables: dict[int, Variable], factors: list[_Factor]
) -> Iterator[str]:
    yield f"{kind}\n{len(index)}"
    yield " ".join(str(len(variables[node].states)) for node in index)
    yield str(len(factors))
    for scope, _ in factors:
        yield " ".join(map(str, [len(scope), *(index[node] for node in scope)]))
    for _, table in factors:
        yield f"\n{table.size}"
        yield from map(_expand_exponents, format_table_lines(table))


def _expand_exponents(line: str) -> str:
    """pgmpy reads none."""
    if "e" not in line:
        return line
    return " ".join(np.format_float_positional(float(word), trim="0") for word in line.split())


def _format_names_table(variables: Sequence[Variable]) -> str:
    """Empty if every name is the one that a reader would give."""
    rows = [
        (format_variable_name(index), str(value), variable.name, state)
        for index, variable in enumerate(variables)
        for value, state in enumerate(variable.states)
    ]
    if all(row[:2] == row[2:] for row in rows):
        return ""
    table = io.StringIO()
    writer = csv.writer(table, lineterminator="\n")
    writer.writerow(["variable", "value", "name", "state"])
    writer.writerows(
        [x, value, escape_formula(name), escape_formula(state)] for x, value, name, state in rows
    )
    return table.getvalue()
