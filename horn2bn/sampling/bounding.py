"""A proposal from weighted mini-bucket elimination (Liu and Ihler 2011).

A turn's buckets have weights that sum to 1, and each sums its node out as a norm. By Hölder's
inequality the results overstate what the rest of the evidence makes of any values. So this proposal
is never too sure, as beliefs can be: a sample weighs hardly more than the bound on the evidence.
Tables are in logarithms, with their axes in the order of the turns.
"""

from math import inf

import numpy as np

from horn2bn.runtime.arrays import Floats, compute_offsets
from horn2bn.runtime.errors import ImpossibleEvidenceError
from horn2bn.runtime.progress import report_progress
from horn2bn.sampling.buckets import Bucket, Layout
from horn2bn.sampling.goal import Goal
from horn2bn.sampling.potentials import Potentials
from horn2bn.sampling.proposal import Proposal

_ROUNDS, _LEAST_GAIN_A_SPLIT = 10, 0.004
_DAMPING, _WEIGHT_STEP, _LEAST_WEIGHT = 0.8, 3.0, 0.02
_NEGLIGIBLE = -12.0  # Matching beliefs below this would throw the tables about for nothing.


class _Table:
    """The numbers of one bucket."""

    def __init__(
        self, bucket: Bucket, layout: Layout, siblings: int, senders: list[_Table]
    ) -> None:
        self.scope = sorted(bucket.scope)
        self.shape = [layout.sizes[turn] for turn in self.scope]
        self.senders = [(sender, self.shape_of(sender.scope[1:])) for sender in senders]
        self.weight = 1 / siblings
        # Whether a split affects it, so that later rounds can change it.
        self.is_loose: bool = siblings > 1 or any(sender.is_loose for sender in senders)
        self.terms = [np.zeros(())]  # the potentials, and first the shift that matches beliefs
        nodes = [layout.order[turn] for turn in self.scope]
        for scope, logs in bucket.potentials:
            axes = list(map(nodes.index, scope))
            shape = self.shape_of([self.scope[axis] for axis in axes])
            self.terms.append(logs.transpose(np.argsort(axes)).reshape(shape))
        self.result = self.conditional = self.rest_belief = self.context = np.zeros(())

    def shape_of(self, turns: list[int]) -> list[int]:
        return [size if t in turns else 1 for t, size in zip(self.scope, self.shape, strict=True)]

    def product(self) -> Floats:
        terms = self.terms + [sender.result.reshape(shape) for sender, shape in self.senders]
        terms.sort(key=np.size)
        return sum(terms[1:], terms[0])

    def eliminate(self, product: Floats) -> None:
        self.result = self.weight * _log_sum(product / self.weight, 0)
        self.conditional = _less(product, self.result)

    def inform_senders(self) -> None:
        belief = self.conditional / self.weight + self.rest_belief
        for sender, shape in self.senders:
            if sender.is_loose:
                sender.rest_belief = _onto(belief, shape).reshape(sender.result.shape)
                sender.context = _less(sender.rest_belief, sender.result / sender.weight)


def bounding_proposal(potentials: Potentials, layout: Layout, goal: Goal) -> Proposal:
    """Tightens the bound by rounds, until they gain little or time runs out."""
    tables: dict[Bucket, _Table] = {}
    for buckets in layout.turns:
        for bucket in buckets:
            senders = [tables[sender] for sender in bucket.senders]
            tables[bucket] = _Table(bucket, layout, len(buckets), senders)
    turns = [[tables[bucket] for bucket in buckets] for buckets in layout.turns]
    loose = [turn for turn in turns if turn[0].is_loose]
    roots = [table for table in tables.values() if len(table.scope) == 1]
    constant = sum(float(logs) for scope, logs in potentials.bearing if not scope)
    bound = inf
    with np.errstate(divide="ignore", invalid="ignore"):
        for done in range(_ROUNDS):
            for turn in loose if done else turns:
                report_progress("Planning a proposal", done / _ROUNDS)
                products = _matched(turn, done > 0) if len(turn) > 1 else [turn[0].product()]
                for table, product in zip(turn, products, strict=True):
                    table.eliminate(product)
            before, bound = bound, constant + sum(root.result.item() for root in roots)
            if bound == -inf:
                raise ImpossibleEvidenceError("the evidence is impossible")
            is_tight = not loose or abs(before - bound) < _LEAST_GAIN_A_SPLIT * layout.splits
            if is_tight or done == _ROUNDS - 1 or goal.is_late():
                break
            for turn in reversed(loose):
                report_progress("Planning a proposal", done / _ROUNDS)
                for table in turn:
                    table.inform_senders()
    return _proposal(potentials, layout.order, turns, bound)._replace(is_exact=not loose)


