"""Tables of Python objects: data frames, dicts of columns, and lists of rows."""

import json
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
lazy import narwhals

from horn2bn.formats.tables.table import Batch, Table, number_columns
from horn2bn.runtime.dataframes import require_polars_threads, translate_library_errors
from horn2bn.runtime.errors import InputError, Source, SourceLocation
from horn2bn.runtime.progress import report_progress


def open_memory(data: Any, name: str) -> Table:
    with translate_library_errors(f"{name} cannot be read"):
        if isinstance(data, Mapping):
            return _open_columns(align_series(data), name)
        if not isinstance(data, list | tuple | set | frozenset):
            frame = narwhals.from_native(data, pass_through=True)
            if isinstance(frame, narwhals.DataFrame | narwhals.LazyFrame):
                return _open_frame(frame, name)
    if not isinstance(data, Iterable) or isinstance(data, bytes):
        raise InputError(
            f"{name} must be a path, a data frame, a dict of columns or a list of rows, "
            f"not {type(data).__name__}"
        )
    return _open_rows(sorted(data, key=repr) if isinstance(data, set) else list(data), name)


def open_json(source: Source) -> Table:
    try:
        data = json.loads(source.text, parse_constant=lambda _: None)
    except json.JSONDecodeError as error:
        location = SourceLocation(source, error.lineno, error.colno)
        raise InputError(f"this is not valid JSON: {error.msg}", location) from None
    except (RecursionError, ValueError) as error:
        raise InputError(f"{source.name} cannot be read as JSON: {error}") from None
    if not isinstance(data, list | dict):
        raise InputError(f"{source.name} must hold a list of objects, one for each row")
    return open_memory(data, source.name)


def align_series(columns: Mapping[Any, Any]) -> Mapping[Any, Any]:
    """The columns, with pandas Series paired by index, in the order of the first."""
    pandas = sys.modules.get("pandas")  # Whoever has a Series has imported it.
    series = {h: c for h, c in columns.items() if pandas and isinstance(c, pandas.Series)}
    indices = [column.index for column in series.values()]
    if pandas is None or all(index.equals(indices[0]) for index in indices):
        return columns
    if not all(index.is_unique for index in indices):
        raise InputError(
            f"the Series {', '.join(map(str, series))} have different indexes with repeated "
            "labels, so their rows cannot be paired; give them one index"
        )
    # As objects, integers do not become floats beside a gap.
    frame = pandas.concat([c.astype(object) for c in series.values()], axis=1, sort=False)
    return {
        **columns,
        **{header: frame.iloc[:, position] for position, header in enumerate(series)},
    }


def list_cells(column: Any) -> list[Any]:
    """A column as a list, with None for every library's missing value."""
    if isinstance(column, list):
        return column
    if isinstance(column, np.ndarray):
        # `tolist` would turn dates into integers, and lengthen the spelling of a float32.
        is_exact = column.dtype.kind != "M" and column.dtype != np.float32
        return column.tolist() if is_exact else list(column)
    series = narwhals.from_native(column, series_only=True, pass_through=True)
    if not isinstance(series, narwhals.Series):
        return list(column)
    cells = series.to_list()
    if series.dtype == narwhals.Float32:  # by its shortest spelling: 0.1, not 0.10000000149
        cells = [float(str(cell)) for cell in series.to_numpy()]
    if series.null_count():
        return [None if gap else cell for cell, gap in zip(cells, series.is_null(), strict=True)]
    return cells


def is_polars_series(column: object) -> bool:
    polars = sys.modules.get("polars")
    return polars is not None and isinstance(column, polars.Series)


def split_with_progress(batch: Batch, size: int) -> Iterator[Batch]:
    for number, part in enumerate(batch.split(size)):
        report_progress("Reading rows", number * size / (batch.row_count or 1))
        yield part


def _open_frame(frame: Any, name: str) -> Table:
    if frame.implementation.is_polars():
        require_polars_threads()
    if isinstance(frame, narwhals.LazyFrame):
        frame = frame.collect()
    return _open_columns({c.name: c.to_native() for c in frame.iter_columns()}, name, len(frame))


def _open_columns(given: Mapping[Any, Any], name: str, row_count: int = 0) -> Table:
    """`row_count` is that of a table with no columns."""
    for header, cells in given.items():
        if not _is_sequence(cells):
            raise InputError(f"the column {header} of {name} must be a list of cells")
    if any(map(is_polars_series, given.values())):
        require_polars_threads()
    columns = [c if is_polars_series(c) else list_cells(c) for c in given.values()]
    if len({len(column) for column in columns}) > 1:
        lengths = ", ".join(f"{h} has {len(c)}" for h, c in zip(given, columns, strict=True))
        raise InputError(f"the columns of {name} differ in length: {lengths}")
    row_count = len(columns[0]) if columns else row_count
    batch = Batch(columns, Source(name, ""), range(1, row_count + 1))
    headers = tuple(str(header).strip() for header in given)
    return Table(name, headers, lambda size: split_with_progress(batch, size))


def _open_rows(rows: Sequence[Any], name: str) -> Table:
    if all(isinstance(row, Mapping) for row in rows):
        headers = dict.fromkeys(header for row in rows for header in row)
        return _open_columns({h: [row.get(h) for row in rows] for h in headers}, name, len(rows))
    rows = [
        row if type(row) is tuple else tuple(row) if _is_sequence(row) else (row,) for row in rows
    ]
    width = len(rows[0])
    for number, row in enumerate(rows, 1):
        if len(row) != width:
            raise InputError(
                f"{name}, row {number}: it has {len(row)} cells, but the first has {width}"
            )
    columns = {h: [row[index] for row in rows] for index, h in enumerate(number_columns(width))}
    return _open_columns(columns, name, len(rows))._replace(has_header=False)


def _is_sequence(cells: object) -> bool:
    is_scalar = isinstance(cells, str | bytes | Mapping) or getattr(cells, "shape", None) == ()
    return isinstance(cells, Iterable) and not is_scalar
