"""When sampling stops."""

from math import inf, sqrt
from typing import NamedTuple

from horn2bn.runtime.deadline import read_clock


class Goal(NamedTuple):
    """Whichever comes first."""

    samples: int | None
    tolerance: float  # the greatest standard error
    deadline: float  # by `read_clock`

    @property
    def error(self) -> float:
        """The greatest standard error that equal weights would end with."""
        return max(self.tolerance, 0.5 / sqrt(self.samples or inf))

    def is_late(self, seconds_needed: float = 0) -> bool:
        return read_clock() + seconds_needed > self.deadline

    def share(self, fraction: float) -> Goal:
        """The goal with that fraction of the time that is left."""
        now = read_clock()
        return self._replace(deadline=now + (self.deadline - now) * fraction)
