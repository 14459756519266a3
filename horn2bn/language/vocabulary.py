"""Which constants a program has, and which of them a domain holds."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain

from horn2bn.language.program import (
    Atom,
    Body,
    Builtin,
    Clause,
    FindAll,
    Not,
    Or,
    Program,
    ValueTest,
)
from horn2bn.language.terms import Term, iterate_subterms


class Members(tuple[Term, ...]):
    """Constants in their declared order, with a quick `in`."""

    @cached_property
    def _lookup(self) -> frozenset[Term]:
        return frozenset(self)

    def __contains__(self, term: object) -> bool:
        return term in self._lookup


def is_member(term: Term, domain: Sequence[Term]) -> bool:
    """`term in domain`, except that a range is not searched for what is no integer."""
    return term in domain if type(term) is int or type(domain) is not range else False


class Names(Collection[str]):
    """A program's constant names, gathered on first use because that reads every fact."""

    def __init__(self, program: Program) -> None:
        self._program = program

    @cached_property
    def _names(self) -> frozenset[str]:
        return frozenset(term for term in self._constants if type(term) is str)

    def has_number(self, number: float) -> bool:
        return number in self._constants

    @cached_property
    def _constants(self) -> set[Term]:
        program = self._program
        terms: set[Term] = set()
        for facts in program.facts:
            terms.update(chain.from_iterable(facts.rows))
        for clause in program.clauses:
            terms.update(_iterate_clause_terms(clause))
        for relation in program.relations.values():
            terms.update(relation.values or ())
        for domain in program.domains.values():
            terms.update(() if isinstance(domain, range) else domain)
        terms.update(iterate_subterms(*[term for term in terms if type(term) is tuple]))
        return terms

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def iterate_leaves(body: Body) -> Iterator[Atom | ValueTest | Builtin | FindAll]:
    """The literals of a body, with its negations and disjunctions opened up.

    A `FindAll` is followed by the literals of its own body.
    """
    pending = list(reversed(body))
    while pending:
        literal = pending.pop()
        if isinstance(literal, Not):
            pending += reversed(literal.body)
        elif isinstance(literal, Or):
            pending += reversed(list(chain.from_iterable(literal.branches)))
        else:
            yield literal
            if isinstance(literal, FindAll):
                pending += reversed(literal.body)


def iterate_body_atoms(body: Body) -> Iterator[Atom]:
    for literal in iterate_leaves(body):
        if isinstance(literal, Atom | ValueTest):
            yield literal.atom if isinstance(literal, ValueTest) else literal


def _iterate_clause_terms(clause: Clause) -> Iterable[Term]:
    for head in clause.heads:
        yield from head.atom.arguments
    for literal in iterate_leaves(clause.body):
        yield from (literal.atom if isinstance(literal, ValueTest) else literal).arguments
