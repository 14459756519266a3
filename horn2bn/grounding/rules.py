"""The grounder's own form of a program: procedures, whose rules have one head and a flat body."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from horn2bn.grounding.graph import Graph
from horn2bn.grounding.primitives import PRIMITIVES
from horn2bn.grounding.rows import ProbabilityRowCache
from horn2bn.grounding.values import Domain, Values
from horn2bn.language.program import Builtin, Facts
from horn2bn.language.terms import Term, list_variables
from horn2bn.runtime.errors import SourceLocation

MAX_UNINDEXED_RULE_COUNT = 8  # Trying this many rules in turn is as quick as indexing them.
NO_CAUSE = -1  # The row of a rule that makes its head possible without being a cause of it.
_BUILTIN_OUTPUTS = {"=": slice(0, 2), "is": slice(0, 1), "between": slice(2, 3)}


@dataclass(eq=False)
class Procedure:
    """All that derives one predicate: stored tuples or rules, never both."""

    name: str  # "" for a helper
    arity: int
    combination: str = "noisy-or"  # a `comb` rule, or "choice" for the helper of exclusive heads
    size: int = 2
    values: Domain | None = None
    domains: Sequence[Domain] | None = None
    rules: list[Rule] = field(default_factory=list)
    tuples: list[Values] = field(default_factory=list)
    facts: list[Facts] = field(default_factory=list)  # where the tuples were written
    certain: bool = True  # Each atom is plainly true or false, so none needs causes.
    computes: bool = False  # It may fault or never end, if called sooner than was meant.
    is_combiner: bool = False  # It implements another atom's noisy-and, max or mean.
    stratum: int = 0  # above that of all it calls, unless they call it back
    atoms: dict[Values, int] = field(default_factory=dict)


class Call(NamedTuple):
    procedure: Procedure
    arguments: tuple[Term, ...]
    value: int = 1  # that the atom must have: 0 under `not`, or a head's position in a choice


class Comparison(NamedTuple):
    """A test of a many-valued atom. The last argument is the value compared with."""

    procedure: Procedure
    arguments: tuple[Term, ...]
    operator: str


class Member(NamedTuple):
    domain: Domain
    arguments: tuple[Term]


class Gather(NamedTuple):
    """A `findall`. The last argument is the list; the procedure has an item and a proof there."""

    procedure: Procedure
    arguments: tuple[Term, ...]
    distinct: bool


type Goal = Call | Comparison | Member | Builtin | Gather


class Rule(NamedTuple):
    arguments: tuple[Term, ...]
    body: tuple[Goal, ...]
    row: Term | ProbabilityRowCache  # a row's number, a variable for one, or what computes it
    location: SourceLocation
    ordered: bool = False  # as in a Clause


def stratify_procedures(procedures: Sequence[Procedure]) -> None:
    """Set `stratum` and `computes`, and clear `certain` where it depends on what is not."""
    numbers = {procedure: number for number, procedure in enumerate(procedures)}
    edges = [(numbers[p], numbers[goal.procedure]) for p in procedures for goal in _list_calls([p])]
    callers, callees = np.array(edges, dtype=np.int64).reshape(-1, 2).T
    graph = Graph(len(procedures), callers, callees)
    for stratum, component in enumerate(graph.compute_scc_indices(range(len(procedures)))):
        members = [procedures[number] for number in component]
        for member in members:
            member.stratum = stratum
        # Negation inside a recursion can only be judged among ground atoms.
        certain = all(member.certain for member in members) and all(
            not isinstance(goal, Comparison)
            and goal.procedure.certain
            and ((isinstance(goal, Call) and goal.value) or goal.procedure.stratum < stratum)
            for goal in _list_calls(members)
        )
        computes = any(
            any(map(is_computing, rule.body)) or _has_structure(rule.arguments)
            for member in members
            for rule in member.rules
        )
        for member in members:
            member.certain, member.computes = certain, computes


def is_computing(goal: Goal) -> bool:
    """Whether a goal may do arithmetic or build terms."""
    if isinstance(goal, Builtin):
        return goal.name not in ("=", "!=") or _has_structure(goal.arguments)
    return not isinstance(goal, Call) or goal.procedure.computes or _has_structure(goal.arguments)


def _has_structure(terms: Sequence[Term]) -> bool:
    return any(type(term) is tuple and list_variables(term) for term in terms)


def _list_calls(procedures: Iterable[Procedure]) -> list[Call | Comparison | Gather]:
    return [
        goal
        for procedure in procedures
        for rule in procedure.rules
        for goal in rule.body
        if isinstance(goal, Call | Comparison | Gather)
    ]


def get_output_arguments(goal: Goal) -> tuple[Term, ...]:
    """The arguments that a goal may be able to bind."""
    if isinstance(goal, Gather):
        return goal.arguments[-1:]
    if isinstance(goal, Builtin) and goal.name not in PRIMITIVES:
        return goal.arguments[_BUILTIN_OUTPUTS.get(goal.name, slice(0))]
    if isinstance(goal, Comparison) or (isinstance(goal, Call) and not goal.value):
        return ()
    return goal.arguments
