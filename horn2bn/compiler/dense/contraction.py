"""From an elimination order to a tree of pairwise products, and its price. Scopes only."""

from collections import Counter
from itertools import combinations
from math import prod
from typing import NamedTuple

from horn2bn.compiler.budget import Cost
from horn2bn.compiler.dense.factors import FactorGraph

_GREEDY_TABLES = 5
_LARGE_MERGE = 5  # accumulators


class Contraction(NamedTuple):
    """Tables are numbered: the factors, then the unit table, then one for each join."""

    graph: FactorGraph
    order: list[int]
    chained: bool
    joins: list[tuple[int, int]]
    scopes: list[frozenset[int]]
    densities: list[float]  # below 1, a table stores only the cells that a leaf leaves nonzero
    maximising: set[int]  # the tables that are made by a maximum
    roots: list[int]  # the tables of one cell
    cost: Cost


class _Contractor:
    def __init__(self, graph: FactorGraph) -> None:
        self.size = graph.sizes.__getitem__
        self.sizes = graph.sizes
        self.maximised = graph.maximised
        self.maximising: set[int] = set()
        factors = graph.factors
        self.scopes = [frozenset(factor.dimensions) for factor in factors] + [frozenset()]
        self.densities = [factor.shape.density for factor in factors] + [1.0]
        self.cells = [factor.shape.codes.size * factor.shape.density for factor in factors] + [1.0]
        self.requires_gradient = [factor.requires_gradient for factor in factors] + [False]
        self.holders = Counter([d for factor in factors for d in factor.dimensions])
        self.unfinished = {d - 1 for d in self.holders if d & 1}  # variables still accumulating
        self.joins: list[tuple[int, int]] = []
        self.first_join = len(self.scopes)
        self.work = self.scratch = 0.0
        self.kept = sum({(f.shape, f.bases): c for f, c in zip(factors, self.cells)}.values())  # noqa: B905

    def join(self, a: int, b: int) -> int:
        scopes, holders, densities, cells = self.scopes, self.holders, self.densities, self.cells
        union = scope = scopes[a] | scopes[b]
        products = prod(map(self.size, union)) * densities[a] * densities[b]
        accumulates = False
        for dimension in scopes[a] & scopes[b]:
            holders[dimension] -= 1
            if dimension & 1:
                accumulates = True
                products *= self.size(dimension)
                if holders[dimension] == 1:
                    scope = self._finish_accumulator(dimension - 1, scope, union)
            elif self._is_spent(dimension) and dimension not in self.maximised:
                scope = scope - {dimension}
        if self.maximised and union <= self.maximised:  # A step sums or maximises, never both.
            scope = frozenset([dimension for dimension in union if not self._is_spent(dimension)])
            self.maximising.add(len(scopes))
        density = 1.0
        if not accumulates:
            density = min(densities[t] if scopes[t] == scope == union else 1.0 for t in (a, b))
        return self._record_join(a, b, scope, density, products, cells[a] + cells[b])

    def _is_spent(self, dimension: int) -> bool:
        return self.holders[dimension] == 1 and dimension not in self.unfinished

    def _finish_accumulator(
        self, variable: int, scope: frozenset[int], union: frozenset[int]
    ) -> frozenset[int]:
        """All the causes have met, so the accumulator becomes the variable."""
        self.unfinished.discard(variable)
        self.holders[variable] += variable not in union
        if variable in self.sizes and (self.holders[variable] > 1 or variable in self.maximised):
            return scope - {variable + 1} | {variable}
        return scope - {variable + 1, variable}

    def _record_join(
        self, a: int, b: int, scope: frozenset[int], density: float, products: float, read: float
    ) -> int:
        requires_gradient, cells = self.requires_gradient, self.cells
        size = prod(map(self.size, scope)) * density
        self.work += products * (1 + requires_gradient[a] + requires_gradient[b])
        if requires_gradient[a] and b >= self.first_join:
            self.kept += cells[b]
        if requires_gradient[b] and a >= self.first_join:
            self.kept += cells[a]
        if size + read > self.scratch:
            self.scratch = size + read
        self.joins.append((a, b))
        self.scopes.append(scope)
        self.densities.append(density)
        requires_gradient.append(requires_gradient[a] or requires_gradient[b])
        cells.append(size)
        return len(cells) - 1

    def sum_out_unshared(self, factor: int) -> int:
        scope = self.scopes[factor]
        unshared = [d for d in scope if self._is_spent(d) and d not in self.maximised]
        if not unshared:
            return factor
        cells = self.cells[factor]
        return self._record_join(
            factor, self.first_join - 1, scope.difference(unshared), 1, cells, cells
        )

    def join_all(self, tables: list[int]) -> int:
        """Small tables meet first, where that saves going through the largest once for each."""
        if len(tables) > _GREEDY_TABLES:
            by_scope: dict[frozenset[int], int] = {}
            for table in tables:
                scope = self.scopes[table]
                by_scope[scope] = self.join(by_scope[scope], table) if scope in by_scope else table
            tables = list(by_scope.values())
        if len(tables) > 2:
            tables = self._pair_off(sorted(tables, key=self.cells.__getitem__, reverse=True))
        return self.join(*tables) if len(tables) == 2 else tables[0]

    def _pair_off(self, tables: list[int]) -> list[int]:
        """Joins tables, given largest first, until two are left."""
        scopes, size = self.scopes, self.size
        union: set[int] = set()
        merging: set[int] = set()
        for table in tables:
            merging.update([d for d in scopes[table] & union if d & 1])
            union |= scopes[table]
        whole = prod(map(size, union))

        def absorbing(scope: frozenset[int]) -> int:
            """The products to take a table in at the end. Accumulators meet in every pair."""
            return whole * prod(map(size, scope & merging))

        def compute_loss(pair: tuple[int, int]) -> int:
            a, b = scopes[pair[0]], scopes[pair[1]]
            products = prod(map(size, a | b))
            if not merging:
                return products
            products *= prod(map(size, a & b & merging))
            if pair[0] == tables[0]:
                return products - absorbing(b)
            return products + absorbing(a | b) - absorbing(a) - absorbing(b)

        while len(tables) > 2:
            a, b = min(
                combinations([tables[0], *tables[1:][-_GREEDY_TABLES:]], 2), key=compute_loss
            )
            joined = self.join(a, b)
            tables.remove(b)
            if a == tables[0]:
                tables[0] = joined
            else:
                tables[tables.index(a)] = joined
        return tables


