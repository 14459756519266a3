"""Which sampler suits a part, judged by pilot runs."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from math import exp

from horn2bn.runtime.arrays import Floats, Ints
from horn2bn.runtime.deadline import read_clock
from horn2bn.runtime.errors import EstimateError
from horn2bn.sampling.adaptation import adapt
from horn2bn.sampling.guide import SHARP, make_guide
from horn2bn.sampling.luck import luck_of
from horn2bn.sampling.pilots import ISLANDS, Pilots
from horn2bn.sampling.propagation import Tables
from horn2bn.sampling.region import Region
from horn2bn.sampling.samplers import (
    FEWEST_ISLANDS,
    Defended,
    Sampler,
    Weighting,
    floor_for,
)
from horn2bn.sampling.trials import (
    ISLAND,
    Kind,
    Trial,
    gather_trials,
    has_rival,
    unless_lost,
)
from horn2bn.sampling.unguided import RIVALS, unguided_samplers, unless_blind

_GOOD_WEIGHTING, _GOOD_IMPORTANCE = 0.3, 0.05  # efficiencies
_FAIR_ISLANDS, _GOOD_ISLANDS = 0.25, 0.6
_HARMLESS_CYCLE = 2  # atoms
_CLEARLY, _CLEARLY_IN_ISLANDS = 2.0, 1.3  # times as efficient
_ISLAND_CELLS = 32_000_000


def candidates(
    region: Region,
    asked: Ints,
    tables: Callable[[], tuple[Tables, Ints] | None],
    likeness: Callable[[Floats], tuple[Tables, Ints]],
    pilots: Pilots,
    method: str,
) -> Iterator[Sampler]:
    """Samplers to try in turn. Each is made only once those before it have failed.

    `tables` gives the part as tables, and each node's place in them, unless it has a large cycle.
    `method` is one that users name, or `rows` to put off particles, which take an island a row.
    """
    if not len(region.findings):
        yield Weighting(region, asked, 0.0)  # With no evidence, every weight is 1.
        return
    choices = len(region.likelihood) - len(region.given) + len(region.cause_base)
    weighting = Weighting(region, asked, floor_for(choices))
    made = tables()
    if made is None:
        yield from unguided_samplers(weighting, likeness, pilots, method)
        return
    net, asked = made[0], made[1][asked]
    sharp = make_guide(net, SHARP)
    luck = cache(partial(luck_of, weighting, sharp.fit[made[1]], pilots))
    weighting.wary_share = 1 / sharp.lift
    if method == "weighting":
        weighting.luck = luck()
        yield unless_blind(weighting, sharp)
        return
    is_plain = method not in ("importance", "particles") and not sharp.sees_a_rare_cause
    if is_plain and method != "rows":  # Rows multiply the weights of all parts.
        yield from _if_it_misses_nothing(weighting, pilots)
    trials = gather_trials(net, sharp, luck, pilots)
    # Beliefs count a cycle's causes once in each round of its unfolding, and grow far too sure.
    is_unfolded = region.largest_cycle > _HARMLESS_CYCLE
    is_rivalled = not (is_unfolded or trials[-1].is_bounded) and has_rival(net, sharp, pilots)
    is_sound = not (is_unfolded or is_rivalled)  # whether beliefs may go undefended
    alive = unless_lost(trials)
    if method != "particles" and (is_sound or any(trial.can_defend for trial in alive)):
        sampler, efficiency = _importance_sampler(alive, asked, pilots)
        if method in ("importance", "rows") or efficiency >= _GOOD_IMPORTANCE:
            yield sampler
    if method != "importance":
        yield from _particle_filters(trials, is_sound, asked, pilots)
    if is_rivalled:
        raise EstimateError(RIVALS)
    if is_unfolded:
        yield from unguided_samplers(weighting, likeness, pilots, method)
    elif is_plain:
        weighting.luck = luck()
        yield weighting


def _if_it_misses_nothing(weighting: Weighting, pilots: Pilots) -> Iterator[Sampler]:
    """No plain weight is above 1. So worlds too rare to be drawn hold at most their own chance
    over that of the evidence, and that must be within the goal's error."""
    tally = pilots.tally(weighting)
    if tally.efficiency >= _GOOD_WEIGHTING and exp(tally.log_evidence) >= 6 * pilots.goal.error:
        weighting.luck = exp(tally.log_evidence)
        yield weighting


def _importance_sampler(trials: list[Trial], asked: Ints, pilots: Pilots) -> tuple[Sampler, float]:
    """With the efficiency of its main proposal."""
    best = _wariest([t for t in trials if t.kind != Kind.PLAIN] or trials)
    if best.is_bounded:
        return best.sampler(asked), best.efficiency
    proposal, efficiency = adapt(best.proposal, pilots)
    main = best._replace(proposal=proposal).sampler(asked)
    defences = [t for t in trials if t.can_defend]
    defences = defences or [t for t in trials if not t.is_bounded and t.kind < best.kind]
    if not defences:
        return main, efficiency
    defence = max(_luckiest(defences), key=lambda trial: trial.efficiency)
    mixture = Defended(main, defence.sampler(asked), defence.efficiency)
    return mixture, max(efficiency, defence.efficiency)


def _luckiest(trials: list[Trial]) -> list[Trial]:
    return [trial for trial in trials if trial.is_lucky] or trials


def _wariest(trials: list[Trial], clearly: float = _CLEARLY) -> Trial:
    """Of those that are not clearly less efficient than the best."""
    most = max(trial.efficiency for trial in trials)
    return next(trial for trial in trials if clearly * trial.efficiency >= most)


def _particle_filters(
    trials: list[Trial], is_sound: bool, asked: Ints, pilots: Pilots
) -> Iterator[Sampler]:
    """Islands grow until they agree on the evidence's probability.

    They have no defence, so a bounded proposal that works at all is preferred. Nor does a less wary
    one follow a failure: it would pass just when it had missed the worlds that weigh most.
    """
    goal, largest = pilots.goal, max(16, _ISLAND_CELLS // len(trials[0].proposal.order))
    if goal.samples is not None:
        largest = max(1, min(largest, goal.samples // FEWEST_ISLANDS))
    size = min(ISLAND, largest)
    while True:
        start, in_time = read_clock(), (trial for trial in trials if not goal.is_late())
        tried = [trial.again(pilots, max(size, ISLAND)) for trial in in_time] or trials
        seconds = (read_clock() - start) / len(tried)
        trials = [trial for trial in unless_lost(tried) if is_sound or trial.is_bounded]
        trials = _luckiest(trials)
        trials = [t for t in trials if t.is_bounded and t.efficiency >= _FAIR_ISLANDS] or trials
        if not trials:
            return
        best = _wariest(trials, _CLEARLY_IN_ISLANDS)
        needed = 4 * seconds * (len(trials) + FEWEST_ISLANDS / ISLANDS)
        is_last = 4 * size > largest or goal.is_late(needed)
        if is_last or best.efficiency > _GOOD_ISLANDS:
            yield best.sampler(asked, size)
            trials = [trial for trial in trials if trial.kind <= best.kind]
        if is_last:
            return
        size *= 4
