"""Which sampler suits a part with a cycle too large to unfold into tables.

Beliefs come from a likeness of the cycle, and tilt only what is outside it.
"""

from collections.abc import Callable, Iterator

import numpy as np

from horn2bn.runtime.arrays import Floats, Ints, get_item_indices
from horn2bn.runtime.errors import EstimateError
from horn2bn.sampling.guide import SHARP, Guide, make_guide
from horn2bn.sampling.luck import luck_of
from horn2bn.sampling.moves import ISLAND, Moving
from horn2bn.sampling.pilots import Pilots
from horn2bn.sampling.propagation import Tables
from horn2bn.sampling.samplers import FEWEST_ISLANDS, Defended, Sampler, Weighting, floor_for

RIVALS = "the evidence has rival explanations, and the samples find only one"
_GOOD = 0.01  # Moves are so costly that even weights of this efficiency do better.
_CLEARLY = 3.0  # times as efficient, to repay a defence
_BLINDING = 300.0
_UNSEEN, _LEAST_TILT = 1e-6, 1e-100


def unguided_samplers(
    weighting: Weighting,
    likeness: Callable[[Floats], tuple[Tables, Ints]],
    pilots: Pilots,
    method: str,
) -> Iterator[Sampler]:
    """`likeness` takes each node's rough chance of being nonzero."""
    region, asked = weighting.region, weighting.asked
    prior = Weighting(region._replace(likelihood=np.ones(len(region.likelihood))), asked, 0.0)
    truths = (pilots.worlds(prior).values > 0).mean(axis=1)
    net, places = likeness(truths.clip(_UNSEEN, 1 - _UNSEEN))
    guide = make_guide(net, SHARP)
    weighting.wary_share = 1 / guide.lift
    weighting.luck = luck_of(weighting, guide.fit[places], pilots)
    if method == "weighting":
        yield unless_blind(weighting, guide)
        return
    tilt = guide.support[get_item_indices(net.value_start, places)] / np.maximum(
        region.likelihood, 1e-300
    )
    tilted = Weighting(region._replace(tilt=tilt.clip(_LEAST_TILT, 1)), asked, weighting.floor)
    tilted.luck = weighting.luck
    is_blind = guide.surprise.max() > _BLINDING
    if is_blind:
        _check_rare_causes(tilted, guide, places, pilots)
    if is_blind or method != "particles":
        plain, helped = pilots.tally(weighting).efficiency, pilots.tally(tilted).efficiency
        defended = Defended(tilted, weighting, plain)
        if is_blind or method == "importance":
            yield defended
            return
        if max(plain, helped) >= _GOOD or method == "rows":
            yield defended if helped > _CLEARLY * plain or guide.sees_a_rare_cause else weighting
    island = min(ISLAND, (pilots.goal.samples or ISLAND**2) // FEWEST_ISLANDS)
    yield Moving(weighting, max(island, 2), next(pilots.streams))


def unless_blind(weighting: Weighting, guide: Guide) -> Weighting:
    if guide.surprise.max() > _BLINDING**2:
        raise EstimateError("the evidence points to a cause too rare for likelihood weighting")
    return weighting


def _check_rare_causes(tilted: Weighting, guide: Guide, places: Ints, pilots: Pilots) -> None:
    """A fixed tilt suits one explanation. If the beliefs give a rare cause another value too,
    and the samples do not, then they are missing the worlds of a second one."""
    rare, region = np.flatnonzero(guide.surprise[places] > _BLINDING), tilted.region
    tally = pilots.tally(Weighting(region, rare, floor_for(len(region.likelihood))))
    beliefs = guide.belief[get_item_indices(guide.proposal.value_start, places[rare])]
    if tally.w and (tally.estimates()[0] < beliefs / 30)[beliefs > 1e-3].any():
        raise EstimateError(RIVALS)
