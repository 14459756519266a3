"""Exact answers where the width alone would say no: cycles, closures and determinism."""

import itertools
import math
import random

import pytest

import horn2bn
from benchmarks.workloads import generate

BASE = "path(X, Y) <- edge(X, Y)\n"
LEFT = "path(X, Z) <- path(X, Y), edge(Y, Z)\n"
RIGHT = "path(X, Z) <- edge(X, Y), path(Y, Z)\n"
DOUBLE = "path(X, Z) <- path(X, Y), path(Y, Z)\n"
SYMMETRIC = "path(X, Y) <- path(Y, X)\n"
REFLEXIVE = "path(X, X) <- node(X)\n"
BACKWARDS = "path(X, Y) <- edge(Y, X)\n"
APART = "path(X, Z) <- path(X, Y), path(Y, Z), X != Z\n"
EITHER = "path(X, Z) <- (edge(X, Z) ; path(X, Y), path(Y, Z))\n"
SPELLINGS = {
    "double, ends apart": BASE + APART,
    "double, in one clause": EITHER,
    "left": BASE + LEFT,
    "right": BASE + RIGHT,
    "double": BASE + DOUBLE,
    "left and right": BASE + LEFT + RIGHT,
    "reflexive left": REFLEXIVE + LEFT,
    "reflexive right": REFLEXIVE + RIGHT,
    "symmetric double": BASE + SYMMETRIC + DOUBLE,
    "two-way double": BASE + BACKWARDS + DOUBLE,
    "symmetric left": BASE + SYMMETRIC + LEFT,
}


def compute_least_model(rules, edges, nodes):
    paths, rules = set(), rules.replace(EITHER, BASE + DOUBLE)
    while True:
        new = set(edges) if BASE in rules else {(n, n) for n in nodes}
        new |= {(y, x) for x, y in edges if BACKWARDS in rules}
        new |= {(y, x) for x, y in paths if SYMMETRIC in rules}
        for rule, first, second in (
            (LEFT, paths, edges),
            (RIGHT, edges, paths),
            (DOUBLE, paths, paths),
        ):
            new |= {(x, z) for x, y in first for w, z in second if y == w and rule in rules}
        new |= {(x, z) for x, y in paths for w, z in paths if y == w and x != z and APART in rules}
        if new <= paths:
            return paths
        paths |= new


def format_graph_program(edges, nodes):
    facts = [f"edge({x}, {y}) : {p}" for (x, y), p in edges.items()]
    return "\n".join([f"domain node = 0..{len(nodes) - 1}", *facts, ""])


@pytest.mark.parametrize("query", ["path(0,Y)", "path(X,3)", "path(0,3)", "path(X,Y)"])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_each_spelling_of_a_closure_against_enumeration(spelling, query):
    nodes, rules = range(4), SPELLINGS[spelling]
    edges = {(0, 1): 0.5, (1, 2): 0.6, (2, 0): 0.7, (2, 3): 0.2, (3, 1): 0.9, (1, 0): 0.4}
    expected = {}
    for world in itertools.product([False, True], repeat=len(edges)):
        chance = math.prod(p if up else 1 - p for p, up in zip(edges.values(), world, strict=True))
        for x, y in compute_least_model(rules, set(itertools.compress(edges, world)), nodes):
            if query[5] in f"X{x}" and query[7] in f"Y{y}":
                expected[f"path({x},{y})"] = expected.get(f"path({x},{y})", 0) + chance
    answers = horn2bn.parse(format_graph_program(edges, nodes) + rules).query(query, method="exact")
    assert dict(answers) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("query", ["path(0,Y)", "path(X,0)", "path(0,11)"])
def test_the_usual_spellings_cost_about_the_same(query):
    rng = random.Random(1)
    pairs = [(n, n + step) for n in range(12) for step in (1, 3) if n + step < 12]
    edges = {edge: round(rng.uniform(0.3, 0.9), 2) for x, y in pairs for edge in ((x, y), (y, x))}
    costs = [
        horn2bn.parse(format_graph_program(edges, range(12)) + SPELLINGS[spelling])
        .check(query)
        .products
        for spelling in SPELLINGS
        if spelling != "symmetric left"  # It is no closure: it joins only paths that fan out.
    ]
    assert max(costs) < 20 * min(costs)


