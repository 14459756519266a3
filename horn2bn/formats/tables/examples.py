"""ProbLog's files of examples: `evidence` facts, with a line of dashes between one and the next."""

import re
from functools import partial

from horn2bn.formats.tables.memory import open_memory, split_with_progress
from horn2bn.formats.tables.table import Table
from horn2bn.language.constants import QUOTED
from horn2bn.runtime.errors import InputError, Source, SourceLocation

_TOKEN = re.compile(
    r"(?P<rule>^[ \t]*---.*)|(?P<comment>%.*|/\*(?s:.*?)(?:\*/|(?=\n---\Z)))"
    rf"|(?P<stop>\.(?=\s|%|\Z))|{QUOTED}|\w+|\S",
    re.MULTILINE,
)
_EVIDENCE = re.compile(r"evidence\((.+?)(?:,(true|false|none))?\)", re.DOTALL)


def open_examples(source: Source) -> Table:
    rows, lines = _parse_examples(source)
    table = open_memory(rows, source.name)
    (batch,) = table.read_batches(len(rows) or 1)
    batch = batch._replace(numbers=lines, has_lines=True)
    return table._replace(read_batches=partial(split_with_progress, batch))


def _parse_examples(source: Source) -> tuple[list[dict[str, bool | None]], list[int]]:
    """The truth of each atom in each example that has any, and the line on which each begins."""
    examples: list[dict[str, bool | None]] = [{}]
    lines: list[int] = []
    pieces: list[str] = []
    line, seen = 1, 0
    for token in _TOKEN.finditer(f"{source.text}\n---"):
        if not pieces:
            line, seen = line + source.text.count("\n", seen, token.start()), token.start()
        if token.lastgroup == "rule":
            if pieces:
                raise InputError("this needs a full stop at its end", SourceLocation(source, line))
            examples += [{}] * bool(examples[-1])
        elif token.lastgroup == "stop":
            atom, truth = _parse_observation_term("".join(pieces))
            lines += [line] * (not examples[-1])
            if examples[-1].setdefault(atom, truth) != truth:
                raise InputError(
                    f"this example has {atom} both true and false", SourceLocation(source, line)
                )
            pieces = []
        elif token.lastgroup != "comment":
            pieces.append(token[0])
    return examples[:-1], lines


def _parse_observation_term(text: str) -> tuple[str, bool | None]:
    stated = _EVIDENCE.fullmatch(text)
    atom, value = stated.groups() if stated else (text, None)
    negated = re.fullmatch(r"(?:\\\+|not)\((.+)\)|\\\+(.+)", atom)
    truth = None if value == "none" else (value != "false") != bool(negated)
    return (negated[1] or negated[2] if negated else atom), truth
