"""Building a Network node by node."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from horn2bn.network.network import Network
from horn2bn.runtime.arrays import create_int_array

type Test = tuple[int, int, int, int]
type Cause = tuple[int, Sequence[Test]]  # its row, and its tests


def create_value_test(node: int, value: int, size: int) -> Test:
    """The test that a node of `size` values has this one."""
    return (node, value, value, 1) if value else (node, 1, size - 1, 0)


class NetworkBuilder:
    """Collects rows and nodes. The caller adds parents before children, or declares a cycle."""

    def __init__(self, files: Iterable[str] = ()) -> None:
        self.files = tuple(files)
        self.names: list[str] = []
        self.states: list[tuple[str, ...] | None] = []
        self.sizes: list[int] = []
        self.cycles: list[tuple[int, int]] = []
        self.parameters: list[float] = []
        self._cause_start = [0]
        self._parent_start = [0]
        self._table_row: list[int] = []
        self._cause_row: list[int] = []
        self._test_start = [0]
        self._tests: list[Test] = []
        self._parents: list[int] = []
        self._row_start = [0]
        self._row_file: list[int] = []
        self._row_line: list[int] = []

    def add_row(self, distribution: Iterable[float], file: int = -1, line: int = 0) -> int:
        self.parameters += distribution
        self._row_start.append(len(self.parameters))
        self._row_file.append(file)
        self._row_line.append(line)
        return len(self._row_line) - 1

    def add_cause_node(
        self, name: str, states: tuple[str, ...] | None, size: int, causes: Iterable[Cause]
    ) -> int:
        for row, tests in causes:
            self._cause_row.append(row)
            self._tests += tests
            self._test_start.append(len(self._tests))
        return self._add_node(name, states, size, -1)

    def add_table_node(
        self,
        name: str,
        states: tuple[str, ...] | None,
        parents: Iterable[int],
        table: ArrayLike,
        file: int = -1,
        line: int = 0,
    ) -> int:
        """`table` has an axis for each parent and then one for the node, or is those rows."""
        rows = np.asarray(table, dtype=np.float64)
        size = rows.shape[-1]
        count = rows.size // size
        first_row, start = len(self._row_line), len(self.parameters)
        self.parameters += rows.ravel().tolist()
        self._row_start += range(start + size, start + rows.size + 1, size)
        self._row_file += [file] * count
        self._row_line += [line] * count
        self._parents += parents
        return self._add_node(name, states, size, first_row)

    def _add_node(self, name: str, states: tuple[str, ...] | None, size: int, row: int) -> int:
        self.names.append(name)
        self.states.append(states)
        self.sizes.append(size)
        self._table_row.append(row)
        self._cause_start.append(len(self._cause_row))
        self._parent_start.append(len(self._parents))
        return len(self.sizes) - 1

    def build(self) -> Network:
        return Network(
            names=tuple(self.names),
            states=tuple(self.states),
            sizes=create_int_array(self.sizes),
            is_combiner=np.zeros(len(self.sizes), np.bool_),
            cause_start=create_int_array(self._cause_start),
            parent_start=create_int_array(self._parent_start),
            table_row=create_int_array(self._table_row),
            cause_row=create_int_array(self._cause_row),
            test_start=create_int_array(self._test_start),
            tests=create_int_array(self._tests).reshape(-1, 4),
            parents=create_int_array(self._parents),
            cycles=create_int_array(self.cycles).reshape(-1, 2),
            row_start=create_int_array(self._row_start),
            row_file=create_int_array(self._row_file),
            row_line=create_int_array(self._row_line),
            row_role=np.zeros(len(self._row_line), np.int64),
            files=self.files,
            parameters=np.array(self.parameters, dtype=np.float64),
            unknowns=create_int_array([]).reshape(-1, 2),
            remainders=create_int_array([]),
        )
