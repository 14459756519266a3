"""Small ProbLog programs. ProbLog 2.3 gives the same answers, and checks them if installed."""

import pickle

import pytest

import horn2bn

LISTS = ":- use_module(library(lists)). "
GRAPH = "0.5::e(1,2). 0.5::e(2,3). 0.5::e(3,1). 0.5::e(1,3). path(X,Y) :- e(X,Y). "
PROGRAMS = [
    ("a(1). a(2). b(1). 0.5::p :- a(X); b(X). query(p).", {"p": 0.75}),
    ("a(1,1). a(1,2). 0.5::p <- a(_,_). /* two causes */ query(p).", {"p": 0.75}),
    ("a(1). a(2). 0.5::p :- \\+ (a(X), X > 5). query(p).", {"p": 0.5}),
    ("0.5::a(_). p :- a(1), a(2). query(p).", {"p": 0.25}),
    ("0.3::p(X); 0.3::q(X). r :- p(1), q(1). query(r).", {"r": 0}),
    ("0.5::a. 0.2::a. 0.3::b. \\+a :- b. query(a). query(\\+a).", {"a": 0.42, "\\+a": 0.58}),
    ("p(X) :- X is 4/2. query(p(_)).", {"p(2.0)": 1}),
    ("p(X,Y,Z) :- X is -7 // 2, Y is -7 mod 3, Z is round(2.5). query(p(_,_,_)).",
     {"p(-4,2,2)": 1}),
    ("p :- 1 = 1.0. q :- 1 =:= 1.0. r :- 0.3 is 0.1 + 0.2. query(p). query(q). query(r).",
     {"p": 0, "q": 1, "r": 1}),
    ("p :- X = 1+2, Y is X*2, Y == 6. query(p).", {"p": 1}),
    ("p :- X \\= a. q :- X \\== a. r :- X == Y. query(p). query(q). query(r).",
     {"p": 0, "q": 1, "r": 0}),
    ('c("a"). c(1-2). c((a,b)). p :- c(a). query(c(_)). query(p).',
     {'c("a")': 1, "c(1-2)": 1, "c((a,b))": 1, "p": 0}),
    ("w(1/4). P::a :- w(P). query(a).", {"a": 0.25}),
    ("P::d(1); P::d(2); P::d(3); P::d(4); P::d(5); P::d(6) :- P is 1/6. query(d(6)).",
     {"d(6)": 1 / 6}),
    ("0.5::a(1). 0.5::a(2). evidence(a(_)). query(a(1)).", {"a(1)": 1}),
    ("0.5::a(1,x). 0.5::a(2,y). n(1). query(a(N,_)) :- n(N).", {"a(1,x)": 0.5}),
    ("0.5::a. 0.5::b. c :- a; b. evidence(\\+c, false). evidence(b, none). query(a).",
     {"a": 2 / 3}),
    (GRAPH + "path(X,Y) :- e(X,Z), Y \\== Z, path(Z,Y). query(path(1,3)).", {"path(1,3)": 0.625}),
    (GRAPH + "path(X,Y) :- e(X,Z), Y \\== Z, path(Z,Y). query(path(1,_)).",
     {"path(1,1)": 0.3125, "path(1,2)": 0.5, "path(1,3)": 0.625}),
    ("0.5::e(1,2). 0.5::e(2,3). 0.5::e(2,1). " + LISTS + "go(X,X,_). "
     "go(X,Y,V) :- e(X,Z), \\+member(Z,V), go(Z,Y,[Z|V]). p :- go(1,3,[1]). query(p).",
     {"p": 0.25}),
    ("a(2). a(1). a(2). b(X) :- a(X). b(3). p(L) :- findall(X,b(X),L). query(p(_)).",
     {"p([2,1,2,3])": 1}),
    ("a(2). a(1). a(2). p(L) :- all(X,a(X),L). query(p(_)).", {"p([2,1])": 1}),
    ("f(a,b). f(a,c). P::p(X) :- findall(Y,f(X,Y),L), length(L,N), P is 1/N. query(p(a)).",
     {"p(a)": 0.5}),
    (LISTS + "p(X) :- select_uniform(id,[a,b,a],X,_). query(p(_)).",
     {"p(a)": 2 / 3, "p(b)": 1 / 3}),
    (LISTS + "p(X) :- select_weighted(id,[(1,a),(3,b)],X,_). query(p(_)).",
     {"p(a)": 0.25, "p(b)": 0.75}),
    (LISTS + "p(X,S,M) :- L = [3,1,2], nth1(2,L,X), sum_list(L,S), max_list(L,M). query(p(_,_,_)).",
     {"p(1,6,3)": 1}),
    (LISTS + "p(R) :- sort([c,a,b,a],S), append(S,[d],L), reverse(L,R). query(p(_)).",
     {"p([d,c,b,a])": 1}),
    (LISTS + "member(a,b). p :- member(1,[1]). query(p).", {"p": 0}),
    ("p(Y,L) :- succ(Y,4), f(a,Y) =.. L, a @< b, atom(a). query(p(_,_)).", {"p(3,[f,a,3])": 1}),
    ("1/3::prize(1); 1/3::prize(2); 1/3::prize(3). 0.5::open(2); 0.5::open(3) :- prize(1). "
     "open(2) :- prize(3). open(3) :- prize(2). evidence(open(3)). query(prize(2)).",
     {"prize(2)": 2 / 3}),
    ("p(A,B,C,D) :- A is 2^3*2, B is -2^2, C is 2^3^2, D is 1+2^2-1. query(p(_,_,_,_)).",
     {"p(64,4,512,4)": 1}),
    ("p(A,B,C) :- X = 3, A is -X^2, B is -X**2, C is X^4/2. query(p(_,_,_)).", {"p(9,-9,9.0)": 1}),
    ("p(A,B) :- A is 6 # 3, B is 6 >< 3 + 1. query(p(_,_)).", {"p(5,6)": 1}),
    ("b(inf). p(A,B) :- b(X), 9 < X, A is min(X,3), B is -inf + 1. query(p(_,_)).",
     {"p(3,-inf)": 1}),
    ("p(A,B) :- \\+ atom_number(abc,_), A is -7 div 2, B is 1 div 0.1. query(p(_,_)).",
     {"p(-4,8.0)": 1}),
    ("a(x,2). a(y,2). a(y,2). p(L) :- all(W,(a(N,W), \\+a(N,3)),L). query(p(_)).", {"p([2,2])": 1}),
    ("p(A,B,C) :- A is 1-0.7-0.3, B is 1-0.99999, C is 2*sin(pi). query(p(_,_,_)).",
     {"p(0.0,1e-05,0.0)": 1}),
    ("w(0.8,0.2). R::p :- w(A,B), R is (1-A-B)/2. query(p).", {"p": 0}),
]  # fmt: skip


