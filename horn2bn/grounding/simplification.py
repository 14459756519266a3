"""Evaluating away what is certain: tests that must hold, and causes that cannot fire."""

from collections.abc import Sequence

import numpy as np

from horn2bn.grounding.causes import ATOMS, IS_TRUE, Causes, create_flags
from horn2bn.grounding.context import FALSE, TRUE, GroundingContext
from horn2bn.grounding.graph import Graph
from horn2bn.runtime.arrays import create_int_array


def simplify_causes(causes: Causes, context: GroundingContext) -> tuple[Causes, list[int]]:
    """The causes that remain, and the set of values that each atom may still take."""
    propagation = _Propagation(_remove_redundant_causes(causes, context), context)
    propagation.run()
    return propagation.get_remaining_causes(), propagation.possible


def _remove_redundant_causes(causes: Causes, context: GroundingContext) -> Causes:
    """Drop repeated tests, and causes that are useless whatever other atoms do."""
    can_fire = np.array([support > FALSE for support in context.rows.support], dtype=np.bool_)
    counts_anyway = context.select_by_combination("noisy-and", "mean", "table")
    keep = can_fire[causes.row] | counts_anyway[causes.head]
    test_cause = causes.test_cause
    own = causes.tests == causes.head[test_cause] + IS_TRUE
    keep[test_cause[own & context.select_by_combination("noisy-or")[causes.tested]]] = False

    pairs = np.sort(test_cause * ATOMS + causes.tested)
    keep_test = np.ones(len(pairs), dtype=np.bool_)
    for cause in set((pairs[1:][pairs[1:] == pairs[:-1]] // ATOMS).tolist()):
        first, end = causes.test_start[cause : cause + 2].tolist()
        allowed: dict[int, int] = {}
        for position, test in enumerate(causes.tests[first:end].tolist(), first):
            atom = test % ATOMS
            before = allowed.get(atom, context.get_value_mask(atom))
            allowed[atom] = before & context.conditions.get_passing_values(test)
            keep_test[position] = allowed[atom] != before
        keep[cause] &= all(allowed.values())
    return causes.select_tests(keep_test).select_causes(keep)


class _Propagation:
    """Narrows each atom's possible values until nothing changes.

    A cause is *sure* once it has no open test. Noisy-or atoms and choices are followed by
    counting; the rarer kinds are worked out afresh when the counting has come to rest.
    """

    def __init__(self, causes: Causes, context: GroundingContext) -> None:
        self._causes = causes
        self._context = context
        self._support = context.rows.support
        count = context.count
        everything = [(1 << procedure.size) - 1 for procedure in context.atoms.procedures]
        self.possible = list(map(everything.__getitem__, context.atoms.owners))
        self._counted = context.select_by_combination("noisy-or", "choice")
        self._live = np.bincount(causes.head, minlength=count)
        self._open = np.diff(causes.test_start)
        self._narrowed: list[int] = []
        self._undecided: set[int] = set()  # tables that may yet turn out to have a gap
        self._certain_row: dict[int, int] = {}
        self._dead: set[int] = set()
        self._passed: set[int] = set()

    def run(self) -> None:
        causes, context = self._causes, self._context
        for atom in np.flatnonzero(self._counted & (self._live == 0)).tolist():
            self._narrow_values(atom, FALSE)
        choices = context.select_by_combination("choice")[causes.head]
        for atom, row in zip(
            causes.head[choices].tolist(), causes.row[choices].tolist(), strict=True
        ):
            self._narrow_values(atom, self._support[row] | FALSE)
        one_value = np.array([s.bit_count() == 1 for s in self._support], dtype=np.bool_)
        sure = (self._open == 0) & one_value[causes.row] & self._counted[causes.head]
        for atom, row in zip(causes.head[sure].tolist(), causes.row[sure].tolist(), strict=True):
            self._fire_cause(atom, row)
        stale = dict.fromkeys(np.flatnonzero(~self._counted).tolist())
        if stale or create_flags(self._narrowed, context.count)[causes.tested].any():
            self._propagate_values(stale)

    def _propagate_values(self, stale: dict[int, None]) -> None:
        causes, count = self._causes, self._context.count
        tests_of = Graph(count, causes.tested, np.arange(len(causes.tests)))
        uncounted = np.flatnonzero(~self._counted[causes.head])
        causes_of = Graph(count, causes.head[uncounted], uncounted)
        tests, test_cause = causes.tests.tolist(), causes.test_cause.tolist()
        heads, rows = causes.head.tolist(), causes.row.tolist()
        counted, live, open_tests = self._counted.tolist(), self._live.tolist(), self._open.tolist()
        passing, dead, passed = (
            self._context.conditions.get_passing_values,
            self._dead,
            self._passed,
        )
        while self._narrowed or stale:
            if not self._narrowed:
                for atom in stale:
                    alive = [cause for cause in causes_of[atom] if cause not in dead]
                    self._reevaluate_atom(
                        atom,
                        [self._support[rows[cause]] for cause in alive],
                        [self._support[rows[cause]] for cause in alive if not open_tests[cause]],
                    )
                stale.clear()
                continue
            atom = self._narrowed.pop()
            possible = self.possible[atom]
            for test in tests_of[atom]:
                cause = test_cause[test]
                if cause in dead or test in passed:
                    continue
                head = heads[cause]
                agreeing = possible & passing(tests[test])
                if not agreeing:
                    dead.add(cause)
                    live[head] -= 1
                    if counted[head] and not live[head]:
                        self._narrow_values(head, FALSE)
                elif agreeing == possible and atom not in self._undecided:
                    passed.add(test)
                    open_tests[cause] -= 1
                    if counted[head] and not open_tests[cause]:
                        self._fire_cause(head, rows[cause])
                else:
                    continue
                if not counted[head]:
                    stale[head] = None

    def _narrow_values(self, atom: int, values: int) -> None:
        if self.possible[atom] & ~values and atom not in self._context.opened:
            self.possible[atom] &= values
            self._narrowed.append(atom)

    def _fire_cause(self, atom: int, row: int) -> None:
        if self._support[row].bit_count() == 1:
            self._certain_row.setdefault(atom, row)
            self._narrow_values(atom, self._support[row])

    def _reevaluate_atom(self, atom: int, supports: Sequence[int], sure: Sequence[int]) -> None:
        """Narrow an atom, given the supports of its live causes and of the sure ones among them."""
        fired = 0
        for support in supports:
            fired |= support
        combination = self._context.get_procedure(atom).combination
        if combination == "table":
            if len(sure) < len(supports):
                self._undecided.add(atom)
            elif atom in self._undecided:
                self._undecided.remove(atom)
                self._narrowed.append(atom)
            self._narrow_values(atom, fired)
        elif combination in ("noisy-max", "max"):
            floor = max((support & -support for support in sure), default=FALSE)
            self._narrow_values(atom, (fired | FALSE) & -floor)
        elif combination == "noisy-and" and FALSE in sure:
            self._narrow_values(atom, FALSE)
        else:
            self._narrow_values(atom, fired if sure else fired | FALSE)

    def get_remaining_causes(self) -> Causes:
        """A certainly true atom is left with one cause, and a certainly false one with none."""
        causes, context = self._causes, self._context
        two_valued = context.map_procedures(lambda procedure: procedure.values is None) > 0
        true = two_valued & np.array([values == TRUE for values in self.possible])
        false = two_valued & np.array([values == FALSE for values in self.possible])
        keep = ~(true | false)[causes.head] & ~create_flags(list(self._dead), len(causes.head))
        if self._passed:
            causes = causes.select_tests(~create_flags(list(self._passed), len(causes.tests)))
        heads = np.flatnonzero(true)
        anonymous = context.rows.get_certain_row()
        rows = create_int_array([self._certain_row.get(atom, anonymous) for atom in heads.tolist()])
        return Causes.concatenate_parts(
            causes.select_causes(keep), Causes.from_records(np.column_stack([heads, rows]), 0)
        )
