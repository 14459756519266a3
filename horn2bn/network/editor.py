"""Changing a network: new nodes, and new causes for old ones."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from horn2bn.network.builder import Cause, Test
from horn2bn.network.network import EvidenceFactor, Network, Problem
from horn2bn.runtime.arrays import (
    Ints,
    compute_offsets,
    concatenate_ranges,
    get_item_counts,
    get_item_indices,
)


def get_causes(network: Network, node: int) -> list[Cause]:
    first, end = network.cause_start[node : node + 2]
    bounds = network.test_start[first : end + 1].tolist()
    return [
        (row, [tuple(test) for test in network.tests[start:stop].tolist()])
        for row, start, stop in zip(
            network.cause_row[first:end].tolist(), bounds, bounds[1:], strict=False
        )
    ]


def create_finding_tests(finding: EvidenceFactor) -> list[Test]:
    """Tests that hold where the finding gives any weight."""
    node, weights = finding
    tests = [
        (node, value, value, 0) for value, weight in enumerate(weights) if value and not weight
    ]
    return tests if weights[0] else [(node, 1, len(weights) - 1, 1), *tests]


class NetworkEditor:
    """Edits that `build_problem` applies at once. Until then, old nodes keep their indices."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.cycles: list[tuple[int, int]] = []  # among the new nodes
        self._network = problem.network
        self._nodes: list[tuple[str, tuple[str, ...] | None, int, Any, bool]] = []
        self._causes: dict[int, Sequence[Cause]] = {}
        self._rows: list[tuple[tuple[float, ...], int | None]] = []
        self._row_numbers: dict[object, int] = {}
        self._coins: list[int] = []

    def add_shared_row(self, distribution: Iterable[float], like: int | None = None) -> int:
        """A new row, which belongs to the same clause as the row `like`."""
        key = tuple(distribution), like
        if key not in self._row_numbers:
            self._row_numbers[key] = self._add_row(*key)
        return self._row_numbers[key]

    def copy_row(self, row: int) -> int:
        """A row that no other cause shares."""
        return self._add_row(tuple(self._network.get_row(row).tolist()), row)

    def _add_row(self, distribution: tuple[float, ...], like: int | None) -> int:
        self._rows.append((distribution, like))
        return len(self._network.row_line) + len(self._rows) - 1

    def add_certain_row(self, value: int, size: int, like: int | None = None) -> int:
        return self.add_shared_row([float(value == other) for other in range(size)], like)

    def add_node(
        self,
        causes: Sequence[Cause],
        size: int = 2,
        name: str = "",
        states: tuple[str, ...] | None = None,
        term: Any = None,
        is_combiner: bool = False,
    ) -> int:
        """A node after all the others."""
        self._nodes.append((name, states, size, term, is_combiner))
        node = self._network.node_count + len(self._nodes) - 1
        self._causes[node] = causes
        return node

    def add_coin(self, row: int, size: int) -> int:
        """A helper that draws from a row, before all the others."""
        self._coins.append(self.add_node([(row, ())], size))
        return self._coins[-1]

    def set_causes(self, node: int, causes: Sequence[Cause]) -> None:
        self._causes[node] = causes

    def build_problem(self) -> Problem:
        """The nodes move up by the number of coins."""
        old, problem = self._network, self.problem
        count = old.node_count + len(self._nodes)
        coins = np.array(self._coins, np.int64)
        order = np.concatenate([coins, np.setdiff1d(np.arange(count), coins)])
        moved = order.argsort()
        network = self._apply_rows(self._apply_causes(order, moved))

        def reorder_field(existing: Iterable[Any], field: int) -> list[Any]:
            both = [*existing, *(node[field] for node in self._nodes)]
            return [both[node] for node in order.tolist()]

        cycles = np.array([*old.cycles.tolist(), *self.cycles], np.int64).reshape(-1, 2)
        network = network._replace(
            names=reorder_field(old.names, 0),
            states=reorder_field(old.states, 1),
            sizes=np.array(reorder_field(old.sizes.tolist(), 2), np.int64),
            is_combiner=np.array(reorder_field(old.is_combiner.tolist(), 4), np.bool_),
            cycles=moved[cycles - (0, 1)] + (0, 1),
        )
        new_index = moved.tolist()
        return problem._replace(
            network=network,
            queries=[(new_index[node], value) for node, value in problem.queries],
            evidence=[
                EvidenceFactor(new_index[node], weights) for node, weights in problem.evidence
            ],
            observable=[new_index[node] for node in problem.observable],
            intervened={new_index[node] for node in problem.intervened},
            terms=reorder_field(problem.terms, 3) if problem.terms else (),
        )

    def _apply_causes(self, order: Ints, moved: Ints) -> Network:
        old, added = self._network, (0, len(self._nodes))
        changed = np.array(list(self._causes), np.int64)
        new = [cause for causes in self._causes.values() for cause in causes]
        new_start = compute_offsets([len(causes) for causes in self._causes.values()])
        first, counts = np.pad(old.cause_start[:-1], added), np.pad(np.diff(old.cause_start), added)
        first[changed], counts[changed] = len(old.cause_row) + new_start[:-1], np.diff(new_start)
        causes = concatenate_ranges(first[order], counts[order])

        new_tests = np.array([test for _, tests in new for test in tests], np.int64).reshape(-1, 4)
        test_start = np.append(
            old.test_start, len(old.tests) + compute_offsets([len(t) for _, t in new])[1:]
        )
        tests = np.concatenate([old.tests, new_tests])[get_item_indices(test_start, causes)]
        tests[:, 0] = moved[tests[:, 0]]
        table_row = np.pad(old.table_row, added)
        table_row[changed] = -1
        parent_counts = np.pad(np.diff(old.parent_start), added) * (table_row >= 0)
        parents = concatenate_ranges(
            np.pad(old.parent_start[:-1], added)[order], parent_counts[order]
        )
        return old._replace(
            cause_start=compute_offsets(counts[order]),
            cause_row=np.append(old.cause_row, np.array([r for r, _ in new], np.int64))[causes],
            test_start=compute_offsets(get_item_counts(test_start, causes)),
            tests=tests,
            table_row=table_row[order],
            parent_start=compute_offsets(parent_counts[order]),
            parents=moved[old.parents[parents]],
        )

    def _apply_rows(self, network: Network) -> Network:
        rows = [row for row, _ in self._rows]

        def inherit_column(column: Ints, default: int) -> Ints:
            added = [default if like is None else column[like] for _, like in self._rows]
            return np.append(column, np.array(added, np.int64))

        ends = len(network.parameters) + compute_offsets([len(row) for row in rows])[1:]
        return network._replace(
            row_start=np.append(network.row_start, ends),
            row_file=inherit_column(network.row_file, -1),
            row_line=inherit_column(network.row_line, 0),
            row_role=inherit_column(network.row_role, 0),
            parameters=np.append(
                network.parameters, [probability for row in rows for probability in row]
            ),
        )


def replace_distributions(
    problem: Problem, distributions: Mapping[int, Sequence[float]]
) -> Problem:
    """The problem in which each of these nodes has no parents, and draws from its distribution."""
    editor = NetworkEditor(problem)
    for node, distribution in distributions.items():
        editor.set_causes(node, [(editor.add_shared_row(distribution), ())])
    return editor.build_problem()