def contract_graph(graph: FactorGraph, order: list[int], chained: bool = False) -> Contraction:
    """Bucket elimination (Dechter 1999). A dimension is summed out as soon as one table has it.

    Two large tables that share accumulators are very costly to join. If `chained`, only one grows:
    each large table goes on to the next accumulator's bucket, whether it has that one or not.
    """
    state = _Contractor(graph)
    due = {dimension: position for position, dimension in enumerate(order)}
    buckets: list[list[int]] = [[] for _ in order]
    roots = []

    def place(table: int) -> None:
        if scope := state.scopes[table]:
            buckets[min(map(due.__getitem__, scope))].append(table)
        else:
            roots.append(table)

    for factor in range(len(graph.factors)):
        place(state.sum_out_unshared(factor))
    carried: list[int] = []
    for dimension, bucket in zip(order, buckets, strict=True):
        if carried and (dimension & 1 or dimension in state.scopes[carried[0]]):
            bucket.append(carried.pop())
        table = state.join_all(bucket) if bucket else None
        if dimension in state.unfinished:  # It cannot be summed out before its causes have met.
            due[dimension] = due[dimension + 1]
        if table is None:
            continue
        if dimension in graph.maximised and dimension in state.scopes[table]:
            table = state.join(table, len(graph.factors))
        if chained and not carried and sum(d & 1 for d in state.scopes[table]) > _LARGE_MERGE:
            carried.append(table)
        else:
            place(table)
    cost = Cost(state.work, 8 * (state.kept + state.scratch), max(map(len, state.scopes)))
    return Contraction(
        graph,
        order,
        chained,
        state.joins,
        state.scopes,
        state.densities,
        state.maximising,
        roots,
        cost,
    )
