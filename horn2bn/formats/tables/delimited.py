"""CSV and other delimited text, parsed by Polars a block at a time."""

import re
from collections.abc import Iterator, Sequence

import polars

from horn2bn.formats.tables.cells import MISSING_MARKERS, QUOTED_MARKERS
from horn2bn.formats.tables.layout import SAMPLE_LINE_COUNT, SPACES, Layout, find_layout, split_line
from horn2bn.formats.tables.spreadsheet import ESCAPED_FORMULA, unescape_formula
from horn2bn.formats.tables.table import Batch, Table, number_columns
from horn2bn.formats.tables.totals import drop_totals_row
from horn2bn.runtime.dataframes import require_polars_threads, translate_library_errors
from horn2bn.runtime.errors import InputError, Source, SourceLocation
from horn2bn.runtime.progress import report_progress

_QUOTED_CELL = r'"[^"]*+(?:""[^"]*+)*+"'
_QUOTED_MARKER = "|".join(map(re.escape, QUOTED_MARKERS))
_MAX_CELL_BLOCKS = 8  # that one quoted cell may span


def open_delimited(
    source: Source, first_block: str, blocks: Iterator[str], expected_headers: Sequence[str] | None
) -> Table:
    """`blocks` follow `first_block`. `expected_headers` is None for a file with no header."""
    require_polars_threads()
    has_header = expected_headers is not None
    while first_block.count("\n") < SAMPLE_LINE_COUNT and (block := next(blocks, "")):
        first_block += block
    if has_header and not first_block.strip():
        raise InputError(f"{source.name} is empty; it needs at least a header")
    sample = first_block.split("\n", SAMPLE_LINE_COUNT)[:SAMPLE_LINE_COUNT]
    layout = find_layout(source.name, sample, expected_headers)
    cells = list(layout.first_row)
    if has_header and not any(cells):
        raise InputError(f"{source.name} has no header; its first row must name the columns")
    while has_header and not cells[-1]:  # A spreadsheet may save empty columns beside the table.
        cells.pop()
    headers = tuple(map(unescape_formula, cells)) if has_header else number_columns(len(cells))
    skipped_lines = layout.skipped_lines + has_header
    body = first_block[sum(len(line) + 1 for line in sample[:skipped_lines]) :]
    parser = _BlockParser(source, layout, len(headers))

    def read_batches(size: int) -> Iterator[Batch]:
        first_line = skipped_lines + 1
        for block, is_last in _regroup_blocks(body, blocks):
            report_progress(f"Reading rows: line {first_line:,}")
            with translate_library_errors(f"{source.name} cannot be read as a table"):
                batch = parser.parse_block(block, first_line)
                if is_last:
                    parser.require_complete_ending(block, first_line)
                    batch = drop_totals_row(batch, is_whole=first_line == skipped_lines + 1)
            yield from batch.split(size)
            first_line += block.count("\n")

    return Table(source.name, headers, read_batches, has_header, separator=layout.separator)


def _regroup_blocks(first_block: str, blocks: Iterator[str]) -> Iterator[tuple[str, bool]]:
    """Each block, and whether it is the last. None ends inside a quoted cell.

    Empty lines at the end of the text are dropped.
    """
    pending, joined_count = first_block, 0
    for block in blocks:
        if block.isspace() or (pending.count('"') % 2 and joined_count < _MAX_CELL_BLOCKS):
            pending, joined_count = pending + block, joined_count + 1
        else:
            yield pending, False
            pending, joined_count = block, 0
    end = pending.find("\n", len(pending.rstrip("\n ")))
    yield (pending if end < 0 else pending[: end + 1]) if pending.strip("\n ") else "", True


