"""One step of a sweep: from each joint state of the frontier to those that can follow it.

A state is a row of words. Each atom of a cycle that is on the frontier has a word of its own, its
*slot*; the other variables are bit fields of the words after those. A slot is FOUNDED once its atom
has been derived, and REFUTED if the atom was guessed false. Otherwise it has a bit for each slot
that would derive it, transitively closed. That is all the least model needs to know of the part
already swept, and a loop of such bits never founds itself.
"""

from typing import Any, NamedTuple

from horn2bn.network.gates import ZERO
from horn2bn.runtime.jit.kernel import Kernel, hash_integer, subroutine

MAX_SLOT_COUNT = 60
REFUTED, FOUNDED = 1 << MAX_SLOT_COUNT, 2 << MAX_SLOT_COUNT

# The kinds of operation. The first of a step may branch; the others have one outcome.
FIRE = 0  # If the tests hold, the field takes the outcome if that is higher.
SUPPORT = 1  # If the tests hold and the outcome is 1, the slot follows from the source slot.
DRAW = 2  # The field takes the outcome, from the row of a table that the tests pick.
WEIGH = 3  # The field's value picks the cell.
GUESS = 4  # The field takes the outcome, and the slot must come to agree.
REQUIRE = 5  # The state is dropped unless the tests hold.
RETIRE = 6  # The slot has had all its causes. With argument 1, it must be able to be true.
RELEASE = 7  # The field takes the slot's truth, and the slot is free.
FORGET = 8  # The field is free.


class Operation(NamedTuple):
    kind: int
    position: int = 0  # of the field: 64 * word + shift
    mask: int = 0  # of the field, shifted down
    slot: int = 0
    source: int = -1
    source_bit: int = 0  # 0 once the source has retired, as nothing new can then derive it
    first_test: int = 0
    end_test: int = 0
    argument: int = 1  # the outcome, where it does not branch


KIND, POSITION, MASK, SLOT, SOURCE, SOURCE_BIT, FIRST_TEST, END_TEST, ARGUMENT = range(9)


class Code(NamedTuple):
    operations: Any
    tests: Any  # (position, mask, start in `truth`); for DRAW, (position, mask, stride)
    truth: Any
    slots: int
    words: int


@Kernel
def advance_states(
    code: Code,
    first: int,
    end: int,
    outcomes: Any,
    entries: Any,
    before: Any,
    after: Any,
    index: Any,
    triples: Any,
    counts: Any,
    stop: int,
) -> None:
    """Runs the operations from `first` to `end` on the states `before`, up to row `stop`.

    `counts` are the rows read, the distinct states `after`, and the triples. `index` is a hash
    table of those states' rows plus one. `entries` are the cells of the step's leaf.
    """
    words, states, made = code.words, counts[1], counts[2]
    for row in range(counts[0], stop):
        for choice in range(len(outcomes)):
            state = after[states * words : (states + 1) * words]
            for word in range(words):
                state[word] = before[row * words + word]
            cell = _run_operations(code, first, end, choice, outcomes[choice], state)
            if cell < 0 or entries[cell] == ZERO:
                continue
            digest = 0
            for word in range(words):
                digest = hash_integer(digest ^ state[word])
            bucket = digest & (len(index) - 1)
            while index[bucket] and not _is_same_state(state, after, (index[bucket] - 1) * words):
                bucket = (bucket + 1) & (len(index) - 1)
            if not index[bucket]:
                states += 1
                index[bucket] = states
            triples[made, 0], triples[made, 1], triples[made, 2] = index[bucket] - 1, row, cell
            made += 1
    counts[0], counts[1], counts[2] = stop, states, made


@subroutine
def _is_same_state(state: Any, states: Any, start: int) -> bool:
    difference = 0
    for word in range(len(state)):
        difference |= state[word] ^ states[start + word]
    return difference == 0


@subroutine
def _run_operations(code: Code, first: int, end: int, choice: int, outcome: int, state: Any) -> int:
    """Changes the state. Returns the cell that weighs the change, or -1 if it cannot happen."""
    operations, tests, cell = code.operations, code.tests, 0
    for index in range(first, end):
        kind, slot, mask = operations[index, KIND], operations[index, SLOT], operations[index, MASK]
        word, shift = operations[index, POSITION] >> 6, operations[index, POSITION] & 63
        value = old = state[word] >> shift & mask
        if index > first:
            outcome = operations[index, ARGUMENT]
        holds = True
        for test in range(operations[index, FIRST_TEST], operations[index, END_TEST]):
            tested = state[tests[test, 0] >> 6] >> (tests[test, 0] & 63) & tests[test, 1]
            if kind == DRAW:
                cell += tested * tests[test, 2]
            elif not code.truth[tests[test, 2] + tested]:
                holds = False

        if kind <= SUPPORT:
            if index == first:  # Cell 0 is for a cause that does not apply.
                if choice and not holds:
                    return -1
                cell = 1 + choice if holds else 0
            if holds and kind == FIRE:
                value = max(old, outcome)
            elif holds and outcome and not _add_support(code, index, state):
                return -1
        elif kind == DRAW:
            cell, value = cell + outcome, outcome
        elif kind == WEIGH:
            cell = old
        elif kind == GUESS:
            state[slot], value = 0 if outcome else REFUTED, outcome
        elif kind == RETIRE:
            if outcome and state[slot] == 0:
                return -1
            for other in range(code.slots):
                state[other] &= ~(1 << slot)
        elif kind == RELEASE:
            value, state[slot] = int(state[slot] == FOUNDED) & mask, 0
        elif kind == FORGET:
            value = 0
        elif not holds:
            return -1
        state[word] ^= (old ^ value) << shift
    return cell


@subroutine
def _add_support(code: Code, index: int, state: Any) -> bool:
    """Lets a slot follow from its source, or from nothing. False if a guess is contradicted."""
    slot, source = code.operations[index, SLOT], code.operations[index, SOURCE]
    given = FOUNDED if source < 0 else state[source]
    if given == REFUTED or state[slot] == FOUNDED:
        return True
    if state[slot] == REFUTED:
        return False
    for other in range(code.slots):
        if other == slot or state[other] >> slot & 1:
            supports = (state[other] | given | code.operations[index, SOURCE_BIT]) & ~(1 << other)
            state[other] = FOUNDED if given == FOUNDED else supports
    return True
