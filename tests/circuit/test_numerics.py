"""Answers keep their relative accuracy at the ends of a double's range."""

from math import exp, log

import pytest

import horn2bn


def approximate_value(value):
    return pytest.approx(value, rel=1e-9, abs=0)


def findings(count, if_true, if_false):
    return f"""
h : 0.5
seen(N) <- between(1, {count}, N), h : {if_true}
seen(N) <- between(1, {count}, N), not h : {if_false}
alibi <- not h : 0.5
"""


def seen(count):
    return {f"seen({n})": True for n in range(1, count + 1)}


def test_evidence_far_below_the_least_double():
    answers = horn2bn.parse(findings(1000, 0.001001, 0.001)).query("h", evidence=seen(1000))
    odds = 1.001**1000
    assert answers["h"] == approximate_value(odds / (1 + odds))
    assert answers.log_evidence == approximate_value(1000 * log(0.001) + log((1 + odds) / 2))


def test_a_query_near_the_least_double():
    model = horn2bn.parse("up(0)\nup(T) <- T > 0, S is T - 1, up(S) : 0.1")
    assert model.query("up(300)")["up(300)"] == approximate_value(1e-300)


def test_a_posterior_near_the_least_double():
    answers = horn2bn.parse(findings(300, 0.05, 0.5)).query("h", evidence=seen(300))
    assert answers["h"] == approximate_value(1e-300)


def test_tiny_causes_add_up():
    model = horn2bn.parse("c(N) <- between(1, 50, N) : 1e-150\np <- c(N) : 1e-150")
    assert model.query("p")["p"] == approximate_value(50e-300)


@pytest.mark.parametrize("nearly_one", ["1 - 1e-15", "0.999999999999999"])
def test_a_probability_near_one_keeps_its_complement(nearly_one):
    model = horn2bn.parse(f"works : {nearly_one}\nfails <- not works")
    assert model.query("fails")["fails"] == approximate_value(1e-15)
    assert model.query("fails", evidence={"works": False}).log_evidence == approximate_value(
        log(1e-15)
    )


@pytest.mark.parametrize("compiled", [False, True])
def test_one_finding_overturns_two_thousand(compiled):
    model = horn2bn.parse(findings(2000, 0.9, 0.1))
    evidence = {**seen(2000), "alibi": True}
    if compiled:
        answers = model.compile("h", observe=["seen(N)", "alibi"]).query(evidence)
    else:
        answers = model.query("h", evidence=evidence)
    assert answers["h"] == 0
    assert answers.log_evidence == approximate_value(2000 * log(0.1) + log(0.25))


def test_opposed_findings_cancel():
    evidence = {f"seen({n})": n <= 1000 for n in range(1, 2002)}
    answers = horn2bn.parse(findings(2001, 0.9, 0.1)).query("h", evidence=evidence)
    assert answers["h"] == approximate_value(0.1)


def test_one_finding_overturns_two_thousand_in_score_mpe_and_learn():
    model = horn2bn.parse(findings(2000, 0.9, 0.1).replace("h : 0.5", "h : ?0.5", 1))
    row, log_evidence = {**seen(2000), "alibi": True}, 2000 * log(0.1) + log(0.25)
    assert model.score([row], "h") == [{"h": 0, "log_evidence": approximate_value(log_evidence)}]
    assert model.mpe(evidence=row) == (approximate_value(log_evidence), {"h": False})
    learned = model.learn([row, row, row, seen(2000)])
    assert list(learned.parameters.values()) == [approximate_value(0.25)]


@pytest.mark.parametrize(
    ("written", "holds", "fails"),
    [("0", 0, 1), ("1", 1, 0), ("1e-300", 1e-300, 1), ("1 - 1e-15", 1 - 1e-15, 1e-15)],
)
def test_extremes_in_every_method(written, holds, fails):
    model = horn2bn.parse(f"a : {written}\nyes <- a\nno <- not a\ncoin : ?")
    for atom, chance in (("yes", holds), ("no", fails)):
        assert model.query(atom)[atom] == approximate_value(chance)
        unknown, observed = model.score([{atom: None}, {atom: True}], atom)
        assert unknown[atom] == approximate_value(chance)
        assert exp(observed["log_evidence"]) == approximate_value(chance)
        rows = {atom: [True, None, None, None], "coin": [True, False, False, False]}
        if chance:
            assert exp(model.mpe(evidence={atom: True}).log_probability) == approximate_value(
                chance
            )
            assert model.learn(rows).log_likelihood == approximate_value(
                log(chance) + log(27 / 256)
            )
        else:
            with pytest.raises(horn2bn.ImpossibleEvidenceError):
                model.mpe(evidence={atom: True})
            with pytest.raises(horn2bn.ImpossibleEvidenceError):
                model.learn(rows)


def test_many_tiny_causes_in_every_method():
    model = horn2bn.parse("p <- between(1, 5000, N) : 1e-20\nq <- p : ?")
    assert model.query("p")["p"] == approximate_value(5e-17)
    assert model.score([{"p": True}], "p")[0]["log_evidence"] == approximate_value(log(5e-17))
    assert model.mpe(evidence={"p": True}).log_probability == approximate_value(log(5e-17))
    learned = model.learn({"p": [True, True], "q": [True, False]})
    assert learned.log_likelihood == approximate_value(2 * log(5e-17 / 2))


@pytest.mark.parametrize("n", [6, 200])
def test_mpe_through_a_long_conjunction_and_a_wide_or(n):
    priors = f"a(N) <- between(1, {n}, N), N != 3 : 0.9\na(3) : 0.8\n"
    body = ", ".join(f"a({i})" for i in range(1, n + 1))
    for rule in (f"not c\nc <- {body} : 0.9", "c\nc <- d(N)"):
        broken = f"d(N) <- between(1, {n}, N), not a(N)\n"
        found = horn2bn.parse(f"{priors}{broken}evidence {rule}").mpe()
        assert found.log_probability == approximate_value((n - 1) * log(0.9) + log(0.2))
        assert found.assignment["a(3)"] is False
