"""A table whose header is known, and whose rows are read a batch at a time."""

from collections.abc import Callable, Iterator, Sequence, Set
from functools import partial
from typing import Any, NamedTuple

from horn2bn.runtime.errors import Source


class Batch(NamedTuple):
    columns: Sequence[Any]  # Polars series or lists, of equal length
    source: Source  # has text only for a text file that was read whole
    numbers: Sequence[int]  # each row's line if `has_lines`, and otherwise its position from 1
    has_lines: bool = False
    # Whether the cells are untyped text, in which `NA` stands for a missing value.
    is_text: bool = False

    @property
    def row_count(self) -> int:
        return len(self.numbers)

    def create_locator(self) -> Callable[[int], str]:
        """Formats a row's location for a message. It holds no reference to the cells."""
        name = self.source.name
        return partial(
            _format_location, f"{name}:" if self.has_lines else f"{name}, row ", self.numbers
        )

    def split(self, size: int) -> Iterator[Batch]:
        """Batches of at most `size` rows. There is always at least one."""
        if self.row_count <= size:
            yield self
            return
        for first in range(0, self.row_count, size):
            rows = slice(first, first + size)
            yield self._replace(columns=[c[rows] for c in self.columns], numbers=self.numbers[rows])


class Table(NamedTuple):
    name: str
    headers: tuple[str, ...]
    # Given the most rows in a batch, yields at least one. A file's table can be read only once.
    read_batches: Callable[[int], Iterator[Batch]]
    has_header: bool = True  # If not, `headers` are the column numbers from 1.
    index_columns: Set[int] = frozenset()  # row labels that a writer added, which are not data
    nominal_columns: Set[int] = frozenset()  # whose cells are declared, so that none are the same
    separator: str = ""  # of a delimited text file


def number_columns(count: int) -> tuple[str, ...]:
    return tuple(map(str, range(1, count + 1)))


def _format_location(prefix: str, numbers: Sequence[int], row: int) -> str:
    return f"{prefix}{numbers[row]}"
