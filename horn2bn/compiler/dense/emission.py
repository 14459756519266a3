"""Writing contractions onto the tape: a memory layout for each table, a pattern for each join."""

from collections.abc import Iterable
from math import prod

import numpy as np

from horn2bn.circuit.circuit import CircuitBuilder, Offsets
from horn2bn.compiler.dense.contraction import Contraction
from horn2bn.compiler.dense.factors import Factor
from horn2bn.compiler.dense.patterns import Layout, make_pattern
from horn2bn.compiler.dense.shapes import SLOT_SHIFT, Shape
from horn2bn.runtime.jit.primitives import LANES

_LARGE = 256  # cells, from which a table's layout is worth some thought
_LOOKAHEAD = 24


class _Stored:
    """A shape with its axes in one order, and the leaves that have it."""

    def __init__(self, shape: Shape, axes: tuple[int, ...]) -> None:
        self.codes = shape.codes.transpose(axes).ravel()
        self.cell_indices: Offsets | None = None
        if shape.density < 1:
            nonzero = self.codes != 0
            self.cell_indices = np.where(nonzero, nonzero.cumsum() - 1, -1).astype(np.int32)
            self.codes = self.codes[nonzero]
        self.starts: dict[tuple[int, ...], int] = {}  # by bases


class Emitter:
    """Shares patterns and equal leaves between all that it is given."""

    def __init__(self, builder: CircuitBuilder) -> None:
        self.builder = builder
        self._stored: dict[tuple[Shape, tuple[int, ...]], _Stored] = {}
        self._patterns: dict[object, tuple[int, int]] = {}  # (pattern, size of the result)

    def emit(self, contraction: Contraction) -> None:
        tree = _Tree(self, contraction)
        for a, b in contraction.joins:
            tree.join(a, b)
        for root in contraction.roots:
            self.builder.multiply_root(tree.fetch_table(root)[0])

    def emit_leaf(self, factor: Factor, dimensions: tuple[int, ...]) -> tuple[int, Layout]:
        key = factor.shape, tuple(map(factor.dimensions.index, dimensions))
        stored = self._stored.get(key) or self._stored.setdefault(key, _Stored(*key))
        start = stored.starts.get(factor.bases)
        if start is None:
            start = self.builder.reserve_entries(len(stored.codes))
            stored.starts[factor.bases] = start
        return self.builder.add_leaf(start, len(stored.codes)), Layout(
            dimensions, stored.cell_indices
        )

    def emit_step(
        self, a: int, b: int, tables: tuple[Layout, Layout, Layout], contraction: Contraction
    ) -> int:
        _, domains, sizes, _ = contraction.graph
        out, first, second = tables
        dimensions = out.dimensions + first.dimensions + second.dimensions
        variables = [dimension >> 1 for dimension in dimensions]
        key = (
            len(out.dimensions),
            len(first.dimensions),
            id(out.cell_indices),
            id(first.cell_indices),
            id(second.cell_indices),
            *map(variables.index, variables),
            *[~domains[d - 1] if d & 1 else domains[d] for d in dimensions],
        )
        known = self._patterns.get(key)
        if known is None:
            size = prod(map(sizes.__getitem__, out.dimensions))
            if out.cell_indices is not None:
                size = int(out.cell_indices.max()) + 1
            pattern = self.builder.add_pattern(make_pattern(tables, domains, sizes))
            known = self._patterns[key] = pattern, size
        return self.builder.add_step(a, b, *known)

    def fill_entries(self) -> None:
        for stored in self._stored.values():
            bases, starts = np.array(list(stored.starts)), np.array(list(stored.starts.values()))
            slots, offsets = np.divmod(stored.codes, 1 << SLOT_SHIFT)
            self.builder.fill_entries(starts, bases[:, slots] + offsets)


