"""The user's clause instances, read back from the nodes and rows that implement them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from horn2bn.network.builder import Test
from horn2bn.network.editor import get_causes
from horn2bn.network.network import COMPLETE, SWAPPED, Network
from horn2bn.runtime.arrays import Floats


class ClauseInstance(NamedTuple):
    head: int
    node: int  # that has the cause: `head`, or one of its combiners
    position: int  # among the causes of `node`
    row: int
    body: tuple[Test, ...]  # tests no combiner


def find_instances(network: Network, head: int) -> Iterator[ClauseInstance]:
    """The instances of the clauses for `head`. A combiner's own rows belong to no file."""
    nodes, visited = [head], {head}
    for node in nodes:
        causes = get_causes(network, node)
        tested = (test[0] for _, tests in causes for test in tests)
        for parent in tested:
            if network.is_combiner[parent] and parent not in visited:
                visited.add(parent)
                nodes.append(parent)
        for position, (row, tests) in enumerate(causes):
            if len(nodes) == 1 or network.row_file[row] >= 0:
                yield ClauseInstance(head, node, position, row, _get_written_body(network, tests))


def _get_written_body(network: Network, tests: Sequence[Test]) -> tuple[Test, ...]:
    """A combiner that must be true stands for the body of its first cause. One that must be false
    only arbitrates between causes."""
    body: list[Test] = []
    for test in tests:
        node, _, _, inside = test
        if not network.is_combiner[node]:
            body.append(test)
        elif inside:
            body += _get_written_body(network, get_causes(network, node)[0][1])
    return tuple(body)


def orient_as_written(network: Network, row: int, values: Floats) -> Floats:
    """`values`, one for each parameter of `row`, in the order that the clause gave them."""
    return values[::-1] if network.row_role[row] & SWAPPED else values


def get_written_row(network: Network, row: int) -> Floats:
    return orient_as_written(network, row, network.get_row(row))


def get_first_written_value(network: Network, row: int) -> int:
    """Lower values of a cause's row mean that it did not fire."""
    return 0 if network.row_role[row] & COMPLETE else 1
