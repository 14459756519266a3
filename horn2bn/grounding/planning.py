"""The order in which a rule's goals are tried, for each mode in which it is called.

A *mode* lists the argument positions that the caller binds. The order depends on what the goals
are and not on where they were written, except that in an `ordered` rule a goal that computes waits
for those to its left.
"""

from collections import defaultdict
from collections.abc import Sequence, Set
from typing import NamedTuple

from horn2bn.grounding.primitives import PRIMITIVES
from horn2bn.grounding.rows import ProbabilityRowCache
from horn2bn.grounding.rules import (
    Call,
    Comparison,
    Gather,
    Goal,
    Member,
    Procedure,
    Rule,
    get_output_arguments,
    is_computing,
)
from horn2bn.language.builtins import select_inputs
from horn2bn.language.program import Builtin
from horn2bn.language.terms import Term, Variable, format_term, list_variables
from horn2bn.runtime.errors import InputError

type Mode = tuple[int, ...]
type Entry = tuple[Procedure, Mode]
type Rank = tuple[int, ...]

# Kinds of step, in the order in which they are preferred. Tests come before what binds, since
# they may be what ends a recursion; tests that only go into the cause come last.
(
    _LOOKUP,
    _COMPARE,
    _GUARD,
    _COMPUTE,
    _JOIN,
    _SELECT,
    _SCAN,
    _LAST_RESORT,
    _RECORD,
) = range(9)


class Unbound(NamedTuple):
    """Why a rule cannot be called in some mode."""

    variable: Variable
    rule: Rule

    def create_error(self) -> InputError:
        name = "_" if self.variable.name.startswith("_") else self.variable.name
        if self.rule.ordered:
            return InputError(
                f"nothing binds the variable {name}: answers that hold variables are not "
                "supported, and arithmetic and probabilities need theirs bound. Bind it in the "
                "call, or by a positive goal of the body",
                self.rule.location,
            )
        return InputError(
            f"nothing binds the variable {name}. Use it in a positive literal of the body, or give "
            f"it a domain: declare `domain things = {{a, b}}`, then add `things({name})` to the "
            "body or type the head's arguments with `relation`",
            self.rule.location,
        )


def get_mode(arguments: Sequence[Term], bound: Set[Variable]) -> Mode:
    return tuple(i for i, argument in enumerate(arguments) if is_bound(argument, bound))


def is_bound(term: Term, bound: Set[Variable]) -> bool:
    if type(term) is tuple:
        return all(variable in bound for variable in list_variables(term))
    return type(term) is not Variable or term in bound


def get_full_mode(procedure: Procedure) -> Mode:
    return tuple(range(procedure.arity))


def select_independent_goals(
    goal: Goal, later: Sequence[Goal], bound: Set[Variable]
) -> tuple[Goal, ...]:
    """The goals, of those planned after this one, that need nothing from it."""
    known, lost = set(bound), set(list_variables(*goal.arguments)) - bound
    independent = []
    for other in later:
        used = set(list_variables(*other.arguments))
        if used & lost:
            lost |= used - known
        else:
            known |= used
            independent.append(other)
    return tuple(independent)


