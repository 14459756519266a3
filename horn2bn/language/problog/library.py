"""The list library, which is written as rules in `lists.pl`."""

from collections.abc import Collection, Iterator
from functools import cache
from pathlib import Path

from horn2bn.language.problog.clauses import Translator
from horn2bn.language.problog.scanning import Scan
from horn2bn.language.program import HIDDEN, Atom, Clause, Predicate
from horn2bn.language.rewriting import create_definition, map_atoms
from horn2bn.runtime.errors import Source

LIBRARY = "library(lists)"  # the name of its source


def list_library_clauses(wanted: Collection[Predicate]) -> Iterator[Clause]:
    """Definitions for those of the predicates that the library has.

    Its rules call each other by hidden names, which a program cannot redefine.
    """
    heads = {clause.heads[0].atom.predicate: clause.location for clause in _load_library()}
    offered = [p for p in heads if p in wanted and not p[0].endswith("_")]
    for name, arity in offered:
        yield create_definition((name, arity), _hide_name(name), None, heads[name, arity])
    for clause in _load_library() if offered else ():
        yield map_atoms(clause, _hide_atom, _hide_atom)


def _hide_name(name: str) -> str:
    return f"{HIDDEN}lists {name}"


def _hide_atom(atom: Atom) -> Atom:
    return atom._replace(name=_hide_name(atom.name))


@cache
def _load_library() -> tuple[Clause, ...]:
    text = Path(__file__).with_name("lists.pl").read_text(encoding="utf-8")
    return tuple(map(Translator(()).translate_clause, Scan(Source(LIBRARY, text)).phrases))
