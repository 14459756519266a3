"""Running a schedule over rows of evidence, one row a lane.

Numbers are plain doubles, with a bound on the least and the greatest nonzero value of each table.
When the bounds near the edge of the range, the table is measured and rescaled. If its values are
too far apart even then, the row is marked LOST, and is run again `use_log_space`: in logarithms.
"""

from math import exp, frexp, inf, ldexp, log, log1p
from typing import Any, NamedTuple

from horn2bn.circuit.circuit import END, INNER, OUTER, RUN, STRIDES
from horn2bn.circuit.schedule import ADJOINT_OF_A, FORWARD, MAXIMISE
from horn2bn.runtime.jit.kernel import Kernel, subroutine
from horn2bn.runtime.jit.primitives import (
    LANES,
    Vector,
    add,
    greater,
    lesser_nonzero,
    load,
    multiply_add,
    share,
    spread,
    store,
    total,
    unsigned,
    zeros,
)

# A product of two values between these, and a sum of such products, is a normal double.
TINY, HUGE = 2.0**-480, 2.0**480
OUT_OF_RANGE = inf  # as a log evidence
_WORK_PER_CALL = 40_000_000
_WORK_PER_STEP = 200  # besides its products


class EvaluatorState(NamedTuple):
    """A schedule with the memory to run it in. Cell `i` of lane `l` is `arena[i * lanes + l]`."""

    program: Any
    patterns: Any
    triples: Any
    groups: Any
    group_start: Any
    address: Any
    sizes: Any
    cell_output: Any
    input_cells: Any
    input_codes: Any  # (column, code) of the observation that each input stands for
    floor: Any
    arena: Any
    low: Any  # bounds on the nonzero values of each register, over all lanes
    high: Any
    log_scale: Any  # of each lane
    extremes: Any  # room for two vectors
    counts: Any
    cursor: Any  # (row, instruction, outer triple) at which to go on, and the row at which to stop
    lanes: int
    use_log_space: bool
    derivatives: bool = False  # If wide: outputs are logarithms of derivatives of the log evidence.


