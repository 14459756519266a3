"""Reading one clause from left to right, to learn what is bound when each goal is reached.

That settles the goals whose meaning depends on it: negation, `findall`, `==`, `\\=`, `var` and the
like. Each becomes a literal that means the same wherever it stands, or is refused.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import count

from horn2bn.language.builtins import BUILTIN_INPUTS, select_inputs
from horn2bn.language.program import Atom, Body, Builtin, FindAll, Literal, Not, Or, ValueTest
from horn2bn.language.rewriting import list_body_variables, map_leaves, substitute_terms
from horn2bn.language.terms import Term, Variable, iterate_subterms, list_variables
from horn2bn.runtime.errors import InputError, SourceLocation

# A pattern has a letter for each argument. FREE is a variable that shares with no other.
type Pattern = str
GROUND, FREE, UNSURE = "g", "f", "?"

_TYPE_TESTS = ("atom", "atomic", "number", "integer", "float", "compound", "callable")
_NEED_GROUND = ("is_list", "@<", "@=<", "@>", "@>=", "compare", "sort", "msort")


class Bindings:
    """What is known of a clause's variables at one point. One that is not listed is free."""

    def __init__(self) -> None:
        self.states: dict[Variable, str] = {}
        self.equations: list[tuple[Term, ...]] = []  # whose sides were not yet ground

    def copy(self) -> Bindings:
        other = Bindings()
        other.states, other.equations = self.states.copy(), self.equations.copy()
        return other

    def loose(self, *terms: Term) -> list[Variable]:
        return [v for v in list_variables(*terms) if self.states.get(v) != GROUND]

    def is_free(self, term: Term) -> bool:
        return type(term) is Variable and term not in self.states

    def pattern(self, terms: Sequence[Term]) -> Pattern:
        uses: list[Term] = [term for term in iterate_subterms(*terms) if type(term) is Variable]
        return "".join(
            FREE
            if self.is_free(term) and uses.count(term) == 1
            else UNSURE
            if self.loose(term)
            else GROUND
            for term in terms
        )

    def learn(self, terms: Iterable[Term], pattern: Pattern) -> None:
        """The terms have been unified with others, and are ground where the pattern says so."""
        for term, state in zip(terms, pattern, strict=True):
            self.states.update(
                dict.fromkeys(self.loose(term), GROUND if state == GROUND else UNSURE)
            )
        while solved := [e for e in self.equations if not all(map(self.loose, e))]:
            self.equations = [e for e in self.equations if all(map(self.loose, e))]
            self.states.update(dict.fromkeys(list_variables(*sum(solved, ())), GROUND))


