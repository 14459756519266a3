"""What .phc text means: statements, sugar, spelling, and goals from outside a program."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from horn2bn.formats.facts import FactTables
from horn2bn.language.goals import describe_unknown_constant, parse_observation, parse_query
from horn2bn.language.grammars import load_parser
from horn2bn.language.loading import load_program
from horn2bn.language.program import Builtin, Not, Or, Relation, ValueTest
from horn2bn.language.terms import (
    Variable,
    WholeFloat,
    create_float_term,
    format_source_name,
    format_term,
    list_term,
)
from horn2bn.runtime.errors import InputError, Source

WEATHER = "domain day = 0..30\nrelation sky(day) in {sun, cloud, rain}\n"


def load_text(*texts):
    sources = [Source(f"{number}.phc", text) for number, text in enumerate(texts)]
    return load_program(sources, FactTables({}, read_files=False))


def test_files_are_one_program_in_any_order():
    rules = "alarm(X) ← quake(Y ), lives_in(X, Y ):0.8\ncomb(alarm): noisy-or"
    facts = "lives_in(Holmes, LA) : 0.9\nquake(LA)\nevidence not quake(SF)\nquery alarm(Holmes)"
    domains = "domain person = {Holmes}\ndomain city = {LA, SF}"
    for program in load_text(rules, facts, domains), load_text(domains, facts, rules):
        assert program.facts[0][:3] == (("lives_in", 2), [("Holmes", "LA")], [0.9])
        assert program.facts[1].probabilities is None
        assert program.relations["city", 1] == Relation(domains=("city",))
        assert program.queries[0].atom.arguments == ("Holmes",)
        assert (program.evidence[0].atom.arguments, program.evidence[0].holds) == (("SF",), False)


def test_a_set_of_values_is_several_heads():
    program = load_text(WEATHER + "sky(0) = {sun, cloud, rain} : 50%, .3, 2e-1")
    heads = [(head.value, head.probability) for head in program.clauses[0].heads]
    assert heads == [("sun", 0.5), ("cloud", 0.3), ("rain", 0.2)]
    assert program.relations["sky", 1].rule == "table"


def test_each_kind_of_literal():
    body = (
        "sky(T) >= cloud, not (b(_), b(_)), (b(T) ; \\+ b(1)), between(1, T - 1, N), rain = sky(N)"
    )
    test, negation, choice, between, mirrored = (
        load_text(f"{WEATHER}b(1)\na :- {body}.").clauses[0].body
    )
    assert [type(x) for x in (test, negation, choice, between)] == [ValueTest, Not, Or, Builtin]
    assert negation.body[0].arguments != negation.body[1].arguments
    assert between.arguments == (1, ("-", Variable("T"), 1), Variable("N"))
    assert (mirrored.atom.name, mirrored.value) == ("sky", "rain")


@pytest.mark.parametrize(
    ("text", "term"),
    [
        ("1 - 2 - 3 * 4", ("-", ("-", 1, 2), ("*", 3, 4))),
        ("-2 ** -3", ("-", ("**", 2, -3))),
        ("(7 // 2) mod max(1, -1.0)", ("mod", ("//", 7, 2), ("max", 1, WholeFloat(-1)))),
        ("7%", 0.07),
        ("0.99999999999999999999", ("/", 10**20 - 1, 10**20)),
    ],
)
def test_arithmetic(text, term):
    assert load_text(f"a(X) <- X is {text}").clauses[0].body[0].arguments[1] == term


def test_only_written_numbers_go_into_bulk_facts():
    program = load_text("a : 1/6\nb : 1 - 1e-15\nc : ?0.3\nd : ?\ne(f(1), [x]) : 0.5")
    assert len(program.clauses) == 4
    assert [(u.number, u.start, u.length) for u in program.unknowns] == [(0, 0.3, 4), (1, None, 1)]
    assert program.facts[0].rows == [(("f", 1), list_term(["x"]))]


@pytest.mark.parametrize(
    "text",
    [
        "b. c. % comment\na <- b, c : 0.5.",
        "a <-\nb,\n# comment\n\nc : 0.5\nb\nc",
        "a\n  <- b, c\n\n  : 0.5\nb\nc",
        "    b\n    a <- (b\n, c) : 0.5  # comment\n    % comment\n    c\n",
        "a\u00a0←\u00a0b, \u2018c\u2019 : 0.5\nb\nc",
    ],
)
def test_where_statements_end(text):
    program = load_text(text)
    (clause,) = program.clauses
    assert [atom.name for atom in clause.body] == ["b", "c"]
    assert clause.heads[0].probability == 0.5
    assert [facts.predicate for facts in program.facts] == [("b", 0), ("c", 0)]


def test_keywords_are_names_where_a_name_can_stand():
    program = load_text(
        "domain(not, is, mod)\ncomb(a) : 0.5\nevidence(knife)\nin <- evidence(knife)"
    )
    assert [facts.predicate[0] for facts in program.facts] == ["domain", "comb", "evidence"]


def test_names_in_other_scripts_and_identifiers():
    (facts,) = load_text("lives(zoe\u0308, 東京, हिन्दी, 007, 'it''s')").facts
    assert facts.rows == [("zoë", "東京", "हिन्दी", "007", "it's")]


def test_warnings():
    assert "1.phc:2: a(1) is also given at 0.phc:1" in load_text("a(1):.5", "\na(1):.5").warnings[0]
    assert "written 'Ann'" in load_text("a('Ann')\nquery a(Ann)").warnings[0]
    assert not load_text("a(1)\na(1)").warnings


def test_goals_from_outside():
    program = pickle.loads(pickle.dumps(load_text(WEATHER + "a('Holmes', 'B')\nsky(0) = sun")))
    assert parse_query("a(Holmes, X)", program).atom.arguments == ("Holmes", Variable("X"))
    assert parse_query("sky(3)=rain", program).value == "rain"
    assert parse_observation(" sky(3) != rain ", program)[1:] == ("rain", False)
    assert parse_observation("not a(Holmes,B)", program)[1:] == (None, False)
    assert "Did you mean Holmes?" in describe_unknown_constant(
        parse_query("a(holms,_)", program).atom, program
    )
    assert describe_unknown_constant(parse_query("a(Holmes,7)", program).atom, program) is None
    for text in "", "a(x)", "sky(31)=sun", "sky(1)=fog", "sky(1)", "a(X,B)", "a(x,y). a(y,x)":
        with pytest.raises(InputError):
            parse_observation(text, program)


names = st.text("aZ_0 '\"\\\n,()#%.é東-=", max_size=4) | st.sampled_from(["not", "is", "[]"])
numbers = st.integers() | st.floats(-1e300, 1e300, allow_subnormal=False).map(create_float_term)
terms = st.recursive(
    names | numbers,
    lambda inner: (
        st.lists(inner, max_size=3).map(list_term) | st.tuples(names.filter("[]".__ne__), inner)
    ),
    max_leaves=5,
)


@settings(derandomize=True, deadline=None)
@given(st.lists(terms, max_size=3))
def test_answer_keys_parse_back(arguments):
    atom = ("p", *arguments)
    program = load_text(format_term(atom, format_source_name))
    assert program.facts[0].rows == [tuple(arguments)]
    assert parse_observation(format_term(atom), program).atom.arguments == tuple(arguments)
    assert parse_query(format_term(atom), program).atom.arguments == tuple(arguments)


def test_the_parser_survives_any_cache(tmp_path, monkeypatch):
    build = load_parser.__wrapped__
    monkeypatch.setenv("HORN2BN_CACHE", str(tmp_path))
    with ThreadPoolExecutor(3) as pool:
        assert all(pool.map(build, ["phc"] * 3))
    (cached,) = tmp_path.iterdir()
    whole = cached.read_bytes()
    cached.write_bytes(whole[:-100])
    assert build("phc")
    assert len(cached.read_bytes()) > len(whole) - 100
    monkeypatch.setenv("HORN2BN_CACHE", str(cached / "not a folder"))
    assert build("phc")
