"""Mutated files and literals may be refused, but only with a horn2bn.Error.

HORN2BN_FUZZ_ROUNDS makes the search longer.
"""

import copy
import os
import random
import re
from contextlib import suppress

import pytest

import horn2bn
from horn2bn.formats.h2b_container import read_container, write_container

ROUNDS = int(os.environ.get("HORN2BN_FUZZ_ROUNDS", "100"))
EXACT = {"method": "exact", "time": 1, "threads": 1}

PHC = """\
domain day = 0..2
domain who = {Ann, bob}
relation sky(day) in {sun, rain}
relation ill(who)
comb(wet): noisy-or
sky(0) = {sun, rain} : 0.5, 50%
sky(T) = {sun, rain} <- S is T - 1, sky(S) >= sun : 0.8, 1/5
ill(X) : ?0.1
a ; b <- ill(Ann) : 0.2, 0.3
has([x, f(1) | y], 'New York').
wet <- sky(1) = rain, (a ; not b), between(1, 2, N), has(_, _) : 1 / (N + 1)
do ill(bob)
evidence not a
query wet
query sky(T)
"""
PROBLOG = """\
:- use_module(library(lists)).
0.3::a(1); 0.2::a(2).
t(0.5)::b('X y').
P::c(X) :- member(X, [1,2|[]]), P is 1 / (X + 1).
d(L) :- findall(X, between(1,3,X), L), length(L, N), N >= 2, f(N) =.. [_|_].
e :- (a(X), c(X) ; \\+ b(_)), d(_). % note
evidence(a(2), false).
query(e). query(c(_)).
"""
BIF = """\
network n { }
variable a { type discrete [ 2 ] { x, y }; property p = 1; }
variable b { type discrete [ 2 ] { u, v }; }
probability ( a ) { table 0.4, 0.6; }
probability ( b | a ) { (x) 0.1, 0.9; default 0.5, 0.5; }
"""
XMLBIF = """\
<?xml version="1.0" encoding="UTF-8"?><BIF VERSION="0.3"><NETWORK><NAME>n</NAME>
<VARIABLE TYPE="nature"><NAME>a</NAME><OUTCOME>x</OUTCOME><OUTCOME>y</OUTCOME></VARIABLE>
<VARIABLE><NAME>b</NAME><OUTCOME>u</OUTCOME><OUTCOME>v</OUTCOME></VARIABLE>
<DEFINITION><FOR>a</FOR><TABLE>0.4 0.6</TABLE></DEFINITION>
<DEFINITION><FOR>b</FOR><GIVEN>a</GIVEN><TABLE>0.1 0.9 0.5 0.5</TABLE></DEFINITION>
</NETWORK></BIF>
"""
HUGIN = """\
net { node_size = (1 2); }
node a { states = ("x" "y"); }
discrete node b { label = "b"; states = ("u" "v"); }
potential ( a ) { data = ( 0.4 0.6 ); }
potential ( b | a ) { data = (( 0.1 0.9 ) ( 0.5 0.5 )); } % note
"""
XDSL = """\
<smile version="1.0" id="n"><nodes>
<cpt id="a"><state id="x"/><state id="y"/><probabilities>0.4 0.6</probabilities></cpt>
<deterministic id="b"><state id="u"/><state id="v"/><parents>a</parents>
<resultingstates>v u</resultingstates></deterministic>
<noisymax id="c"><state id="u"/><state id="v"/><parents>a</parents>
<strengths>0 1</strengths><parameters>0.9 0.1 0 1 0.1 0.9</parameters></noisymax>
</nodes></smile>
"""
UAI = "BAYES\n2\n2 2\n2\n1 0\n2 0 1\n2\n0.4 0.6\n4\n0.1 0.9 0.5 0.5\n"
CASES = 'id,a,sky(1),"ill(Ann)"\n007,false,sun,yes\n"x,y",?,rain,\n'
ODD = [
    *"()[]{}<>,;:.|=!?'\"%#\\/*-+_&\n\t\r\0 é\u0301\u00a0\u2018\u201d\u00b2\u0663\ufeff\u2028",
    *("0", "-1", "1e999", "1e-999", "nan", "inf", "9" * 30, "9" * 5000, "0.0", "1000", ".."),
    *("not ", "\\+", "X", "''", '""', "[]", "/*", "**", "::", ":-", "<-", " is ", "\n---\n"),
]
ODD_VALUES = [None, True, -1, 0, 1, 3, 2**40, 10**400, 0.5, 1e999, "", "a", [], [[]], [0], {}]


def mutate_content(text, rng):
    pieces = re.findall(r"\w+|\W", text)
    for _ in range(rng.choice((1, 1, 2, 3))):
        at, other = rng.randrange(len(pieces) + 1), rng.randrange(len(pieces) + 1)
        copied = pieces[other : other + rng.choice((1, 1, 4, 12))]
        pieces[at : at + rng.choice((0, 1, 1, 1, 5))] = rng.choice(([], [rng.choice(ODD)], copied))
    return "".join(pieces)


def query_file(*paths, **tables):
    horn2bn.load(*paths, **tables).query(**EXACT)


def beside(path, name, text):
    path.with_name(name).write_text(text, "utf-8")
    return path.with_name(name)


def score(path):
    horn2bn.parse(PHC).score(path, keep="id" if path.suffix == ".csv" else None, **EXACT)


