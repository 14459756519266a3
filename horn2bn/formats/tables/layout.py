"""Finds the separator and the header of a delimited text file, from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from horn2bn.language.constants import fold_name, parse_number_readings
from horn2bn.runtime.files import format_suffix

SAMPLE_LINE_COUNT = 50  # The header is among this many first lines.
SPACES = " "  # as a separator: any run of spaces and tabs

_SEPARATORS = ("\t", ";", ",")
_SEPARATOR_HINT = re.compile(r'"?sep=([\t;,|])"?[ ;,]*', re.IGNORECASE)  # Excel's


class Layout(NamedTuple):
    skipped_lines: int  # above the first row
    separator: str
    first_row: list[str]  # the header, if there is one
    # Whether text is quoted even where it need not be, as by R. Then a bare `NA` is not text.
    quotes_text: bool


def find_layout(name: str, sample: list[str], expected_headers: Sequence[str] | None) -> Layout:
    """`expected_headers` is None for a file with no header."""
    if hint := _SEPARATOR_HINT.fullmatch(sample[0]):
        sample, separators = ["", *sample[1:]], [hint[1]]
    else:
        separators = list(_SEPARATORS)
    found = _find_expected_header(sample, expected_headers or (), [*separators, "|", SPACES])
    if not found and not hint and expected_headers is not None:
        separators = _find_rare_separator(name, sample) or separators
    skipped, separator = found or _find_first_row(sample, separators, expected_headers is not None)
    line, cells = sample[skipped], split_line(sample[skipped], separator)
    quotes_text = all(f'"{cell}"' in line for cell in cells if cell) and not all(
        separator in cell for cell in cells
    )
    if expected_headers is not None:
        cells = _rejoin_arguments(cells, separator) if not quotes_text else cells
        rows = [row for row in sample[skipped + 1 :] if row.strip()]
        allows_unquoted = separator != "," and not expected_headers
        if (quotes_text or allows_unquoted) and _has_row_names(
            len(cells), rows, separator, allows_unquoted
        ):
            cells.insert(0, "")
    return Layout(skipped, separator, cells, quotes_text)


def split_line(line: str, separator: str) -> list[str]:
    if separator == SPACES:
        line = line.replace("\t", " ").strip()
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        cells = line.split(separator)
    return [cell.strip() for cell in cells] or [""]


def _find_expected_header(
    sample: list[str], expected_headers: Sequence[str], separators: Sequence[str]
) -> tuple[int, str] | None:
    """The first line that has all the headers. A separator that it lacks is not evidence."""
    expected = {fold_name(header).strip() for header in expected_headers}
    for candidates in (separators[:-2], separators[-2:]) if expected else ():
        for number, line in enumerate(sample):
            rows = {separator: split_line(line, separator) for separator in candidates}
            if fitting := [s for s, row in rows.items() if expected <= set(map(fold_name, row))]:
                return number, max(fitting, key=lambda separator: len(rows[separator]))
    return None


def _find_rare_separator(name: str, sample: list[str]) -> list[str]:
    """Bars or spaces, if they divide every line alike and no usual separator divides most lines.

    Cells of one column may hold spaces too, so a `.csv` or `.tsv` file must quote its header.
    """
    lines = [line for line in sample if line.strip()]
    if any(_find_usual_width(lines, separator)[1] > 1 for separator in _SEPARATORS):
        return []
    may_use_spaces = format_suffix(name) not in (".csv", ".tsv") or '" "' in "".join(lines[:1])
    for separator in ["|", SPACES] if may_use_spaces else ["|"]:
        widths = [len(split_line(line, separator)) for line in lines]
        # R leaves the header one cell short of rows that have names.
        if len(set(widths[1:])) == 1 and widths[1] > 1 and widths[1] - widths[0] in (0, 1):
            return [separator] if widths[0] > 1 or lines[1].startswith('"') else []
    return []


def _find_usual_width(lines: list[str], separator: str) -> tuple[int, int]:
    """How many lines have the most frequent width, and that width."""
    rows = (split_line(line, separator) for line in lines)
    widths = Counter(len(row) for row in rows if any(row))
    return max(((count, width) for width, count in widths.items()), default=(0, 1))


def _find_first_row(
    sample: list[str], separators: Sequence[str], has_header: bool
) -> tuple[int, str]:
    # The separator gives most lines one width. Commas come last, as they also stand in numbers.
    widths = {separator: _find_usual_width(sample, separator) for separator in separators}
    dividing = [separator for separator in separators if widths[separator][1] > 1]
    separator = max(dividing, key=lambda s: widths[s][0], default=separators[-1])
    cells = [split_line(line, separator) for line in sample]
    filled = [sum(map(bool, row)) for row in cells]
    rows = [number for number, count in enumerate(filled) if count]
    if dividing and has_header and separator != SPACES:
        # A title fills only the first cell, or else is prose with commas.
        above, rows = rows, [number for number in rows if any(cells[number][1:])] or rows
        if above[0] < rows[0] and all(map(str.isdecimal, cells[rows[0]])):
            # This is no header: the table has one column, of numbers with a decimal comma.
            return max(number for number in above if number < rows[0]), ";"
        titles = list(takewhile(lambda number: _is_prose(sample[number], separator), rows))
        if 0 < len(titles) < len(rows):
            below = rows[len(titles)]
            is_narrower = max(filled[number] for number in titles) < filled[below]
            is_apart = len(titles) == 1 and not sample[below - 1].strip()
            if is_narrower or (is_apart and not _is_data(cells[below], cells[below + 1 :])):
                return below, separator
    return rows[0] if rows else 0, separator


def _is_data(row: list[str], later_rows: list[list[str]]) -> bool:
    """Whether `row` holds a number, or a cell that its column has again."""
    recurs = any(a and a == b for other in later_rows for a, b in zip(row, other, strict=False))
    return recurs or any(map(parse_number_readings, row))


def _is_prose(line: str, separator: str) -> bool:
    """Whether each separator that stands between words has a space after it."""
    words = line.rstrip(f"{separator} ")
    return words.count(separator) == words.count(f"{separator} ")


def _rejoin_arguments(cells: list[str], separator: str) -> list[str]:
    """People type the header `call(a,b)` without quotes, and its comma is no separator."""
    headers: list[str] = []
    depth = 0
    for cell in cells:
        headers.append(headers.pop() + separator + cell if depth > 0 else cell)
        depth = max(0, depth + cell.count("(") - cell.count(")"))
    return cells if depth else headers


def _has_row_names(width: int, rows: list[str], separator: str, allows_unquoted: bool) -> bool:
    """Whether each row has a name with no header above it, as R's `write.table` gives.

    An extra cell could also be a note or come from a decimal comma. So names must be quoted, or
    else number the rows.
    """
    cells = [split_line(row, separator) for row in rows]
    if (
        not cells
        or any(len(row) != width + 1 for row in cells)
        or not all(row[-1] for row in cells)
    ):
        return False
    names = [row[0] for row in cells]
    if allows_unquoted and names == [str(number + 1) for number in range(len(names))]:
        return True
    return all(row[0] == '"' for row in rows) and len(set(names)) == len(names)
