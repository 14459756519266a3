"""Checks a Program against its own declarations, whichever syntax it was written in."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from operator import itemgetter

from horn2bn.language.program import (
    HIDDEN,
    Atom,
    Clause,
    Facts,
    Observation,
    Predicate,
    Program,
    Query,
    Relation,
    Unknown,
    ValueTest,
)
from horn2bn.language.terms import Term, Variable, format_answer_name, format_term, list_variables
from horn2bn.language.vocabulary import is_member, iterate_leaves
from horn2bn.runtime.errors import InputError, SourceLocation, suggest_name


def check_program(program: Program) -> None:
    for facts in program.facts:
        _check_facts(facts, program)
    for clause in program.clauses:
        _check_clause(clause, program)
    for query in program.queries:
        check_query(query, program)
    for observation in program.evidence:
        check_observation(observation, program)


def check_query(query: Query, program: Program) -> None:
    relation = _check_atom(query.atom, program)
    if query.value is not None:
        _check_value(query.atom, query.value, relation)


def check_observation(observation: Observation, program: Program) -> None:
    _check_value(observation.atom, observation.value, _check_atom(observation.atom, program))


def list_repeated_fact_warnings(program: Program) -> Iterator[str]:
    """A warning for each predicate with a probabilistic fact that is written more than once."""
    uncertain: dict[Predicate, list[Facts]] = defaultdict(list)
    for facts in program.facts:
        if facts.probabilities is not None and program.relations[facts.predicate].rule != "max":
            uncertain[facts.predicate].append(facts)
    for groups in uncertain.values():
        distinct = set().union(*[facts.rows for facts in groups])
        if repeats := sum(len(facts.rows) for facts in groups) - len(distinct):
            more = f" ({repeats - 1:,} more like this)" if repeats > 1 else ""
            yield _describe_first_repeat(groups) + more


def _describe_first_repeat(groups: Sequence[Facts]) -> str:
    seen: dict[tuple[Term, ...], str] = {}
    for facts in groups:
        for row, line in zip(facts.rows, facts.lines, strict=True):
            where = f"{facts.source.name}:{line}"
            if row in seen:
                return (
                    f"{where}: {format_term((facts.predicate[0], *row))} is also given at "
                    f"{seen[row]}; "
                    "the two count as separate causes"
                )
            seen[row] = where
    raise AssertionError("no fact is repeated")


def _check_facts(facts: Facts, program: Program) -> None:
    def atom(index: int) -> Atom:
        return Atom(
            facts.predicate[0], facts.rows[index], SourceLocation(facts.source, facts.lines[index])
        )

    if not facts.rows:
        return
    relation = _check_head(atom(0), None, program)
    for position, name in enumerate(relation.domains or ()):
        domain = program.domains[name]
        column = list(map(itemgetter(position), facts.rows))
        for term in dict.fromkeys(column):
            if not is_member(term, domain):
                raise _create_domain_error(atom(column.index(term)), term, name, domain)


def _check_clause(clause: Clause, program: Program) -> None:
    for atom, value, probability in clause.heads:
        rule = _check_head(atom, value, program).rule
        if len(clause.heads) > 1 and rule in ("noisy-and", "max", "mean"):
            raise InputError(
                f"{atom.name} combines its causes by {rule}, so it must be a clause's only head",
                atom.location,
            )
        if rule == "max" and isinstance(probability, Unknown):
            raise InputError(
                f"{atom.name} combines its causes by max, which cannot be learned; write a number",
                probability.location,
            )
    for literal in iterate_leaves(clause.body):
        if isinstance(literal, Atom):
            _check_value(literal, None, _check_atom(literal, program))
        elif isinstance(literal, ValueTest):
            _check_value(literal.atom, literal.value, _check_atom(literal.atom, program))


def _check_head(atom: Atom, value: Term | None, program: Program) -> Relation:
    if len(atom.arguments) == 1 and atom.name in program.domains:
        raise InputError(
            f"{atom.name} is a domain, so only its declaration can give it members", atom.location
        )
    relation = _check_atom(atom, program)
    _check_value(atom, value, relation)
    return relation


def _check_atom(atom: Atom, program: Program) -> Relation:
    relation = program.relations.get((atom.name, len(atom.arguments)))
    if relation is None:
        raise create_unknown_predicate_error(atom, program)
    if relation.domains:
        for term, name in zip(atom.arguments, relation.domains, strict=True):
            if not is_member(term, program.domains[name]) and not list_variables(term):
                raise _create_domain_error(atom, term, name, program.domains[name])
    return relation


def _check_value(atom: Atom, value: Term | None, relation: Relation) -> None:
    if relation.values is None:
        if value is not None:
            raise InputError(
                f"{atom.name} is true or false, and has no other values: use the atom alone or "
                f"after `not`, or declare `relation {format_answer_name(atom.name)}"
                f"{'(...)' if atom.arguments else ''} in {{...}}`",
                atom.location,
            )
    elif value is None:
        example = f"{format_term((atom.name, *atom.arguments))} = {format_term(relation.values[0])}"
        raise InputError(
            f"{atom.name} has the values {_format_terms(relation.values)}; name one, as in "
            f"`{example}`",
            atom.location,
        )
    elif (
        not isinstance(value, Variable)
        and value not in relation.values
        and not list_variables(value)
    ):
        raise InputError(
            f"{format_term(value)} is not a value of {atom.name}, which has "
            f"{_format_terms(relation.values)}." + _suggest_constant(value, relation.values),
            atom.location,
        )


def create_arity_error(atom: Atom, arities: Sequence[int]) -> InputError:
    counts = " or ".join(map(str, sorted(arities)))
    return InputError(
        f"{atom.name} takes {counts} argument{'s' * (counts != '1')}, not {len(atom.arguments)}",
        atom.location,
    )


def create_unknown_predicate_error(atom: Atom, program: Program) -> InputError:
    if arities := [arity for name, arity in program.relations if name == atom.name]:
        return create_arity_error(atom, arities)
    nearest = suggest_name(atom.name, [name for name, _ in program.relations if name[0] != HIDDEN])
    return InputError(f"{atom.name} has no clause, fact or declaration.{nearest}", atom.location)


def _create_domain_error(atom: Atom, term: Term, name: str, domain: Sequence[Term]) -> InputError:
    return InputError(
        f"{format_term(term)} in {format_term((atom.name, *atom.arguments))} is outside the domain "
        f"{name} = {_format_terms(domain)}.{_suggest_constant(term, domain)}",
        atom.location,
    )


def _suggest_constant(term: Term, known: Sequence[Term]) -> str:
    return (
        "" if isinstance(known, range) else suggest_name(format_term(term), map(format_term, known))
    )


def _format_terms(terms: Sequence[Term]) -> str:
    if isinstance(terms, range):
        return f"{terms[0]}..{terms[-1]}"
    return "{" + ", ".join(map(format_term, terms[:8])) + (", ...}" if len(terms) > 8 else "}")
