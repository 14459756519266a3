"""Text that may reach a terminal: messages, progress bars, and users' names in the output."""

import re
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import click
lazy from rich.console import Console
lazy from rich.progress import BarColumn, Progress, TimeElapsedColumn

from horn2bn.runtime.progress import set_progress_listener

_QUIET_SECONDS = 0.7
# C0, DEL and C1, and the characters that override the direction of text.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def escape_controls(text: str, keeps_lines: bool = True) -> str:
    """`text` with each character that could command a terminal as an escape, such as `\\u001b`."""

    def escape_character(match: re.Match[str]) -> str:
        return match[0] if keeps_lines and match[0] == "\n" else f"\\u{ord(match[0]):04x}"

    return text if text.isprintable() else _CONTROL.sub(escape_character, text)


def write_output(text: str) -> None:
    """Write data to standard output: exactly, unless that is a terminal."""
    sys.stdout.write(escape_controls(text) if sys.stdout.isatty() else text)


def print_to_stderr(message: str) -> None:
    click.echo(escape_controls(message), err=True)


def print_warnings(warnings: Iterable[str]) -> None:
    for warning in warnings:
        print_to_stderr(f"warning: {warning}")


@contextmanager
def show_progress_bar(alongside_output: bool = False) -> Iterator[None]:
    """On a terminal, shows the library's progress once the work has lasted long enough."""
    if not sys.stderr.isatty() or (alongside_output and sys.stdout.isatty()):
        yield
        return
    latest: list[Any] = ["Reading", None]
    finished = threading.Event()

    def handle_progress(stage: str, done: float | None) -> None:
        latest[:] = stage[:1].upper() + stage[1:], done

    def show() -> None:
        if finished.wait(_QUIET_SECONDS):
            return
        columns = "{task.description}", BarColumn(), TimeElapsedColumn()
        console = Console(stderr=True)
        with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(latest[0], total=None)
            while not finished.wait(0.1):
                stage, done = latest
                bar.tasks[0].total = None if done is None else 1
                bar.update(task, description=stage, completed=min(done or 0, 0.999))

    thread = threading.Thread(target=show, daemon=True)
    thread.start()
    try:
        with set_progress_listener(handle_progress):
            yield
    finally:
        finished.set()
        thread.join()
