"""A table of cases with no model to read it by: each column's states are its distinct cells."""

import re
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np

from horn2bn.circuit.circuit import Offsets
from horn2bn.formats.columns import encode_column, list_evidence_headers
from horn2bn.formats.literals import TRUTHS
from horn2bn.formats.tables import table as tables
from horn2bn.formats.tables.cells import (
    MISSING_MARKERS,
    could_be_code,
    find_equal_numbers,
    format_cell,
    is_blank,
    parse_literal_text,
)
from horn2bn.formats.tables.numbers import NumberFormat
from horn2bn.language.constants import fold_name, parse_number_readings
from horn2bn.learning.data import Data, RowLocations, merge_rows
from horn2bn.runtime.arrays import Ints
from horn2bn.runtime.errors import InputError
from horn2bn.runtime.limits import STATES
from horn2bn.tasks.scoring import choose_batch_size

_FEW_STATES = 20  # A column may have this many even if no cell repeats.
_IGNORE = "leave it out with --ignore"


class EncodedDataset(NamedTuple):
    names: tuple[str, ...]
    states: tuple[tuple[str, ...], ...]
    data: Data

    @property
    def sizes(self) -> Ints:
        return np.array([len(states) for states in self.states], np.int64)


def read_table(cases: tables.Table, ignore: Sequence[str]) -> EncodedDataset:
    columns = {
        index: _Column(normalize("NFC", name), index in cases.nominal_columns)
        for index, name in list_evidence_headers(cases, ignore).items()
        if index not in cases.index_columns
    }
    if not columns:
        raise InputError("the table has no column to learn from")
    for index, column in columns.items():
        if not column.name:
            raise InputError(f"column {index + 1} has no name; give it one, or {_IGNORE} ''")
    places = RowLocations()
    for batch in cases.read_batches(choose_batch_size(len(cases.headers))):
        places.add(batch)
        for index, column in columns.items():
            column.read(batch.columns[index], batch.is_text)
    if not places.rows:
        raise InputError("the data has no rows")
    codes = np.empty((len(columns), places.rows), np.int32)
    number_format = NumberFormat([c.spellings for c in columns.values()], cases.separator)
    states = tuple(
        c.finish(codes[index], number_format) for index, c in enumerate(columns.values())
    )
    names = tuple(column.name for column in columns.values())
    return EncodedDataset(names, states, merge_rows(codes, places.locate))


