"""Damped loopy belief propagation (Pearl 1988), over small tables.

A wide noisy-or is a chain of them, so its messages cost time linear in its parents. A message is
zero only where the value is truly impossible: underflow never makes one so.
"""

from math import exp, inf, log
from typing import Any, NamedTuple

from horn2bn.runtime.jit.kernel import Kernel, subroutine

_DAMPING = 0.5
_POSITIVE = 1e-290


class Tables(NamedTuple):
    """A network of table nodes, in the order in which they are drawn. An *edge* is a place in
    `parents`; a node's are in that order too, the last varying fastest in its table."""

    value_start: Any
    parent_start: Any
    parents: Any
    children: Any  # of each edge
    out_start: Any
    out_edges: Any  # from each node to its children
    message_start: Any  # of each edge
    table_start: Any
    tables: Any
    likelihood: Any


class Messages(NamedTuple):
    downward: Any  # Pearl's pi, on each edge
    upward: Any  # lambda
    prior: Any  # of each value: its probability by the downward messages
    support: Any  # its likelihood, by the evidence and the upward messages
    scratch: Any
    least: float  # the share in any message of a value that is possible at all


@Kernel
def sweep_down(net: Tables, messages: Messages, start: int, end: int) -> None:
    for node in range(start, end):
        _sum_table(net, messages, node, -1, messages.prior, net.value_start[node])
        _send_down(net, messages, node)


@Kernel
def sweep_up(net: Tables, messages: Messages, start: int, end: int, first_round: bool) -> None:
    for node in range(end - 1, start - 1, -1):
        _gather_support(net, messages, node)
        for edge in range(net.parent_start[node], net.parent_start[node + 1]):
            _sum_table(net, messages, node, edge, messages.scratch, 0)
            first = net.message_start[edge]
            for value in range(net.message_start[edge + 1] - first):
                new, old = messages.scratch[value], messages.upward[first + value]
                damped = new > 0 and not first_round
                messages.upward[first + value] = new + _DAMPING * (old - new) if damped else new


@subroutine
def _sum_table(net: Tables, messages: Messages, node: int, to: int, out: Any, start: int) -> None:
    """The message along the edge `to`; or, for -1, the node's own distribution."""
    first, size = net.value_start[node], net.value_start[node + 1] - net.value_start[node]
    length = size if to < 0 else net.message_start[to + 1] - net.message_start[to]
    for value in range(length):
        out[start + value] = 0.0
    table = net.table_start[node]
    for row in range((net.table_start[node + 1] - table) // size):
        weight, rest, target = 1.0, row, 0
        for edge in range(net.parent_start[node + 1] - 1, net.parent_start[node] - 1, -1):
            rest, value = divmod(rest, net.message_start[edge + 1] - net.message_start[edge])
            if edge == to:
                target = value
            else:
                weight = times(weight, messages.downward[net.message_start[edge] + value])
        for value in range(size if weight > 0 else 0):
            term = times(weight, net.tables[table + row * size + value])
            if to < 0:
                out[start + value] += term
            else:
                out[start + target] += times(term, messages.support[first + value])
    _normalise(out, start, length, messages.least)


@subroutine
def times(x: float, y: float) -> float:
    """A product that is zero only if a factor is."""
    return max(x * y, _POSITIVE) if x > 0 and y > 0 else 0.0


@subroutine
def _normalise(values: Any, start: int, length: int, least: float) -> None:
    total = 0.0
    for at in range(start, start + length):
        total += values[at]
    for at in range(start, start + length):
        if values[at] > 0:
            values[at] = max(values[at] / total, least)


@subroutine
def _gather_support(net: Tables, messages: Messages, node: int) -> None:
    first, end, support = net.value_start[node], net.value_start[node + 1], messages.support
    peak = -inf
    for at in range(first, end):
        logarithm = log(net.likelihood[at]) if net.likelihood[at] > 0 else -inf
        for out in range(net.out_start[node], net.out_start[node + 1]):
            message = messages.upward[net.message_start[net.out_edges[out]] + at - first]
            logarithm += log(message) if message > 0 else -inf
        support[at] = logarithm
        peak = max(peak, logarithm if messages.prior[at] > 0 else -inf)
    for at in range(first, end):
        possible = support[at] > -inf and messages.prior[at] > 0
        support[at] = max(exp(support[at] - peak), _POSITIVE) if possible else 0.0


@subroutine
def _send_down(net: Tables, messages: Messages, node: int) -> None:
    """Each child gets the belief without its own say. A value that it ruled out stays out."""
    _gather_support(net, messages, node)
    first, size = net.value_start[node], net.value_start[node + 1] - net.value_start[node]
    for out in range(net.out_start[node], net.out_start[node + 1]):
        start = net.message_start[net.out_edges[out]]
        for value in range(size):
            belief = times(messages.prior[first + value], messages.support[first + value])
            messages.downward[start + value] = belief and belief / messages.upward[start + value]
        _normalise(messages.downward, start, size, messages.least)


@Kernel
def look_ahead(
    net: Tables, messages: Messages, look_start: Any, look: Any, own: Any, log_first: Any
) -> None:
    """What each node expects of the evidence, as its parents are drawn one by one.

    `look` has, for each edge and each joint value of the parents up to it, the factor by which that
    expectation changes. `own` is the node's table, with its evidence, over the last expectation.
    """
    for node in range(len(net.value_start) - 1):
        first, size = net.value_start[node], net.value_start[node + 1] - net.value_start[node]
        table, rows = (
            net.table_start[node],
            (net.table_start[node + 1] - net.table_start[node]) // size,
        )
        expected = messages.scratch
        for row in range(rows):
            start, total = table + row * size, 0.0
            for value in range(size):
                total += times(net.tables[start + value], messages.support[first + value])
            for value in range(size):
                allowed = total > 0 and messages.support[first + value] > 0
                chance = net.tables[start + value] * net.likelihood[first + value]
                own[start + value] = chance / total if allowed else 0.0
            expected[row] = total
        for edge in range(net.parent_start[node + 1] - 1, net.parent_start[node] - 1, -1):
            values = net.message_start[edge + 1] - net.message_start[edge]
            rows //= values
            for row in range(rows):
                total = 0.0
                for value in range(values):
                    chance = messages.downward[net.message_start[edge] + value]
                    total += times(chance, expected[row * values + value])
                for cell in range(row * values, (row + 1) * values):
                    look[look_start[edge] + cell] = expected[cell] / total if total > 0 else 0.0
                expected[row] = total
        log_first[node] = log(expected[0]) if expected[0] > 0 else -inf
