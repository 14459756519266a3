"""Selects the reader of a table, and joins several tables of cases."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, takewhile
from typing import Any

from horn2bn.formats.tables.memory import open_json, open_memory
from horn2bn.formats.tables.table import Batch, Table
from horn2bn.language.constants import fold_name
from horn2bn.runtime.errors import InputError, Source
from horn2bn.runtime.files import PathLike, format_suffix, read_source, read_text_blocks
lazy from horn2bn.formats.tables.arff import open_arff
lazy from horn2bn.formats.tables.delimited import open_delimited
lazy from horn2bn.formats.tables.examples import open_examples
lazy from horn2bn.formats.tables.parquet import open_parquet

# The names that pandas, Arrow, Polars and readr give to a column of row labels that had none.
_INDEX_HEADER = re.compile(r"|Unnamed: [0-9]+(?:\.[0-9]+)?|__index_level_[0-9]+__|\.\.\.[0-9]+")
_ARFF_START = re.compile(r"(?:\s+|%.*)*+@relation\s", re.IGNORECASE)


def open_table(
    data: object,
    name: str = "the table",
    expected_headers: Sequence[str] | None = (),
    is_streamed: bool = True,
) -> Table:
    """The table in a file, a data frame, a dict of columns, or rows (sequences or dicts).

    `name` stands in messages for a table that is no file. `expected_headers` help to find a text
    file's header under a title; None says that it has none. Unless `is_streamed`, a text file is
    read whole, so that errors can quote its lines.
    """
    if isinstance(data, str | os.PathLike):
        table = _open_file(data, expected_headers, is_streamed)
    else:
        table = open_memory(data, name)
    leading = len(list(takewhile(_INDEX_HEADER.fullmatch, table.headers[:-1])))
    stored = [i for i, header in enumerate(table.headers) if header.startswith("__index_level_")]
    return table._replace(index_columns={*table.index_columns, *range(leading), *stored})


def open_cases(data: object) -> Table:
    """A table with a header of distinct names. A list of paths is their rows, one after another."""
    if paths := get_paths(data):
        tables = [_require_distinct_headers(open_table(path)) for path in paths]
        return tables[0] if len(tables) == 1 else _concatenate_tables(tables)
    if isinstance(data, Iterator) or not (table := open_table(data)).has_header:
        raise InputError(
            "the rows must be a path, a data frame, a dict of columns or a list of dicts, "
            f"not a {type(data).__name__} of other rows"
        )
    return _require_distinct_headers(table)


def get_paths(data: Any) -> Sequence[PathLike]:
    """The files that `open_cases` would read."""
    items = data if isinstance(data, list | tuple) else [data]
    return items if all(isinstance(item, str | os.PathLike) for item in items) else ()


def _open_file(path: PathLike, expected_headers: Sequence[str] | None, is_streamed: bool) -> Table:
    match format_suffix(path):
        case ".xls" | ".xlsx" | ".ods":
            raise InputError(f"{path} is a spreadsheet; save it as CSV")
        case ".parquet" | ".pq":
            return open_parquet(path)
        case ".json":
            return open_json(read_source(path))
        case ".ev" | ".evs" | ".pl" | ".plp":
            return open_examples(read_source(path))
    source = Source(os.fspath(path), "") if is_streamed else read_source(path)
    blocks = read_text_blocks(path) if is_streamed else iter([source.text])
    first_block = next(blocks, "")
    if _ARFF_START.match(first_block) or format_suffix(path) == ".arff":
        return open_arff(source, chain([first_block], blocks))
    return open_delimited(source, first_block, blocks, expected_headers)


def _require_distinct_headers(table: Table) -> Table:
    counts = Counter(h for i, h in enumerate(table.headers) if h or i not in table.index_columns)
    for header, count in counts.items():
        if count > 1:
            problem = f"the column {header} twice" if header else f"{count} columns with no name"
            raise InputError(f"{table.name} has {problem}; rename or remove one")
    return table


def _concatenate_tables(tables: Sequence[Table]) -> Table:
    """Columns are paired by header, ignoring case. Those that a table lacks are blank in it."""
    positions: dict[str, int] = {}
    column_maps: list[dict[int, int]] = []  # for each table: result column -> its own column
    for table in tables:
        own = set(table.headers)
        similar = {
            fold_name(header): offset for header, offset in positions.items() if header not in own
        }
        column_maps.append({})
        for index, header in enumerate(table.headers):
            position = None if header in positions else similar.pop(fold_name(header), None)
            if position is None:
                position = positions.setdefault(header, len(positions))
            column_maps[-1][position] = index

    def read_batches(size: int) -> Iterator[Batch]:
        for table, column_map in zip(tables, column_maps, strict=True):
            for batch in table.read_batches(size):
                blank = [None] * batch.row_count
                columns = {offset: batch.columns[index] for offset, index in column_map.items()}
                yield batch._replace(
                    columns=[columns.get(offset, blank) for offset in positions.values()]
                )

    index_columns, nominal_columns = set(), set()
    for table, column_map in zip(tables, column_maps, strict=True):
        index_columns |= {
            offset for offset, index in column_map.items() if index in table.index_columns
        }
        nominal_columns |= {
            offset for offset, index in column_map.items() if index in table.nominal_columns
        }
    name = " and ".join(table.name for table in tables)
    return Table(name, tuple(positions), read_batches, True, index_columns, nominal_columns)
