"""Searches of directed graphs on the integers, without recursion."""

from collections.abc import Iterable, Iterator

import numpy as np

from horn2bn.runtime.arrays import Ints, compute_offsets


class Graph:
    def __init__(self, count: int, sources: Ints, targets: Ints) -> None:
        self._start: list[int] = compute_offsets(np.bincount(sources, minlength=count)).tolist()
        self._targets: list[int] = targets[np.argsort(sources, kind="stable")].tolist()

    def __getitem__(self, vertex: int) -> list[int]:
        return self._targets[self._start[vertex] : self._start[vertex + 1]]

    def find_reachable(self, roots: Iterable[int]) -> list[int]:
        start, targets = self._start, self._targets
        seen = [False] * len(start)
        found = []
        pending = list(roots)
        while pending:
            vertex = pending.pop()
            if not seen[vertex]:
                seen[vertex] = True
                found.append(vertex)
                pending += targets[start[vertex] : start[vertex + 1]]
        return found

    def find_path(self, source: int, target: int) -> list[int]:
        """A shortest path, with both its ends. There must be one."""
        previous = {source: source}
        queue = [source]
        for vertex in queue:
            for successor in self[vertex]:
                if successor not in previous:
                    previous[successor] = vertex
                    queue.append(successor)
        path = [target]
        while path[-1] != source:
            path.append(previous[path[-1]])
        return path[::-1]

    def compute_scc_indices(self, roots: Iterable[int]) -> Iterator[list[int]]:
        """Strongly connected sets, each after all those that it points to (Gabow 2000)."""
        start, targets = self._start, self._targets
        unseen, finished = -1, len(start)
        position = [unseen] * len(start)  # in `stack`
        next_edge = start.copy()
        stack: list[int] = []
        boundaries: list[int] = []
        for root in roots:
            path = [root] if position[root] == unseen else []
            while path:
                vertex = path[-1]
                if position[vertex] == unseen:
                    position[vertex] = len(stack)
                    boundaries.append(len(stack))
                    stack.append(vertex)
                for edge in range(next_edge[vertex], start[vertex + 1]):
                    reached = position[targets[edge]]
                    if reached == unseen:
                        next_edge[vertex] = edge + 1
                        path.append(targets[edge])
                        break
                    while boundaries[-1] > reached:
                        boundaries.pop()
                else:
                    path.pop()
                    if boundaries[-1] == position[vertex]:
                        first = boundaries.pop()
                        component = stack[first:]
                        del stack[first:]
                        for member in component:
                            position[member] = finished
                        yield component
