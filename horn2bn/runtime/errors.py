"""Every error that horn2bn raises on purpose, and the places in text that they point at."""

from collections.abc import Iterable
from typing import NamedTuple
lazy from difflib import get_close_matches


class Source(NamedTuple):
    """A text, and the name under which the user knows it."""

    name: str
    text: str


class SourceLocation(NamedTuple):
    """A position in a source. Lines and columns count from 1."""

    source: Source
    line: int
    column: int = 1

    def __repr__(self) -> str:
        return f"{self.source.name}:{self.line}:{self.column}"

    def format_message(self, message: str) -> str:
        """The message under its position, then the line itself and a caret."""
        lines = self.source.text.split("\n", self.line)
        if self.line > len(lines) or not lines[self.line - 1].strip():
            return f"{self!r}: {message}"
        start = max(0, self.column - 80)
        excerpt = lines[self.line - 1][start : start + 160].rstrip().replace("\t", " ")
        return f"{self!r}: {message}\n  {excerpt}\n  {' ' * (self.column - 1 - start)}^"


class Error(Exception):
    """The root of all horn2bn errors."""


class InputError(Error):
    """A program, file or argument that the user must change."""

    def __init__(self, message: str, location: SourceLocation | None = None) -> None:
        super().__init__(location.format_message(message) if location else message)


class ImpossibleEvidenceError(InputError):
    """The evidence has probability exactly zero."""


class LimitError(InputError):
    """The input is past a stated limit."""


class BudgetError(Error):
    """The exact answer would cost more memory or time than was allowed."""


class EstimateError(Error):
    """The sampler has no estimate that can be trusted."""


class ClusterError(Error):
    """The workers cannot be reached, or cannot finish the work."""


class MissingExtraError(Error):
    """An optional library is not installed."""


def suggest_name(name: str, known: Iterable[str]) -> str:
    """A sentence, with a leading space, that offers the nearest known name; or nothing."""
    by_folded = {
        candidate.casefold(): candidate for candidate in sorted(known) if candidate != name
    }
    nearest = get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.5)
    return f" Did you mean {by_folded[nearest[0]]}?" if nearest else ""
