"""Ground terms as the grounder holds them: names, numbers and shared compound terms."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

from horn2bn.language.terms import CONS, Term, Variable, fold_term
from horn2bn.runtime import limits
from horn2bn.runtime.errors import InputError, SourceLocation

type Value = Any  # a name, a number or a Compound
type Values = tuple[Value, ...]


class GroundingError(Exception):
    """A mistake found by code that does not know which clause it is working for."""

    def __init__(self, message: str, limit: limits.Limit | None = None) -> None:
        self.message = message
        self.limit = limit

    def attach_location(self, location: SourceLocation | None) -> InputError:
        if self.limit:
            return self.limit.create_error(self.message, location)
        return InputError(self.message, location)


class Compound:
    """A compound term. Equal ones are one object, so hashing and comparing never descend."""

    __slots__ = ("arguments", "depth", "functor", "size", "term")

    def __init__(self, functor: str, arguments: Values) -> None:
        self.functor = functor
        self.arguments = arguments
        self.term: Term = (functor, *map(convert_to_plain_term, arguments))
        self.size: int = 1 + sum(a.size if type(a) is Compound else 1 for a in arguments)
        depths = [1 + a.depth if type(a) is Compound else 1 for a in arguments]
        if functor == CONS:
            depths[-1] -= 1  # A long list is not a deep one.
        self.depth: int = max(depths, default=1)


def convert_to_plain_term(value: Value) -> Term:
    term: Term = value.term if type(value) is Compound else value
    return term


class Compounds:
    """The compound terms of one grounding."""

    def __init__(self) -> None:
        self.known: dict[tuple[str, Values], Compound] = {}
        self._largest = limits.TERM_SIZE.value
        self._deepest = limits.NESTING.value

    def intern_compound(self, functor: str, arguments: Iterable[Value]) -> Compound:
        key = functor, tuple(arguments)
        compound = self.known.get(key)
        if compound is None:
            compound = self.known[key] = Compound(*key)
            if compound.size > self._largest:
                raise GroundingError("this clause keeps producing larger terms", limits.TERM_SIZE)
            if compound.depth > self._deepest:
                raise GroundingError("this clause keeps producing deeper terms", limits.NESTING)
        return compound

    def intern_term(self, term: Term) -> Value:
        return fold_term(term, lambda leaf: leaf, self.intern_compound)

    def intern_terms(self, terms: tuple[Term, ...]) -> Values:
        return tuple(map(self.intern_term, terms)) if tuple in map(type, terms) else terms

    def intern_rows(self, rows: Sequence[tuple[Term, ...]]) -> Sequence[Values]:
        if tuple in set(map(type, chain.from_iterable(rows))):
            return list(map(self.intern_terms, rows))
        return rows


def is_instance_of(patterns: Sequence[Term], values: Values) -> bool:
    """Whether the values are an instance of the patterns."""
    bindings: dict[Variable, Value] = {}
    pending = list(zip(patterns, values, strict=True))
    while pending:
        pattern, value = pending.pop()
        if type(pattern) is tuple:
            if not has_shape(value, pattern[0], len(pattern) - 1):
                return False
            pending += zip(pattern[1:], value.arguments, strict=True)
        elif type(pattern) is Variable:
            if bindings.setdefault(pattern, value) != value:
                return False
        elif pattern != value:
            return False
    return True


def has_shape(value: Value, functor: Term, arity: int) -> bool:
    return type(value) is Compound and value.functor == functor and len(value.arguments) == arity


class Domain:
    """Constants in their declared order. A range is never written out."""

    def __init__(self, constants: Sequence[Value]) -> None:
        self.constants = constants
        self._positions = (
            None if isinstance(constants, range) else {c: i for i, c in enumerate(constants)}
        )

    def __contains__(self, value: Value) -> bool:
        if self._positions is None:
            return type(value) is int and value in self.constants
        return value in self._positions

    def get_position(self, value: Value) -> int:
        return self.constants.index(value) if self._positions is None else self._positions[value]


def require_enumerable(values: Sequence[Value]) -> Sequence[Value]:
    """The values, if there are few enough to go through."""
    if values[limits.GROUND_SIZE.value :]:
        raise GroundingError("a variable here ranges over too many values", limits.GROUND_SIZE)
    return values
