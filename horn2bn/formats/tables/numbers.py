"""Decimal commas and thousands separators in the text cells of a table."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

from horn2bn.language.constants import delocalize_number

_MARKS = (".", ",")
# In cells joined by line feeds: one that a program would not read as the same number.
_LOCALIZED = re.compile(
    r"\n(-?[0-9]++(?:(?:[.,' \xa0\u202f\u2019][0-9]++){2,}|[,' \xa0\u202f\u2019][0-9]++|\.[0-9]{3})"
    r"(?:[eE][-+]?[0-9]+)?%?)(?=\n)"
)


class NumberFormat:
    """Decides what `1.200` and `1,200` mean: by their column, their table, or its separator."""

    def __init__(self, columns: Sequence[Collection[str]], separator: str) -> None:
        self._columns = columns
        self._separator = separator

    def delocalize_column(self, column: Collection[str]) -> dict[str, str | None]:
        """The plain spelling of each localized number in `column`, or None if it is ambiguous."""
        cells = dict.fromkeys(_LOCALIZED.findall("\n".join(["", *column, ""])))
        if not cells:
            return {}
        distinct = set(column)
        marks = _find_decimal_marks(distinct)
        if self._separator == "," and "," in marks:  # `"1,2"` is as likely a pair as a number.
            return {}
        # Elsewhere `10.200.100.250` or `555 123` is a name.
        is_numeric = any(all(delocalize_number(c, mark) for c in distinct if c) for mark in _MARKS)
        spellings: dict[str, str | None] = {}
        for cell in cells:
            readings = {mark: plain for mark in _MARKS if (plain := delocalize_number(cell, mark))}
            if len(set(readings.values())) > 1:
                proven = marks or self._table_marks or self._assume_marks(cell)
                spellings[cell] = readings[min(proven)] if len(proven) == 1 else None
            elif readings:
                plain = readings.popitem()[1]
                has_decimal_comma = plain == cell.replace(",", ".")
                if is_numeric or has_decimal_comma:
                    spellings[cell] = plain
        return spellings

    @cached_property
    def _table_marks(self) -> set[str]:
        return _find_decimal_marks({*column for column in self._columns})

    def _assume_marks(self, cell: str) -> set[str]:
        """Locales with a decimal comma separate cells by semicolons, and never by commas."""
        is_point = self._separator == "," or (self._separator != ";" and "." in cell)
        return {"."} if is_point else set()


def _find_decimal_marks(cells: Iterable[str]) -> set[str]:
    """Those that some cell can only be read with."""
    marks = set()
    for cell in cells:
        if "." in cell or "," in cell:
            valid = [mark for mark in _MARKS if delocalize_number(cell, mark)]
            if len(valid) == 1 and valid[0] in cell:
                marks.add(valid[0])
    return marks
