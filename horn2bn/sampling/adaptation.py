"""Learning a proposal's biases from its own samples (after AIS-BN, Cheng and Druzdzel 2000)."""

import numpy as np

from horn2bn.sampling.pilots import Pilots
from horn2bn.sampling.proposal import Proposal
from horn2bn.sampling.samplers import Guided

_ROUNDS = 3


def adapt(proposal: Proposal, pilots: Pilots) -> tuple[Proposal, float]:
    """Moves each node's draws towards its posterior, by as much of the gap as is not noise.
    Returns the best proposal, and its efficiency."""
    best = proposal, -1.0
    for _ in range(_ROUNDS):
        sampler = Guided(proposal, np.arange(len(proposal.order)))
        tally = pilots.tally(sampler)
        if tally.efficiency > best[1]:
            best = proposal, tally.efficiency
        if not 30 < tally.effective_units < 0.7 * tally.units or pilots.goal.is_late():
            break
        worlds = pilots.worlds(sampler)
        alive = np.isfinite(worlds.log_weights).astype(np.float64)
        proposed = sampler.add_up(worlds, alive)[0] / max(alive.sum(), 1)
        posterior, stderr = tally.estimates()
        noise = 2 * np.sqrt(stderr**2 + proposed * (1 - proposed) / max(alive.sum(), 1))
        gap = posterior - proposed
        target = proposed + gap - gap.clip(-noise, noise)
        step = ((target + 0.01) / (proposed + 0.01)) ** 0.7
        proposal = proposal._replace(bias=proposal.bias * step)
    return best
