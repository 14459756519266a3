"""From gates to factors: small tables whose product, summed, is the probability of the evidence.

A variable `v` is the dimension `2 * v`. A gate with several factors also has an accumulator,
`2 * v + 1`, which holds the highest value fired by the causes inside one table. Where two tables
that have it are multiplied, it takes the greater of their values; once all have met, it becomes
the variable. So a noisy-or never has a table, nor a fixed chain, and nothing is subtracted.
"""

from collections.abc import Iterator, Mapping
from math import prod
from typing import NamedTuple

import numpy as np

from horn2bn.compiler.dense.exclusion import Member, merge_exclusive
from horn2bn.compiler.dense.ordering import Outline
from horn2bn.compiler.dense.shapes import SLOT_SHIFT, CauseForms, Shape, tabulate_causes
from horn2bn.compiler.evidence_layout import EvidenceLayout
from horn2bn.network.gates import FIRST_PARAMETER, ONE, Cause, CptNode, Gate
from horn2bn.runtime.errors import ImpossibleEvidenceError

_JOINT_ROWS = 256  # Causes with different parents share a table only if it is this small.
_MAX_BODY_LENGTH = 4
_MAX_MAXIMISED_OR_WIDTH = 4


class Factor(NamedTuple):
    dimensions: tuple[int, ...]
    shape: Shape
    bases: tuple[int, ...]
    requires_gradient: bool = False  # whether the backward pass goes to it


class FactorGraph(NamedTuple):
    factors: list[Factor]
    domains: dict[int, int]  # each dimension's possible values, as a mask
    sizes: dict[int, int]  # how many those are, where they are several
    maximised: frozenset[int] = frozenset()  # dimensions that go by maximum, after the sums

    def create_outline(self) -> Outline:
        return Outline([factor.dimensions for factor in self.factors], self.sizes, self.maximised)