class _Tree:
    """Lays out one contraction's tables so that as many steps as possible have long runs.

    A run is over dimensions that are last in the larger operand and play one role in the step. The
    result keeps them last. Where there is no run, it puts last what will stay together longest.
    """

    def __init__(self, emitter: Emitter, contraction: Contraction) -> None:
        self.emitter = emitter
        self.contraction = contraction
        self.factors = contraction.graph.factors
        self.scopes = contraction.scopes
        self.size = contraction.graph.sizes.__getitem__
        self.made: dict[int, tuple[int, Layout]] = {}
        self.next_table = len(self.factors) + 1
        self.uses: dict[int, tuple[int, int]] = {}  # table -> (its partner, their product)

    def count_cells(self, dimensions: Iterable[int]) -> int:
        return prod(map(self.size, dimensions))

    def fetch_table(self, table: int, last: tuple[int, ...] = ()) -> tuple[int, Layout]:
        """A table to use, with the dimensions `last` moved to its end."""
        if table < len(self.factors):
            factor = self.factors[table]
            return self.emitter.emit_leaf(factor, _move_to_end(factor.dimensions, last))
        if table == len(self.factors):
            return self.emitter.builder.add_unit_leaf(), Layout(())
        number, layout = self.made.pop(table)
        moved = Layout(_move_to_end(layout.dimensions, last)) if last else layout
        if layout.cell_indices is not None or moved.dimensions == layout.dimensions:
            return number, layout
        unit, tables = self.emitter.builder.add_unit_leaf(), (moved, layout, Layout(()))
        return self.emitter.emit_step(number, unit, tables, self.contraction), moved

    def join(self, a: int, b: int) -> None:
        out, densities = self.next_table, self.contraction.densities
        self.next_table += 1
        scope = self.scopes[out]
        if self.count_cells(self.scopes[a] | self.scopes[b]) < _LARGE:
            (first, left), (second, right) = self.fetch_table(a), self.fetch_table(b)
            layout = Layout(tuple(sorted(scope)))
        else:
            if (
                self.count_cells(self.scopes[a]) * densities[a]
                < self.count_cells(self.scopes[b]) * densities[b]
            ):
                a, b = b, a
            is_leaf = a < len(self.factors)
            first, left = self.fetch_table(
                a, self._order_by_lifetime(a, self.scopes[a]) if is_leaf else ()
            )
            run = self._find_run(left, b, out)
            shared = run if run and run[0] in self.scopes[b] else ()
            second, right = self.fetch_table(b, shared)
            if self.count_cells(run) >= LANES // 2 and run[0] in scope:
                last = run
            else:
                last = self._order_by_lifetime(out, scope)
            old = tuple(dimension for dimension in left.dimensions if dimension in scope)
            layout = Layout(_move_to_end((*sorted(scope.difference(old)), *old), last))
        if densities[out] < 1:
            layout = left if (self.scopes[a], densities[a]) == (scope, densities[out]) else right
        number = self.emitter.emit_step(first, second, (layout, left, right), self.contraction)
        self.made[out] = number, layout
        if out in self.contraction.maximising:
            self.emitter.builder.maximising.append(number)

    def _get_role(self, dimension: int, partner: int, out: int) -> tuple[bool, bool] | None:
        """Whether the partner and the result have the dimension; None if no run can be over it."""
        other, result = self.scopes[partner], self.scopes[out]
        if dimension ^ 1 in other or dimension ^ 1 in result:
            return None
        if dimension in other and (dimension & 1 or self.contraction.densities[partner] < 1):
            return None
        return dimension in other, dimension in result

    def _find_run(self, layout: Layout, partner: int, out: int) -> tuple[int, ...]:
        if layout.cell_indices is not None:
            return ()
        roles = [self._get_role(dimension, partner, out) for dimension in layout.dimensions]
        start = len(roles)
        while start and roles[start - 1] and roles[start - 1] == roles[-1]:
            start -= 1
        return layout.dimensions[start:]

    def _order_by_lifetime(self, table: int, scope: frozenset[int]) -> tuple[int, ...]:
        """The dimensions in an order that ends in those which share a role for the most steps."""
        if not self.uses:
            for out, (a, b) in enumerate(self.contraction.joins, len(self.factors) + 1):
                self.uses[a], self.uses[b] = (b, out), (a, out)
        earlier: list[int] = []
        last = sorted(scope)
        for _ in range(_LOOKAHEAD):
            if table not in self.uses:
                break
            partner, table = self.uses[table]
            groups: dict[object, list[int]] = {}
            for dimension in last:
                if role := self._get_role(dimension, partner, table):
                    groups.setdefault(role, []).append(dimension)
            best = max(groups.values(), key=self.count_cells, default=[])
            if not best or (earlier and self.count_cells(best) < 4 * LANES):
                break
            earlier += [dimension for dimension in last if dimension not in best]
            last = best
            if last[0] not in self.scopes[table]:
                break
        return (*earlier, *last)


def _move_to_end(dimensions: tuple[int, ...], last: tuple[int, ...]) -> tuple[int, ...]:
    return (*[d for d in dimensions if d not in last], *last) if last else dimensions
