"""Which of a network's numbers are free, and how they are tied together."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product
from math import prod
from typing import NamedTuple

import numpy as np

from horn2bn.network.network import Network, Problem
from horn2bn.runtime.arrays import Floats, Ints, concatenate_ranges
from horn2bn.runtime.errors import InputError

REST = -1  # in place of a number: what a row's `?`s and written numbers leave
MIN_PARAMETER = (
    1e-20  # While it is being learned, a parameter is never quite 0, or it could not grow.
)


class Tie(NamedTuple):
    """`?`s that share a mass, in every row of the network in which they stand."""

    mass: float
    rows: int
    numbers: Sequence[int]  # which `?` each is, or REST
    names: Sequence[str]
    cells: Sequence[Sequence[int]]  # for each, its places in the parameters


class TableShape(NamedTuple):
    first: int  # in the parameters
    name: str
    states: Sequence[str]
    parents: Sequence[int]  # among the tables


def find_ties(problem: Problem) -> list[Tie]:
    network = problem.network
    marked = [*network.unknowns.tolist(), *([index, REST] for index in network.remainders.tolist())]
    by_row: dict[int, list[tuple[int, int]]] = {}
    for index, number in marked:
        row = int(network.row_start.searchsorted(index, side="right")) - 1
        by_row.setdefault(row, []).append((number, index))
    found: dict[tuple[float, tuple[int, ...]], list[tuple[float, list[tuple[int, int]]]]] = {}
    for row, cells in by_row.items():
        free = {index for _, index in cells}
        written = range(network.row_start[row], network.row_start[row + 1])
        mass = 1 - sum(float(network.parameters[index]) for index in written if index not in free)
        key = round(mass, 12), tuple(sorted(number for number, _ in cells))
        found.setdefault(key, []).append((mass, cells))
    for number, count in Counter(n for _, numbers in found for n in set(numbers)).items():
        if count > 1 and number != REST:
            raise InputError(
                f"{problem.unknown_names[number]}: this `?` shares its row with different numbers "
                "in different instances, so no one value fits; give each case a clause of its own"
            )
    ties = []
    for (_, all_numbers), rows in sorted(found.items(), key=lambda item: item[0][1][-1]):
        numbers = sorted(set(all_numbers), key=lambda number: (number == REST, number))
        names = [problem.unknown_names[number] for number in numbers if number != REST]
        places = [
            [index for _, cells in rows for n, index in cells if n == number] for number in numbers
        ]
        ties.append(Tie(rows[0][0], len(rows), numbers, names, places))
    return ties


def find_tables(network: Network) -> list[TableShape]:
    """Nothing for a program, and nothing for a Markov network, whose tables are not the user's."""
    nodes = np.flatnonzero(network.table_row >= 0).tolist()
    if not nodes or not all(network.states):
        return []
    firsts = np.where(network.table_row >= 0, network.row_start[network.table_row], -1).tolist()
    parents, bounds = network.parents.tolist(), network.parent_start.tolist()
    return [
        TableShape(
            first, network.names[node], states or (), parents[bounds[node] : bounds[node + 1]]
        )
        for node, (first, states) in enumerate(zip(firsts, network.states, strict=True))
    ]


class ParameterTying:
    """A *slot* is one free number, which stands in some cells of the parameters. The slots of a
    *group* share its mass; one of them may be the rest, which the user never names."""

    def __init__(self, ties: Sequence[Tie], tables: Sequence[TableShape]) -> None:
        self._ties, self._tables = ties, tables
        if ties:
            places = [cells for tie in ties for cells in tie.cells]
            self.cells = np.array([index for cells in places for index in cells], np.int64)
            self.slot_of = np.repeat(np.arange(len(places)), list(map(len, places)))
            self.is_rest = np.array([number == REST for tie in ties for number in tie.numbers])
            counts = [len(tie.numbers) for tie in ties]
            self.mass = np.array([tie.mass for tie in ties], np.float64)
            # A slot that stands several times in one row takes that many shares.
            self._times = np.bincount(self.slot_of) / np.repeat([tie.rows for tie in ties], counts)
        else:
            own = [table for table in tables if table.first >= 0]
            rows = np.array([self._rows(table) for table in own], np.int64)
            sizes = np.array([len(table.states) for table in own], np.int64)
            self.cells = concatenate_ranges(
                np.array([table.first for table in own], np.int64), rows * sizes
            )
            self.slot_of = np.arange(len(self.cells))
            self.is_rest = np.zeros(len(self.cells), bool)
            counts = np.repeat(sizes, rows).tolist()
            self.mass, self._times = np.ones(len(counts)), np.ones(len(self.cells))
        self.group_of: Ints = np.repeat(np.arange(len(counts)), counts)

    def _rows(self, table: TableShape) -> int:
        return prod(len(self._tables[parent].states) for parent in table.parents)

    def list_names(self) -> Iterator[str]:
        """Of each slot that is not a rest."""
        yield from (name for tie in self._ties for name in tie.names)
        for first, name, states, parents in self._tables:
            others = [self._tables[parent] for parent in parents]
            choices = ([f"{other.name}={state}" for state in other.states] for other in others)
            for given in product(*choices) if first >= 0 else ():
                condition = f" | {', '.join(given)}" if given else ""
                yield from (f"P({name}={state}{condition})" for state in states)

    def read_slots(self, parameters: Floats) -> Floats:
        slots = np.empty(len(self.group_of))
        slots[self.slot_of] = parameters[self.cells]
        return slots

    def write_slots(self, parameters: Floats, slots: Floats) -> Floats:
        changed = parameters.copy()
        changed[self.cells] = slots[self.slot_of]
        return changed

    def gather_counts(self, cell_counts: Floats) -> Floats:
        return np.bincount(self.slot_of, cell_counts, len(self.group_of)).astype(np.float64)

    def group_sums(self, slots: np.ndarray) -> Floats:
        """For each slot, the sum over its group."""
        sums: Floats = np.bincount(self.group_of, slots, len(self.mass))[self.group_of]
        return sums

    def sum_written(self, slots: Floats) -> Floats:
        """For each slot, how much of a row its group takes."""
        return self.group_sums(slots * self._times)

    def estimate_from_counts(self, counts: Floats, otherwise: Floats) -> Floats:
        """The most likely slots; `otherwise` for a group that has no counts."""
        totals = self.group_sums(counts) * self._times
        shares: Floats = otherwise.copy()
        np.divide(counts * self.mass[self.group_of], totals, shares, where=totals > 0)
        return shares

    def normalize_slots(self, slots: Floats) -> Floats:
        return self.estimate_from_counts(slots * self._times, slots)

    def compute_gradient(self, slots: Floats, counts: Floats) -> Floats:
        """Of the log-likelihood in each slot, as the rest makes room; or, in a group with none, as
        the slots are normalised."""
        slopes = counts / np.maximum(slots, MIN_PARAMETER)
        has_rest = self.group_sums(self.is_rest) > 0
        mean = self.group_sums(counts) / np.maximum(self.mass[self.group_of], MIN_PARAMETER)
        result: Floats = slopes - self._times * np.where(
            has_rest, self.group_sums(slopes * self.is_rest), mean
        )
        return result


def clamp_free_parameters(problem: Problem, tying: ParameterTying) -> Problem:
    """The problem with no free number at 0, so that its circuit serves for any values of them."""
    parameters = problem.network.parameters
    parameters = tying.write_slots(
        parameters, np.maximum(tying.read_slots(parameters), MIN_PARAMETER)
    )
    return problem._replace(network=problem.network._replace(parameters=parameters))
