"""Running a route: listing the states that occur, under a budget, as the steps of a circuit."""

from typing import NamedTuple

import numpy as np

from horn2bn.circuit.circuit import CircuitBuilder, Offsets, Pattern
from horn2bn.compiler.budget import TOO_WIDE, Budget, Cost
from horn2bn.compiler.frontier.kernel import MAX_SLOT_COUNT, advance_states
from horn2bn.runtime.errors import ImpossibleEvidenceError
from horn2bn.runtime.progress import report_progress
lazy from horn2bn.compiler.frontier.assembler import Assembler

# Finding a triple costs as much as so many products, and more for each word of a state and each
# operation. Storing it, while the circuit is put together, takes so many bytes.
_WORK_PER_TRIPLE, _WORK_PER_WORD, _WORK_PER_OPERATION, _BYTES_PER_TRIPLE = 20, 3, 6, 28
_WORDS_PER_CALL = 4_000_000


class Sweep(NamedTuple):
    steps: list[tuple[tuple[int, ...], Offsets, int]]  # the leaf's entries, triples, and states
    frontiers: list[tuple[int, ...]]  # the variables of each step's states

    def emit(self, builder: CircuitBuilder) -> None:
        table, origin = builder.add_unit_leaf(), np.zeros((1, 3), np.int32)
        starts: dict[tuple[int, ...], int] = {}
        for entries, triples, size in self.steps:
            if entries not in starts:
                starts[entries] = builder.reserve_entries(len(entries))
                builder.fill_entries(np.array([starts[entries]]), np.array([entries]))
            leaf = builder.add_leaf(starts[entries], len(entries))
            table = builder.add_step(
                table, leaf, builder.add_pattern(Pattern(origin, triples)), size
            )
        builder.multiply_root(table)


def run_sweep(assembler: Assembler, budget: Budget) -> tuple[Sweep | None, Cost]:
    """The sweep and its price; or None, and a guess at the price, once it is plain that it will
    not fit. How many states occur cannot be known in advance."""
    widths = np.array([len(step.frontier) for step in assembler.steps])
    width = int(widths.max())
    if assembler.slot_count > MAX_SLOT_COUNT:
        return None, TOO_WIDE
    code = assembler.build_code()
    ends = [step.first for step in assembler.steps[1:]] + [len(code.operations)]
    states, rows, total, peak = np.zeros(code.words, np.int64), 1, 0, 0
    operations = len(code.operations) / len(ends)
    effort = _WORK_PER_TRIPLE + _WORK_PER_WORD * code.words + _WORK_PER_OPERATION * operations

    def compute_cost(triples: float) -> Cost:
        return Cost(effort * triples, _BYTES_PER_TRIPLE * triples + peak, width)

    steps = []
    for position, (step, end) in enumerate(zip(assembler.steps, ends, strict=True)):
        most = rows * len(step.outcomes)
        peak = max(peak, 8 * (rows + most) * code.words + 28 * most)
        cost = compute_cost(total + most)
        if rows > 1000:
            report_progress("Compiling", position / len(ends))
            # Later steps that are as wide will hardly have fewer states.
            ahead = rows * int(
                np.count_nonzero(widths[position : position + 100_000] >= widths[position])
            )
            if budget.compute_load(guess := compute_cost(total + ahead)) > 2:
                return None, guess
        if budget.compute_load(cost) > 1 or most >= 2**30:
            return None, cost

        after = np.empty((most + 1) * code.words, np.int64)
        index = np.zeros(2 << most.bit_length(), np.int32)
        triples, counts = np.empty((most, 3), np.int32), np.zeros(3, np.int64)
        leaf = np.array(step.outcomes), np.array(step.entries)
        each = len(step.outcomes) * (code.words + end - step.first)
        kernel = advance_states.select_implementation(12 * rows * each)
        while counts[0] < rows:
            stop = min(rows, int(counts[0]) + _WORDS_PER_CALL // each + 1)
            kernel(code, step.first, end, *leaf, states, after, index, triples, counts, stop)
        states, rows, total = after, int(counts[1]), total + int(counts[2])
        if not rows:
            raise ImpossibleEvidenceError("the evidence is impossible")
        steps.append((step.entries, triples[: counts[2]].copy(), rows))
    return Sweep(steps, [step.frontier for step in assembler.steps]), compute_cost(total)