def _matched(turn: list[_Table], is_informed: bool) -> list[Floats]:
    """The buckets' products, once factors are shifted between them so that they believe more alike
    of the nodes that they share. Weight goes to the buckets that are surest of the turn's node."""
    shared = list(set(turn[0].scope).intersection(*(table.scope for table in turn)))
    products, margins, entropies = [table.product() for table in turn], [], []
    for table, product in zip(turn, products, strict=True):
        belief = product / table.weight + table.context
        margin = _onto(belief, table.shape_of(shared))
        total = _log_sum(margin, None)
        margins.append(np.where(margin > -inf, np.logaddexp(margin - total, _NEGLIGIBLE), -inf))
        if is_informed:
            entropies.append(np.nansum(np.exp(belief - total) * (_log_sum(belief, 0) - belief)))
    weights = np.array([table.weight for table in turn])
    mean = np.average([margin.ravel() for margin in margins], axis=0, weights=weights)
    for at, (table, margin) in enumerate(zip(turn, margins, strict=True)):
        shift = _DAMPING * table.weight * _less(mean.reshape(margin.shape), margin)
        table.terms[0], products[at] = table.terms[0] + shift, products[at] + shift
    if is_informed:
        weights *= np.exp(_WEIGHT_STEP * weights * (weights @ entropies - np.array(entropies)))
        weights = np.maximum(weights / weights.sum(), _LEAST_WEIGHT / len(turn))
        for table, weight in zip(turn, weights / weights.sum(), strict=True):
            table.weight = weight
    return products


def _log_sum(logs: Floats, axes: int | tuple[int, ...] | None) -> Floats:
    peak = np.maximum(logs.max(axes, keepdims=True), -1e300)
    sums: Floats = np.log(np.exp(logs - peak).sum(axes, keepdims=True)) + peak
    return sums


def _onto(logs: Floats, shape: list[int]) -> Floats:
    return _log_sum(logs, tuple(axis for axis, size in enumerate(shape) if size == 1))


def _less(logs: Floats, others: Floats) -> Floats:
    """A quotient, in which 0 / 0 is 0."""
    return logs - np.maximum(others, -1e300)


def _proposal(
    potentials: Potentials, order: list[int], turns: list[list[_Table]], bound: float
) -> Proposal:
    """Nodes are drawn against the order of elimination, and barren ones last, by their tables."""
    steps: dict[int, list[tuple[list[int], Floats]]] = {
        node: [] for node, domain in enumerate(potentials.domains) if len(domain) == 1
    }
    for node, turn in zip(reversed(order), reversed(turns), strict=True):
        steps[node] = [([order[t] for t in each.scope[:0:-1]], each.conditional.T) for each in turn]
    for scope, logs in potentials.barren:
        steps[scope[-1]] = [(list(scope[:-1]), logs)]
    factors = [factor for step in steps.values() for factor in step]
    scope_start = compute_offsets([len(scope) for scope, _ in factors])
    counts = np.array([len(domain) for domain in potentials.domains])
    ranks = np.full(potentials.value_start[-1], -1)
    for first, domain in zip(potentials.value_start, potentials.domains, strict=False):
        ranks[first + domain] = range(len(domain))
    cells = np.concatenate([np.empty(0), *(logs for _, logs in factors)], axis=None)
    return Proposal(
        order=np.array(list(steps)),
        value_start=potentials.value_start,
        counts=counts,
        ranks=ranks,
        factor_start=compute_offsets([len(step) for step in steps.values()]),
        scope_first=scope_start[:-1],
        scope_end=scope_start[1:],
        scopes=np.array([node for scope, _ in factors for node in scope], np.int64),
        table_first=compute_offsets([logs.size for _, logs in factors])[:-1],
        tables=np.exp(cells, out=cells),
        bias=np.ones(len(ranks)),
        log_first=bound,
    )
