"""Reading BIF, Cozman's Interchange Format for Bayesian Networks (version 0.15).

Files run to megabytes of numbers, too many for a token at a time. So comments, properties and
quotes are first replaced by text of the same length, after which blocks and rows can be cut apart
with string methods, and an offset still points into the user's file. Large networks repeat most of
their rows and tables, so each distinct text is converted once.
"""

import re
import sys
from collections.abc import Iterator
from functools import cache, partial
from itertools import product
from typing import NamedTuple

import numpy as np

from horn2bn.formats.assembly import PROPERTY, Assembly, Family
from horn2bn.formats.scanning import Locator, blank_comment, find_first_non_number, parse_floats
from horn2bn.network.network import Problem
from horn2bn.runtime.arrays import Floats
from horn2bn.runtime.errors import InputError, Source, SourceLocation, suggest_name

_QUOTED_OR_IGNORED = re.compile(
    r"""  "[^"\n]*"?
        | //[^\n]*
        | /\*.*?(?:\*/|\Z)
        | property (?<![^\s{};/]property) (?=[\s"]) (?!\s*[,{}|)]) (?:"[^"\n]*"|[^;])*+ ;?
    """,
    re.VERBOSE | re.DOTALL,
)
# Inside quotes, spaces and punctuation hide as lone surrogates, which no decoded text holds.
_SPECIAL = [*",|;(){}", *(c for c in map(chr, range(0x3001)) if c.isspace())]
_HIDE = {ord(character): 0xD800 + index for index, character in enumerate(_SPECIAL)}
_REVEAL = {hidden: plain for plain, hidden in _HIDE.items()}

_FIELD = re.compile(r"\s*+[(\[][^,|()\[\]]++,[^,|()\[\]]++[)\]]|[^,|]++")  # also `(0, 1]`
_SPACE = re.compile(r"[\s;]*+")
_KEYWORD = re.compile(r"\b(?:network|variable|probability)\b")
# Text between blocks is ignored, unless it looks like a part of one.
_BLOCK_PART = re.compile(r"[{}]|[0-9]\s*+;")


class _Syntax(NamedTuple):
    """The steps that follow a block's keyword, each with what to call it if it is missing."""

    steps: tuple[tuple[str, str], ...]

    def pattern(self, step_count: int | None = None) -> re.Pattern[str]:
        return re.compile("".join(rf"\s*+{step}" for step, _ in self.steps[:step_count]))


_BLOCKS = {
    "network": _Syntax(((r"[^{};]*+\{", "a name and {"), (r"\}", "a property or }"))),
    "variable": _Syntax(
        (
            (r"([^\s,|;(){}][^\n,|;(){}]*+)", "a name"),
            (r"\{", "{"),
            ("type", "type"),
            ("discrete", "discrete, the only type of variable that is supported"),
            (r"\[\s*+([0-9]{1,18})\s*+\]", "the number of states, as in [ 2 ]"),
            (r"\{([^{};]*+)", "{ and the states"),
            (r"\}[\s;]*+", "} after the states"),
            (r"\}", "a property or }"),
        )
    ),
    "probability": _Syntax(((r"\(([^(){};]*+)", "("), (r"\)", ")"), (r"\{", "{"))),
}
_PATTERNS = {keyword: syntax.pattern() for keyword, syntax in _BLOCKS.items()}


class _ProbabilityBlock(NamedTuple):
    header: str  # the variable, then its parents
    location: SourceLocation
    body: str
    body_offset: int

    def find_entry_offset(self, index: int) -> int:
        """Where an entry starts. Each entry ends in a semicolon."""
        return self.body_offset + len(self.body) - len(self.body.split(";", index)[-1].lstrip())


class _Table(NamedTuple):
    rows: Floats
    entries: list[int]  # for each row, the entry of the block that gave it


def read_bif(source: Source) -> Problem:
    """The network of a BIF file, with no queries."""
    return _Reader(source).read()


