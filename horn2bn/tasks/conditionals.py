"""One atom's conditional probability table, written out in full."""

from collections.abc import Iterator
from itertools import product
from math import prod
from typing import NamedTuple

import numpy as np

from horn2bn.compiler.method import CompilationTask
from horn2bn.compiler.planner import compile_network
from horn2bn.network.editor import get_causes, replace_distributions
from horn2bn.network.network import Network, Problem
from horn2bn.network.structure import (
    find_named_parents,
    find_reachable,
    list_children,
    list_parents,
)
from horn2bn.runtime.arrays import Floats
from horn2bn.runtime.errors import InputError
from horn2bn.runtime.limits import GROUND_SIZE, TABLE_ROWS
from horn2bn.tasks.exact import make_evaluator, require_exact
from horn2bn.tasks.marginals import list_answer_labels
from horn2bn.tasks.settings import Settings


class ConditionalTable(NamedTuple):
    parents: tuple[str, ...]
    states: tuple[tuple[str, ...] | tuple[bool, bool], ...]  # of each parent
    outcomes: tuple[str, ...]  # the atom, or each `atom=value`
    probabilities: Floats  # a row for each joint state of the parents, the last varying fastest

    def rows(self) -> Iterator[tuple[tuple[str | bool, ...], list[float]]]:
        """The parents' states in each row, with the probability of each outcome."""
        return zip(product(*self.states), self.probabilities.tolist(), strict=True)


def compute_conditional_table(problem: Problem, settings: Settings) -> ConditionalTable:
    """The table of the one queried atom. Helper nodes are summed out, as in any other query."""
    network = problem.network
    asked = {node for node, _ in problem.queries}
    if len(asked) != 1:
        raise InputError(f"a table is of one ground atom, but the query matches {len(asked)}")
    node = asked.pop()
    name = network.names[node]
    if node in network.find_cyclic_nodes():
        raise InputError(f"{name} lies on a cycle, so it has no table; `ground` shows its causes")
    links = list_parents(network)
    parents = find_named_parents(network, links, node)
    sizes = network.sizes[parents].tolist()
    if prod(sizes[:64]) > TABLE_ROWS.value:
        raise TABLE_ROWS.create_error(
            f"{name} has {len(parents):,} parents, which makes too many rows"
        )
    if prod(sizes) * len(problem.queries) > GROUND_SIZE.value:
        raise GROUND_SIZE.create_error(f"the table of {name} would hold too many numbers")

    uniform = {parent: [1 / size] * size for parent, size in zip(parents, sizes, strict=True)}
    family = replace_distributions(problem, uniform).network._replace(cycles=network.cycles[:0])
    states = tuple(network.states[parent] or (True, False) for parent in parents)
    _, table = _evaluate_family(Problem(family, problem.queries, (), parents), settings)
    if _shares_draw_with_parent(network, links, node, parents):
        # A parent's value is then evidence about the draw, which cutting it would discard.
        uncut = Problem(network, problem.queries, (), parents)
        log_evidence, conditional = _evaluate_family(uncut, settings)
        table = np.where(log_evidence[:, None] > -np.inf, conditional, table)
    names = tuple(network.names[parent] for parent in parents)
    return ConditionalTable(names, states, tuple(list_answer_labels(problem)), table)


def _shares_draw_with_parent(
    network: Network, links: list[list[int]], node: int, named_parents: list[int]
) -> bool:
    """Whether a random helper of `node`, such as a choice among heads, also affects a parent."""
    helper_links = [[p for p in parents if not network.names[p]] for parents in links]
    random_helpers = [
        helper
        for helper in find_reachable(helper_links, helper_links[node])
        if any(np.count_nonzero(network.get_row(row)) > 1 for row, _ in get_causes(network, helper))
    ]
    affected = set(find_reachable(list_children(links), random_helpers))
    return not affected.isdisjoint(named_parents)


def _evaluate_family(problem: Problem, settings: Settings) -> tuple[Floats, Floats]:
    """For each joint state of the observable nodes, its log probability and the posteriors."""
    network = problem.network
    plan = require_exact(
        compile_network(problem, CompilationTask(), settings.budget), settings.budget
    )
    sizes = [int(network.sizes[parent]) for parent in problem.observable]
    codes = np.indices(sizes, np.int32).reshape(len(sizes), prod(sizes))
    for column, parent in enumerate(problem.observable):
        if network.states[parent] is None:
            codes[column] ^= 1  # True comes first.
    evaluator = make_evaluator(problem, plan)
    log_evidence, posteriors = evaluator.evaluate_rows(
        codes, settings.budget.memory, settings.threads
    )
    return log_evidence, posteriors.T
