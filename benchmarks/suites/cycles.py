"""The whole command on cycles and determinism, against the better of ProbLog and aspmc."""

from collections.abc import Iterator

from benchmarks.options import Options
from benchmarks.racing import Entry, run_race

# Each back end is the fastest of sdd, sddx, fsdd and ddnnf at the size in the comment.
ENTRIES = {
    "pedigree": Entry(10, "fsdd", "aspmc"),  # 4, ten times faster than the rest; none answers 6
    "robot": Entry(10, "ddnnf", "ProbLog"),  # 7, five times faster than sdd; aspmc fails at 10
    "mesh": Entry(5, "sdd", "aspmc"),  # 4, level with sddx; none answers 5
    "smokers": Entry(20, "sdd", "aspmc"),  # 9; none answers 16
}


def run(options: Options) -> Iterator[str]:
    return run_race(ENTRIES, options)
