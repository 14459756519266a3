"""The distributions that causes fire from."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from horn2bn.grounding.arithmetic import Rounded, convert_to_fraction, evaluate_exactly
from horn2bn.grounding.values import (
    Compounds,
    Domain,
    GroundingError,
    Value,
    Values,
    convert_to_plain_term,
)
from horn2bn.language.functions import Number
from horn2bn.language.probabilities import exceeds_one_by_rounding
from horn2bn.language.program import Facts, Unknown
from horn2bn.language.terms import Term, Variable, fold_term, format_term, list_variables
from horn2bn.network.network import COMPLETE, COMPUTED, SWAPPED
from horn2bn.runtime.arrays import Floats, Ints
from horn2bn.runtime.errors import Source, SourceLocation

type Weights = tuple[tuple[int, Number | Unknown], ...]  # (value, its probability)

TOLERANCE = 1e-9


class Rows:
    """Rows in order of creation.

    A set of values is a bit mask throughout the grounder. A row's *support* is the set of values
    that it can fire, or could once its unknowns are learned.
    """

    def __init__(self, sources: Iterable[Source]) -> None:
        self.sources = list(sources)
        self.parameters: list[float] = []
        self.start = [0]
        self.file: list[int] = []
        self.line: list[int] = []
        self.support: list[int] = []
        self.unknowns: dict[int, dict[int, int]] = {}  # row -> value -> Unknown.number
        self.remainders: dict[int, int] = {}  # row -> the value that has what its unknowns leave
        self.parts: dict[int, Weights] = {}  # of the rows that are yet to be added into a table
        self.computed: list[dict[Values, int]] = []  # by clause: variable bindings -> row
        self.derived: list[tuple[int, int]] = []  # (row, a row that it was made from)
        self._swapped: list[int] = []
        self._complete: list[int] = []
        self._files = {source: file for file, source in enumerate(self.sources)}
        self._certain: dict[tuple[int, int], int] = {}

    def get_location(self, row: int) -> SourceLocation | None:
        file = self.file[row]
        return SourceLocation(self.sources[file], self.line[row]) if file >= 0 else None

    def get_distribution(self, row: int) -> list[float]:
        return self.parameters[self.start[row] : self.start[row + 1]]

    def compute_roles(self) -> Ints:
        """The `Network.row_role` of every row."""
        roles = np.zeros(len(self.line), np.int64)
        for rows in self.computed:
            roles[list(rows.values())] = COMPUTED
        for row, source in self.derived:
            roles[row] |= roles[source]
        roles[self._swapped] |= SWAPPED
        roles[self._complete] |= COMPLETE
        return roles

    def add_row(
        self,
        distribution: Sequence[float],
        location: SourceLocation | None,
        support: int | None = None,
    ) -> int:
        if support is None:
            support = sum(1 << value for value, p in enumerate(distribution) if p)
        self.parameters += distribution
        self.start.append(len(self.parameters))
        self.file.append(self._get_file_index(location.source) if location else -1)
        self.line.append(location.line if location else 0)
        self.support.append(support)
        return len(self.line) - 1

    def get_certain_row(self, value: int = 1, size: int = 2) -> int:
        """The row, of no clause, that always fires this value."""
        if (value, size) not in self._certain:
            self._certain[value, size] = self.add_row(
                [float(v == value) for v in range(size)], None
            )
        return self._certain[value, size]

    def add_facts(self, facts: Facts) -> range:
        first, count = len(self.line), len(facts.rows)
        true = np.ones(count) if facts.probabilities is None else np.array(facts.probabilities)
        false = _compute_complements(true)
        self.parameters += np.column_stack([false, true]).ravel().tolist()
        self.start += range(self.start[-1] + 2, len(self.parameters) + 1, 2)
        self.file += [self._get_file_index(facts.source)] * count
        self.line += facts.lines
        self.support += ((false > 0) + 2 * (true > 0)).tolist()
        return range(first, first + count)

    def add_swapped(self, row: int) -> int:
        """A two-valued row that fires exactly when the given one would not."""
        support = self.support[row]
        swapped = self.add_row(
            self.get_distribution(row)[::-1],
            self.get_location(row),
            support >> 1 | (support & 1) << 1,
        )
        self._swapped.append(swapped)
        self.derived.append((swapped, row))
        if row in self.unknowns:
            self.unknowns[swapped] = {1 - v: number for v, number in self.unknowns[row].items()}
            self.remainders[swapped] = 1
        return swapped

    def add_part(self, weights: Weights, location: SourceLocation) -> int:
        """What one cause contributes to a row of a table."""
        row = self.add_row((), location, sum({1 << value for value, p in weights if p}))
        self.parts[row] = weights
        return row

    def add_weights(
        self, weights: Weights, size: int, location: SourceLocation | None, whole: bool
    ) -> int:
        """The weights must sum to 1 if `whole`. Otherwise value 0 takes the remainder."""
        shares: list[Number] = [0] * size
        unknowns: dict[int, Unknown] = {}
        for value, weight in weights:
            if value in unknowns or (isinstance(weight, Unknown) and shares[value]):
                raise GroundingError(
                    "a value whose probability is `?` cannot be given a second one"
                )
            if isinstance(weight, Unknown):
                unknowns[value] = weight
            else:
                shares[value] += weight
        rounded = any(type(weight) is Rounded for _, weight in weights)
        tolerance = TOLERANCE if rounded and (whole or len(weights) > 1) else 0
        left = _compute_remainder(shares, tolerance)
        if unknowns:
            starts = _choose_start_values(list(unknowns.values()), left, whole or 0 in unknowns)
            for value, start in zip(unknowns, starts, strict=True):
                shares[value] = start
            left = _compute_remainder(shares, tolerance)
        if whole and left:
            raise GroundingError(f"the probabilities sum to {float(1 - left):.16g}, not to 1")
        shares[0] += left
        support = {value for value, share in enumerate(shares) if share} | set(unknowns)
        if unknowns and not whole:
            support.add(0)
        row = self.add_row(
            [float(share) for share in shares], location, sum(1 << v for v in support)
        )
        if whole:
            self._complete.append(row)
        if unknowns:
            self.unknowns[row] = {value: unknown.number for value, unknown in unknowns.items()}
            if not whole and 0 not in unknowns:
                self.remainders[row] = 0
        return row

    def _get_file_index(self, source: Source) -> int:
        if source not in self._files:
            self._files[source] = len(self.sources)
            self.sources.append(source)
        return self._files[source]


def _compute_complement(probability: float) -> float:
    """1 - p, for the decimal that the float stands for."""
    return 1 - probability if probability <= 0.5 else float(1 - convert_to_fraction(probability))


def _compute_complements(probabilities: Floats) -> Floats:
    """Each `_compute_complement`. Whole numbers do it exactly for decimals of up to 15 places."""
    scale = 1e15
    digits = np.rint(probabilities * scale)
    short = digits / scale == probabilities
    complements = np.where(short, (scale - digits) / scale, 1 - probabilities)
    for index in np.flatnonzero(~short & (probabilities > 0.5)).tolist():
        complements[index] = _compute_complement(float(probabilities[index]))
    return complements


def _compute_remainder(shares: Sequence[Number], tolerance: float) -> Number:
    left = 1 - sum(share for share in shares if share)
    if abs(left) <= tolerance:
        return 0
    if left < 0:
        raise GroundingError(
            f"the probabilities sum to {float(1 - left):.16g}, which is more than 1"
        )
    return left


def _choose_start_values(unknowns: Sequence[Unknown], left: Number, fill: bool) -> list[Number]:
    """Start values within what the written numbers leave; all of it if they must `fill` it."""
    given = [
        convert_to_fraction(unknown.start) for unknown in unknowns if unknown.start is not None
    ]
    sharers = len(unknowns) - len(given) + (not fill)
    share = Fraction(max(left - sum(given), 0)) / max(sharers, 1)
    starts = [
        share if unknown.start is None else convert_to_fraction(unknown.start)
        for unknown in unknowns
    ]
    if not fill:
        return list(starts)
    total = sum(starts)
    return [left * start / total if total else Fraction(left) / len(starts) for start in starts]


class Outcome(NamedTuple):
    """One thing that a cause may fire."""

    value: Term  # a position, unless the Weigher has named values
    probability: Term | Unknown


class ProbabilityRowCache:
    """Finds the row of each instance of one clause, from the values of `list_variables`."""

    def __init__(
        self,
        rows: Rows,
        compounds: Compounds,
        outcomes: Sequence[Outcome],
        size: int,
        values: Domain | None,
        in_table: bool,
        location: SourceLocation,
        allows_rounding: bool,
    ) -> None:
        self._allows_rounding = allows_rounding
        self.variables = list_variables(
            *(term for outcome in outcomes for term in outcome if not isinstance(term, Unknown))
        )
        self.known: dict[Values, int] = {}
        if list_variables(*(p for _, p in outcomes if not isinstance(p, Unknown))):
            rows.computed.append(self.known)
        self._rows = rows
        self._compounds = compounds
        self._outcomes = outcomes
        self._size = size
        self._values = values
        self._in_table = in_table
        self._location = location
        self._by_weights: dict[Weights, int] = {}
        self._is_lookup = values is None and list(outcomes) == [(1, *self.variables)]

    def compute_row(self, values: Values) -> int:
        # A probability looked up in a table may differ for every instance, so it has a short cut.
        if self._is_lookup and type(p := values[0]) is float and 0 < p < 1:
            row = self._rows.add_row((_compute_complement(p), p), self._location, 0b11)
        else:
            row = self._compute_weighted_row(values)
        self.known[values] = row
        return row

    def _compute_weighted_row(self, values: Values) -> int:
        bindings = dict(zip(self.variables, values, strict=True))
        weights = tuple(
            (self._find_position(value, bindings), _evaluate_weight(probability, bindings))
            for value, probability in self._outcomes
        )
        if self._allows_rounding:
            weights = _normalize_rounded(weights)
        row = self._by_weights.get(weights)
        if row is None:
            if self._in_table:
                row = self._rows.add_part(weights, self._location)
            else:
                row = self._rows.add_weights(weights, self._size, self._location, whole=False)
            self._by_weights[weights] = row
        return row

    def _find_position(self, term: Term, bindings: dict[Variable, Value]) -> int:
        value = fold_term(
            term, lambda leaf: bindings.get(leaf, leaf), self._compounds.intern_compound
        )
        return int(value) if self._values is None else find_value_position(self._values, value)


def _normalize_rounded(weights: Weights) -> Weights:
    numbers = [weight for _, weight in weights if not isinstance(weight, Unknown)]
    if len(numbers) < len(weights) or not exceeds_one_by_rounding(numbers):
        return weights
    total = sum(numbers)
    return tuple(
        (value, number / total) for (value, _), number in zip(weights, numbers, strict=True)
    )


def find_value_position(values: Domain, value: Value) -> int:
    if value not in values:
        listed = ", ".join(format_term(convert_to_plain_term(v)) for v in values.constants[:20])
        raise GroundingError(
            f"{format_term(convert_to_plain_term(value))} is not one of the relation's values "
            f"({listed})"
        )
    return values.get_position(value)


def _evaluate_weight(
    probability: Term | Unknown, bindings: dict[Variable, Value]
) -> Number | Unknown:
    if isinstance(probability, Unknown):
        return probability
    weight = evaluate_exactly(probability, bindings)
    tolerance = TOLERANCE if type(weight) is Rounded else 0
    if weight < 0 or weight - 1 > tolerance:
        shown = f"{float(weight):.15g}" if abs(weight) < 1e300 else "a huge number"
        raise GroundingError(f"a probability must be from 0 to 1, but here it is {shown}")
    return min(weight, 1)
