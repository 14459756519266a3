"""Checks the probabilities of a clause, as far as they can be known without grounding it."""

import operator
from collections.abc import Callable, Sequence
from decimal import Context
from fractions import Fraction
from math import inf

import numpy as np

from horn2bn.language.program import Unknown
from horn2bn.language.terms import Term
from horn2bn.runtime.arrays import Floats
from horn2bn.runtime.errors import InputError, SourceLocation

MAX_ROUNDING_ERROR = 0.05  # of a sum of probabilities

_OPERATIONS: dict[tuple[Term, int], Callable[..., Fraction]] = {
    ("+", 2): operator.add,
    ("-", 2): operator.sub,
    ("*", 2): operator.mul,
    ("/", 2): operator.truediv,
    ("-", 1): operator.neg,
}


def estimate_rounding_errors(probabilities: Floats) -> Floats:
    """A number with at most two decimals may have been rounded to two, and any other to three."""
    hundredths = probabilities * 100
    return np.where(np.abs(hundredths - np.rint(hundredths)) < 1e-9, 0.005, 0.0005)


def exceeds_one_by_rounding(probabilities: Sequence[Fraction]) -> bool:
    """Whether the sum is above 1, and could be 1 before the numbers were rounded."""
    excess = sum(probabilities) - 1
    if excess <= 0:
        return False
    errors = estimate_rounding_errors(np.array([p for p in probabilities if p], np.float64))
    return bool(excess < min(errors.sum(), MAX_ROUNDING_ERROR) - 1e-12)


def check_probabilities(
    probabilities: Sequence[Term | Unknown],
    locations: Sequence[SourceLocation],
    allows_rounding: bool = False,
) -> None:
    """Each alternative lies between 0 and 1, and so does their sum."""
    known: list[Fraction] = []
    for probability, location in zip(probabilities, locations, strict=True):
        try:
            value = _convert_to_exact(
                probability.start if isinstance(probability, Unknown) else probability
            )
        except ZeroDivisionError:
            raise InputError("this probability divides by zero", location) from None
        if value is None:
            continue
        if not 0 <= value <= 1:
            shown = _format_probability(value)
            advice = f"; for a percentage write {shown}%" if 2 <= value <= 100 else ""
            raise InputError(f"a probability lies between 0 and 1, not {shown}{advice}", location)
        known.append(value)
    if allows_rounding and exceeds_one_by_rounding(known):
        return
    # Numbers this long were printed from floats, and may miss 1 by their rounding.
    printed = any(value.denominator > 10**14 for value in known)
    if (total := sum(known, Fraction())) > 1 + (Fraction(1, 10**15) * len(known) if printed else 0):
        raise InputError(
            f"these alternatives exclude each other, but their probabilities sum to "
            f"{_format_probability(total)}, which is above 1",
            locations[0],
        )


def _convert_to_exact(term: Term | None) -> Fraction | None:
    if isinstance(term, int | float) and abs(term) != inf:
        return Fraction(repr(term))
    if isinstance(term, tuple) and (operation := _OPERATIONS.get((term[0], len(term) - 1))):
        operands = [_convert_to_exact(operand) for operand in term[1:]]
        return None if None in operands else operation(*operands)
    return None


def _format_probability(value: Fraction) -> str:
    return f"{Context(prec=25).divide(value.numerator, value.denominator):g}"