class Factoriser:
    """Makes the factor graphs of one problem's parts, which share their shapes."""

    def __init__(self, evidence_layout: EvidenceLayout, fresh: Iterator[int]) -> None:
        self._evidence_layout = evidence_layout
        self._fresh = fresh  # numbers for new variables
        self._shapes: dict[object, Shape | None] = {}
        # Of the part in hand.
        self._factors: list[Factor] = []
        self._sizes: dict[int, int] = {}
        self._domains: dict[int, int] = {}
        self._maximised: set[int] = set()

    def factorise(
        self, nodes: dict[int, Gate | CptNode], split: Mapping[int, bool] = frozendict()
    ) -> FactorGraph:
        """`nodes` come parents first. A parent that is not among them has a fixed value.

        `split` are the variables of split choices, and whether each is to be maximised.
        """
        gates = nodes
        members: dict[int, Member] = {}
        if any(gate.size > 2 for gate in gates.values()):
            gates, members = merge_exclusive(gates, self._evidence_layout.maximised, split)
        self._factors = []
        self._sizes = {variable: gate.size for variable, gate in gates.items()}
        self._domains = {2 * variable: (1 << size) - 1 for variable, size in self._sizes.items()}
        self._maximised = {
            variable for variable in gates if variable in self._evidence_layout.maximised
        }
        self._maximised.update(variable for variable in split if split[variable])
        for node in nodes:
            if node in self._evidence_layout.touched:
                self._add_evidence(node, members.get(node) or Member(node, 0, nodes[node].size))
        for variable, gate in gates.items():
            if isinstance(gate, CptNode):
                self._add_table(variable, gate)
            else:
                self._add_gate(variable, gate)
        graph = _prune_domains(self._factors, self._domains)
        return graph._replace(maximised=frozenset(2 * variable for variable in self._maximised))

    def _get_size(self, variable: int) -> int:
        if variable not in self._sizes:  # A fixed parent in another part.
            self._sizes[variable] = int(self._evidence_layout.network.sizes[variable])
            self._domains[2 * variable] = self._evidence_layout.allowed[variable]
        return self._sizes[variable]

    def _add_evidence(self, node: int, member: Member) -> None:
        dimension, size = 2 * member.variable, self._sizes[member.variable]
        if node in self._evidence_layout.allowed:
            self._domains[dimension] &= member.translate_mask(self._evidence_layout.allowed[node])
        for base, requires_gradient in self._evidence_layout.multipliers.get(node, ()):
            key = size, member.shift, member.size
            shape = self._shapes.get(key)
            if shape is None:
                offsets = np.array([member.translate_value(value) for value in range(size)])
                shape = self._shapes[key] = Shape(1 << SLOT_SHIFT | offsets)
            self._factors.append(Factor((dimension,), shape, (0, base), requires_gradient))

    def _add_table(self, variable: int, table: CptNode) -> None:
        scope = (*table.parents, variable)
        sizes = tuple(map(self._get_size, scope))
        start = table.base - FIRST_PARAMETER
        possible = self._evidence_layout.network.parameters[start : start + prod(sizes)] > 0
        key = sizes, possible.tobytes()
        shape = self._shapes.get(key)
        if shape is None:
            codes = (1 << SLOT_SHIFT | np.arange(possible.size)) * possible
            shape = self._shapes[key] = Shape(codes.reshape(sizes))
        dimensions = tuple(2 * member for member in scope)
        self._factors.append(
            Factor(
                dimensions,
                shape,
                (0, table.base),
                self._evidence_layout.parameters_require_gradient,
            )
        )

    def _add_gate(self, variable: int, gate: Gate) -> None:
        by_parents: dict[tuple[int, ...], list[Cause]] = {}
        for cause in gate.causes:
            if len(cause[0]) > _MAX_BODY_LENGTH:
                cause = self._shorten_body(cause)
            by_parents.setdefault(tuple([test[0] for test in cause[0]]), []).append(cause)
        if self._maximised and gate.size == 2 and self._is_wide_and_determined(by_parents):
            self._add_maximised_chain(variable, list(by_parents.values()))
            return

        tables = self._create_joint_table(gate.size, by_parents)
        if not tables:
            for parents, causes in by_parents.items():
                together = self._create_table(parents, gate.size, causes)
                tables += together or [
                    table
                    for cause in causes
                    for table in self._create_table(parents, gate.size, [cause])
                ]
        own = 2 * variable + (len(tables) > 1)
        requires_gradient = self._evidence_layout.parameters_require_gradient
        self._domains.setdefault(own, self._domains[2 * variable])
        self._factors += [
            Factor((*dimensions, own), shape, bases, requires_gradient)
            for dimensions, shape, bases, _ in tables
        ]

    def _is_wide_and_determined(self, by_parents: dict[tuple[int, ...], list[Cause]]) -> bool:
        """Whether the causes are many and certain, and test only what is maximised or fixed."""
        return len(by_parents) > _MAX_MAXIMISED_OR_WIDTH and all(
            all(len(outcomes) == 1 for _, _, outcomes in causes)
            and all(parent in self._maximised or self._is_fixed(parent) for parent in parents)
            for parents, causes in by_parents.items()
        )

    def _is_fixed(self, variable: int) -> bool:
        return variable not in self._sizes or self._domains[2 * variable].bit_count() == 1

    def _add_maximised_chain(self, variable: int, groups: list[list[Cause]]) -> None:
        """Summing out an accumulator first would put all the parents in one table. But a sum over
        what the maximised variables determine has one term, so it can be a maximum instead."""
        links = [*(self._add_flag() for _ in groups[1:]), variable]
        self._maximised.update(links)
        carried: list[Cause] = []
        for link, causes in zip(links, groups, strict=True):
            self._add_gate(link, Gate(2, [*carried, *causes]))
            carried = [(((link, 0b10),), 0, ((1, ONE),))]

    def _add_flag(self) -> int:
        flag = next(self._fresh)
        self._sizes[flag], self._domains[2 * flag] = 2, 0b11
        return flag

    def _create_joint_table(
        self, size: int, by_parents: dict[tuple[int, ...], list[Cause]]
    ) -> list[Factor]:
        """One table for a whole gate whose causes, on different parents, exclude each other."""
        if not by_parents:
            return self._create_table((), size, [])
        if not 1 < len(by_parents) <= 16:
            return []
        first, *others = by_parents
        # Exclusion needs a parent in common, and a plain `or` is better left to the accumulator.
        if not set(first).intersection(*others):
            return []
        parents = tuple(sorted(set(first).union(*others)))
        if prod(map(self._get_size, parents)) > _JOINT_ROWS:
            return []
        causes = [cause for some in by_parents.values() for cause in some]
        return self._create_table(parents, size, causes)

    def _create_table(
        self, parents: tuple[int, ...], size: int, causes: list[Cause]
    ) -> list[Factor]:
        """A factor that lacks its last dimension, or none if the causes cannot share one."""
        forms: CauseForms = tuple(
            [
                (tuple([(parents.index(parent), mask) for parent, mask in tests]), outcomes)
                for tests, _, outcomes in causes
            ]
        )
        key = tuple(map(self._get_size, parents)), size, forms
        try:
            shape = self._shapes[key]
        except KeyError:
            shape = self._shapes[key] = tabulate_causes(*key)
        if shape is None:
            return []
        bases = (0, *[cause[1] for cause in causes])
        return [Factor(tuple([2 * parent for parent in parents]), shape, bases)]

    def _shorten_body(self, cause: Cause) -> Cause:
        """A long body holds unless a new gate, "some test fails", is true."""
        tests, base, outcomes = cause
        failure = self._add_flag()
        failures: list[Cause] = [(((parent, ~mask),), 0, ((1, ONE),)) for parent, mask in tests]
        self._add_gate(failure, Gate(2, failures))
        return ((failure, 0b01),), base, outcomes


