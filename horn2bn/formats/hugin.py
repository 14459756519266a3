"""Reading Hugin's NET language: blocks of `name = value;` attributes.

A value is cut out whole and parsed only if it matters, so a table's numbers are scanned in bulk.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from horn2bn.formats.assembly import Assembly
from horn2bn.formats.scanning import Locator, blank_comment, scan_numbers
from horn2bn.network.network import Problem
from horn2bn.runtime.arrays import Floats
from horn2bn.runtime.errors import InputError, Source, SourceLocation
lazy from horn2bn.formats.hugin_expressions import StateValue, tabulate_expressions

_STRING = r'"(?:[^"\\]++|\\.)*+"'
_NAME = r'[^\s(){}|;="]++'
_NODE_NAME = re.compile(rf"{_NAME}(?:\([^(){{}}|]*+\))?")  # UnBBayes names ground nodes like atoms.
_NODE_LIST = r"((?:[^(){}|]|\([^(){}|]*+\))*+)"
# A quote that is never closed takes the rest of the file, so that it is scanned only once.
_STRING_OR_COMMENT = re.compile(rf'{_STRING}|".*|%[^\n]*', re.DOTALL)
_SPACE = re.compile(r"\s*+")
_CLASS = re.compile(rf"class\s++{_NAME}\s*+\{{")
_CLOSE = re.compile(r"\}")
_ATTRIBUTE_NAME = re.compile(rf"({_NAME})\s*+=")
_INTERVAL_SEMICOLON = r"(?<=\d);(?=[-+\d.e]++[\[\])])"  # in pyAgrum's state `[0;1.5[`
# A lone = is no part of a value: it shows that a semicolon is missing.
_VALUE = re.compile(
    rf'((?:[^;"{{}}=]++|{_INTERVAL_SEMICOLON}|==|(?<=[<>!])=|{_STRING})*+);', re.DOTALL
)
_STATE = re.compile(rf'{_STRING}|[^\s",]++', re.DOTALL)  # pyAgrum writes no quotes
_UNSUPPORTED = re.compile(
    r"(?:discrete\s++)?(continuous|decision|utility|function|instance|temporal)\s++"
    r'(?:node\s++)?([^\s(){}:;="]++)'
)
_HEADERS = {
    "net": re.compile(rf"net\b\s*+(?:{_NAME}\s*+)?\{{"),
    "node": re.compile(rf"(?:discrete\s++)?node\s++({_NODE_NAME.pattern})\s*+\{{"),
    "potential": re.compile(rf"potential\s*+\({_NODE_LIST}\|?{_NODE_LIST}\)\s*+\{{"),
}


class _Value(NamedTuple):
    text: str
    location: SourceLocation

    def strip_brackets(self) -> str:
        return self.text.replace("(", " ").replace(")", " ")


class _Block(NamedTuple):
    kind: str
    header: tuple[str, ...]
    attributes: dict[str, _Value]
    location: SourceLocation

    def list_words(self, attribute: str) -> list[str]:
        value = self.attributes.get(attribute)
        return value.strip_brackets().split() if value else []


def read_hugin(source: Source) -> Problem:
    blocks, assembly = list(_Parser(source).read_blocks()), Assembly(source)
    nodes = {}
    for block in blocks:
        if block.kind == "node":
            (name,) = _split_names(block.header[0])
            assembly.declare(name, _read_states(block), block.location)
            nodes[name] = block
    for block in blocks:
        if block.kind == "potential":
            _add_potential(block, nodes, assembly)
    return assembly.finish()


class _Parser:
    def __init__(self, source: Source) -> None:
        self._text = _STRING_OR_COMMENT.sub(
            lambda match: blank_comment(match) if match[0][0] == "%" else match[0], source.text
        )
        self._locator = Locator(source)
        self._offset = 0
        self._take_token(_SPACE)

    def read_blocks(self) -> Iterator[_Block]:
        if self._take_token(_CLASS):
            while not self._take_token(_CLOSE):
                if not self._read_attributes():
                    yield self._read_block()
            if self._offset < len(self._text):
                raise InputError("a file of several classes is not supported", self._get_location())
        while self._offset < len(self._text):
            yield self._read_block()

    def _read_block(self) -> _Block:
        location = self._get_location()
        for kind, pattern in _HEADERS.items():
            if header := self._take_token(pattern):
                attributes = self._read_attributes()
                if not self._take_token(_CLOSE):
                    raise InputError("expected `name = value;` or }", self._get_location())
                return _Block(kind, header.groups(), attributes, location)
        if found := self._take_token(_UNSUPPORTED):
            raise InputError(f"{found[2]}: {found[1]} nodes are not supported", location)
        raise InputError(
            "expected `net {`, `node NAME {` or `potential (NAME | PARENTS) {`", location
        )

    def _read_attributes(self) -> dict[str, _Value]:
        attributes: dict[str, _Value] = {}
        while name := self._take_token(_ATTRIBUTE_NAME):
            location = self._get_location()
            value = self._take_token(_VALUE)
            if value is None:
                raise InputError(f"the value of {name[1]} lacks its ; or a closing quote", location)
            if name[1] in attributes and name[1] in ("states", "data", "model_data"):
                raise InputError(f"{name[1]} is given twice", location)
            attributes[name[1]] = _Value(value[1], location)
        return attributes

    def _take_token(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Moves past the pattern, if it comes next, and past the white space after it."""
        match = pattern.match(self._text, self._offset)
        if match and (space := _SPACE.match(self._text, match.end())):
            self._offset = space.end()
        return match

    def _get_location(self) -> SourceLocation:
        return self._locator.get_location(self._offset)


