"""How long work tells a listener where it is. The library itself never prints."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from horn2bn.runtime.deadline import check_deadline

Listener = Callable[[str, float | None], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def report_progress(stage: str, done: float | None = None) -> None:
    """Say that `stage` is under way, and what fraction of it is done if that is known.

    Raises DeadlineError once the task's time limit has passed.
    """
    check_deadline()
    if listener := _listener.get():
        listener(stage, done)


@contextmanager
def set_progress_listener(listener: Listener) -> Iterator[None]:
    """Send this thread's progress to `listener` for the length of a `with` block."""
    with _listener.set(listener):
        yield
