"""What a cell means whatever its column: a missing value, literal text, or a date."""

import re
from collections.abc import Iterable
from datetime import date, datetime, time

import numpy as np

# As R, pandas, Weka, databases and spreadsheets write a missing value. `None` is absent, because
# it is a common name of a state.
MISSING_MARKERS = frozenset(
    {"?", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "\\N"}
    | {"#N/A", "#NV", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"}
)
# A marker that a text file quotes is literal text. The reader leaves it in its quotes.
QUOTED_MARKERS = frozendict({f'"{marker}"': marker for marker in MISSING_MARKERS - {"?"}})

_NUMBER_AS_TEXT = re.compile(r"'[0-9][0-9.,eE]*")  # a spreadsheet's notation


def is_blank(cell: object) -> bool:
    """Whether a cell is None, NaN, NaT, pandas' NA, or nothing but spaces."""
    if isinstance(cell, str):
        return not cell.strip()
    if isinstance(cell, float | date | np.floating | np.datetime64):
        return bool(cell != cell)
    return cell is None or type(cell).__name__ == "NAType"


def is_missing(cell: object) -> bool:
    """Whether a cell that names no known state is missing."""
    if isinstance(cell, str) and QUOTED_MARKERS.get(cell, cell.strip()) in MISSING_MARKERS:
        return True
    return is_blank(cell)


def could_be_code(marker: str, cells: Iterable[str]) -> bool:
    """Whether `marker` is spelt like the other cells of its column, as `NA` is among `EU`, `SA`."""
    others = [cell for cell in cells if cell and cell not in MISSING_MARKERS]
    codes = [marker, *others]
    return bool(others) and all(
        c.isalpha() and c.isupper() and len(c) == len(marker) for c in codes
    )


def parse_literal_text(cell: str) -> str | None:
    """The text of a cell that is marked as neither a number nor missing: `'250.10`, `"NA"`."""
    return cell[1:] if _NUMBER_AS_TEXT.fullmatch(cell) else QUOTED_MARKERS.get(cell)


def find_equal_numbers(cells: Iterable[tuple[str, float]]) -> tuple[str, str] | None:
    """Two cells that differ in their digits and not in value, so that they may be codes."""
    first_cells: dict[float, str] = {}
    for cell, number in cells:
        first = first_cells.setdefault(number, cell)
        if first != cell and _list_digits(first) != _list_digits(cell):
            return first, cell
    return None


def _list_digits(number: str) -> list[str]:
    return re.findall("[0-9]", re.sub(r"^(-?)(?=[.,])", r"\g<1>0", number))


def format_cell(cell: object) -> str:
    """A date or time is in ISO form. Midnight is left out, as pandas stores a date that way."""
    if isinstance(cell, np.datetime64):
        cell = cell.astype("datetime64[us]").item()
    if isinstance(cell, datetime) and cell.time() == time():
        cell = cell.date()
    return cell.isoformat() if isinstance(cell, date | time) else str(cell).strip()
