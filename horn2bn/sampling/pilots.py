"""Short trial runs that count towards no estimate."""

from collections.abc import Iterator
from functools import reduce

import numpy as np

from horn2bn.runtime.arrays import Floats
from horn2bn.runtime.parallel import Threads
from horn2bn.sampling.goal import Goal
from horn2bn.sampling.samplers import Sampler, Weighting, Worlds
from horn2bn.sampling.tally import Tally

_SAMPLES, _MOST_BATCHES, ISLANDS = 4096, 16, 16
_WORTH_A_THREAD = 500_000  # loop turns


class Pilots:
    def __init__(self, goal: Goal, streams: Iterator[int], threads: int) -> None:
        self.goal = goal
        self.streams, self._threads = streams, Threads(threads)

    def tally(self, sampler: Sampler) -> Tally:
        if sampler.in_islands:
            size, batches = sampler.batch, ISLANDS
        else:
            is_quick = sampler.work * _SAMPLES < _WORTH_A_THREAD
            size = min(sampler.batch, _SAMPLES if is_quick else _SAMPLES // 2)
            batches = min(-(-_SAMPLES // size), _MOST_BATCHES)
        tasks = [(next(self.streams), size) for _ in range(batches)]
        return reduce(Tally.plus, self._threads.map(Sampler.tally, sampler, tasks))

    def fits(self, plain: Weighting) -> tuple[Floats, int]:
        """With the number of worlds that they are means of."""
        size = min(plain.batch, _SAMPLES)
        batches = min(_SAMPLES // size, _MOST_BATCHES)
        fits = [plain.fits(next(self.streams), size) for _ in range(batches)]
        return np.mean(fits, axis=0), size * batches

    def worlds(self, sampler: Sampler) -> Worlds:
        return sampler.draw(next(self.streams), min(sampler.batch, _SAMPLES))
