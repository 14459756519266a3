"""A proposal tilted towards the evidence by belief propagation (EPIS-BN, Yuan and Druzdzel 2003).

Unlike theirs, a child's message depends on the parents already drawn. So the last parent of an
observed, certain function is drawn to fit it, and the sample is not wasted.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from horn2bn.network.tabulation import Family
from horn2bn.runtime.arrays import Floats, Ints, compute_offsets, concatenate_ranges
from horn2bn.runtime.errors import ImpossibleEvidenceError
from horn2bn.runtime.jit.kernel import split_into_chunks
from horn2bn.runtime.progress import report_progress
from horn2bn.sampling.propagation import Messages, Tables, look_ahead, sweep_down, sweep_up
from horn2bn.sampling.proposal import Proposal

MOST_ROWS = 32
CAUTIOUS, SHARP = 1e-2, 1e-9  # least shares
_ROUNDS, _SETTLED = 40, 1e-4
_MATTERS = 1e-3
_MOST_SURPRISE, _MOST_LIFT = 3.0, 30.0


class Guide(NamedTuple):
    proposal: Proposal
    surprise: Floats  # of each node: about the factor by which it alone inflates plain weights
    lift: float  # the most that the evidence multiplies the chance of a value that matters
    fit: Floats  # of each node: its approximate prior chance of agreeing with the evidence
    belief: Floats  # of each value: its approximate posterior
    support: Floats  # of each value: what the evidence makes of it; 0 only if it is impossible
    upward: Floats  # the messages to parents

    @property
    def sees_a_rare_cause(self) -> bool:
        """One that would explain the evidence. A pilot of plain weighting cannot see it."""
        return bool(self.surprise.max() > _MOST_SURPRISE or self.lift > _MOST_LIFT)


def arrange(
    families: list[Family], likelihoods: Mapping[int, Floats], first_helper: int
) -> tuple[Tables, dict[int, int]]:
    """The tables in the order of drawing, and each variable's place in it."""
    families = _eager_order(families, likelihoods, first_helper)
    position = {family.variable: at for at, family in enumerate(families)}
    return _tables(families, position, likelihoods), position


def make_guide(net: Tables, least: float, against: Guide | None = None) -> Guide:
    """No message gives a possible value a share below `least`: loops make beliefs too sure.

    Messages start even, or else as the opposite of those of the guide to go `against`.
    """
    values, edges = len(net.likelihood), len(net.parents)
    upward = np.ones(net.message_start[-1])
    if against:
        upward = least / np.maximum(against.upward, least)
    messages = Messages(
        np.ones(len(upward)),
        upward,
        np.ones(values),
        np.ones(values),
        np.empty(np.diff(net.table_start).max()),
        least,
    )
    degrees = 1 + np.diff(net.parent_start)
    work = np.diff(net.table_start) * degrees
    turns = 10 * _ROUNDS * int(work.sum())
    down, up = sweep_down.select_implementation(turns), sweep_up.select_implementation(turns)
    calls = split_into_chunks(work * degrees)
    for done in range(_ROUNDS):
        before = messages.upward.copy()
        for start, end in calls:
            report_progress("Propagating beliefs", done / _ROUNDS)
            down(net, messages, start, end)
        for start, end in reversed(calls):
            report_progress("Propagating beliefs", done / _ROUNDS)
            up(net, messages, start, end, done == 0)
        if done == 0:
            prior = messages.prior.copy()
        elif not edges or np.abs(messages.upward - before).max() < _SETTLED:
            break

    sizes = np.diff(net.message_start).tolist()
    rows: list[int] = []  # of the parents up to each edge
    for edge, child in enumerate(net.children.tolist()):
        rows.append(sizes[edge] * (rows[-1] if edge > net.parent_start[child] else 1))
    look_start = compute_offsets(rows)
    look, own, log_first = (
        np.empty(look_start[-1]),
        np.empty(len(net.tables)),
        np.empty(len(net.value_start) - 1),
    )
    look_ahead.select_implementation(10 * len(own))(net, messages, look_start, look, own, log_first)

    if log_first.min() == -np.inf:
        raise ImpossibleEvidenceError("the evidence is impossible")

    posterior = _normalised(messages.prior * messages.support, net)
    plain = _normalised(prior * net.likelihood, net)
    surprise = np.add.reduceat(posterior**2 / (plain + 1e-300), net.value_start[:-1])
    lift = (posterior / (plain + 1e-300))[posterior > _MATTERS].max(initial=1)
    proposal = _proposal(net, own, look, look_start, float(log_first.sum()))
    fit = np.add.reduceat(prior * net.likelihood, net.value_start[:-1])
    return Guide(proposal, surprise, lift, fit, posterior, messages.support, upward)


