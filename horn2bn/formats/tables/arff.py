"""Weka's ARFF tables, dense or sparse."""

import re
from collections.abc import Iterable, Iterator
from itertools import batched
from typing import NamedTuple

from horn2bn.formats.tables.table import Batch, Table
from horn2bn.runtime.errors import InputError, Source, SourceLocation
from horn2bn.runtime.progress import report_progress

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_TOKEN = re.compile(rf"""{_QUOTED}|%.*|[^\s,{{}}%'"][^\s,{{}}%]*+|[^\s,]""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_TYPES = ("numeric", "real", "integer", "string", "date")

type _Line = tuple[int, list[str]]  # its number and its tokens


class _Attribute(NamedTuple):
    name: str
    sparse_default: str | None  # the value that a sparse row leaves out
    values: frozenset[str | None] | None = None  # of a nominal one, with None for missing


def open_arff(source: Source, blocks: Iterable[str]) -> Table:
    lines = _tokenize_lines(blocks)
    attributes = _parse_header(source, lines)

    def read_batches(size: int) -> Iterator[Batch]:
        is_empty = True
        for group in batched(lines, size, strict=False):
            is_empty = False
            report_progress(f"Reading rows: line {group[0][0]:,}")
            rows = [
                _parse_row(tokens, attributes, SourceLocation(source, line))
                for line, tokens in group
            ]
            columns = list(map(list, zip(*rows, strict=True)))
            for (name, _, values), column in zip(attributes, columns, strict=True):
                if values and not values.issuperset(column):
                    index = next(index for index, cell in enumerate(column) if cell not in values)
                    message = (
                        f"{column[index]} is not among the values that {name} is declared with"
                    )
                    raise InputError(message, SourceLocation(source, group[index][0]))
            yield Batch(columns, source, [line for line, _ in group], has_lines=True)
        if is_empty:
            yield Batch([[] for _ in attributes], source, [])

    headers = tuple(attribute.name for attribute in attributes)
    nominal_columns = {index for index, attribute in enumerate(attributes) if attribute.values}
    return Table(source.name, headers, read_batches, nominal_columns=nominal_columns)


def _tokenize_lines(blocks: Iterable[str]) -> Iterator[_Line]:
    lines = (line for block in blocks for line in block.removesuffix("\n").split("\n"))
    for number, line in enumerate(lines, 1):
        tokens = _TOKEN.findall(line)
        if tokens and tokens[-1].startswith("%"):
            tokens.pop()
        if tokens:
            yield number, tokens


def _parse_header(source: Source, lines: Iterator[_Line]) -> list[_Attribute]:
    attributes: list[_Attribute] = []
    for number, (keyword, *tokens) in lines:
        match keyword.lower(), tokens:
            case "@relation", _:
                pass
            case "@data", _ if attributes:
                return attributes
            case "@attribute", [name, "{", *listed, "}"] if listed:
                values = list(map(_unquote_token, listed))
                attributes.append(
                    _Attribute(_unquote_token(name), values[0], frozenset([*values, None]))
                )
            case "@attribute", [name, kind, *_] if kind.lower() in _TYPES:
                is_text = kind.lower() in ("string", "date")
                attributes.append(_Attribute(_unquote_token(name), None if is_text else "0"))
            case _:
                raise InputError(
                    "expected an ARFF line `@attribute NAME TYPE`, where TYPE is {values} or one "
                    f"of {', '.join(_TYPES)}; or `@data` after those",
                    SourceLocation(source, number),
                )
    raise InputError(f"{source.name} is an ARFF file without its `@data` line")


def _parse_row(
    tokens: list[str], attributes: list[_Attribute], location: SourceLocation
) -> list[str | None]:
    if len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}":
        if not re.fullmatch(r"1(\.0*)?", tokens[-2]):
            raise InputError(
                f"this ARFF row has the weight {tokens[-2]}, and weights are not supported; "
                "remove it, and repeat the row instead",
                location,
            )
        tokens = tokens[:-3]
    if tokens[0] != "{":
        if len(tokens) != len(attributes):
            message = f"this ARFF row has {len(tokens)} values for {len(attributes)} attributes"
            raise InputError(f"{message}; quote a value that has spaces", location)
        return list(map(_parse_value, tokens))
    row = [attribute.sparse_default for attribute in attributes]
    indices, values = tokens[1:-1:2], tokens[2:-1:2]
    is_valid = all(re.fullmatch("[0-9]{1,9}", i) and int(i) < len(row) for i in indices)
    if tokens[-1] != "}" or len(indices) != len(values) or not is_valid:
        message = f"expected a sparse ARFF row {{INDEX VALUE, ...}} with indexes below {len(row)}"
        raise InputError(message, location)
    for index, value in zip(indices, values, strict=True):
        row[int(index)] = _parse_value(value)
    return row


def _parse_value(token: str) -> str | None:
    return None if token == "?" else _unquote_token(token)


def _unquote_token(token: str) -> str:
    if len(token) < 2 or token[0] not in "'\"":
        return token
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])