class Reading:
    """One clause under one pattern of call.

    `call` is told each atom, its pattern, and whether the caller left some of it open. It gives
    the atom to use and the pattern of its answers.
    """

    def __init__(
        self,
        head: Atom,
        pattern: Pattern,
        call: Callable[[Atom, Pattern, bool], tuple[Atom, Pattern]],
    ) -> None:
        self.is_sensitive = False  # whether it would mean something else if called ground
        self.negated_free: list[tuple[Variable, SourceLocation]] = []
        # Variables that one branch binds along with all the others, and another leaves free.
        self.uneven: list[tuple[Variable, SourceLocation]] = []
        self.bindings = Bindings()
        self._call = call
        self._serial = count()
        given = [pair for pair in zip(head.arguments, pattern, strict=True) if pair[1] != FREE]
        self.bindings.learn([term for term, _ in given], "".join(state for _, state in given))
        self._open = set(self.bindings.loose(*head.arguments))

    def body(self, body: Body, bindings: Bindings) -> Body | None:
        """None if it cannot succeed. The bindings become those after it."""
        literals: list[Literal] = []
        for literal in body:
            read = self._read_literal(literal, bindings)
            if read is None:
                return None
            literals += read
        return tuple(literals)

    def _read_literal(self, literal: Literal, bindings: Bindings) -> Body | None:
        assert not isinstance(literal, ValueTest)
        if isinstance(literal, Atom):
            is_open = not self._open.isdisjoint(bindings.loose(*literal.arguments))
            atom, answers = self._call(literal, bindings.pattern(literal.arguments), is_open)
            bindings.learn(literal.arguments, answers)
            return (atom,)
        if isinstance(literal, Or):
            return self._read_disjunction(literal, bindings)
        if isinstance(literal, Builtin):
            return self._read_builtin(literal, bindings)
        if isinstance(literal, FindAll):
            return self._read_findall(literal, bindings)
        free = self._free(
            list_body_variables(literal.body), "a negation", literal.location, bindings
        )
        self.negated_free += [(variable, literal.location) for variable in free]
        return self._read_negation(literal, free, bindings)

    def _free(
        self, terms: Sequence[Term], what: str, location: SourceLocation, bindings: Bindings
    ) -> list[Variable]:
        """The free variables of a goal that looks at what is bound. The rest must be ground."""
        loose = bindings.loose(*terms)
        for variable in loose:
            if not bindings.is_free(variable):
                raise _create_unbound_error(what, variable, location)
        self.is_sensitive |= not self._open.isdisjoint(loose)
        return loose

    def _local(self, free: Sequence[Variable]) -> dict[Variable, Term]:
        return {variable: Variable(f"_{variable}#{next(self._serial)}") for variable in free}

    def _read_negation(
        self, literal: Not, free: Sequence[Variable], bindings: Bindings
    ) -> Body | None:
        body = self.body(literal.body, bindings.copy())
        if not body:
            return () if body is None else None
        return (literal._replace(body=_rename_variables(body, self._local(free))),)

    def _read_findall(self, literal: FindAll, bindings: Bindings) -> Body:
        terms = [literal.template, *list_body_variables(literal.body)]
        local = self._local(self._free(terms, "findall", literal.location, bindings))
        body = self.body(literal.body, bindings.copy())
        bindings.learn([literal.result], GROUND)
        if body is None:
            return (Builtin("=", (literal.result, "[]"), literal.location),)
        template, proof = substitute_terms((literal.template, literal.proof), local)
        return (
            literal._replace(template=template, proof=proof, body=_rename_variables(body, local)),
        )

    def _read_disjunction(self, literal: Or, bindings: Bindings) -> Body | None:
        branches, afters = [], []
        for branch in literal.branches:
            after = bindings.copy()
            if (body := self.body(branch, after)) is not None:
                branches.append(body)
                afters.append(after.states)
        touched = dict.fromkeys(variable for states in afters for variable in states)
        if any(len(states) == len(touched) for states in afters):
            self.uneven += [
                (v, literal.location) for v in touched if any(v not in s for s in afters)
            ]
        for variable in touched:
            always = all(states.get(variable) == GROUND for states in afters)
            bindings.learn([variable], GROUND if always else UNSURE)
        return (literal._replace(branches=tuple(branches)),) if branches else None

    def _read_builtin(self, literal: Builtin, bindings: Bindings) -> Body | None:
        name, terms, location = literal
        if name == "fail":
            return None
        if name in ("==", "\\==", "\\="):
            return self._read_comparison(literal, bindings)
        if name in ("var", "nonvar") and type(terms[0]) is not Variable:
            return () if name == "nonvar" else None
        if name in ("var", "nonvar", "ground"):
            return (
                () if bool(self._free(terms, name, location, bindings)) == (name == "var") else None
            )
        if name in _TYPE_TESTS and bindings.is_free(terms[0]):
            self._free(terms, name, location, bindings)
            return None
        if name == "=":
            bindings.equations.append(terms)
        known = [position for position, term in enumerate(terms) if not bindings.loose(term)]
        if name in BUILTIN_INPUTS:
            solvable = select_inputs(name, known) is not None
        else:
            solvable = {"is": {1}, "between": {0, 1}}.get(name, {0, 1}) <= set(known)
        if not solvable and name in (*_TYPE_TESTS, *_NEED_GROUND):
            raise _create_unbound_error(name, bindings.loose(*terms)[0], location)
        bindings.learn(terms, (GROUND if solvable else UNSURE) * len(terms))
        return (literal,)

    def _read_comparison(self, literal: Builtin, bindings: Bindings) -> Body | None:
        name, terms, location = literal
        free = self._free(terms, name, location, bindings)
        if not free:
            return (Builtin("=" if name == "==" else "!=", terms, location),)
        if name != "\\=":
            return () if (terms[0] == terms[1]) == (name == "==") else None
        if any(map(bindings.is_free, terms)):
            return None
        return self._read_negation(Not((Builtin("=", terms, location),), location), free, bindings)


def _rename_variables(body: Body, names: dict[Variable, Term]) -> Body:
    def rename(literal: Literal) -> Literal:
        if isinstance(literal, FindAll):
            template, proof, result = substitute_terms(literal.arguments, names)
            return literal._replace(template=template, proof=proof, result=result)
        assert isinstance(literal, Atom | Builtin)
        return literal._replace(arguments=substitute_terms(literal.arguments, names))

    return map_leaves(body, rename) if names else body


def _create_unbound_error(what: str, variable: Variable, location: SourceLocation) -> InputError:
    return InputError(
        f"{what} on a term that may be only partly bound ({variable.written}) is not supported; "
        "bind it in a goal further left",
        location,
    )
