"""Calling a check from every loop of the algorithms, at no cost until it is needed.

This uses `sys.monitoring`, so a loop needs no check of its own, and an exception is raised only
in code that keeps no state beyond its task. Library code and clean-up code are never interrupted.
"""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import CodeType

_TOOL_ID = 4  # Python reserves no purpose for it.
_PACKAGES = tuple(
    f"horn2bn.{name}." for name in ("rewriting", "grounding", "network", "compiler", "sampling")
)
_lock = threading.Lock()
_active_checks: list[Callable[[], None]] = []


@contextmanager
def preempt_loops(check: Callable[[], None]) -> Iterator[None]:
    """During the block, all threads call `check` at each jump. It may raise."""
    monitoring = sys.monitoring
    with _lock:
        if not _active_checks:
            monitoring.use_tool_id(_TOOL_ID, "horn2bn")
            monitoring.register_callback(_TOOL_ID, monitoring.events.JUMP, _handle_jump)
            monitoring.set_events(_TOOL_ID, monitoring.events.JUMP)
        _active_checks.append(check)
    try:
        yield
    finally:
        with _lock:
            _active_checks.remove(check)
            if not _active_checks:
                monitoring.free_tool_id(_TOOL_ID)


def _handle_jump(code: CodeType, source_offset: int, target_offset: int) -> object:
    if not sys._getframe(1).f_globals.get("__name__", "").startswith(_PACKAGES):
        return sys.monitoring.DISABLE
    for check in tuple(_active_checks):
        check()
    return None
