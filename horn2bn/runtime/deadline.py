"""The wall-clock limit of the current task, which progress reports and loops check."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from math import inf
from time import monotonic
from typing import NamedTuple

from horn2bn.runtime.errors import BudgetError
from horn2bn.runtime.preemption import preempt_loops

# An iterative method stops at the limit, and then has this long to hand in its result.
_GRACE_SECONDS, _GRACE_SHARE = 0.5, 0.05
_POLL_SECONDS = 0.02


class DeadlineError(BudgetError):
    """The time limit passed before there was a result."""


class _Deadline(NamedTuple):
    seconds: float  # as the user gave them
    stop_time: float  # by `read_clock`
    abort_time: float


_NO_DEADLINE = _Deadline(inf, inf, inf)
_deadline = ContextVar("deadline", default=_NO_DEADLINE)
_pause = (0.0, inf)  # the seconds of all finished pauses, and when the current one began


def read_clock() -> float:
    """Seconds, but for those spent compiling kernels: a limit means the same on a first run."""
    paused_seconds, pause_start = _pause
    return min(monotonic(), pause_start) - paused_seconds


@contextmanager
def pause_clock() -> Iterator[None]:
    """The caller must ensure that pauses do not overlap."""
    global _pause
    paused_seconds, start = _pause[0], monotonic()
    _pause = paused_seconds, start
    try:
        yield
    finally:
        _pause = paused_seconds + monotonic() - start, inf


def resume_clock() -> None:
    """For a forked child, which lacks the thread that would end the pause."""
    global _pause
    _pause = _pause[0], inf


@contextmanager
def limit_time(seconds: float) -> Iterator[None]:
    stop_time = read_clock() + seconds
    abort_time = stop_time + _GRACE_SECONDS + _GRACE_SHARE * seconds
    with _enforce_deadline(_Deadline(seconds, stop_time, abort_time)):
        yield


@contextmanager
def limit_to_share(share: float) -> Iterator[None]:
    """Aborts the block once it has used `share` of the remaining time."""
    deadline, now = _deadline.get(), read_clock()
    abort_time = deadline.abort_time * share + now * (1 - share)
    with _enforce_deadline(deadline._replace(abort_time=abort_time)):
        yield


def is_out_of_time() -> bool:
    return read_clock() > _deadline.get().stop_time


def check_deadline() -> None:
    deadline = _deadline.get()
    if deadline.abort_time < inf and read_clock() > deadline.abort_time:
        raise DeadlineError(
            f"there was no result within the time limit of {deadline.seconds:g} s; raise --time"
        )


@contextmanager
def _enforce_deadline(deadline: _Deadline) -> Iterator[None]:
    finished = threading.Event()

    def watch() -> None:
        while not finished.wait(_POLL_SECONDS):
            if read_clock() > deadline.abort_time:
                with preempt_loops(check_deadline):
                    finished.wait()

    if deadline.abort_time < _deadline.get().abort_time:  # Else an outer watchdog covers it.
        threading.Thread(target=watch, daemon=True).start()
    try:
        with _deadline.set(deadline):
            yield
    finally:
        finished.set()
