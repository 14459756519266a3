"""The sampler gives an estimate with honest error bars, or none."""

import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given

import horn2bn
from benchmarks.workloads import generate
from tests.support.enumerator import compute_joint
from tests.support.properties import limit_examples
from tests.support.random_programs import generate_programs

SAMPLERS = ["weighting", "importance", "particles"]


@pytest.mark.parametrize(
    ("family", "size", "method"),
    [
        ("diagnosis", 4, "sample"),
        ("chain", 100, "sample"),
        ("chain", 100, "particles"),
        ("tangle", 8, "importance"),
        ("tangle", 8, "particles"),
        ("pedigree", 3, "sample"),
        ("smokers", 8, "sample"),
        ("smokers", 8, "weighting"),
        ("mesh", 4, "sample"),
    ],
)
def test_intervals_cover_the_truth(family, size, method):
    model = horn2bn.parse(generate(family, size))
    truth, covered = model.query(), []
    for seed in range(20 if len(truth) < 20 else 4):
        found = model.query(method=method, samples=20_000, seed=seed)
        assert found.log_evidence == pytest.approx(truth.log_evidence, abs=0.25)
        covered += [
            abs(found[atom] - p) <= 1.96 * found.stderr[atom]
            for atom, p in truth.items()
            if 0.001 < p < 0.999
        ]
    assert np.mean(covered) >= 0.9


@pytest.mark.parametrize("method", SAMPLERS)
def test_a_seed_and_a_count_fix_the_result_on_any_threads(method):
    model = horn2bn.parse(generate("tangle", 8))
    one, many, other = (
        model.query(method=method, samples=50_000, seed=seed, threads=threads)
        for seed, threads in ((3, 1), (3, 5), (4, 5))
    )
    assert (dict(one), one.stderr, one.log_evidence) == (dict(many), many.stderr, many.log_evidence)
    assert dict(one) != dict(other)


def test_it_moves_on_by_itself_where_plain_weights_degenerate():
    model = horn2bn.parse(generate("tangle", 60))
    with pytest.raises(horn2bn.EstimateError, match="likelihood weighting were worth only"):
        model.query(method="weighting", samples=20_000)
    found = model.query(tolerance=0.01)
    assert "importance sampling" in found.reason
    assert 0.003 < max(found.stderr.values()) <= 0.01


def test_evidence_on_certain_functions_is_not_left_to_rejection():
    """Rejection would keep one sample in 1e170."""
    model = horn2bn.parse(
        """
        domain part = 1..100
        fault(I) <- between(0, 100, I) : 0.01
        alarm(I) <- part(I), J is I - 1, (fault(I) ; fault(J))
        """
    )
    evidence = {f"alarm({i})": True for i in range(1, 101)}
    truth = model.query("fault(I)", evidence=evidence)
    found = model.query("fault(I)", evidence=evidence, method="sample", samples=20_000)
    assert all(abs(found[atom] - p) < 5 * found.stderr[atom] < 0.05 for atom, p in truth.items())


def ill_ring():
    ring = "\n".join(f"friend({n},{(n + step) % 60})" for n in range(60) for step in (1, -1, 2, -2))
    model = horn2bn.parse(
        f"domain person = 0..59\n{ring}\nill(X) <- person(X) : 0.2\n"
        "ill(X) <- friend(X,Y), ill(Y) : 0.2\nsign(X) <- ill(X) : 0.5"
    )
    return model, {f"sign({n})": n % 4 == 0 for n in range(0, 60, 2)}


def test_much_evidence_on_a_cycle_too_large_to_unfold():
    model, evidence = ill_ring()
    truth = model.query("ill(X)", evidence=evidence)
    found = model.query("ill(X)", evidence=evidence, method="sample", samples=4000)
    assert "with moves" in found.reason
    assert found.log_evidence == pytest.approx(truth.log_evidence, abs=0.5)
    assert np.mean([abs(found[a] - p) <= 1.96 * found.stderr[a] for a, p in truth.items()]) >= 0.9


