"""A choice of many heads costs time and memory in proportion, and keeps its numbers."""

import numpy as np
import pytest

import horn2bn
from horn2bn.compiler.dense import choices

HEAD_COUNT = 600
WEIGHTS = np.arange(HEAD_COUNT) % 7
TOTAL = 2 * int(WEIGHTS.sum())
HEADS = " ; ".join(f"h({index})" for index in range(HEAD_COUNT))
PROGRAM = f"""
b : 0.8
{HEADS} <- b : {", ".join(f"{weight}/{TOTAL}" for weight in WEIGHTS)}
e <- h(X), X < 300 : 0.9
e <- not h(1) : 0.1
q(X) <- h(X) : 0.5
evidence e
query h(X)
query q(X)
query b
"""


def test_posteriors_match_bayes_rule():
    priors = 0.8 * WEIGHTS / TOTAL
    likelihoods = np.where(np.arange(HEAD_COUNT) < 300, 0.91, 0.1)
    likelihoods[1] = 0.9
    evidence = priors @ likelihoods + 0.6 * 0.1
    answers = horn2bn.parse(PROGRAM).query(method="exact")
    for index in np.flatnonzero(WEIGHTS):
        expected = priors[index] * likelihoods[index] / evidence
        assert (answers[f"h({index})"], answers[f"q({index})"]) == pytest.approx(
            (expected, expected / 2)
        )
    assert answers["b"] == pytest.approx(1 - 0.2 * 0.1 / evidence)


def count_products(head_count):
    heads = " ; ".join(f"h({index})" for index in range(head_count))
    numbers = ", ".join([f"1/{head_count}"] * head_count)
    return horn2bn.parse(f"{heads} : {numbers}\nq(X) <- h(X) : 0.5").check().products


def test_products_grow_linearly_with_heads():
    assert count_products(1200) < 4.5 * count_products(300)


def run_tasks():
    numbers = ", ".join(f"?{(1 + index % 5) / 1000}" for index in range(300))
    heads = " ; ".join(f"h({index})" for index in range(300))
    model = horn2bn.parse(f"{heads} : {numbers}\ne <- h(X), X < 99 : 0.9\nquery h(X)")
    rows = {"e": [True, False, None], "h(7)": [None, False, True]}
    compiled = model.compile(observe=["e", "h(X)"])
    return [
        *compiled.gradient(rows).gradient,
        *compiled.score(rows)["h(8)"],
        *model.learn(rows, iterations=2).history,
        model.mpe(evidence=["e"]).log_probability,
    ]


def test_split_choice_agrees_with_unsplit_one(monkeypatch):
    split = run_tasks()
    monkeypatch.setattr(choices, "_MIN_SPLIT_SIZE", 10**9)
    assert split == pytest.approx(run_tasks(), rel=1e-9, abs=1e-12)


def test_sampled_worlds_hold_at_most_one_head():
    worlds = horn2bn.parse(PROGRAM).sample(2000, ["h(X)"])
    counts = worlds.select("^h.*$").sum_horizontal()
    assert counts.max() == 1
    expected = sum(horn2bn.parse(PROGRAM).query("h(X)").values())
    assert counts.mean() == pytest.approx(expected, abs=0.04)
