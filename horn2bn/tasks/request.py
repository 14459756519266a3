"""What a caller asks of a model, parsed once and checked against it."""

from collections.abc import Container, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from horn2bn.formats.literals import (
    Evidence,
    Observed,
    compute_likelihoods,
    find_value_index,
    parse_evidence,
    read_literal,
    split_outside_brackets,
    strip_value,
)
from horn2bn.formats.names import NameIndex
from horn2bn.language.goals import parse_observation, parse_query
from horn2bn.language.program import Atom, Observation, Program, Query
from horn2bn.language.terms import format_term, list_variables
from horn2bn.network.network import Network, Problem
from horn2bn.runtime.errors import InputError, Source, SourceLocation

_NO_LOCATION = SourceLocation(Source("<query>", ""), 1)


class WeightedAtom(NamedTuple):
    """A ground literal: a likelihood for each of the atom's values."""

    atom: Atom
    weights: tuple[float, ...]


class InferenceRequest(NamedTuple):
    """With no query and no conjunction, everything is asked. The model's own evidence holds too.

    A network's variable is an atom without arguments, and a queried value is a state's index.
    """

    queries: tuple[Query, ...] = ()
    conjunctions: tuple[tuple[WeightedAtom, ...], ...] = ()
    evidence: tuple[WeightedAtom, ...] = ()
    observe: tuple[Query, ...] = ()
    do: tuple[WeightedAtom, ...] = ()
    had: tuple[WeightedAtom, ...] = ()

    @property
    def has_queries(self) -> bool:
        return bool(self.queries or self.conjunctions)

    def replace_queries(self, queries: Iterable[Query]) -> InferenceRequest:
        return self._replace(queries=tuple(queries), conjunctions=())


def parse_request(
    subject: Program | Problem,
    queries: Sequence[str] = (),
    evidence: Evidence = None,
    observe: Sequence[str] = (),
    do: Evidence = None,
    had: Evidence = None,
) -> InferenceRequest:
    """`queries` replace the subject's own, and `do` adds to its own."""
    parser = _create_parser(subject)
    plain_queries, conjunctions, interventions = list[Query](), [], list[WeightedAtom]()
    if isinstance(subject, Program):
        interventions = [_weigh_observation(item, subject) for item in subject.interventions]
        if not queries:
            plain_queries += subject.queries
            for items in subject.conjunctions:
                conjunctions.append(tuple(_weigh_observation(item, subject) for item in items))
    for text in queries:
        if literals := _split_conjunction(text, parser.names):
            conjunctions.append(tuple(map(parser.parse_literal, literals)))
        else:
            plain_queries.append(parser.parse_query(text))

    def parse_literals(literals: Evidence) -> tuple[WeightedAtom, ...]:
        return tuple(map(parser.parse_literal, parse_evidence(literals, parser.names)))

    return InferenceRequest(
        tuple(plain_queries),
        tuple(conjunctions),
        parse_literals(evidence),
        tuple(map(parser.parse_query, observe)),
        (*interventions, *parse_literals(do)),
        parse_literals(had),
    )


def parse_patterns(subject: Program | Problem, texts: Sequence[str]) -> tuple[Query, ...]:
    """The atom of each literal, which may hold variables."""
    parser = _create_parser(subject)
    return tuple(parser.parse_query(read_literal(text, parser.names).atom) for text in texts)


def _create_parser(subject: Program | Problem) -> _ProgramParser | _NetworkParser:
    if isinstance(subject, Program):
        return _ProgramParser(subject)
    return _NetworkParser(subject.network)


class _ProgramParser:
    names: Container[str] = ()

    def __init__(self, program: Program) -> None:
        self._program = program

    def parse_query(self, text: str) -> Query:
        return parse_query(text, self._program)

    def parse_literal(self, observed: Observed) -> WeightedAtom:
        text = strip_value(observed.atom)
        atom = self.parse_query(text).atom
        if list_variables(*atom.arguments):
            parse_observation(text, self._program)  # Its error names the variable.
        values = self._program.relations[atom.predicate].values
        states = [format_term(value) for value in values] if values else None
        return WeightedAtom(atom, compute_likelihoods(observed, text, states))


class _NetworkParser:
    def __init__(self, network: Network) -> None:
        self._network = network
        self.names = network.index_names()  # No grammar restricts them.

    @cached_property
    def _index(self) -> NameIndex:
        return NameIndex(self._network.names, is_case_sensitive=True)

    def _find_node(self, name: str) -> int:
        if name in self.names:
            return self.names[name]
        return self._index.require_index(name, "the network has no variable")

    def _create_atom(self, node: int) -> Atom:
        return Atom(self._network.names[node], (), _NO_LOCATION)

    def parse_query(self, text: str) -> Query:
        if text in self.names or "=" not in text:
            return Query(self._create_atom(self._find_node(text)))
        name, value, holds = read_literal(text, self.names)
        if not holds:
            raise InputError(f"a query is a variable or `variable=value`, not {text}")
        node = self._find_node(name)
        return Query(
            self._create_atom(node), find_value_index(name, self._network.states[node], value)
        )

    def parse_literal(self, observed: Observed) -> WeightedAtom:
        name = observed.atom if observed.atom in self.names else strip_value(observed.atom)
        node = self._find_node(name)
        weights = compute_likelihoods(observed, name, self._network.states[node])
        return WeightedAtom(self._create_atom(node), weights)


def _weigh_observation(observation: Observation, program: Program) -> WeightedAtom:
    atom, value, holds = observation
    if values := program.relations[atom.predicate].values:
        return WeightedAtom(atom, tuple(float((other == value) == holds) for other in values))
    return WeightedAtom(atom, (float(not holds), float(holds)))


def _split_conjunction(text: str, names: Container[str]) -> list[Observed]:
    """The literals of a query that is more than an atom or one of its values."""
    if text in names:
        return []
    literals = [read_literal(part, names) for part in split_outside_brackets(text, ",")]
    if names and any(literal.atom not in names for literal in literals):
        whole = read_literal(text, names)  # A variable's name or state may hold a comma.
        literals = [whole] if whole.atom in names else literals
    first = literals[0]
    holds = first.holds or text.lstrip().startswith("\\+")  # ProbLog has its own such query.
    is_plain = len(literals) == 1 and holds and isinstance(first.value, bool | str)
    if any(isinstance(literal.value, dict) for literal in literals):
        raise InputError(f"a query cannot hold likelihoods: {text}")
    return [] if is_plain else literals
