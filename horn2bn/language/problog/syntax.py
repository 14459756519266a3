"""Parses one ProbLog statement into a term that remembers where each of its parts stands."""

import re
from typing import NamedTuple

from lark import Token, UnexpectedToken

from horn2bn.language.constants import is_capitalised, name_of, parse_number_token
from horn2bn.language.grammars import load_parser
from horn2bn.language.syntax import Node, get_children
from horn2bn.language.terms import CONS, NIL, Term, Variable, create_float_term, list_term
from horn2bn.runtime.errors import InputError, Source, SourceLocation
from horn2bn.runtime.limits import NESTING

LAYOUT = r"(?:\s+|%.*|/\*[\s\S]*?\*/)*+"
_TOKEN = re.compile(
    rf"""{LAYOUT}(?:
      (?P<NUMBER>0x[0-9a-fA-F]{{1,1000}}|(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    | (?P<word>[^\W\d]\w*)
    | (?P<NAME>'(?:[^'\\]|\\.|'')*+'|!)
    | (?P<STRING>"(?:[^"\\]|\\.)*+")
    | (?P<stop>\.(?=[\s%]|/\*|\Z|[^\W\d]))
    | (?P<symbol>:-|<-|::|\*?->|\\\+|=\.\.|=:=|=\\=|\\?=@=|\\?==|\\=|@?=<|@?>=|=>|<<|>>|><|@?[<>]
        |\*\*|//|/\\|\\/|/\*|.)
    | (?P<end>\Z)
    )""",
    re.VERBOSE,
)
_INFIX = {
    spelling: kind
    for kind, spellings in {
        "NECK": ":- <-",
        "ARROW": "-> *->",
        "ANNOTATION": "::",
        "COMPARATOR": r"= \= == \== is =:= =\= < =< > >= @< @=< @> @>= =.. =@= \=@=",
        "COLON": ":",
        "ADDER": r"+ - /\ \/ xor # ><",
        "MULTIPLIER": "* / // mod rem div << >>",
        "CARET": "^",
        "POWER": "**",
    }.items()
    for spelling in spellings.split()
}
_PREFIX = {":-": "NECK", "\\+": "NOT", "not": "NOT", "-": "SIGN", "+": "SIGN", "\\": "SIGN"}
_PUNCTUATION = {
    "(": "LPAR",
    ")": "CLOSE",
    "[": "OPEN_LIST",
    "]": "RSQB",
    ",": "COMMA",
    ";": "SEMICOLON",
    "|": "VBAR",
}
_OPERAND_ENDS = ("NAME", "VARIABLE", "NUMBER", "STRING", "CLOSE", "RSQB")
_SEQUENCES = {"conjunction": ",", "disjunction": ";", "argument": ";"}
_BEFORE_CLOSER = re.compile(r"\s*[,)\]|]")


class Phrase(NamedTuple):
    """A name, number or variable, or a functor with its parts.

    Chains of `,` and `;` are flat. So is a list, whose last part is its tail.
    """

    head: Term
    parts: tuple[Phrase, ...]
    location: SourceLocation
    length: int = 0  # of a term written as `name(...)`, in characters

    @property
    def shape(self) -> tuple[Term, int]:
        return self.head, len(self.parts)


