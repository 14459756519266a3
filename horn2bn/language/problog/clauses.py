"""Turns the phrase of a ProbLog clause into its form in the Program."""

from collections.abc import Container

from horn2bn.language.functions import AS_PROLOG, OPERATIONS, PROLOG_CONSTANTS, SETTLED
from horn2bn.language.probabilities import check_probabilities
from horn2bn.language.problog.syntax import Phrase, convert_to_term
from horn2bn.language.program import (
    NEGATED,
    Atom,
    Body,
    Builtin,
    Clause,
    FindAll,
    Head,
    Not,
    Or,
    Unknown,
)
from horn2bn.language.terms import CONS, NIL, Term, Variable, list_term, list_variables
from horn2bn.runtime.errors import InputError, SourceLocation

_COMPARISONS = {"<": "<", ">": ">", "=<": "<=", ">=": ">=", "=:=": "=:=", "=\\=": "=\\="}
_OUTPUT = ("write", "writeln", "writenl", "debugprint", "nl")
_BUILTINS = {
    (name, arity)
    for arity, names in {
        1: "var nonvar ground atom atomic number integer float compound callable is_list",
        2: r"= \= == \== @< @=< @> @>= =.. length sort msort succ atom_number",
        3: "between plus functor arg compare",
    }.items()
    for name in names.split()
}
_REFUSED: dict[Term, str] = {
    "!": "the cut (!)",
    "->": "if-then-else (->)",
    "*->": "if-then-else (*->)",
    ":": "a module or scope (:)",
    "::": "a probability (::) inside a body",
    ":-": "a clause (:-) inside a clause",
    "<-": "a clause (<-) inside a clause",
    CONS: "a list as a goal, which consults files,",
}
_REFUSED_UNLESS_DEFINED = frozenset(
    [
        "assert",
        "asserta",
        "assertz",
        "retract",
        "retractall",
        "consult",
        "use_module",
        "module",
        "load_external",
        "subquery",
        "clause",
        "once",
        "cut",
        "try_call",
        "call_nc",
        "possible",
        "sample_uniform1",
        "error",
        "cmd_args",
        "nocache",
        "numbervars",
        "varnumbers",
        "subsumes_term",
        "subsumes_chk",
        "create_scope",
        "find_scope",
        "call_in_scope",
        "subquery_in_scope",
        "rational",
        "simple",
        "primitive",
        "dbreference",
        "unknown",
        "=@=",
        "\\=@=",
    ]
)


def create_unsupported_error(what: str, location: SourceLocation) -> InputError:
    return InputError(f"{what} is not supported", location)


def list_heads(phrase: Phrase) -> list[tuple[Phrase | None, Phrase]]:
    """Each head of a clause, after its probability if it has one."""
    if phrase.shape in ((":-", 2), ("<-", 2)):
        phrase = phrase.parts[0]
    return [
        (head.parts[0], head.parts[1]) if head.shape == ("::", 2) else (None, head)
        for head in (phrase.parts or (phrase,) if phrase.head == ";" else (phrase,))
    ]


def _list_solution_variables(body: Body) -> list[Variable]:
    """The variables that every solution of `body` binds."""
    names: list[Variable] = []
    for literal in body:
        if isinstance(literal, Or):
            first, *others = map(_list_solution_variables, literal.branches)
            names += [name for name in first if all(name in other for other in others)]
        elif isinstance(literal, FindAll):
            names += list_variables(literal.result)
        elif isinstance(literal, Atom | Builtin):
            names += list_variables(*literal.arguments)
    return list(dict.fromkeys(names))