def parse_problog(text):
    return horn2bn.parse(text, syntax="problog")


@pytest.mark.parametrize(("text", "expected"), PROGRAMS)
def test_answers(text, expected):
    assert dict(parse_problog(text).query()) == pytest.approx(expected)


@pytest.mark.parametrize(("text", "expected"), PROGRAMS)
def test_problog_agrees(call_peer, text, expected):
    answers = call_peer("query_problog", text)
    assert {atom.replace(" ", ""): p for atom, p in answers.items()} == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("p :- a, !.", "cut"),
        ("p :- (a -> a ; a).", "if-then-else"),
        ("p :- assertz(b).", "assertz/1"),
        ("p :- subquery(a, _).", "subquery/2"),
        (":- consult(other).", "consult"),
        (":- use_module('code.py').", "use_module"),
        ("p :- G = a, call(G).", "variable"),
        ("p :- findall(1, a, _).", "findall"),
        ("c(1). c(2). 0.5::p :- c(X) ; c(3).", "only some branches"),
        ("p :- b.", "b has no clause"),
        ("t(_,X)::p :- a.", "t\\(_,X\\)"),
        ("p :- atom_number('1', _).", "atom_number"),
        ("p :- _ is inf - inf.", "not defined"),
        ("p :- a a.", "unexpected"),
        ("p :- 'a.", "never closed"),
    ],
)
def test_refusals_name_the_construct_and_line(text, named):
    with pytest.raises(horn2bn.Error, match=f"<string>:2:.*{named}"):
        parse_problog(f"0.5::a. query(p).\n{text}").query()


def test_atoms_from_the_caller():
    model = pickle.loads(pickle.dumps(parse_problog("0.5::a('Ann'). 0.5::a(x-1). b :- a(_).")))
    answers = model.query("a(Ann)", "\\+a(x-1)", evidence={"b": True})
    assert dict(answers) == pytest.approx({"a(Ann)": 2 / 3, "\\+a(x-1)": 1 / 3})


def test_probabilities_to_learn_have_their_places():
    unknowns = parse_problog("t(_)::a.\n  t( 0.25 )::b.")._subject.unknowns
    assert [(u.start, *u.location[1:], u.length) for u in unknowns] == [
        (None, 1, 1, 4),
        (0.25, 2, 3, 9),
    ]


def test_small_product_from_is_keeps_its_digits():
    answers = parse_problog("w(1e-20). P::a :- w(W), P is W*(1-0.75)+W. query(a).").query()
    assert answers["a"] == pytest.approx(1.25e-20, rel=1e-14, abs=0)


@pytest.mark.parametrize("body", ["", " :- P = 0.34"])
def test_choice_above_one_by_rounding_is_normalized(body):
    number = "P" if body else "0.34"
    answers = parse_problog(f"{number}::a; {number}::b; 0.33::c{body}. query(c).").query()
    assert answers["c"] == pytest.approx(33 / 101)
    with pytest.raises(horn2bn.InputError, match=r"sum to 1\.08"):
        parse_problog(f"{number}::a; {number}::b; 0.4::c{body}. query(c).").query()


def test_learned_choice_takes_all_that_written_numbers_leave():
    rows = {"a": [True, False, False, False], "c": [False] * 4}
    learned = parse_problog("t(_)::a; t(_)::b; 0.2::c.").learn(rows)
    assert dict(parse_problog(learned.text).query()) == pytest.approx(
        {"a": 0.2, "b": 0.6, "c": 0.2}
    )
