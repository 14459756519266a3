"""noisy-and, max and mean, built from noisy-or helpers without subtracting."""

from collections.abc import Sequence

from horn2bn.grounding.causes import IS_FALSE, Cause, Causes
from horn2bn.grounding.context import FALSE, TRUE, GroundingContext
from horn2bn.grounding.rules import Procedure
from horn2bn.runtime import limits


def lower_combinations(causes: Causes, context: GroundingContext) -> Causes:
    special = context.select_by_combination("noisy-and", "max", "mean")[causes.head]
    if not special.any():
        return causes
    lowering = _Lowering(context)
    for atom, own in causes.select_causes(special).group_by_head().items():
        lowering.lower_atom(atom, own)
    return Causes.concatenate_parts(
        causes.select_causes(~special), Causes.from_list(lowering.causes)
    )


class _Lowering:
    def __init__(self, context: GroundingContext) -> None:
        self.causes: list[Cause] = []
        self._context = context
        self._rows = context.rows
        self._always = context.rows.get_certain_row()
        self._owners: dict[tuple[int, int], int] = {}
        self._swapped: dict[int, int] = {}
        self._chances: dict[int, int] = {}

    def lower_atom(self, atom: int, causes: list[Cause]) -> None:
        combination = self._context.get_procedure(atom).combination
        if len(causes) == 1:
            self._add_cause(*causes[0])
        elif combination == "noisy-and":
            self._lower_noisy_and(atom, causes)
        elif combination == "max":
            self._lower_max(atom, causes)
        else:
            self._lower_mean(atom, causes)

    def _add_combiner(self, atom: int, size: int = 2) -> int:
        """A new atom in the stratum of the one that it serves."""
        atoms, stratum = self._context.atoms, self._context.get_procedure(atom).stratum
        if (stratum, size) not in self._owners:
            helpers = Procedure(
                "", 1, "noisy-max", size, certain=False, is_combiner=True, stratum=stratum
            )
            self._owners[stratum, size] = atoms.add_owner(helpers)
        return atoms.intern_atom(self._owners[stratum, size], (self._context.count,))

    def _add_cause(self, head: int, row: int, tests: Sequence[int]) -> None:
        if self._rows.support[row] != FALSE:
            self.causes.append((head, row, tests))

    def _lower_noisy_and(self, atom: int, causes: list[Cause]) -> None:
        """atom <- some cause applies, and none that applies fails."""
        tests = []
        if all(body for _, _, body in causes):
            tests.append(applies := self._add_combiner(atom))
            for _, row, body in causes:
                # Each written cause keeps its row once: here if it cannot fail, else in `fails`.
                self._add_cause(
                    applies, row if self._rows.support[row] == TRUE else self._always, body
                )
        if fallible := [cause for cause in causes if self._rows.support[cause[1]] != TRUE]:
            fails = self._add_combiner(atom)
            tests.append(fails + IS_FALSE)
            for _, row, body in fallible:
                if row not in self._swapped:
                    self._swapped[row] = self._rows.add_swapped(row)
                self._add_cause(fails, self._swapped[row], body)
        self._add_cause(atom, self._always, tests)

    def _lower_max(self, atom: int, causes: list[Cause]) -> None:
        """A cause counts only if no stronger one applies."""

        def get_strength_key(cause: Cause) -> tuple[float, float]:
            false, true = self._rows.get_distribution(cause[1])
            return -true, false

        stronger: list[int] = []  # the helper that says so, once there is one
        for _, row, body in sorted(causes, key=get_strength_key):
            self._add_cause(atom, row, [*body, *(helper + IS_FALSE for helper in stronger)])
            if not body:
                return
            applied = self._add_combiner(atom)
            self._add_cause(applied, self._always, body)
            if stronger:
                self._add_cause(applied, self._always, stronger)
            stronger = [applied]

    def _lower_mean(self, atom: int, causes: list[Cause]) -> None:
        """Pick one applicable cause evenly, by reservoir sampling: the k-th takes over with 1/k."""
        uncertain = sum(bool(body) for _, _, body in causes)
        if uncertain**2 > limits.GROUND_SIZE.value:
            raise limits.GROUND_SIZE.create_error(
                f"the mean of {uncertain:,} uncertain causes of {self._context.format_name(atom)} "
                "needs the square of that many",
                self._rows.get_location(causes[0][1]),
            )
        sure = 0
        counts: list[list[int]] = [[]]  # for each k, the tests that k uncertain causes apply so far
        picked = None
        for _, row, body in sorted(causes, key=lambda cause: bool(cause[2])):
            takes_over, previous, picked = (
                self._add_combiner(atom),
                picked,
                self._add_combiner(atom),
            )
            for count, tests in enumerate(counts):
                self._add_cause(
                    takes_over, self._get_uniform_row(sure + count + 1), [*body, *tests]
                )
            self._add_cause(picked, row, [takes_over])
            if previous is not None:
                self._add_cause(picked, self._always, [previous, takes_over + IS_FALSE])
            if not body:
                sure += 1
            elif len(counts) < uncertain:
                counts = self._count_further(atom, counts, body, uncertain)
        assert picked is not None
        self._add_cause(atom, self._always, [picked])

    def _count_further(
        self, atom: int, counts: list[list[int]], body: Sequence[int], size: int
    ) -> list[list[int]]:
        """All counters of an atom have one size, so that they can share their rows."""
        counter = self._add_combiner(atom, size)
        for count, tests in enumerate(counts):
            self._add_cause(counter, self._rows.get_certain_row(count, size), tests)
            self._add_cause(counter, self._rows.get_certain_row(count + 1, size), [*body, *tests])
        equals = self._context.conditions.encode_value
        return [[counter + equals(count, size)] for count in range(len(counts) + 1)]

    def _get_uniform_row(self, among: int) -> int:
        if among not in self._chances:
            self._chances[among] = self._rows.add_row(((among - 1) / among, 1 / among), None)
        return self._chances[among]
