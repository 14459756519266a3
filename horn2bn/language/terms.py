"""Terms, and how they are spelt.

Ground terms are plain Python values, so that they hash and compare at native speed: a name is a
`str`, a number an `int` or `float`, and a compound term a tuple of its functor and arguments.
A list is a chain of `CONS` cells that ends in `NIL`.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

CONS = "[|]"
NIL = "[]"


class Variable:
    """A variable of one statement. Each `_` has a name of its own that begins with `_`."""

    __slots__ = ("name",)

    def __init__(self, name: str) -> None:
        self.name = name

    def __eq__(self, other: object) -> bool:
        return type(other) is Variable and other.name == self.name

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return self.name

    @property
    def written(self) -> str:
        """Its name in a message: `_` for one that the program does not name."""
        return "_" if "#" in self.name else self.name


class WholeFloat(float):
    """A float such as 1.0, which as a term differs from the integer that Python equates it with."""

    __slots__ = ()
    __hash__ = float.__hash__

    def __eq__(self, other: object) -> bool:
        return type(other) is WholeFloat and float(self) == float(other)

    def __ne__(self, other: object) -> bool:
        return not self == other


type Term = str | int | float | Variable | tuple["Term", ...]

_BARE_NAME = re.compile(r"[^\W\d_]\w*|\[\]")
# Answers also leave ProbLog's strings and negated queries as they are written.
_BARE_IN_ANSWERS = re.compile(r'(?:\\\+)?[^\W\d_]\w*|\[\]|".*"')
# The operators that answers write between their operands, with their priorities.
_INFIX = {",": 1000, "=": 700, ":": 600, "+": 500, "-": 500, "*": 400, "/": 400}


def create_float_term(number: float) -> float:
    return WholeFloat(number) if number.is_integer() else number


def list_term(items: Iterable[Term], tail: Term = NIL) -> Term:
    for item in reversed(list(items)):
        tail = (CONS, item, tail)
    return tail


def list_items(term: Term) -> tuple[list[Term], Term]:
    """The items of a list, and what it ends in."""
    items = []
    while type(term) is tuple and len(term) == 3 and term[0] == CONS:
        items.append(term[1])
        term = term[2]
    return items, term


def iterate_subterms(*terms: Term) -> Iterator[Term]:
    """The terms and everything inside them but functors, from left to right."""
    pending = list(reversed(terms))
    while pending:
        term = pending.pop()
        yield term
        if type(term) is tuple:
            pending += term[:0:-1]


def list_cells(holder: object) -> list[Term]:
    """Those of every list anywhere in nested tuples and dicts, each after its own tail."""
    cells: list[Term] = []
    pending = [holder]
    while pending:
        part = pending.pop()
        if isinstance(part, tuple | list):
            pending += part
            if type(part) is tuple and len(part) == 3 and part[0] == CONS:
                cells.append(part)
        elif isinstance(part, dict):
            pending += part.items()
    return cells[::-1]


def fold_term[Result](
    term: Term, leaf: Callable[[Any], Result], combine: Callable[[str, list[Result]], Result]
) -> Result:
    """Work a term out from the leaves up, without recursion, since lists nest deeply."""
    if type(term) is not tuple:
        return leaf(term)
    results: list[Result] = []
    pending: list[tuple[Any, bool]] = [(term, False)]
    while pending:
        part, visited = pending.pop()
        if type(part) is not tuple:
            results.append(leaf(part))
        elif visited:
            first = len(results) - len(part) + 1
            results[first:] = [combine(part[0], results[first:])]
        else:
            pending.append((part, True))
            pending += [(argument, False) for argument in part[:0:-1]]
    return results[0]


def list_variables(*terms: Term) -> list[Variable]:
    """Each variable once, in order of appearance."""
    return list(dict.fromkeys(term for term in iterate_subterms(*terms) if type(term) is Variable))


def quote_name(name: str) -> str:
    return "'" + name.replace("\\", "\\\\").replace("'", "\\'").replace("\n", "\\n") + "'"


def format_answer_name(name: str) -> str:
    """A name as answers spell it: quoted only if it is no word, so `Holmes` stays bare."""
    return name if _BARE_IN_ANSWERS.fullmatch(name) else quote_name(name)


def format_source_name(name: str) -> str:
    """A name as a program must spell it to mean a constant whatever else it declares."""
    capitalised = name[:1].isupper() or name[:1].istitle()
    # The other keywords are keywords only where no name could stand.
    is_bare = _BARE_NAME.fullmatch(name) and not capitalised and name != "not"
    return name if is_bare else quote_name(name)


def format_term(term: Term, spell_name: Callable[[str], str] = format_answer_name) -> str:
    """A term with no spaces. An atom is spelt as the term `(name, *arguments)`."""
    if isinstance(term, str):
        return spell_name(term)
    if not isinstance(term, tuple):
        return repr(term)
    items, tail = list_items(term)
    if items:
        rest = "" if tail == NIL else "|" + format_term(tail, spell_name)
        return f"[{','.join([format_term(item, spell_name) for item in items])}{rest}]"
    if spell_name is format_answer_name and _get_precedence(term):
        return _format_infix(term, 999)
    functor, *arguments = [format_term(part, spell_name) for part in term]
    return f"{functor}({','.join(arguments)})" if arguments else functor


def _get_precedence(term: Term) -> int:
    return _INFIX.get(str(term[0]), 0) if type(term) is tuple and len(term) == 3 else 0


def _format_infix(term: Term, max_precedence: int) -> str:
    """In brackets if the priority of its operator is above `max_precedence`."""
    priority = _get_precedence(term)
    if not priority or not isinstance(term, tuple):
        return format_term(term)
    operator, left, right = term
    text = (
        f"{_format_infix(left, priority - (priority > 500))}{operator}"
        f"{_format_infix(right, priority - (operator not in (',', ':')))}"
    )
    return f"({text})" if priority > max_precedence else text
