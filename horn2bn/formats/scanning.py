"""What readers of network files share in scanning text: numbers in bulk, and places."""

import re
from collections.abc import Sequence

import numpy as np

from horn2bn.runtime.arrays import Floats
from horn2bn.runtime.errors import InputError, Source, SourceLocation

_NUMBER = re.compile(r"[-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?")


class Locator:
    """Turns offsets into places. It counts on from the last one, so that one pass stays linear."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._offset, self._line, self._line_start = 0, 1, 0

    def get_location(self, offset: int) -> SourceLocation:
        text = self._source.text
        if offset < self._offset:
            self._offset, self._line, self._line_start = 0, 1, 0
        if breaks := text.count("\n", self._offset, offset):
            self._line += breaks
            self._line_start = text.rfind("\n", 0, offset) + 1
        self._offset = offset
        return SourceLocation(self._source, self._line, offset - self._line_start + 1)


def blank_comment(match: re.Match[str]) -> str:
    """What replaces a comment, so that an offset still points into the user's file."""
    return " " * len(match[0])


def parse_floats(text: str) -> list[float] | None:
    """The numbers between white space, or None if a word is no number."""
    try:
        return None if "_" in text else list(map(float, text.split()))  # Python reads 0_1 as 1
    except ValueError:
        return None


def find_first_non_number(words: Sequence[str]) -> int:
    return next(index for index, word in enumerate(words) if not _NUMBER.fullmatch(word))


def _find_word_offset(text: str, index: int) -> int:
    """Where a word starts; for a word past the last, where the last ends."""
    pieces = text.split(maxsplit=index)
    return len(text) - len(pieces[index]) if len(pieces) > index else len(text.rstrip())


def place_of_word(text: str, start: SourceLocation, index: int) -> SourceLocation:
    """The place of a word in a piece of text that begins at `start`."""
    offset = _find_word_offset(text, index)
    if breaks := text.count("\n", 0, offset):
        return SourceLocation(
            start.source, start.line + breaks, offset - text.rfind("\n", 0, offset)
        )
    return start._replace(column=start.column + offset)


def scan_numbers(text: str, start: SourceLocation) -> Floats:
    """The numbers in a piece of text that begins at `start`."""
    numbers = parse_floats(text)
    if numbers is None:
        words = text.split()
        index = find_first_non_number(words)
        message = f"expected a number but found {words[index][:40]}"
        raise InputError(message, place_of_word(text, start, index))
    return np.array(numbers, np.float64)