def ask_with_facts(path, line):
    horn2bn.parse(f"{line}\nquery r(X, Y)", facts={"r": path}).query(**EXACT)


def pose(path, text, syntax):
    model = horn2bn.parse(text, syntax=syntax)
    for literal in path.read_text("utf-8", "replace").split("\n"):
        for role in ("query", "evidence", "do"):
            with suppress(horn2bn.Error):
                model.query(**{role: [literal]}, **EXACT)


READERS = {
    "m.phc": (PHC, query_file),
    "m.pl": (PROBLOG, query_file),
    "m.bif": (BIF, query_file),
    "m.xmlbif": (XMLBIF, query_file),
    "m.net": (HUGIN, query_file),
    "m.xdsl": (XDSL, query_file),
    "m.uai": (UAI, query_file),
    "markov.uai": (UAI.replace("BAYES", "MARKOV"), query_file),
    "m.evid": ("1 1 0\n", lambda path: query_file(beside(path, "m.uai", UAI), path)),
    "m.ev": ("evidence(wet,true). % note\n\\+b.\n---\nevidence(ill('Ann'),false).\n", score),
    "cases.csv": (CASES, score),
    "structure.csv": (CASES, lambda path: horn2bn.learn_structure(path, restarts=0, threads=1)),
    "facts.csv": (
        'Title\nx;y;p\n"a;b";1,5;0,5\n007;2;25%\n',
        lambda path: ask_with_facts(path, "facts r(x, y) : p"),
    ),
    "bare.csv": ("a,1.5,0.5\n007,2,yes\n", lambda path: ask_with_facts(path, "")),
    "phc.txt": ("not ill('Ann')\nsky(1)={sun:0.9,rain:0.1}", lambda path: pose(path, PHC, "phc")),
    "pl.txt": ("\\+b('X y')\nd([1,2,3])=true", lambda path: pose(path, PROBLOG, "problog")),
    "bif.txt": ("a!=x\nb={u,v}", lambda path: pose(path, BIF, "bif")),
}


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setenv("HORN2BN_MAX_GROUND_SIZE", "20000")


def trials(name, folder, rng):
    """Endless calls, each of the reader on a freshly mutated file."""
    text, read = READERS[name]
    path = beside(folder / name, name, text)
    read(path)
    while True:
        path.write_bytes(mutate_content(text, rng).encode(rng.choice(["utf-8"] * 9 + ["utf-16"])))
        yield lambda: read(path)


def mutate_header(header, rng):
    holder, key = header, rng.choice(list(header))
    while isinstance(holder[key], list) and holder[key] and rng.random() < 0.8:
        holder, key = holder[key], rng.randrange(len(holder[key]))
    holder[key] = rng.choice([*ODD_VALUES, holder[key] and holder[key] * 2])


def use_compiled(path):
    compiled = horn2bn.load_compiled(path)
    rows = [dict.fromkeys(compiled.observable), {}]
    compiled.query()
    compiled.score(rows, threads=1)
    compiled.gradient(rows, threads=1)


def compiled_trials(syntax, folder, rng):
    """Likewise for a compiled model, whose checksum stays right."""
    path = folder / "m.h2b"
    text, observe = {"phc": (PHC, ["sky(1)", "b"]), "bif": (BIF, "b")}[syntax]
    horn2bn.parse(text, syntax=syntax).compile(observe=observe).save(path)
    use_compiled(path)
    original = read_container(path)
    del original[0]["shapes"]
    while True:
        header, arrays = copy.deepcopy(original)
        if rng.random() < 0.6:
            mutate_header(header, rng)
        else:
            array = rng.choice([array for array in arrays.values() if array.size])
            array.flat[rng.randrange(array.size)] = rng.choice((-1, 0, 1, 2, 5, 2**31 - 1))
        write_container(path, header, arrays)
        yield lambda: use_compiled(path)


@pytest.mark.parametrize(
    ("make", "name"),
    [*((trials, name) for name in READERS), (compiled_trials, "phc"), (compiled_trials, "bif")],
)
def test_only_our_errors_come_out(make, name, tmp_path):
    endless = make(name, tmp_path, random.Random(name))
    for _ in range(ROUNDS):
        trial = next(endless)
        with suppress(horn2bn.Error):
            trial()


@pytest.mark.parametrize("evidence", [["a!"], {"a!": True}])
def test_a_stray_exclamation_mark(evidence):
    with pytest.raises(horn2bn.InputError, match="expected an atom"):
        horn2bn.parse(BIF, syntax="bif").query(evidence=evidence)


@pytest.mark.parametrize("wrong", [5, b"m.phc", ["m.phc"], "m\0.phc"])
def test_wrongly_typed_paths_and_facts(wrong):
    model = horn2bn.parse("a : 0.5\nquery a")
    for call in (horn2bn.load, horn2bn.load_compiled, model.convert, model.compile().save):
        with pytest.raises(horn2bn.InputError, match="expected the path"):
            call(wrong)
    with pytest.raises(horn2bn.InputError, match="must map"):
        horn2bn.parse("query a", facts=wrong)


def test_a_parameter_with_more_rows_than_an_integer_holds(tmp_path):
    horn2bn.parse("a : ?\nquery a").compile().save(path := tmp_path / "m.h2b")
    header, arrays = read_container(path)
    header["ties"][0][1] = 10**400
    write_container(path, header, arrays)
    with pytest.raises(horn2bn.InputError, match="damaged"):
        horn2bn.load_compiled(path)
