"""Putting learned numbers into the user's own program."""

import os
import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from pathlib import Path

from horn2bn.language.constants import QUOTES
from horn2bn.language.program import Facts, Head, Program, Unknown
from horn2bn.language.terms import format_source_name, format_term
from horn2bn.learning.em import EMResult
from horn2bn.network.parameters import REST, find_ties
from horn2bn.runtime.errors import InputError, Source, SourceLocation
from horn2bn.runtime.files import PathLike

_DIGITS, _PLACES = 10, 15
# What a `facts` statement has after its last name.
_STATEMENT_END = re.compile(r"(?:(?:\s|#.*)*\))?(?:[ \t]*\.)?")

type _Edit = tuple[int, int, str]  # the offsets of a span of text, and what replaces it


def format_learned_numbers(found: EMResult) -> dict[int, str]:
    """Each exercised `?`, spelt so that a row which must sum to 1 does so exactly."""
    slots = iter(
        zip(found.tying.read_slots(found.problem.network.parameters), found.exercised, strict=True)
    )
    spelt = {}
    for tie in find_ties(found.problem):
        values, exercised = zip(*(next(slots) for _ in tie.numbers), strict=True)
        decimals = [round(Decimal(f"{value:.{_DIGITS}g}"), _PLACES) for value in values]
        mass = round(Decimal(tie.mass), _PLACES)
        largest = max(range(len(values)), key=values.__getitem__)
        decimals[largest] += mass - sum(decimals)
        # A written third, or a `?` that stands twice in a row, leaves no exact decimals.
        is_exact = mass == round(mass, _PLACES - 2) and sum(map(len, tie.cells)) == tie.rows * len(
            values
        )
        for number, value, decimal in zip(tie.numbers, values, decimals, strict=True):
            if number != REST and exercised[0]:
                spelt[number] = _format_decimal(decimal) if is_exact else f"{value:.17g}"
    return spelt


def _format_decimal(number: Decimal) -> str:
    text = f"{number:f}".rstrip("0")
    return f"{text}0" if text.endswith(".") else text


def set_start_values(program: Program, numbers: Mapping[int, str]) -> Program:
    """The program in which each learned number is its `?`'s start, so that it may learn again."""

    def renewed(unknown: Unknown) -> Unknown:
        is_learned = unknown.number in numbers
        return unknown._replace(start=float(numbers[unknown.number])) if is_learned else unknown

    def head_of(head: Head) -> Head:
        is_unknown = isinstance(head.probability, Unknown)
        return head._replace(probability=renewed(head.probability)) if is_unknown else head  # type: ignore[arg-type]

    clauses = tuple(c._replace(heads=tuple(map(head_of, c.heads))) for c in program.clauses)
    return program._replace(clauses=clauses, unknowns=tuple(map(renewed, program.unknowns)))


def format_learned_program(
    program: Program, numbers: Mapping[int, str], path: PathLike | None = None
) -> str:
    """All the sources as one text. A `?` that was not learned becomes its start, if it has one.

    Facts that the caller supplied are written out. Given the `path` to which the text will go,
    tables of facts are named as seen from there.
    """
    texts = []
    for source in program.sources:
        pieces: list[str] = []
        offset = 0
        for start, end, replacement in sorted(_list_edits(program, source, numbers, path)):
            pieces += source.text[offset:start], replacement
            offset = end
        texts.append("".join([*pieces, source.text[offset:]]))
    texts += ["".join(_format_facts(facts, program)) for facts in program.supplied_facts]
    return "".join([*(t if t.endswith("\n") else f"{t}\n" for t in texts[:-1]), texts[-1]])


def _list_edits(
    program: Program, source: Source, numbers: Mapping[int, str], path: PathLike | None
) -> Iterator[_Edit]:
    line_starts = [0, *(match.end() for match in re.finditer("\n", source.text))]

    def get_offset(location: SourceLocation) -> int:
        return line_starts[location.line - 1] + location.column - 1

    for number, start, location, length in program.unknowns:
        if location.source == source and (number in numbers or start is not None):
            offset = get_offset(location)
            yield offset, offset + length, numbers.get(number, repr(start))
    supplied = {facts.predicate[0] for facts in program.supplied_facts}
    old_directory = Path(source.name).resolve().parent
    new_directory = old_directory if path is None else Path(path).resolve().parent
    for line in program.facts_lines:
        if line.location.source != source:
            continue
        offset = get_offset(line.last_token)
        end = offset + line.last_token_length
        if line.name in supplied:
            rest = _STATEMENT_END.match(source.text, end)
            yield (
                source.text.rindex("facts", 0, get_offset(line.location)),
                rest.end() if rest else end,
                "",
            )
        elif line.path and not os.path.isabs(line.path) and old_directory != new_directory:
            yield (
                offset,
                end,
                _quote_path(os.path.relpath(old_directory / line.path, new_directory)),
            )


def _quote_path(path: str) -> str:
    """A path has no escapes, so it takes a kind of quotes that it does not hold."""
    for opening, closing in sorted(QUOTES.items()):
        if closing not in path:
            return f"{opening}{path}{closing}"
    raise InputError(f"a program cannot name the table {path}; save it beside that table")


def _format_facts(facts: Facts, program: Program) -> Iterator[str]:
    name, arity = facts.predicate
    yield f"\n# The facts for {format_source_name(name)} that the numbers were learned with.\n"
    rows, probabilities = facts.rows, facts.probabilities or [1] * len(facts.rows)
    if not rows and program.relations[facts.predicate].domains is None:
        rows, probabilities = [(0,) * arity], [0]  # A predicate must have a clause.
    for row, probability in zip(rows, probabilities, strict=True):
        atom = format_term((name, *row), format_source_name)
        yield f"{atom}\n" if probability == 1 else f"{atom} : {probability!r}\n"
