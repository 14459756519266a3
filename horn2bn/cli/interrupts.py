"""Ending at once on Ctrl-C, with no traceback."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import NoReturn

_received: list[int] = []


def catch_signals() -> None:
    """These all unwind the stack, which removes temporary files and the progress bar."""
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGBREAK"):
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, _unwind_on_signal)


def _unwind_on_signal(number: int, _: FrameType | None) -> None:
    _received.append(number)
    # Polars raises for Ctrl-C itself, and then passes it on. Raising again would cut the tidying.
    if len(_received) > 1 or not isinstance(sys.exception(), KeyboardInterrupt):
        raise KeyboardInterrupt


def exit_with_signal() -> NoReturn:
    """Does not wait for a kernel that is being compiled, or for memory to be freed."""
    number = _received[-1] if _received else signal.SIGINT.value
    if os.name == "posix":  # A shell abandons its script only if the signal itself ends us.
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
    os._exit(128 + number)


@contextmanager
def use_default_sigint_handler() -> Iterator[None]:
    """For work that leaves nothing to tidy, and in which an exception is late or gets wrapped."""
    previous = signal.getsignal(signal.SIGINT)
    if previous is not signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
