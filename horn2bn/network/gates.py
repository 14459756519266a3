"""A network's nodes as gates: Python tuples, with sets of values as bit masks."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from horn2bn.network.network import Network

# Indices into a circuit's values: the constants 0 and 1, and then the network's parameters.
ZERO, ONE, FIRST_PARAMETER = 0, 1, 2

# (variable, the values that pass). "All but these" is a negative mask, so it needs no size.
type Test = tuple[int, int]
# (value, offset): the cause fires the value with probability `values[base + offset]`.
type Outcomes = tuple[tuple[int, int], ...]
# (tests in order of variable, base, outcomes). A certain cause has base 0 and offset ONE.
type Cause = tuple[tuple[Test, ...], int, Outcomes]


class Gate(NamedTuple):
    """A variable that takes the highest value that its causes fire."""

    size: int
    causes: list[Cause]


class CptNode(NamedTuple):
    size: int
    parents: tuple[int, ...]
    base: int


def read_gates(network: Network) -> list[Gate | CptNode]:
    tests = [
        (node, (2 << high) - (1 << low) if inside else ~((2 << high) - (1 << low)))
        for node, low, high, inside in zip(*network.tests.T.tolist(), strict=True)
    ]
    bases, outcomes = _read_rows(network)
    causes = [
        (
            tuple(tests[start:end]) if end - start < 2 else conjoin_tests(tests[start:end]),
            bases[row],
            outcomes[row],
        )
        for (start, end), row in zip(
            pairwise(network.test_start.tolist()), network.cause_row.tolist(), strict=True
        )
    ]
    sizes = network.sizes.tolist()
    gates: list[Gate | CptNode] = [
        Gate(size, causes[start:end])
        for size, (start, end) in zip(sizes, pairwise(network.cause_start.tolist()), strict=True)
    ]
    for node in np.flatnonzero(network.table_row >= 0).tolist():
        parents = network.parents[network.parent_start[node] : network.parent_start[node + 1]]
        base = FIRST_PARAMETER + int(network.row_start[network.table_row[node]])
        gates[node] = CptNode(sizes[node], tuple(parents.tolist()), base)
    return gates


def conjoin_tests(tests: list[Test]) -> tuple[Test, ...]:
    """The tests in order of variable, one for each."""
    masks = dict(tests)
    if len(masks) < len(tests):
        for variable, mask in tests:
            masks[variable] &= mask
    return tuple(sorted(masks.items()))


def _read_rows(network: Network) -> tuple[dict[int, int], dict[int, Outcomes]]:
    possible = (network.parameters > 0).tobytes()
    rows = np.flatnonzero(np.bincount(network.cause_row))  # np.unique has a slow import.
    shared: dict[bytes, Outcomes] = {}
    bases, outcomes = {}, {}
    for row, start, end in zip(
        rows.tolist(),
        network.row_start[rows].tolist(),
        network.row_start[rows + 1].tolist(),
        strict=True,
    ):
        support = possible[start:end]
        if support not in shared:
            values = [value for value, flag in enumerate(support) if flag]
            shared[support] = tuple((value, value if len(values) > 1 else ONE) for value in values)
        outcomes[row] = shared[support]
        bases[row] = FIRST_PARAMETER + start if len(shared[support]) > 1 else 0
    return bases, outcomes
