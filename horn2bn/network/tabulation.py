"""Gates as plain probability tables, with a wide one split into a chain of helper nodes."""

from collections.abc import Iterator, Mapping
from math import prod
from typing import NamedTuple

import numpy as np

from horn2bn.network.gates import FIRST_PARAMETER, ONE, Cause, CptNode, Gate, Test
from horn2bn.runtime.arrays import Floats


class Family(NamedTuple):
    variable: int
    parents: tuple[int, ...]
    table: Floats  # an axis for each parent, then one for the variable


class Tabulator:
    """Each table has at most `most_rows` rows, unless one cause or one given table needs more."""

    def __init__(self, parameters: Floats, fresh: Iterator[int], most_rows: int) -> None:
        self._parameters = parameters
        self._fresh = fresh  # numbers for helpers
        self._most_rows = most_rows
        self._sizes: dict[int, int] = {}
        self._position: dict[int, int] = {}
        self._families: list[Family] = []

    def tabulate(self, gates: Mapping[int, Gate | CptNode]) -> list[Family]:
        """Families that come parents first, as the gates must."""
        for variable, gate in gates.items():
            if isinstance(gate, Gate):
                self._add_gate(variable, gate)
            else:
                shape = (*map(self._sizes.__getitem__, gate.parents), gate.size)
                first = gate.base - FIRST_PARAMETER
                table = self._parameters[first : first + prod(shape)].reshape(shape)
                self._add(Family(variable, gate.parents, table))
        return self._families

    def _add(self, family: Family) -> int:
        self._sizes[family.variable] = family.table.shape[-1]
        self._position[family.variable] = len(self._families)
        self._families.append(family)
        return family.variable

    def _rows(self, parents: Mapping[int, object]) -> int:
        return prod(map(self._sizes.__getitem__, parents))

    def _add_gate(self, variable: int, gate: Gate) -> None:
        """Each link of the chain holds the highest value that the causes so far have fired."""
        causes = [self._shorten_body(cause) for cause in gate.causes]
        causes.sort(key=lambda cause: max([self._position[p] for p, _ in cause[0]], default=-1))
        earlier: int | None = None
        parents: dict[int, object] = {}
        link: list[Cause] = []
        for cause in causes:
            wider = parents | dict(cause[0])
            if link and len(wider) > len(parents) and self._rows(wider) > self._most_rows:
                earlier = self._add(
                    self._create_family(next(self._fresh), gate.size, link, earlier)
                )
                link, wider = [], {earlier: None} | dict(cause[0])
            link.append(cause)
            parents = wider
        self._add(self._create_family(variable, gate.size, link, earlier))

    def _shorten_body(self, cause: Cause) -> Cause:
        """The cause with the start of a long body replaced by a helper that is true if it holds."""
        tests, base, outcomes = cause
        kept: list[Test] = []
        for test in sorted(tests, key=lambda test: self._position[test[0]]):
            if len(kept) > 1 and self._rows(dict([*kept, test])) > self._most_rows // 2:
                holds: Cause = tuple(kept), 0, ((1, ONE),)
                kept = [(self._add(self._create_family(next(self._fresh), 2, [holds], None)), 0b10)]
            kept.append(test)
        return tuple(kept), base, outcomes

    def _create_family(
        self, variable: int, size: int, causes: list[Cause], earlier: int | None
    ) -> Family:
        parents = list(dict.fromkeys(parent for tests, _, _ in causes for parent, _ in tests))
        start = np.eye(1, size)[0] if earlier is None else np.eye(size)
        parents += [] if earlier is None else [earlier]
        shape = [self._sizes[parent] for parent in parents]
        table = np.broadcast_to(start, (*shape, size)).copy()
        for tests, base, outcomes in causes:
            fires = np.zeros(size)
            for value, offset in outcomes:
                fires[value] = self._parameters[base + offset - FIRST_PARAMETER] if base else 1
            applies = np.ones(shape, bool)
            for parent, mask in tests:
                axis = parents.index(parent)
                passes = np.array([mask >> value & 1 for value in range(shape[axis])], bool)
                applies &= passes.reshape(-1, *[1] * (len(shape) - axis - 1))
            # The greater of two draws, with no subtraction.
            was = table[applies]
            now = was * fires.cumsum()
            now[:, 1:] += was[:, :-1].cumsum(axis=1) * fires[1:]
            table[applies] = now
        return Family(variable, tuple(parents), table)
