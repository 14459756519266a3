"""The operators and functions of arithmetic: what a program may name, and what each computes."""

import math
import operator
import sys
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any

type Number = Any  # int, float or Fraction

SMALL_RESULT = 1e-4
MAX_BITS = 8192  # Python can still print an integer of this length.
_FROM_MATH = ("floor", "ceil", "sqrt", "exp", "log", "sin", "cos", "tan")
_MORE_FROM_MATH = (
    *("log10", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
    *("gamma", "lgamma", "erf", "erfc"),
)

AS_PROLOG = "prolog:"  # begins the name of an operation as ProbLog defines it
SETTLED = f"{AS_PROLOG}is"  # the rounding that ProbLog's `is` applies
PROLOG_CONSTANTS: Mapping[Any, float] = frozendict(
    pi=math.pi, e=math.e, epsilon=sys.float_info.epsilon, inf=math.inf
)


def count_bits(number: int | Fraction) -> int:
    return max(number.numerator.bit_length(), number.denominator.bit_length())


def _divide_numbers(left: Number, right: Number) -> Number:
    if type(left) is int and type(right) is int and left % right == 0:
        return left // right
    return left / right


def _raise_to_power(base: Number, exponent: Number) -> Number:
    if isinstance(base, float) or isinstance(exponent, float) or exponent.denominator != 1:
        return math.pow(base, exponent)
    if (count_bits(base) - 1) * abs(exponent) > MAX_BITS:
        return math.pow(base, exponent)
    return base**exponent


def _round_half_away(number: Number) -> int:
    """Halves go away from zero."""
    whole: int = math.floor(abs(Fraction(number)) + Fraction(1, 2))
    return whole if number >= 0 else -whole


def round_result(number: Number, magnitude: float = 0.0) -> Number:
    """ProbLog keeps 15 decimal places of a result.

    A small one instead keeps 15 digits of the `magnitude` to which its rounding error is relative.
    """
    if type(number) is not float or not number:
        return number
    magnitude = max(magnitude, abs(number))
    return (
        round(number, 15 if magnitude >= SMALL_RESULT else 14 - math.floor(math.log10(magnitude)))
        + 0.0
    )


def _shift_left(number: Number, places: Number) -> Number:
    return number << min(places, MAX_BITS + 1)


type _Operations = Mapping[tuple[str, int], Callable[..., Number]]

_OWN: _Operations = {
    ("+", 2): operator.add,
    ("-", 2): operator.sub,
    ("*", 2): operator.mul,
    ("/", 2): _divide_numbers,
    ("//", 2): operator.floordiv,
    ("mod", 2): operator.mod,
    ("**", 2): _raise_to_power,
    ("-", 1): operator.neg,
    ("min", 2): min,
    ("max", 2): max,
    ("abs", 1): abs,
    ("round", 1): _round_half_away,
    ("ceiling", 1): math.ceil,
    **{(name, 1): getattr(math, name) for name in _FROM_MATH},
}
_PROLOG: _Operations = {
    **_OWN,
    ("/", 2): operator.truediv,
    ("div", 2): lambda left, right: (left - left % right) // right,
    ("rem", 2): operator.mod,
    ("^", 2): _raise_to_power,
    ("exp", 2): math.pow,
    ("/\\", 2): operator.and_,
    ("\\/", 2): operator.or_,
    **{(name, 2): operator.xor for name in ("xor", "#", "><")},
    ("<<", 2): _shift_left,
    (">>", 2): operator.rshift,
    ("atan", 2): math.atan2,
    ("atan2", 2): math.atan2,
    ("+", 1): operator.pos,
    ("\\", 1): operator.invert,
    ("round", 1): round,
    ("float", 1): float,
    ("sign", 1): lambda number: (number > 0) - (number < 0),
    ("float_fractional_part", 1): lambda number: number - int(number),
    **{(name, 1): int for name in ("integer", "truncate", "float_integer_part")},
    **{(name, 1): getattr(math, name) for name in _MORE_FROM_MATH},
}
OPERATIONS: _Operations = {
    **_OWN,
    **{(AS_PROLOG + name, arity): function for (name, arity), function in _PROLOG.items()},
    (SETTLED, 1): round_result,
}
FUNCTIONS = {name: arity for name, arity in _OWN if name.isalpha()}
