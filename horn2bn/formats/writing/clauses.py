"""A ground network seen as clauses: what the writers of programs share."""

import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from horn2bn.formats.writing.numbers import exceeds_one
from horn2bn.formats.writing.output import (
    choose_helper_prefix,
    list_scale_warnings,
    select_written_nodes,
)
from horn2bn.language.terms import Term, format_term
from horn2bn.network.network import Network, Problem

QUOTED = re.compile(r"'(?:[^'\\]|\\.)*'")
_QUOTED_OR_WORD = re.compile(rf"{QUOTED.pattern}|\w+")
_PLAIN_INTEGER = re.compile(r"0|[1-9][0-9]{0,17}")


class Node(NamedTuple):
    """A node as the program spells it."""

    predicate: str
    arguments: tuple[str, ...]
    atom: str
    values: tuple[str, ...] | None  # None for false and true


class Clause(NamedTuple):
    """A cause, or a row of a table."""

    row: tuple[float, ...]
    tests: Sequence[Sequence[int]]  # as the network's, but a table's row may test for value 0
    learned: Collection[int]  # the values whose probabilities stay `?`


class GroundProgram:
    def __init__(self, problem: Problem, spell_name: Callable[[str], str]) -> None:
        self._problem = problem
        self._network = network = problem.network
        self._spell_name = cache(spell_name)
        self._values = cache(self._format_values)
        terms = problem.terms or [(name,) if name else None for name in network.names]
        self.prefix = choose_helper_prefix({term[0] for term in terms if term})
        self.nodes = {
            node: self._format_node(node, terms[node]) for node in select_written_nodes(problem)
        }
        self._learned = _find_learnable_rows(network)
        self._row_start: list[int] = network.row_start.tolist()
        self._parameters: list[float] = network.parameters.tolist()

    def _format_node(self, node: int, term: tuple[Term, ...] | None) -> Node:
        parts = term or (f"{self.prefix}{node}",)
        name, *arguments = [format_term(part, self._spell_name) for part in parts]
        values = self._values(self._network.states[node], int(self._network.sizes[node]))
        return Node(name, tuple(arguments), format_atom(name, arguments), values)

    def _format_values(self, states: tuple[str, ...] | None, size: int) -> tuple[str, ...] | None:
        if states is None:
            return None if size == 2 else tuple(map(str, range(size)))
        name = self._spell_name
        if not self._problem.terms:
            return tuple(s if _PLAIN_INTEGER.fullmatch(s) else name(s) for s in states)
        # A program's states are terms, spelt as in an answer: their bare names may need quotes.
        return tuple(
            _QUOTED_OR_WORD.sub(lambda word: name(word[0]) if word[0][0].isalpha() else word[0], s)
            for s in states
        )

    def format_clauses(self, node: int) -> Iterator[Clause]:
        rows = (
            self._format_table_rows(node)
            if self._network.table_row[node] >= 0
            else self._format_causes(node)
        )
        for row, tests in rows:
            numbers = self._parameters[self._row_start[row] : self._row_start[row + 1]]
            yield Clause(tuple(numbers), tests, self._learned.get(row, ()))

    def _format_causes(self, node: int) -> Iterator[tuple[int, Sequence[Sequence[int]]]]:
        network = self._network
        for cause in range(network.cause_start[node], network.cause_start[node + 1]):
            tests = network.tests[network.test_start[cause] : network.test_start[cause + 1]]
            yield int(network.cause_row[cause]), tests.tolist()

    def _format_table_rows(self, node: int) -> Iterator[tuple[int, Sequence[Sequence[int]]]]:
        network = self._network
        parents = network.parents[network.parent_start[node] : network.parent_start[node + 1]]
        tests = [
            [(parent, value, value, 1) for value in range(network.sizes[parent])]
            for parent in parents.tolist()
        ]
        return enumerate(product(*tests), start=int(network.table_row[node]))

    def witness(self, index: int) -> tuple[str, list[float]]:
        """A finding as a new child that is observed: its atom, and its chance given each value."""
        weights = self._problem.evidence[index].weights
        return f"{self.prefix}seen{index + 1}", [
            weight / _compute_weight_scale(weights) for weight in weights
        ]

    def list_warnings(self) -> list[str]:
        problem = self._problem
        scales = [math.log(_compute_weight_scale(finding.weights)) for finding in problem.evidence]
        warnings = list_scale_warnings(problem.log_constant + sum(scales))
        if sum(map(len, self._learned.values())) < len(self._network.unknowns):
            warnings.append(
                "some `?` are written as their start values: ground clauses cannot share a "
                "parameter, or tie it as the program does; learn from the original"
            )
        return warnings


def format_atom(predicate: str, arguments: Sequence[str]) -> str:
    return f"{predicate}({', '.join(arguments)})" if arguments else predicate


def join_program_sections(*sections: Iterable[str]) -> str:
    texts = ("".join(f"{line}\n" for line in section) for section in sections)
    return "\n".join(text for text in texts if text)


def _compute_weight_scale(weights: Sequence[float]) -> float:
    return max(1.0, *weights)


def _find_learnable_rows(network: Network) -> dict[int, set[int]]:
    """The values that are `?` in each row where one ground clause can say the same.

    Such a clause owns its parameters, and leaves what they do not take to value 0.
    """
    if not len(network.unknowns):
        return {}
    parameters, numbers = network.unknowns.T
    rows = np.searchsorted(network.row_start, parameters, side="right") - 1
    uses = np.bincount(network.cause_row, minlength=len(network.row_start))
    instances = Counter(numbers.tolist())
    values: dict[int, set[int]] = {}
    shared = set()
    for parameter, number, row in zip(parameters, numbers.tolist(), rows.tolist(), strict=True):
        values.setdefault(row, set()).add(int(parameter - network.row_start[row]))
        if instances[number] > 1 or uses[row] != 1:
            shared.add(row)
    heads = np.repeat(np.arange(network.node_count), np.diff(network.cause_start))
    head_of = dict(zip(network.cause_row.tolist(), heads.tolist(), strict=True))

    def can_say(row: int) -> bool:
        # A many-valued relation's row may have been fixing the probability of value 0.
        rest_is_free = network.states[head_of[row]] is None or 0 in values[row]
        starts = network.get_row(row)[1:]
        return rest_is_free and values[row] != {0} and not exceeds_one(starts.tolist())

    return {row: values[row] for row in values if row not in shared and can_say(row)}
