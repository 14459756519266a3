"""Guards around the data frame libraries: their exceptions, and Polars' threads after a fork."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

lazy import polars

from horn2bn.runtime.errors import Error, InputError

_LIBRARIES = ("narwhals", "pandas", "polars", "pyarrow", "pyo3_runtime")
_PROBE_SECONDS = 3

_forked_pids: set[int] = set()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _forked_pids.add(os.getpid()))


@contextmanager
def translate_library_errors(prefix: str) -> Iterator[None]:
    """Raise a data frame library's exception as an InputError that begins with `prefix`."""
    try:
        yield
    except BaseException as error:  # A Polars panic is no Exception.
        if type(error).__module__.partition(".")[0] not in _LIBRARIES:
            raise
        reason = str(error).strip().partition("\n")[0]
        raise InputError(f"{prefix}: {reason}") from error


def require_polars_threads() -> None:
    """Raise Error where Polars would deadlock: a fork copies its pool without the threads."""
    multiprocessing = sys.modules.get("multiprocessing")
    is_child = os.getpid() in _forked_pids or (multiprocessing and multiprocessing.parent_process())
    if is_child and "polars" in sys.modules and not _probe_polars(os.getpid()):
        raise Error(
            "this process was forked after Polars had started its threads, so Polars would "
            "deadlock in it; start processes with the `spawn` or `forkserver` method, or give the "
            "rows as a dict of columns"
        )


@cache
def _probe_polars(pid: int) -> bool:
    """Whether Polars' threads respond. `pid` is the cache key."""
    probe = threading.Thread(target=polars.read_csv, args=(b"column\n1\n",), daemon=True)
    probe.start()
    probe.join(_PROBE_SECONDS)
    return not probe.is_alive()
