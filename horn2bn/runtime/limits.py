"""Limits on input. Each can be raised through the environment variable HORN2BN_MAX_<NAME>."""

import os
from typing import NamedTuple

from horn2bn.runtime.errors import InputError, LimitError, SourceLocation


class Limit(NamedTuple):
    variable: str
    default: int

    @property
    def value(self) -> int:
        text = os.environ.get(self.variable)
        if text is None:
            return self.default
        if not text.isdecimal():
            raise InputError(f"{self.variable} must be a whole number, not {text!r}")
        return int(text)

    def create_error(self, what: str, location: SourceLocation | None = None) -> LimitError:
        return LimitError(
            f"{what} (the limit is {self.value:,}; set {self.variable} to raise it)", location
        )


FILE_BYTES = Limit("HORN2BN_MAX_FILE_BYTES", 1 << 30)  # also after decompression
LINE_LENGTH = Limit("HORN2BN_MAX_LINE_LENGTH", 1 << 22)  # in a table of cases, which is streamed
NESTING = Limit("HORN2BN_MAX_NESTING", 200)
GROUND_SIZE = Limit("HORN2BN_MAX_GROUND_SIZE", 10_000_000)
RECURSION = Limit("HORN2BN_MAX_RECURSION", 2_000_000)  # steps that each wait for the one before
TABLE_ROWS = Limit("HORN2BN_MAX_TABLE_ROWS", 1 << 20)
TERM_SIZE = Limit("HORN2BN_MAX_TERM_SIZE", 20_000)  # names and numbers in one ground term
STATES = Limit("HORN2BN_MAX_STATES", 100)  # in a column that a structure is learned from