class _Reader:
    def __init__(self, source: Source) -> None:
        self._assembly = Assembly(source)
        self._location = Locator(source).get_location
        self._label = cache(_parse_label)
        self._names: set[str] = set()
        self._properties: list[tuple[int, str]] = []  # the offset and text of those that matter
        self._numbers = cache(_parse_numbers)
        self._text = source.text
        if any(mark in source.text for mark in ('"', "//", "/*", "property")):
            self._text = _QUOTED_OR_IGNORED.sub(self._plain, source.text)
            self._properties.reverse()

    def read(self) -> Problem:
        # A table may come before the declarations that it uses, so tables wait for the end.
        blocks = []
        for keyword, match, location in self._read_blocks():
            if keyword == "variable":
                self._declare_variable(match, location)
            elif keyword == "probability":
                blocks.append(self._read_probability_block(match, location))
        for offset, _ in reversed(self._properties):
            raise InputError(
                "this property must stand in its variable's block", self._location(offset)
            )
        tables: dict[object, _Table] = {}
        for block in blocks:
            names = _split_fields(block.header)
            child, *parents = (
                names if names and self._names.issuperset(names) else _split_words(block.header)
            )
            family = self._assembly.create_family(child, parents, block.location)
            key = block.body, len(family.child.states), *(p.states for p in family.parents)
            table = tables.get(key) or tables.setdefault(key, self._read_table(block, family))
            self._assembly.add_table(family, table.rows, partial(self._locate_row, block, table))
        return self._assembly.finish()

    def _plain(self, match: re.Match[str]) -> str:
        text = match[0]
        if text[0] == '"':
            if text.count('"') < 2:
                raise InputError("this quote is never closed", self._location(match.start()))
            return f" {text[1:-1].translate(_HIDE)} "
        if text.startswith("/*") and not text.endswith("*/", 2):
            raise InputError("this comment is never closed", self._location(match.start()))
        if text.startswith("property") and not text.endswith(";"):
            raise InputError("this property must end with ;", self._location(match.start()))
        if text.startswith("property") and PROPERTY.match(content := text[len("property") : -1]):
            self._properties.append((match.start(), content))
        return blank_comment(match)

    def _read_blocks(self) -> Iterator[tuple[str, re.Match[str], SourceLocation]]:
        offset = 0
        while found := self._find_block(offset):
            keyword, match = found
            yield keyword[0], match, self._location(keyword.start())
            offset = match.end()
            if keyword[0] == "probability":
                offset = self._text.index("}", offset) + 1

    def _find_block(self, offset: int) -> tuple[re.Match[str], re.Match[str]] | None:
        """The keyword and the rest of the next block's start, past any text between blocks."""
        part = _BLOCK_PART.search(self._text, offset)
        keywords = list(
            _KEYWORD.finditer(self._text, offset, part.start() if part else sys.maxsize)
        )
        if keywords:
            # A network's name may be a keyword too.
            for keyword in reversed(keywords[-2:]):
                if match := _PATTERNS[keyword[0]].match(self._text, keyword.end()):
                    return keyword, match
            line = self._text[offset : keywords[-1].start()].rpartition("\n")[2]
            if part or not line.strip():
                raise self._create_syntax_error(_BLOCKS[keywords[-1][0]], keywords[-1].end())
        if part:
            start = max(offset, self._text.rfind("\n", 0, part.start()))
            space = _SPACE.match(self._text, start)
            location = self._location(space.end() if space else start)
            raise InputError("expected network, variable or probability", location)
        return None

    def _create_syntax_error(self, syntax: _Syntax, start: int) -> InputError:
        """Names the first step that fails."""
        offset, count = start, 0
        while match := syntax.pattern(count + 1).match(self._text, start):
            offset, count = match.end(), count + 1
        if rest := self._text[offset:].lstrip():
            offset = len(self._text) - len(rest)
        return InputError(f"expected {syntax.steps[count][1]}", self._location(offset))

    def _declare_variable(self, match: re.Match[str], location: SourceLocation) -> None:
        name, count, states = (
            _split_fields(match[1])[0],
            int(match[2]),
            _split_states(match[3], int(match[2])),
        )
        if count != len(states):
            message = f"{name} is declared with {count} states but lists {len(states)}"
            raise InputError(message, self._location(match.start(2)))
        self._assembly.declare(name, states, location)
        self._names.add(name)
        while self._properties and match.start() < self._properties[-1][0] < match.end():
            offset, text = self._properties.pop()
            self._assembly.add_property(name, text, self._location(offset))

    def _read_probability_block(
        self, match: re.Match[str], location: SourceLocation
    ) -> _ProbabilityBlock:
        names = _split_words(match[1])
        if not names:
            raise InputError("expected a variable's name", self._location(match.start(1)))
        end = self._text.find("}", match.end())
        if end < 0 or self._text.find("{", match.end(), end) >= 0:
            raise InputError(f"the table of {names[0]} is never closed with }}", location)
        return _ProbabilityBlock(match[1], location, self._text[match.end() : end], match.end())

    def _read_table(self, block: _ProbabilityBlock, family: Family) -> _Table:
        entries, numbers = self._read_entries(block, family)
        whole = entries.pop("table", None)
        default = entries.pop("default", -1)
        size = len(family.child.states)
        if whole is not None:
            if entries:
                message = f"{family.child.name} has both a whole table and single rows"
                raise self._create_entry_error(message, block, max(whole, min(entries.values())))
            # In this form the variable itself varies slowest, and its last parent fastest.
            rows = np.array(numbers[whole]).reshape(size, family.row_count).T
            return _Table(rows, [whole] * family.row_count)
        labels = product(*(parent.states for parent in family.parents))
        chosen = [entries.pop(label, default) for label in labels]
        for label, index in entries.items():
            raise self._create_entry_error(
                _describe_invalid_label(tuple(label), family), block, index
            )
        if -1 in chosen:
            row = (
                f"row {family.format_row_label(chosen.index(-1))}" if family.parents else "numbers"
            )
            raise InputError(f"the table of {family.child.name} has no {row}", block.location)
        return _Table(np.array([numbers[index] for index in chosen]), chosen)

    def _read_entries(
        self, block: _ProbabilityBlock, family: Family
    ) -> tuple[dict[str | tuple[str, ...], int], list[list[float]]]:
        """Each entry's position by its label, `table` or `default`; and each entry's numbers."""
        *texts, rest = block.body.split(";")
        if rest.strip():
            raise self._create_entry_error("this row must end with ;", block, len(texts))
        name, size = family.child.name, len(family.child.states)
        has_spaces = any(" " in state for parent in family.parents for state in parent.states)
        has_brackets = any(")" in state for parent in family.parents for state in parent.states)
        entries: dict[str | tuple[str, ...], int] = {}
        rows: list[list[float]] = []
        for index, text in enumerate(texts):
            try:
                head, bracket, tail = text.rpartition(")") if has_brackets else text.partition(")")
                if bracket:
                    label: str | tuple[str, ...] = self._label(
                        head, len(family.parents) * has_spaces
                    )
                elif text.strip():
                    label, tail = _parse_keyword_entry(text)
                else:
                    rows.append([])
                    continue
                row = self._numbers(tail)
                expected = size * family.row_count if label == "table" else size
                if len(row) != expected:
                    raise ValueError(f"expected {expected} numbers but found {len(row)}")
                if entries.setdefault(label, index) != index:
                    spelling = label if isinstance(label, str) else f"row ({', '.join(label)})"
                    raise ValueError(f"the {spelling} is given twice")
            except ValueError as error:
                raise self._create_entry_error(
                    f"in the table of {name}, {error}", block, index
                ) from None
            rows.append(row)
        return entries, rows

    def _create_entry_error(self, message: str, block: _ProbabilityBlock, index: int) -> InputError:
        return InputError(message, self._location(block.find_entry_offset(index)))

    def _locate_row(self, block: _ProbabilityBlock, table: _Table, row: int) -> SourceLocation:
        return self._location(block.find_entry_offset(table.entries[row]))


