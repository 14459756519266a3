"""Reads a .phc source: its plain lines in bulk, and the rest through the grammar.

A plain line is a whole statement: a fact, query or observation whose arguments hold no brackets.
Whether those are all constants is known only once every source's declarations have been read, so
a plain line may still go to the grammar then. Mistakes always do, to be reported in one way.
"""

import re
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from functools import lru_cache
from itertools import compress
from typing import Any

from horn2bn.language.constants import (
    NUMBER,
    ParseCache,
    is_capitalised,
    is_small_integer,
    is_word,
    name_of,
    parse_number_token,
)
from horn2bn.language.program import Facts
from horn2bn.language.syntax import Branch, parse_statement
from horn2bn.language.terms import Term
from horn2bn.language.tokens import read_statements
from horn2bn.runtime.errors import Source

_ATOM = r"(\w+)(?:\(([^()#\n]+)\))?"
_GOAL = r"(?:evidence|query)\ +(?:not\ +)?\w+(?:\([^()#\n]+\))?(?:\ *=\ *[-\w]+)?"
PLAIN_GOAL = re.compile(rf"(not +|){_ATOM}(?: *= *([-\w]+))?")

# Matches every line once; the groups are empty unless it is plain. The lookaheads make sure that
# the next line with a statement on it is not indented any deeper.
_LINE = re.compile(
    rf"""^(?:
        ([ \t]*) (?: ({_GOAL}) | {_ATOM} (?:\ *:\ *({NUMBER}%?))? )
        (?: (?=\n\w) | \.?[ \t]*(?:\#.*)?$ (?=(?:\n[ \t]*(?:[#%].*)?$)*(?:\Z|\n\1?\w)) )
        | .*
    )""",
    re.VERBOSE | re.MULTILINE,
)
_UNFIT = -1.0  # in place of a probability that the grammar must deal with
_CONSTANT = re.compile(rf"(-?{NUMBER}%?)|'[^'\\]*'|\"[^\"\\]*\"")


def parse_plain_constant(spelling: str, constants: Container[str]) -> Term | None:
    """The name or number that an argument spells, or None if it is anything else."""
    spelling = spelling.strip()
    if spelling.isidentifier() and spelling.isascii():
        return spelling if spelling[0] >= "a" or _is_among(spelling, constants) else None
    if is_small_integer(spelling):
        return int(spelling)
    if match := _CONSTANT.fullmatch(spelling):
        return _parse_plain_number(spelling) if match[1] else name_of(spelling)
    if spelling[:1].isalpha() and is_word(spelling):
        name = name_of(spelling)
        return name if not is_capitalised(name) or name in constants else None
    return None


@lru_cache(maxsize=256)
def is_plain_predicate(name: str) -> bool:
    return name != "not" and parse_plain_constant(name, ()) == name and not name.isdigit()


class Scan:
    """A source, sorted into trees, plain facts, and plain queries and observations."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.trees: list[Branch] = []
        # The line, column and text of what follows each keyword.
        self.goals: dict[str, list[tuple[int, int, str]]] = {"query": [], "evidence": []}
        self._lines = source.text.split("\n")
        self._matches = _LINE.findall(source.text)
        # Line numbers by name, number of arguments, and whether the fact is certain.
        self._facts: dict[tuple[str, int, bool], list[int]] = defaultdict(list)
        parsed_up_to = 0
        for line, (indent, goal, name, arguments, probability) in enumerate(self._matches, 1):
            if line <= parsed_up_to:
                continue
            if name:
                arity = arguments.count(",") + 1 if arguments else 0
                self._facts[name, arity, probability in ("", "1")].append(line)
            elif goal:
                keyword, text = goal.split(None, 1)
                self.goals[keyword].append((line, len(indent) + len(goal) - len(text) + 1, text))
            else:
                statements, parsed_up_to = read_statements(source, self._lines, line)
                self.trees += [parse_statement(tokens, source) for tokens in statements]

    def parse_line(self, line: int) -> list[Branch]:
        statements, _ = read_statements(self.source, self._lines, line)
        return [parse_statement(tokens, self.source) for tokens in statements]

    def list_facts(self, constants: ParseCache[Term | None]) -> Iterator[Facts]:
        """The plain facts. Those that turn out to be something else are added to `trees`."""
        probabilities = ParseCache(_parse_plain_probability)
        for (name, arity, certain), lines in self._facts.items():
            matches = [self._matches[line - 1] for line in lines]
            cells = ",".join([match[3] for match in matches]).split(",") if arity else []
            terms = list(map(constants.__getitem__, cells))
            rows = split_rows(terms, arity) if arity else [()] * len(lines)
            written = [] if certain else [probabilities[match[4]] for match in matches]
            plain = [is_plain_predicate(name)] * len(lines)
            if None in terms:
                plain = [ok and None not in row for ok, row in zip(plain, rows, strict=True)]
            if _UNFIT in written:
                plain = [ok and p != _UNFIT for ok, p in zip(plain, written, strict=True)]
            if not all(plain):
                for line in compress(lines, [not ok for ok in plain]):
                    self.trees += self.parse_line(line)
                rows, written = list(compress(rows, plain)), list(compress(written, plain))
                lines = list(compress(lines, plain))
            if rows:
                yield Facts((name, arity), rows, None if certain else written, self.source, lines)


def split_rows(terms: Sequence[Any], arity: int) -> list[tuple[Any, ...]]:
    return list(zip(*[iter(terms)] * arity, strict=True))


def _is_among(name: str, constants: Container[str]) -> bool:
    return name[0] != "_" and name in constants


def _parse_plain_number(spelling: str) -> Term | None:
    try:
        number = parse_number_token(spelling)
    except ValueError:
        return None
    return None if spelling[0] == "-" and not isinstance(number, int | float) else number


def _parse_plain_probability(spelling: str) -> float:
    number = _parse_plain_number(spelling)
    return float(number) if isinstance(number, int | float) and number <= 1 else _UNFIT
