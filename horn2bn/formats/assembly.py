"""What readers of network files share: checking variables and tables, and building the network."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple
lazy from urllib.parse import unquote

import numpy as np

from horn2bn.formats.scanning import place_of_word, scan_numbers
from horn2bn.language.probabilities import MAX_ROUNDING_ERROR, estimate_rounding_errors
from horn2bn.network.builder import NetworkBuilder, create_value_test
from horn2bn.network.network import EvidenceFactor, Network, Problem
from horn2bn.runtime.arrays import Floats
from horn2bn.runtime.errors import InputError, Source, SourceLocation, suggest_name
from horn2bn.runtime.limits import GROUND_SIZE, TABLE_ROWS

# The properties of a variable that matter: JavaBayes' evidence, and names that `convert` changed.
PROPERTY = re.compile(r'\s*"?(?:observed\b|original_(?:name|state_([0-9]{1,9})) = )(.*)', re.DOTALL)


class Variable(NamedTuple):
    name: str
    states: tuple[str, ...]
    location: SourceLocation


class Family(NamedTuple):
    """A variable and its parents, whose table is known to be of a size that may be allocated.

    A table has a row for each joint state of the parents. A noisy-max has instead a row for each
    state of each parent in turn, and a last one for the leak.
    """

    child: Variable
    parents: tuple[Variable, ...]
    row_count: int
    location: SourceLocation
    noisy_max: bool

    def format_row_label(self, row: int) -> str:
        """The parents' states in a row, the last parent varying fastest."""
        if self.noisy_max:
            causes = [f"{name}={state}" for name, states, _ in self.parents for state in states]
            return f"({[*causes, 'leak'][row]})"
        states = []
        for parent in reversed(self.parents):
            row, state = divmod(row, len(parent.states))
            states.append(parent.states[state])
        return f"({', '.join(reversed(states))})"

    def scan_rows(
        self, text: str, start: SourceLocation
    ) -> tuple[Floats, Callable[[int], SourceLocation]]:
        """The rows in a text of numbers that begins at `start`, and how to locate each."""
        rows = self.split_rows(scan_numbers(text, start), start)
        return rows, lambda row: place_of_word(text, start, row * rows.shape[1])

    def split_rows(self, numbers: Floats, location: SourceLocation) -> Floats:
        size = len(self.child.states)
        if len(numbers) != self.row_count * size:
            raise InputError(
                f"in the table of {self.child.name}, expected {self.row_count * size} numbers "
                f"but found {len(numbers)}",
                location,
            )
        return numbers.reshape(-1, size)

    def locate_table(self, row: int) -> SourceLocation:
        """For rows that have no location of their own."""
        return self.location


class _Table(NamedTuple):
    family: Family
    rows: Floats
    locate_row: Callable[[int], SourceLocation]


