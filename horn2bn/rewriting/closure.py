"""Respelling a transitive closure so that it grows from its bound end.

`path(a, Z)` written with right or double recursion asks for the paths from every node, which makes
one cycle for each node, or one with two recursive literals. Growing from `a` makes a single linear
cycle. The recursive clauses must be certain, so each atom keeps its truth in every world.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from horn2bn.language.program import (
    HIDDEN,
    Atom,
    Body,
    Builtin,
    Clause,
    Head,
    Or,
    Predicate,
    Program,
)
from horn2bn.language.terms import Term, Variable, list_variables
from horn2bn.language.vocabulary import iterate_body_atoms

_X, _Y, _Z = map(Variable, "XYZ")
_MANY = 1 << 60


class _Link(NamedTuple):
    """A conjunction that leads from one variable to another."""

    start: Term
    end: Term
    body: Body

    def get_canonical_form(self) -> object:
        """Equal for links that differ only in their variables' names."""
        if not all(isinstance(literal, Atom) for literal in self.body):
            return self
        atoms = list(iterate_body_atoms(self.body))
        names = list_variables(self.start, self.end, *(term for a in atoms for term in a.arguments))
        numbers: dict[Term, Term] = {name: Variable(str(n)) for n, name in enumerate(names)}
        terms = [(a.name, *a.arguments) for a in atoms] + [("", self.start, self.end)]
        return tuple(tuple(numbers.get(part, part) for part in term) for term in terms)


def respell_closures(program: Program, goals: Sequence[Atom], opened: Sequence[Atom]) -> Program:
    """The program itself if there is nothing to gain."""
    recursive = {
        head.atom.predicate
        for clause in program.clauses
        for head in clause.heads
        if len(head.atom.arguments) == 2
        and list_variables(*head.atom.arguments)
        and any(atom.predicate == head.atom.predicate for atom in iterate_body_atoms(clause.body))
    }
    for predicate in sorted(recursive - {atom.predicate for atom in opened}):
        relation = program.relations[predicate]
        if relation.rule == "noisy-or" and len(set(relation.domains or ())) < 2:
            program = _Closure(program, predicate, goals).rewrite_closure() or program
    return program


def _split_disjunction(clause: Clause) -> list[Clause]:
    """A certain clause whose whole body is a disjunction says the same as one for each branch."""
    match clause:
        case Clause((Head(_, _, 1),), (Or(branches),)):
            return [clause._replace(body=branch) for branch in branches]
    return [clause]


def _find_endpoint_inequalities(clause: Clause) -> list[Builtin]:
    ends = set(clause.heads[0].atom.arguments)
    tests = (literal for literal in clause.body if isinstance(literal, Builtin))
    return [test for test in tests if test.name == "!=" and set(test.arguments) == ends]


