"""Sums over weighted samples, and the estimates and error bars that follow from them."""

from math import exp, inf, log, sqrt
from typing import NamedTuple

import numpy as np

from horn2bn.runtime.arrays import Floats


class Tally(NamedTuple):
    """Over independent *units*, samples or islands of particles, each with a weight w and, for each
    event, a value f between 0 and 1. The heaviest sample has weight 1, for `exp(log_scale)`."""

    log_scale: float
    samples: int
    units: int
    w: float
    ww: float
    ll: float  # the squared weights of lineages: sets of samples that resampling copied from one
    wf: Floats
    wwf: Floats
    wwff: Floats

    def plus(self, other: Tally) -> Tally:
        large, small = (self, other) if self.log_scale >= other.log_scale else (other, self)
        ratio = exp(small.log_scale - large.log_scale) if small.log_scale > -inf else 0.0
        return Tally(
            large.log_scale,
            self.samples + other.samples,
            self.units + other.units,
            large.w + ratio * small.w,
            large.ww + ratio**2 * small.ww,
            large.ll + ratio**2 * small.ll,
            large.wf + ratio * small.wf,
            large.wwf + ratio**2 * small.wwf,
            large.wwff + ratio**2 * small.wwff,
        )

    @property
    def effective_units(self) -> float:
        """How many equal weights would be worth as much (Kong 1992)."""
        return self.w**2 / self.ww if self.w else 0.0

    @property
    def effective(self) -> float:
        """The same of samples, a lineage counting as one."""
        return self.w**2 / self.ll if self.w else 0.0

    @property
    def efficiency(self) -> float:
        return self.effective_units / self.units

    @property
    def log_evidence(self) -> float:
        return self.log_scale + log(self.w / self.samples)

    def is_clearly_below(self, other: Tally) -> bool:
        """Whether it finds the evidence less likely than the other does, beyond chance."""
        if not (self.w and other.w):
            return bool(other.w)
        noise = sqrt(1 / self.effective_units + 1 / other.effective_units)
        luck = 1 / other.effective_units  # One heavy sample can overshoot by a long way.
        return self.log_evidence < other.log_evidence - 3 * (noise + luck)

    def estimates(self, wary_share: float = 1.0) -> tuple[Floats, Floats]:
        """Each event's probability and standard error.

        Only `wary_share` of the samples can be trusted to meet any kind of world.
        """
        mean, units = (self.wf / self.w).clip(0, 1), self.effective_units
        variance = (self.wwff - 2 * mean * self.wwf + mean**2 * self.ww).clip(0) / self.w**2
        if self.units < self.samples:
            variance *= (units + 2) / max(units - 2, 0.1)  # Few islands understate their spread.
        # Samples say nothing of what they never met. At 95%, that has a probability below
        # 3 / effective (the rule of three), and one more sample may weigh as much as the heaviest.
        unseen = 1.5 / max(min(self.effective, self.w, wary_share * self.samples), 1)
        return mean, np.sqrt(variance + unseen**2).clip(max=0.5)