def plain_proposal(net: Tables, guide: Guide) -> Proposal:
    """Likelihood weighting, but for values that the guide knows to be impossible."""
    weights, sizes = net.likelihood * (guide.support > 0), np.diff(net.value_start)
    nodes = np.repeat(np.arange(len(sizes)), np.diff(net.table_start))
    values = (np.arange(len(nodes)) - net.table_start[nodes]) % sizes[nodes]
    return guide.proposal._replace(
        factor_start=np.arange(len(sizes) + 1),
        scope_first=net.parent_start[:-1],
        scope_end=net.parent_start[1:],
        table_first=net.table_start[:-1],
        tables=net.tables * weights[net.value_start[nodes] + values],
        log_first=0.0,
    )


def _proposal(
    net: Tables, own: Floats, look: Floats, look_start: Ints, log_first: float
) -> Proposal:
    """A node's factors are its own table, and then one for each child."""
    sizes = np.diff(net.value_start)
    nodes, edges = np.arange(len(sizes)), net.out_edges

    def each(of_node: Ints, of_edge: Ints) -> Ints:
        return np.insert(of_edge, net.out_start[:-1], of_node)

    return Proposal(
        order=nodes,
        value_start=net.value_start,
        counts=sizes,
        ranks=concatenate_ranges(np.zeros_like(sizes), sizes),
        factor_start=compute_offsets(1 + np.diff(net.out_start)),
        scope_first=net.parent_start[each(nodes, net.children[edges])],
        scope_end=each(net.parent_start[1:], edges),
        scopes=net.parents,
        table_first=each(net.table_start[:-1], len(own) + look_start[edges]),
        tables=np.concatenate([own, look]),
        bias=np.ones(len(net.likelihood)),
        log_first=log_first,
    )


def _normalised(values: Floats, net: Tables) -> Floats:
    totals = np.add.reduceat(values, net.value_start[:-1]) + 1e-300
    shares: Floats = values / np.repeat(totals, np.diff(net.value_start))
    return shares


def _eager_order(
    families: list[Family], observed: Mapping[int, object], first_helper: int
) -> list[Family]:
    """Helpers and observed nodes come as soon as they can, so that later draws know of them."""
    waiting = {family.variable: len(family.parents) for family in families}
    eager: dict[int, list[Family]] = {}
    for family in families:
        if family.variable >= first_helper or family.variable in observed:
            for parent in family.parents:
                eager.setdefault(parent, []).append(family)
    ordered: dict[int, Family] = {}
    for next_in_turn in families:
        pending = [next_in_turn]
        while pending:
            family = pending.pop()
            if family.variable not in ordered:
                ordered[family.variable] = family
                for child in eager.get(family.variable, ()):
                    waiting[child.variable] -= 1
                    if not waiting[child.variable]:
                        pending.append(child)
    return list(ordered.values())


def _tables(
    families: list[Family], position: dict[int, int], likelihoods: Mapping[int, Floats]
) -> Tables:
    parent_list: list[int] = []
    tables = []
    for _, its_parents, table in families:
        places = [position[parent] for parent in its_parents]
        axes = sorted(range(len(places)), key=places.__getitem__)
        parent_list += sorted(places)
        tables.append(table.transpose(*axes, len(axes)).ravel())
    parents = np.array(parent_list, np.int64)
    sizes = np.array([family.table.shape[-1] for family in families])
    counts = [len(family.parents) for family in families]
    value_start, likelihood = compute_offsets(sizes), np.ones(sizes.sum())
    for variable, weights in likelihoods.items():
        likelihood[value_start[position[variable]] :][: len(weights)] = weights
    return Tables(
        value_start,
        compute_offsets(counts),
        parents,
        np.repeat(np.arange(len(families)), counts),
        compute_offsets(np.bincount(parents, minlength=len(families))),
        parents.argsort(kind="stable"),
        compute_offsets(sizes[parents]),
        compute_offsets([len(table) for table in tables]),
        np.concatenate(tables),
        likelihood,
    )
