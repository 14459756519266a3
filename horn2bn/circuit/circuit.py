"""The arithmetic circuit: a tape with one instruction, `out[i] += a[j] * b[k]`."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from horn2bn.network.gates import FIRST_PARAMETER, ONE
from horn2bn.runtime.arrays import Floats, Ints

type Offsets = NDArray[np.int32]

# Columns of Circuit.patterns.
OUTER, INNER, END, RUN, STRIDES = 0, 1, 2, 3, 4


class Pattern(NamedTuple):
    """The triples (i, j, k) of a step: every `outer[u] + inner[v] + t * strides`, for t < run.

    A dense step so stores about the square root of its triples. A sparse step lists in `inner`
    those that are not structurally zero. At least two of the strides are 1, and the other 0 or 1.
    """

    outer: Offsets
    inner: Offsets
    run: int = 1
    strides: tuple[int, int, int] = (1, 1, 1)


class Circuit(NamedTuple):
    """A binary tree of tables whose root is one number, the probability of the evidence.

    Tables are numbered leaves first, then one for each step; the last is the root. Each but the
    root is the operand of exactly one later step. So the root is linear in every table, and any
    table times its adjoint sums to the root: the backward pass needs to track no scale.
    """

    values: Floats  # 0, 1, the parameters, then the inputs; all between 0 and 1
    first_input: int
    sizes: Ints  # of each table
    leaf_start: Ints  # where a leaf's cells begin in `entries`; equal leaves share theirs
    entries: Ints  # which of `values` each cell holds
    steps: Ints  # (a, b, pattern)
    patterns: Ints  # (outer, inner, end) in `triples`, then the run and its three strides
    triples: Offsets

    @property
    def products(self) -> Ints:
        """The number of multiplications in each pattern."""
        outer, inner, end, run = self.patterns[:, :STRIDES].T
        counts: Ints = (inner - outer) * (end - inner) * run
        return counts


class CircuitBuilder:
    """Until `build` numbers them, a leaf is known as `~i` and a step's table as `i`."""

    def __init__(self) -> None:
        self._leaf_start: list[int] = []
        self._leaf_sizes: list[int] = []
        self._entries: list[tuple[Ints, Ints]] = []
        self._entry_count = 1  # The first is the unit table's.
        self._steps: list[int] = []
        self.maximising: list[int] = []  # steps that take a maximum when the circuit is traced
        self._patterns: list[tuple[int, ...]] = []
        self._triples: list[Offsets] = []
        self._triple_count = 0
        origin = np.zeros((1, 3), np.int32)
        self._scalar_product = self.add_pattern(Pattern(origin, origin))
        self._root = self.add_step(
            self.add_unit_leaf(), self.add_unit_leaf(), self._scalar_product, 1
        )

    def reserve_entries(self, count: int) -> int:
        """Returns where they start. They must be filled before `build`."""
        self._entry_count += count
        return self._entry_count - count

    def fill_entries(self, starts: Ints, rows: Ints) -> None:
        self._entries.append((starts, rows))

    def add_leaf(self, start: int, size: int) -> int:
        self._leaf_start.append(start)
        self._leaf_sizes.append(size)
        return -len(self._leaf_start)

    def add_unit_leaf(self) -> int:
        return self.add_leaf(0, 1)

    def add_pattern(self, pattern: Pattern) -> int:
        outer = self._triple_count
        inner = outer + len(pattern.outer)
        self._triple_count = inner + len(pattern.inner)
        self._triples += pattern.outer, pattern.inner
        self._patterns.append((outer, inner, self._triple_count, pattern.run, *pattern.strides))
        return len(self._patterns) - 1

    def add_step(self, a: int, b: int, pattern: int, size: int) -> int:
        self._steps += a, b, pattern, size
        return len(self._steps) // 4 - 1

    def multiply_root(self, table: int) -> None:
        """Take in a table of one cell."""
        self._root = self.add_step(self._root, table, self._scalar_product, 1)

    def build(self, parameters: Floats, input_count: int) -> Circuit:
        steps = np.array(self._steps, np.int64).reshape(-1, 4)
        operands = steps[:, :2]
        steps[:, :2] = np.where(operands < 0, ~operands, operands + len(self._leaf_start))
        entries = np.full(self._entry_count, ONE)
        for starts, rows in self._entries:
            entries[starts[:, None] + np.arange(rows.shape[1])] = rows
        return Circuit(
            values=np.concatenate([[0.0, 1.0], parameters, np.ones(input_count)]),
            first_input=FIRST_PARAMETER + len(parameters),
            sizes=np.concatenate([self._leaf_sizes, steps[:, 3]]),
            leaf_start=np.array(self._leaf_start, np.int64),
            entries=entries,
            steps=steps[:, :3].copy(),
            patterns=np.array(self._patterns, np.int64),
            triples=np.concatenate(self._triples),
        )
