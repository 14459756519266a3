"""Mistakes in a .phc program are refused, with their place and their cure."""

import random
from contextlib import suppress

import pytest

from horn2bn.formats.facts import FactTables
from horn2bn.language.goals import parse_observation, parse_query
from horn2bn.language.loading import load_program
from horn2bn.runtime.errors import Error, InputError, LimitError, Source

SKY = "domain day = 0..3\nrelation sky(day) in {sun, rain}\n"

MISTAKES = [
    ("domain p = {Holmes}\nat(Holmse, x)", "2:4", "Did you mean Holmes?"),
    ("at(Holmse, x)", "1:4", "'Holmse'; for a variable, write _Holmse"),
    ("quake\na <- quak", "2:6", "Did you mean quake?"),
    ("b(1, 2)\na <- b(1)", "2:6", "takes 2 arguments, not 1"),
    ("b(1, 2)\nb(3)\na <- b(1, X)", "2:1", "takes 2 arguments, not 1"),
    ("a('Ann')\nevidence a(Anne)", "2:12", "Did you mean Ann?"),
    ("a : 0,95", "1:5", "0.95"),
    ("a ; b : 0,5", "1:9", "decimal comma"),
    ("a : 95", "1:5", "95%"),
    ("a : -0.5", "1:5", "between 0 and 1"),
    ("a : 1/0", "1:5", "zero"),
    ("a : 1e-400", "1:5", "too small"),
    ("a : 1.00000000000000000001", "1:5", "between 0 and 1"),
    ("a : high", "1:5", "expected a number"),
    ("a ; b : 0.6, 1/2", "1:9", "sum to 1.1"),
    ("a ; b : 0.6", "1:9", "2 heads"),
    ("a ; b", "1:1", "a probability each"),
    ("a <- b c", "1:8", "comma"),
    ("a <- b\n  c", "2:3", "indented"),
    ("a <- b,\nc <- d", "2:3", "stray comma"),
    ("a <- b,", "1:8", "ends too early"),
    ("a(1\nb(2)\n", "1:2", "never closed"),
    ("a 0.5", "1:3", "colon"),
    ("a(T) <- 0 is T % 2", "1:16", "mod"),
    ("a(T) <- 0 is 7%2", "1:15", "mod"),
    ("0.3::a.", "1:4", "probability last"),
    ("a('b)", "1:3", "not closed"),
    ("a(b\u200b)", "1:4", "U+200B"),
    ("a(2b)", "1:4", "'2b'"),
    ("not a", "1:1", "evidence not"),
    ("qeury a", "1:7", "Did you mean query?"),
    ("a(1)\nquery(a(1)).", "2:1", "write `query a(1)`"),
    ("a(T) <- a(T - 1)", "1:11", "S is T - 1"),
    ("Rain : 0.5", "1:1", "'Rain'"),
    ("domain g = {A, B}", "1:13", "'A'"),
    ("domain d = 3..1", "1:12", "range"),
    ("domain d = {a}\ndomain d = {b}", "2:8", "declared differently"),
    ("domain d = {a}\nd(b)", "2:1", "is a domain"),
    ("domain city = {a}\nrelation r(cty)", "2:12", "Did you mean city?"),
    ("domain d = {ann}\nrelation r(d)\nr(ann)\nr(anne)", "4:1", "Did you mean ann?"),
    (SKY + "a <- sky(1)", "3:6", "sky(1) = sun"),
    (SKY + "sky(1)", "3:1", "sky(1) = sun"),
    (SKY + "a <- sky(1) = rian", "3:6", "Did you mean rain?"),
    (SKY + "a <- skye(1) = rain", "3:6", "Did you mean sky?"),
    (SKY + "a <- skye(1) > sun", "3:6", "Did you mean sky?"),
    (SKY + "query sky(1.0)", "3:7", "0..3"),
    (SKY + "comb(sky): max", "3:6", "noisy-max"),
    ("relation weather in {sun}\na(W) <- wether = W", "2:9", "Did you mean weather?"),
    ("b(1)\na <- b(1) = x", "2:6", "true or false"),
    ("a\ncomb(a): noisy-ro", "2:10", "Did you mean noisy-or?"),
    ("alarm\ncomb(alram): max", "2:6", "Did you mean alarm?"),
    ("a ; b : .5, .5\ncomb(a): mean", "1:1", "only head"),
    ("a : ?\ncomb(a): max", "1:5", "cannot be learned"),
]


def load_text(text):
    return load_program([Source("m.phc", text)], FactTables({}, read_files=False))


@pytest.mark.parametrize(("text", "location", "advice"), MISTAKES)
def test_mistake(text, location, advice):
    with pytest.raises(InputError) as raised:
        load_text(text)
    message, _, caret = str(raised.value).split("\n")
    assert message.startswith(f"m.phc:{location}: ")
    assert advice in message
    assert caret.endswith("^")


def test_variables_that_may_stand_alone():
    load_text(
        "domain home_town = {x}\na(X, Y12, _Rest, _, HomeTown)\nquery a(Anything, B, C, D, E)"
    )


NESTED = {
    "terms": lambda n: "a(" + "f(" * n + "x" + ")" * n + ")",
    "lists": lambda n: "a(" + "[" * n + "x" + "]" * n + ")",
    "sums": lambda n: "a : 0" + " + 0" * n,
    "negations": lambda n: "b\na <- " + "not " * n + "b",
    "disjunctions": lambda n: "b\na <- " + "(b ; b, " * n + "b" + ")" * n,
}


@pytest.mark.parametrize("nested", NESTED.values(), ids=NESTED)
def test_nesting_is_limited(nested, monkeypatch):
    load_text(nested(190))
    with pytest.raises(LimitError, match="HORN2BN_MAX_NESTING"):
        load_text(nested(3000))
    monkeypatch.setenv("HORN2BN_MAX_NESTING", "10000")
    with suppress(InputError):
        load_text(nested(3000))


def test_mangled_text_raises_only_our_errors():
    rng = random.Random(0)
    pieces = [*"()[]{},;:.|'\"?%#-=<>_ \n\t\\X0é²\x00\ud800", "not ", " is ", "<-", "..", "1e999"]
    program = load_text(SKY + "a(1)")
    for _ in range(3000):
        text = rng.choice(MISTAKES)[0]
        for _ in range(rng.randint(1, 3)):
            at = rng.randint(0, len(text))
            text = text[:at] + rng.choice(["", *pieces]) + text[at + rng.randint(0, 2) :]
        with suppress(Error):
            load_text(text)
        for parse in parse_query, parse_observation:
            with suppress(Error):
                parse(text.split("<-")[-1], program)
