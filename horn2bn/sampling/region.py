"""One independent part of a network, renumbered into the arrays that sampling kernels take."""

from typing import Any, NamedTuple

import numpy as np

from horn2bn.network.network import Network, Problem
from horn2bn.runtime.arrays import (
    Floats,
    Ints,
    compute_offsets,
    concatenate_ranges,
    get_item_counts,
    get_item_indices,
)


class Region(NamedTuple):
    """As `Network`, but a cause and a table point straight at their parameters."""

    value_start: Any  # a node's values, in any array with an entry for each
    cause_start: Any
    cause_base: Any
    test_start: Any
    tests: Any
    parent_start: Any
    parents: Any
    table_base: Any  # -1 for a cause node
    cycle_end: Any  # at the first node of a cycle, where it ends; else 0
    given: Any  # the value of an observed parent that belongs to another part; else -1
    parameters: Any
    likelihood: Any  # of each value, by the evidence
    tilt: Any  # of each value: how much more often it is drawn than its chance says

    @property
    def work(self) -> int:
        """Loop turns in one visit to every node."""
        return len(self.likelihood) + len(self.cause_base) + len(self.tests) + len(self.parents)

    @property
    def findings(self) -> Ints:
        """Its own nodes that have evidence."""
        is_observed = np.minimum.reduceat(self.likelihood, self.value_start[:-1]) < 1
        return np.flatnonzero(is_observed & (self.given < 0))

    @property
    def largest_cycle(self) -> int:
        return int((self.cycle_end - np.arange(len(self.cycle_end))).max(initial=0))


class Regions:
    """Cuts regions out of one problem, each in time proportional to its own size."""

    def __init__(self, problem: Problem) -> None:
        self._network = network = problem.network
        self._value_start = compute_offsets(network.sizes)
        self._likelihood = np.ones(self._value_start[-1])
        for node, weights in problem.evidence:
            values = self.likelihood(node)
            values *= np.divide(weights, max(weights) or 1)  # The plan accounts for the scale.
        self._cycle_end = np.zeros(network.node_count, np.int64)
        for first, end in network.cycles.tolist():
            self._cycle_end[first:end] = end

    def likelihood(self, node: int) -> Floats:
        return self._likelihood[self._value_start[node] : self._value_start[node + 1]]

    def cut(self, part: list[int]) -> tuple[Region, Ints]:
        """The region, and the network's node for each of its own."""
        network, own = self._network, np.array(part)
        causes = get_item_indices(network.cause_start, own)
        tests = network.tests[get_item_indices(network.test_start, causes)]
        parents = network.parents[get_item_indices(network.parent_start, own)]
        nodes = np.unique(np.concatenate([own, tests[:, 0], parents]))
        is_own = np.isin(nodes, own)
        tests[:, 0] = nodes.searchsorted(tests[:, 0])

        value_start = compute_offsets(network.sizes[nodes])
        likelihood = self._likelihood[get_item_indices(self._value_start, nodes)]
        given = np.full(len(nodes), -1)
        for node in np.flatnonzero(~is_own):
            given[node] = likelihood[value_start[node] : value_start[node + 1]].argmax()
        table_base, cause_base, parameters = _own_parameters(network, own, causes)
        tables = np.full(len(nodes), -1)
        tables[is_own] = table_base
        cycle_end = nodes.searchsorted(self._cycle_end[nodes])
        cycle_end[1:] *= cycle_end[1:] != cycle_end[:-1]
        region = Region(
            value_start,
            compute_offsets(get_item_counts(network.cause_start, nodes) * is_own),
            cause_base,
            compute_offsets(get_item_counts(network.test_start, causes)),
            tests,
            compute_offsets(get_item_counts(network.parent_start, nodes) * is_own),
            nodes.searchsorted(parents),
            tables,
            cycle_end,
            given,
            parameters,
            likelihood,
            np.ones(len(likelihood)),
        )
        return region, nodes


def _own_parameters(network: Network, nodes: Ints, causes: Ints) -> tuple[Ints, Ints, Floats]:
    """Where the nodes' tables and the causes' rows start in a copy of just their parameters."""
    rows, row_of_cause = np.unique(network.cause_row[causes], return_inverse=True)
    is_table = network.table_row[nodes] >= 0
    tables = nodes[is_table]
    cells = [
        network.sizes[node] * network.sizes[network.parents[start:end]].prod()
        for node, start, end in zip(
            tables, network.parent_start[tables], network.parent_start[tables + 1], strict=True
        )
    ]
    counts = np.concatenate([get_item_counts(network.row_start, rows), np.array(cells, np.int64)])
    sources = network.row_start[np.concatenate([rows, network.table_row[tables]])]
    bases = compute_offsets(counts)
    table_base = np.full(len(nodes), -1)
    table_base[is_table] = bases[len(rows) : -1]
    return table_base, bases[row_of_cause], network.parameters[concatenate_ranges(sources, counts)]
