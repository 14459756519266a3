"""Figures, tables and verdicts, spelt for the documentation."""

from collections.abc import Iterable, Sequence
from statistics import geometric_mean
from typing import NamedTuple

from benchmarks.processes import Run

NOTHING = "-"


class Ratio(NamedTuple):
    """The peer's time over ours: 0 if we gave no answer, a lower bound if the peer gave none."""

    value: float
    bound: bool = False

    @classmethod
    def of(cls, peer: Run, ours: Run) -> Ratio:
        return cls(0) if ours.failure else cls(peer.seconds / ours.seconds, bool(peer.failure))

    def __str__(self) -> str:
        return f"{'> ' * self.bound}{format_number(self.value)}x" if self.value else NOTHING

    def meets(self, target: float) -> str:
        return (
            "not shown"
            if self.bound and self.value < target
            else format_verdict(self.value >= target)
        )


def format_verdict(met: bool) -> str:
    return "yes" if met else "**no**"


def format_number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def format_duration(seconds: float) -> str:
    unit, scale = ("s", 1) if seconds >= 0.1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{format_number(seconds * scale)} {unit}"


def format_megabytes(size: int) -> str:
    return f"{size / 2**20:,.0f} MB"


def format_cost(run: Run | None) -> str:
    if run is None:
        return "not run"
    if run.failure == "timeout":
        return f"> {format_duration(run.seconds)}"
    if run.failure:
        return f"{run.failure} after {format_duration(run.seconds)}"
    return f"{format_duration(run.seconds)}, {format_megabytes(run.memory)}"


def format_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---", *["--:"] * (len(header) - 1)], *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def format_summary(ratios: Sequence[Ratio], each: float, mean: float) -> str:
    if not ratios:
        return "No case was chosen."
    values = [ratio.value for ratio in ratios]
    overall = Ratio(geometric_mean(values) if all(values) else 0, any(r.bound for r in ratios))
    return (
        f"Target {each:g}x on each: met on {sum(v >= each for v in values)} of {len(values)}. "
        f"Geometric mean {overall}, target {mean:g}x, met: {overall.meets(mean)}."
    )
