"""The Program: checked clauses with their sugar removed, ready for the grounder."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from horn2bn.language.terms import Term
from horn2bn.runtime.errors import Source, SourceLocation

type Predicate = tuple[str, int]

HIDDEN = "\0"  # begins the name of a predicate whose atoms are helpers
NEGATED = "\\+"  # begins the name of a predicate that stands for a negated query or head


class Atom(NamedTuple):
    name: str
    arguments: tuple[Term, ...]
    location: SourceLocation

    @property
    def predicate(self) -> Predicate:
        return self.name, len(self.arguments)


class ValueTest(NamedTuple):
    """A many-valued atom compared with a value, or a variable for one, in the declared order."""

    atom: Atom
    operator: str  # = != < <= > >=
    value: Term


class Builtin(NamedTuple):
    """`=`, `!=`, `<`, `<=`, `>`, `>=`, `is` or `between`. Expressions are compound terms.

    ProbLog's other built-in predicates go by their own names.
    """

    name: str
    arguments: tuple[Term, ...]
    location: SourceLocation


class Not(NamedTuple):
    """No instance of the conjunction holds."""

    body: Body
    location: SourceLocation


class Or(NamedTuple):
    branches: tuple[Body, ...]
    location: SourceLocation


class FindAll(NamedTuple):
    """The result lists the template's instances for which the body, which is certain, holds."""

    template: Term
    body: Body
    result: Term
    distinct: bool  # one item a solution, not a proof; the template is then a pair (item, solution)
    location: SourceLocation
    proof: Term = 0  # Instances that differ in this are separate items, and it orders them.

    @property
    def arguments(self) -> tuple[Term, ...]:
        return self.template, self.proof, self.result


type Literal = Atom | ValueTest | Builtin | Not | Or | FindAll
type Body = tuple[Literal, ...]


class Unknown(NamedTuple):
    """A probability to be learned: `?` or `?0.3`."""

    number: int  # its position in Program.unknowns
    start: float | None
    location: SourceLocation
    length: int  # of its spelling, in characters


class Head(NamedTuple):
    atom: Atom
    value: Term | None  # None for a two-valued atom
    probability: Term | Unknown  # the integer 1 where none was written


class Clause(NamedTuple):
    """Each ground instance is one cause, which fires at most one of the heads."""

    heads: tuple[Head, ...]
    body: Body
    location: SourceLocation
    ordered: bool = False  # A goal may rely on those to its left, to end or to avoid a fault.


class Facts(NamedTuple):
    """Ground, bodiless clauses of one two-valued predicate, kept in bulk."""

    predicate: Predicate
    rows: Sequence[tuple[Term, ...]]
    probabilities: Sequence[float] | None  # None if all are certain
    source: Source
    lines: Sequence[int]


class FactsLine(NamedTuple):
    """`facts name(columns) : probability from "path"`."""

    name: str
    columns: tuple[str, ...]
    probability: str | None
    path: str | None  # relative to the program's file
    location: SourceLocation
    last_token: SourceLocation  # where the path starts, if there is one
    last_token_length: int


class Relation(NamedTuple):
    """What `relation` and `comb` statements say of a predicate."""

    domains: tuple[str, ...] | None = None  # a domain's name for each argument
    values: tuple[Term, ...] | None = None  # None for a two-valued relation
    rule: str = "noisy-or"  # noisy-or, noisy-and, max, mean; many-valued: table, noisy-max


class Query(NamedTuple):
    atom: Atom  # may hold variables
    value: Term | None = None  # one value of a many-valued atom, instead of all


class Observation(NamedTuple):
    atom: Atom  # ground
    value: Term | None  # None for a two-valued atom
    holds: bool  # false for `not a` and `a != v`


class Program(NamedTuple):
    """Never changed once built. A domain is also a one-place relation, which has no `Facts`."""

    clauses: tuple[Clause, ...]
    facts: tuple[Facts, ...]
    domains: Mapping[str, Sequence[Term]]  # a `range`, or constants in their declared order
    relations: Mapping[Predicate, Relation]  # every predicate of the program
    queries: tuple[Query, ...]
    evidence: tuple[Observation, ...]
    unknowns: tuple[Unknown, ...]
    sources: tuple[Source, ...]
    warnings: tuple[str, ...]
    names: Collection[str] = ()  # those used as constants, outside queries and evidence
    is_problog: bool = False  # Bodies are read from left to right, as by Prolog.
    interventions: tuple[Observation, ...] = ()
    conjunctions: tuple[tuple[Observation, ...], ...] = ()  # queries that are more than an atom
    facts_lines: tuple[FactsLine, ...] = ()
    supplied_facts: tuple[Facts, ...] = ()  # those of `facts` that no source text gives or names
