"""A Program as text, for people to read."""

from collections.abc import Iterator, Mapping

from horn2bn.language.functions import SETTLED
from horn2bn.language.program import (
    HIDDEN,
    Atom,
    Body,
    Builtin,
    Clause,
    FindAll,
    Literal,
    Not,
    Or,
    Program,
    Unknown,
    ValueTest,
)
from horn2bn.language.terms import Term, Variable, format_term, list_variables

_INFIX = {"+", "-", "*", "/", "//", "mod", "**"}


def format_program(program: Program) -> Iterator[str]:
    """A line for each domain, combination rule, fact and clause."""
    for name, constants in program.domains.items():
        if isinstance(constants, range):
            yield f"domain {name} = {constants.start}..{constants.stop - 1}"
        else:
            yield f"domain {name} = {{{', '.join(map(format_term, constants))}}}"
    for (name, _), relation in program.relations.items():
        if relation.rule != "noisy-or":
            yield f"comb({_reveal_name(name)}): {relation.rule}"
    for facts in program.facts:
        for index, arguments in enumerate(facts.rows):
            probability = facts.probabilities[index] if facts.probabilities else 1
            atom = format_term((_reveal_name(facts.predicate[0]), *arguments))
            yield atom if probability == 1 else f"{atom} : {probability}"
    yield from map(_format_clause, program.clauses)


def _reveal_name(name: str) -> str:
    return name.replace(HIDDEN, "aux_")


def _format_clause(clause: Clause) -> str:
    heads = " ; ".join(
        format_literal(atom) + ("" if value is None else f" = {format_term(value)}")
        for atom, value, _ in clause.heads
    )
    probabilities = ", ".join(
        "?" if isinstance(p, Unknown) else _format_expression(p, {}) for _, _, p in clause.heads
    )
    body = f" <- {format_body(clause.body)}" if clause.body else ""
    return heads + body + ("" if probabilities == "1" else f" : {probabilities}")


def substitute_variables(term: Term, bindings: Mapping[Term, Term]) -> Term:
    if isinstance(term, tuple) and list_variables(term):
        return term[0], *(substitute_variables(part, bindings) for part in term[1:])
    if isinstance(term, Variable):
        return bindings.get(term, Variable("_") if term.name.startswith("_") else term)
    return term


def _format_expression(term: Term, bindings: Mapping[Term, Term]) -> str:
    if isinstance(term, tuple) and len(term) == 2 and term[0] == SETTLED:
        return _format_expression(term[1], bindings)
    if isinstance(term, tuple) and len(term) == 3 and term[0] in _INFIX:
        left, right = (_format_expression(operand, bindings) for operand in term[1:])
        return f"({left} {term[0]} {right})"
    return format_term(substitute_variables(term, bindings))


def format_body(body: Body, bindings: Mapping[Term, Term] = frozendict()) -> str:
    return ", ".join(format_literal(literal, bindings) for literal in body)


def format_literal(literal: Literal, bindings: Mapping[Term, Term] = frozendict()) -> str:
    match literal:
        case Builtin(name, (_, _) as operands):
            return f" {name} ".join(_format_expression(term, bindings) for term in operands)
        case Atom(name, arguments) | Builtin(name, arguments):
            return _format_expression((_reveal_name(name), *arguments), bindings)
        case ValueTest(atom, operator, value):
            value_text = _format_expression(value, bindings)
            return f"{format_literal(atom, bindings)} {operator} {value_text}"
        case Not(body):
            inner = format_body(body, bindings)
            return f"not {inner}" if len(body) == 1 else f"not ({inner})"
        case Or(branches):
            return f"({' ; '.join(format_body(branch, bindings) for branch in branches)})"
        case FindAll(template, body, result):
            items, output = (_format_expression(term, bindings) for term in (template, result))
            return f"findall({items}, ({format_body(body, bindings)}), {output})"
    raise TypeError(f"expected a literal, got {literal!r}")