class Reader:
    """Reads a source from left to right, keeping count of its lines."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.position = 0
        self._line, self._line_start, self._counted = 1, 0, 0
        self._anonymous = 0

    def get_location(self, position: int) -> SourceLocation:
        """Positions must be asked for in order."""
        text = self.source.text
        if breaks := text.count("\n", self._counted, position):
            self._line += breaks
            self._line_start = text.rfind("\n", 0, position) + 1
        self._counted = position
        return SourceLocation(self.source, self._line, position - self._line_start + 1)

    def parse_statement(self, needs_stop: bool = True) -> Phrase | None:
        """The next statement, or None at the end of the text."""
        parsing = load_parser("problog").parse_interactive("")
        previous = ""
        while True:
            match = _TOKEN.match(self.source.text, self.position)
            assert match is not None and match.lastgroup
            kind, text, self.position = match.lastgroup, match[match.lastgroup], match.end()
            start = self.position - len(text)
            if kind == "end" and not previous:
                return None
            if kind != "end" or not previous:
                location = self.get_location(start)
            if kind == "end" and needs_stop:
                raise InputError("the last statement needs a full stop after this", location)
            try:
                if kind in ("stop", "end"):
                    return self._convert_phrase(parsing.feed_eof(), NESTING.value)  # type: ignore[no-untyped-call]
                previous = self._get_token_kind(kind, text, previous in _OPERAND_ENDS, location)
                parsing.feed_token(Token(previous, text, start, location.line, location.column))
            except UnexpectedToken:
                if kind in ("stop", "end"):
                    raise InputError("the statement ends too early", location) from None
                raise InputError(
                    f"unexpected `{text}`: is a comma, bracket or full stop missing?",
                    location,
                ) from None

    def _get_token_kind(
        self, kind: str, text: str, after_operand: bool, location: SourceLocation
    ) -> str:
        if text in _PUNCTUATION:
            return _PUNCTUATION[text]
        if after_operand and text in _INFIX:
            return _INFIX[text]
        if text in _PREFIX and not _BEFORE_CLOSER.match(self.source.text, self.position):
            return _PREFIX[text]
        if kind == "symbol" and text not in _INFIX:
            if text in ("'", '"', "/*"):
                raise InputError(f"this {text} is never closed", location)
            raise InputError(f"`{text}` is not supported here", location)
        if kind in ("NUMBER", "STRING"):
            return kind
        if kind == "word" and is_capitalised(text):
            return "VARIABLE"
        return "FUNCTOR" if self.source.text.startswith("(", self.position) else "NAME"

    def _convert_phrase(self, node: Node, room: int) -> Phrase:
        if isinstance(node, Token):
            location = SourceLocation(self.source, node.line or 1, node.column or 1)
            return Phrase(self._convert_leaf(node, location), (), location)
        if room < 0:
            raise NESTING.create_error(
                "this statement is nested too deeply", self.get_location(self._counted)
            )
        children = get_children(node)
        if node.data in _SEQUENCES:
            parts = self._convert_phrases(children, room)
            return Phrase(_SEQUENCES[node.data], parts, parts[0].location)
        if node.data == "infix":
            parts = self._convert_phrases(children[::2], room)
            return Phrase(children[1].value, parts, parts[0].location)
        name, _, location, _ = self._convert_phrase(children[0], room)
        if node.data == "compound":
            length = children[2].start_pos + 1 - children[0].start_pos
            return Phrase(name, self._convert_phrases(children[1].children, room), location, length)
        if node.data == "list":
            items = self._convert_phrases(children[1].children, room) if children[1] else ()
            tail = (
                self._convert_phrase(children[2], room - 1)
                if children[2]
                else Phrase(NIL, (), location)
            )
            return Phrase(CONS, (*items, tail), location) if items else tail
        operand = self._convert_phrase(children[1], room - 1)
        if name == "-" and isinstance(number := operand.head, int | float):
            return Phrase(
                -number if isinstance(number, int) else create_float_term(-number), (), location
            )
        return Phrase("\\+" if name == "not" else name, (operand,), location)

    def _convert_phrases(self, nodes: list[Node], room: int) -> tuple[Phrase, ...]:
        return tuple([self._convert_phrase(node, room - 1) for node in nodes])

    def _convert_leaf(self, token: Token, location: SourceLocation) -> Term:
        text: str = token.value
        if token.type == "NUMBER":
            try:
                return parse_number(text)
            except ValueError as error:
                raise InputError(str(error), location) from None
        if token.type == "VARIABLE":
            self._anonymous += text == "_"
            return Variable(f"_#{self._anonymous}" if text == "_" else text)
        if "\0" in text:
            raise InputError("a name cannot hold the character U+0000", location)
        # A string keeps its quotes, so that it differs from every ordinary name.
        return text if token.type == "STRING" else name_of(text)


def parse_number(spelling: str) -> Term:
    if spelling.startswith("0x"):
        return int(spelling, 16)
    value = parse_number_token(spelling)
    return int(value) if isinstance(value, str) else value


def convert_to_term(phrase: Phrase, lists: dict[tuple[Term, ...], Term]) -> Term:
    """Equal lists become one object, kept in `lists`, since Python compares two by recursion."""
    if not phrase.parts:
        return phrase.head
    parts = [convert_to_term(part, lists) for part in phrase.parts]
    if phrase.head == CONS:
        return lists.setdefault(tuple(parts), list_term(parts[:-1], parts[-1]))
    if phrase.head in (",", ";"):
        if len(parts) > NESTING.value:
            raise NESTING.create_error("this term is nested too deeply", phrase.location)
        while len(parts) > 2:
            parts[-2:] = [(phrase.head, *parts[-2:])]
    return phrase.head, *parts