class Translator:
    """`defined` holds the program's own predicates, which win over built-in ones."""

    def __init__(self, defined: Container[tuple[Term, int]]) -> None:
        self.unknowns: list[Unknown] = []
        self._defined = defined
        self._lists: dict[tuple[Term, ...], Term] = {}

    def translate_clause(self, phrase: Phrase) -> Clause:
        """A negated head is on a predicate whose name begins with `NEGATED`."""
        written = list_heads(phrase)
        heads = []
        has_alternatives = len(written) > 1
        for label, head in written:
            if label is None and has_alternatives:
                raise InputError("each of several heads needs a probability", head.location)
            probability = (
                1 if label is None else self._translate_probability(label, has_alternatives)
            )
            heads.append(Head(self.translate_signed_atom(head), None, probability))
        check_probabilities(
            [head.probability for head in heads],
            [(p or head).location for p, head in written],
            allows_rounding=True,
        )
        body = (
            self._translate_body(phrase.parts[1]) if phrase.shape in ((":-", 2), ("<-", 2)) else ()
        )
        return Clause(tuple(heads), body, phrase.location, ordered=True)

    def translate_signed_atom(self, phrase: Phrase) -> Atom:
        if phrase.shape != (NEGATED, 1):
            return self._translate_atom(phrase)
        atom = self._translate_atom(phrase.parts[0])
        return atom._replace(name=NEGATED + atom.name)

    def _translate_atom(self, phrase: Phrase) -> Atom:
        name, parts, location, _ = phrase
        if name in _REFUSED:
            raise create_unsupported_error(_REFUSED[name], location)
        if isinstance(name, Variable):
            raise create_unsupported_error(
                f"calling a goal that is held in a variable ({name})", location
            )
        if not isinstance(name, str) or name in ("", ",", ";", NIL) or name.startswith(NEGATED):
            raise InputError("expected one atom, such as `rain` or `alarm(X)`", location)
        return Atom(name, self._translate_terms(parts), location)

    def _translate_terms(self, phrases: tuple[Phrase, ...]) -> tuple[Term, ...]:
        return tuple([convert_to_term(phrase, self._lists) for phrase in phrases])

    def _translate_body(self, phrase: Phrase) -> Body:
        name, parts, location, _ = phrase
        if name == "," and parts:
            return tuple([literal for part in parts for literal in self._translate_body(part)])
        if name == ";" and parts:
            return (Or(tuple([self._translate_body(part) for part in parts]), location),)
        if phrase.shape == (NEGATED, 1):
            return (Not(self._translate_body(parts[0]), location),)
        if phrase.shape == ("true", 0):
            return ()
        if phrase.shape in (("fail", 0), ("false", 0)):
            return (Builtin("fail", (), location),)
        if (
            phrase.shape not in self._defined
            and (body := self._translate_builtin(phrase)) is not None
        ):
            return body
        return (self._translate_atom(phrase),)

    def _translate_builtin(self, phrase: Phrase) -> Body | None:
        name, parts, location, _ = phrase
        if not isinstance(name, str):
            return None
        if phrase.shape in _BUILTINS:
            return (Builtin(name, self._translate_terms(parts), location),)
        if name in _COMPARISONS and len(parts) == 2:
            return (
                Builtin(
                    _COMPARISONS[name], tuple(map(self._translate_expression, parts)), location
                ),
            )
        if phrase.shape == ("is", 2):
            result = convert_to_term(parts[0], self._lists)
            return (
                Builtin("is", (result, (SETTLED, self._translate_expression(parts[1]))), location),
            )
        if name == "call" and parts:
            return self._translate_body(parts[0]._replace(parts=parts[0].parts + parts[1:]))
        if phrase.shape == ("forall", 2):
            return (
                Not(
                    (
                        *self._translate_body(parts[0]),
                        Not(self._translate_body(parts[1]), location),
                    ),
                    location,
                ),
            )
        if name in ("findall", "all", "all_or_none") and len(parts) == 3:
            template, result = self._translate_terms(parts[::2])
            body = self._translate_body(parts[1])
            if name != "findall":
                template = "-", template, list_term(_list_solution_variables(body))
            found = FindAll(template, body, result, name != "findall", location)
            return (found, Builtin("\\==", (result, NIL), location)) if name == "all" else (found,)
        if name in _OUTPUT:
            return ()
        if name in _REFUSED_UNLESS_DEFINED:
            raise create_unsupported_error(f"{name}/{len(parts)}", location)
        return None

    def _translate_expression(self, phrase: Phrase, exact: bool = False) -> Term:
        """An `exact` one divides as rationals do, for a probability."""
        name, parts, location, _ = phrase
        if not parts and (name in PROLOG_CONSTANTS or not isinstance(name, str)):
            return PROLOG_CONSTANTS.get(name, name)
        operation = f"{AS_PROLOG}{name}"
        if (operation, len(parts)) not in OPERATIONS:
            raise create_unsupported_error(f"{name}/{len(parts)} in arithmetic", location)
        if exact and name in ("+", "-", "*", "/") and (name, len(parts)) in OPERATIONS:
            operation = str(name)
        return operation, *[self._translate_expression(part, exact) for part in parts]

    def _translate_probability(self, phrase: Phrase, is_shared: bool) -> Term | Unknown:
        if phrase.head != "t" or not phrase.parts:
            expression = self._translate_expression(phrase, exact=True)
            # Alternatives that `is` has rounded may miss 1 in their sum.
            return (SETTLED, expression) if is_shared and list_variables(expression) else expression
        if len(phrase.parts) > 1:
            raise create_unsupported_error(
                "a learned probability for each instance, t(_,X),", phrase.location
            )
        start = phrase.parts[0].head
        if not isinstance(start, Variable | int | float):
            raise InputError("write t(_), or a starting value as in t(0.5)", phrase.location)
        if not isinstance(start, Variable):
            check_probabilities([start], [phrase.location])
        value = None if isinstance(start, Variable) else float(start)
        self.unknowns.append(Unknown(len(self.unknowns), value, phrase.location, phrase.length))
        return self.unknowns[-1]
