"""Parses the tokens of one .phc statement into a tree, or says what is wrong with them."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from lark import Token, Tree, UnexpectedToken

from horn2bn.language.grammars import load_parser
from horn2bn.language.tokens import find_unclosed_bracket, get_token_location, mark_keywords
from horn2bn.runtime.errors import InputError, Source, SourceLocation, suggest_name
from horn2bn.runtime.limits import NESTING

# A rule's children are trees, tokens, and None for an optional part that is absent.
type Branch = Tree[Any]
type Node = Branch | Token

_FORMS = {
    "domain": "`domain city = {LA, SF}` or `domain day = 1..30`",
    "relation": "`relation road(city, city)` or `relation sky(day) in {sun, rain}`",
    "comb": "`comb(alarm): noisy-or`",
    "facts": '`facts lives_in(person, town) : confidence from "census.csv"`',
}
_STARTS = ("NAME", "NUMBER", "not", "(")
_SEQUENCES = ("terms", "conjunction", "disjunction", "heads", "probabilities")


def parse_statement(tokens: list[Token], source: Source) -> Branch:
    mark_keywords(tokens)
    terminals = _get_terminal_names()
    parsing = load_parser("phc").parse_interactive("")
    position = 0
    try:
        for token in tokens:
            if token.type in terminals:
                token = token.update(terminals[token.type])
            parsing.feed_token(token)
            position += 1
        tree: Branch = parsing.feed_eof()  # type: ignore[no-untyped-call]
    except UnexpectedToken:
        raise _create_syntax_error(tokens, position, source) from None
    if len(tokens) > NESTING.value:
        _check_depth(tree, source)
    return tree


def get_node_kind(node: Node) -> str:
    """The name of a tree's rule, or of a token's terminal."""
    return node.type if isinstance(node, Token) else node.data


def get_children(node: Node) -> list[Any]:
    return [] if isinstance(node, Token) else node.children


def get_start_location(node: Node, source: Source) -> SourceLocation:
    while not isinstance(node, Token):
        node = node.children[0]
    return get_token_location(node, source)


@contextmanager
def limit_recursion() -> Iterator[None]:
    """Refuse what a raised limit on nesting lets in but Python's stack cannot hold."""
    try:
        yield
    except RecursionError:
        raise InputError("a statement is nested too deeply for Python's stack") from None


@cache
def _get_terminal_names() -> dict[str, str]:
    return {terminal.pattern.value: terminal.name for terminal in load_parser("phc").terminals}


def _check_depth(tree: Branch, source: Source) -> None:
    deepest = NESTING.value
    pending = [(child, 0) for child in tree.children if isinstance(child, Tree)]
    while pending:
        branch, depth = pending.pop()
        if branch.data not in _SEQUENCES:
            depth += 1
        if depth > deepest:
            raise NESTING.create_error(
                "this is nested too deeply", get_start_location(branch, source)
            )
        pending += [(child, depth) for child in branch.children if isinstance(child, Tree)]


def _create_syntax_error(tokens: list[Token], position: int, source: Source) -> InputError:
    """The error for a statement that cannot go on with `tokens[position]`, or cannot end there."""
    bracket = find_unclosed_bracket(tokens[:position])
    at_end = position == len(tokens)
    if bracket and (
        at_end or (tokens[position].line != bracket.line and find_unclosed_bracket(tokens))
    ):
        return InputError(f"this {bracket} is never closed", get_token_location(bracket, source))
    if at_end:
        last = get_token_location(tokens[-1], source)
        location = last._replace(column=last.column + len(tokens[-1]))
        problem = f"the statement ends too early, after `{tokens[-1]}`"
    else:
        location = get_token_location(tokens[position], source)
        problem = f"unexpected `{tokens[position]}`"
    form = _FORMS.get(tokens[0].type)
    if form and (at_end or not _is_split_word(tokens[position - 1], tokens[position])):
        return InputError(f"{problem}; write it like {form}", location)
    return InputError(f"{problem}: {_suggest_correction(tokens, position, bracket)}", location)


def _is_split_word(before: Token, after: Token) -> bool:
    touching = before.line == after.line and (before.column or 0) + len(before) == after.column
    return touching and (before.type, after.type) == ("NUMBER", "NAME")


def _suggest_correction(tokens: list[Token], position: int, bracket: Token | None) -> str:
    """What to change, for a statement that fails at `position` inside `bracket`."""
    found = tokens[position] if position < len(tokens) else Token("end", "")
    seen = {token.type for token in tokens[:position]}
    if found.type == "not" and not seen & {"<-", "query", "evidence"}:
        return "a head cannot be negated; to observe that an atom is false, write `evidence not`"
    if position == 0:
        return "a statement begins with a name; indent this line if it continues the one above"
    before = tokens[position - 1]
    if before.type == ":":
        return "expected a probability on the same line, or indented on the next"
    if before.type == "(" and found.type == ")":
        return "leave the brackets out where there are no arguments"
    if before.type not in ("NAME", "NUMBER", "UNKNOWN", ")", "]", "}"):
        return f"expected a name, a variable or a number after `{before}`"
    if _is_split_word(before, found):
        return f"a name that begins with a digit needs quotes, as in '{before}{found}'"
    if found.type == "<-":
        if ":" in seen and "<-" not in seen:
            return "the probability goes last, as in `wet <- rain : 0.9`"
        if before.line != tokens[0].line:
            return "the lines above run on into this one; look for a stray comma or indentation"
        return "a clause has one arrow; for `less than minus`, put a space after the <"
    if found.type in _STARTS:
        if found.line != before.line and not bracket:
            return (
                "this line is indented, so it continues the one above; "
                "end that one with a comma, or remove the indentation"
            )
        if position == 1 and (keyword := suggest_name(before, [*_FORMS, "query", "evidence"])):
            return f"`{before}` begins no statement.{keyword}"
        if found in ("and", "or"):
            return "write a comma for `and`, and a semicolon for `or`"
        if found.type == "NUMBER" and not bracket and ":" not in seen:
            return "a probability needs a colon before it"
        return "is a comma missing before it?"
    if found.type in (")", "]", "}"):
        return f"it does not match the {bracket} before it" if bracket else "nothing is open here"
    if bracket:
        return f"expected a comma, or the end of the {bracket} before it"
    if found.type == "COMPARATOR":
        return "write each comparison by itself, with commas between"
    if seen & {"query", "evidence"}:
        return "a query or an observation is one atom, with no body or probability"
    if found.type == "," and "<-" not in seen:
        return "write one fact a line, or semicolons between heads that exclude each other"
    return "expected a comma or the end of the statement"
