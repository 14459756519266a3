"""d-separation and Markov blankets, in time linear in the network."""

from collections.abc import Collection
from typing import NamedTuple

from horn2bn.network.network import Network, Problem
from horn2bn.network.structure import find_reachable, list_children, list_parents

_HIDDEN = "(hidden)"


class Independence(NamedTuple):
    """True if the atoms are independent whatever the numbers are."""

    independent: bool
    path: tuple[str, ...]  # the atoms along an active path, if there is one
    arrows: tuple[str, ...]  # between them: `->` or `<-`
    given: tuple[str, ...]

    def __bool__(self) -> bool:
        return self.independent

    def __str__(self) -> str:
        given = ", ".join(self.given[:8]) + ", ..." * (len(self.given) > 8)
        verdict = "independent" if self.independent else "not independent"
        verdict += f" given {given}" if given else ""
        steps = (f" {arrow} {atom}" for arrow, atom in zip(self.arrows, self.path[1:], strict=True))
        return verdict if self.independent else f"{verdict}: {self.path[0]}{''.join(steps)}"


def _list_acyclic_parents(network: Network) -> list[list[int]]:
    """Each cycle's atoms become children of one new, hidden node, which has all their parents.
    Observing an atom inside a cycle then blocks nothing, as is right (Forré and Mooij 2017)."""
    parents = list_parents(network)
    for first, end in network.cycles.tolist():
        outside = [p for atom in range(first, end) for p in parents[atom] if not first <= p < end]
        parents[first:end] = [[len(parents)] for _ in range(first, end)]
        parents.append(outside)
    return parents


def check_d_separation(
    problem: Problem, starts: Collection[int], ends: Collection[int], given: Collection[int]
) -> Independence:
    """The problem's evidence is given too. Where it leaves several values, it blocks no path."""
    network = problem.network
    parents = _list_acyclic_parents(network)
    children = list_children(parents)
    fixed = {*given, *(node for node, w in problem.evidence if sum(map(bool, w)) == 1)}
    noticed = dict.fromkeys([*given, *(node for node, _ in problem.evidence)])
    open_colliders = set(find_reachable(parents, noticed))
    names = tuple(filter(None, map(network.names.__getitem__, noticed)))

    # (node, whether it was reached from a parent) -> the visit before it.
    before: dict[tuple[int, bool], tuple[int, bool] | None] = {(n, False): None for n in starts}
    visits = list(before)
    for visit in visits:
        node, from_parent = visit
        if node in ends and node not in fixed:
            return _reconstruct_path(network, before, visit, names)
        onward = [] if node in fixed else [(child, True) for child in children[node]]
        if node in open_colliders if from_parent else node not in fixed:
            onward += [(parent, False) for parent in parents[node]]
        for step in onward:
            if step not in before:
                before[step] = visit
                visits.append(step)
    return Independence(True, (), (), names)


def _reconstruct_path(
    network: Network,
    before: dict[tuple[int, bool], tuple[int, bool] | None],
    last: tuple[int, bool],
    given: tuple[str, ...],
) -> Independence:
    visits = [last]
    while (earlier := before[visits[-1]]) is not None:
        visits.append(earlier)
    visits.reverse()
    atoms, arrows = [], []
    for index, (node, from_parent) in enumerate(visits):
        name = network.names[node] if node < network.node_count else ""
        if name or from_parent != visits[index + 1][1]:  # A helper in mid-chain tells nothing.
            atoms.append(name or _HIDDEN)
            arrows.append("->" if from_parent else "<-")
    return Independence(False, tuple(atoms), tuple(arrows[1:]), given)


def find_markov_blanket(network: Network, node: int) -> list[str]:
    """Parents, children and their other parents, looking through helpers, which nobody observes."""
    parents = _list_acyclic_parents(network)
    children = list_children(parents)
    seen, pending = {node}, [node]
    families: set[int] = set()
    blanket: list[int] = []
    while pending:
        member = pending.pop()
        for head in {member, *children[member]} - families:
            families.add(head)
            for other in {head, *parents[head]} - seen:
                seen.add(other)
                is_named = other < network.node_count and network.names[other]
                (blanket if is_named else pending).append(other)
    return [network.names[other] for other in sorted(blanket)]
