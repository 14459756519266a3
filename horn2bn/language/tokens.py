"""Cuts .phc text into statements, and those into tokens.

A token's type is its own spelling for punctuation and keywords, and otherwise one of the
terminals that `grammar/phc.lark` declares.
"""

import re
from unicodedata import name as character_name

from lark import Token

from horn2bn.language.constants import NUMBER, QUOTES, is_word
from horn2bn.runtime.errors import InputError, Source, SourceLocation
from horn2bn.runtime.limits import NESTING

_QUOTED = "|".join(
    rf"{opening}(?:[^{closing}\\]|\\.|{closing}{closing})*{closing}"
    for opening, closing in QUOTES.items()
)
_TOKEN = re.compile(
    rf"""\s*(?:
      (?P<NAME>[^\W\d](?:\w|[^\x00-\x7f\s←≠≤≥])*|{_QUOTED})
    | (?P<NUMBER>{NUMBER}(?:%(?!\s*[\w(]))?)
    | (?P<UNKNOWN>\?(?:{NUMBER}%?)?)
    | (?P<stop>\.(?=[\s\#%]|$))
    | (?P<end>\#|$)
    | (?P<symbol><-|:-|::|\\\+|\\=|=:=|==|=<|[!<>]=|->|\*\*|//|\.\.|.)
    )""",
    re.VERBOSE,
)
_SYNONYMS = {
    "←": "<-",
    ":-": "<-",
    "\\+": "not",
    "≠": "!=",
    "\\=": "!=",
    "≤": "<=",
    "=<": "<=",
    "≥": ">=",
}
_SYMBOL_TYPES = {
    **{symbol: symbol for symbol in ("<-", "not", "**", "..", *"()[]{},;:|+-")},
    **dict.fromkeys(("=", "!=", "<", "<=", ">", ">="), "COMPARATOR"),
    **dict.fromkeys(("*", "/", "//"), "MULTIPLIER"),
}
_ADVICE = {
    "%": "write mod for a remainder, # to begin a comment, and a percentage as 5%",
    "::": "write the probability last, as in `rain : 0.3`, or name a ProbLog file *.pl",
    "==": "write = to compare",
    "=:=": "write = to compare, or `X is Expression` to compute",
    "->": "write the head first, as in `wet <- rain`",
    "^": "write ** for a power",
    "&": "write a comma between conditions",
    "!": "write not for negation",
    "~": "write not for negation",
    ".": "a full stop needs a space after it, and a name with a dot needs quotes",
    "\u2212": "write - for minus",
    "\u2013": "write - for minus",
}
_BRACKETS = {"(": ")", "[": "]", "{": "}"}
_CONTINUING = ("<-", ",", ";")
_OPERAND_ENDS = ("NAME", "NUMBER", ")", "]", "}")
_LITERAL_STARTS = ("NAME", "NUMBER", "not", "(", "[", "-")
_INFIX_WORDS = {"is": "COMPARATOR", "mod": "MULTIPLIER", "in": "in", "from": "from"}
_OPENING_WORDS = ("domain", "relation", "facts", "query", "evidence", "do")


def get_token_location(token: Token, source: Source) -> SourceLocation:
    return SourceLocation(source, token.line or 1, token.column or 1)


def read_statements(source: Source, lines: list[str], first: int) -> tuple[list[list[Token]], int]:
    """The statements from line `first` up to a line end that closes one, and that line's number."""
    statements: list[list[Token]] = []
    tokens: list[Token] = []
    brackets: list[Token] = []
    deepest = NESTING.value
    indent, last = 0, first
    for number in range(first, len(lines) + 1):
        line = lines[number - 1]
        if line.lstrip()[:1] in ("", "#", "%"):
            if not tokens:
                break
            continue
        unfinished = brackets or (tokens and tokens[-1].type in _CONTINUING)
        if tokens and not unfinished and _measure_indent(line) <= indent:
            break
        last = number
        for token in _tokenize_line(source, line, number):
            if not tokens:
                indent = _measure_indent(line)
            if token.type == "stop":
                if not tokens:
                    raise InputError(
                        "this full stop ends no statement", get_token_location(token, source)
                    )
                statements.append(tokens)
                tokens, brackets = [], []
                continue
            tokens.append(token)
            if token.type in _BRACKETS:
                brackets.append(token)
                if len(brackets) > deepest:
                    raise NESTING.create_error(
                        "brackets nest too deeply", get_token_location(token, source)
                    )
            elif brackets and token.type == _BRACKETS[brackets[-1].type]:
                brackets.pop()
        if not tokens:
            break
    return [*statements, tokens] if tokens else statements, last


def mark_keywords(tokens: list[Token]) -> None:
    """Give keywords their types. A word is one only where a name could not stand."""
    types = [token.type for token in tokens]
    if tokens[0] in _OPENING_WORDS and types[1:2] in (["NAME"], ["not"]):
        tokens[0].type = tokens[0].value
    elif tokens[0] == "comb" and types[1:6] == ["(", "NAME", ")", ":", "NAME"]:
        tokens[0].type = "comb"
    holds_terms = [False]  # for each open bracket: terms, as opposed to literals
    previous = ""
    for token, following in zip(tokens, [*types[1:], ""], strict=True):
        if token.type in _BRACKETS:
            holds_terms.append(holds_terms[-1] or token.type != "(" or previous == "NAME")
        elif token.type in (")", "]", "}") and len(holds_terms) > 1:
            holds_terms.pop()
        elif token in _INFIX_WORDS and previous in _OPERAND_ENDS:
            token.type = _INFIX_WORDS[token]
        elif token == "not" and not holds_terms[-1] and following in _LITERAL_STARTS:
            token.type = "not"
        previous = token.type


def find_unclosed_bracket(tokens: list[Token]) -> Token | None:
    """The innermost bracket that these tokens open and do not close."""
    brackets: list[Token] = []
    for token in tokens:
        if token.type in _BRACKETS:
            brackets.append(token)
        elif brackets and token.type == _BRACKETS[brackets[-1].type]:
            brackets.pop()
    return brackets[-1] if brackets else None


def _measure_indent(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip())].expandtabs())


def _tokenize_line(source: Source, line: str, number: int) -> list[Token]:
    tokens: list[Token] = []
    for match in _TOKEN.finditer(line):
        kind = match.lastgroup or "end"
        text, column = match[kind], match.start(kind) + 1
        if kind == "end" or (text == "%" and tokens and tokens[-1].type == "stop"):
            break
        if kind == "symbol":
            text = _SYNONYMS.get(text, text)
            if text not in _SYMBOL_TYPES:
                raise _create_character_error(text, SourceLocation(source, number, column))
            kind = _SYMBOL_TYPES[text]
        elif kind == "NAME" and text[0] not in QUOTES and not is_word(text):
            offset = next((i for i, c in enumerate(text) if not is_word("a" + c)), 0)
            raise _create_character_error(
                text[offset], SourceLocation(source, number, column + offset)
            )
        tokens.append(Token(kind, text, line=number, column=column))
    return tokens


def _create_character_error(text: str, location: SourceLocation) -> InputError:
    if text in QUOTES:
        return InputError(f"this quote is not closed by {QUOTES[text]} on its line", location)
    advice = _ADVICE.get(text, "remove it, or put quotes around a name that holds it")
    if not (text.isascii() and text.isprintable()):
        text = f"the character U+{ord(text):04X} ({character_name(text, 'unnamed').lower()})"
    return InputError(f"{text} cannot stand here: {advice}", location)