@Kernel
def run_rows(
    state: EvaluatorState,
    codes: Any,
    likelihood: Any,
    weights: Any,
    log_evidence: Any,
    outputs: Any,
) -> bool:
    """Does a bounded amount of work, and says whether all rows are done.

    `codes[column, row]` is an observed value, or -1; `likelihood` multiplies the inputs in every
    row. `outputs[output, row]` receives the expected counts; but given `weights`, one a row,
    `outputs[output, 0]` gains their weighted sum over the rows that are possible and not LOST.
    """
    program, patterns, cursor = state.program, state.patterns, state.cursor
    row, index, outer = cursor[0], cursor[1], cursor[2]
    allowance = _WORK_PER_CALL
    while row < cursor[3]:
        if index == 0 and outer == 0:
            _start_rows(state, codes, likelihood, row, cursor[3])
        while index < len(program):
            pattern = program[index, 3]
            if outer == 0:
                _clear_register(state, program[index, 0])
            left = patterns[pattern, INNER] - patterns[pattern, OUTER] - outer
            each = (patterns[pattern, END] - patterns[pattern, INNER]) * patterns[pattern, RUN]
            each *= 20 if state.use_log_space else 1 + state.lanes // 4
            count = left if left * each <= allowance else min(left, allowance // each + 1)
            _multiply_tables(state, index, outer, outer + count)
            allowance -= count * each + _WORK_PER_STEP
            if count == left:
                _finish_step(state, index)
                index, outer = index + 1, 0
            else:
                outer += count
            if allowance <= 0:
                cursor[0], cursor[1], cursor[2] = row, index, outer
                return False
        _store_rows(state, weights, log_evidence, outputs, row)
        row, index = row + state.lanes, 0
    return True


@subroutine
def _start_rows(state: EvaluatorState, codes: Any, likelihood: Any, row: int, rows: int) -> None:
    lanes, cells, least = state.lanes, state.input_cells, 1.0
    for cell in range(len(cells)):
        source = cells[cell, 1]
        column, code = state.input_codes[source, 0], state.input_codes[source, 1]
        present, absent = likelihood[source], 0.0
        if present > 0:
            least = min(least, present)
        if state.use_log_space:
            present, absent = log(present) if present > 0 else -inf, -inf
        for lane in range(lanes):
            seen = codes[column, min(row + lane, rows - 1)]
            value = present if seen < 0 or seen == code else absent
            state.arena[cells[cell, 0] * lanes + lane] = value
    in_range = True
    for leaf in range(len(state.floor)):
        state.low[leaf] = least if state.floor[leaf] < 0 else state.floor[leaf]
        in_range &= state.low[leaf] >= TINY
    for lane in range(lanes):
        state.log_scale[lane] = 0.0 if in_range or state.use_log_space else OUT_OF_RANGE
    for count in range(len(state.counts)):
        state.counts[count] = -inf if state.derivatives else 0.0


@subroutine
def _get_cell_slice(state: EvaluatorState, register: int) -> slice:
    tables = len(state.sizes)
    start = state.address[register] * state.lanes
    size = state.sizes[register - tables if register >= tables else register]
    return slice(start, start + size * state.lanes)


@subroutine
def _clear_register(state: EvaluatorState, register: int) -> None:
    cells, zero = (
        state.arena[_get_cell_slice(state, register)],
        -inf if state.use_log_space else 0.0,
    )
    for cell in range(len(cells)):
        cells[cell] = zero


@subroutine
def _multiply_tables(state: EvaluatorState, index: int, first: int, last: int) -> None:
    """The one instruction, for some of the outer triples. A role only permutes the columns."""
    program, patterns, triples = state.program, state.patterns, state.triples
    arena, address = state.arena, state.address
    pattern, role, maximises = (
        program[index, 3],
        program[index, 4] % 3,
        program[index, 4] == MAXIMISE,
    )
    i, j, k = role, 1 if role == FORWARD else 0, 2 if role <= ADJOINT_OF_A else 1
    out, a, b = address[program[index, 0]], address[program[index, 1]], address[program[index, 2]]
    if patterns[pattern, STRIDES + j] == 0:
        a, b, j, k = b, a, k, j
    out_step, b_step = patterns[pattern, STRIDES + i], patterns[pattern, STRIDES + k]
    inner, end, run = patterns[pattern, INNER], patterns[pattern, END], patterns[pattern, RUN]
    group = state.group_start[pattern, role]

    for outer in range(patterns[pattern, OUTER] + first, patterns[pattern, OUTER] + last):
        z, x, y = out + triples[outer, i], a + triples[outer, j], b + triples[outer, k]
        if group >= 0 and run * state.lanes > 1 and not state.use_log_space:
            groups = state.groups[group : group + end - inner]
            # Constant arguments let the compiler make a tight loop for each case.
            if state.lanes > 1 and b_step:
                _multiply_groups(arena, groups, z, x, y, run, out_step, 1, LANES)
            elif state.lanes > 1:
                _multiply_groups(arena, groups, z, x, y, run, 1, 0, LANES)
            elif b_step:
                _multiply_groups(arena, groups, z, x, y, run, out_step, 1, 1)
            else:
                _multiply_groups(arena, groups, z, x, y, run, 1, 0, 1)
            continue
        if run == state.lanes == 1 and not state.use_log_space:
            for triple in range(unsigned(inner), unsigned(end)):
                left = arena[unsigned(x + triples[triple, j])]
                right = arena[unsigned(y + triples[triple, k])]
                arena[unsigned(z + triples[triple, i])] += left * right
            continue
        for triple in range(unsigned(inner), unsigned(end)):
            z_t, x_t, y_t = z + triples[triple, i], x + triples[triple, j], y + triples[triple, k]
            for _ in range(run):
                if maximises:  # only ever in logarithms
                    arena[z_t] = max(arena[z_t], arena[x_t] + arena[y_t])
                elif state.use_log_space:
                    arena[z_t] = add_logarithms(arena[z_t], arena[x_t] + arena[y_t])
                elif state.lanes > 1:
                    term = _compute_term(
                        arena, x_t * LANES, y_t * LANES, 0, LANES, 1, LANES, zeros()
                    )
                    _add_to(arena, z_t * LANES, LANES, term)
                else:
                    arena[unsigned(z_t)] += arena[unsigned(x_t)] * arena[unsigned(y_t)]
                z_t, x_t, y_t = z_t + out_step, x_t + 1, y_t + b_step


@subroutine
def _multiply_groups(
    arena: Any,
    groups: Any,
    z: int,
    x: int,
    y: int,
    run: int,
    out_step: int,
    b_step: int,
    lanes: int,
) -> None:
    """Vectors go along the run, or across the rows. A group's sums stay in registers."""
    first, length = unsigned(0), run * lanes
    while first < unsigned(len(groups)):
        out, end = (z + groups[first, 0]) * lanes, unsigned(groups[first, 3])
        whole, t = zeros(), 0
        while t + 4 * LANES <= length:
            s0 = s1 = s2 = s3 = zeros()
            for g in range(first, end):
                a, b = (x + groups[g, 1]) * lanes + t, (y + groups[g, 2]) * lanes + t * b_step
                s0 = _compute_term(arena, a, b, 0, LANES, b_step, lanes, s0)
                s1 = _compute_term(arena, a, b, LANES, LANES, b_step, lanes, s1)
                s2 = _compute_term(arena, a, b, 2 * LANES, LANES, b_step, lanes, s2)
                s3 = _compute_term(arena, a, b, 3 * LANES, LANES, b_step, lanes, s3)
            if out_step:
                _add_to(arena, out + t, LANES, s0)
                _add_to(arena, out + t + LANES, LANES, s1)
                _add_to(arena, out + t + 2 * LANES, LANES, s2)
                _add_to(arena, out + t + 3 * LANES, LANES, s3)
            else:
                whole = add(whole, add(add(s0, s1), add(s2, s3)))
            t += 4 * LANES
        while t < length:
            sums, count, g = zeros(), LANES if lanes > 1 else length - t, first
            while g < end:
                a, b = (x + groups[g, 1]) * lanes, (y + groups[g, 2]) * lanes
                sums, g = _compute_term(arena, a, b, t, count, b_step, lanes, sums), g + unsigned(1)
            if out_step:
                _add_to(arena, out + t, count, sums)
            else:
                whole = add(whole, sums)
            t += LANES
        if not out_step and lanes > 1:
            _add_to(arena, out, LANES, whole)
        elif not out_step:
            arena[unsigned(out)] += total(whole)
        first = end


@subroutine
def _compute_term(
    arena: Any, a: int, b: int, t: int, count: int, b_step: int, lanes: int, sums: Vector
) -> Vector:
    right = load(arena, b + t * b_step, count) if b_step or lanes > 1 else spread(arena, b)
    return multiply_add(load(arena, a + t, count), right, sums)


@subroutine
def _add_to(arena: Any, index: int, count: int, sums: Vector) -> None:
    store(arena, index, count, add(sums, load(arena, index, count)))


@subroutine
def add_logarithms(x: float, y: float) -> float:
    small, large = min(x, y), max(x, y)
    return large if small == -inf else large + log1p(exp(small - large))


@subroutine
def _finish_step(state: EvaluatorState, index: int) -> None:
    program, patterns, low, high = state.program, state.patterns, state.low, state.high
    out, a, b, pattern = program[index, 0], program[index, 1], program[index, 2], program[index, 3]
    tables = len(state.sizes)
    terms = patterns[pattern, INNER] - patterns[pattern, OUTER]
    terms *= (patterns[pattern, END] - patterns[pattern, INNER]) * patterns[pattern, RUN]
    low[out], high[out] = low[a] * low[b], high[a] * high[b] * terms
    if state.use_log_space:
        _shift_logarithms(state, out)
    elif low[out] < TINY or high[out] > HUGE:
        _rescale_register(state, out)
    if out == tables - 1:
        root = state.arena[_get_cell_slice(state, out)]
        for lane in range(state.lanes):
            if state.use_log_space:
                state.log_scale[lane] += root[lane]
            elif state.log_scale[lane] != OUT_OF_RANGE:
                state.log_scale[lane] += log(root[lane]) if root[lane] > 0 else -inf
    elif 0 <= out - tables < len(state.floor):
        _count_leaf_cells(state, out - tables)


@subroutine
def _rescale_register(state: EvaluatorState, register: int) -> None:
    """Centres the values of each lane on 1, exactly: by a power of two."""
    cells, lanes, extremes = (
        state.arena[_get_cell_slice(state, register)],
        state.lanes,
        state.extremes,
    )
    lows = highs = zeros()
    for index in range(0, len(cells), LANES):
        some = load(cells, index, len(cells) - index)
        lows, highs = lesser_nonzero(lows, some), greater(highs, some)
    store(extremes, 0, LANES, lows)
    store(extremes, LANES, LANES, highs)
    least = greatest = 1.0
    for lane in range(lanes):
        smallest, largest, factor = inf, 0.0, 0.0
        for index in range(lane, LANES, lanes):
            smallest = min(smallest, extremes[index] if extremes[index] > 0 else inf)
            largest = max(largest, extremes[LANES + index])
        if largest > 0:
            exponent = (frexp(smallest)[1] + frexp(largest)[1]) // 2
            factor = ldexp(1.0, -max(exponent, -1000))
            if smallest * factor < TINY or largest * factor > HUGE:
                state.log_scale[lane], factor = OUT_OF_RANGE, 0.0
            else:
                least, greatest = min(least, smallest * factor), max(greatest, largest * factor)
            if register < len(state.sizes):
                state.log_scale[lane] += exponent * log(2.0)
        for index in range(lane, LANES, lanes):
            extremes[index] = factor
    factors = load(extremes, 0, LANES)
    for index in range(0, len(cells), LANES):
        count = len(cells) - index
        store(cells, index, count, multiply_add(load(cells, index, count), factors, zeros()))
    state.low[register], state.high[register] = least, greatest


@subroutine
def _shift_logarithms(state: EvaluatorState, register: int) -> None:
    """Small logarithms keep more digits."""
    cells, largest = state.arena[_get_cell_slice(state, register)], -inf
    for cell in range(len(cells)):
        largest = max(largest, cells[cell])
    if largest > -inf:
        for cell in range(len(cells)):
            cells[cell] -= largest
        if register < len(state.sizes):
            state.log_scale[0] += largest


@subroutine
def _count_leaf_cells(state: EvaluatorState, leaf: int) -> None:
    """A cell's expected count is its share of the sum of the leaf times its adjoint."""
    values, counts = state.arena[_get_cell_slice(state, leaf)], state.counts
    adjoints = state.arena[_get_cell_slice(state, len(state.sizes) + leaf)]
    lanes, outputs = state.lanes, state.cell_output[state.address[leaf] :]
    if state.use_log_space:
        whole = -inf
        for cell in range(len(values)):
            whole = add_logarithms(whole, values[cell] + adjoints[cell])
        for cell in range(len(values) if whole > -inf else 0):
            output, slope = outputs[cell], adjoints[cell] - whole
            if output >= 0 and state.derivatives:
                counts[output] = add_logarithms(counts[output], slope)
            elif output >= 0:
                counts[output] += exp(values[cell] + slope)
        return
    wholes = zeros()
    for index in range(0, len(values), lanes):
        wholes = multiply_add(load(values, index, lanes), load(adjoints, index, lanes), wholes)
    for cell in range(state.sizes[leaf]):
        if outputs[cell] >= 0:
            index = cell * lanes
            parts = multiply_add(load(values, index, lanes), load(adjoints, index, lanes), zeros())
            _add_to(counts, outputs[cell] * lanes, lanes, share(parts, wholes))


@subroutine
def _store_rows(
    state: EvaluatorState, weights: Any, log_evidence: Any, outputs: Any, row: int
) -> None:
    lanes, counts = state.lanes, state.counts
    most = inf if state.derivatives else 1.0  # A posterior must not be rounded past 1.
    filled = min(lanes, state.cursor[3] - row)
    for lane in range(filled):
        log_evidence[row + lane] = state.log_scale[lane]
    for output in range(len(outputs)):
        for lane in range(filled):
            if len(weights) == 0:
                outputs[output, row + lane] = min(counts[output * lanes + lane], most)
            elif abs(state.log_scale[lane]) < inf:
                outputs[output, 0] += weights[row + lane] * counts[output * lanes + lane]
