"""Reads a ProbLog source: its plain statements in bulk, and the rest through the grammar.

A plain statement is a fact, query or observation on one line, about short names and numbers.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

from horn2bn.language.constants import ParseCache
from horn2bn.language.problog.syntax import LAYOUT, Phrase, Reader, parse_number
from horn2bn.language.program import Atom, Facts, Observation, Query
from horn2bn.language.scanning import split_rows
from horn2bn.language.terms import Term
from horn2bn.runtime.errors import Source, SourceLocation

_NAME = r"[a-z][a-zA-Z0-9_]*+"
_CELL = rf"\ *+(?:{_NAME}|-?[0-9]{{1,18}}+(?:\.[0-9]{{1,13}}+)?)\ *+"
_ATOM = rf"(?!(?:not|query|evidence)\b)({_NAME})(?:\(({_CELL}(?:,{_CELL})*+)\))?"
_CHANCE = r"0\.[0-9]{1,14}|0\.[0-8][0-9]{1,30}|1(?:\.0)?|[1-9](?:\.[0-9]{1,20})?e-[0-2]?[1-9]"
# Its groups: layout, probability, keyword, `\+`, name, arguments, truth value.
_PLAIN = re.compile(
    rf"""({LAYOUT})
    (?: ({_CHANCE})\ *::\ * | (query(?=\([a-z])|evidence)\((\\\+\ *)? )?
    {_ATOM}
    (?(3) (?:,\ *(true|false))? \) ) \.(?=\s|\Z)""",
    re.VERBOSE,
)


class Scan:
    """A source, sorted into phrases, plain facts, and plain queries and observations.

    On any line the plain facts come before the phrases, so lines tell the order of clauses.
    """

    def __init__(self, source: Source) -> None:
        self.phrases: list[Phrase] = []
        self.queries: list[Query] = []
        self.evidence: list[Observation] = []
        self._source = source
        self._constant = ParseCache(_parse_constant).__getitem__
        # Line, arguments and probability, by name, number of arguments, and certainty.
        self._facts: dict[tuple[str, int, bool], list[tuple[int, str, str]]] = defaultdict(list)
        reader = Reader(source)
        while True:
            self._read_plain(reader)
            if (phrase := reader.parse_statement()) is None:
                break
            self.phrases.append(phrase)

    def _read_plain(self, reader: Reader) -> None:
        source, position, facts = self._source, reader.position, self._facts
        text = source.text
        line = reader.get_location(position).line
        taken = line if self.phrases else 0
        while match := _PLAIN.match(text, position):
            layout, probability, keyword, negated, name, cells, truth = match.groups()
            line += layout.count("\n")
            if line == taken or (truth and keyword == "query"):
                break
            if keyword:
                arguments = tuple(map(self._constant, cells.split(","))) if cells else ()
                start = match.start(5)
                column = start - text.rfind("\n", max(0, start - 1000), start)
                atom = Atom(
                    name, arguments, SourceLocation(source, line, column if column <= 1000 else 1)
                )
                if keyword == "query":
                    self.queries.append(Query(atom))
                else:
                    self.evidence.append(
                        Observation(atom, None, (truth == "false") == bool(negated))
                    )
            else:
                arity = cells.count(",") + 1 if cells else 0
                facts[name, arity, probability in (None, "1", "1.0")].append(
                    (line, cells, probability)
                )
            position = match.end()
        reader.position = position

    def list_facts(self) -> Iterator[Facts]:
        for (name, arity, certain), entries in self._facts.items():
            lines, cells, labels = zip(*entries, strict=True)
            rows: list[tuple[Term, ...]] = [()] * len(lines)
            if arity:
                rows = split_rows(list(map(self._constant, ",".join(cells).split(","))), arity)
            probabilities = None if certain else list(map(float, labels))
            yield Facts((name, arity), rows, probabilities, self._source, lines)


def _parse_constant(cell: str) -> Term:
    cell = cell.strip()
    return cell if cell[0] >= "a" else parse_number(cell)
