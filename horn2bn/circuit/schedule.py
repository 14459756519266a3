"""Which steps a pass runs, in which order, and where in one arena each table lives.

A register is a table's value, `t`, or its adjoint, `table_count + t`. The arena holds the leaves,
then the values that the backward pass will read again, then scratch space. Scratch is two stacks
that grow towards each other: a table and its operands go on opposite ones, so that visiting the
tree depth first frees each in the order that a stack needs. The backward pass visits the tree in
the reverse order, so each adjoint fits where its value would have been.
"""

from typing import Any, NamedTuple

import numpy as np

from horn2bn.circuit.circuit import END, INNER, STRIDES, Circuit, Offsets
from horn2bn.network.gates import ONE
from horn2bn.runtime.arrays import Floats, Ints, compute_offsets, concatenate_ranges
from horn2bn.runtime.jit.kernel import Kernel, subroutine

FORWARD, ADJOINT_OF_A, ADJOINT_OF_B, MAXIMISE = range(4)  # The last is a kind of the first.
_GROUPED_PRODUCTS, _GROUPED_TRIPLES = 32, 1 << 13


class Schedule(NamedTuple):
    program: Ints  # (out, a, b) registers, pattern, role
    groups: Offsets  # (out, a, b, end of the group): inner triples, grouped by where they add
    group_start: Ints  # for each pattern and role; -1 where the triples are used as they are
    address: Ints  # of each register
    cell_output: Ints  # for each leaf cell, the output that it counts towards, or -1
    input_cells: Ints  # (address, input) of each leaf cell that evidence sets
    floor: Floats  # the least nonzero value in each leaf; -1 where evidence decides it
    arena_size: int
    output_count: int
    work: int  # products in one pass


def make_schedule(
    circuit: Circuit, outputs: Ints, observed: Ints, traced: Ints | None = None
) -> Schedule:
    """A pass that gives the expected count of each value in `outputs`, for evidence on the values
    in `observed`. Both are positions in `circuit.values`, without repeats.

    Given `traced`, the steps that take a maximum instead of a sum, it keeps every table.
    """
    leaves, tables = len(circuit.leaf_start), len(circuit.sizes)
    output_of = np.full(len(circuit.values), -1)
    output_of[outputs] = np.arange(len(outputs))
    cell_output = output_of[circuit.entries]
    is_observed = np.zeros(len(circuit.values), bool)
    is_observed[observed] = True
    input_cells = np.flatnonzero(is_observed[circuit.entries])

    requires_gradient = np.zeros(tables, np.int64)
    requires_gradient[:leaves] = _reduce_over_leaves(circuit, np.maximum, output_of) >= 0

    address = np.zeros(2 * tables, np.int64)
    address[:leaves] = circuit.leaf_start
    program = np.empty((3 * len(circuit.steps), 5), np.int64)
    scratch = np.zeros((4, tables), np.int64)
    scratch[3] = traced is not None
    length, arena_size = _allocate_program.select_implementation(10 * tables)(
        circuit.steps,
        circuit.sizes,
        len(circuit.entries),
        requires_gradient,
        address,
        program,
        *scratch,
    )
    address[-1] = np.argmax(circuit.entries == ONE)  # The root's adjoint is 1.
    program = program[:length].copy()
    if traced is not None:
        program[np.isin(program[:, 0], leaves + traced), 4] = MAXIMISE
    return Schedule(
        program,
        *_group_triples(circuit, program),
        address,
        cell_output,
        np.column_stack([input_cells, circuit.entries[input_cells] - circuit.first_input]),
        compute_leaf_floors(circuit, observed),
        arena_size,
        len(outputs),
        int(circuit.products[program[:, 3]].sum()),
    )


def compute_leaf_floors(circuit: Circuit, observed: Ints) -> Floats:
    floors = np.where(circuit.values > 0, circuit.values, 1.0)
    floors[observed] = -1
    return _reduce_over_leaves(circuit, np.minimum, floors)


def _reduce_over_leaves(circuit: Circuit, combine: np.ufunc, of_value: np.ndarray) -> np.ndarray:
    firsts, first, stored_as = np.unique(circuit.leaf_start, True, True)
    lengths = circuit.sizes[first]
    cells = of_value[circuit.entries[concatenate_ranges(firsts, lengths)]]
    return np.take(combine.reduceat(cells, compute_offsets(lengths)[:-1]), stored_as)


