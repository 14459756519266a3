"""A ground network seen as variables with full tables: what the writers of networks share."""

import shlex
from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import count, islice
from math import prod
from typing import NamedTuple

import numpy as np

from horn2bn.formats.writing.output import abridge_items, choose_helper_prefix, select_written_nodes
from horn2bn.network.gates import Cause, CptNode, Gate, read_gates
from horn2bn.network.network import Network, Problem
from horn2bn.network.tabulation import Family, Tabulator
from horn2bn.runtime.arrays import Floats
from horn2bn.runtime.errors import InputError

# A gate is one table if that has few rows, or few for its causes. Otherwise it is a chain.
_MAX_UNSPLIT_ROW_COUNT, _MAX_ROWS_PER_CAUSE, _MAX_LINK_ROW_COUNT = 256, 4, 8


class Variable(NamedTuple):
    name: str
    states: tuple[str, ...]
    is_helper: bool
    parents: tuple[int, ...]
    table: Floats  # an axis for each parent, then one for the variable


def tabulate_variables(problem: Problem) -> dict[int, Variable]:
    """The variables, parents first. A node keeps its number, and new helpers have higher ones."""
    network = problem.network
    _refuse_cycles(network)
    names = list(network.names)
    prefix, helpers = choose_helper_prefix(names), count(1)
    variables = {}
    for node, parents, table in _list_families(network, select_written_nodes(problem)):
        name, states = (names[node], network.states[node]) if node < len(names) else ("", None)
        size = table.shape[-1]
        states = states or (("false", "true") if size == 2 else tuple(map(str, range(size))))
        variables[node] = Variable(
            name or f"{prefix}{next(helpers)}", states, not name, parents, table
        )
    if not variables:
        raise InputError("nothing can be derived, so there is no network to write")
    return variables


def list_parameter_warnings(network: Network) -> list[str]:
    lost = "this format has no `?`: those probabilities are written as their start values"
    return [lost] if len(network.unknowns) else []


def list_query_warnings(problem: Problem, variables: dict[int, Variable]) -> list[str]:
    """A network file asks for every variable, so only a choice among them is lost."""
    asked = dict.fromkeys(node for node, _ in problem.queries)
    if len(asked) in (0, sum(not variable.is_helper for variable in variables.values())):
        return []
    options = [f"-q {shlex.quote(variables[node].name)}" for node in asked]
    return [f"this format holds no queries; they were {abridge_items(options, ' ')}"]


def format_table_lines(table: Floats) -> list[str]:
    """A line for each joint value of the parents, the last varying fastest."""
    return [" ".join(map(repr, row)) for row in table.reshape(-1, table.shape[-1]).tolist()]


def _refuse_cycles(network: Network) -> None:
    for first, end in network.cycles.tolist():
        atoms = [name for node in range(first, end) if (name := network.names[node])]
        raise InputError(
            f"this format cannot hold a cycle, and these atoms depend on each other: "
            f"{abridge_items(atoms)}; write .phc or .pl instead"
        )


def _list_families(network: Network, nodes: Sequence[int]) -> Iterator[Family]:
    gates, fresh = read_gates(network), count(network.node_count)
    # The instances of a rule mostly differ only in which nodes their parents are.
    split = cache(partial(_split_gate, network.parameters))
    for node in nodes:
        gate = gates[node]
        if isinstance(gate, CptNode):
            shape = [gates[variable].size for variable in (*gate.parents, node)]
            start = network.row_start[network.table_row[node]]
            table = network.parameters[start : start + prod(shape)].reshape(shape)
            yield Family(node, gate.parents, table)
            continue
        parents = sorted({parent for tests, _, _ in gate.causes for parent, _ in tests})
        position = {parent: index for index, parent in enumerate(parents)}
        causes = tuple(
            (tuple((position[parent], mask) for parent, mask in tests), base, outcomes)
            for tests, base, outcomes in gate.causes
        )
        families = split(tuple(gates[parent].size for parent in parents), gate.size, causes)
        numbers = [*parents, node, *islice(fresh, len(families) - 1)]
        for variable, own_parents, table in families:
            yield Family(numbers[variable], tuple(numbers[p] for p in own_parents), table)


def _split_gate(
    parameters: Floats, parent_sizes: tuple[int, ...], size: int, causes: tuple[Cause, ...]
) -> list[Family]:
    """One gate's tables. Its parents are numbered from 0, then the gate, then its helpers."""
    most_whole, rows = max(_MAX_UNSPLIT_ROW_COUNT, _MAX_ROWS_PER_CAUSE * len(causes)), 1
    for parent_size in parent_sizes:
        rows = min(rows * parent_size, most_whole + 1)
    # The tabulator leaves a body whole if it needs at most half of the rows allowed.
    most_rows = 2 * rows if rows <= most_whole else _MAX_LINK_ROW_COUNT
    gates = [*(Gate(parent_size, []) for parent_size in parent_sizes), Gate(size, list(causes))]
    families = Tabulator(parameters, count(len(gates)), most_rows).tabulate(dict(enumerate(gates)))
    # Rounding can carry a sum of products just above 1.
    return [f._replace(table=np.minimum(f.table, 1)) for f in families[len(parent_sizes) :]]
