"""Recovering many-valued variables that a program spells as atoms which exclude each other.

Two nodes cannot both be nonzero if each cause of one contradicts each cause of the other. They can
then share a variable, each with its own range of values. This goes by induction from the choices
of exclusive heads: tests on a recovered variable show the next exclusion.
"""

from collections.abc import Container, Sequence
from typing import NamedTuple

from horn2bn.network.gates import Cause, CptNode, Gate, Outcomes, Test, conjoin_tests

_GROUPS_TRIED = 4


class Member(NamedTuple):
    """A node's value v > 0 is the variable's value `shift + v`; any other means that it is 0."""

    variable: int
    shift: int
    size: int

    def translate_mask(self, values: int) -> int:
        """The variable's values at which the node has one of `values`."""
        nonzero = (1 << self.size) - 2
        if values & 1:
            return ~((~values & nonzero) << self.shift)
        return (values & nonzero) << self.shift

    def translate_value(self, of_variable: int) -> int:
        return of_variable - self.shift if 0 < of_variable - self.shift < self.size else 0


class _Kind(NamedTuple):
    """Merging is greedy, so an unrelated node can block a valid merge. Only nodes of one kind
    merge: choices with choices, their heads with heads, and effects with effects."""

    is_many_valued: bool
    is_random: bool
    is_apart: bool


class _Group:
    """The causes of a variable's members, indexed by what they require. Sets of them are bits."""

    def __init__(self, variable: int) -> None:
        self.variable = variable
        self.count = 0
        self.requiring: dict[int, dict[int, int]] = {}  # variable -> mask -> causes
        self.summary: dict[int, tuple[int, int]] = {}  # variable -> (all masks, all causes)

    def excludes(self, tests: Sequence[Test]) -> bool:
        contradicted = 0
        for variable, mask in tests:
            if variable == self.variable:
                return False
            if variable in self.summary:
                required, causes = self.summary[variable]
                if required & mask:
                    by_mask = self.requiring[variable].items()
                    causes = sum(some for other, some in by_mask if not other & mask)
                contradicted |= causes
        return contradicted == (1 << self.count) - 1

    def add(self, tests: Sequence[Test]) -> None:
        cause = 1 << self.count
        self.count += 1
        for variable, mask in tests:
            by_mask = self.requiring.setdefault(variable, {})
            by_mask[mask] = by_mask.get(mask, 0) | cause
            required, causes = self.summary.get(variable, (0, 0))
            self.summary[variable] = required | mask, causes | cause


def _sort_by_depth(gates: dict[int, Gate]) -> list[int]:
    """So that a variable is complete before its children are merged, however they were numbered."""
    depths: dict[int, int] = {}
    for node, gate in gates.items():
        parents = (parent for tests, _, _ in gate.causes for parent, _ in tests)
        depths[node] = 1 + max([depths.get(parent, 0) for parent in parents], default=0)
    return sorted(depths, key=depths.__getitem__)


def merge_exclusive(
    nodes: dict[int, Gate | CptNode],
    apart: Container[int],
    unmerged: Container[int],
) -> tuple[dict[int, Gate | CptNode], dict[int, Member]]:
    """The nodes, given parents first, with exclusive ones merged; and where each went. Those
    that are `apart` merge only with each other, and the `unmerged` not at all."""
    gates = {node: gate for node, gate in nodes.items() if isinstance(gate, Gate)}
    if len(gates) < len(nodes):  # A table is indexed by its parents' own values.
        return nodes, {}
    merged: dict[int, Gate] = {}
    members: dict[int, Member] = {}
    groups: dict[tuple[int, _Kind], list[_Group]] = {}
    shifted: dict[tuple[Outcomes, int], Outcomes] = {}

    def translate(tests: tuple[Test, ...]) -> tuple[Test, ...]:
        return conjoin_tests(
            [
                (members[node].variable, members[node].translate_mask(mask))
                if node in members
                else (node, mask)
                for node, mask in tests
            ]
        )

    for node in _sort_by_depth(gates):
        gate = gates[node]
        causes: list[Cause] = [
            (translate(tests), base, fired) for tests, base, fired in gate.causes
        ]
        kind = _Kind(gate.size > 2, any(len(fired) > 1 for _, _, fired in causes), node in apart)
        keys = [
            (variable, kind)
            for variable, mask in (causes[0][0] if causes and node not in unmerged else ())
            if mask > 0 and variable in merged and merged[variable].size > 2
        ]
        candidates = (group for key in keys for group in groups.get(key, [])[-_GROUPS_TRIED:])
        group = next((g for g in candidates if all(g.excludes(cause[0]) for cause in causes)), None)
        if group is None:
            group = _Group(node)
            merged[node] = Gate(1, [])
        host = merged[group.variable]
        shift = host.size - 1
        members[node] = Member(group.variable, shift, gate.size)
        merged[group.variable] = Gate(shift + gate.size, host.causes)
        for tests, base, outcomes in causes:
            if (outcomes, shift) not in shifted:
                shifted[outcomes, shift] = tuple((v and v + shift, index) for v, index in outcomes)
            host.causes.append((tests, base, shifted[outcomes, shift]))
            if keys:
                group.add(tests)
        for variable, _ in (test for cause in causes for test in cause[0]) if keys else ():
            known = groups.setdefault((variable, kind), [])
            if group not in known[-_GROUPS_TRIED:]:
                known.append(group)
    return dict(merged), members
