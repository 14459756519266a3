"""The tables that a Hugin potential defines by expressions, in `model_data`.

Python's parser reads an expression once its names and operators are respelt. Nothing is executed.
"""

import ast
import math
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from horn2bn.formats.assembly import Family
from horn2bn.runtime.arrays import Floats
from horn2bn.runtime.errors import InputError, SourceLocation
from horn2bn.runtime.progress import report_progress

type Interval = tuple[float, float]
type StateValue = str | bool | float | Interval

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"|[0-9.]++(?:[eE][-+]?[0-9]+)?|([^\W\d]\w*)|<>|\^|\s')
_PYTHON_SPELLINGS = {"<>": "!=", "^": "**", "\n": " "}
_CONSTANTS = {"true": True, "false": False}
_OPERATORS: Mapping[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


def _compute_noisy_or(*arguments: Any) -> list[float]:
    """The arguments are pairs of a Boolean and its inhibitor."""
    pairs = zip(arguments[::2], arguments[1::2], strict=True)
    inhibition = math.prod(inhibitor for is_active, inhibitor in pairs if is_active)
    return [inhibition, 1 - inhibition]


_FUNCTIONS: Mapping[str, Callable[..., Any]] = {
    "Distribution": lambda *weights: list(map(float, weights)),
    "NoisyOR": _compute_noisy_or,
    "and": lambda *truths: all(truths),
    "or": lambda *truths: any(truths),
    "not": operator.not_,
    "min": min,
    "max": max,
    "abs": abs,
    "mod": operator.mod,
    **{
        name: getattr(math, name)
        for name in ("ceil", "exp", "floor", "log", "log2", "log10", "sqrt")
    },
}


def tabulate_expressions(
    family: Family,
    text: str,
    model_nodes: Sequence[str],
    values: Mapping[str, Sequence[StateValue]],
    location: SourceLocation,
) -> Floats:
    """`text` lists an expression for each joint state of `model_nodes`, the last varying fastest.

    `values` gives what the states of each node stand for.
    """
    parents = [parent.name for parent in family.parents]
    rows = np.empty((family.row_count, len(family.child.states)))
    try:
        expressions = _parse_expressions(text)
        if not set(model_nodes) <= set(parents):
            raise ValueError("model_nodes must be among its parents")
        if len(expressions) != (count := math.prod(len(values[node]) for node in model_nodes)):
            raise ValueError(f"model_nodes need {count} expressions, not {len(expressions)}")
        for row, states in enumerate(product(*(range(len(values[name])) for name in parents))):
            report_progress("Reading expressions", row / len(rows))
            indices, position = dict(zip(parents, states, strict=True)), 0
            for node in model_nodes:
                position = position * len(values[node]) + indices[node]
            bindings = {name: values[name][index] for name, index in indices.items()}
            result = _evaluate_expression(expressions[position], _CONSTANTS | bindings)
            rows[row] = _convert_to_row(result, values[family.child.name])
    except (
        ArithmeticError,
        MemoryError,
        RecursionError,
        SyntaxError,
        TypeError,
        ValueError,
    ) as error:
        raise InputError(
            f"the model_data of {family.child.name} cannot be evaluated: {error}. Have Hugin "
            "generate the table, save it as `data`, and remove model_data",
            location,
        ) from None
    return rows


def _parse_expressions(text: str) -> list[ast.expr]:
    def convert_token(token: re.Match[str]) -> str:
        # With a prefix, no name is a keyword.
        return f"_{token[1]}" if token[1] else _PYTHON_SPELLINGS.get(token[0], token[0])

    tree = ast.parse(_TOKEN.sub(convert_token, text).strip(), mode="eval").body
    return tree.elts if isinstance(tree, ast.Tuple) else [tree]


def _evaluate_expression(node: ast.expr, bindings: Mapping[str, StateValue]) -> Any:
    def evaluate_operands(*operands: ast.expr) -> list[Any]:
        return [_evaluate_expression(operand, bindings) for operand in operands]

    match node:
        case ast.Constant(value=str(label)):
            return label
        case ast.Constant(value=int(number) | float(number)):
            return float(number)
        case ast.Name(name) if name[1:] in bindings:
            if isinstance(bindings[name[1:]], tuple):
                raise ValueError(f"the interval node {name[1:]} is not supported as an operand")
            return bindings[name[1:]]
        case ast.Call(ast.Name("_if"), [condition, if_true, if_false]):
            is_true = _evaluate_expression(condition, bindings)
            return _evaluate_expression(if_true if is_true else if_false, bindings)
        case ast.Call(ast.Name(name), arguments) if name[1:] in _FUNCTIONS:
            return _FUNCTIONS[name[1:]](*evaluate_operands(*arguments))
        case ast.Compare(left, [sign], [right]) if type(sign) in _OPERATORS:
            first, second = evaluate_operands(left, right)
            if isinstance(first, str) != isinstance(second, str):
                raise ValueError(f"it compares {first!r} with {second!r}; only one is a label")
            return _OPERATORS[type(sign)](first, second)
        case ast.BinOp(left, operation, right) if type(operation) in _OPERATORS:
            return _OPERATORS[type(operation)](*map(float, evaluate_operands(left, right)))
        case ast.UnaryOp(unary_operation, operand) if type(unary_operation) in _OPERATORS:
            return _OPERATORS[type(unary_operation)](*evaluate_operands(operand))
    spelling = re.sub(r"\b_", "", ast.unparse(node))
    raise ValueError(f"{spelling:.80} is not supported")


def _convert_to_row(result: Any, values: Sequence[StateValue]) -> list[float]:
    """`result` is a distribution, or the value of one state."""
    if isinstance(result, list):
        if len(result) != len(values):
            raise ValueError(f"it gives {len(result)} probabilities for {len(values)} states")
        return result
    for index, value in enumerate(values):
        if isinstance(value, tuple):  # Only the last interval holds its upper end.
            is_match = value[0] <= result < value[1] or (value is values[-1] and result == value[1])
        else:
            is_match = result == value or (type(value) is float and math.isclose(result, value))
        if is_match:
            return [float(other == index) for other in range(len(values))]
    raise ValueError(f"{result!r} is none of its states")