class _BlockParser:
    """Parses blocks of whole rows into stripped text cells, which are empty where blank."""

    def __init__(self, source: Source, layout: Layout, width: int) -> None:
        self._source = source
        self._layout = layout
        self._width = width
        self._separator = "\t" if layout.separator == SPACES else layout.separator

    def parse_block(self, block: str, first_line: int) -> Batch:
        if self._layout.separator == SPACES:
            block = _replace_spaces_by_tabs(block)
        frame = self._parse_cells(block, first_line)
        overfull = frame.filter(polars.any_horizontal(polars.nth(self._get_spare_columns()) != ""))
        for line in overfull["line"].head(1):
            raise InputError(
                f"this row has more cells than the {self._width} of the first; name every column, "
                f"put double quotes around a cell that holds {self._layout.separator!r}, and write "
                "numbers with a decimal point",
                SourceLocation(self._source, line),
            )
        # An empty line is no row, except in one column, where nothing else leaves a cell blank.
        if self._width > 1:
            frame = self._drop_empty_lines(frame, block, first_line)
        lines = frame["line"]
        is_contiguous = len(lines) and lines[-1] - lines[0] + 1 == len(lines)
        numbers = range(lines[0], lines[-1] + 1) if is_contiguous else lines.to_list()
        columns = frame.get_columns()[: self._width]
        return Batch(columns, self._source, numbers, has_lines=True, is_text=True)

    def require_complete_ending(self, block: str, first_line: int) -> None:
        """A last line with no line break must reach its last cell."""
        last_line = block.rpartition("\n")[2].rstrip(" ")
        if not last_line or last_line.count('"') % 2:
            return
        cell_count = len(split_line(last_line, self._layout.separator))
        if cell_count - last_line.endswith(self._separator) < self._width:
            raise InputError(
                "the file ends before the last cell of this row, so it may be truncated; "
                "if the row is complete, add a line break after it",
                SourceLocation(self._source, first_line + block.count("\n")),
            )

    def _get_spare_columns(self) -> range:
        """Those past the table, which catch overfull rows."""
        return range(self._width, len(self._layout.first_row) + 2)

    def _parse_cells(self, block: str, first_line: int) -> polars.DataFrame:
        """The cells, the spare columns, and each row's `line`."""
        line = polars.int_range(polars.len()) + first_line
        cells = polars.all().str.strip_chars().fill_null("")
        if '"' in block:
            block = self._normalize_quotes(block, first_line)
            breaks = polars.sum_horizontal(polars.all().str.count_matches("\n", literal=True))
            line += breaks.cum_sum() - breaks
        if self._layout.quotes_text:
            cells = cells.replace(list(MISSING_MARKERS), "")
        if "'" in block:
            cells = cells.str.replace(ESCAPED_FORMULA, "$1")
        # A first row of empty cells fixes the number of columns.
        padding = self._separator * (self._get_spare_columns().stop - 1)
        frame = polars.read_csv(
            f"{padding}\n{block}".encode(errors="replace"),
            has_header=False,
            separator=self._separator,
            infer_schema=False,
            truncate_ragged_lines=True,
        )
        return frame[1:].select(cells, line=line)

    def _normalize_quotes(self, block: str, first_line: int) -> str:
        """Unpads quoted cells, quotes those with a stray quote, and keeps a marker's quotes.

        Polars would take a stray quote, as in `5" disk`, to run on over the following rows.
        """

        def normalize_cell(cell: re.Match[str]) -> str:
            if cell[1]:
                return cell[1]
            if cell[0].lstrip().startswith('"'):
                raise InputError(
                    'a cell that begins with " must end with one; write "" for a quote inside it',
                    SourceLocation(self._source, first_line + block.count("\n", 0, cell.start())),
                )
            return '"' + cell[0].replace('"', '""') + '"'

        inner = f"[^{self._separator}\n]"
        if '"' in re.sub(rf"(?<!{inner}){_QUOTED_CELL}(?!{inner})", "", block):
            padded = rf" *({_QUOTED_CELL}) *(?!{inner})"
            block = re.sub(rf'(?<!{inner})(?:{padded}|{inner}*"{inner}*)', normalize_cell, block)
        if re.search(_QUOTED_MARKER, block):
            block = re.sub(rf"(?<!{inner})(?:{_QUOTED_MARKER})(?!{inner})", r'""\g<0>""', block)
        return block

    def _drop_empty_lines(self, frame: polars.DataFrame, block: str, line: int) -> polars.DataFrame:
        """Also refuses a line of one cell, which is likely a note. `line` is the block's first."""
        text, offset = f"\n{block}", 0
        empty_lines, note_lines = list[int](), list[int]()
        for match in re.finditer(rf'\n([^{self._separator}\n"]*+)(?=\n|\Z)', text):
            line, offset = line + text.count("\n", offset, match.start()), match.start()
            (note_lines if match[1].strip() else empty_lines).append(line)
        # A line inside a quoted cell begins no row.
        for line in frame["line"].filter(frame["line"].is_in(note_lines)) if note_lines else ():
            raise InputError(
                f"{self._source.name}:{line}: this row has one cell, but the table has "
                f"{self._width} columns; remove it if it is a note, or add a "
                f"{self._layout.separator!r} for each blank cell"
            )
        return frame.filter(~frame["line"].is_in(empty_lines)) if empty_lines else frame


def _replace_spaces_by_tabs(block: str) -> str:
    trimmed = re.sub(r"(?m)^[ \t]++|(?<![ \t])[ \t]++$", "", block)
    return re.sub(rf"((?<!\S){_QUOTED_CELL})|[ \t]++", lambda match: match[1] or "\t", trimmed)
