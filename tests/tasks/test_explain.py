"""`explain` and `draw`."""

import json
import math
import os
import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import horn2bn
from benchmarks.workloads import generate
from tests.support.enumerator import list_instances, solve_by_enumeration
from tests.support.paths import ROOT, TEXTBOOK
from tests.support.properties import limit_examples
from tests.support.random_programs import generate_programs


@limit_examples(80)
@given(data=st.data())
def test_prior_posterior_and_findings_against_enumeration(data):
    program = data.draw(generate_programs(data.draw(st.booleans())))
    program = replace(program, queries=(next(iter(list_instances(program.queries[0]))),))
    possible, answers = solve_by_enumeration(program)
    assume(possible)
    atom = next(iter(answers))
    found = horn2bn.parse(str(program)).explain(atom)
    assert found.posterior == pytest.approx(answers[atom], abs=1e-10)
    assert found.prior == pytest.approx(
        solve_by_enumeration(replace(program, evidence=()))[1][atom], abs=1e-10
    )
    if len(found.findings) == len(program.evidence):
        others = [tuple(e for e in program.evidence if e is not one) for one in program.evidence]
        expected = sorted(
            solve_by_enumeration(replace(program, evidence=rest))[1][atom] for rest in others
        )
        assert sorted(f.without for f in found.findings) == pytest.approx(expected, abs=1e-10)


def test_slopes_are_those_of_finite_differences():
    text = "".join(path.read_text(encoding="utf-8") for path in TEXTBOOK)
    found = horn2bn.parse(text).explain("burglary(Holmes)", top=20)
    assert len(found.parameters) == 8  # Where Holmes lives in SF cannot matter.
    for parameter in found.parameters:
        lines, step = text.split("\n"), 1e-7
        written = f"{parameter.value:g}"
        lines[parameter.line - 1] = lines[parameter.line - 1].replace(
            written, repr(parameter.value + step)
        )
        moved = horn2bn.parse("\n".join(lines)).query()["burglary(Holmes)"]
        assert parameter.slope == pytest.approx((moved - found.posterior) / step, rel=1e-4)


def test_which_instances_fired():
    model = horn2bn.parse(
        "a : 0.5\nb(1)\nb(2)\nc <- a : 0.4\nc <- b(X) : 0.1\nd ; e <- c : 0.5, 0.2"
    )
    total = 1 - 0.8 * 0.81
    causes = model.explain("c", evidence=["c"]).causes
    assert [(c.cause, c.line) for c in causes[:3]] == [("c <- a : 0.4", 4), *[("c : 0.1", 5)] * 2]
    assert [c.probability for c in causes[:3]] == pytest.approx([0.2 / total, *[0.1 / total] * 2])
    head = model.explain("e").causes[0]
    assert (head.cause, head.probability) == ("e <- c : 0.2", pytest.approx(0.2 * total))


def test_a_finding_that_rules_the_answer_out_after_thousands_for_it():
    model = horn2bn.parse(
        "domain i = 1..2000\na : 0.5\nsign(I) <- i(I), a : 0.9\nsign(I) <- i(I), not a : 0.8\n"
        "veto <- not a : 0.5"
    )
    found = model.explain("a", evidence=["veto", *(f"sign({i})" for i in range(1, 2001))])
    assert found.posterior == 0
    assert found.findings[0] == ("veto", pytest.approx(1), pytest.approx(-1))


def test_a_large_model_agrees_with_asking_again():
    text = generate("alarm", 200)
    found = horn2bn.parse(text).explain("burglary(p7)")
    strongest = found.findings[0]
    without = horn2bn.parse(text.replace(f"evidence {strongest.finding}\n", ""))
    assert strongest.without == pytest.approx(without.query("burglary(p7)")["burglary(p7)"])
    assert not math.isclose(strongest.change, 0)


def test_the_literal_that_fails():
    model = horn2bn.parse(
        "age(ann, 15)\nperson(ann)\nadult(P) <- A >= 18, age(P, A)\n"
        "votes(P) <- person(P), adult(P) : 0.7"
    )
    assert [(f.atom, f.literal, f.line) for f in model.explain("votes(ann)").failures] == [
        ("votes(ann)", "adult(ann)", 4),
        ("adult(ann)", "A >= 18", 3),
    ]


