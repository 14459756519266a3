"""How far a finding outruns what the model expects, and so how rare its explanation may be.

If a finding has a chance of one in a million, then so may the worlds that explain it best. Samples
that all put it down to a leak have even weights, and nothing in them shows what they miss. Nor do
beliefs, which take one cause's effects for a coincidence. Only mini-buckets, which overstate, do.
"""

from math import exp

import numpy as np

from horn2bn.runtime.arrays import Floats, Ints
from horn2bn.sampling.pilots import Pilots
from horn2bn.sampling.region import Region
from horn2bn.sampling.samplers import Weighting

_MOST_PILOTS = 8


def luck_of(weighting: Weighting, believed: Floats, pilots: Pilots) -> float:
    """The product of the two least chances of findings, as one cause may be behind both. Each is a
    share of the most that any parents could give it.

    `believed` has each node's rough chance of agreeing, for the findings that no pilot meets.
    """
    region, findings = weighting.region, weighting.region.findings
    chances, worlds = pilots.fits(Weighting(region, np.arange(0), 0.0))
    unmet = findings[chances[findings] == 0]
    chances[unmet] = believed[unmet].clip(max=1 / worlds)
    # Beliefs overstate a finding whose parents exclude each other, so the likeliest are suspect.
    for node in unmet[np.argsort(-believed[unmet], kind="stable")[:_MOST_PILOTS]]:
        tally = pilots.tally(Weighting(_with_only(region, node), np.arange(0), weighting.floor))
        if tally.w:
            chances[node] = min(chances[node], exp(tally.log_evidence))
    shares = (chances[findings] / _best_chances(region, findings)).clip(max=1)
    return float(np.sort(shares)[:2].prod())


def _with_only(region: Region, finding: int) -> Region:
    own = slice(*region.value_start[finding : finding + 2])
    likelihood = np.ones(len(region.likelihood))
    likelihood[own] = region.likelihood[own]
    return region._replace(likelihood=likelihood)


def _best_chances(region: Region, findings: Ints) -> Floats:
    """Upper bounds. A cause node has a value above the first only if some cause fires it."""
    best = np.ones(len(findings))
    cycle_ends = np.maximum.accumulate(region.cycle_end)
    for at, node in enumerate(findings.tolist()):
        if node < cycle_ends[node]:
            continue  # A cycle's atoms are drawn, so some worlds agree outright.
        likelihood = region.likelihood[region.value_start[node] : region.value_start[node + 1]]
        if (base := region.table_base[node]) >= 0:
            parents = region.parents[region.parent_start[node] : region.parent_start[node + 1]]
            rows = (region.value_start[parents + 1] - region.value_start[parents]).prod()
            table = region.parameters[base : base + rows * len(likelihood)].reshape(rows, -1)
            best[at] = (table @ likelihood).max()
        else:
            bases = region.cause_base[region.cause_start[node] : region.cause_start[node + 1]]
            fired = region.parameters[bases[:, None] + np.arange(1, len(likelihood))]
            best[at] = likelihood[0] + (fired @ likelihood[1:]).sum()
    return best.clip(1e-300, 1)
