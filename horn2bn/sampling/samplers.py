"""The samplers. Each draws a batch from a stream number alone, so it can run anywhere."""

from math import inf, log
from typing import NamedTuple

import numpy as np

from horn2bn.circuit.circuit import Offsets
from horn2bn.runtime.arrays import Floats, Ints, compute_offsets
from horn2bn.runtime.jit.kernel import hash_integer
from horn2bn.runtime.progress import report_progress
from horn2bn.sampling.draws import Swarm, add_up, make_swarm
from horn2bn.sampling.particles import advance
from horn2bn.sampling.proposal import Proposal
from horn2bn.sampling.region import Region
from horn2bn.sampling.tally import Tally
from horn2bn.sampling.weighting import draw_worlds

FEWEST_ISLANDS = 48
POOR_DEFENCE = 0.004  # A pilot cannot measure a lower efficiency.
_BATCH_WORK, _LARGEST_BATCH = 16_000_000, 16_384
_WORK_PER_CALL = 20_000_000


class Worlds(NamedTuple):
    values: Offsets  # [node, sample]
    log_weights: Floats
    lineages: Offsets  # Worlds of different lineages owe nothing to each other.


class Sampler:
    name: str
    in_islands = False  # whether a batch's samples depend on each other, so it counts as one
    wary_share = 1.0  # of its samples: their worth in finding the worlds that it draws too seldom
    luck = 1.0  # the same share, for the worlds that explain its least likely findings

    def __init__(self, value_start: Ints, asked: Ints, work: int, floor: float) -> None:
        self.value_start, self.asked = value_start, asked
        self.work = work  # loop turns a sample
        self.batch = max(16, min(_LARGEST_BATCH, _BATCH_WORK // work))
        self.floor = floor
        self._bounds = compute_offsets(np.diff(value_start)[asked])
        self._widest = int(np.diff(value_start).max())

    def draw(self, stream: int, count: int) -> Worlds:
        raise NotImplementedError

    def tally(self, task: tuple[int, int]) -> Tally:
        """`task` is a stream and a count. The tally has each value of each asked node."""
        worlds = self.draw(*task)
        peak = float(worlds.log_weights.max())
        weights = np.exp(worlds.log_weights - (peak if peak > -inf else 0))
        # Not a dot product, whose rounding depends on how many threads this process gives BLAS.
        total, squares = float(weights.sum()), float(np.square(weights).sum())
        first, second = self.add_up(worlds, weights)
        if self.in_islands:
            ll = float(np.square(np.bincount(worlds.lineages, weights)).sum())
            return Tally(peak, task[1], 1, total, total**2, ll, first, total * first, first**2)
        return Tally(peak, task[1], task[1], total, squares, squares, first, second, second)

    def add_up(self, worlds: Worlds, weights: Floats) -> Floats:
        sums = np.zeros((2, self._bounds[-1]))
        asked = np.column_stack([self.asked, self._bounds[:-1], self._bounds[1:]])
        kernel = add_up.select_implementation(3 * len(asked) * len(weights))
        kernel(worlds.values, asked, weights, bool((weights == 1).all()), sums)
        return sums


def floor_for(choices: int) -> float:
    """So low that a sample is seldom spoilt by any of its draws."""
    return min(0.01, 0.1 / max(choices, 1))


class Forward(Sampler):
    """One that fills in a swarm's worlds node by node."""

    def draw(self, stream: int, count: int) -> Worlds:
        return self._fill(self._swarm(count), stream)

    def replay(self, values: Offsets, stream: int) -> Floats:
        """The log weights of the worlds that another drew from the stream, had this one drawn
        them; -inf where it could not have."""
        swarm = self._swarm(values.shape[1])._replace(worlds=values, is_replay=True)
        return self._fill(swarm, stream).log_weights

    def _swarm(self, count: int) -> Swarm:
        return make_swarm(len(self.value_start) - 1, 2 * self._widest, count)

    def _fill(self, swarm: Swarm, stream: int) -> Worlds:
        raise NotImplementedError


class Weighting(Forward):
    name = "likelihood weighting"

    def __init__(self, region: Region, asked: Ints, floor: float) -> None:
        super().__init__(region.value_start, asked, region.work, floor)
        self.region = region

    def derive(self, region: Region, noise: Floats) -> Worlds:
        """The worlds that these random numbers make, under another region's findings."""
        return self._weigh(region, self._swarm(noise.shape[1])._replace(noise=noise), 0)

    def fits(self, stream: int, count: int) -> Floats:
        """Each finding's mean chance, with those before it held as observed."""
        sums = np.zeros(len(self.region.given))
        self._fill(self._swarm(count)._replace(fits=sums), stream)
        return sums / count

    def _fill(self, swarm: Swarm, stream: int) -> Worlds:
        return self._weigh(self.region, swarm, stream)

    def _weigh(self, region: Region, swarm: Swarm, stream: int) -> Worlds:
        kernel = draw_worlds.select_implementation(10 * len(swarm.weights) * self.work)
        kernel(region, swarm, self.floor, _counter(stream))
        return _weighted(swarm, 0.0)


class Guided(Forward):
    """Importance sampling; or, given the size of an `island`, a particle filter."""

    def __init__(self, proposal: Proposal, asked: Ints, island: int = 0) -> None:
        floor = 0.0 if proposal.is_exact else floor_for(int((proposal.counts - 1).sum()))
        super().__init__(proposal.value_start, asked, proposal.work, floor)
        self.proposal = proposal
        self.in_islands = island > 0
        self.batch = island or self.batch
        self.name = "particle filtering" if island else "importance sampling"

    def _fill(self, swarm: Swarm, stream: int) -> Worlds:
        steps, work = len(self.proposal.order), len(swarm.weights) * self.work
        kernel, log_scale = advance.select_implementation(10 * work), self.proposal.log_first
        settings = self.floor, _counter(stream), self.in_islands
        stride = max(1, steps * _WORK_PER_CALL // work)
        for first in range(0, steps, stride):
            if first:
                report_progress("Sampling")
            log_scale += kernel(self.proposal, swarm, first, min(first + stride, steps), *settings)
            if log_scale == -inf:
                break
        return _weighted(swarm, log_scale)


class Defended(Sampler):
    """Importance sampling from a mixture of two samplers (Hesterberg 1995). A world weighs at most
    three times what it would by either, so the defence finds what the main one misses."""

    name = "importance sampling"

    def __init__(self, main: Forward, defence: Forward, efficiency: float) -> None:
        """`efficiency` is that of the defence alone."""
        super().__init__(main.value_start, main.asked, main.work + defence.work, 0.0)
        self.wary_share = max(efficiency, POOR_DEFENCE) / 3
        self.luck = max(main.luck, defence.luck)
        self._main, self._defence = main, defence

    def draw(self, stream: int, count: int) -> Worlds:
        if count < 3:
            return self._defence.draw(stream, count)
        main, defence, share = self._main, self._defence, (count // 3) / count
        first, second = hash_integer(stream), hash_integer(stream) ^ 1
        many, few = main.draw(first, count - count // 3), defence.draw(second, count // 3)
        by_main = np.concatenate([many.log_weights, main.replay(few.values, second)])
        by_defence = np.concatenate([defence.replay(many.values, first), few.log_weights])
        inverses = np.logaddexp(
            np.where(by_main > -inf, log(1 - share) - by_main, -inf),
            np.where(by_defence > -inf, log(share) - by_defence, -inf),
        )
        is_alive = np.concatenate([many.log_weights, few.log_weights]) > -inf
        # Shuffled, because worlds of different parts are put side by side.
        order = np.random.default_rng(stream).permutation(count)
        values = np.hstack([many.values, few.values]).take(order, axis=1)
        return Worlds(values, np.where(is_alive, -inverses, -inf)[order], order.astype(np.int32))


def _weighted(swarm: Swarm, log_scale: float) -> Worlds:
    with np.errstate(divide="ignore"):
        log_weights = np.log(swarm.weights) + swarm.logarithms + log_scale
    return Worlds(swarm.worlds, log_weights, swarm.lineages)


def _counter(stream: int) -> int:
    return hash_integer(stream) >> 1
