"""Facts from tables: the files that `facts` lines name, and what the caller supplies instead."""

import os
import sys
from collections.abc import Mapping, Sequence
from itertools import compress
from pathlib import Path

from horn2bn.language.constants import fold_name
from horn2bn.language.program import FactsLine, Predicate
from horn2bn.language.tables import TableFacts
from horn2bn.runtime.errors import InputError, suggest_name
from horn2bn.runtime.files import PathLike
lazy from horn2bn.formats.fact_cells import TRUTH_PROBABILITIES, convert_rows, create_row_error
lazy from horn2bn.formats.tables.cells import is_blank
lazy from horn2bn.formats.tables.memory import list_cells
lazy from horn2bn.formats.tables.numbers import NumberFormat
lazy from horn2bn.formats.tables.opening import open_table
lazy from horn2bn.formats.tables.table import Batch, Table
lazy from horn2bn.runtime.dataframes import translate_library_errors


class FactTables:
    """The tables of one program. Without `read_files`, only supplied ones are read."""

    def __init__(self, supplied: Mapping[str, object], read_files: bool) -> None:
        if not isinstance(supplied, Mapping):
            raise InputError('facts must map relations to tables: facts={"edge": "edges.csv"}')
        self.supplied = supplied
        self.paths: list[PathLike] = []  # of the files read so far
        self._read_files = read_files

    def read(self, line: FactsLine) -> TableFacts:
        headers = [*line.columns, *([] if line.probability is None else [line.probability])]
        data = self.supplied[line.name] if line.name in self.supplied else self._get_path(line)
        table, rows = self._read_rows(data, line.name, headers)
        number_format = NumberFormat(rows.columns, table.separator)
        if table.has_header and (table.headers or rows.row_count):
            rows = rows._replace(columns=[rows.columns[_find_column(table, h)] for h in headers])
        elif rows.row_count and len(rows.columns) != len(headers):
            message = (
                f"expected {len(headers)} cells ({', '.join(headers)}), not {len(rows.columns)}"
            )
            raise create_row_error(rows, 0, message)
        return convert_rows((line.name, len(line.columns)), rows, headers, number_format)

    def read_unannounced(
        self, predicate: Predicate, domains: tuple[str, ...] | None
    ) -> tuple[TableFacts, list[str]]:
        name, arity = predicate
        table, rows = self._read_rows(self.supplied[name], name, None)
        indices = [i for i in range(len(rows.columns)) if i not in table.index_columns]
        if rows.is_text and not any(map(any, rows.columns[arity + 1 :])):
            indices = indices[: arity + 1]  # The rest come from trailing separators.
        rows = rows._replace(columns=[rows.columns[index] for index in indices])
        if rows.row_count and len(indices) not in (arity, arity + 1):
            raise create_row_error(
                rows,
                0,
                f"{name} needs {arity} cells a row, and one more for a probability, not "
                f"{len(indices)}; to pick columns, name them in a line `facts {name}(...)`",
            )
        warnings = []
        if rows.is_text and rows.row_count:
            first = [column[0] for column in rows.columns]
            if domains and [c.casefold() for c in first[:arity]] == [d.casefold() for d in domains]:
                rows = rows._replace(
                    columns=[c[1:] for c in rows.columns], numbers=rows.numbers[1:]
                )
            elif not domains and all(_could_be_header(column) for column in rows.columns):
                needed = f"facts {name}({', '.join(first[:arity])})"
                if len(first) > arity:
                    message = f"a header needs the line `{needed} : {first[-1]}`"
                    raise create_row_error(rows, 0, message)
                warnings.append(
                    f"{table.name}:{rows.numbers[0]}: this row is read as a fact; "
                    f"if it is a header, add the line `{needed}`"
                )
        labels = [table.headers[index] for index in indices]
        number_format = NumberFormat(rows.columns, table.separator)
        return convert_rows(predicate, rows, labels, number_format), warnings

    def _read_rows(
        self, data: object, relation: str, headers: Sequence[str] | None
    ) -> tuple[Table, Batch]:
        """The table, and all its rows but the blank ones, in columns that are lists."""
        if isinstance(data, str | os.PathLike):
            self.paths.append(data)
        table = open_table(data, f"the facts for {relation}", headers, is_streamed=False)
        (rows,) = table.read_batches(sys.maxsize)
        with translate_library_errors(f"{table.name} cannot be read"):
            columns = list(map(list_cells, rows.columns))
        if columns and ("" in columns[0] if rows.is_text else any(map(is_blank, columns[0]))):
            is_filled = [not all(map(is_blank, row)) for row in zip(*columns, strict=True)]
            columns = [list(compress(column, is_filled)) for column in columns]
            rows = rows._replace(numbers=list(compress(rows.numbers, is_filled)))
        return table, rows._replace(columns=columns)

    def _get_path(self, line: FactsLine) -> Path:
        how = f'facts={{"{line.name}": ...}}'
        if line.path is None:
            raise InputError(
                f'the facts for {line.name} have no source: add from "file.csv", '
                f"or supply them with --facts {line.name}=PATH or {how}",
                line.location,
            )
        if not self._read_files:
            raise InputError(
                f"a program given as a string reads no file; supply the table with {how}",
                line.location,
            )
        path = Path(line.location.source.name).parent / line.path
        if not os.path.exists(path):
            raise InputError(f"there is no file {path}", line.location)
        return path


def _find_column(table: Table, header: str) -> int:
    """The column under `header`, or else under one that differs only in case."""
    indices = [i for i, other in enumerate(table.headers) if other == header] or [
        i for i, other in enumerate(table.headers) if fold_name(other) == fold_name(header).strip()
    ]
    if len(indices) > 1:
        raise InputError(f"{table.name} has {len(indices)} columns {header}; rename one")
    if not indices:
        raise InputError(
            f"{table.name} has no column {header}; its header has "
            f"{', '.join(table.headers[:20]) or 'no names'}."
            + (suggest_name(header, table.headers) or " Is the header missing?")
        )
    return indices[0]


def _could_be_header(column: Sequence[str]) -> bool:
    top = column[0]
    return (
        top[:1].isalpha() and top.casefold() not in TRUTH_PROBABILITIES and column.count(top) == 1
    )
