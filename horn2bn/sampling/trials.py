"""The proposals that are worth making for a part, each with a pilot run.

One that is too sure looks efficient because it misses worlds, and no pilot can tell when those hold
only a few percent. So a *warier* one is preferred, or else draws a share of the samples.
"""

from collections.abc import Callable, Iterator
from enum import IntEnum
from math import inf
from typing import NamedTuple

import numpy as np

from horn2bn.runtime.arrays import Ints
from horn2bn.sampling.bounding import bounding_proposal
from horn2bn.sampling.buckets import elimination_order, lay_out
from horn2bn.sampling.guide import CAUTIOUS, SHARP, Guide, make_guide, plain_proposal
from horn2bn.sampling.pilots import Pilots
from horn2bn.sampling.potentials import potentials_of
from horn2bn.sampling.propagation import Tables
from horn2bn.sampling.proposal import Proposal
from horn2bn.sampling.samplers import POOR_DEFENCE, Guided
from horn2bn.sampling.tally import Tally

ISLAND = 256  # of a pilot, and the smallest that is worth its resampling
_FAIR_LUCK = 1e-4  # Below this, error bars take long to shrink without mini-buckets.
_DISPUTED = 0.3  # in probability
_NEGLIGIBLE = 8.0  # in log evidence
_GOOD, _GOOD_DEFENCE = 0.15, 0.02  # efficiencies
_BUCKET_CELLS = 2**18, 2**22  # in all tables, at each attempt
_MOST_SPLITS, _MOST_SPLITS_A_NODE = 150, 0.5  # Past both, larger tables do not repay their cost.
_SECONDS_A_NODE = 1e-4  # to lay out buckets and make one round


class Kind(IntEnum):
    """The wariest first."""

    BUCKETS = 0
    PLAIN = 1
    CAUTIOUS = 2
    SHARP = 3


class Trial(NamedTuple):
    kind: Kind
    proposal: Proposal
    tally: Tally
    luck: float = 1.0  # as a sampler has them
    wary_share: float = 1.0

    def sampler(self, asked: Ints, island: int = 0) -> Guided:
        sampler = Guided(self.proposal, asked, island)
        sampler.luck, sampler.wary_share = self.luck, self.wary_share
        return sampler

    def again(self, pilots: Pilots, island: int) -> Trial:
        return self._replace(tally=pilots.tally(self.sampler(np.arange(0), island)))

    @property
    def efficiency(self) -> float:
        return self.tally.efficiency

    @property
    def is_bounded(self) -> bool:
        """Whether its weights are, so that no kind of world can hide from it for long."""
        return self.kind in (Kind.BUCKETS, Kind.PLAIN)

    @property
    def is_lucky(self) -> bool:
        return self.luck >= _FAIR_LUCK

    @property
    def can_defend(self) -> bool:
        return self.is_bounded and self.efficiency >= POOR_DEFENCE


def _try_out(kind: Kind, proposal: Proposal, pilots: Pilots) -> Trial:
    return Trial(kind, proposal, pilots.tally(Guided(proposal, np.arange(0))))


def unless_lost(trials: list[Trial]) -> list[Trial]:
    """One that finds the evidence less likely than another does is missing worlds."""
    return [t for t in trials if not any(t.tally.is_clearly_below(o.tally) for o in trials)]


def gather_trials(
    net: Tables, sharp: Guide, luck: Callable[[], float], pilots: Pilots
) -> list[Trial]:
    """In the order of their kinds."""
    buckets, others = list[Trial](), list[Trial]()
    for proposal in _bounding_proposals(net, sharp, pilots):
        buckets = [_try_out(Kind.BUCKETS, proposal, pilots)]
        if buckets[0].efficiency >= _GOOD:
            return buckets
        others = others or _other_trials(net, sharp, luck(), pilots)
        defence = max(buckets[0].efficiency, others[0].efficiency if others[0].is_lucky else 0)
        if defence >= _GOOD_DEFENCE and others[-1].efficiency >= _GOOD:
            break
    return buckets + (others or _other_trials(net, sharp, luck(), pilots))


def has_rival(net: Tables, guide: Guide, pilots: Pilots) -> bool:
    """Whether beliefs that start from the opposite view lead to other worlds, of some weight.
    Each guide alone then gives even weights, narrow error bars and a wrong answer."""
    rival = make_guide(net, SHARP, against=guide)
    differences = np.maximum.reduceat(abs(rival.belief - guide.belief), net.value_start[:-1])
    disputed = np.flatnonzero(differences > _DISPUTED)
    if not len(disputed):
        return False
    own, other = (pilots.tally(Guided(g.proposal, disputed, ISLAND)) for g in (guide, rival))
    if not (own.w and other.w) or other.log_evidence < own.log_evidence - _NEGLIGIBLE:
        return bool(other.w and not own.w)
    (first, first_error), (second, second_error) = own.estimates(), other.estimates()
    return bool((abs(first - second) > _DISPUTED + 3 * np.hypot(first_error, second_error)).any())


def _bounding_proposals(net: Tables, guide: Guide, pilots: Pilots) -> Iterator[Proposal]:
    """With ever larger tables, for as long as that leaves half of the time to sampling."""
    goal = pilots.goal.share(0.5)
    if goal.is_late(_SECONDS_A_NODE * len(guide.surprise)):
        return
    potentials = potentials_of(net, guide.support)
    order = elimination_order(potentials, _BUCKET_CELLS[0], goal)
    if order is None:
        return
    most_splits = inf, max(_MOST_SPLITS, _MOST_SPLITS_A_NODE * len(order))
    for cells, splits in zip(_BUCKET_CELLS, most_splits, strict=False):
        layout = lay_out(potentials, order, cells, splits)
        if layout:
            yield bounding_proposal(potentials, layout, goal)
        if (layout and not layout.splits) or goal.is_late(_SECONDS_A_NODE * len(order)):
            return


def _other_trials(net: Tables, sharp: Guide, luck: float, pilots: Pilots) -> list[Trial]:
    cautious = make_guide(net, CAUTIOUS)
    proposals = {Kind.PLAIN: plain_proposal(net, sharp), Kind.CAUTIOUS: cautious.proposal}
    if not np.allclose(cautious.belief, sharp.belief, rtol=0.01, atol=0):
        proposals[Kind.SHARP] = sharp.proposal
    plain, *others = (_try_out(*each, pilots)._replace(luck=luck) for each in proposals.items())
    return [plain._replace(wary_share=1 / sharp.lift), *others]
