"""The columns of a table of cases: which atom each is about, and its cells as codes."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np
lazy import polars

from horn2bn.circuit.circuit import Offsets
from horn2bn.formats.literals import States, find_value_index, split_outside_brackets, unquote_name
from horn2bn.formats.names import NameIndex
from horn2bn.formats.tables.cells import format_cell, is_blank, is_missing, parse_literal_text
from horn2bn.formats.tables.memory import list_cells
from horn2bn.formats.tables.table import Batch, Table
from horn2bn.language.goals import describe_unknown_constant, parse_observation, parse_query
from horn2bn.language.program import NEGATED, Program
from horn2bn.language.terms import format_source_name, list_variables
from horn2bn.network.network import Problem
from horn2bn.runtime.dataframes import translate_library_errors
from horn2bn.runtime.errors import InputError, suggest_name

KEEP_ADVICE = "To pass the column through, name it with --keep."
IGNORE_ADVICE = "To leave the column out, name it with --ignore."


class ObservedColumn(NamedTuple):
    position: int  # in the table
    name: str
    states: States
    # Among the observable atoms: the column's atom, or a two-valued one for each of its states.
    atoms: int | Sequence[int]


def find_columns(table: Table, names: Sequence[str]) -> dict[str, int]:
    """The header and position of each named column."""
    index, prefix = NameIndex(table.headers), f"{table.name} has no column"
    positions = (
        table.headers.index(name)
        if name == "" and "" in table.headers
        else index.require_index(name, prefix)
        for name in names
    )
    return {table.headers[position]: position for position in positions}


def list_evidence_headers(table: Table, excluded: Sequence[str]) -> dict[int, str]:
    """By position, the headers but those that `excluded` names."""
    positions = set(find_columns(table, excluded).values())
    return {
        position: header
        for position, header in enumerate(table.headers)
        if position not in positions and (header or position not in table.index_columns)
    }


def match_columns(
    table: Table,
    observable: Sequence[str],
    states: Sequence[States],
    excluded: Sequence[str],
    advice: str,
) -> list[ObservedColumn]:
    """Every column must be about an observable atom, but for the `excluded` and an index."""
    index, groups = NameIndex(observable), _LastArgumentGroups(observable, states)
    columns, headers_by_atom = [], dict[int, str]()
    for position, header in list_evidence_headers(table, excluded).items():
        if (atom := index.find_index(header)) is not None:
            columns.append(ObservedColumn(position, observable[atom], states[atom], atom))
        elif group := groups.find_group(header):
            columns.append(ObservedColumn(position, header, list(group), list(group.values())))
        elif position in table.index_columns:
            continue
        else:
            hint = suggest_name(header, observable)
            raise InputError(f"no observed atom matches the column {header}.{hint} {advice}")
        for atom in np.ravel(columns[-1].atoms).tolist():
            if headers_by_atom.setdefault(atom, header) != header:
                raise InputError(f"{headers_by_atom[atom]} and {header} are the same atom")
    return columns


class _LastArgumentGroups:
    """ProbLog has `sky(rain)` for `sky=rain`, so a column `sky` may hold the last argument."""

    def __init__(self, observable: Sequence[str], states: Sequence[States]) -> None:
        self._atoms = ((i, atom) for i, atom in enumerate(observable) if states[i] is None)

    def find_group(self, header: str) -> dict[str, int] | None:
        """The atom of each value."""
        index, groups = self._groups
        position = index.find_index(header)
        return None if position is None else groups[position]

    @cached_property
    def _groups(self) -> tuple[NameIndex, list[dict[str, int]]]:
        groups: dict[str, dict[str, int]] = defaultdict(dict)
        for index, atom in self._atoms:
            if match := re.fullmatch(r"('(?:[^'\\]|\\.)*'|[^('][^(]*)\((.*)\)", atom):
                *arguments, value = split_outside_brackets(match[2], ",")
                groups[f"{match[1]}({','.join(arguments)})" if arguments else match[1]][value] = (
                    index
                )
        return NameIndex(list(groups)), list(groups.values())


def find_column_atoms(
    subject: Program | Problem, table: Table, excluded: Sequence[str], advice: str
) -> list[str]:
    """The model's atoms, or patterns of them, that the headers name."""
    if isinstance(subject, Problem):
        names, states = subject.network.names, subject.network.states
        columns = match_columns(table, names, [s or () for s in states], excluded, advice)
        return [column.name for column in columns]
    parser, atoms = _HeaderParser(subject), []
    for position, header in list_evidence_headers(table, excluded).items():
        try:
            atoms.append(parser.parse_header(header))
        except InputError as error:
            if position not in table.index_columns:
                raise InputError(f"the column {header} is no atom: {error}\n{advice}") from None
    return atoms


