"""Queries and observations, from a program's lines, the command line or Python."""

from collections.abc import Callable, Container

from lark import Token

from horn2bn.language.checks import check_observation, check_query
from horn2bn.language.clauses import Translator
from horn2bn.language.program import NEGATED, Atom, Observation, Program, Query
from horn2bn.language.scanning import PLAIN_GOAL, is_plain_predicate, parse_plain_constant
from horn2bn.language.syntax import Node, limit_recursion, parse_statement
from horn2bn.language.terms import (
    NIL,
    Term,
    WholeFloat,
    format_answer_name,
    iterate_subterms,
    list_variables,
)
from horn2bn.language.tokens import read_statements
from horn2bn.language.vocabulary import Names
from horn2bn.runtime.errors import InputError, Source, SourceLocation, suggest_name
lazy from horn2bn.language.problog.goals import read_atom


def parse_query(text: str, program: Program) -> Query:
    """An atom such as `burglary(X)` or `fever(ann)=high`, checked against the program."""
    source, constants = Source("<query>", text), _Constants(program)
    if program.is_problog:
        return Query(_parse_problog_atom(source, program))
    plain = parse_plain_goal(
        text, lambda cell: parse_plain_constant(cell, constants), SourceLocation(source, 1)
    )
    if plain and plain.holds:
        query = Query(plain.atom, plain.value)
    else:
        with limit_recursion():
            node = _parse_goal("query", source)
            query = Translator(source, constants, program.relations).translate_query(node)
    check_query(query, program)
    return query


def parse_observation(text: str, program: Program) -> Observation:
    """A ground literal such as `not quake(SF)` or `fever(ann)=high`, checked likewise."""
    source, constants = Source("<evidence>", text), _Constants(program)
    if program.is_problog:
        atom = _parse_problog_atom(source, program)
        for variable in list_variables(*atom.arguments):
            raise _create_variable_error(variable.name, program, atom.location)
        name = atom.name.removeprefix(NEGATED)
        return Observation(atom._replace(name=name), None, name == atom.name)
    observation = parse_plain_goal(
        text, lambda cell: parse_plain_constant(cell, constants), SourceLocation(source, 1)
    )
    if observation is None:
        with limit_recursion():
            return translate_observation(_parse_goal("evidence", source), source, program)
    check_observation(observation, program)
    return observation


def describe_unknown_constant(atom: Atom, program: Program) -> str | None:
    """A sentence about the first constant in the atom's arguments that the program lacks."""
    for term in iterate_subterms(*atom.arguments):
        if isinstance(term, str) and term != NIL and term not in program.names:
            return _describe_missing_constant(term, program)
        if type(term) in (int, WholeFloat) and isinstance(term, int | float) and abs(term) < 2**53:
            twin = WholeFloat(term) if type(term) is int else int(term)
            if has_number(program, twin) and not has_number(program, term):
                return f"The model has no constant {term!r}, and {twin!r} is a different one."
    return None


def has_number(program: Program, number: float) -> bool:
    """Whether the program writes the number as a constant, in that type."""
    return isinstance(program.names, Names) and program.names.has_number(number)


def parse_plain_goal(
    text: str, constant: Callable[[str], Term | None], location: SourceLocation
) -> Observation | None:
    """A literal whose arguments and value are names or numbers, read without the grammar."""
    match = PLAIN_GOAL.fullmatch(text)
    if match is None:
        return None
    negated, name, cells, spelt_value = match.groups()
    arguments = tuple(map(constant, cells.split(","))) if cells else ()
    value = constant(spelt_value) if spelt_value else None
    if None in arguments or (spelt_value and value is None) or not is_plain_predicate(name):
        return None
    if negated:
        location = SourceLocation(location.source, location.line, location.column + len(negated))
    return Observation(Atom(name, arguments, location), value, not negated)  # type: ignore[arg-type]


def translate_observation(node: Node, source: Source, program: Program) -> Observation:
    """The checked observation, in which each capitalised name must be a constant."""
    translator = Translator(source, _Constants(program), program.relations)
    observation = translator.translate_observation(node)
    for name, locations in translator.variables.items():
        raise _create_variable_error(name, program, locations[0])
    check_observation(observation, program)
    return observation


def _create_variable_error(name: str, program: Program, location: SourceLocation) -> InputError:
    advice = "Name a constant." if name[0] == "_" else _describe_missing_constant(name, program)
    return InputError(
        f"evidence cannot hold a variable, nor can a conjunction or negation that is queried "
        f"(for separate queries, write one `query` line for each). {advice}",
        location,
    )


def _parse_problog_atom(source: Source, program: Program) -> Atom:
    atom = read_atom(source, _Constants(program))
    check_query(Query(atom._replace(name=atom.name.removeprefix(NEGATED))), program)
    return atom


class _Constants(Container[str]):
    """The names that the model has, with those that only its queries bring to the answers."""

    def __init__(self, program: Program) -> None:
        self._program = program

    def __contains__(self, name: object) -> bool:
        return name in self._program.names or any(
            name == term
            for query in self._program.queries
            for term in iterate_subterms(*query.atom.arguments)
        )


def _describe_missing_constant(name: str, program: Program) -> str:
    nearest = suggest_name(name, program.names)
    return f"The model has no constant {format_answer_name(name)}.{nearest}"


def _parse_goal(keyword: str, source: Source) -> Node:
    lines = source.text.split("\n")
    statements, last = read_statements(source, lines, 1)
    if len(statements) == 1 and not "".join(lines[last:]).strip():
        opening = Token(keyword, keyword, line=1, column=1)
        goals = parse_statement([opening, *statements[0]], source).children
        if len(goals) == 1:
            goal: Node = goals[0]
            return goal
    raise InputError(
        "expected one atom, such as `alarm(Holmes)` or `fever(ann)=high`", SourceLocation(source, 1)
    )