def _group_triples(circuit: Circuit, program: Ints) -> tuple[Offsets, Ints]:
    patterns = circuit.patterns
    counts = patterns[:, END] - patterns[:, INNER]
    used = np.zeros((len(patterns), 3), bool)
    used[program[:, 3], program[:, 4] % 3] = True
    # A long list that runs once would take longer to sort than to run.
    used &= ((circuit.products >= _GROUPED_PRODUCTS) & (counts <= _GROUPED_TRIPLES))[:, None]
    pattern, role = used.nonzero()
    bounds = compute_offsets(counts[pattern])
    group_start = np.full(used.shape, -1)
    group_start[used] = bounds[:-1]

    columns = np.array([[0, 1, 2], [1, 0, 2], [2, 0, 1]])[role]
    swapped = patterns[pattern, STRIDES + columns[:, 1]] == 0  # The kernel has `a` move.
    columns[swapped] = columns[swapped][:, [0, 2, 1]]
    owner = np.repeat(np.arange(len(pattern)), counts[pattern])
    triples = circuit.triples[
        concatenate_ranges(patterns[pattern, INNER], counts[pattern])[:, None], columns[owner]
    ]
    keys = owner << 32 | triples[:, 0]
    order = keys.argsort(kind="stable")
    ends = keys[order].searchsorted(keys[order], side="right") - bounds[owner]
    return np.column_stack([triples[order], ends]).astype(np.int32), group_start


@Kernel
def _allocate_program(
    steps: Any,
    sizes: Any,
    free: int,
    requires_gradient: Any,
    address: Any,
    program: Any,
    weight: Any,
    position: Any,
    side: Any,
    kept: Any,
) -> tuple[int, int]:
    """Fills `address` and `program`; returns the program's length and the arena's."""
    tables, length = len(sizes), len(steps)
    _mark_tables(steps, tables - length, weight, requires_gradient, kept)
    _order_steps(steps, tables, weight, position, side, program)
    arena_size = _assign_addresses(
        program, length, sizes, free, requires_gradient, kept, side, address
    )
    return _append_backward_pass(program, length, tables, requires_gradient), arena_size


@subroutine
def _mark_tables(steps: Any, leaves: int, weight: Any, requires_gradient: Any, kept: Any) -> None:
    """Each table's subtree size, whether it needs an adjoint, and whether an adjoint reads it."""
    for step in range(len(steps)):
        a, b = steps[step, 0], steps[step, 1]
        weight[leaves + step] = weight[a] + weight[b] + 1
        requires_gradient[leaves + step] = requires_gradient[a] | requires_gradient[b]
        kept[a], kept[b] = kept[a] | requires_gradient[b], kept[b] | requires_gradient[a]


@subroutine
def _order_steps(
    steps: Any, tables: int, weight: Any, position: Any, side: Any, program: Any
) -> None:
    """Depth first, the heavier operand first, so that little waits on the two stacks."""
    length = len(steps)
    leaves = tables - length
    position[tables - 1] = length - 1
    for step in range(length - 1, -1, -1):
        out, a, b = leaves + step, steps[step, 0], steps[step, 1]
        index = position[out]
        early, late = (a, b) if weight[a] >= weight[b] else (b, a)
        position[early], position[late] = index - 1 - weight[late], index - 1
        side[a] = side[b] = 1 - side[out]
        program[index, 0], program[index, 1], program[index, 2] = out, a, b
        program[index, 3], program[index, 4] = steps[step, 2], FORWARD


@subroutine
def _assign_addresses(
    program: Any,
    length: int,
    sizes: Any,
    free: int,
    requires_gradient: Any,
    kept: Any,
    side: Any,
    address: Any,
) -> int:
    """Kept tables start at `free`, and the two stacks follow. Returns the size of the arena."""
    tables = len(sizes)
    leaves = tables - length
    left = right = peak = 0
    for index in range(length):
        out, a, b = program[index, 0], program[index, 1], program[index, 2]
        freed = 0
        for table in (a, b, out):
            is_leaf = table < leaves
            if requires_gradient[table] or not (is_leaf or kept[table]):
                if is_leaf or table == out:
                    if side[table]:
                        right += sizes[table]
                        address[tables + table] = -right
                    else:
                        address[tables + table] = left
                        left += sizes[table]
                if table != out:
                    freed += sizes[table]
        peak = max(peak, left + right)
        if side[a]:
            right -= freed
        else:
            left -= freed
        if kept[out]:
            address[out] = free
            free += sizes[out]
    for table in range(tables):
        address[tables + table] += free + peak * side[table]
        if table >= leaves and not kept[table]:
            address[table] = address[tables + table]
    return free + peak


@subroutine
def _append_backward_pass(program: Any, length: int, tables: int, requires_gradient: Any) -> int:
    end = length
    for index in range(length - 1, -1, -1):
        for role in (ADJOINT_OF_A, ADJOINT_OF_B):
            if requires_gradient[program[index, role]]:
                program[end, 0] = tables + program[index, role]
                program[end, 1] = tables + program[index, 0]
                program[end, 2] = program[index, 3 - role]
                program[end, 3], program[end, 4] = program[index, 3], role
                end += 1
    return end
