"""From a product of factors to a Bayesian network with evidence, with the same joint weights.

Any factor can be an observed child of its variables, but such a child can never be pruned, and a
sampler learns of it only after drawing. So each variable takes one factor as its own table, if it
can the one that was its conditional distribution. What that factor's rows sum to is a further
factor, which is a constant, and so vanishes, where the product was a Bayesian network all along.
"""

from collections.abc import Iterator, Sequence
from enum import IntEnum
from heapq import heappop, heappush
from math import log
from typing import NamedTuple

import numpy as np

from horn2bn.network.builder import NetworkBuilder
from horn2bn.network.network import EvidenceFactor, Problem
from horn2bn.runtime.arrays import Floats

_FLOAT_ROUNDING = 1e-14  # differences below this are dropped
_PRINTED_ROUNDING = 1e-2  # only guides the choice of tables, and changes no answer


class Factor(NamedTuple):
    scope: tuple[int, ...]
    table: Floats  # an axis for each variable of the scope; not all zero
    line: int


class _Claim(IntEnum):
    """How strongly a factor suggests that it is the table of one of its variables."""

    FILLER = 0  # a factor of ones, for a variable that gets no other
    NONE = 1
    ONE_OF_SEVERAL = 2  # it is a distribution of this variable, but also of another
    LAST = 3  # it is no distribution, but files put a child last
    PRIOR = 4
    LAST_OF_SEVERAL = 5
    ONLY = 6  # it is a distribution of this variable and of no other


def format_variable_name(variable: int) -> str:
    return f"x{variable}"


def convert_factors_to_network(
    file: str, sizes: Sequence[int], factors: Sequence[Factor]
) -> Problem:
    """The log evidence of the result is the log of the partition function."""
    product = _Product(file)
    scaled = [product.scaled(factor) for factor in factors]
    unused = dict(enumerate(scaled))
    for variable, index in _choose_tables(len(sizes), scaled):
        if index is None:
            product.add_variable(variable, Factor((variable,), np.ones(sizes[variable]), 0))
        else:
            product.add_variable(variable, unused.pop(index))
    for factor in unused.values():
        product.add_factor(factor)
    return product.build_problem()


def _list_claims(factor: Factor) -> list[_Claim]:
    """One for each variable of the scope."""
    table, last = factor.table, len(factor.scope) - 1
    if last == 0:
        return [_Claim.PRIOR if abs(table.sum() - 1) < _PRINTED_ROUNDING else _Claim.NONE]
    fits = [axis for axis in range(last + 1) if _is_constant(table.sum(axis), _PRINTED_ROUNDING)]
    claims = [_Claim.NONE] * (last + 1)
    for axis in fits:
        several = _Claim.LAST_OF_SEVERAL if axis == last else _Claim.ONE_OF_SEVERAL
        claims[axis] = several if len(fits) > 1 else _Claim.ONLY
    if claims and not fits:
        claims[last] = _Claim.LAST
    return claims


def _is_constant(table: Floats, tolerance: float) -> bool:
    return bool(table.min() >= table.max() * (1 - tolerance))


def _choose_tables(count: int, factors: Sequence[Factor]) -> Iterator[tuple[int, int | None]]:
    """Each variable with the index of its factor, if it gets one, parents first.

    A factor is on offer once only one of its variables lacks a table, so no cycle can form. The
    offer that falls least short of the best claim on its variable is taken first, and among
    equals one that is a distribution already.
    """
    claims = [dict(zip(factor.scope, _list_claims(factor), strict=True)) for factor in factors]
    best = [_Claim.FILLER] * count
    mentions: list[list[int]] = [[] for _ in range(count)]
    for index, waiting in enumerate(claims):
        for variable, claim in waiting.items():
            best[variable] = max(best[variable], claim)
            mentions[variable].append(index)
    offers: list[tuple[int, bool, int, int | None]] = []

    def offer(variable: int, claim: _Claim, index: int | None) -> None:
        heappush(offers, (best[variable] - claim, claim < _Claim.PRIOR, variable, index))

    def offer_if_ready(index: int) -> None:
        if len(claims[index]) == 1:
            offer(*next(iter(claims[index].items())), index)

    for variable in range(count):
        offer(variable, _Claim.FILLER, None)
    for index in range(len(factors)):
        offer_if_ready(index)
    placed: set[int] = set()
    while len(placed) < count:
        _, _, variable, chosen = heappop(offers)
        if variable not in placed:
            placed.add(variable)
            yield variable, chosen
            for index in mentions[variable]:
                del claims[index][variable]
                offer_if_ready(index)


class _Product:
    """A network, its findings and a constant, which multiply to the factors added so far."""

    def __init__(self, file: str) -> None:
        self._builder = NetworkBuilder([file])
        self._nodes: dict[int, int] = {}
        self._findings: list[EvidenceFactor] = []
        self._log_constant = 0.0

    def scaled(self, factor: Factor) -> Factor:
        """The factor with no number above 1, so that its sums cannot overflow."""
        peak = float(factor.table.max())
        if peak <= 1:
            return factor
        self._log_constant += log(peak)
        return factor._replace(table=factor.table / peak)

    def add_variable(self, variable: int, factor: Factor) -> None:
        """The factor's other variables must have been added."""
        axis = factor.scope.index(variable)
        parents = factor.scope[:axis] + factor.scope[axis + 1 :]
        size = factor.table.shape[axis]
        rows = factor.table.transpose(*range(axis), *range(axis + 1, len(factor.scope)), axis)
        sums = rows.sum(axis=-1, keepdims=True)
        if np.abs(sums - 1).max() > _FLOAT_ROUNDING:
            # A row of zeros may be any distribution, since the factor of sums rules it out.
            rows = np.divide(rows, sums, out=np.full(rows.shape, 1 / size), where=sums > 0)
            self.add_factor(Factor(parents, sums[..., 0], factor.line))
        states = tuple(map(str, range(size)))
        self._nodes[variable] = self._add_node(
            format_variable_name(variable), states, parents, rows, factor.line
        )

    def add_factor(self, factor: Factor) -> None:
        peak = float(factor.table.max())
        self._log_constant += log(peak)
        if not _is_constant(factor.table, _FLOAT_ROUNDING):
            rows = np.stack([peak - factor.table, factor.table], axis=-1) / peak
            node = self._add_node("", None, factor.scope, rows, factor.line)
            self._findings.append(EvidenceFactor(node, (0.0, 1.0)))

    def _add_node(
        self,
        name: str,
        states: tuple[str, ...] | None,
        parents: Sequence[int],
        rows: Floats,
        line: int,
    ) -> int:
        nodes = [self._nodes[parent] for parent in parents]
        return self._builder.add_table_node(name, states, nodes, rows, 0 if line else -1, line)

    def build_problem(self) -> Problem:
        return Problem(self._builder.build(), (), self._findings, log_constant=self._log_constant)
