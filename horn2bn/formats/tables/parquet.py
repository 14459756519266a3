"""Parquet files, plain or gzipped."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BytesIO

import polars

from horn2bn.formats.tables.table import Batch, Table
from horn2bn.runtime.dataframes import require_polars_threads, translate_library_errors
from horn2bn.runtime.errors import InputError, Source
from horn2bn.runtime.files import PathLike, is_gzipped, read_bytes
from horn2bn.runtime.progress import report_progress


def open_parquet(path: PathLike) -> Table:
    require_polars_threads()
    name = os.fspath(path)
    # An absolute path cannot be taken for a URL.
    content = BytesIO(read_bytes(path)) if is_gzipped(path) else os.path.abspath(path)
    with _translate_errors(name):
        frame = polars.scan_parquet(content, glob=False)
        headers = frame.collect_schema().names()
        row_count = frame.select(polars.len()).collect().item()
        is_directory = os.path.isdir(path)
        index_names = (
            () if is_directory else _get_index_names(polars.read_parquet_metadata(content))
        )

    def read_batches(size: int) -> Iterator[Batch]:
        for first in range(0, row_count or 1, size):
            report_progress("Reading rows", first / (row_count or 1))
            with _translate_errors(name):
                rows = frame.slice(first, min(size, row_count)).collect()
            yield Batch(
                rows.get_columns(), Source(name, ""), range(first + 1, first + len(rows) + 1)
            )

    index_columns = {index for index, header in enumerate(headers) if header in index_names}
    return Table(name, tuple(map(str.strip, headers)), read_batches, index_columns=index_columns)


def _get_index_names(metadata: dict[str, str]) -> list[object]:
    """The columns in which pandas stored its index."""
    with suppress(KeyError, TypeError, ValueError):
        return list(json.loads(metadata["pandas"])["index_columns"])
    return []


@contextmanager
def _translate_errors(name: str) -> Iterator[None]:
    prefix = f"{name} cannot be read as Parquet"
    try:
        with translate_library_errors(prefix):
            yield
    except OSError as error:
        raise InputError(f"{prefix}: {error}") from None