def test_a_doubly_recursive_clique():
    model = horn2bn.parse(
        """
        domain host = 1..7
        cable(A, B) <- host(A), host(B), A < B : 0.2
        talks(A, B) <- cable(A, B)
        talks(A, B) <- cable(B, A)
        talks(A, C) <- talks(A, B), talks(B, C)
        """
    )
    answers = model.query("talks(1,7)", method="exact")
    assert answers["talks(1,7)"] == pytest.approx(0.4341335939616971, rel=1e-12)


def test_high_width_and_few_states():
    """A token in 70 places, spelt with negation alone, and a check on each pair of places."""
    model = horn2bn.parse(
        """
        domain place = 1..70
        before(I) <- place(I), J is I - 1, place(J), (at(J) ; before(J))
        at(I) <- place(I), not before(I) : 0.05
        clash(I, J) <- place(I), place(J), I < J, at(I), at(J)
        broken <- clash(_, _)
        evidence not broken
        """
    )
    answers = model.query("at(70)", "at(1)", method="exact")
    assert dict(answers) == pytest.approx({"at(70)": 0.05 * 0.95**69, "at(1)": 0.05}, rel=1e-9)


def test_a_model_that_only_listing_states_can_do():
    """Copies of three coins, mixed at random: very wide, with eight possible states."""
    rng, lines = random.Random(0), ["v(0,0) : 0.3", "v(0,1) : 0.6", "v(0,2) : 0.8"]
    worlds = list(itertools.product([False, True], repeat=3))
    layer = [[world[k] for world in worlds] for k in range(3)]
    for level in range(1, 12):
        picks = [rng.sample(range(len(layer)), 3) for _ in range(150)]
        for k, (a, b, c) in enumerate(picks):
            lines.append(f"v({level},{k}) <- v({level - 1},{a}), not v({level - 1},{b})")
            lines.append(f"v({level},{k}) <- v({level - 1},{b}), v({level - 1},{c})")
        layer = [
            [c if b else a for a, b, c in zip(*(layer[i] for i in pick), strict=True)]
            for pick in picks
        ]
    chances = [
        math.prod(p if up else 1 - p for p, up in zip((0.3, 0.6, 0.8), world, strict=True))
        for world in worlds
    ]
    answers = horn2bn.parse("\n".join(lines)).query("v(11,K)", method="exact")
    for k, truths in enumerate(layer):
        assert answers.get(f"v(11,{k})", 0) == pytest.approx(
            sum(itertools.compress(chances, truths))
        )


def test_a_cyclic_model_is_saved_and_scored_like_any_other(tmp_path):
    model = horn2bn.parse(generate("smokers", 8))
    model.compile(observe=["smokes(p1)", "asthma(p2)"]).save(tmp_path / "m.h2b")
    rows = [{"smokes(p1)": True}, {"smokes(p1)": False, "asthma(p2)": True}, {}]
    for row, scores in zip(
        rows, horn2bn.load_compiled(tmp_path / "m.h2b").score(rows), strict=True
    ):
        answers = model.query(evidence=row)
        assert scores == pytest.approx({**answers, "log_evidence": answers.log_evidence})


def test_the_sampler_takes_over_at_the_budget():
    model = horn2bn.parse(generate("mesh", 7))
    exact, sampled = model.query(), model.query(memory="200K", samples=20_000)
    assert (exact.method, sampled.method) == ("exact", "sample")
    assert abs(sampled["reach(n6_6)"] - exact["reach(n6_6)"]) < 4 * sampled.stderr["reach(n6_6)"]
    with pytest.raises(horn2bn.BudgetError, match="over the budget"):
        horn2bn.parse(generate("mesh", 30)).query(method="exact", memory="100M")