class Assembly:
    """A network being read: declare the variables, give each a family and a table, then finish."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._variables: dict[str, Variable] = {}
        self._tables: dict[str, _Table] = {}
        self._max_rows = TABLE_ROWS.value
        self._room = GROUND_SIZE.value
        self._warnings: list[str] = []
        self._observations: list[tuple[str, int]] = []
        self._originals: dict[str, Variable] = {}

    def declare(self, name: str, states: Sequence[str], location: SourceLocation) -> None:
        if name in self._variables:
            first = self._variables[name].location.line
            raise InputError(f"{name} is already declared on line {first}", location)
        if not name:
            raise InputError("this variable has no name", location)
        if not states:
            raise InputError(f"{name} has no states", location)
        if len(set(states)) < len(states):
            raise InputError(f"{name} has the state {_find_most_frequent(states)} twice", location)
        self._variables[name] = Variable(name, tuple(states), location)

    def add_property(self, name: str, text: str, location: SourceLocation) -> None:
        """`name` is a declared variable. Most properties are ignored, such as its position."""
        match, variable = PROPERTY.match(text), self._variables[name]
        if match is None:
            return
        if text[: match.start(2)].endswith("observed"):
            state = match[2].strip(' \t\n="')
            if state not in variable.states:
                if " " in state and not any(" " in other for other in variable.states):
                    return  # It is a remark, such as `observed by the nurse`.
                raise InputError(
                    f"the property `observed` of {name} must name one of its states "
                    f"({', '.join(variable.states[:20])}), not {state!r}",
                    location,
                )
            self._observations.append((name, variable.states.index(state)))
            return
        original, spelling = self._originals.get(name, variable), unquote(match[2].strip('"'))
        if match[1] is None:
            self._originals[name] = original._replace(name=spelling)
        elif (index := int(match[1])) < len(states := original.states):
            states = (*states[:index], spelling, *states[index + 1 :])
            self._originals[name] = original._replace(states=states)

    def create_family(
        self, child: str, parents: Sequence[str], location: SourceLocation, noisy_max: bool = False
    ) -> Family:
        for name in (child, *parents):
            if name not in self._variables:
                hint = suggest_name(name, self._variables)
                raise InputError(f"{name} is not a declared variable.{hint}", location)
        if child in self._tables:
            first = self._tables[child].family.location.line
            raise InputError(f"{child} already has a table on line {first}", location)
        if len(set(parents)) < len(parents):
            raise InputError(
                f"{child} has the parent {_find_most_frequent(parents)} twice", location
            )
        variable, given = self._variables[child], tuple(self._variables[name] for name in parents)
        row_count = 1
        for _, states, _ in given:
            row_count = row_count + len(states) if noisy_max else row_count * len(states)
            if row_count > self._max_rows:
                raise TABLE_ROWS.create_error(f"the table of {child} has too many rows", location)
        self._room -= row_count * len(variable.states)
        if self._room < 0:
            raise GROUND_SIZE.create_error(
                f"the tables up to {child} hold too many numbers", location
            )
        return Family(variable, given, row_count, location, noisy_max)

    def add_table(
        self, family: Family, rows: Floats, locate_row: Callable[[int], SourceLocation]
    ) -> None:
        """`rows` are in the order of `Family.row_label`. `locate_row` serves error messages."""
        self._tables[family.child.name] = _Table(family, rows, locate_row)

    def fill_blank_rows(self, family: Family, rows: Floats) -> None:
        """Makes rows of zeros uniform, with a warning. Editors save unfilled rows that way."""
        blank = ~rows.any(axis=1)
        if blank.any():
            rows[blank] = 1 / rows.shape[1]
            self._warnings.append(
                f"{family.location!r}: the table of {family.child.name} has only zeros in "
                f"{blank.sum()} of its {len(rows)} rows; those are read as uniform"
            )

    def finish(self) -> Problem:
        if not self._variables:
            raise InputError("the file declares no variable", SourceLocation(self._source, 1))
        for name, _, location in self._variables.values():
            if name not in self._tables:
                raise InputError(f"{name} has no probability table", location)
        restored = Assembly(self._source)  # Its checks apply to the original names too.
        for name, variable in self._variables.items() if self._originals else ():
            restored.declare(*self._originals.get(name, variable))
        tables = self._sort_topologically()
        builder = NetworkBuilder([self._source.name])
        nodes: dict[str, int] = {}
        for family, rows, _ in tables:
            parents = [nodes[parent.name] for parent in family.parents]
            variable = self._originals.get(family.child.name, family.child)
            nodes[family.child.name] = _add_node(
                builder, family._replace(child=variable), parents, rows
            )
        network = _normalize_rows(builder.build(), tables)
        evidence = [
            EvidenceFactor(
                nodes[name], tuple(float(v == value) for v in range(network.sizes[nodes[name]]))
            )
            for name, value in self._observations
        ]
        return Problem(network, queries=(), evidence=evidence, warnings=tuple(self._warnings))

    def _sort_topologically(self) -> list[_Table]:
        """The tables in the order of declaration, except that ancestors are moved forward."""
        ordered: dict[str, _Table] = {}
        path: dict[str, None] = {}  # an ordered set: each name is a parent of the one before
        unvisited = [iter(self._variables)]  # the roots, then the parents of each name on the path
        while unvisited:
            name = next((name for name in unvisited[-1] if name not in ordered), None)
            if name is None:
                unvisited.pop()
                if path:
                    finished, _ = path.popitem()
                    ordered[finished] = self._tables[finished]
                continue
            family = self._tables[name].family
            if name in path:
                names = [*path, name]
                cycle = " <- ".join(names[names.index(name) :])
                raise InputError(f"the network has a cycle: {cycle}", family.location)
            path[name] = None
            unvisited.append(iter([parent.name for parent in family.parents]))
        return list(ordered.values())


def _add_node(builder: NetworkBuilder, family: Family, parents: list[int], rows: Floats) -> int:
    name, states, _ = family.child
    line = family.location.line
    if not family.noisy_max:
        return builder.add_table_node(name, states, parents, rows, file=0, line=line)
    sizes = [builder.sizes[parent] for parent in parents]
    conditions = [
        [create_value_test(parent, value, size)] if size > 1 else []
        for parent, size in zip(parents, sizes, strict=True)
        for value in range(size)
    ]
    causes = []
    for row, tests in zip(rows.tolist(), [*conditions, []], strict=True):
        index = builder.add_row(row, file=0, line=line)
        if any(row[1:]):  # A row that never fires is no cause, but is still checked.
            causes.append((index, tests))
    return builder.add_cause_node(name, states, len(states), causes)


def _find_most_frequent(names: Iterable[str]) -> str:
    return Counter(names).most_common(1)[0][0]


def _normalize_rows(network: Network, tables: Sequence[_Table]) -> Network:
    """Every row divided by its sum, in one pass. `tables` has an entry for each node."""
    numbers, starts = network.parameters, network.row_start[:-1]

    def create_error(row: int, complaint: str) -> InputError:
        first_rows = np.cumsum([0, *(table.family.row_count for table in tables)])
        node = int(np.searchsorted(first_rows, row, side="right")) - 1
        family, _, locate_row = tables[node]
        row -= int(first_rows[node])
        subject = f"the row {family.format_row_label(row)}" if family.parents else "the table"
        return InputError(f"{subject} of {family.child.name} {complaint}", locate_row(row))

    in_range = (numbers >= 0) & (numbers <= 1 + MAX_ROUNDING_ERROR)
    if not in_range.all():
        first = int(in_range.argmin())
        row = int(np.searchsorted(starts, first, side="right")) - 1
        raise create_error(row, f"holds {numbers[first]:g}, which is not a probability")
    sums = np.add.reduceat(numbers, starts)
    errors = np.abs(sums - 1)
    if errors.max() > 1e-4:
        wrong = errors > _compute_rounding_errors(network) + 1e-12
        if wrong.any():
            row = int(wrong.argmax())
            raise create_error(row, f"sums to {sums[row]:.6g}, not 1")
    # A row that is off only by the error of adding floats keeps the numbers as they were written.
    sums[errors < 1e-15] = 1
    return network._replace(parameters=numbers / np.repeat(sums, np.diff(network.row_start)))


def _compute_rounding_errors(network: Network) -> Floats:
    """How far rounding can have moved each row's sum."""
    half_units = estimate_rounding_errors(network.parameters)
    errors: Floats = np.add.reduceat(half_units, network.row_start[:-1])
    return errors.clip(max=MAX_ROUNDING_ERROR)
