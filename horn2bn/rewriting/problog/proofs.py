"""Giving `findall` one item for each proof, in the order in which Prolog finds them.

The grounder finds each answer once, in any order. So the goals under `findall` call *traced*
copies of their predicates, whose last argument lists the clauses and branches that a proof took.
The standard order of those lists is Prolog's order of proofs.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count

from horn2bn.language.program import (
    HIDDEN,
    Atom,
    Body,
    Builtin,
    Clause,
    Facts,
    FindAll,
    Literal,
    Or,
    Predicate,
    Program,
    Relation,
)
from horn2bn.language.rewriting import map_leaves
from horn2bn.language.terms import NIL, Term, Variable, list_term
from horn2bn.language.vocabulary import iterate_leaves
from horn2bn.runtime.errors import InputError, SourceLocation

_TRACED = f"{HIDDEN}traced "
_GENERATORS = {"between": 2, "arg": 0}  # the argument that tells their solutions apart


def trace_proofs(program: Program, opened: Sequence[Atom]) -> Program:
    if not any(isinstance(x, FindAll) for c in program.clauses for x in iterate_leaves(c.body)):
        return program
    return _Tracer(program).build_traced_program(opened)


class _Tracer:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._serial = count()
        self._wanted: dict[Predicate, SourceLocation] = {}  # with a findall that needs each
        self._pending: list[Predicate] = []
        self._files = {source: file for file, source in enumerate(program.sources)}

    def build_traced_program(self, opened: Sequence[Atom]) -> Program:
        program = self._program
        clauses = [c._replace(body=map_leaves(c.body, self._ordered)) for c in program.clauses]
        defining: dict[Predicate, list[Clause]] = defaultdict(list)
        for clause in clauses:
            for head in clause.heads:
                defining[head.atom.predicate].append(clause)
        facts, relations = list(program.facts), dict(program.relations)
        for predicate in self._pending:
            clauses += [self._trace_clause(clause, predicate) for clause in defining[predicate]]
            facts += self._trace_facts(predicate)
            relations[_TRACED + predicate[0], predicate[1] + 1] = Relation()
        for atom in opened:
            if atom.predicate in self._wanted:
                raise InputError(
                    f"this collects the solutions of {atom.name}, which must therefore be certain; "
                    "change the program instead of intervening on it",
                    self._wanted[atom.predicate],
                )
        return program._replace(clauses=tuple(clauses), facts=tuple(facts), relations=relations)

    def _ordered(self, literal: Literal) -> Literal:
        if not isinstance(literal, FindAll):
            return literal
        body, proof = self._trace_body(literal.body, 0, literal.location)
        return literal._replace(body=body, proof=proof)

    def _position(self, location: SourceLocation) -> int:
        """A number that orders the clauses of one predicate. A fact in bulk has column 0."""
        return (self._files.get(location.source, 0) << 32 | location.line) << 32 | location.column

    def _trace_clause(self, clause: Clause, predicate: Predicate) -> Clause:
        head, asker = clause.heads[0], self._wanted[predicate]
        if len(clause.heads) > 1 or head.probability != 1:
            raise _create_uncertainty_error(clause.location, asker)
        body, proof = self._trace_body(clause.body, self._position(clause.location), asker)
        return clause._replace(
            heads=(head._replace(atom=_add_proof_argument(head.atom, proof)),), body=body
        )

    def _trace_facts(self, predicate: Predicate) -> Iterator[Facts]:
        for facts in self._program.facts:
            if facts.predicate != predicate:
                continue
            if facts.probabilities is not None:
                raise _create_uncertainty_error(
                    SourceLocation(facts.source, facts.lines[0]), self._wanted[predicate]
                )
            rows = [
                (*row, list_term([self._position(SourceLocation(facts.source, line, 0))], index))
                for index, (row, line) in enumerate(zip(facts.rows, facts.lines, strict=True))
            ]
            yield facts._replace(predicate=(_TRACED + predicate[0], predicate[1] + 1), rows=rows)

    def _trace_body(self, body: Body, choice: int, asker: SourceLocation) -> tuple[Body, Term]:
        literals: list[Literal] = []
        steps: list[Term] = [choice]
        for literal in body:
            proof = Variable(f"_proof#{next(self._serial)}")
            if isinstance(literal, Atom) and literal.predicate in self._program.relations:
                if literal.predicate not in self._wanted:
                    self._wanted[literal.predicate] = asker
                    self._pending.append(literal.predicate)
                literal = _add_proof_argument(literal, proof)
                steps.append(proof)
            elif isinstance(literal, Or):
                traced = [self._trace_body(b, n, asker) for n, b in enumerate(literal.branches)]
                branches = [(*b, Builtin("=", (proof, p), literal.location)) for b, p in traced]
                literal = literal._replace(branches=tuple(branches))
                steps.append(proof)
            elif isinstance(literal, Builtin) and literal.name in _GENERATORS:
                steps.append(literal.arguments[_GENERATORS[literal.name]])
            literals.append(literal)
        # The last step is the list's tail, so that a walk down a long list has a shallow proof.
        tail = steps.pop() if len(steps) > 1 else NIL
        return tuple(literals), list_term(steps, tail)


def _add_proof_argument(atom: Atom, proof: Term) -> Atom:
    return Atom(_TRACED + atom.name, (*atom.arguments, proof), atom.location)


def _create_uncertainty_error(clause: SourceLocation, asker: SourceLocation) -> InputError:
    return InputError(
        "findall over a probabilistic goal is not supported: this one depends on "
        f"{clause.source.name}:{clause.line}",
        asker,
    )
