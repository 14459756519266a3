"""Parameters from data, and the gradient."""

import itertools
import json
import math
import random
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest

import horn2bn
from tests.support.paths import ROOT

# Each has `{}` where a number is learned, those numbers, and the atoms that are never observed.
MODELS = {
    "noisy-or": (
        "domain d = {{a, b}}\nill(D) <- d(D) : {}\nsign <- ill(D) : {}\nsign : {}",
        [0.3, 0.7, 0.1],
        [],
    ),
    "exclusive heads": ("c : {}\nx ; y ; z <- c : {}, {}, 0.1", [0.6, 0.5, 0.2], []),
    "table": (
        "relation w in {{u, v, t}}\nc : 0.5\nw = {{u, v, t}} <- c : {}, {}, {}\n"
        "w = {{u, v, t}} <- not c : 0.2, {}, {}",
        [0.6, 0.3, 0.1, 0.1, 0.7],
        [],
    ),
    "noisy-max": (
        "relation f in {{n, m, h}}\ncomb(f): noisy-max\nc : 0.5\n"
        "f = {{m, h}} <- c : {}, {}\nf = m : {}",
        [0.5, 0.3, 0.2],
        [],
    ),
    "noisy-and": (
        "comb(ok): noisy-and\na : 0.6\nb : 0.6\nok <- a : {}\nok <- b : {}",
        [0.9, 0.6],
        [],
    ),
    "cycle": (
        "domain p = 1..4\ns(X) <- p(X) : {}\ns(X) <- p(X), s(Y), X != Y : {}",
        [0.2, 0.3],
        [],
    ),
    "hidden": (
        "domain i = 1..4\nh : {}\nx(I) <- i(I), h : {}\nx(I) <- i(I) : {}",
        [0.4, 0.8, 0.15],
        ["h"],
    ),
}


def replace_with_unknowns(template):
    return template.format(*"?" * template.count("{}"))


def cases(model, count, hidden=(), missing=0.3):
    rng, table = random.Random(0), model.sample(count).drop(hidden).to_dict(as_series=False)
    return {
        atom: [None if rng.random() < missing else c for c in cells]
        for atom, cells in table.items()
    }


@pytest.mark.parametrize("name", MODELS)
def test_parameters_are_recovered_with_cells_hidden(name):
    template, truth, hidden = MODELS[name]
    data = cases(horn2bn.parse(template.format(*truth)), 20_000, hidden)
    learned = horn2bn.parse(replace_with_unknowns(template)).learn(data, restarts=1)
    assert list(learned.parameters.values()) == pytest.approx(truth, abs=0.025)
    assert (np.diff(learned.history) >= -1e-9 * abs(learned.log_likelihood)).all()
    assert learned.text == template.format(*learned.parameters.values())
    for model in (learned, horn2bn.parse(learned.text)):
        total = model.score(data, next(iter(data)))["log_evidence"].sum()
        assert total == pytest.approx(learned.log_likelihood, rel=1e-9)


@pytest.mark.parametrize("name", MODELS)
def test_the_gradient_by_finite_differences(name, tmp_path):
    template, truth, hidden = MODELS[name]
    data = cases(horn2bn.parse(template.format(*truth)), 200, hidden)
    horn2bn.parse(replace_with_unknowns(template)).compile(observe=list(data)).save(
        tmp_path / "m.h2b"
    )
    compiled = horn2bn.load_compiled(tmp_path / "m.h2b")
    expected = horn2bn.parse(template.format(*truth)).score(data, next(iter(data)))
    assert compiled.gradient(data, truth)[0] == pytest.approx(expected["log_evidence"].sum())
    assert_gradient(compiled, data, 0.9 * np.array(truth))


def assert_gradient(compiled, data, point):
    steps = 1e-6 * np.eye(len(point))
    slopes = [
        (compiled.gradient(data, point + step)[0] - compiled.gradient(data, point - step)[0]) / 2e-6
        for step in steps
    ]
    assert compiled.gradient(data, point).gradient == pytest.approx(slopes, rel=1e-5, abs=1e-4)


NETWORK = """network n { }
variable A { type discrete [ 2 ] { a0, a1 }; }
variable B { type discrete [ 3 ] { b0, b1, b2 }; }
variable C { type discrete [ 2 ] { c0, c1 }; }
probability ( A ) { table %s; }
probability ( B | A ) { (a0) %s; (a1) %s; }
probability ( C | B ) { (b0) %s; (b1) %s; (b2) %s; }
"""
TABLES = "0.3, 0.7", "0.6, 0.3, 0.1", "0.1, 0.2, 0.7", "0.9, 0.1", "0.5, 0.5", "0.2, 0.8"


def network(*tables):
    return horn2bn.parse(NETWORK % tables, syntax="bif")


def test_a_networks_tables_and_their_gradient(tmp_path):
    data, blank = (
        cases(network(*TABLES), 30_000),
        network(*["1, 0", *["0, 0, 1"] * 2, *["0.5, 0.5"] * 3]),
    )
    learned = blank.learn(data)
    truth = [float(number) for table in TABLES for number in table.split(",")]
    assert list(learned.parameters.values()) == pytest.approx(truth, abs=0.025)
    assert learned.parameters["P(B=b0 | A=a0)"] == pytest.approx(0.6, abs=0.025)
    learned.save(tmp_path / "out.bif")
    assert dict(horn2bn.load(tmp_path / "out.bif").query()) == pytest.approx(dict(learned.query()))
    few = {atom: cells[:100] for atom, cells in data.items()}
    assert_gradient(network(*TABLES).compile(observe=list(few)), few, np.array(truth) + 0.05)


