"""Rows and nodes added to a problem, so that derivatives describe single clause instances."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from horn2bn.network.builder import create_value_test
from horn2bn.network.editor import NetworkEditor, get_causes
from horn2bn.network.network import COMPUTED, Network, Problem
from horn2bn.network.provenance import ClauseInstance, find_instances
from horn2bn.network.structure import find_reachable, list_children, list_parents

_MAX_WITNESS_COUNT = 5_000


class Instrumented(NamedTuple):
    """Nodes and rows keep their indices. The first query is the event that is explained."""

    problem: Problem
    instances: list[ClauseInstance]  # those whose probability of having fired can be computed
    row_copies: dict[int, int]  # index of a cause of the original network -> a row of its own
    witnesses: dict[ClauseInstance, int]  # -> a node that is true where the body holds
    omitted_count: int  # uncertain instances that lack the witness they need


def rank_related_nodes(problem: Problem) -> dict[int, int]:
    """0 for the queried node, 1 for its ancestors, and 2 for nodes between it and the evidence."""
    node, parents = problem.queries[0][0], list_parents(problem.network)
    informed = set(find_reachable(parents, [finding.node for finding in problem.evidence]))
    effects = informed.intersection(find_reachable(list_children(parents), [node]))
    ranks = {node: 0}
    for rank, nodes in enumerate((reversed(find_reachable(parents, [node])), sorted(effects)), 1):
        ranks |= {related: rank for related in nodes if related not in ranks}
    return ranks


def get_cause_index(network: Network, instance: ClauseInstance) -> int:
    return int(network.cause_start[instance.node]) + instance.position


def instrument_problem(
    problem: Problem, heads: Iterable[int], witnessed: Collection[int]
) -> Instrumented:
    """Prepares the instances of `heads`. Only those of `witnessed` heads may add a node."""
    network, editor = problem.network, NetworkEditor(problem)
    certain_row, (node, value) = editor.add_certain_row(1, 2), problem.queries[0]
    event = editor.add_node(
        [(certain_row, [create_value_test(node, value, int(network.sizes[node]))])]
    )
    cyclic_nodes = network.find_cyclic_nodes()
    copied = set(np.flatnonzero(network.row_role[network.cause_row] & COMPUTED).tolist())
    instances, witnesses, omitted_count = [], dict[ClauseInstance, int](), 0
    for head in filter(network.names.__getitem__, heads):
        # A plain noisy-or draws from a row exactly where the body holds, so the row's expected
        # count suffices. A cycle or a combiner may draw from it elsewhere.
        is_plain = head not in cyclic_nodes and not _has_combiner(network, head)
        for instance in find_instances(network, head):
            is_uncertain = np.count_nonzero(network.get_row(instance.row)) > 1
            if not (is_uncertain and is_plain):
                if head not in witnessed or len(witnesses) == _MAX_WITNESS_COUNT:
                    omitted_count += bool(is_uncertain)
                    continue
                witnesses[instance] = editor.add_node([(certain_row, instance.body)])
            if is_uncertain:
                copied.add(get_cause_index(network, instance))
            instances.append(instance)
    row_copies = {cause: editor.copy_row(int(network.cause_row[cause])) for cause in sorted(copied)}
    _replace_rows(editor, network, row_copies)
    editor.problem = problem._replace(queries=[(node, 1) for node in (event, *witnesses.values())])
    return Instrumented(editor.build_problem(), instances, row_copies, witnesses, omitted_count)


def _has_combiner(network: Network, node: int) -> bool:
    first, end = network.test_start[network.cause_start[node : node + 2]]
    return bool(network.is_combiner[network.tests[first:end, 0]].any())


def _replace_rows(editor: NetworkEditor, network: Network, rows: Mapping[int, int]) -> None:
    for node in sorted(set(network.find_cause_nodes(list(rows)))):
        causes = enumerate(get_causes(network, node), int(network.cause_start[node]))
        editor.set_causes(node, [(rows.get(cause, row), tests) for cause, (row, tests) in causes])
