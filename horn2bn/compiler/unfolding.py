"""Cycles as acyclic gates: the rounds of the least fixed point, written out.

This works for any cycle, also where a cause tests several of its atoms, but multiplies the width.
Every round shares one draw of each cause.
"""

from collections.abc import Iterator, Mapping
from itertools import count

from horn2bn.network.gates import ONE, Cause, CptNode, Gate, conjoin_tests, read_gates
from horn2bn.network.network import Network

type Gates = dict[int, Gate | CptNode]
type Cycles = dict[int, dict[int, Gate]]  # by their first atoms

_MAX_CAUSE_COUNT, _MAX_CAUSES_PER_GATE = 50_000, 50
_FIRES = ((1, ONE),)
_TRUE = 0b10


class Unfolder:
    """A network's gates, handed out a part at a time."""

    def __init__(self, network: Network) -> None:
        self._gates = read_gates(network)
        self.fresh = count(network.node_count)  # numbers for new variables
        self._cycle_of = {
            atom: first for first, end in network.cycles.tolist() for atom in range(first, end)
        }

    def select_gates(self, part: list[int]) -> tuple[Gates, Cycles]:
        gates = {node: self._gates[node] for node in part}
        cycles: Cycles = {}
        for node, gate in gates.items() if self._cycle_of else ():
            if node in self._cycle_of and isinstance(gate, Gate):
                cycles.setdefault(self._cycle_of[node], {})[node] = gate
        return gates, cycles

    def unfold_cycles(self, gates: Gates, cycles: Cycles) -> Gates | None:
        """The gates with these cycles unfolded, or None if that would make far too many."""
        if not cycles:
            return gates
        size = sum(
            _count_rounds(c) * sum(len(g.causes) for g in c.values()) for c in cycles.values()
        )
        if size > max(_MAX_CAUSE_COUNT, _MAX_CAUSES_PER_GATE * len(gates)):
            return None
        acyclic: Gates = {}
        for node, gate in gates.items():
            if self._cycle_of.get(node) not in cycles:
                acyclic[node] = gate
            elif node not in acyclic:
                acyclic |= _unfold_cycle(cycles[self._cycle_of[node]], self.fresh)
        return acyclic

    def cut_back_edges(self, gates: Gates, cycles: Cycles, bases: Mapping[int, int]) -> Gates:
        """A rough, acyclic likeness, in which every world of the original can still occur. Where
        an atom tests a later one of its cycle, it tests a coin whose row is at that one's base."""
        coins = {atom: next(self.fresh) for cycle in cycles.values() for atom in cycle}
        acyclic: Gates = {}
        for node, gate in gates.items():
            if isinstance(gate, Gate) and node in coins:
                causes = []
                for tests, base, outcomes in gate.causes:
                    for later in (tested for tested, _ in tests if tested > node):
                        acyclic.setdefault(coins[later], CptNode(2, (), bases[later]))
                    tests = conjoin_tests(
                        [(coins[v] if v > node else v, mask) for v, mask in tests]
                    )
                    causes.append((tests, base, outcomes))
                gate = Gate(2, causes)
            acyclic[node] = gate
        return acyclic


def _count_rounds(cycle: dict[int, Gate]) -> int:
    """A round takes the atoms in order. Another is needed only if an atom that an earlier one
    tests has become true, and each does so once."""
    return 1 + len(
        {
            tested
            for atom, gate in cycle.items()
            for tests, _, _ in gate.causes
            for tested, _ in tests
            if tested > atom and tested in cycle
        }
    )


def _unfold_cycle(cycle: dict[int, Gate], fresh: Iterator[int]) -> dict[int, Gate | CptNode]:
    """Gates that come parents first. The last round has the atoms' own numbers."""
    gates: dict[int, Gate | CptNode] = {}
    bodies: dict[int, list[list[tuple[int, int]]]] = {atom: [] for atom in cycle}
    for atom, gate in cycle.items():
        for tests, base, outcomes in gate.causes:
            body = [test for test in tests if test[0] in cycle]
            others = tuple(test for test in tests if test[0] not in cycle)
            if others or outcomes != _FIRES:
                body.append((coin := next(fresh), _TRUE))
                gates[coin] = Gate(2, [(others, base, outcomes)])
            bodies[atom].append(body)

    latest: dict[int, int] = {}
    for rounds_left in reversed(range(_count_rounds(cycle))):
        for atom in cycle:
            causes: list[Cause] = [
                (
                    conjoin_tests([(latest.get(tested, tested), mask) for tested, mask in body]),
                    0,
                    _FIRES,
                )
                for body in bodies[atom]
                if all(tested in latest or tested not in cycle for tested, _ in body)
            ]
            if causes or not rounds_left:
                latest[atom] = next(fresh) if rounds_left else atom
                gates[latest[atom]] = Gate(2, causes)
    return gates
