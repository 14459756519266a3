"""A particle filter that needs no guide, for large cycles (resample-move, Gilks and Berzuini 2001).

A particle is the random numbers from which likelihood weighting makes a world. The findings come in
a few at a time. After each resampling, Metropolis moves draw some of those numbers afresh, so that
copies drift apart. No move can break a certain rule, as the world is always derived anew.
"""

from collections.abc import Iterator
from math import exp, inf, log
from typing import NamedTuple

import numpy as np

from horn2bn.runtime.progress import report_progress
from horn2bn.sampling.region import Region
from horn2bn.sampling.samplers import Sampler, Weighting, Worlds

ISLAND = 128
_MOST_STAGES, _MOST_MOVES, _ACCEPTED = 200, 24, 0.4


class _Stage(NamedTuple):
    end: int  # It takes in the findings on the values before this one.
    blocks: list[int]  # how many numbers each move then redraws


class Moving(Sampler):
    """The stages are planned once, on an island of their own. An island that chose for itself when
    to move would be biased, and no number of them would average that out."""

    name = "particle filtering with moves"
    in_islands = True

    def __init__(self, weighting: Weighting, island: int, stream: int) -> None:
        super().__init__(weighting.value_start, weighting.asked, weighting.work, weighting.floor)
        self.batch, self.wary_share, self.luck = island, weighting.wary_share, weighting.luck
        self._weighting = weighting
        self._stages = list(_plan(_Island(weighting, stream, 2 * ISLAND), weighting.region))

    def draw(self, stream: int, count: int) -> Worlds:
        island = _Island(self._weighting, stream, count)
        for end, blocks in self._stages:
            island.take_in(end)
            if not island.efficiency:
                break
            island.resample()
            for block in blocks:
                island.move(block)
        return island.take_in(len(self._weighting.region.likelihood))


class _Island:
    def __init__(self, weighting: Weighting, stream: int, count: int) -> None:
        self._weighting, self._region = weighting, weighting.region
        self._random = np.random.default_rng(stream)
        self.sites = len(self._region.given) + len(self._region.cause_base)
        self._noise = self._random.random((self.sites, count))
        self._fit = np.zeros(count)  # each world's log weight by the findings so far
        self._log_weights = np.zeros(count)
        self._lineages = np.arange(count, dtype=np.int32)

    @property
    def efficiency(self) -> float:
        peak = self._log_weights.max()
        if peak == -inf:
            return 0.0
        weights = np.exp(self._log_weights - peak)
        return float(weights.mean() ** 2 / np.square(weights).mean())

    def take_in(self, end: int) -> Worlds:
        likelihood = self._weighting.region.likelihood.copy()
        likelihood[end:] = 1
        self._region = self._region._replace(likelihood=likelihood)
        worlds, alive = self._weighting.derive(self._region, self._noise), self._log_weights > -inf
        self._log_weights[alive] += worlds.log_weights[alive] - self._fit[alive]
        self._fit = worlds.log_weights
        return Worlds(worlds.values, self._log_weights, self._lineages)

    def resample(self) -> None:
        count, peak = len(self._fit), self._log_weights.max()
        weights = np.exp(self._log_weights - peak)
        marks = (np.arange(count) + self._random.random()) * weights.mean()
        chosen = weights.cumsum().searchsorted(marks).clip(max=np.flatnonzero(weights)[-1])
        self._noise = self._noise.take(chosen, axis=1)
        self._fit, self._lineages = self._fit[chosen], self._lineages[chosen]
        self._log_weights = np.full(count, peak + log(weights.mean()))

    def move(self, block: int) -> float:
        """Returns the share of particles that moved."""
        report_progress("Sampling")
        sites = self._random.choice(self.sites, block, replace=False)
        old = self._noise[sites]
        self._noise[sites] = self._random.random(old.shape)
        proposed = self._weighting.derive(self._region, self._noise).log_weights
        accepted = -self._random.exponential(size=len(proposed)) < proposed - self._fit
        self._noise[sites] = np.where(accepted, self._noise[sites], old)
        self._fit = np.where(accepted, proposed, self._fit)
        return float(accepted.mean())


def _plan(island: _Island, region: Region) -> Iterator[_Stage]:
    """A stage ends where the island's particles come to be worth under half their number."""
    observed = region.findings
    # Parents first, so that a later finding never changes whether an earlier one is met.
    lasts = observed[::-1][:: len(observed) // _MOST_STAGES + 1][::-1]
    block = max(island.sites / 8, 1)
    for end in region.value_start[lasts + 1].tolist():
        island.take_in(end)
        moves = min(_MOST_MOVES, round(3 * island.sites / block))
        if not island.efficiency:
            yield _Stage(end, [round(block)] * moves)
        elif island.efficiency < 0.5:
            island.resample()
            blocks = []
            for _ in range(moves):
                blocks.append(round(block))
                block *= exp(island.move(blocks[-1]) - _ACCEPTED)
                block = min(max(block, 1), island.sites)
            yield _Stage(end, blocks)
