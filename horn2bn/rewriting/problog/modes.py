"""The clauses that some goals reach, each read for the patterns in which it is called.

Most predicates mean the same however they are called. One that does not, because a goal such as
`\\+` or `==` meets a variable that the caller left free, gets a *variant* for that pattern.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from horn2bn.language.checks import create_unknown_predicate_error
from horn2bn.language.program import (
    HIDDEN,
    NEGATED,
    Atom,
    Clause,
    Facts,
    Predicate,
    Program,
    Relation,
)
from horn2bn.language.rewriting import create_definition, map_atoms
from horn2bn.language.syntax import limit_recursion
from horn2bn.language.terms import Variable, format_term, list_variables
from horn2bn.rewriting.problog.bindings import GROUND, UNSURE, Bindings, Pattern, Reading
from horn2bn.rewriting.problog.proofs import trace_proofs
from horn2bn.runtime.errors import InputError, SourceLocation

type Entry = tuple[Predicate, Pattern]


@dataclass
class _Summary:
    """What is known so far of one entry. A called atom's name ends in `HIDDEN` and its pattern."""

    answers: Pattern  # assumed ground until a clause shows otherwise
    is_sensitive: bool = False
    clauses: dict[int, Clause] = field(default_factory=dict)
    callees: dict[Entry, None] = field(default_factory=dict)
    callers: dict[Entry, None] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def read_left_to_right(program: Program, goals: Sequence[Atom], opened: Sequence[Atom]) -> Program:
    """With no goals, every predicate of the program's own is called with free arguments."""
    with limit_recursion():
        return _Modes(
            trace_proofs(program, opened), goals or list(_find_user_predicates(program))
        ).program()


def _find_user_predicates(program: Program) -> Iterator[Atom]:
    locations = {
        facts.predicate: SourceLocation(facts.source, facts.lines[0]) for facts in program.facts
    }
    locations |= {
        h.atom.predicate: h.atom.location for clause in program.clauses for h in clause.heads
    }
    for (name, arity), location in locations.items():
        if not name.startswith(HIDDEN) and location.source in program.sources:
            yield Atom(name, tuple(Variable(f"_{i}") for i in range(arity)), location)


