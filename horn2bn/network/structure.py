"""The shape of a network: parents, ancestors and independent parts."""

from collections.abc import Collection, Iterable
from itertools import pairwise

from horn2bn.network.network import Network, Problem


def list_parents(network: Network) -> list[list[int]]:
    """Each node's parents. A parent that several causes test is there several times."""
    if len(network.parents) == 0:
        tested = network.tests[:, 0].tolist()
        bounds = network.test_start[network.cause_start].tolist()
        return [tested[start:end] for start, end in pairwise(bounds)]
    without_tables = list_parents(network._replace(parents=network.parents[:0]))
    listed = network.parents.tolist()
    return [
        listed[start:end] or tested
        for (start, end), tested in zip(
            pairwise(network.parent_start.tolist()), without_tables, strict=True
        )
    ]


def list_children(parents: list[list[int]]) -> list[list[int]]:
    children: list[list[int]] = [[] for _ in parents]
    for node, its_parents in enumerate(parents):
        for parent in dict.fromkeys(its_parents):
            children[parent].append(node)
    return children


def find_reachable(links: list[list[int]], start: Iterable[int]) -> list[int]:
    """The start nodes and all that their links lead to, in the network's order."""
    seen = set(start)
    pending = list(seen)
    while pending:
        for node in links[pending.pop()]:
            if node not in seen:
                seen.add(node)
                pending.append(node)
    return sorted(seen)


def find_independent_components(
    parents: list[list[int]], nodes: list[int], fixed: Collection[int]
) -> list[list[int]]:
    """Sets of nodes that are independent given the `fixed` ones, each in the network's order.

    A fixed node belongs with its parents, and ties its children to nothing.
    """
    leader = list(range(len(parents)))

    def find_root(node: int) -> int:
        while leader[node] != node:
            leader[node] = node = leader[leader[node]]
        return node

    for node in nodes:
        own = find_root(node)
        for parent in parents[node]:
            if parent not in fixed:
                other = find_root(parent)
                own, other = (own, other) if own < other else (other, own)
                leader[other] = own
    parts: dict[int, list[int]] = {}
    for node in nodes:
        parts.setdefault(find_root(node), []).append(node)
    return list(parts.values())


def find_named_parents(network: Network, parents: list[list[int]], node: int) -> list[int]:
    """The node's parents as the user knows them: with each helper replaced by its own."""
    seen: dict[int, None] = {}
    pending = parents[node][::-1]
    while pending:
        parent = pending.pop()
        if parent not in seen:
            seen[parent] = None
            if not network.names[parent]:
                pending += parents[parent][::-1]
    return [parent for parent in seen if network.names[parent]]


def find_named_ancestors(problem: Problem) -> list[int]:
    """The user's own atoms among the queries, the evidence and their ancestors."""
    roots = [node for node, _ in (*problem.queries, *problem.evidence)]
    nodes = find_reachable(list_parents(problem.network), roots)
    return [node for node in nodes if problem.network.names[node]]