class _HeaderParser:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._predicate_names = {name for name, _ in program.relations}

    def parse_header(self, header: str) -> str:
        """The header as it is, or else with each word in the case that the program gives it."""
        header = normalize("NFC", header)
        if atom := self._find_atom(header):
            return atom
        adapted = self._adapt_case(header)
        if adapted == header:
            adapted = re.sub(r"\w+", lambda word: self._adapt_case(word[0]), header)
        if atom := self._find_atom(adapted):
            return atom
        query = parse_query(adapted, self._program)
        if list_variables(*query.atom.arguments):
            parse_observation(adapted, self._program)  # It says what is wrong.
        if query.value is not None or query.atom.name.startswith(NEGATED):
            raise InputError("head it with the atom alone, and put the values in its cells.")
        return adapted

    def _find_atom(self, text: str) -> str | None:
        """An atom or, in ProbLog, a pattern whose last argument is in the column's cells."""
        program, (name, bracket, rest) = self._program, text.partition("(")
        # A learned network's predicates are named by headers, whatever those hold.
        candidates = [(text, ""), (unquote_name(name.strip()), bracket + rest)]
        if program.is_problog:  # `convert` adds `_` to a name that is built in.
            candidates += [(f"{name}_", arguments) for name, arguments in candidates]
        for name, arguments in candidates:
            extended = f"{arguments[:-1]},_)" if arguments else "(_)"
            for variable_count, suffix in enumerate(
                [arguments, extended][: 1 + program.is_problog]
            ):
                with suppress(InputError):
                    if name in self._predicate_names:
                        atom, value = parse_query(format_source_name(name) + suffix, program)
                        is_plain = value is None and not describe_unknown_constant(atom, program)
                        if is_plain and len(list_variables(*atom.arguments)) == variable_count:
                            return format_source_name(name) + suffix
        return None

    def _adapt_case(self, name: str) -> str:
        spellings = self._spellings.get(name.casefold(), ())
        return spellings[0] if len(spellings) == 1 else name

    @cached_property
    def _spellings(self) -> dict[str, list[str]]:
        spellings = defaultdict(list)
        for name in {*self._predicate_names, *self._program.names}:
            spellings[name.casefold()].append(name)
        return spellings


def encode_batch(batch: Batch, columns: Sequence[ObservedColumn], atom_count: int) -> Offsets:
    """`codes[atom, row]` is the observed value, or -1."""
    codes = np.full((atom_count, batch.row_count), -1, np.int32)
    for position, name, states, atoms in columns:
        cells, cell_codes = batch.columns[position], _CellCodes(name, states)
        try:
            values = encode_column(cells, cell_codes, states or ())
        except InputError, TypeError:
            for row, cell in enumerate(cells):
                try:
                    cell_codes.__missing__(cell)
                except InputError as error:
                    raise InputError(f"{batch.create_locator()(row)}: {error}") from None
            raise InputError(f"the column {name} holds something that is no value") from None
        if isinstance(atoms, int):
            codes[atoms] = values
        else:
            codes[atoms] = np.where(values < 0, -1, values == np.arange(len(atoms))[:, None])
    return codes


class _CellCodes(dict[Any, int]):
    """Maps a cell to the index of its state, or to -1."""

    def __init__(self, atom: str, states: States) -> None:
        self._atom, self._states = atom, states

    def __missing__(self, cell: Any) -> int:
        text = "" if is_blank(cell) else format_cell(cell)
        text = parse_literal_text(text) or text
        # A state may be spelt like a missing value.
        is_unknown = is_missing(text) and text not in map(unquote_name, self._states or ())
        code = -1 if is_unknown else find_value_index(self._atom, self._states, text)
        if text:  # Each NaN would be another key.
            with suppress(TypeError):
                self[cell] = code
        return code


@translate_library_errors("a column cannot be read")
def encode_column(column: Any, cell_codes: Mapping[Any, int], likely_cells: Iterable[str]) -> Any:
    """The code of each cell, or one code for all."""
    if isinstance(column, list) or column.dtype.is_object() or column.dtype.is_nested():
        return np.fromiter(map(cell_codes.__getitem__, column), np.int32, len(column))
    if column.dtype == polars.String and likely_cells:
        # Nearly always the cells are the states as they are spelt, and one cast reads them all.
        known = list(dict.fromkeys([*likely_cells, "", "?"]))
        cast = column.cast(polars.Enum(known), strict=False)
        if cast.null_count() == column.null_count():
            codes = np.array([*map(cell_codes.__getitem__, known), -1], np.int32)
            return codes[cast.to_physical().cast(polars.Int32).fill_null(-1).to_numpy()]
    distinct = column.drop_nulls().unique(maintain_order=True)
    if not len(distinct):
        return -1
    cells = list_cells(distinct)
    return column.replace_strict(
        distinct, [cell_codes[cell] for cell in cells], default=-1, return_dtype=polars.Int32
    ).to_numpy()