class _Modes:
    def __init__(self, program: Program, goals: Sequence[Atom]) -> None:
        self._program = program
        self._clauses = list(program.clauses)
        self._defining: dict[Predicate, dict[int, None]] = defaultdict(dict)
        for number, clause in enumerate(self._clauses):
            for head in clause.heads:
                self._defining[head.atom.predicate][number] = None
        self._summaries: dict[Entry, _Summary] = {}
        self._pending: dict[Entry, None] = {}
        self._roots: dict[Entry, Atom] = {}
        for goal in goals:
            is_plain = {str, int}.issuperset(map(type, goal.arguments))
            pattern = (
                GROUND * len(goal.arguments) if is_plain else Bindings().pattern(goal.arguments)
            )
            self._roots.setdefault((goal.predicate, pattern), goal)
        for (_, pattern), goal in self._roots.items():
            if goal.name.startswith(NEGATED):
                self._define_negation(goal)
            self._summary(goal, pattern)
        while self._pending:
            self._read(self._pending.popitem()[0])

    def _define_negation(self, goal: Atom) -> None:
        if list_variables(*goal.arguments):
            raise InputError("a negated query with a variable is not supported", goal.location)
        self._defining[goal.predicate][len(self._clauses)] = None
        negated = goal.name.removeprefix(NEGATED)
        self._clauses.append(create_definition(goal.predicate, None, negated, goal.location))

    def _summary(self, atom: Atom, pattern: Pattern) -> _Summary:
        entry = atom.predicate, pattern
        if entry not in self._summaries:
            known = atom.predicate in self._program.relations
            if not known and not atom.name.startswith((HIDDEN, NEGATED)):
                raise create_unknown_predicate_error(atom, self._program)
            self._summaries[entry] = _Summary(GROUND * len(pattern))
            self._pending[entry] = None
        return self._summaries[entry]

    def _read(self, entry: Entry) -> None:
        predicate, pattern = entry
        summary = self._summaries[entry]
        before = summary.answers, summary.is_sensitive
        summary.clauses, summary.callees, summary.warnings = {}, {}, []

        def call(atom: Atom, given: Pattern, is_open: bool) -> tuple[Atom, Pattern]:
            callee = self._summary(atom, given)
            callee.callers[entry] = summary.callees[atom.predicate, given] = None
            summary.is_sensitive |= is_open and callee.is_sensitive
            return atom._replace(name=atom.name + HIDDEN + given), callee.answers

        for number in self._defining[predicate]:
            clause = self._clauses[number]
            for head in (h.atom for h in clause.heads if h.atom.predicate == predicate):
                reading = Reading(head, pattern, call)
                body = reading.body(clause.body, reading.bindings)
                summary.is_sensitive |= reading.is_sensitive
                summary.warnings += _list_negation_warnings(reading, head)
                if body is None:
                    continue
                _check_instances(clause, reading)
                summary.clauses[number] = clause._replace(body=body)
                summary.answers = "".join(
                    UNSURE if reading.bindings.loose(term) else state
                    for term, state in zip(head.arguments, summary.answers, strict=True)
                )
        if (summary.answers, summary.is_sensitive) != before:
            self._pending.update(summary.callers)

    def program(self) -> Program:
        reached = list(self._roots)
        seen = set(reached)
        for entry in reached:
            new = [callee for callee in self._summaries[entry].callees if callee not in seen]
            seen.update(new)
            reached += new
        names = self._names(reached)
        variants: dict[Predicate, dict[str, _Summary]] = defaultdict(dict)
        for entry in reached:
            variants[entry[0]].setdefault(names[entry], self._summaries[entry])

        def called(atom: Atom) -> Atom:
            name, _, pattern = atom.name.rpartition(HIDDEN)
            return atom._replace(name=names[(name, len(pattern)), pattern])

        clauses: dict[tuple[int, str], Clause] = {}
        for predicate, summaries in variants.items():
            for name, summary in summaries.items():
                for number, clause in summary.clauses.items():
                    several = len(clause.heads) > 1
                    if (several and summary.is_sensitive) or (
                        len(summaries) > 1 and (several or clause.heads[0].probability != 1)
                    ):
                        raise _find_probabilistic_variant(predicate, clause.location)
                    if not several:
                        head = clause.heads[0]
                        clause = clause._replace(
                            heads=(head._replace(atom=head.atom._replace(name=name)),)
                        )
                    clauses[number, "" if several else name] = map_atoms(
                        clause, lambda a: a, called
                    )
        facts = list(self._facts(variants))
        # The heads of a reached clause may be on predicates that are not reached themselves.
        unreached = [h.atom.predicate for clause in clauses.values() for h in clause.heads]
        predicates = [(names[entry], entry[0][1]) for entry in reached] + unreached
        warnings = [warning for entry in reached for warning in self._summaries[entry].warnings]
        return self._program._replace(
            clauses=tuple(clauses[key] for key in sorted(clauses)),
            facts=tuple(facts),
            relations=dict.fromkeys(predicates, Relation()),
            warnings=tuple(dict.fromkeys([*self._program.warnings, *warnings])),
        )

    def _names(self, reached: Sequence[Entry]) -> dict[Entry, str]:
        """A predicate's own name goes to the variant that is reached first, and so to a goal's."""
        names: dict[Entry, str] = {}
        first: dict[Predicate, Pattern] = {}
        for entry in reached:
            predicate, pattern = entry
            variant = pattern if self._summaries[entry].is_sensitive else ""
            if first.setdefault(predicate, variant) == variant:
                names[entry] = predicate[0]
            elif goal := self._roots.get(entry):
                raise InputError(
                    f"asking about {format_term((goal.name, *goal.arguments))} together with "
                    "a goal that "
                    f"leaves other arguments of {goal.name} unbound is not supported, since "
                    "its clauses depend on which are bound",
                    goal.location,
                )
            else:
                names[entry] = f"{HIDDEN}variant {variant} {predicate[0]}"
        return names

    def _facts(self, variants: dict[Predicate, dict[str, _Summary]]) -> Iterator[Facts]:
        for facts in self._program.facts:
            names = variants.get(facts.predicate, {})
            if len(names) > 1 and facts.probabilities is not None:
                raise _find_probabilistic_variant(
                    facts.predicate, SourceLocation(facts.source, facts.lines[0])
                )
            for name in names:
                yield facts._replace(predicate=(name, facts.predicate[1]))


def _check_instances(clause: Clause, reading: Reading) -> None:
    """ProbLog has a cause for each value of an uneven variable, unless another branch holds."""
    if len(clause.heads) > 1 or clause.heads[0].probability != 1:
        for variable, location in reading.uneven:
            if reading.bindings.states.get(variable) == UNSURE:
                raise InputError(
                    "a probabilistic clause in which only some branches bind a variable "
                    f"({variable.written}) is not supported; give the disjunction its own rule",
                    location,
                )


def _list_negation_warnings(reading: Reading, head: Atom) -> Iterator[str]:
    """For variables that look as if the negation were about one value of theirs."""
    for variable, location in reading.negated_free:
        if variable in reading.bindings.states or variable in list_variables(*head.arguments):
            yield (
                f"{location!r}: {variable.written} is unbound under negation, which so means "
                f'"for no {variable.written} at all"; to test each one, bind it further left'
            )


def _find_probabilistic_variant(predicate: Predicate, location: SourceLocation) -> InputError:
    return InputError(
        f"a probabilistic clause of {predicate[0].lstrip(HIDDEN)} is not supported here, since a "
        "negation or a test such as \\== or var meets an argument that some caller leaves "
        "unbound; bind it before that goal",
        location,
    )
