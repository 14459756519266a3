"""Columns of results, back in the kind of table that came in, or out to a file."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO

lazy import narwhals
lazy import polars

from horn2bn.formats.tables.memory import align_series
from horn2bn.formats.tables.spreadsheet import FORMULA, NUMBER, escape_formula
from horn2bn.runtime.dataframes import require_polars_threads, translate_library_errors
from horn2bn.runtime.errors import InputError
from horn2bn.runtime.files import PathLike, format_suffix
from horn2bn.runtime.output import write_atomically

type Columns = Mapping[str, Any]


@translate_library_errors("the results cannot be joined to the table")
def convert_to_input_type(original: Any, columns: Columns, kept: Mapping[str, int]) -> Any:
    """A table of the original's kind, with its `kept` columns (by position) and then the new."""
    if isinstance(original, Mapping):
        given = list(align_series(original).values())
        return {header: given[index] for header, index in kept.items()} | dict(columns)
    frame = narwhals.from_native(original, pass_through=True)
    if not isinstance(frame, narwhals.DataFrame | narwhals.LazyFrame):
        names = list(dict.fromkeys(header for row in original for header in row))
        old = {
            header: [row.get(names[index]) for row in original] for header, index in kept.items()
        }
        table = old | {header: cells.tolist() for header, cells in columns.items()}
        return [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]
    frame = frame.collect() if isinstance(frame, narwhals.LazyFrame) else frame
    new = narwhals.from_dict(columns, backend=frame.implementation)
    if frame.implementation.is_pandas_like():
        new.to_native().index = frame.to_native().index
    if kept:
        new = narwhals.concat([frame[:, list(kept.values())], new], how="horizontal")
    return new.to_native()


@translate_library_errors("the results cannot form a table")
def convert_to_polars(columns: Columns) -> polars.DataFrame:
    require_polars_threads()
    return polars.DataFrame(dict(columns), nan_to_null=True, strict=False)


@translate_library_errors("the results cannot form a table")
def concatenate_batches(batches: Iterable[Columns]) -> polars.DataFrame:
    return polars.concat(map(convert_to_polars, batches), how="vertical_relaxed")


def format_batches(batches: Iterable[Columns], output_format: str) -> Iterator[str]:
    """Pieces of CSV or JSON. A missing number is a blank cell, or null."""
    frames = map(convert_to_polars, batches)
    with translate_library_errors(f"the results cannot be written as {output_format.upper()}"):
        if output_format == "json":
            opening = "["
            for frame in filter(len, frames):
                yield opening + frame.write_json()[1:-1]
                opening = ","
            yield "[]\n" if opening == "[" else "]\n"
            return
        text = polars.col(polars.String, polars.Categorical, polars.Enum).cast(polars.String)
        is_formula = text.str.contains(FORMULA) & ~text.str.contains(NUMBER)
        escaped = polars.when(is_formula).then("'" + text).otherwise(text).name.keep()
        for number, frame in enumerate(frames):
            frame = frame.with_columns(escaped).rename(escape_formula)
            yield frame.write_csv(include_header=number == 0)


def save_batches(batches: Iterable[Columns], path: PathLike) -> None:
    suffix = format_suffix(path)
    if suffix not in (".csv", ".json", ".parquet", ".pq"):
        raise InputError(f"cannot tell what to write to {path}; end it in .csv, .json or .parquet")
    with write_atomically(path) as stream:
        if suffix in (".csv", ".json"):
            stream.writelines(map(str.encode, format_batches(batches, suffix[1:])))
        else:
            _write_parquet(batches, stream)


@translate_library_errors("the results cannot be written as Parquet")
def _write_parquet(batches: Iterable[Columns], stream: BinaryIO) -> None:
    with tempfile.TemporaryDirectory() as directory:
        paths = []
        for number, frame in enumerate(map(convert_to_polars, batches)):
            paths.append(Path(directory, f"{number}.arrow"))
            frame.write_ipc(paths[-1])
        polars.scan_ipc(paths).sink_parquet(stream)