def test_complete_data_is_counted_and_a_prior_is_added():
    data = {"A": ["a0"] * 4, "B": ["b0", "b0", "b0", "b1"], "C": ["c0", "c0", "c1", "c1"]}
    plain, smoothed = (network(*TABLES).learn(data, prior=prior) for prior in (0, 1))
    assert [plain.parameters[f"P(B=b{n} | A=a0)"] for n in range(3)] == [0.75, 0.25, 0]
    assert smoothed.parameters["P(B=b0 | A=a0)"] == pytest.approx(4 / 7)
    assert plain.parameters["P(C=c0 | B=b2)"] == 0.2
    assert "P(C=c0 | B=b2)" in plain.unexercised
    assert plain.log_likelihood == pytest.approx(math.log(0.75**3 * 0.25 * 4 / 27))


def test_one_relational_case_is_enough():
    lines = [f"evidence {'' if n % 4 else 'not '}heads({n})" for n in range(1, 2001)]
    model = horn2bn.parse("\n".join(["domain toss = 1..2000", "heads(T) <- toss(T) : ?", *lines]))
    assert list(model.learn().parameters.values()) == [0.75]


def test_rows_get_circuits_of_their_own_where_one_for_all_is_too_wide():
    pairs = [f"pair({a},{b})" for a, b in itertools.combinations(range(70), 2)]
    text = "domain n = 0..69\nup(N) <- n(N) : {}\n"
    text += "pair(A,B) <- up(A), up(B), A < B : {}\nquery pair(A,B)"
    data = cases(horn2bn.parse(text.format(0.5, 0.3)), 3, missing=0)
    assert set(pairs) < set(data)
    learned = horn2bn.parse(text.format("?", "?")).learn(data)
    assert list(learned.parameters.values()) == pytest.approx([0.5, 0.3], abs=0.08)


def test_an_impossible_row_is_named(tmp_path):
    (tmp_path / "rows.csv").write_text("a,b\ntrue,true\ntrue,true\nfalse,true\n")
    with pytest.raises(horn2bn.ImpossibleEvidenceError, match=r"rows\.csv:4: .* not a, b"):
        horn2bn.parse("a : ?\nb <- a : ?").learn(tmp_path / "rows.csv")


def test_tiny_fixed_numbers_do_not_disturb_it():
    model = horn2bn.parse("a : ?\nb <- a : 1e-300\nb <- not a : 1e-300\nc : 1 - 1e-15")
    learned = model.learn({"a": [1, 1, 1, 0], "b": [1] * 4, "c": [0] * 4})
    assert list(learned.parameters.values()) == [0.75]
    assert learned.log_likelihood == pytest.approx(
        math.log(27 / 256) - 1260 * math.log(10), rel=1e-12
    )


def test_an_unlearned_number_is_not_used_in_silence():
    assert "not learned yet" in horn2bn.parse("a : ?").query("a").warnings[0]


def test_workers_learn_the_same():
    template, truth, _ = MODELS["cycle"]
    data, model = (
        cases(horn2bn.parse(template.format(*truth)), 500),
        horn2bn.parse(replace_with_unknowns(template)),
    )
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        assert model.learn(data, executor=pool).history == pytest.approx(model.learn(data).history)


def test_the_command_keeps_the_program_as_it_was_written(tmp_path):
    program = (
        '# Why?\nfacts pipe(id) from "pipes.csv"\nleak(P)  <- pipe(P) : ?0.5  # rust\nfog : ?0.25\n'
    )
    (tmp_path / "m.phc").write_text(program)
    (tmp_path / "pipes.csv").write_text("id\np1\np2\n")
    (tmp_path / "rows.csv").write_text("day,leak(p1),leak(p2)\n1,yes,no\n2,?,no\n3,,no\n")
    (tmp_path / "out").mkdir()
    arguments = [
        tmp_path / "m.phc",
        "--data",
        tmp_path / "rows.csv",
        "-o",
        tmp_path / "out" / "m.phc",
    ]
    command = [
        sys.executable,
        "-m",
        "horn2bn",
        "learn",
        *arguments,
        "--ignore",
        "day",
        "--format",
        "json",
    ]
    done = subprocess.run(command, capture_output=True, check=True, text=True, cwd=ROOT)
    assert "m.phc:4:7: the data never exercises" in done.stderr
    assert json.loads(done.stdout)["log_likelihood"] == pytest.approx(math.log(27 / 256))
    assert (tmp_path / "m.phc").read_text() == program
    written = (
        program.replace("?0.5", "0.25").replace("?0.25", "0.25").replace('"pipes', '"../pipes')
    )
    assert (tmp_path / "out" / "m.phc").read_text() == written


@pytest.mark.parametrize(
    ("name", "expected", "unexercised"),
    [
        ("learn_unseen_rule", [0.75, 0.4, 2 / 3], 1),
        ("learn_ad_positive_only", [0.625, 0.25, 0.125], 0),
        ("learn_rare_examples", [0.75], 0),
    ],
)
def test_problog_programs_and_their_examples(name, expected, unexercised, shared):
    learned = horn2bn.load(shared / "cases" / f"{name}.pl").learn(shared / "cases" / f"{name}.ev")
    assert list(learned.parameters.values()) == pytest.approx(expected, abs=1e-9)
    assert len(learned.unexercised) == unexercised
    assert not horn2bn.parse(learned.text, syntax="problog")._subject.unknowns
