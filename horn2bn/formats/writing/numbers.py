"""Spelling a row of probabilities in a program, so that reading it back loses nothing."""

import math
from collections.abc import Iterable, Sequence
from decimal import Context, Decimal
from fractions import Fraction
from functools import reduce

_EXACT = Context(prec=400)  # enough digits to add any floats up to 1 without rounding
_LARGEST_DENOMINATOR = 1000
_MAX_FLAT_SUM_LENGTH = 16


def exceeds_one(numbers: Iterable[float]) -> bool:
    """Whether the numbers, written as plain decimals, sum to more than 1."""
    return _sum_decimals(Decimal(repr(number)) for number in numbers) > 1


def format_row(row: tuple[float, ...], first: int) -> dict[int, str]:
    """How to write the probability of each possible value from `first` on.

    Read as exact rationals, the numbers leave the remainder that the row has: none if `first` is 0,
    and otherwise `row[0]`, however small.
    """
    decimals = {value: Decimal(repr(number)) for value, number in enumerate(row) if number}
    texts = {value: _format_decimal(number) for value, number in decimals.items()}
    remainder = _EXACT.subtract(
        1, _sum_decimals(n for value, n in decimals.items() if value >= first)
    )
    if _sum_decimals(decimals.values()) != 1:
        fractions = {v: Fraction(row[v]).limit_denominator(_LARGEST_DENOMINATOR) for v in decimals}
        if sum(fractions.values()) == 1 and all(float(f) == row[v] for v, f in fractions.items()):
            texts = {value: str(fraction) for value, fraction in fractions.items()}
        elif not (first and math.isclose(remainder, row[0], rel_tol=1e-13)):
            # The largest number loses least, in relative terms, by making up the difference.
            largest = row.index(max(row))
            others = [text for value, text in texts.items() if value != largest]
            texts[largest] = f"1 - {_format_sum(others)}" if others else "1"
    return {value: text for value, text in texts.items() if value >= first}


def _format_sum(numbers: Sequence[str]) -> str:
    """A sum term by term, since one long literal would be rounded. Halving keeps it shallow."""
    if len(numbers) > _MAX_FLAT_SUM_LENGTH:
        half = len(numbers) // 2
        numbers = [_format_sum(numbers[:half]), _format_sum(numbers[half:])]
    return numbers[0] if len(numbers) == 1 else f"({' + '.join(numbers)})"


def _sum_decimals(numbers: Iterable[Decimal]) -> Decimal:
    return reduce(_EXACT.add, numbers, Decimal(0))


def _format_decimal(number: Decimal) -> str:
    return format(number.normalize(_EXACT), "g")
