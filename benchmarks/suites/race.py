"""The whole command on acyclic programs, against the better of ProbLog and aspmc."""

from collections.abc import Iterator

from benchmarks.options import Options
from benchmarks.racing import Entry, run_race

# Each back end is the fastest of sdd, sddx, fsdd and ddnnf at the size in the comment.
ENTRIES = {
    "alarm": Entry(100, "sdd", "aspmc"),  # 7, level with ddnnf; none answers 20
    "cities": Entry(1000, "sddx", "aspmc"),  # 14, level with sdd; none answers 100
    "chain": Entry(300, "ddnnf", "aspmc", close=True),  # 50, ten times faster than sdd
    "supply": Entry(1000, "sdd", "ProbLog", close=True),  # 300
    "grid": Entry(12, "sdd", "aspmc"),  # 6; none answers 7
}


def run(options: Options) -> Iterator[str]:
    return run_race(ENTRIES, options)
