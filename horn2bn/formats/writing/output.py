"""What every writer shares: its result, the nodes that it writes, and the names that it invents."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from horn2bn.network.network import EvidenceFactor, Problem
from horn2bn.network.structure import find_reachable, list_parents

_MAX_LISTED_COUNT = 10


class Output(NamedTuple):
    text: str
    warnings: Sequence[str] = ()
    companions: Sequence[tuple[str, str]] = ()  # (added suffix, text); no file for an empty text


def select_written_nodes(problem: Problem) -> Sequence[int]:
    """The queries, the evidence and their ancestors, in order; with no query, everything."""
    if problem.terms or not problem.queries:  # Grounding has kept no more than these.
        return range(problem.network.node_count)
    named = {node for node, _ in [*problem.queries, *problem.evidence]}
    return sorted(find_reachable(list_parents(problem.network), named))


def choose_helper_prefix(names: Collection[str]) -> str:
    """A start for invented names that none of the user's has, in any case."""
    prefix = "aux_"
    while any(name.lower().startswith(prefix) for name in names):
        prefix += "x"
    return prefix


def get_observed_value(finding: EvidenceFactor) -> int | None:
    """The value, if the finding plainly observes one."""
    weights = finding.weights
    return weights.index(1) if weights.count(0) == len(weights) - 1 and 1 in weights else None


def abridge_items(items: Sequence[str], separator: str = ", ") -> str:
    rest = len(items) - _MAX_LISTED_COUNT
    return separator.join(items[:_MAX_LISTED_COUNT]) + (f" and {rest:,} more" if rest > 0 else "")


def list_scale_warnings(log_scale: float) -> list[str]:
    """For a format of probabilities alone, when weights had to be divided by `exp(log_scale)`."""
    if not log_scale:
        return []
    return [f"weights are rescaled: add {log_scale!r} to this file's log evidence"]
