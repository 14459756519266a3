"""A part's tables with the evidence worked in, cut down to what still depends on what."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from horn2bn.runtime.arrays import Floats, Ints
from horn2bn.runtime.progress import report_progress
from horn2bn.sampling.propagation import Tables

_ROUNDING = 1e-12


class Potential(NamedTuple):
    scope: tuple[int, ...]
    logs: Floats  # an axis for each node of the scope, over its possible values


class Potentials(NamedTuple):
    """No scope has a node with only one possible value."""

    value_start: Ints
    domains: list[Ints]  # each node's possible values
    bearing: list[Potential]  # of the findings and their ancestors
    barren: list[Potential]  # of the other nodes, parents first; each ends in its own node


def potentials_of(net: Tables, possible: Floats) -> Potentials:
    """`possible` is 0 for values that are known to be impossible."""
    cuts = net.value_start[1:-1]
    domains = [np.flatnonzero(each) for each in np.split(possible, cuts)]
    parents = [each.tolist() for each in np.split(net.parents, net.parent_start[1:-1])]
    sizes = np.diff(net.value_start).tolist()
    bears = (np.minimum.reduceat(net.likelihood, net.value_start[:-1]) < 1).tolist()
    for node in reversed(range(len(sizes))):
        for parent in parents[node] if bears[node] else ():
            bears[parent] = True
    with np.errstate(divide="ignore"):
        tables = np.split(np.log(net.tables), net.table_start[1:-1])
        likelihoods = np.split(np.log(net.likelihood), cuts)

    found = Potentials(net.value_start, domains, [], [])
    for node, table in enumerate(tables):
        report_progress("Planning a proposal")
        family = [*parents[node], node]
        logs = table.reshape([sizes[each] for each in family]) + likelihoods[node]
        for axis, each in enumerate(family):
            if len(domains[each]) < sizes[each]:
                logs = logs.take(domains[each], axis)
        whole = Potential(tuple(each for each in family if len(domains[each]) > 1), logs.squeeze())
        if not bears[node]:
            found.barren.extend([whole] if len(domains[node]) > 1 else [])
        elif len(whole.scope) < len(family):
            found.bearing.extend(_separated(whole))
        else:
            found.bearing.append(whole)
    return found


def _separated(potential: Potential) -> Iterator[Potential]:
    """Splits off each node that the rest do not depend on, as in a noisy-or known to be false."""
    scope, logs = potential
    for node in potential.scope:
        if len(scope) == 1:
            break
        axis = scope.index(node)
        rest = logs.max(axis, keepdims=True)
        own = logs.max(tuple(set(range(logs.ndim)) - {axis}), keepdims=True) - rest.max()
        product = own + rest
        if ((logs <= product + _ROUNDING) & (logs >= product - _ROUNDING)).all():
            yield Potential((node,), own.ravel())
            scope, logs = scope[:axis] + scope[axis + 1 :], rest.squeeze(axis)
    yield Potential(scope, logs)
