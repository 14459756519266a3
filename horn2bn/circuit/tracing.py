"""Following a circuit back from its root to one cell of every leaf: a world.

At a sum, a term is drawn in proportion to its value, which samples the posterior exactly. At a
maximum, the greatest is taken, which gives the most probable explanation.
"""

from math import exp, inf
from typing import Any, NamedTuple

import numpy as np

from horn2bn.circuit.circuit import END, INNER, OUTER, RUN, STRIDES, Circuit
from horn2bn.circuit.evaluator import Evaluator
from horn2bn.circuit.kernels import EvaluatorState, add_logarithms
from horn2bn.circuit.schedule import MAXIMISE
from horn2bn.runtime.arrays import Ints
from horn2bn.runtime.jit.kernel import (
    Kernel,
    draw_uniform,
    hash_integer,
    split_into_chunks,
    subroutine,
)
from horn2bn.runtime.progress import report_progress

_BATCH_CELLS, _LARGEST_BATCH = 32_000_000, 16_384


class _Paths(NamedTuple):
    cells: Any  # [table, world]
    first_in_cell: Any  # The worlds that are in a cell of the table in hand make a linked list.
    next_in_cell: Any
    so_far: Any  # of each cell: the logarithm of the sum, or the maximum, of its terms


class Tracer:
    def __init__(self, circuit: Circuit, maximising: Ints) -> None:
        self._circuit = circuit
        evaluator = Evaluator(circuit, maximising[:0], np.zeros((0, 2), np.int64), maximising)
        self.log_root, _, self._machine = evaluator.run_in_logarithms()
        self.batch = max(1, min(_LARGEST_BATCH, _BATCH_CELLS // len(circuit.sizes)))
        self._leaves = np.flatnonzero(circuit.entries[circuit.leaf_start] >= circuit.first_input)

    def trace(self, stream: int, count: int) -> Ints:
        """The input that each leaf of inputs takes, in each of `count` worlds."""
        circuit, state = self._circuit, self._machine
        largest = circuit.sizes.max()
        paths = _Paths(
            np.zeros((len(circuit.sizes), count), np.int32),
            np.full(largest, -1, np.int32),
            np.empty(count, np.int32),
            np.empty(largest),
        )
        work = circuit.products[state.program[:, 3]] + 10 * count
        kernel = _trace_worlds.select_implementation(3 * work.sum())
        for first, end in reversed(split_into_chunks(work)):
            report_progress("Tracing")
            kernel(state, paths, first, end, hash_integer(stream) >> 1)
        cells = circuit.leaf_start[self._leaves, None] + paths.cells[self._leaves]
        inputs: Ints = circuit.entries[cells] - circuit.first_input
        return inputs


@Kernel
def _trace_worlds(state: EvaluatorState, paths: _Paths, first: int, end: int, stream: int) -> None:
    program, cells = state.program, paths.cells
    for index in range(end - 1, first - 1, -1):
        out = program[index, 0]
        for world in range(len(paths.next_in_cell)):
            cell = cells[out, world]
            paths.next_in_cell[world], paths.first_in_cell[cell] = paths.first_in_cell[cell], world
            paths.so_far[cell] = -inf
        _choose_terms(state, paths, index, hash_integer(stream + index) >> 1)
        for world in range(len(paths.next_in_cell)):
            paths.first_in_cell[cells[out, world]] = -1


@subroutine
def _choose_terms(state: EvaluatorState, paths: _Paths, index: int, counter: int) -> None:
    """Each term takes over from those before it with the share that it adds."""
    program, patterns, triples = state.program, state.patterns, state.triples
    a, b, pattern = program[index, 1], program[index, 2], program[index, 3]
    for outer in range(patterns[pattern, OUTER], patterns[pattern, INNER]):
        for inner in range(patterns[pattern, INNER], patterns[pattern, END]):
            for t in range(patterns[pattern, RUN]):
                i = triples[outer, 0] + triples[inner, 0] + t * patterns[pattern, STRIDES]
                world = paths.first_in_cell[i]
                if world < 0:
                    continue
                j = triples[outer, 1] + triples[inner, 1] + t * patterns[pattern, STRIDES + 1]
                k = triples[outer, 2] + triples[inner, 2] + t * patterns[pattern, STRIDES + 2]
                term = state.arena[state.address[a] + j] + state.arena[state.address[b] + k]
                if term == -inf or (program[index, 4] == MAXIMISE and term <= paths.so_far[i]):
                    continue
                is_maximum = program[index, 4] == MAXIMISE
                paths.so_far[i] = term if is_maximum else add_logarithms(paths.so_far[i], term)
                share = exp(term - paths.so_far[i])
                while world >= 0:
                    counter += 1
                    if draw_uniform(counter) < share:
                        paths.cells[a, world], paths.cells[b, world] = j, k
                    world = paths.next_in_cell[world]
