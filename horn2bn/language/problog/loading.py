"""From ProbLog sources to a Program whose bodies are still to be read from left to right."""

from collections.abc import Iterator, Sequence

from horn2bn.language.checks import list_repeated_fact_warnings
from horn2bn.language.problog.clauses import Translator, create_unsupported_error, list_heads
from horn2bn.language.problog.goals import translate_atom, translate_observations
from horn2bn.language.problog.library import list_library_clauses
from horn2bn.language.problog.scanning import Scan
from horn2bn.language.problog.syntax import Phrase, convert_to_term
from horn2bn.language.program import (
    HIDDEN,
    NEGATED,
    Atom,
    Clause,
    Facts,
    Observation,
    Predicate,
    Program,
    Query,
    Relation,
)
from horn2bn.language.rewriting import create_definition, map_atoms
from horn2bn.language.syntax import limit_recursion
from horn2bn.language.terms import Term, format_term, list_variables
from horn2bn.language.vocabulary import Names, iterate_body_atoms
from horn2bn.runtime.errors import Source
from horn2bn.runtime.progress import report_progress

QUERY, EVIDENCE = ("query", 1), ("evidence", 2)


def load_problog(sources: Sequence[Source]) -> Program:
    """Rules for `query` and `evidence` stay among the clauses, for the grounder to work out."""
    report_progress("reading the program")
    with limit_recursion():
        scans = [Scan(source) for source in sources]
        facts = [group for scan in scans for group in scan.list_facts()]
        phrases = [phrase for scan in scans for phrase in scan.phrases]
        directives = [phrase.parts[0] for phrase in phrases if phrase.shape == (":-", 1)]
        unknown_fails = _apply_directives(directives)
        phrases = [phrase for phrase in phrases if phrase.shape != (":-", 1)]
        own = {head.shape for phrase in phrases for _, head in list_heads(phrase)}
        translator = Translator(own.union(group.predicate for group in facts))
        queries = [query for scan in scans for query in scan.queries]
        evidence = [observation for scan in scans for observation in scan.evidence]
        clauses = list(_take_goals(map(translator.translate_clause, phrases), queries, evidence))
        clauses, facts = _lower_negated_heads(clauses, facts)
        queries.sort(key=lambda q: (sources.index(q.atom.location.source), q.atom.location[1:]))

        defined = _list_defined_predicates(clauses, facts)
        used = {
            (atom.name.removeprefix(NEGATED), len(atom.arguments))
            for atom in _list_called_atoms(clauses)
        }
        used.update((q.atom.name.removeprefix(NEGATED), len(q.atom.arguments)) for q in queries)
        used.update(observation.atom.predicate for observation in evidence)
        if missing := used.difference(defined):
            clauses += list_library_clauses(missing)
    predicates = [
        *_list_defined_predicates(clauses, facts),
        *(sorted(missing) if unknown_fails else ()),
    ]
    program = Program(
        clauses=tuple(clauses),
        facts=tuple(facts),
        domains={},
        relations=dict.fromkeys(predicates, Relation()),
        queries=tuple(queries),
        evidence=tuple(evidence),
        unknowns=tuple(translator.unknowns),
        sources=tuple(sources),
        warnings=(),
        is_problog=True,
    )
    return program._replace(
        names=Names(program), warnings=tuple(list_repeated_fact_warnings(program))
    )


def _apply_directives(directives: Sequence[Phrase]) -> bool:
    """Whether the directives make an undefined predicate fail instead of being an error."""
    fails = False
    for directive in directives:
        term = convert_to_term(directive, {})
        if term in (("unknown", "fail"), ("unknown", "error")):
            fails = term == ("unknown", "fail")
        elif type(term) is not tuple or term[:2] != ("use_module", ("library", "lists")):
            raise create_unsupported_error(f"the directive {format_term(term)}", directive.location)
    return fails


def _take_goals(
    clauses: Iterator[Clause], queries: list[Query], evidence: list[Observation]
) -> Iterator[Clause]:
    """Move the queries and observations that need no grounding out of the clauses."""
    for clause in clauses:
        clause = map_atoms(clause, _add_truth_argument, lambda atom: atom)
        head = clause.heads[0].atom
        if all(other.atom.predicate not in (QUERY, EVIDENCE) for other in clause.heads):
            yield clause
        elif len(clause.heads) > 1 or clause.heads[0].probability != 1:
            raise create_unsupported_error(
                "a probability on a query or on evidence", clause.location
            )
        elif clause.body:
            yield clause
        elif (atom := translate_atom(head.arguments[0], head.location)) and head.predicate == QUERY:
            queries.append(Query(atom))
        elif list_variables(*atom.arguments):  # It speaks of every instance that can be derived.
            yield clause._replace(body=(atom._replace(name=atom.name.removeprefix(NEGATED)),))
        else:
            evidence += translate_observations(atom, head.arguments[1])


def _add_truth_argument(atom: Atom) -> Atom:
    if atom.predicate != ("evidence", 1):
        return atom
    return atom._replace(arguments=(*atom.arguments, "true"))


def _lower_negated_heads(
    clauses: list[Clause], facts: list[Facts]
) -> tuple[list[Clause], list[Facts]]:
    """An atom with negated heads holds if something causes it and nothing inhibits it."""
    inhibited = {
        (atom.name.removeprefix(NEGATED), len(atom.arguments)): atom.location
        for clause in clauses
        for atom, _, _ in clause.heads
        if atom.name.startswith(NEGATED)
    }
    if not inhibited:
        return clauses, facts

    def renamed(name: str, arity: int) -> str:
        return HIDDEN + name if (name.removeprefix(NEGATED), arity) in inhibited else name

    clauses = [
        map_atoms(clause, lambda a: a._replace(name=renamed(*a.predicate)), lambda atom: atom)
        for clause in clauses
    ]
    facts = [f._replace(predicate=(renamed(*f.predicate), f.predicate[1])) for f in facts]
    for (name, arity), location in inhibited.items():
        clauses.append(
            create_definition((name, arity), HIDDEN + name, HIDDEN + NEGATED + name, location)
        )
    return clauses, facts


def _list_defined_predicates(clauses: Sequence[Clause], facts: Sequence[Facts]) -> list[Predicate]:
    heads = [head.atom.predicate for clause in clauses for head in clause.heads]
    return [*heads, *(group.predicate for group in facts)]


def _list_called_atoms(clauses: Sequence[Clause]) -> Iterator[Atom]:
    for clause in clauses:
        yield from iterate_body_atoms(clause.body)
        head = clause.heads[0].atom
        goal: Term = head.arguments[0] if head.predicate in (QUERY, EVIDENCE) else 0
        if isinstance(goal, str | tuple):
            yield translate_atom(goal, head.location)
