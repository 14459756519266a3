"""Reading the model and evidence files of the UAI inference competitions.

BAYES and MARKOV files mean the same thing, the product of their tables, so both are read as that.
"""

import csv
import io
import re

import numpy as np

from horn2bn.formats.markov import Factor, convert_factors_to_network, format_variable_name
from horn2bn.formats.scanning import blank_comment, place_of_word, scan_numbers
from horn2bn.formats.tables.spreadsheet import unescape_formula
from horn2bn.network.network import EvidenceFactor, Problem
from horn2bn.runtime.arrays import Floats
from horn2bn.runtime.errors import InputError, Source, SourceLocation
from horn2bn.runtime.limits import GROUND_SIZE, TABLE_ROWS

_COMMENT = re.compile(r"#.*|^c\b.*", re.MULTILINE)
_KIND = re.compile(r"\s*+(BAYES|MARKOV)\b", re.IGNORECASE)
# pyAgrum names each scope in a comment, after exactly three spaces.
_AGRUM_PREAMBLE = re.compile(r"\s*+BAYES\s[\d\s]*?\n(?:\d+(?: \d+)++   # .*+\n\s*+)++[^#]*+\Z")
_AGRUM_MARKOV_PREAMBLE = re.compile(r"\s*+MARKOV\s++\d++\s++# nbr Nodes")
_MAX_DYNAMIC_RANGE = 1e300  # so that a table keeps its smallest number when it is scaled


class _Numbers:
    """A text of numbers, taken from the front."""

    def __init__(self, source: Source, text: str) -> None:
        self._text, self._start = text, SourceLocation(source, 1)
        self.values = scan_numbers(text, self._start)
        self.position = 0
        valid = np.isfinite(self.values) & (self.values >= 0)
        if not valid.all():
            raise InputError(
                "expected a finite number, 0 or more", self.get_location(int(valid.argmin()))
            )

    def get_location(self, position: int) -> SourceLocation:
        return place_of_word(self._text, self._start, position)

    def list_line_numbers(self, positions: list[int]) -> list[int]:
        ends = np.cumsum([len(line.split()) for line in self._text.split("\n")])
        lines: list[int] = (np.searchsorted(ends, positions, side="right") + 1).tolist()
        return lines

    def create_error(self, message: str) -> InputError:
        """An error at the number that was taken last."""
        return InputError(message, self.get_location(max(self.position - 1, 0)))

    def take_numbers(self, count: int, what: str) -> Floats:
        if self.position + count > len(self.values):
            raise InputError(f"the file ends before {what}", self.get_location(len(self.values)))
        self.position += count
        return self.values[self.position - count : self.position]

    def take_integer(self, what: str, low: int = 0, high: int = 1 << 53) -> int:
        value = float(self.take_numbers(1, what)[0])
        if not value.is_integer():
            raise self.create_error(f"expected {what}, a whole number, but found {value:g}")
        if not low <= value <= high:
            bound = f"at least {low}" if value < low else f"at most {high}"
            raise self.create_error(f"{what} must be {bound}, not {value:g}")
        return int(value)


def read_uai(source: Source) -> Problem:
    text = _COMMENT.sub(blank_comment, source.text)
    kind = _KIND.match(text)
    if kind is None:
        raise InputError(
            "expected BAYES or MARKOV", place_of_word(text, SourceLocation(source, 1), 0)
        )
    numbers = _Numbers(source, re.sub(r"\S", " ", kind[0]) + text[kind.end() :])
    count = numbers.take_integer("the number of variables", 1)
    sizes = [numbers.take_integer("a variable's number of states", 1) for _ in range(count)]
    room = GROUND_SIZE.value - sum(sizes)
    if room < 0:
        raise GROUND_SIZE.create_error(
            "the variables have too many states", numbers.get_location(1)
        )
    scopes = [
        _read_scope(numbers, sizes) for _ in range(numbers.take_integer("the number of tables"))
    ]
    if len(numbers.values) - numbers.position - len(scopes) > room:
        location = numbers.get_location(numbers.position)
        raise GROUND_SIZE.create_error("the tables hold too many numbers", location)
    if _AGRUM_PREAMBLE.match(source.text):  # Its first parent varies fastest.
        scopes = [scope[-2::-1] + scope[-1:] for scope in scopes]
    elif _AGRUM_MARKOV_PREAMBLE.match(source.text):  # Its lowest-numbered variable does.
        scopes = [sorted(scope, reverse=True) for scope in scopes]
    factors = _read_factors(numbers, sizes, scopes)
    problem = convert_factors_to_network(source.name, sizes, factors)
    if kind[1].upper() == "BAYES":
        for scope, (_, table, line) in zip(scopes, factors, strict=True):
            if scope and not _has_distributions(table, sizes[scope[-1]]):
                warning = (
                    f"{SourceLocation(source, line)!r}: the file says BAYES, but this table is no "
                    "distribution of its last variable; all tables are multiplied as they stand"
                )
                return problem._replace(warnings=(warning,))
    return problem


