"""The side that runs in a worker process. It keeps shared objects, so that a task need only name
the one that it uses."""

import pickle
import threading
from collections import OrderedDict
from contextlib import nullcontext
from typing import Any

_KEPT = 2  # An object may hold a whole budget of tables.


class _Entry:
    def __init__(self, payload: bytes) -> None:
        self._payload: bytes | None = payload
        self._shared: Any = None
        self._gates: dict[int, threading.Semaphore] = {}
        self._lock = threading.Lock()

    def shared(self) -> Any:
        with self._lock:
            if self._payload is not None:
                self._shared, self._payload = pickle.loads(self._payload), None
        return self._shared

    def gate(self, max_concurrency: int) -> threading.Semaphore:
        return self._gates.setdefault(max_concurrency, threading.Semaphore(max_concurrency))


_entries: OrderedDict[str, _Entry] = OrderedDict()  # the last used at the end
_lock = threading.Lock()


def _find_entry(key: str, payload: bytes | None = None) -> _Entry | None:
    with _lock:
        if key not in _entries:
            if payload is None:
                return None
            _entries[key] = _Entry(payload)
        _entries.move_to_end(key)
        if len(_entries) > _KEPT:
            _entries.popitem(last=False)
        return _entries[key]


def has_entry(key: str) -> bool:
    return _find_entry(key) is not None


def store_entry(key: str, payload: bytes) -> None:
    """It leaves the unpickling to the first task, as Dask calls this on a worker's event loop."""
    _find_entry(key, payload)


def run_bundle(
    key: str, max_concurrency: int | None, bundle: list[bytes], payload: bytes | None = None
) -> list[Any] | None:
    """The result of each pickled (function, task); or None if this process lacks the object."""
    entry = _find_entry(key, payload)
    if entry is None:
        return None
    with entry.gate(max_concurrency) if max_concurrency else nullcontext():
        return [function(entry.shared(), task) for function, task in map(pickle.loads, bundle)]