def run_on_textbook(*arguments):
    command = [sys.executable, "-m", "horn2bn", arguments[0], *TEXTBOOK, *arguments[1:]]
    return subprocess.run(command, capture_output=True, check=True, text=True, cwd=ROOT).stdout


def test_the_commands(tmp_path):
    explained = json.loads(run_on_textbook("explain", "-q", "burglary(Holmes)", "--format", "json"))
    assert explained["posterior"] == pytest.approx(0.14642587)
    assert "call(Holmes,Watson)" in run_on_textbook(
        "explain", "-q", "burglary(Holmes)", "--format", "csv"
    )
    best = json.loads(run_on_textbook("mpe", "-q", "burglary(Holmes)", "--format", "json"))
    assert best["assignment"] == {"burglary(Holmes)": False}
    assert "<- quake(LA)" in run_on_textbook(
        "independent", "-q", "burglary(Holmes)", "-q", "quake(LA)"
    )
    for option in ("--do", "--had"):
        assert run_on_textbook(
            "query", "-q", "call(Holmes,Gibbon)", option, "alarm(Holmes)"
        ).endswith(" 0.7\n")
    run_on_textbook("draw", "-o", tmp_path / "net.dot")
    assert "0.146" in (tmp_path / "net.dot").read_text()


NASTY = '<b>&amp;"\\N</td><script>'


def test_names_stay_text():
    pytest.importorskip("pygraphviz")
    model = horn2bn.parse("p(X) <- f(X) : 0.5", facts={"f": [NASTY]})
    answers = model.query("p(X)")
    (name,) = answers
    texts = ElementTree.fromstring(model.draw("p(X)").svg).itertext()
    assert name in texts
    assert name in ElementTree.fromstring(answers._repr_html_()).itertext()


def test_a_large_network_shows_the_neighbourhood_of_the_queries():
    dot = horn2bn.parse(generate("alarm", 200)).draw("burglary(p7)", nodes=12).dot
    assert "the 12 nodes nearest" in dot
    assert "alarm(p7)" in dot


def test_a_missing_layout_library_is_named(tmp_path):
    (tmp_path / "pygraphviz.py").write_text("raise ModuleNotFoundError")
    command = [sys.executable, "-m", "horn2bn", "draw", *TEXTBOOK, "-o", tmp_path / "out.svg"]
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    result = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert result.returncode == 1
    assert "needs Graphviz: pip install" in result.stderr


COMBINED = "x : 0.5\ny : 0.4\nc <- x : 0.9\nc <- y : 0.8\nc <- x, y\ncomb(c): "
CYCLE = "x : 0.3\nc <- x : 0.6\ny <- c : 0.5\nc <- y : 0.9\ny : 0.2"
NONLINEAR_CYCLE = f"{CYCLE}\nz <- y, c : 0.7\nc <- z, y : 0.4"


@pytest.mark.parametrize("evidence", [[], ["c"], ["not c"], ["c", "not x"]])
@pytest.mark.parametrize(
    "text", [*(COMBINED + rule for rule in ("noisy-or", "noisy-and")), CYCLE, NONLINEAR_CYCLE]
)
def test_firing_probability_equals_posterior_of_explicit_coin(text, evidence):
    lines = text.split("\n")
    causes = horn2bn.parse(text).explain("c", evidence=evidence, top=20).causes
    probabilities = {cause.line: cause.probability for cause in causes}
    for index, line in enumerate(lines):
        clause, _, probability = line.partition(" : ")
        head, _, body = clause.partition(" <- ")
        if not (probability and body):
            continue
        rewritten = [
            f"coin : {probability}",
            f"{head} <- {body}, coin",
            f"{head} <- {body}, not coin : 0",
            f"fired <- {body}, coin",
        ]
        model = horn2bn.parse("\n".join([*lines[:index], *rewritten, *lines[index + 1 :]]))
        expected = model.query("fired", evidence=evidence)["fired"]
        assert probabilities.get(index + 1, 0) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("rule", ["noisy-and", "max", "mean"])