def test_a_rare_cause_that_explains_the_evidence_is_not_missed():
    """Plain weights would all be equal, and the estimate 0."""
    model = horn2bn.parse("rare : 1e-9\nsign <- rare\nsign : 1e-9\nevidence sign")
    found = model.query("rare", method="sample")
    assert found["rare"] == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize("method", ["sample", "importance"])
def test_nor_is_it_missed_beside_a_cycle_too_large_to_unfold(method):
    ring = "\n".join(f"e({n},{(n + step) % 150}) : 0.5" for n in range(150) for step in (1, -1))
    model = horn2bn.parse(
        f"{ring}\nr(0)\nr(Y) <- r(X), e(X,Y)\ndomain i = 1..20\nout : 1e-8\n"
        "alarm(I) <- i(I), out\nalarm(I) <- i(I) : 0.3\nalarm(1) <- r(5) : 0.01"
    )
    evidence = [f"alarm({i})" for i in range(1, 21)]
    found = model.query("out", evidence=evidence, method=method, samples=20_000)
    assert found["out"] == pytest.approx(model.query("out", evidence=evidence)["out"], abs=0.01)
    with pytest.raises(horn2bn.EstimateError, match="too rare"):
        model.query("out", evidence=evidence, method="weighting", samples=20_000)


def test_a_rival_explanation_that_a_fixed_tilt_misses_is_a_refusal():
    ring = "\n".join(f"e({n},{(n + step) % 150}) : 0.5" for n in range(150) for step in (1, -1))
    model = horn2bn.parse(
        f"{ring}\nr(0)\nr(Y) <- r(X), e(X,Y)\ndomain i = 1..20\nout : 1e-8\n"
        "fault(I) <- i(I) : 0.3\nalarm(I) <- i(I), (out ; fault(I))\nalarm(1) <- r(5) : 0.01"
    )
    with pytest.raises(horn2bn.EstimateError, match="rival explanations"):
        model.query("out", evidence=[f"alarm({i})" for i in range(1, 21)], method="sample")


def test_thousands_of_findings_on_one_node():
    model = horn2bn.parse(
        "domain i = 1..3000\na : 0.3\nsign(I) <- i(I), a : 0.9\nsign(I) <- i(I), not a : 0.1"
    )
    evidence = {f"sign({i})": i % 2 for i in range(1, 3001)}
    found = model.query("a", evidence=evidence, method="importance", samples=2000)
    assert found["a"] == pytest.approx(0.3, abs=0.05)
    assert found.log_evidence == pytest.approx(1500 * math.log(0.09), abs=0.05)


def test_an_event_never_seen_gets_a_bound():
    found = horn2bn.parse("a : 1e-12").query("a", method="sample", samples=1000)
    assert found["a"] == 0
    assert 1.96 * found.stderr["a"] == pytest.approx(3 / 1000, rel=0.05)


def test_parts_within_the_budget_stay_exact():
    found = horn2bn.parse(generate("tangle", 60) + "a : 0.25\nquery a").query(tolerance=0.02)
    assert (found.method, found["a"], found.stderr["a"]) == ("sample", 0.25, None)


def test_score_falls_back_to_sampling():
    model = horn2bn.parse(generate("tangle", 8))
    rows = {"on(v4_0)": [True, None, True], "on(v5_0)": [None, None, None]}
    exact = model.score(rows, "on(v2_1)")
    sampled = model.score(rows, "on(v2_1)", memory="1K", samples=20_000)
    assert (abs(sampled["on(v2_1)"] - exact["on(v2_1)"]) < 4 * sampled["stderr(on(v2_1))"]).all()
    assert sampled["log_evidence"] == pytest.approx(exact["log_evidence"], abs=0.05)


