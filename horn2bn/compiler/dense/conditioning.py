"""One factor graph for all the joint values of a few variables. Only its leaves' cells vary.

The factors that read such a variable lose its dimension. A gate keeps its accumulator, whose
result meets an indicator of the chosen value and nothing else.
"""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from horn2bn.circuit.circuit import Circuit
from horn2bn.compiler.dense.factors import Factor, FactorGraph
from horn2bn.compiler.dense.shapes import SLOT_SHIFT, Shape
from horn2bn.network.gates import ONE
from horn2bn.runtime.arrays import Ints

_FIRST_VARYING = 1 << 40  # An entry from here on stands for a cell that depends on the slice.


class _Varying(NamedTuple):
    variables: list[int]  # positions among those conditioned on
    entries: Ints  # an axis for each of those, then one for the cells


class Conditioning(NamedTuple):
    sizes: tuple[int, ...]  # of the variables
    varying: list[_Varying]

    @property
    def slices(self) -> int:
        return prod(self.sizes)

    def is_possible(self, number: int) -> bool:
        """False if some leaf of that slice is all zeros. A slice may be impossible even so."""
        return all(leaf.any() for leaf in self._leaves(number))

    def select(self, circuit: Circuit, number: int) -> Circuit:
        """The circuit of one slice."""
        cells = np.concatenate([circuit.entries[:0], *self._leaves(number)])
        entries, varies = circuit.entries.copy(), circuit.entries >= _FIRST_VARYING
        entries[varies] = cells[entries[varies] - _FIRST_VARYING]
        return circuit._replace(entries=entries)

    def _leaves(self, number: int) -> list[Ints]:
        values = np.unravel_index(number, self.sizes)
        return [entries[tuple(values[index] for index in own)] for own, entries in self.varying]


def condition_graph(graph: FactorGraph, chosen: Sequence[int]) -> tuple[FactorGraph, Conditioning]:
    """`chosen` are the dimensions of variables, not of accumulators."""
    factors: list[Factor] = []
    varying: list[_Varying] = []
    base = _FIRST_VARYING

    def add(
        dimensions: tuple[int, ...], own: list[int], entries: Ints, requires_gradient: bool
    ) -> None:
        nonlocal base
        possible = entries.any(axis=tuple(range(len(own))))
        codes = (1 << SLOT_SHIFT | np.arange(possible.size)).reshape(possible.shape) * possible
        factors.append(Factor(dimensions, Shape(np.asarray(codes)), (0, base), requires_gradient))
        varying.append(_Varying(own, entries.reshape(*entries.shape[: len(own)], -1)))
        base += possible.size

    position = {dimension: index for index, dimension in enumerate(chosen)}
    for factor in graph.factors:
        dimensions, shape, bases, requires_gradient = factor
        axes = [axis for axis, dimension in enumerate(dimensions) if dimension in position]
        if not axes:
            factors.append(factor)
            continue
        slots, offsets = np.divmod(shape.codes, 1 << SLOT_SHIFT)
        entries = np.moveaxis(np.array(bases)[slots] + offsets, axes, range(len(axes)))
        rest = tuple(dimension for dimension in dimensions if dimension not in position)
        add(rest, [position[dimensions[axis]] for axis in axes], entries, requires_gradient)
    held = {dimension for factor in factors for dimension in factor.dimensions}
    for index, dimension in enumerate(chosen):
        if dimension | 1 in held:
            add((dimension,), [index], ONE * np.eye(graph.sizes[dimension], dtype=np.int64), False)
    sizes = tuple(graph.sizes[dimension] for dimension in chosen)
    return graph._replace(factors=factors), Conditioning(sizes, varying)
