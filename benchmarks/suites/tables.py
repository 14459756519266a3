"""The total size of the junction tree's tables when compiling for reuse, against the optimum."""

from collections.abc import Iterator

import horn2bn
from benchmarks import corpus
from benchmarks.markdown import format_table, format_verdict
from benchmarks.options import Options

# Proven least total table sizes, from the data of Korhonen's Triangulator.
OPTIMA = {
    "alarm": 996,
    "child": 642,
    "insurance": 23_880,
    "hepar2": 2617,
    "win95pts": 2684,
    "pathfinder": 182_641,
    "water": 3_028_305,
    "barley": 17_140_796,
}
SLACK = 0.05


def run(options: Options) -> Iterator[str]:
    rows = []
    for name in options.chosen(OPTIMA):
        size = horn2bn.load(corpus.get_network_path(name)).check(observe=[]).table_size
        excess = size / OPTIMA[name] - 1
        met = format_verdict(excess <= SLACK)
        rows.append([f"`{name}`", f"{size:,}", f"{OPTIMA[name]:,}", f"{excess:+.1%}", met])
    yield format_table(["Network", "horn2bn", "Optimum", "Excess", "Met"], rows)
    yield f"Target: within {SLACK:.0%}."