def _read_states(node: _Block) -> list[str]:
    """The labels. Where Hugin leaves them empty, the names that it shows instead."""
    labels = []
    if listed := node.attributes.get("states"):
        text = listed.text.strip()
        if not (text.startswith("(") and text.endswith(")")):
            raise InputError('expected states such as ("yes" "no")', listed.location)
        labels = [_unquote_label(label) for label in _STATE.findall(text[1:-1])]
    if all(labels) and labels:
        return labels
    subtype, shown = node.list_words("subtype"), node.list_words("state_values")
    if subtype == ["boolean"]:
        shown = ["false", "true"]
    elif subtype == ["interval"]:
        shown = [f"{low}-{high}" for low, high in pairwise(shown)]
    if shown and len(labels) in (0, len(shown)):
        return shown
    return [label or str(index) for index, label in enumerate(labels)]


def _unquote_label(label: str) -> str:
    return re.sub(r'\\(["\\])', r"\1", label[1:-1]) if label.startswith('"') else label


def _split_names(text: str) -> list[str]:
    return ["".join(name.split()) for name in _NODE_NAME.findall(text)]


def _list_state_values(node: _Block) -> list[StateValue]:
    """What the states stand for in an expression."""
    subtype, listed = node.list_words("subtype"), node.attributes.get("state_values")
    if subtype not in (["number"], ["interval"], ["boolean"]):
        return [*_read_states(node)]
    numbers = scan_numbers(listed.strip_brackets(), listed.location).tolist() if listed else []
    values: list[StateValue] = [False, True] if subtype == ["boolean"] else numbers
    values = [*pairwise(numbers)] if subtype == ["interval"] else values
    if len(values) != len(_read_states(node)):
        raise InputError("the state_values of this node do not match its states", node.location)
    return values


def _add_potential(potential: _Block, nodes: Mapping[str, _Block], assembly: Assembly) -> None:
    children, parents = map(_split_names, potential.header)
    if len(children) != 1:
        raise InputError("a potential must have exactly one node before the |", potential.location)
    family = assembly.create_family(children[0], parents, potential.location)
    data, model = potential.attributes.get("data"), potential.attributes.get("model_data")
    # Beside expressions, `data` is a placeholder, or was generated from an earlier version of them.
    if model and model.text.strip("(), \t\n"):
        values = {name: _list_state_values(nodes[name]) for name in [*children, *parents]}
        rows = tabulate_expressions(
            family, model.text, potential.list_words("model_nodes"), values, model.location
        )
        locate_row: Callable[[int], SourceLocation] = family.locate_table
    elif data:
        rows, locate_row = family.scan_rows(data.strip_brackets(), data.location)
    else:
        message = f"the potential of {children[0]} has no data; give its table as `data = (...);`"
        raise InputError(message, potential.location)
    assembly.fill_blank_rows(family, rows)
    _normalize_counts(rows)
    assembly.add_table(family, rows, locate_row)


def _normalize_counts(rows: Floats) -> None:
    """Divides rows of counts or percentages by their sums. The assembly checks the others.

    A number between 0 and 1 shows that its row holds probabilities, so `(0.2 8)` is a mistake.
    """
    with np.errstate(all="ignore"):
        sums = rows.sum(axis=1)
    is_count = ((rows == 0) | (rows >= 1)).all(axis=1) & np.isfinite(sums)
    is_percentage = (rows >= 0).all(axis=1) & (np.abs(sums - 100) <= 0.5)
    scalable = is_count | is_percentage
    rows[scalable] /= sums[scalable, None]