def _prune_domains(factors: list[Factor], domains: dict[int, int]) -> FactorGraph:
    """Drops the values that no nonzero cell supports, until there are none (arc consistency)."""

    def narrow_accumulator(dimension: int) -> list[int]:
        domains[dimension | 1] = (1 << domains[dimension].bit_length()) - 1
        return watchers.get(dimension | 1, [])

    watchers: dict[int, list[int]] = {}
    pending = dict.fromkeys(i for i, factor in enumerate(factors) if factor.shape.has_zeros)
    for index in pending:
        for dimension in factors[index].dimensions:
            watchers.setdefault(dimension, []).append(index)
    for dimension in domains:
        if dimension & 1:
            narrow_accumulator(dimension - 1)
    if not all(domains.values()):
        raise ImpossibleEvidenceError("the evidence is impossible")
    while pending:
        batch, pending = pending, {}
        for index in batch:
            dimensions, shape, _, _ = factors[index]
            before = tuple([domains[dimension] for dimension in dimensions])
            after = shape.support(before)
            if after == before:
                continue
            if not after[0]:
                raise ImpossibleEvidenceError("the evidence is impossible")
            for dimension, old, new in zip(dimensions, before, after, strict=True):
                if new != old and not dimension & 1:
                    domains[dimension] = new
                    pending.update(dict.fromkeys(watchers[dimension]))
                    if dimension | 1 in domains:
                        pending.update(dict.fromkeys(narrow_accumulator(dimension)))

    narrowed = []
    for dimensions, shape, bases, requires_gradient in factors:
        shape, axes = shape.restrict(tuple([domains[dimension] for dimension in dimensions]))
        if len(axes) < len(dimensions):
            dimensions = tuple([dimensions[axis] for axis in axes])
        if not shape.is_unit:
            narrowed.append(Factor(dimensions, shape, bases, requires_gradient))
    sizes = {dimension: mask.bit_count() for dimension, mask in domains.items() if mask & mask - 1}
    return FactorGraph(narrowed, domains, sizes)
