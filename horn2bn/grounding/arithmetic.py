"""Arithmetic: on integers and floats in bodies, and on exact rationals in probabilities."""

import math
import sys
from collections.abc import Mapping, Sequence
from fractions import Fraction

from horn2bn.grounding.values import Compound, GroundingError, Value, Values, convert_to_plain_term
from horn2bn.language.functions import (
    AS_PROLOG,
    MAX_BITS,
    OPERATIONS,
    PROLOG_CONSTANTS,
    SETTLED,
    SMALL_RESULT,
    Number,
    count_bits,
    round_result,
)
from horn2bn.language.terms import (
    Term,
    Variable,
    WholeFloat,
    create_float_term,
    fold_term,
    format_term,
)

_NUMBERS = frozenset({int, float, Fraction})
# The operations whose result can be far smaller than the rounding error of an operand.
_CANCELLING = (
    "+",
    "-",
    "abs",
    "mod",
    "rem",
    "sin",
    "cos",
    "tan",
    "log",
    "log10",
    "float_fractional_part",
)


def convert_to_number(value: Value) -> Number:
    if type(value) in _NUMBERS:
        return value
    if type(value) is WholeFloat:
        return float(value)
    if type(value) is Compound and (AS_PROLOG + value.functor, len(value.arguments)) in OPERATIONS:
        # In ProbLog a variable may hold an expression, such as 1/6.
        return fold_term(
            value.term,
            convert_prolog_number,
            lambda name, operands: apply_function(AS_PROLOG + name, operands),
        )
    raise GroundingError(
        f"arithmetic needs a number, but got {format_term(convert_to_plain_term(value))}"
    )


def convert_prolog_number(value: Value) -> Number:
    """In ProbLog a variable may also hold the name of a constant, such as `inf`."""
    return (
        PROLOG_CONSTANTS[value]
        if type(value) is str and value in PROLOG_CONSTANTS
        else convert_to_number(value)
    )


def round_expression(
    result: Number, expression: Term, names: Sequence[Variable], values: Values
) -> Number:
    """The `result` of `expression` as ProbLog's `is` rounds it. `values` are those of `names`."""
    if type(result) is not float or not 0 < abs(result) < SMALL_RESULT:
        return round_result(result)
    bindings = dict(zip(names, values, strict=True))
    return round_result(result, _measure_expression(expression, bindings)[1])


def _measure_expression(
    expression: Term, bindings: Mapping[Variable, Value]
) -> tuple[Number, float]:
    """The value, and the magnitude to which its rounding error is relative.

    For `1 - 0.7 - 0.3` that is 1, so the result is noise. For `1e-20 * 0.5` it is the result.
    """

    def measure_leaf(leaf: Term) -> tuple[Number, float]:
        value = bindings[leaf] if type(leaf) is Variable else leaf
        if type(value) is Compound:
            return _measure_expression(value.term, {})
        return convert_prolog_number(value), _compute_magnitude(convert_prolog_number(value))

    def measure_operation(name: str, operands: list[tuple[Number, float]]) -> tuple[Number, float]:
        name = name.removeprefix(AS_PROLOG)
        values, magnitudes = zip(*operands, strict=True)
        result = apply_function(AS_PROLOG + name, values)
        if name in _CANCELLING:
            return result, max(_compute_magnitude(result), *magnitudes)
        if name == "*":
            return result, magnitudes[0] * magnitudes[1]
        if name == "/":
            return result, magnitudes[0] / _compute_magnitude(values[1])
        return result, _compute_magnitude(result)

    return fold_term(expression, measure_leaf, measure_operation)


def _compute_magnitude(value: Number) -> float:
    return float(min(abs(value), sys.float_info.max))


def convert_to_term(result: Number) -> Value:
    return create_float_term(result) if type(result) is float else result


def apply_function(name: str, operands: Sequence[Number]) -> Number:
    function = OPERATIONS.get((name, len(operands)))
    if function is None:
        name = name.removeprefix(AS_PROLOG)
        raise GroundingError(
            f"{name} does not take {len(operands)} argument{'s' * (len(operands) > 1)}"
        )
    try:
        result = function(*operands)
        if type(result) is int:
            if result.bit_length() > MAX_BITS:
                raise OverflowError
        elif type(result) is Fraction:
            if count_bits(result) > MAX_BITS:
                return float(result)
        elif result != result:
            raise ValueError
        elif math.isinf(result) and math.inf not in map(abs, operands):
            raise OverflowError
    except ZeroDivisionError:
        raise GroundingError("division by zero") from None
    except OverflowError:
        raise GroundingError(
            f"arithmetic overflow: the result of `{name.removeprefix(AS_PROLOG)}` is too large. "
            "If this clause keeps producing larger numbers, give it a bound"
        ) from None
    except ValueError, TypeError:
        name = name.removeprefix(AS_PROLOG)
        raise GroundingError(
            f"`{name}` is not defined for {', '.join(map(str, operands))}"
        ) from None
    return result


def create_range(low: Value, high: Value) -> range:
    if type(low) is not int or type(high) is not int:
        shown = " and ".join(format_term(convert_to_plain_term(end)) for end in (low, high))
        raise GroundingError(f"between needs whole numbers as its bounds, but got {shown}")
    return range(low, high + 1)


def convert_to_fraction(value: Value) -> Fraction:
    """The number as it was written: a float stands for its shortest decimal."""
    written = convert_to_number(value)
    if type(written) is not float:
        return Fraction(written)
    if not math.isfinite(written):
        raise GroundingError(f"{written} is not a finite number")
    return Fraction(repr(written))


class Rounded(Fraction):
    """A number that has been through floating-point arithmetic, so its last digits are noise."""


def evaluate_exactly(expression: Term, bindings: Mapping[Variable, Value]) -> Fraction:
    """The value in rationals; `Rounded` if it needs a function such as `exp`, or a long float."""
    rounded = False

    def exact(value: Value) -> Fraction:
        nonlocal rounded
        value = convert_to_number(value)
        rounded |= type(value) is float and float(f"{value:.15g}") != value
        return convert_to_fraction(value)

    result = fold_term(
        expression,
        lambda leaf: exact(bindings[leaf] if type(leaf) is Variable else leaf),
        lambda name, operands: exact(apply_function(name, operands)),
    )
    rounded |= type(expression) is tuple and expression[0] == SETTLED
    return Rounded(result) if rounded else result