class Planner:
    """Assumes that every mode works, and plans the callers again when one turns out not to."""

    def __init__(self) -> None:
        self.plans: dict[Entry, list[list[Goal]]] = {}  # the ordered body of each rule
        self._failures: dict[Entry, Unbound] = {}
        self._callers: dict[Entry, dict[Entry, None]] = defaultdict(dict)

    def plan_entry(self, root: Entry) -> Unbound | None:
        """Plan an entry and all that it calls, or say why that is impossible."""
        pending = [root]
        while pending:
            entry = pending.pop()
            if entry in self.plans or entry in self._failures:
                continue
            bodies = []
            for rule in entry[0].rules:
                body = self._order_goals(entry, rule, pending)
                if isinstance(body, Unbound):
                    self._failures[entry] = body
                    for caller in self._callers.pop(entry, {}):
                        self.plans.pop(caller, None)
                        pending.append(caller)
                    break
                bodies.append(body)
            else:
                self.plans[entry] = bodies
        return self._failures.get(root)

    def _order_goals(self, entry: Entry, rule: Rule, callees: list[Entry]) -> list[Goal] | Unbound:
        caller, mode = entry
        bound = set(list_variables(*(rule.arguments[position] for position in mode)))
        remaining = list(rule.body) if rule.ordered else sorted(rule.body, key=_get_sort_key)
        body = []
        while remaining:
            ranked = [
                (rank, position)
                for position, goal in enumerate(remaining)
                if (rank := self._rank_goal(goal, bound, caller, remaining))
            ]
            if not ranked:
                return self._find_unbound_variable(rule, remaining, bound)
            if rule.ordered:
                ranked[1:] = [pair for pair in ranked[1:] if not is_computing(remaining[pair[1]])]
            # Goals that bind nothing cannot change each other's rank, so they go in one step.
            taken = set()
            for _, position in sorted(ranked):
                goal = remaining[position]
                body.append(goal)
                taken.add(position)
                if callee := _get_callee(goal, bound):
                    self._callers[callee][entry] = None
                    callees.append(callee)
                if new := set(list_variables(*goal.arguments)) - bound:
                    bound |= new
                    break
            remaining = [goal for position, goal in enumerate(remaining) if position not in taken]
        needed = rule.row.variables if isinstance(rule.row, ProbabilityRowCache) else []
        missing = [v for v in list_variables(*rule.arguments, *needed) if v not in bound]
        return Unbound(missing[0], rule) if missing else body

    def _rank_goal(
        self, goal: Goal, bound: Set[Variable], caller: Procedure, remaining: Sequence[Goal]
    ) -> Rank | None:
        """Lower is sooner. None if the goal cannot be tried yet."""
        mode = get_mode(goal.arguments, bound)
        is_test = len(mode) == len(goal.arguments)
        if isinstance(goal, Builtin):
            return _rank_builtin(goal, mode)
        if isinstance(goal, Gather):
            ready = set(range(len(goal.arguments) - 1)) <= set(mode)
            return (
                (_COMPUTE, 3) if ready and _get_callee(goal, bound) not in self._failures else None
            )
        if _get_callee(goal, bound) in self._failures or not (
            is_test or get_output_arguments(goal)
        ):
            return None
        if isinstance(goal, Member):
            if is_test:
                return (_LOOKUP,)
            others = [other for other in remaining if not isinstance(other, Member)]
            return (_LAST_RESORT,) if _may_bind(others, goal) else (_SCAN, 0, 0, 0, 0)
        procedure = goal.procedure
        if isinstance(goal, Comparison) or not (goal.value or procedure.certain):
            return (_RECORD,)
        recursive = procedure.stratum == caller.stratum
        if is_test and not procedure.rules:
            return (_LOOKUP,)
        if is_test and procedure.certain and not recursive:
            return (_GUARD,)
        joined = is_test or any(variable in bound for variable in list_variables(*goal.arguments))
        computable = _may_bind([other for other in remaining if isinstance(other, Builtin)], goal)
        return (
            _JOIN if joined else _SELECT if mode and not recursive else _SCAN,
            recursive,
            computable and not joined,
            0 if is_test else 1 + (not procedure.certain) + 2 * bool(procedure.rules),
            -len(mode),
            len(procedure.tuples),
        )

    def _find_unbound_variable(
        self, rule: Rule, stuck: Sequence[Goal], bound: Set[Variable]
    ) -> Unbound:
        for goal in stuck:
            callee = _get_callee(goal, bound)
            if callee in self._failures:
                return self._failures[callee]
        free = [v for goal in stuck for v in list_variables(*goal.arguments) if v not in bound]
        results = list_variables(*(term for goal in stuck for term in get_output_arguments(goal)))
        return Unbound(min(free, key=results.__contains__), rule)


def _get_callee(goal: Goal, bound: Set[Variable]) -> Entry | None:
    if isinstance(goal, Call) and goal.value:
        return goal.procedure, get_mode(goal.arguments, bound)
    if isinstance(goal, Gather):
        return goal.procedure, tuple(range(len(goal.arguments) - 1))
    if isinstance(goal, Call | Comparison):
        return goal.procedure, get_full_mode(goal.procedure)
    return None


def _rank_builtin(goal: Builtin, mode: Mode) -> Rank | None:
    if len(mode) == len(goal.arguments):
        return (_COMPARE,)
    if goal.name in PRIMITIVES:
        return None if select_inputs(goal.name, mode) is None else (_COMPUTE, 2)
    if goal.name == "=" and mode:
        return (_COMPUTE, 1)
    if goal.name == "is" and mode == (1,):
        return (_COMPUTE, 2)
    if goal.name == "between" and mode == (0, 1):
        return (_SCAN, 0, 0, 0, 0)
    return None


def _may_bind(goals: Sequence[Goal], target: Goal) -> bool:
    results = list_variables(*(term for goal in goals for term in get_output_arguments(goal)))
    return any(variable in results for variable in list_variables(*target.arguments))


def _get_sort_key(goal: Goal) -> tuple[str, list[str]]:
    if isinstance(goal, Member):
        return "", list(map(format_term, goal.arguments))
    name = goal.name if isinstance(goal, Builtin) else goal.procedure.name
    return name, list(map(format_term, goal.arguments))
