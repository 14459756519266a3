"""Ground causes and parameters, in the user's own names."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from horn2bn.formats.literals import format_evidence
from horn2bn.network.builder import Test
from horn2bn.network.editor import get_causes
from horn2bn.network.network import Network
from horn2bn.network.provenance import find_instances, get_first_written_value, get_written_row
from horn2bn.network.structure import list_children, list_parents
from horn2bn.runtime.errors import Source

_MAX_DEPTH, _MAX_BRANCH_COUNT, _MAX_LINE_LENGTH = 3, 4, 120


class CauseFormatter:
    def __init__(self, network: Network, sources: Sequence[Source]) -> None:
        self._network = network
        self._sources = sources

    @cached_property
    def _lines(self) -> dict[str, list[str]]:
        return {source.name: source.text.split("\n") for source in self._sources}

    @cached_property
    def _children(self) -> list[list[int]]:
        return list_children(list_parents(self._network))

    def get_location(self, row: int) -> tuple[str | None, int | None]:
        file = self._network.row_file[row]
        if file < 0:
            return None, None
        return self._network.files[file], int(self._network.row_line[row])

    def get_clause_text(self, row: int) -> str:
        """The line on which the row's clause begins, or nothing."""
        file, line = self.get_location(row)
        lines = self._lines.get(file or "", [])
        return lines[line - 1].strip()[:_MAX_LINE_LENGTH] if line and line <= len(lines) else ""

    def get_probabilities(self, row: int) -> list[float]:
        return list(get_written_row(self._network, row).tolist())

    def format_instance(self, node: int, row: int, tests: Sequence[Test]) -> str:
        """A cause as a ground clause, without the conditions that were certain."""
        fired = {
            value: probability
            for value, probability in enumerate(self.get_probabilities(row))
            if value >= get_first_written_value(self._network, row) and probability
        }
        heads = " ; ".join(self._network.format_label(node, value) for value in fired)
        if len(tests) == 1 and (choice := self._find_choice(tests[0])):
            row, choice_tests = choice
            fired, tests = {1: self.get_probabilities(row)[tests[0][1]]}, choice_tests
        body = f" <- {self.format_body(tests)}" if tests else ""
        numbers = ", ".join(f"{probability:.6g}" for probability in fired.values())
        return heads + body + ("" if numbers == "1" else f" : {numbers}")

    def _find_choice(self, test: Test) -> tuple[int, Sequence[Test]] | None:
        """The one cause of the helper that picks among exclusive heads, if the test is of one."""
        node, low, high, inside = test
        if self._network.names[node] or low != high or not inside:
            return None
        causes = get_causes(self._network, node)
        return causes[0] if len(causes) == 1 else None

    def format_body(self, tests: Sequence[Test], depth: int = 0) -> str:
        return ", ".join(self._format_literal(test, depth) for test in tests)

    def _format_literal(self, test: Test, depth: int) -> str:
        network = self._network
        node, low, high, inside = test
        if name := network.names[node]:
            weights = [(low <= value <= high) == inside for value in range(network.sizes[node])]
            return format_evidence(name, network.states[node], weights)
        causes = get_causes(network, node) if depth < _MAX_DEPTH else []
        branches = [
            self.format_body(tests, depth + 1) or "chance"
            for _, tests in causes[:_MAX_BRANCH_COUNT]
        ]
        if len(causes) > _MAX_BRANCH_COUNT or not causes:
            branches.append("...")
        return f"{'' if inside else 'not '}({' ; '.join(branches)})"

    def format_parameter(self, row: int, value: int, cause: int | None) -> str:
        """For one `cause`, or for all that share `row`."""
        network = self._network
        tables = np.flatnonzero((network.table_row >= 0) & (network.table_row <= row))
        if len(tables) and row not in network.cause_row:
            node = int(tables[network.table_row[tables].argmax()])
            parents = network.parents[network.parent_start[node] : network.parent_start[node + 1]]
            values = np.unravel_index(
                row - network.table_row[node], network.sizes[parents].tolist()
            )
            given = ", ".join(
                map(network.format_label, parents.tolist(), map(int, values), strict=False)
            )
            return f"P({network.format_label(node, value)}{' | ' * bool(given)}{given})"
        causes = np.flatnonzero(network.cause_row == row).tolist() if cause is None else [cause]
        # One instance says more than its clause.
        text = (len(causes) > 1 and self.get_clause_text(row)) or self._format_cause(causes[0])
        if np.count_nonzero(network.get_row(row)[get_first_written_value(network, row) :]) < 2:
            return text
        states = network.states[network.find_cause_nodes(causes[:1])[0]]
        return f"{text} ({states[value] if states else f'head {value}'})"

    def _format_cause(self, cause: int) -> str:
        """The clause instance that a cause of the network implements."""
        network = self._network
        head = node = network.find_cause_nodes([cause])[0]
        position, row = cause - int(network.cause_start[node]), int(network.cause_row[cause])
        while network.is_combiner[head] and self._children[head]:
            head = self._children[head][0]
        if network.names[head]:
            for instance in find_instances(network, head):
                if (instance.node, instance.position) == (node, position):
                    return self.format_instance(head, row, instance.body)
        return self.get_clause_text(row)
