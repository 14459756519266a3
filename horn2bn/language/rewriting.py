"""Small rewritings of terms and clauses, for the passes from Program to Program."""

from collections.abc import Callable, Mapping

from horn2bn.language.program import (
    Atom,
    Body,
    Clause,
    FindAll,
    Head,
    Literal,
    Not,
    Or,
    Predicate,
    ValueTest,
)
from horn2bn.language.terms import Term, Variable, fold_term, list_variables
from horn2bn.language.vocabulary import iterate_leaves
from horn2bn.runtime.errors import SourceLocation


def substitute_terms(
    terms: tuple[Term, ...], meanings: Mapping[Variable, Term]
) -> tuple[Term, ...]:
    def replaced(term: Term) -> Term:
        return fold_term(term, lambda leaf: meanings.get(leaf, leaf), create_compound)

    return tuple(replaced(term) if meanings and list_variables(term) else term for term in terms)


def create_compound(functor: str, arguments: list[Term]) -> Term:
    return functor, *arguments


def list_body_variables(body: Body) -> list[Variable]:
    return list_variables(
        *(
            term
            for leaf in iterate_leaves(body)
            for term in (
                (*leaf.atom.arguments, leaf.value)
                if isinstance(leaf, ValueTest)
                else leaf.arguments
            )
        )
    )


def map_leaves(body: Body, change: Callable[[Literal], Literal]) -> Body:
    """The body with each of its `iterate_leaves` changed."""
    changed: list[Literal] = []
    for literal in body:
        if isinstance(literal, Or):
            branches = tuple([map_leaves(branch, change) for branch in literal.branches])
            changed.append(literal._replace(branches=branches))
        elif isinstance(literal, Not):
            changed.append(literal._replace(body=map_leaves(literal.body, change)))
        elif isinstance(literal, FindAll):
            changed.append(change(literal._replace(body=map_leaves(literal.body, change))))
        else:
            changed.append(change(literal))
    return tuple(changed)


def map_atoms(
    clause: Clause, in_head: Callable[[Atom], Atom], in_body: Callable[[Atom], Atom]
) -> Clause:
    return clause._replace(
        heads=tuple(head._replace(atom=in_head(head.atom)) for head in clause.heads),
        body=map_leaves(clause.body, lambda x: in_body(x) if isinstance(x, Atom) else x),
    )


def create_definition(
    predicate: Predicate, given: str | None, unless: str | None, location: SourceLocation
) -> Clause:
    """`predicate(X...) :- given(X...), \\+ unless(X...)`, with either goal left out if None."""
    name, arity = predicate
    arguments = tuple(Variable(f"Argument{position + 1}") for position in range(arity))
    body: list[Literal] = [Atom(given, arguments, location)] if given else []
    if unless:
        body.append(Not((Atom(unless, arguments, location),), location))
    return Clause(
        (Head(Atom(name, arguments, location), None, 1),), tuple(body), location, ordered=True
    )