class _Column(dict[Any, int]):
    """Maps a cell to the position of its spelling, or to -1. States are settled only at the end,
    since which spellings mean the same depends on all the others."""

    def __init__(self, name: str, is_nominal: bool) -> None:
        self.name = name
        self._is_nominal = is_nominal
        self.spellings: dict[str, int] = {}
        self._meanings: set[Hashable] = set()
        self._batches: list[Any] = []
        self._is_text = False  # of the current batch
        self._markers: set[str] = set()  # that were read as missing

    def __missing__(self, cell: Any) -> int:
        if is_blank(cell) or (text := _format_state(cell)) == "?":
            return -1
        if self._is_text and text in MISSING_MARKERS:
            self._markers.add(text)
            return -1
        self._meanings.add(frozenset(parse_number_readings(text)) or fold_name(text))
        if len(self._meanings) > STATES.value:
            raise STATES.create_error(self._create_state_limit_error())
        self[cell] = self.spellings.setdefault(text, len(self.spellings))
        return self[cell]

    def read(self, cells: Any, is_text: bool) -> None:
        self._is_text = is_text
        try:
            positions = encode_column(cells, self, tuple(self.spellings))
        except TypeError:
            raise InputError(
                f"the column {self.name} holds something that is no value; {_IGNORE}"
            ) from None
        small = np.min_scalar_type(-len(self.spellings) - 1)
        self._batches.append(np.broadcast_to(positions, len(cells)).astype(small))

    def finish(self, codes: Offsets, number_format: NumberFormat) -> tuple[str, ...]:
        """Fills in `codes`, and returns the states."""
        if not self.spellings:
            raise InputError(f"the column {self.name} has no value in any row; {_IGNORE}")
        for marker in self._markers:
            if could_be_code(marker, self.spellings):
                raise InputError(
                    f"in the column {self.name}, {marker} could be a missing value, or a code like "
                    f'{min(self.spellings)}; leave those cells blank, or write "{marker}" in '
                    "double quotes if it is a code"
                )
        positions = np.concatenate(self._batches)
        self._batches.clear()
        uses = np.bincount(positions + 1)[1:]
        if len(self._meanings) > max(_FEW_STATES, uses.sum() / 2):
            raise InputError(self._create_state_limit_error())
        if self._is_nominal:
            states = tuple(sorted(self.spellings, key=_get_natural_sort_key))
            recoded = list(map(states.index, self.spellings))
        else:
            states, recoded = self._merge_spellings(uses, number_format)
        np.take(np.array([*recoded, -1], np.int32), positions, out=codes, mode="wrap")
        return states

    def _merge_spellings(
        self, uses: Ints, number_format: NumberFormat
    ) -> tuple[tuple[str, ...], list[int]]:
        numbers = self._parse_numbers(number_format)
        spellings = [parse_literal_text(text) or text for text in self.spellings]
        if _has_mixed_truth_spellings(spellings):
            spellings = ["true" if TRUTHS[text.lower()] else "false" for text in spellings]
        return _name_states(spellings, uses, numbers)

    def _parse_numbers(self, number_format: NumberFormat) -> dict[str, float]:
        """The value of each spelling that is a number. One marked as text makes them all text."""
        if any(text[0] == "'" and parse_literal_text(text) for text in self.spellings):
            return {}
        plain = {text: text for text in self.spellings} | number_format.delocalize_column(
            self.spellings
        )
        numbers = {
            text: float(spelling)
            for text, spelling in plain.items()
            if spelling and re.fullmatch(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?", spelling)
        }
        if pair := find_equal_numbers((t, n) for t, n in numbers.items() if "." in str(plain[t])):
            raise InputError(
                f"the column {self.name} has both {pair[0]} and {pair[1]}. If they are one number, "
                f"spell them alike; if they are codes, mark them as text, as in '{pair[1]}"
            )
        return numbers

    def _create_state_limit_error(self) -> str:
        return (
            f"the column {self.name} has so many different values that it looks like an "
            f"identifier or a measurement; group its values into a few ranges, or {_IGNORE}"
        )


def _format_state(cell: object) -> str:
    if isinstance(cell, bool | np.bool_):
        return "true" if cell else "false"
    # A data frame turns a column of integers with gaps into floats.
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        return str(int(cell))
    return normalize("NFC", format_cell(cell))


def _has_mixed_truth_spellings(spellings: list[str]) -> bool:
    """Whether all are truth values, and one is spelt in two ways, such as `yes` and `1`."""
    if not all(text.lower() in TRUTHS for text in spellings):
        return False
    # Letters and digits alone, such as `f` and `n`, are too likely to mean something else.
    has_word = any(text.isalpha() and len(text) > 1 for text in spellings)
    truths = {TRUTHS[text.lower()] for text in spellings}
    return has_word and len({text.lower().removesuffix(".0") for text in spellings}) > len(truths)


def _name_states(
    spellings: list[str], uses: Ints, numbers: Mapping[str, float]
) -> tuple[tuple[str, ...], list[int]]:
    """Each state under its shortest and then commonest spelling, and each spelling's state.

    Numbers come first, by value, and then words by the alphabet, with `s2` before `s10`.
    """
    meanings = {text: numbers.get(text, fold_name(text)) for text in spellings}
    names: dict[Hashable, str] = {}
    for *_, text in sorted(zip(map(len, spellings), -uses, spellings, strict=True)):
        names.setdefault(meanings[text], text)
    words = sorted(
        (text for text in names.values() if text not in numbers), key=_get_natural_sort_key
    )
    states = (*sorted(numbers.keys() & names.values(), key=numbers.__getitem__), *words)
    codes = {meanings[state]: code for code, state in enumerate(states)}
    return states, [codes[meanings[text]] for text in spellings]


def _get_natural_sort_key(text: str) -> tuple[Any, ...]:
    pieces = re.split(r"([0-9]+)", text.casefold())
    return [float(piece) if index % 2 else piece for index, piece in enumerate(pieces)], text
