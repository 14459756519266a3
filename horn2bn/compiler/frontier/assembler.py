"""Writing a sweep's operations, and giving each variable its bits for as long as it is needed."""

from heapq import heappop, heappush
from math import prod
from typing import NamedTuple

import numpy as np

from horn2bn.compiler.evidence_layout import EvidenceLayout
from horn2bn.compiler.frontier import kernel
from horn2bn.compiler.frontier.kernel import Code, Operation
from horn2bn.network.gates import FIRST_PARAMETER, ONE, ZERO, Cause, CptNode, Test
from horn2bn.runtime.arrays import Ints

_WORD_BITS = 62


class Step(NamedTuple):
    first: int  # operation; the step goes on to the next step's first
    outcomes: tuple[int, ...]
    entries: tuple[int, ...]  # of its leaf
    requires_gradient: bool
    frontier: tuple[int, ...]  # variables


class Assembler:
    def __init__(self, evidence_layout: EvidenceLayout) -> None:
        self._evidence_layout = evidence_layout
        self._operations: list[Operation] = [Operation(kernel.WEIGH)]
        self._tests: list[tuple[int, int, int]] = []
        self._truth: list[int] = []
        self._truth_start: dict[tuple[int, int], int] = {}
        self.steps = [Step(0, (0,), (ONE,), False, ())]
        self._fields: dict[int, tuple[int, int]] = {}  # variable -> (position, mask)
        self._free_fields: dict[int, list[int]] = {}  # by mask
        self._next_bit = 0
        self.slots: dict[int, int] = {}
        self._free_slots: list[int] = []
        self._retired: set[int] = set()
        self.slot_count = 0

    def open_field(self, variable: int, size: int) -> None:
        """Gives the variable a field that holds 0, unless it has one."""
        if variable in self._fields:
            return
        bits = (size - 1).bit_length()
        mask = (1 << bits) - 1
        if free := self._free_fields.get(mask):
            self._fields[variable] = free.pop(), mask
            return
        if self._next_bit % 64 + bits > _WORD_BITS:
            self._next_bit += -self._next_bit % 64
        self._fields[variable] = self._next_bit, mask
        self._next_bit += bits

    def release_field(self, variable: int) -> None:
        position, mask = self._fields.pop(variable)
        self._free_fields.setdefault(mask, []).append(position)
        self._operations.append(Operation(kernel.FORGET, position, mask))

    def add_firing(self, variable: int, cause: Cause) -> None:
        self._add_cause(Operation(kernel.FIRE, *self._fields[variable]), cause)

    def add_support(self, atom: int, source: int | None, cause: Cause) -> None:
        """A cause of an atom on a cycle, whose test of the `source` on that cycle is left out."""
        operation = Operation(kernel.SUPPORT, slot=self.slots[atom])
        if source is not None:
            bit = (
                0
                if source in self._retired
                else 1 << min(self.slots[source], kernel.MAX_SLOT_COUNT)
            )
            operation = operation._replace(source=self.slots[source], source_bit=bit)
        self._add_cause(operation, cause)

    def _add_cause(self, operation: Operation, cause: Cause) -> None:
        tests, base, outcomes = cause
        operation = self._attach_tests(operation, tests)
        if len(outcomes) == 1:
            self._operations.append(operation._replace(argument=outcomes[0][0]))
        else:
            entries = (ONE, *[base + offset for _, offset in outcomes])
            values = tuple([value for value, _ in outcomes])
            self._add_branch(
                operation, values, entries, self._evidence_layout.parameters_require_gradient
            )

    def add_table_draw(self, variable: int, table: CptNode, sizes: list[int]) -> None:
        """`sizes` are those of the table's parents."""
        first = len(self._tests)
        for index, parent in enumerate(table.parents):
            self._tests.append((*self._fields[parent], table.size * prod(sizes[index + 1 :])))
        cells = table.base + np.arange(table.size * prod(sizes))
        possible = self._evidence_layout.parameters[cells - FIRST_PARAMETER] > 0
        entries = tuple(np.where(possible, cells, ZERO).tolist())
        operation = Operation(kernel.DRAW, *self._fields[variable])
        operation = operation._replace(first_test=first, end_test=len(self._tests))
        self._add_branch(
            operation,
            tuple(range(table.size)),
            entries,
            self._evidence_layout.parameters_require_gradient,
        )

    def apply_evidence(self, variable: int, size: int) -> None:
        """Applies the evidence and the inputs of a variable whose value is known."""
        if variable in self._evidence_layout.allowed:
            test = variable, self._evidence_layout.allowed[variable]
            self._operations.append(self._attach_tests(Operation(kernel.REQUIRE), (test,)))
        for base, requires_gradient in self._evidence_layout.multipliers.get(variable, ()):
            operation = Operation(kernel.WEIGH, *self._fields[variable])
            self._add_branch(operation, (0,), tuple(range(base, base + size)), requires_gradient)

    def enter_atom(self, atom: int, guess: bool) -> None:
        slot = heappop(self._free_slots) if self._free_slots else self.slot_count
        self.slots[atom], self.slot_count = slot, max(self.slot_count, slot + 1)
        if guess:
            operation = Operation(kernel.GUESS, *self._fields[atom], slot)
            self._add_branch(operation, (0, 1), (ONE,), False)

    def retire_atom(self, atom: int, guessed: bool) -> None:
        self._retired.add(atom)
        self._operations.append(Operation(kernel.RETIRE, slot=self.slots[atom], argument=guessed))

    def release_atom(self, atom: int, read: bool) -> None:
        slot = self.slots.pop(atom)
        heappush(self._free_slots, slot)
        position, mask = self._fields[atom] if read else (0, 0)
        self._operations.append(Operation(kernel.RELEASE, position, mask, slot))

    def _attach_tests(self, operation: Operation, tests: tuple[Test, ...]) -> Operation:
        first = len(self._tests)
        for variable, passing in tests:
            position, mask = self._fields[variable]
            if (passing, mask) not in self._truth_start:
                self._truth_start[passing, mask] = len(self._truth)
                self._truth += [passing >> value & 1 for value in range(mask + 1)]
            self._tests.append((position, mask, self._truth_start[passing, mask]))
        return operation._replace(first_test=first, end_test=len(self._tests))

    def _add_branch(
        self,
        operation: Operation,
        outcomes: tuple[int, ...],
        entries: tuple[int, ...],
        requires_gradient: bool,
    ) -> None:
        frontier = tuple(self._fields.keys() | self.slots.keys())
        self.steps.append(
            Step(len(self._operations), outcomes, entries, requires_gradient, frontier)
        )
        self._operations.append(operation)

    def build_code(self) -> Code:
        operations: Ints = np.array(self._operations, np.int64)
        tests: Ints = np.array(self._tests, np.int64).reshape(-1, 3)
        operations[:, kernel.POSITION] += 64 * self.slot_count
        tests[:, 0] += 64 * self.slot_count
        words = self.slot_count + self._next_bit // 64 + 1
        return Code(operations, tests, np.array(self._truth, np.int8), self.slot_count, words)
