"""Sampling until the goal is met, and then giving an estimate that can be trusted, or none."""

from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import islice
from typing import NamedTuple

from horn2bn.runtime.arrays import Floats, Ints
from horn2bn.runtime.deadline import read_clock
from horn2bn.runtime.errors import EstimateError
from horn2bn.runtime.jit.kernel import hash_integer
from horn2bn.runtime.parallel import Workers
from horn2bn.runtime.progress import report_progress
from horn2bn.sampling.goal import Goal
from horn2bn.sampling.samplers import Sampler
from horn2bn.sampling.tally import Tally

# Below these effective numbers, a few weights rule, and the error bars shrink as they grow wrong.
_LEAST_SAMPLES, _LEAST_ISLANDS = 100, 16
# Weights this uneven have a tail that has not been seen yet.
_LEAST_EFFICIENCY, _LEAST_ISLAND_EFFICIENCY = 1e-3, 0.05
_HURRIED, _MANY = 4096, 1 << 16  # samples
_LEAST_LUCK = 1e-8  # No run is long enough to meet so rare a world.
_WAVE_SECONDS, _REMOTE_WAVE_SECONDS = 0.15, 1.5


class Estimate(NamedTuple):
    probabilities: Floats
    stderr: Floats
    log_evidence: float
    samples: int
    effective: float
    sampler: str


def estimate(
    samplers: Iterable[Sampler], events: Ints, goal: Goal, streams: Iterator[int], workers: Workers
) -> Estimate:
    """By the first sampler whose weights do not degenerate. `events` pick from its tally."""
    failures, tallies = [], list[Tally]()
    for sampler in samplers:
        tally = _run(sampler, events, goal, streams, workers)
        if not is_trustworthy(tally) or _is_luckless(sampler, tally):
            failures.append(describe_failure(sampler, tally))
        elif any(map(tally.is_clearly_below, tallies)):
            failures.append(f"{sampler.name} missed worlds that those before it had found")
        else:
            mean, stderr = _estimates(sampler, tally)
            return Estimate(
                mean[events],
                stderr[events],
                tally.log_evidence,
                tally.samples,
                tally.effective,
                sampler.name,
            )
        tallies.append(tally)
        if goal.is_late():
            break
    raise EstimateError("; ".join(failures))


def _estimates(sampler: Sampler, tally: Tally) -> tuple[Floats, Floats]:
    return tally.estimates(min(sampler.wary_share, sampler.luck))


def is_trustworthy(tally: Tally) -> bool:
    if tally.units < tally.samples:
        return tally.effective_units >= _LEAST_ISLANDS and not _is_hopeless(tally)
    least = max(10, min(_LEAST_SAMPLES, tally.units / 2))
    return tally.effective_units >= least and not _is_hopeless(tally)


def _is_luckless(sampler: Sampler, tally: Tally) -> bool:
    """Error bars that are wide by luck alone are an answer only where few samples were drawn."""
    return sampler.luck * tally.samples < (10 if tally.samples >= _MANY else 1)


def _is_hopeless(tally: Tally) -> bool:
    least = _LEAST_ISLAND_EFFICIENCY if tally.units < tally.samples else _LEAST_EFFICIENCY
    return max(tally.effective_units, 1) < least * tally.units


def describe_failure(sampler: Sampler, tally: Tally) -> str:
    if not tally.w:
        return f"none of {tally.samples:,} samples by {sampler.name} agreed with the evidence"
    if is_trustworthy(tally):
        return (
            f"some of the evidence has a chance of about {sampler.luck:.0e}, so {tally.samples:,} "
            f"samples by {sampler.name} could all miss its explanation"
        )
    units = "islands" if sampler.in_islands else "samples"
    return f"{tally.units:,} {units} by {sampler.name} were worth only {tally.effective_units:.1f}"


def _run(
    sampler: Sampler, events: Ints, goal: Goal, streams: Iterator[int], workers: Workers
) -> Tally:
    """Batches are added in order, and judged only at set counts; so the result is the same however
    many run at once, unless the deadline comes first."""
    is_hurried = goal.is_late() and not sampler.in_islands
    samples = min(goal.samples or _HURRIED, _HURRIED) if is_hurried else goal.samples
    tasks = batches(sampler, samples, streams)
    tally: Tally | None = None
    done, checkpoint, wave = 0, 32 if sampler.in_islands else 1, workers.width
    wave_seconds = _WAVE_SECONDS if workers.is_default else _REMOTE_WAVE_SECONDS
    while some := list(islice(tasks, min(wave, checkpoint - done))):
        start = read_clock()
        tallies = workers.map(Sampler.tally, sampler, some)
        tally = reduce(Tally.plus, tallies if tally is None else [tally, *tallies])
        done, now = done + len(some), read_clock()
        rounds = -(-len(some) // workers.width)
        seconds = max(now - start, 1e-4) / rounds
        if now + seconds > goal.deadline:
            break
        wave = workers.width * max(
            1, min(2 * rounds, int(min(wave_seconds, goal.deadline - now) / seconds))
        )
        if done < checkpoint:
            continue
        if (_is_hopeless(tally) or sampler.luck < _LEAST_LUCK) and tally.samples >= _MANY:
            break
        needed = 4.0  # times as many samples as there are
        if is_trustworthy(tally) and goal.tolerance:
            _, stderr = _estimates(sampler, tally)
            needed = (stderr[events].max(initial=1.5 / tally.effective) / goal.tolerance) ** 2
            if needed <= 1:
                break
        report_progress("Sampling", tally.samples / goal.samples if goal.samples else 1 / needed)
        checkpoint = max(done + 1, int(done * min(max(needed, 1.1), 4)))
    assert tally is not None
    return tally


def batches(
    sampler: Sampler, samples: int | None, streams: Iterator[int]
) -> Iterator[tuple[int, int]]:
    """(stream, count) of each batch."""
    first, drawn = next(streams), 0
    while samples is None or drawn < samples:
        count = sampler.batch if samples is None else min(sampler.batch, samples - drawn)
        yield (hash_integer(first) >> 1) + drawn, count
        drawn += count
