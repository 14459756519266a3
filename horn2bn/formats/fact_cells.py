"""The cells of a table of facts, as constants and probabilities."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from datetime import date, time
from decimal import Decimal
from typing import Any
from unicodedata import normalize

import numpy as np

from horn2bn.formats.tables.cells import (
    MISSING_MARKERS,
    could_be_code,
    find_equal_numbers,
    format_cell,
    is_blank,
    parse_literal_text,
)
from horn2bn.formats.tables.numbers import NumberFormat
from horn2bn.formats.tables.table import Batch
from horn2bn.language.constants import (
    NUMBER,
    ParseCache,
    delocalize_number,
    is_small_integer,
    parse_number_token,
)
from horn2bn.language.program import Facts, Predicate
from horn2bn.language.tables import TableFacts
from horn2bn.language.terms import Term, create_float_term
from horn2bn.runtime.errors import InputError, SourceLocation

TRUTH_PROBABILITIES = frozendict({"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0})

_NUMBER = re.compile(rf"-?{NUMBER}%?")
_PLAIN_PROBABILITY = re.compile(r"0\.(?!9{6})[0-9]{1,30}")


def convert_rows(
    predicate: Predicate, rows: Batch, labels: Sequence[str], number_format: NumberFormat
) -> TableFacts:
    """The facts in `rows`, whose columns are the arguments, and then perhaps the probability."""
    arity = predicate[1]
    if not rows.row_count:
        return TableFacts(Facts(predicate, [], None, rows.source, []), {})
    columns, ambiguities = [], {}
    for index, cells in enumerate(rows.columns[:arity]):
        convert = _create_text_parser(cells, number_format) if rows.is_text else _convert_constant
        constants, by_cell = _convert_column(rows, index, labels[index], convert)
        columns.append(constants)
        if pair := _find_ambiguous_codes(by_cell):
            ambiguities[index] = create_row_error(
                rows,
                cells.index(pair[1]),
                f"column {labels[index]} has both {pair[0]} and {pair[1]}. If they are one number, "
                f"spell them alike; if they are codes, mark each as text, as in '{pair[1]}",
            )
    probabilities = None
    if len(rows.columns) > arity:
        probabilities, _ = _convert_column(rows, arity, labels[arity], _convert_probability)
    arguments = list(zip(*columns, strict=True)) if arity else [()] * rows.row_count
    return TableFacts(
        Facts(predicate, arguments, probabilities, rows.source, rows.numbers), ambiguities
    )


def create_row_error(rows: Batch, index: int, message: str) -> InputError:
    if rows.has_lines:
        return InputError(message, SourceLocation(rows.source, rows.numbers[index]))
    return InputError(f"{rows.create_locator()(index)}: {message}")


def _convert_column[Result](
    rows: Batch, index: int, label: str, convert: Callable[[Any], Result]
) -> tuple[list[Result], Mapping[str, Result]]:
    """The converted cells, and the result for each distinct one if all are strings.

    `convert` raises ValueError to say what is wrong with a cell.
    """
    column = rows.columns[index]
    types = {str} if rows.is_text else set(map(type, column))
    # 1, 1.0 and True are equal as keys, so only a column of one type can share its results.
    cache = ParseCache(convert)
    results: list[Result] = []
    try:
        results.extend(
            map(cache.__getitem__ if types in ({str}, {int}, {float}) else convert, column)
        )
    except ValueError as error:
        raise create_row_error(rows, len(results), f"in column {label}, {error}") from None
    return results, cache if types == {str} else {}


def _find_ambiguous_codes(constants: Mapping[str, Term]) -> tuple[str, str] | None:
    """Two cells that differ in their digits and not in value, such as `250.1` and `250.10`."""
    floats = [(c, float(n)) for c, n in constants.items() if isinstance(n, float) and "%" not in c]
    # In a column of whole numbers, `12` and `12.0` come from a data frame's gaps.
    is_integer_column = all(cell.endswith((".0", ",0")) for cell, _ in floats)
    integers = (
        [(c, n) for c, n in constants.items() if type(n) is int] if not is_integer_column else []
    )
    return find_equal_numbers([*integers, *floats])


def _create_text_parser(cells: Sequence[str], number_format: NumberFormat) -> Callable[[str], Term]:
    distinct = set(cells)
    plain_spellings = number_format.delocalize_column(distinct)
    markers = {m for m in distinct & MISSING_MARKERS if not could_be_code(m, distinct)}
    if not (plain_spellings or markers):
        return _convert_constant

    def parse_cell(cell: str) -> Term:
        if cell in markers:
            raise ValueError(
                f'{cell} stands for a missing value; fill it in, remove the row, or write "{cell}" '
                "in double quotes if it is a name"
            )
        if (plain := plain_spellings.get(cell, cell)) is None:
            integer, decimal = re.sub("[.,]", "", cell), cell.replace(",", ".")
            raise ValueError(
                f"{cell} could be {integer} or {decimal}; write {integer} or {decimal}0"
            )
        return _convert_constant(plain)

    return parse_cell


def _convert_constant(cell: Any) -> Term:
    if isinstance(cell, str) and (text := cell.strip()):
        if text[0] > "9":
            return normalize("NFC", text)
        if is_small_integer(text):
            return int(text)
        if not _NUMBER.fullmatch(text):
            return parse_literal_text(text) or normalize("NFC", text)
        number = parse_number_token(text)
        if isinstance(number, tuple):
            raise ValueError(f"{text} is too close to 1 for a table; write the fact in the program")
        return number
    if is_blank(cell):
        raise ValueError("the cell is empty or missing; fill it in, or remove the row")
    if isinstance(cell, bool | np.bool_):
        return "true" if cell else "false"
    if isinstance(cell, int):
        return int(cell)
    if isinstance(cell, float) and math.isfinite(cell):
        return create_float_term(float(cell))
    if isinstance(cell, date | time | np.datetime64):
        return format_cell(cell)
    if isinstance(cell, Decimal) or getattr(cell, "shape", None) == ():
        return _convert_constant(str(cell))  # A NumPy scalar goes by its shortest spelling.
    if hasattr(cell, "as_py"):  # an Arrow scalar
        return _convert_constant(cell.as_py())
    raise ValueError(f"{cell!r} is neither a name nor a finite number")


def _convert_probability(cell: Any) -> float:
    if type(cell) is float and 0 <= cell <= 1:
        return cell
    if isinstance(cell, str):
        if _PLAIN_PROBABILITY.fullmatch(cell):
            return float(cell)
        cell = re.sub(r"\s+%", "%", cell).strip() if "%" in cell else cell.strip()
        if "," in cell:
            cell = delocalize_number(cell, ",") or cell
    number = _convert_constant(cell)
    if isinstance(number, str) and number.casefold() in TRUTH_PROBABILITIES:
        return TRUTH_PROBABILITIES[number.casefold()]
    if not isinstance(number, int | float):
        raise ValueError(f"{cell} is not a probability; write a number such as 0.25 or 25%")
    if not 0 <= number <= 1:
        advice = f"; for a percentage write {cell}%" if 1 < number <= 100 else ""
        raise ValueError(f"a probability lies between 0 and 1, not {cell}{advice}")
    return float(number)
