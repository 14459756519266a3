"""What ten times the size costs the whole command."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.markdown import NOTHING, Ratio, format_cost, format_table, format_verdict
from benchmarks.options import Options
from benchmarks.processes import CORES, Run
from benchmarks.programs import Case, run_horn2bn
from benchmarks.suites.reach import SIZES

FAMILIES = ("alarm", "cities", "chain", "supply", "pedigree", "robot")
MOST = 12


def run(options: Options) -> Iterator[str]:
    rows, curves = [], {}
    for family in options.chosen(FAMILIES):
        sizes = [options.size(SIZES[family] // divisor) for divisor in (100, 10, 1)]
        runs = [run_horn2bn(Case(family, size, options.seeds[0]))[0] for size in sizes]
        curves[family] = dict(zip(sizes, runs, strict=True))
        _, small, large = runs
        growth = [large.seconds / small.seconds, large.memory / small.memory]
        failed = small.failure or large.failure
        shown = [NOTHING if failed else Ratio(factor) for factor in growth]
        met = format_verdict(not failed and max(growth) <= MOST)
        rows.append(
            [f"`{family}`", f"{sizes[1]:,}", format_cost(small), format_cost(large), *shown, met]
        )
    yield format_table(["Family", "n", "At n", "At 10n", "Time", "Memory", "Met"], rows)
    yield f"Target: at most {MOST}x the time and the memory. Threads: up to {CORES}."
    if curves:
        _draw(curves, options.plot)
        yield f"![Time against size]({options.plot.name})"


def _draw(curves: Mapping[str, Mapping[int, Run]], path: Path) -> None:
    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    for family, runs in curves.items():
        times = {size: run.seconds for size, run in runs.items() if not run.failure}
        axes.plot(list(times), list(times.values()), marker="o", label=family)
    axes.set(xscale="log", yscale="log", xlabel="size", ylabel="whole command, seconds")
    axes.grid(alpha=0.3)
    axes.legend(frameon=False)
    figure.savefig(path, dpi=100)