def _has_distributions(table: Floats, size: int) -> bool:
    return bool(table.max() <= 1 and np.abs(table.reshape(-1, size).sum(axis=1) - 1).max() < 0.05)


def _read_factors(numbers: _Numbers, sizes: list[int], scopes: list[list[int]]) -> list[Factor]:
    """Variables of one state are left out, since they do not affect a table's layout."""
    varying = [tuple(variable for variable in scope if sizes[variable] > 1) for scope in scopes]
    starts, tables, max_rows = [], [], TABLE_ROWS.value
    for scope in varying:
        starts.append(numbers.position)
        tables.append(_read_table(numbers, [sizes[variable] for variable in scope], max_rows))
    if numbers.position < len(numbers.values):
        raise InputError("numbers follow the last table", numbers.get_location(numbers.position))
    return list(map(Factor, varying, tables, numbers.list_line_numbers(starts), strict=False))


def _read_scope(numbers: _Numbers, sizes: list[int]) -> list[int]:
    count = numbers.take_integer("the number of a table's variables", high=len(sizes))
    scope = [numbers.take_integer("a variable's index", high=len(sizes) - 1) for _ in range(count)]
    if len(set(scope)) < count:
        raise numbers.create_error("this table lists a variable twice")
    return scope


def _read_table(numbers: _Numbers, shape: list[int], max_rows: int) -> Floats:
    start, stated = numbers.position, numbers.take_integer("the length of a table")
    length = 1
    for size in shape:
        if length > max_rows:
            raise TABLE_ROWS.create_error(
                "this table has too many rows", numbers.get_location(start)
            )
        length *= size
    if stated != length:
        raise numbers.create_error(f"this table's variables need {length} numbers, not {stated}")
    table = numbers.take_numbers(length, "the end of a table")
    positive = table[table > 0]
    if not len(positive):
        raise InputError(
            "this table is all zeros, so nothing is possible", numbers.get_location(start)
        )
    if positive.max() / _MAX_DYNAMIC_RANGE > positive.min():
        message = f"this table's numbers differ by a factor above {_MAX_DYNAMIC_RANGE:g}"
        raise InputError(message, numbers.get_location(start))
    return table.reshape(shape)


def add_evidence(problem: Problem, source: Source) -> Problem:
    """The problem of `read_uai`, with the observations of an evidence file."""
    numbers = _Numbers(source, _COMMENT.sub(blank_comment, source.text))
    network = problem.network
    nodes = network.index_names()
    findings = list(problem.evidence)
    for _ in range(_read_observation_count(numbers)):
        name = format_variable_name(numbers.take_integer("a variable's index", high=len(nodes) - 1))
        size = int(network.sizes[nodes[name]])
        weights = [0.0] * size
        weights[numbers.take_integer(f"the state of {name}", high=size - 1)] = 1.0
        findings.append(EvidenceFactor(nodes[name], tuple(weights)))
    return problem._replace(evidence=findings)


def apply_names(problem: Problem, source: Source) -> Problem:
    """The problem of `read_uai`, under the names in the table that `convert` wrote beside it."""
    network = problem.network
    reader = csv.reader(io.StringIO(source.text))
    try:
        rows = {(variable, value): names for variable, value, *names in filter(None, reader)}
    except csv.Error, ValueError:
        message = "expected a row of variable, value, name and state"
        raise InputError(message, SourceLocation(source, reader.line_num)) from None
    names, states = list(network.names), list(network.states)
    for node, variable in enumerate(network.names):
        pairs = [rows.get((variable, value), []) for value in states[node] or ()]
        if any(len(pair) != 2 for pair in pairs):
            raise InputError(
                f"{source.name} must give a name and a state for each value of {variable}"
            )
        if pairs:
            names[node] = unescape_formula(pairs[0][0])
            states[node] = tuple(unescape_formula(state) for _, state in pairs)
    return problem._replace(network=network._replace(names=names, states=states))


def _read_observation_count(numbers: _Numbers) -> int:
    """Takes the counts before the pairs of variable and state.

    Some files first give the number of cases. With one case their length is even, and without that
    count it is odd, so the two forms are never confused.
    """
    length = len(numbers.values)
    if not length:
        return 0
    count = numbers.take_integer("the number of observations")
    if count == 1 and length % 2 == 0:
        count = numbers.take_integer("the number of observations")
    if 2 * count != length - numbers.position:
        raise numbers.create_error(
            f"expected {count} pairs of a variable and its state, but {length - numbers.position} "
            "numbers follow. If this file holds several cases, give each a file of its own"
        )
    return count
