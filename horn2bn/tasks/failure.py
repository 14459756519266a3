"""Why nothing derives an atom: in each clause for it, the first body literal that never holds."""

from collections.abc import Iterator, Sequence
from itertools import islice

from horn2bn.grounding.grounder import Goals, ground_program
from horn2bn.language.formatting import format_body, format_literal, substitute_variables
from horn2bn.language.program import (
    HIDDEN,
    Atom,
    Body,
    Clause,
    Head,
    Literal,
    Not,
    Program,
    Query,
    Relation,
    Unknown,
)
from horn2bn.language.terms import Term, format_term, list_variables
from horn2bn.network.editor import get_causes
from horn2bn.network.network import Problem
from horn2bn.runtime.errors import InputError, SourceLocation
from horn2bn.tasks.explanation import Failure
from horn2bn.tasks.request import InferenceRequest

_PROBE = f"{HIDDEN}probe"
_MAX_CLAUSE_COUNT, _MAX_DEPTH = 20, 4


def find_failures(program: Program, request: InferenceRequest, problem: Problem) -> list[Failure]:
    """Nothing, unless the problem's one query has no cause."""
    network, node = problem.network, problem.queries[0][0]
    term = problem.terms[node]
    if term is None or network.states[node] or get_causes(network, node):
        return []
    prober = _Prober(program, [atom for atom, _ in (*request.do, *request.had)])
    return list(
        prober.list_failures(Atom(term[0], term[1:], SourceLocation(program.sources[0], 1)), ())
    )


class _Prober:
    """Grounds parts of clauses, with the atoms of interventions free to take any value."""

    def __init__(self, program: Program, opened: Sequence[Atom]) -> None:
        self._program, self._opened = program, opened

    def list_failures(self, atom: Atom, callers: tuple[str, ...]) -> Iterator[Failure]:
        """Follows a failing literal to its own clauses where it is a ground atom."""
        name, is_matched = format_term((atom.name, *atom.arguments)), False
        for clause, head in islice(_list_candidates(self._program, atom), _MAX_CLAUSE_COUNT):
            if self._can_hold(clause, head, atom, ()):
                is_matched = True
                reason, inner = self._diagnose_clause(clause, head, atom)
                inner_name = inner and format_term((inner.name, *inner.arguments))
                if is_cyclic := inner_name in (*callers, name):
                    reason += ", on a cycle that nothing starts"
                yield Failure(name, reason, clause.location.source.name, clause.location.line)
                if inner and not is_cyclic and len(callers) < _MAX_DEPTH:
                    yield from self.list_failures(inner, (*callers, name))
        if not is_matched:
            yield Failure(name, None, None, None)

    def _diagnose_clause(self, clause: Clause, head: Head, atom: Atom) -> tuple[str, Atom | None]:
        """Why the clause does not derive `atom`, and the underivable atom to blame, if any."""
        bindings = dict(zip(head.atom.arguments, atom.arguments, strict=True))
        held, failing = self._find_failing_literal(clause, head, atom)
        if failing is None:
            return self._diagnose_head(clause, head, atom), None
        reason = format_literal(failing, bindings)
        if held and self._can_hold(clause, head, atom, (failing,)):
            return f"{reason}, given {format_body(held, bindings)}", None
        if not isinstance(failing, Atom):
            return reason, None
        arguments = tuple(substitute_variables(term, bindings) for term in failing.arguments)
        return reason, None if list_variables(*arguments) else failing._replace(arguments=arguments)

    def _diagnose_head(self, clause: Clause, head: Head, atom: Atom) -> str:
        """For a clause whose body can hold."""
        if not self._can_hold(clause, head, atom, clause.body, head.probability):
            return "its probability is 0"
        if self._program.relations[atom.predicate].rule == "noisy-and":
            return "noisy-and, as a cause of probability 0 applies too"
        return "its head, which is outside the relation's domains"

    def _find_failing_literal(
        self, clause: Clause, head: Head, atom: Atom
    ) -> tuple[Body, Literal | None]:
        """The literals that can hold together, and the next one, which cannot join them."""
        held: Body = ()
        # A literal that cannot be grounded yet waits for those that bind its variables. So does
        # a negation, which would otherwise range over them.
        waiting = sorted(clause.body, key=lambda literal: isinstance(literal, Not))
        while waiting:
            for literal in waiting:
                verdict = self._can_hold(clause, head, atom, (*held, literal))
                if verdict is not None:
                    break
            if not verdict:
                return held, literal
            held = (*held, literal)
            waiting.remove(literal)
        return held, None

    def _can_hold(
        self, clause: Clause, head: Head, atom: Atom, body: Body, probability: Term | Unknown = 1
    ) -> bool | None:
        """With the head bound to `atom`. None if `body` cannot be grounded."""
        program, probe_head = (
            self._program,
            Head(head.atom._replace(name=_PROBE), None, probability),
        )
        probed = program._replace(
            clauses=(*program.clauses, clause._replace(heads=(probe_head,), body=body)),
            relations={**program.relations, (_PROBE, len(atom.arguments)): Relation()},
        )
        goals = Goals([Query(atom._replace(name=_PROBE))], opened=self._opened)
        try:
            problem = ground_program(probed, goals).problem
        except InputError:
            return None
        return bool(get_causes(problem.network, problem.queries[0][0]))


def _list_candidates(program: Program, atom: Atom) -> Iterator[tuple[Clause, Head]]:
    """The facts and clauses whose heads may match `atom`."""
    for facts in program.facts:
        if facts.predicate == atom.predicate:
            for index, arguments in enumerate(facts.rows):
                if arguments == atom.arguments:
                    head = Head(
                        atom, None, facts.probabilities[index] if facts.probabilities else 1
                    )
                    yield (
                        Clause((head,), (), SourceLocation(facts.source, facts.lines[index])),
                        head,
                    )
    for clause in program.clauses:
        for head in clause.heads:
            if head.atom.predicate == atom.predicate:
                pairs = zip(head.atom.arguments, atom.arguments, strict=True)
                if all(pattern == term or list_variables(pattern) for pattern, term in pairs):
                    yield clause, head
