"""The row of totals that a spreadsheet may have under its table."""

import re
from collections.abc import Iterator

import polars

from horn2bn.formats.tables.cells import MISSING_MARKERS
from horn2bn.formats.tables.table import Batch
from horn2bn.language.constants import parse_number_readings
from horn2bn.runtime.errors import InputError, SourceLocation

_TOTAL = re.compile(
    r"(?:(?:grand|sub)[ -]?)?"
    r"(?:totals?|totale|totaal|totalt|sum|summe|somme|suma|gesamt(?:ergebnis|summe)?|合計|合计|总计)"
    r"(?: général| general| result)?\s*:?",
    re.IGNORECASE,
)
# These are common as data too, so they label a summary only if the numbers confirm it.
_ALL, _MEAN = re.compile("All"), re.compile("average|mean", re.IGNORECASE)
_UNITS = "%$€£¥ \xa0"
_PLACEHOLDERS = ("", "-", *MISSING_MARKERS)
_MAX_NOTE_ROWS = 5  # under the totals

type _Terms = list[tuple[set[float], int]]  # the readings of each distinct cell, and its count


def drop_totals_row(batch: Batch, is_whole: bool) -> Batch:
    """`batch` ends a text table, and `is_whole` if it also begins it.

    A last row with a label such as `Total`, which its column has nowhere else, is dropped if its
    numbers are the sums of their columns. One that only looks like a summary is ambiguous.
    """
    is_last = True
    for row in range(batch.row_count - 1, max(0, batch.row_count - 2 - _MAX_NOTE_ROWS), -1):
        cells = [column[row] for column in batch.columns]
        for label in _find_labels(batch, cells) if len(cells) > 1 else ():
            numbers = [
                (readings, _list_terms(column[:row]))
                for cell, column in zip(cells, batch.columns, strict=True)
                if (readings := parse_number_readings(cell.strip(_UNITS)))
            ]
            if _MEAN.fullmatch(label):
                is_summary = bool(numbers) and all(_is_mean(*pair) for pair in numbers)
            elif is_summary := is_whole and _are_sums(numbers):
                if is_last:
                    return next(batch.split(row))
            elif is_last and _TOTAL.fullmatch(label):
                is_summary = len(numbers) + sum(c in (label, *_PLACEHOLDERS) for c in cells) == len(
                    cells
                )
            if is_summary:
                raise InputError(
                    f"this row is labelled {label}, so it looks like a summary of the others; "
                    "remove it and any notes under it, or move it up if it is data",
                    SourceLocation(batch.source, batch.numbers[row]),
                )
        is_last = is_last and not any(cells)
    return batch


def _find_labels(batch: Batch, cells: list[str]) -> Iterator[str]:
    for cell, column in zip(cells, batch.columns, strict=True):
        is_label = any(pattern.fullmatch(cell) for pattern in (_TOTAL, _ALL, _MEAN))
        if is_label and (column.str.to_lowercase() == cell.lower()).sum() == 1:
            yield cell


def _list_terms(cells: polars.Series) -> _Terms:
    """Nothing unless all the cells are numbers or placeholders."""
    counts = cells.filter(~cells.is_in(_PLACEHOLDERS)).value_counts(name="row count")
    terms = [(parse_number_readings(cell.strip(_UNITS)), n) for cell, n in counts.iter_rows()]
    return terms if all(readings for readings, _ in terms) else []


def _list_sums(terms: _Terms) -> list[float]:
    """Where a separator is ambiguous, it has one meaning throughout the column."""
    return [sum(select(readings) * n for readings, n in terms) for select in (min, max) if terms]


def _are_sums(numbers: list[tuple[set[float], _Terms]]) -> bool:
    """A sum of one nonzero term is likely a coincidence, so some column must have two."""
    return any(
        sum(n for readings, n in terms if any(readings)) > 1 for _, terms in numbers
    ) and all(
        any(abs(s - total) <= 1e-9 * abs(total) for s in _list_sums(terms) for total in totals)
        for totals, terms in numbers
    )


def _is_mean(means: set[float], terms: _Terms) -> bool:
    """Within rounding to two digits or so. The mean of equal terms says nothing."""
    count = sum(n for _, n in terms)
    candidates = _list_sums(terms) if len(terms) > 1 else []
    return any(abs(s / count - mean) <= 0.02 * abs(mean) for s in candidates for mean in means)