def test_worlds_are_drawn_where_only_particles_will_do():
    model, evidence = ill_ring()
    truth = model.query("ill(X)", evidence=evidence)
    table = model.sample(120, "ill(X)", evidence=evidence, method="sample")
    weights = table["weight"].to_numpy()
    errors = [np.average(table[atom].to_numpy(), weights=weights) - p for atom, p in truth.items()]
    assert np.abs(errors).max() < 2 * math.sqrt(weights @ weights) / weights.sum() < 0.3
    with pytest.raises(horn2bn.EstimateError, match="ask for fewer, or raise --time"):
        model.sample(10**9, "ill(X)", evidence=evidence, method="sample")


@pytest.mark.parametrize("method", ["auto", "sample"])
@limit_examples(40)
@given(program=generate_programs(cyclic=True))
def test_drawn_worlds_have_the_posterior_of_enumeration(method, program):
    model, count = horn2bn.parse(str(program)), 4000
    try:
        table = model.sample(count, method=method)
    except horn2bn.ImpossibleEvidenceError, horn2bn.EstimateError:
        assert not compute_joint(program, [])
        return
    atoms = [column for column in table.columns if column != "weight"]
    assert "weight" not in table.columns or method == "sample"
    weights = table["weight"].to_numpy() if "weight" in table.columns else np.ones(count)
    drawn = Counter()
    for row, weight in zip(table.select(atoms).iter_rows(), weights / weights.sum(), strict=False):
        drawn[tuple(map(str, row))] += weight
    expected, effective = compute_joint(program, atoms), weights.sum() ** 2 / (weights @ weights)
    assert {world for world, share in drawn.items() if share} <= set(expected)
    for world, weight in expected.items() if atoms else ():
        p = weight / sum(expected.values())
        assert abs(drawn[world] - p) < 5 * math.sqrt(p / effective) + 5 / effective


@pytest.mark.parametrize("seed", range(3))
def test_an_explanation_that_a_sharp_proposal_misses_is_found(shared, seed):
    path = shared / "corpus/formats/uai/Promedus_17.uai"
    model = horn2bn.load(path, f"{path}.evid")
    truth = model.query(["x276=0"])["x276=0"]
    found = model.query(method="sample", seed=seed, samples=300_000)
    assert truth > 0.03
    assert abs(found["x276=0"] - truth) < 4 * found.stderr["x276=0"]


@pytest.mark.parametrize("method", ["sample", "weighting"])
def test_error_bars_allow_for_a_rare_cause_that_no_sample_has_met(method):
    """Among so many choices, its floor is too low to draw it."""
    model = horn2bn.parse(
        "domain i = 1..2000\nx(I) <- i(I) : 0.5\nsign <- x(I) : 1e-9\n"
        "rare : 1e-4\nsign <- rare\nsign : 0.01\nevidence sign"
    )
    truth = model.query("rare")["rare"]
    for seed in range(5):
        found = model.query("rare", method=method, samples=3000, seed=seed)
        assert abs(found["rare"] - truth) < 3 * found.stderr["rare"]


def many_parts(count):
    model = horn2bn.parse(
        f"domain i = 1..{count}\na(I) <- i(I) : 0.3\ne(I) <- a(I) : 0.8\ne(I) <- i(I) : 0.1"
    )
    return model, [f"e({i})" for i in range(1, count + 1)]


def test_worlds_of_many_easy_parts_have_even_weights():
    model, evidence = many_parts(100)
    table = model.sample(2000, "a(I)", evidence=evidence, method="sample")
    assert table["weight"].to_numpy() == pytest.approx(1)
    assert table["a(7)"].mean() == pytest.approx(0.246 / 0.316, abs=0.04)


def test_parts_that_start_late_draw_few_samples():
    model, evidence = many_parts(3)
    assert (
        "12,288 samples"
        in model.query("a(I)", evidence=evidence, method="sample", time=1e-9).reason
    )


@pytest.mark.parametrize("seed", range(4))
def test_the_mean_weight_is_about_one(seed):
    model, evidence = many_parts(3)
    table = model.sample(20_000, "a(I)", evidence=evidence, method="weighting", seed=seed)
    assert table["weight"].mean() == pytest.approx(1, abs=0.08)
