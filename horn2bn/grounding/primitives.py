"""Prolog's built-in relations on ground terms."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cmp_to_key

from horn2bn.grounding.values import (
    Compound,
    Compounds,
    GroundingError,
    Value,
    Values,
    convert_to_plain_term,
    has_shape,
)
from horn2bn.language.terms import CONS, NIL, format_term

# From the compounds and the arguments that it needs, to the other arguments of each solution.
type Solver = Callable[..., Iterable[Values]]


def _is_string(value: Value) -> bool:
    return type(value) is str and len(value) > 1 and value[0] == value[-1] == '"'


def _is_atom(value: Value) -> bool:
    return type(value) is str and not _is_string(value)


def _is_number(value: Value) -> bool:
    return isinstance(value, int | float)


def _rank_term(value: Value) -> Values:
    if type(value) is Compound:
        return 3, len(value.arguments), "." if value.functor == CONS else value.functor
    if _is_number(value):
        return (0, value, 1) if type(value) is int else (0, float(value), 0)
    return 1 if _is_string(value) else 2, value


def _compare_terms(left: Value, right: Value) -> int:
    """The standard order of terms: -1, 0 or 1."""
    pending = [(left, right)]
    while pending:
        left, right = pending.pop()
        if left != right:
            if _rank_term(left) != _rank_term(right):
                return -1 if _rank_term(left) < _rank_term(right) else 1
            pending += zip(left.arguments[::-1], right.arguments[::-1], strict=True)
    return 0


_ORDER = cmp_to_key(_compare_terms)


def _split_list(value: Value) -> tuple[list[Value], Value]:
    items = []
    while has_shape(value, CONS, 2):
        item, value = value.arguments
        items.append(item)
    return items, value


def _get_list_items(value: Value) -> list[Value]:
    items, tail = _split_list(value)
    if tail != NIL:
        raise GroundingError(
            f"expected a list, but got {format_term(convert_to_plain_term(value))}"
        )
    return items


def _create_list(compounds: Compounds, items: Sequence[Value]) -> Value:
    value: Value = NIL
    for item in reversed(items):
        value = compounds.intern_compound(CONS, (item, value))
    return value


def gather_answers(compounds: Compounds, distinct: bool, answers: Iterable[Values]) -> Value:
    """The list of a `findall`, from answers that end in an item and the proof that orders it."""
    items = [answer[-2] for answer in sorted(answers, key=lambda answer: _ORDER(answer[-1]))]
    if distinct:  # Each item is a pair of the template and the solution that it comes from.
        items = [pair.arguments[0] for pair in dict.fromkeys(items)]
    return _create_list(compounds, items)


def _require_integer(value: Value) -> int:
    if type(value) is not int:
        raise GroundingError(
            f"expected a whole number, but got {format_term(convert_to_plain_term(value))}"
        )
    return value


def _decompose_term(value: Value) -> Values:
    return (value.functor, *value.arguments) if type(value) is Compound else (value,)


def _compose_term(compounds: Compounds, parts: Value) -> list[Values]:
    items = _get_list_items(parts)
    if not items or (len(items) > 1 and not _is_atom(items[0])):
        raise GroundingError(
            f"=.. cannot make a term of {format_term(convert_to_plain_term(parts))}"
        )
    return [(compounds.intern_compound(items[0], items[1:]) if len(items) > 1 else items[0],)]


def _convert_atom_to_number(_: Compounds, name: Value) -> list[Values]:
    if not _is_atom(name):
        raise GroundingError(
            f"atom_number needs an atom, but got {format_term(convert_to_plain_term(name))}"
        )
    try:
        float(name)
    except ValueError:
        return []
    raise GroundingError(
        f"atom_number of {format_term(name)} is not supported, because it fails in ProbLog "
        "and succeeds "
        "in Prolog; write the number without quotes"
    )


def _create_type_test(holds: Callable[..., bool], arity: int = 1) -> dict[tuple[int, ...], Solver]:
    return {tuple(range(arity)): lambda _, *values: [()] * holds(*values)}


# For each relation, its solver for each of its `BUILTIN_INPUTS`.
PRIMITIVES: Mapping[str, Mapping[tuple[int, ...], Solver]] = {
    "atom": _create_type_test(_is_atom),
    "atomic": _create_type_test(lambda value: _is_atom(value) or _is_number(value)),
    "number": _create_type_test(_is_number),
    "integer": _create_type_test(lambda value: type(value) is int),
    "float": _create_type_test(lambda value: isinstance(value, float)),
    "compound": _create_type_test(lambda value: type(value) is Compound),
    "callable": _create_type_test(lambda value: type(value) is Compound or _is_atom(value)),
    "is_list": _create_type_test(lambda value: bool(_split_list(value)[1] == NIL)),
    "@<": _create_type_test(lambda left, right: _compare_terms(left, right) < 0, 2),
    "@=<": _create_type_test(lambda left, right: _compare_terms(left, right) <= 0, 2),
    "@>": _create_type_test(lambda left, right: _compare_terms(left, right) > 0, 2),
    "@>=": _create_type_test(lambda left, right: _compare_terms(left, right) >= 0, 2),
    "compare": {(1, 2): lambda _, left, right: [("=><"[_compare_terms(left, right)],)]},
    "length": {(0,): lambda _, items: [(len(_get_list_items(items)),)]},
    "sort": {
        (0,): lambda c, items: [(_create_list(c, sorted(set(_get_list_items(items)), key=_ORDER)),)]
    },
    "msort": {
        (0,): lambda c, items: [(_create_list(c, sorted(_get_list_items(items), key=_ORDER)),)]
    },
    "succ": {
        (0,): lambda _, n: [(_require_integer(n) + 1,)],
        (1,): lambda _, n: [(_require_integer(n) - 1,)],
    },
    "plus": {
        (0, 1): lambda _, left, right: [(_require_integer(left) + _require_integer(right),)],
        (0, 2): lambda _, left, total: [(_require_integer(total) - _require_integer(left),)],
        (1, 2): lambda _, right, total: [(_require_integer(total) - _require_integer(right),)],
    },
    "=..": {(0,): lambda c, term: [(_create_list(c, _decompose_term(term)),)], (1,): _compose_term},
    "functor": {(0,): lambda _, term: [(_decompose_term(term)[0], len(_decompose_term(term)) - 1)]},
    "arg": {(1,): lambda _, term: enumerate(_decompose_term(term)[1:], 1)},
    "atom_number": {(0,): _convert_atom_to_number},
}