def test_combination_rule_is_explained_by_written_clauses(rule):
    text = COMBINED.replace("c <- x, y\n", "c <- x, y : 0.95\n") + rule
    explanation = horn2bn.parse(text).explain("c", top=20)
    written = text.split("\n")[:-1]
    assert {cause.cause: cause.probability for cause in explanation.causes} == pytest.approx(
        dict(zip(written, [0.5, 0.4, 0.45, 0.32, 0.19], strict=True))
    )
    assert sorted(p.parameter for p in explanation.parameters) == sorted(written)
    for parameter in explanation.parameters:
        moved = text.replace(f": {parameter.value}\n", f": {parameter.value + 1e-7}\n")
        change = horn2bn.parse(moved).query("c")["c"] - explanation.posterior
        assert parameter.slope == pytest.approx(change / 1e-7, rel=1e-4)


def test_computed_probabilities_of_equal_value_are_separate_parameters():
    model = horn2bn.parse(
        "flaw(web, 0.2)\nflaw(store, 0.2)\nweak(H) <- flaw(H, P) : P\nbreach <- weak(_)"
    )
    assert {p.parameter: p.slope for p in model.explain("breach").parameters} == pytest.approx(
        {"weak(web) : 0.2": 0.8, "weak(store) : 0.2": 0.8}
    )


@pytest.mark.parametrize("evidence", ["b", "not b"])
def test_answer_fixed_by_evidence_has_no_sensitive_parameter(evidence):
    model = horn2bn.parse("a : 0.5\nb <- a : 0.3")
    assert model.explain("b", evidence=[evidence]).parameters == []


def test_cpt_conditions_on_parent_that_shares_a_choice():
    table = horn2bn.parse("a ; b : 0.3, 0.4\nb <- a : 0.5").cpt("b")
    assert table.probabilities.ravel() == pytest.approx([0.5, 0.4 / 0.7])


def test_cpt_has_rows_for_impossible_parent_states():
    table = horn2bn.parse("a ; b ; c : 0.3, 0.4, 0.1\nc <- a, b : 0.5").cpt("c")
    assert table.probabilities.ravel() == pytest.approx([0.55, 0, 0, 0.1 / 0.3])


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("a : 0.5\nz <- a, not a", {}, [("z", "not a, given a")]),
        ("z <- x\nx <- z", {}, [("z", "x"), ("x", "z, on a cycle that nothing starts")]),
        ("x : 0\nz <- x", {}, [("z", "x"), ("x", "its probability is 0")]),
        ("x : 0\ny : 0\nz <- x, y", {"do": ["x"]}, [("z", "y"), ("y", "its probability is 0")]),
        ("x(1)\ny(2)\nz <- x(N), y(N)", {}, [("z", "y(N), given x(N)")]),
        ("n(1)\nz <- Y is 2 + 5, n(Y)", {}, [("z", "n(Y), given Y is (2 + 5)")]),
    ],
)
def test_failure_names_the_actual_reason(text, options, expected):
    failures = horn2bn.parse(text).explain("z", **options).failures
    assert [(failure.atom, failure.literal) for failure in failures] == expected


def test_first_value_of_many_valued_atom_is_a_parameter():
    model = horn2bn.parse("relation s in {lo, mid, hi}\ns = {lo, mid, hi} : 0.2, 0.3, 0.5")
    explanation, clause = model.explain("s=lo"), "s=lo ; s=mid ; s=hi : 0.2, 0.3, 0.5"
    assert [cause[:2] for cause in explanation.causes] == [(clause, pytest.approx(1))]
    assert explanation.parameters[0][:3] == (f"{clause} (lo)", 0.2, pytest.approx(1))


def test_parameters_of_exclusive_heads_name_their_head():
    parameters = horn2bn.parse("x ; y : 0.3, 0.3\nq <- x").explain("q").parameters
    assert {p.parameter: p.slope for p in parameters} == pytest.approx(
        {"x ; y : 0.3, 0.3 (head 1)": 1, "x ; y : 0.3, 0.3 (head 2)": -0.3 / 0.7}
    )