class _Closure:
    def __init__(self, program: Program, predicate: Predicate, goals: Sequence[Atom]) -> None:
        self._program, self._predicate = program, predicate
        self._others: list[Clause] = []
        self._bases: list[Clause] = []
        self._recursive: list[Clause] = []
        for clause in program.clauses:
            if all(head.atom.predicate != predicate for head in clause.heads):
                self._others.append(clause)
                continue
            for branch in _split_disjunction(clause):
                (self._recursive if self._list_calls(branch.body) else self._bases).append(branch)
        self._location = self._recursive[0].location
        uses = self._list_calls(tuple(goals)) + [
            a for c in self._others for a in self._list_calls(c.body)
        ]
        starts, ends = (
            _MANY if list_variables(*terms) else len(set(terms))
            for terms in ([atom.arguments[side] for atom in uses] for side in (0, 1))
        )
        # The side that takes fewer values, if there is one.
        self._bound = None if starts == ends else int(ends < starts)

    def _list_calls(self, body: Body) -> list[Atom]:
        return [atom for atom in iterate_body_atoms(body) if atom.predicate == self._predicate]

    def rewrite_closure(self) -> Program | None:
        kinds: dict[object, list[_Link]] = {}
        for clause in self._recursive:
            kind, link = self._classify_clause(clause)
            kinds.setdefault(kind, []).append(link)
        symmetric = kinds.pop("symmetric", None) is not None
        guarded = sum(bool(_find_endpoint_inequalities(clause)) for clause in self._recursive)
        if None in kinds or not kinds or 0 < guarded < len(self._recursive) - symmetric:
            return None
        if len(kinds) > 1:  # Together they are as the double form, if they add only base steps.
            bases = self._list_base_forms()
            if any(
                {link.get_canonical_form() for link in kinds[side]} != bases
                for side in {0, 1} & set(kinds)
            ):
                return None
            kinds = {"double": []}
        ((kind, links),) = kinds.items()
        name, step = self._predicate[0], f"{HIDDEN}step {self._predicate[0]}"
        if kind == "double":
            if symmetric:  # Not through itself, which would put every step on a cycle.
                both = f"{HIDDEN}both {name}"
                extra = [
                    self._create_rule(both, _X, _Y, (step, *ends)) for ends in ((_X, _Y), (_Y, _X))
                ]
                return self._replace_clauses(step, [*extra, *self._closed(name, both)])
            return self._replace_clauses(step, list(self._closed(name, step)))

        forms = {link.get_canonical_form() for link in links}
        is_plain = forms == self._list_base_forms()
        if symmetric and not (
            is_plain
            and forms
            == {_Link(end, start, body).get_canonical_form() for start, end, body in links}
        ):
            return None
        if not is_plain and (guarded or any(map(self._find_guards, self._recursive))):
            return None
        if not symmetric and self._bound in (None, kind):
            return None
        if is_plain:
            return self._replace_clauses(step, list(self._closed(name, step)))
        link_name, walk = f"{HIDDEN}link {name}", f"{HIDDEN}walk {name}"
        clauses = [self._create_rule(link_name, a, b)._replace(body=body) for a, b, body in links]
        first, second = (walk, step) if kind == 1 else (step, walk)
        clauses.append(self._create_rule(name, _X, _Y, (step, _X, _Y)))
        clauses.append(self._create_rule(name, _X, _Z, (first, _X, _Y), (second, _Y, _Z)))
        return self._replace_clauses(step, [*clauses, *self._grown(walk, link_name)])

    def _find_guards(self, clause: Clause) -> list[Builtin]:
        """Tests that the middle of a path differs from one of its ends.

        What they rule out is a path through the head itself, or one that is a single link. So
        they change nothing, provided that each link is a path.
        """
        ends = set(clause.heads[0].atom.arguments)
        middles = {term for call in self._list_calls(clause.body) for term in call.arguments} - ends
        return [
            literal
            for literal in clause.body
            if isinstance(literal, Builtin)
            and literal.name == "!="
            and ends.intersection(literal.arguments)
            and middles.intersection(literal.arguments)
        ]

    def _classify_clause(self, clause: Clause) -> tuple[object, _Link]:
        """`double`, `symmetric`, the side (0 or 1) that a linear clause keeps, or None."""
        guards = self._find_guards(clause) + _find_endpoint_inequalities(clause)
        clause = clause._replace(body=tuple(goal for goal in clause.body if goal not in guards))
        head, calls = clause.heads[0], self._list_calls(clause.body)
        x, z = head.atom.arguments if head.atom.predicate == self._predicate else (0, 0)
        rest = tuple(literal for literal in clause.body if literal not in calls)
        ends = {call.arguments for call in calls}
        terms = {x, z, *(term for call in calls for term in call.arguments)}
        nothing = _Link(x, z, ())
        if (
            len(clause.heads) > 1
            or head.probability != 1
            or x == z
            or len(rest) + len(calls) != len(clause.body)
            or not all(type(term) is Variable for term in terms)
        ):
            return None, nothing
        if ends == {(z, x)} and not rest and not guards:
            return "symmetric", nothing
        if len(terms) != 3 or not all(isinstance(literal, Atom) for literal in rest):
            return None, nothing
        (y,) = terms - {x, z}
        used = list_variables(
            *(term for atom in iterate_body_atoms(rest) for term in atom.arguments)
        )
        if ends == {(x, y), (y, z)} and not rest:
            return "double", nothing
        if ends == {(x, y)} and x not in used and {y, z} <= set(used):
            return 0, _Link(y, z, rest)
        if ends == {(y, z)} and z not in used and {x, y} <= set(used):
            return 1, _Link(x, y, rest)
        return None, nothing

    def _list_base_forms(self) -> set[object] | None:
        if any(facts.predicate == self._predicate for facts in self._program.facts) or any(
            len(clause.heads) > 1 or clause.heads[0].probability != 1 for clause in self._bases
        ):
            return None
        arguments = [clause.heads[0].atom.arguments for clause in self._bases]
        return {
            _Link(a, b, c.body).get_canonical_form()
            for (a, b), c in zip(arguments, self._bases, strict=True)
        }

    def _closed(self, name: str, step: str) -> Iterator[Clause]:
        """Where the recursion demands different ends, only one step may return to its start."""
        if not any(map(_find_endpoint_inequalities, self._recursive)):
            yield from self._grown(name, step)
            return
        walk = f"{HIDDEN}walk {name}"
        yield from self._grown(walk, step)
        yield self._create_rule(name, _X, _X, (step, _X, _X))
        rule = self._create_rule(name, _X, _Y, (walk, _X, _Y))
        yield rule._replace(body=(*rule.body, Builtin("!=", (_X, _Y), self._location)))

    def _grown(self, name: str, step: str) -> Iterator[Clause]:
        """One or more steps, with the recursion on the side that is not bound."""
        yield self._create_rule(name, _X, _Y, (step, _X, _Y))
        if self._bound == 1:
            yield self._create_rule(name, _X, _Z, (name, _Y, _Z), (step, _X, _Y))
        else:
            yield self._create_rule(name, _X, _Z, (name, _X, _Y), (step, _Y, _Z))

    def _create_rule(
        self, name: str, start: Term, end: Term, *body: tuple[str, Term, Term]
    ) -> Clause:
        atoms = tuple(Atom(called, (a, b), self._location) for called, a, b in body)
        return Clause(
            (Head(Atom(name, (start, end), self._location), None, 1),), atoms, self._location
        )

    def _replace_clauses(self, step: str, clauses: list[Clause]) -> Program:
        """What derived the predicate without recursion now derives `step`."""
        program, predicate = self._program, self._predicate

        def renamed(head: Head) -> Head:
            is_own = head.atom.predicate == predicate
            return head._replace(atom=head.atom._replace(name=step)) if is_own else head

        bases = [c._replace(heads=tuple(map(renamed, c.heads))) for c in self._bases]
        new = [(step, 2), *(clause.heads[0].atom.predicate for clause in clauses)]
        return program._replace(
            clauses=(*self._others, *bases, *clauses),
            facts=tuple(
                facts._replace(predicate=(step, 2)) if facts.predicate == predicate else facts
                for facts in program.facts
            ),
            relations={**program.relations, **dict.fromkeys(new, program.relations[predicate])},
        )
