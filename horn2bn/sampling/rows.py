"""A sampler for a table of worlds, whose rows must be independent of each other."""

from collections.abc import Iterable, Iterator
from functools import reduce
from math import inf, log

import numpy as np

from horn2bn.circuit.circuit import Offsets
from horn2bn.runtime.deadline import read_clock
from horn2bn.runtime.errors import EstimateError
from horn2bn.runtime.parallel import Threads
from horn2bn.sampling.estimation import batches, describe_failure, is_trustworthy
from horn2bn.sampling.goal import Goal
from horn2bn.sampling.samplers import Sampler, Worlds
from horn2bn.sampling.tally import Tally

_TRIAL_SAMPLES, _TRIAL_ISLANDS = (256, 4096, 65_536), (48, 144)
_MET = 30  # times, by a trial: worlds as rare as the least likely findings
_MEAN_ERROR = 0.01  # of the weights, which are divided by a trial's mean


def vetted(
    samplers: Iterable[Sampler], rows: int, goal: Goal, streams: Iterator[int], threads: Threads
) -> tuple[Sampler, Tally]:
    """The first sampler whose weights do not degenerate in a trial, and that trial."""
    failures = []
    for sampler in samplers:
        sizes = (
            [n * sampler.batch for n in _TRIAL_ISLANDS] if sampler.in_islands else _TRIAL_SAMPLES
        )
        for samples in sizes:
            start, tasks = read_clock(), list(batches(sampler, samples, streams))
            tally = reduce(Tally.plus, threads.map(Sampler.tally, sampler, tasks))
            seconds = (read_clock() - start) * rows / tally.units
            is_sound = is_trustworthy(tally) and sampler.luck * samples >= _MET
            if not sampler.in_islands:
                is_last = samples >= min(rows, sizes[-1]) or goal.is_late()
                if is_sound and (is_last or _knows_its_mean(tally)):
                    return sampler, tally
            elif sampler.luck * sizes[-1] >= _MET and goal.is_late(seconds):
                raise EstimateError(
                    f"this evidence takes an island of particles for each world, and {rows:,} "
                    f"would take about {seconds:,.0f} s; ask for fewer, or raise --time"
                )
            elif is_sound:
                return _OnePerIsland(sampler, threads), tally
        failures.append(describe_failure(sampler, tally))
    raise EstimateError(f"no trustworthy sample: {'; '.join(failures)}")


def _knows_its_mean(tally: Tally) -> bool:
    return 1 / tally.effective - 1 / tally.samples <= _MEAN_ERROR**2


class _OnePerIsland(Sampler):
    """A particle, picked by weight, stands for its whole island and takes on its mean weight."""

    def __init__(self, islands: Sampler, threads: Threads) -> None:
        super().__init__(islands.value_start, islands.asked, islands.work, islands.floor)
        self._islands, self._threads = islands, threads

    def draw(self, stream: int, count: int) -> Worlds:
        tasks = list(batches(self._islands, count * self._islands.batch, iter([stream])))
        values, log_weights = zip(*self._threads.map(_pick, self._islands, tasks), strict=True)
        return Worlds(
            np.column_stack(values), np.array(log_weights), np.arange(count, dtype=np.int32)
        )


def _pick(islands: Sampler, task: tuple[int, int]) -> tuple[Offsets, float]:
    values, log_weights, _ = islands.draw(*task)
    peak = log_weights.max()
    if peak == -inf:
        return values[:, 0].copy(), -inf
    weights = np.exp(log_weights - peak)
    picked = np.random.default_rng([*task, 1]).choice(len(weights), p=weights / weights.sum())
    return values[:, picked].copy(), peak + log(weights.mean())
