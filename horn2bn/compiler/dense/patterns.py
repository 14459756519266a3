"""The triples of one product of tables, as a Cartesian product with an axis for each variable."""

from functools import lru_cache
from itertools import product
from math import isqrt, prod
from typing import NamedTuple

import numpy as np

from horn2bn.circuit.circuit import Offsets, Pattern
from horn2bn.compiler.dense.shapes import list_mask_values

_MAX_RUN_LENGTH = 1024
_SHORTEST_INNER = 64
_ORIGIN = np.zeros((1, 3), np.int32)


class Layout(NamedTuple):
    dimensions: tuple[int, ...]  # the last varies fastest
    cell_indices: Offsets | None = None  # in a sparse table, where each cell is stored, or -1


class _Axis(NamedTuple):
    triples: Offsets
    strides: tuple[int, int, int]  # the least in each table, or 0 where it lacks the variable
    plain: bool  # Its triples are the multiples of the strides.


def make_pattern(
    tables: tuple[Layout, Layout, Layout], domains: dict[int, int], sizes: dict[int, int]
) -> Pattern:
    """`tables` are the result and the two operands."""
    strides: dict[int, list[int]] = {}  # variable -> its strides, then its accumulator's
    cells = []
    for column, table in enumerate(tables):
        stride = 1
        for dimension in reversed(table.dimensions):
            strides.setdefault(dimension >> 1, [0] * 6)[column + 3 * (dimension & 1)] = stride
            stride *= sizes[dimension]
        cells.append(stride)
    axes = [_create_axis(domains[2 * variable], tuple(some)) for variable, some in strides.items()]

    listed = _ORIGIN
    for column in (1, 2):
        if (cell_indices := tables[column].cell_indices) is not None:
            listed = _combine_axes([axis for axis in axes if axis.strides[column]], listed)
            listed = listed[cell_indices[listed[:, column]] >= 0]
            axes = [axis for axis in axes if not axis.strides[column]]
    for column, table in enumerate(tables):
        if table.cell_indices is not None:
            listed[:, column] = table.cell_indices[listed[:, column]]

    # The variables that are last in every table that has them make a run of adjacent cells.
    run, steps = 1, (1, 1, 1)
    while run < _MAX_RUN_LENGTH:
        following = [
            axis
            for axis in axes
            if axis.plain and (run == 1 or axis.strides == tuple(run * step for step in steps))
            if run > 1 or (max(axis.strides) == 1 and sum(axis.strides) >= 2)
        ]
        if not following:
            break
        axis = max(following, key=lambda axis: len(axis.triples))
        steps = axis.strides if run == 1 else steps
        run *= len(axis.triples)
        axes = [other for other in axes if other is not axis]

    # Inner loops are those that reuse the large tables' cells, or stay close to them.
    large = 1 if cells[1] >= cells[2] else 2
    axes.sort(key=lambda axis: (min(axis.strides[0], axis.strides[large]), axis.strides[large]))
    enough = max(_SHORTEST_INNER, isqrt(len(listed) * prod(len(axis.triples) for axis in axes)))
    inner, count = [], len(listed)
    while axes and count < enough:
        inner.append(axes.pop(0))
        count *= len(inner[-1].triples)
    return Pattern(_combine_axes(axes, _ORIGIN), _combine_axes(inner, listed), run, steps)


def _combine_axes(axes: list[_Axis], triples: Offsets) -> Offsets:
    """Every sum of one of the triples and one from each axis. The earlier vary faster."""
    for axis in axes:
        triples = (axis.triples[:, None] + triples).reshape(-1, 3)
    return triples


@lru_cache(maxsize=4096)
def _create_axis(domain: int, strides: tuple[int, ...]) -> _Axis:
    own, accumulator = np.array(strides, np.int32).reshape(2, 3)
    a, b, c = (min(filter(None, strides[column::3]), default=0) for column in range(3))
    if not any(strides[3:]):
        return _Axis(np.arange(domain.bit_count(), dtype=np.int32)[:, None] * own, (a, b, c), True)
    if not any(strides[:3]) and strides[3] and not all(strides[4:]):  # It only passes through.
        fired = np.arange(domain.bit_length(), dtype=np.int32)
        return _Axis(fired[:, None] * accumulator, (a, b, c), True)
    values = list_mask_values(domain)
    fired_a, fired_b = (range(values[-1] + 1 if stride else 1) for stride in strides[4:])
    finished = not strides[3]
    rows = []
    for in_a, in_b in product(fired_a, fired_b):
        highest = max(in_a, in_b)
        if finished or any(strides[:3]):
            indices = [
                index
                for index, value in enumerate(values)
                if value == highest or (value > highest and not finished)
            ]
        else:
            indices = [0]
        rows += [(index, highest, in_a, in_b) for index in indices]
    table = np.array(rows, np.int32)
    return _Axis(table[:, :1] * own + table[:, 1:] * accumulator, (a, b, c), False)
