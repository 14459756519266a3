"""Queries and observations, as ProbLog writes them."""

from collections.abc import Container

from horn2bn.language.problog.clauses import Translator
from horn2bn.language.problog.syntax import Reader
from horn2bn.language.program import NEGATED, Atom, Observation
from horn2bn.language.rewriting import substitute_terms
from horn2bn.language.syntax import limit_recursion
from horn2bn.language.terms import Term, format_term, list_variables
from horn2bn.runtime.errors import InputError, Source, SourceLocation

_TRUTHS: dict[Term, bool | None] = {"true": True, "false": False, "none": None}


def read_atom(source: Source, constants: Container[str]) -> Atom:
    """An atom, perhaps negated, from a caller, who need not quote the capitalised `constants`."""
    reader = Reader(source)
    with limit_recursion():
        phrase = reader.parse_statement(needs_stop=False)
        if phrase is None or reader.parse_statement(needs_stop=False):
            raise InputError(
                "expected one atom, such as `alarm(holmes)`", SourceLocation(source, 1)
            )
        atom = Translator(()).translate_signed_atom(phrase)
    known = {v: v.name for v in list_variables(*atom.arguments) if v.name in constants}
    return atom._replace(arguments=substitute_terms(atom.arguments, known))


def translate_atom(term: Term, location: SourceLocation) -> Atom:
    """The atom, perhaps negated, in an argument of `query` or `evidence`."""
    negated = False
    while type(term) is tuple and len(term) == 2 and term[0] == NEGATED:
        term, negated = term[1], not negated
    name, *arguments = term if type(term) is tuple else (term,)
    if name == ":":
        raise InputError("a module or scope (:) is not supported", location)
    if not isinstance(name, str):
        raise InputError(
            f"expected an atom to ask about or observe, not {format_term(term)}", location
        )
    return Atom(NEGATED * negated + name, tuple(arguments), location)


def translate_observations(atom: Atom, truth: Term) -> list[Observation]:
    """One observation, or none for the truth value `none`."""
    if type(truth) is not str or truth not in _TRUTHS:
        raise InputError(f"evidence is true or false, not {format_term(truth)}", atom.location)
    holds = _TRUTHS[truth]
    if holds is None:
        return []
    name = atom.name.removeprefix(NEGATED)
    return [Observation(atom._replace(name=name), None, holds == (name == atom.name))]
