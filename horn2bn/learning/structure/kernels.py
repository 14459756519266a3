"""Counting and scoring families. A family's table is flat, with the child varying fastest."""

from math import lgamma, log
from typing import Any, NamedTuple

from horn2bn.circuit.circuit import Offsets
from horn2bn.runtime.arrays import Floats, Ints
from horn2bn.runtime.jit.kernel import Kernel, subroutine
from horn2bn.runtime.jit.primitives import unsigned


class Index(NamedTuple):
    """The rows in which each state occurs, numbering the states of all columns in turn.

    A column's commonest state is left out, since its counts are what the others leave over.
    """

    state_start: Ints  # one entry a column, into `row_start`
    row_start: Ints  # one entry a state, into `rows`
    rows: Offsets
    weights: Floats  # one entry a row


@Kernel
def count_family(
    codes: Any, weights: Floats, members: Ints, sizes: Ints, cells: Offsets, counts: Floats
) -> None:
    """From zeros, finds each row's cell in the table of `members`, and each cell's count."""
    for column in members:
        size = sizes[column]
        for row in range(len(cells)):
            cells[row] = cells[row] * size + codes[column, row]
    for row in range(len(cells)):
        counts[unsigned(cells[row])] += weights[row]


@subroutine
def compute_table_fit(counts: Floats, size: int, prior: float) -> float:
    """The log-likelihood at its maximum; or, given a Dirichlet `prior` for each cell, averaged."""
    fit = 0.0
    for first in range(0, len(counts), size):
        total = 0.0
        for cell in range(first, first + size):
            count = counts[cell]
            if count > 0:
                total += count
                fit += lgamma(count + prior) - lgamma(prior) if prior else count * log(count)
        if total > 0:
            mass = prior * size
            fit -= lgamma(total + mass) - lgamma(mass) if prior else total * log(total)
    return fit


@Kernel
def fit_family(counts: Floats, size: int, prior: float) -> float:
    return compute_table_fit(counts, size, prior)


@Kernel
def fit_extensions(
    index: Index,
    cells: Offsets,
    size: int,
    candidates: Ints,
    priors: Floats,
    counts: Floats,
    part: Floats,
    rest: Floats,
    fits: Floats,
) -> None:
    """The fit of a counted family with each candidate as one more parent.

    That table is a `part` of `counts` for each of the candidate's states, made one at a time.
    """
    rows, weights = index.rows, index.weights
    for column in candidates:
        fit = 0.0
        for cell in range(len(counts)):
            rest[cell] = counts[cell]
        for state in range(index.state_start[column], index.state_start[column + 1]):
            for cell in range(len(counts)):
                part[cell] = 0.0
            for position in range(index.row_start[state], index.row_start[state + 1]):
                row = unsigned(rows[unsigned(position)])
                part[unsigned(cells[row])] += weights[row]
            for cell in range(len(counts)):
                rest[cell] -= part[cell]
            fit += compute_table_fit(part, size, priors[column])
        fits[column] = fit + compute_table_fit(rest, size, priors[column])
