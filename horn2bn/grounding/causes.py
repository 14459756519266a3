"""Ground causes as flat arrays."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from horn2bn.grounding.graph import Graph
from horn2bn.runtime.arrays import Flags, Ints, compute_offsets, create_int_array, gather_items

type Cause = tuple[int, int, Sequence[int]]  # head, row, tests

# A test is one integer: an atom's number plus a condition, which is a multiple of ATOMS.
ATOMS = 1 << 32
IS_TRUE = 0
IS_FALSE = ATOMS


class Conditions:
    """What tests ask of their atoms: (low, high, inside), as in a Network."""

    def __init__(self) -> None:
        self.ranges = [(1, 1, 1), (1, 1, 0)]
        self._known = {(1, 1, 1): IS_TRUE, (1, 1, 0): IS_FALSE}
        self._masks = [0b10, ~0b10]

    def encode_range(self, low: int, high: int, size: int, inside: bool = True) -> int:
        """That the value is, or is not, from low to high. That must depend on the value."""
        key = (low, high, int(inside)) if low else (high + 1, size - 1, int(not inside))
        if key not in self._known:
            self._known[key] = len(self.ranges) * ATOMS
            self.ranges.append(key)
            mask = (2 << key[1]) - (1 << key[0])
            self._masks.append(mask if key[2] else ~mask)
        return self._known[key]

    def encode_value(self, value: int, size: int) -> int:
        return self.encode_range(value, value, size)

    def get_passing_values(self, test: int) -> int:
        """The set of values that pass a test. It may hold values that the atom does not have."""
        return self._masks[test // ATOMS]


class Causes(NamedTuple):
    head: Ints
    row: Ints
    test_start: Ints
    tests: Ints

    @staticmethod
    def from_records(records: Sequence[int] | Ints, width: int) -> Causes:
        """From a run of records, each a head, a row and `width` tests."""
        table = np.array(records, dtype=np.int64).reshape(-1, width + 2)
        test_start = np.arange(len(table) + 1) * width
        return Causes(table[:, 0], table[:, 1], test_start, table[:, 2:].ravel())

    @staticmethod
    def from_list(causes: Sequence[Cause]) -> Causes:
        return Causes(
            create_int_array([cause[0] for cause in causes]),
            create_int_array([cause[1] for cause in causes]),
            compute_offsets([len(cause[2]) for cause in causes]),
            create_int_array([test for cause in causes for test in cause[2]]),
        )

    @staticmethod
    def concatenate_parts(*parts: Causes) -> Causes:
        return Causes(
            np.concatenate([part.head for part in parts]),
            np.concatenate([part.row for part in parts]),
            compute_offsets(np.concatenate([np.diff(part.test_start) for part in parts])),
            np.concatenate([part.tests for part in parts]),
        )

    @property
    def tested(self) -> Ints:
        """The atom of each test."""
        return self.tests & (ATOMS - 1)

    @property
    def test_cause(self) -> Ints:
        return np.repeat(np.arange(len(self.head)), np.diff(self.test_start))

    def take(self, causes: Ints) -> Causes:
        tests, test_start = gather_items(self.test_start, causes)
        return Causes(self.head[causes], self.row[causes], test_start, self.tests[tests])

    def select_causes(self, keep: Flags) -> Causes:
        return self if keep.all() else self.take(np.flatnonzero(keep))

    def select_tests(self, keep: Flags) -> Causes:
        return self._replace(
            test_start=compute_offsets(keep)[self.test_start], tests=self.tests[keep]
        )

    def to_list(self) -> list[Cause]:
        start, tests = self.test_start.tolist(), self.tests.tolist()
        bodies = (tests[first:end] for first, end in pairwise(start))
        return list(zip(self.head.tolist(), self.row.tolist(), bodies, strict=True))

    def group_by_head(self) -> dict[int, list[Cause]]:
        grouped: dict[int, list[Cause]] = {}
        for cause in self.to_list():
            grouped.setdefault(cause[0], []).append(cause)
        return grouped

    def find_ancestors(self, atoms: Iterable[int], count: int) -> Flags:
        """Which of `count` atoms are these, or are tested on the way to them."""
        parents = Graph(count, self.head[self.test_cause], self.tested)
        return create_flags(parents.find_reachable(atoms), count)


def create_flags(members: Sequence[int] | Ints, count: int) -> Flags:
    marked = np.zeros(count, dtype=np.bool_)
    marked[np.asarray(members, dtype=np.int64)] = True
    return marked