def _replace_separators(text: str) -> str:
    """The format treats commas and bars as white space."""
    return text.replace(",", " ").replace("|", " ")


def _split_words(text: str) -> tuple[str, ...]:
    words = _replace_separators(text).split()
    return tuple(words if text.isascii() else [word.translate(_REVEAL) for word in words])


def _split_fields(text: str) -> tuple[str, ...]:
    """The names between commas and bars. pgmpy writes spaces inside them without quotes."""
    fields = (" ".join(field.split()) for field in _FIELD.findall(text))
    return tuple(field.translate(_REVEAL) for field in fields if field)


def _split_states(text: str, expected_count: int) -> tuple[str, ...]:
    words = _split_words(text)
    if len(words) > expected_count > 0 and len(fields := _split_fields(text)) == expected_count:
        return fields
    return words


def _parse_label(head: str, expected_count: int) -> tuple[str, ...]:
    before, bracket, states = head.partition("(")
    if before.strip() or not bracket:
        raise ValueError("expected a row such as (yes, no) 0.1, 0.9; is a ; missing?")
    return _split_states(states, expected_count)


def _parse_keyword_entry(text: str) -> tuple[str, str]:
    """`table` or `default`, and the numbers after it. Bare numbers are a table."""
    text = text.lstrip()
    keyword = "default" if text.startswith("default") else "table"
    return keyword, text.removeprefix(keyword)


def _parse_numbers(text: str) -> list[float]:
    numbers = parse_floats(_replace_separators(text))
    if numbers is not None:
        return numbers
    words = _replace_separators(text).split()
    word = words[find_first_non_number(words)]
    hint = "; is a ; missing?" if word.startswith("(") else ""
    raise ValueError(f"expected a number but found {word.translate(_REVEAL)}{hint}")


def _describe_invalid_label(label: tuple[str, ...], family: Family) -> str:
    """Why a label belongs to no row."""
    if len(label) != len(family.parents):
        return (
            f"this row names {len(label)} states, but {family.child.name} has "
            f"{len(family.parents)} parents"
        )
    state, parent = next(
        pair for pair in zip(label, family.parents, strict=True) if pair[0] not in pair[1].states
    )
    return f"{state} is not a state of {parent.name}.{suggest_name(state, parent.states)}"
