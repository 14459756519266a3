"""Each proposal gives right weights, and those that are too sure never answer alone."""

import math
from random import Random

import numpy as np
import pytest

import horn2bn
from benchmarks.workloads import generate
from horn2bn.sampling import choice, trials
from horn2bn.sampling.bounding import bounding_proposal
from horn2bn.sampling.buckets import elimination_order, lay_out
from horn2bn.sampling.goal import Goal
from horn2bn.sampling.guide import CAUTIOUS, SHARP, make_guide, plain_proposal
from horn2bn.sampling.potentials import potentials_of
from horn2bn.sampling.samplers import Defended, Guided

FOREVER = Goal(None, 0.0, math.inf)
NOTHING = np.arange(0)

# Beliefs about these cycles rule out worlds that hold 4% and 50% of the posterior.
TANGLED_CYCLES = [
    """
    domain thing = {a, b, c}
    f(a) : 0.1
    f(b) : 0.5
    f(c) : 0.1
    r(X) <- s(Z), thing(X) : 0.1
    s(X) <- r(Z), thing(X), f(Z) : 0.5
    s(X) <- X != a, not f(a), thing(X) : 0.1
    s(X) <- thing(X), not f(X), r(Y) : 0.6
    r(X) <- not f(a), thing(X) : 0.6
    r(X) <- r(Z), (not f(a) ; f(E)), thing(X) : 6/7
    evidence not r(a)
    """,
    """
    domain thing = {a, b, c}
    f(a) : 0.775
    f(b)
    f(c) : 0.75
    r(X) <- f(Z), thing(X) : 0.8
    r(X) ; s(Z) <- r(Z), thing(X) : 0.2, 0.8
    r(X) <- r(Y), thing(X) : 0.8
    s(X) ; s(Z) <- r(Z), thing(X), f(X) : 3/8, 3/8
    s(X) <- thing(X), r(Z) : 1/3
    evidence not s(b)
    """,
]


def tables_of(model, monkeypatch):
    """Of the largest part."""
    nets = []
    monkeypatch.setattr(choice, "make_guide", lambda net, x: nets.append(net) or make_guide(net, x))
    model.query(method="importance", samples=50_000)
    return max(nets, key=lambda net: len(net.tables))


def buckets_of(net, cells):
    potentials = potentials_of(net, make_guide(net, SHARP).support)
    layout = lay_out(potentials, elimination_order(potentials, 0, FOREVER), cells, math.inf)
    return bounding_proposal(potentials, layout, FOREVER), layout.splits


def unfloored(proposal):
    sampler = Guided(proposal, NOTHING)
    sampler.floor = 0.0
    return sampler


@pytest.fixture
def tangle(monkeypatch):
    model = horn2bn.parse(generate("tangle", 10))
    return tables_of(model, monkeypatch), model.query().log_evidence


@pytest.fixture
def too_wide(monkeypatch):
    """As if the part were too wide for mini-buckets to be of any use."""
    monkeypatch.setattr(trials, "lay_out", lambda *_: None)


def assert_estimates_within_error_bars(model, atoms, seeds, **options):
    """Returns how many seeds gave an estimate."""
    truth, estimates = model.query(atoms), 0
    for seed in range(seeds):
        try:
            found = model.query(atoms, seed=seed, **options)
        except horn2bn.EstimateError:
            continue
        estimates += 1
        assert all(abs(found[atom] - p) < 4.5 * found.stderr[atom] for atom, p in truth.items())
    return estimates


def test_buckets_that_are_not_split_give_every_world_the_same_weight(tangle):
    net, log_evidence = tangle
    proposal, splits = buckets_of(net, 2**22)
    assert splits == 0
    assert unfloored(proposal).draw(1, 500).log_weights == pytest.approx(log_evidence, abs=1e-9)


def test_split_buckets_bound_the_weights(tangle):
    net, log_evidence = tangle
    proposal, splits = buckets_of(net, 2**12)
    log_weights = unfloored(proposal).draw(1, 50_000).log_weights
    assert splits > 10
    assert log_weights.max() <= proposal.log_first < log_evidence + 10
    assert math.log(np.exp(log_weights).mean()) == pytest.approx(log_evidence, abs=0.1)


def test_any_two_proposals_mix_to_the_right_evidence(tangle):
    net, log_evidence = tangle
    guide = make_guide(net, CAUTIOUS)
    proposals = guide.proposal, plain_proposal(net, guide), buckets_of(net, 2**12)[0]
    samplers = [Guided(proposal, NOTHING) for proposal in proposals]
    for main, defence in zip(samplers, samplers[1:] + samplers[:1], strict=True):
        worlds = main.draw(1, 100)
        assert main.replay(worlds.values, 1) == pytest.approx(worlds.log_weights)
        tally = Defended(main, defence, 1.0).tally((1, 30_000))
        assert tally.log_evidence == pytest.approx(log_evidence, abs=0.05)


@pytest.mark.parametrize("method", ["sample", "importance", "particles"])
@pytest.mark.parametrize("program", TANGLED_CYCLES, ids=["4%", "50%"])
def test_beliefs_about_a_cycle_are_not_trusted_alone(too_wide, program, method):
    model = horn2bn.parse(program)
    estimates = assert_estimates_within_error_bars(
        model, ["r(X)", "s(X)"], 4, method=method, samples=2000
    )
    assert estimates == 4 or model.query("r(a)").log_evidence < -5


def test_buckets_answer_where_beliefs_about_a_cycle_may_not():
    model = horn2bn.parse(TANGLED_CYCLES[-1])
    assert (
        assert_estimates_within_error_bars(model, "r(X)", 1, method="sample", tolerance=0.01) == 1
    )


@pytest.mark.parametrize("method", ["sample", "importance"])
def test_a_tilt_beside_a_large_cycle_is_defended(monkeypatch, method):
    monkeypatch.setattr("horn2bn.tasks.sampled.SampledParts._unfolded", lambda *_: None)
    model = horn2bn.parse(
        """
        domain thing = {a, b, c}
        r(X) <- thing(X) : 0.3
        r(X) <- thing(X), r(Y), r(Z)
        usual : 0.8
        other : 0.3
        sign <- usual : 0.5
        sign <- not r(_), other
        evidence sign
        """
    )
    assert assert_estimates_within_error_bars(model, "usual", 4, method=method, samples=4000) == 4


def test_small_islands_with_moves_are_not_biased(monkeypatch):
    """Islands that move only once their weights are uneven move mostly when they hold `not f`."""
    monkeypatch.setattr("horn2bn.tasks.sampled.SampledParts._unfolded", lambda *_: None)
    model = horn2bn.parse("f : 0.97\nsign <- f : 0.875\nevidence not sign")
    found = [model.query("f", method="particles", samples=2000, seed=seed) for seed in range(30)]
    assert "with moves" in found[0].reason
    assert np.mean([each["f"] for each in found]) == pytest.approx(model.query("f")["f"], abs=0.015)


def flock(size):
    """Birds that all but surely agree, and the chance that they agree on `up`."""
    random = Random(size)
    leanings = [0.5 + random.uniform(-0.02, 0.02) for _ in range(size)]
    pairs = {(i, j) for i in range(size) for j in random.sample(range(size), 4) if i != j}
    lines = [f"up({i}) : {p}" for i, p in enumerate(leanings)]
    lines += [f"near({i},{j})\nevidence calm({i},{j})" for i, j in sorted(pairs)]
    lines += [
        "calm(I,J) <- near(I,J) : 0.02",
        "calm(I,J) <- near(I,J), (up(I), up(J) ; not up(I), not up(J))",
    ]
    return horn2bn.parse("\n".join(lines)), 1 / (1 + math.prod(1 / p - 1 for p in leanings))


def test_both_of_two_far_apart_explanations_are_found():
    model, truth = flock(300)
    found = model.query("up(0)", method="sample", samples=20_000)
    assert abs(found["up(0)"] - truth) < 4 * found.stderr["up(0)"] < 0.03


@pytest.mark.parametrize("method", ["sample", "importance", "particles"])
def test_or_else_there_is_no_estimate(too_wide, method):
    with pytest.raises(horn2bn.EstimateError, match=r"rival explanations|worth only"):
        flock(300)[0].query("up(0)", method=method, samples=20_000)


@pytest.mark.parametrize("method", ["importance", "particles"])
@pytest.mark.parametrize(("family", "size"), [("diagnosis", 6), ("chain", 100), ("tangle", 10)])
def test_intervals_cover_the_truth_without_buckets(too_wide, family, size, method):
    model = horn2bn.parse(generate(family, size))
    truth, covered = model.query(), []
    for seed in range(20 if len(truth) < 20 else 4):
        found = model.query(method=method, samples=20_000, seed=seed)
        covered += [abs(found[a] - p) <= 1.96 * found.stderr[a] for a, p in truth.items()]
    assert np.mean(covered) >= 0.9


COINCIDENCE = "r1 : 0.01\nr2 : 0.01\nr3 : 0.01\nr <- r1, r2, r3\nevidence e\n"
EFFECTS = "a <- r : 0.9\nb <- r : 0.9\nc <- r : 0.9\ne <- a, b, c\n"
RING = "".join(f"up({n}) <- up({(n + step) % 30}) : 0.01\n" for n in range(30) for step in (1, -1))
# Each puts `e` down to a leak in all plain samples and in the beliefs, but `r` is over 0.3.
HIDDEN_EXPLANATIONS = {
    "effects of one cause": COINCIDENCE + EFFECTS + "e : 1e-6",
    "a leak that is an atom": COINCIDENCE + EFFECTS + "leak : 1e-6\ne <- leak",
    "opposites": COINCIDENCE + "a : 0.5\nx <- a\ny <- not a\ny <- r\ne <- x, y\ne : 1e-6",
    "a large cycle": RING + "up(0) : 0.01\nup(3) <- up(2) : 0.9\nup(4) <- up(3) : 0.9\n"
    "r <- up(2), up(3), up(4)\ne <- r\ne : 1e-6\nevidence e",
}


@pytest.mark.parametrize("name", list(HIDDEN_EXPLANATIONS)[:3])
def test_buckets_find_an_explanation_that_even_weights_hide(name):
    model = horn2bn.parse(HIDDEN_EXPLANATIONS[name])
    truth = model.query("r")["r"]
    assert truth > 0.3
    assert model.query("r", method="sample")["r"] == pytest.approx(truth, abs=0.01)
    table = model.sample(4000, "r", method="sample")
    assert np.average(table["r"], weights=table["weight"]) == pytest.approx(truth, abs=0.04)


@pytest.mark.parametrize("method", ["sample", "weighting", "importance", "particles"])
@pytest.mark.parametrize("name", HIDDEN_EXPLANATIONS)
def test_without_them_it_is_found_or_owned_up_to(too_wide, name, method):
    model = horn2bn.parse(HIDDEN_EXPLANATIONS[name])
    assert_estimates_within_error_bars(model, "r", 2, method=method, samples=20_000)


@pytest.mark.parametrize("method", ["weighting", "importance"])
@pytest.mark.parametrize("name", HIDDEN_EXPLANATIONS)
def test_nor_are_worlds_drawn_without_it(too_wide, name, method):
    with pytest.raises(horn2bn.EstimateError):
        horn2bn.parse(HIDDEN_EXPLANATIONS[name]).sample(100, "r", method=method)


@pytest.mark.parametrize("method", ["weighting", "particles"])
def test_one_cause_may_be_behind_two_findings(too_wide, method):
    model = horn2bn.parse(COINCIDENCE + EFFECTS + "e : 1e-3\nf : 1e-3\nf <- a, b, c\nevidence f")
    assert_estimates_within_error_bars(model, "r", 2, method=method, samples=20_000)


def test_a_finding_that_beliefs_overstate_and_no_pilot_meets(too_wide):
    causes = "".join(f"r{n} : 0.01\n" for n in range(5))
    model = horn2bn.parse(
        causes + "r <- r0, r1, r2, r3, r4\na : 0.5\nx <- a\ny <- not a\ny <- r\n"
        "e <- x, y\nleak : 1e-10\ne <- leak\nevidence e"
    )
    assert model.query("r")["r"] == pytest.approx(1 / 3)
    with pytest.raises(horn2bn.EstimateError, match="could all miss its explanation"):
        model.query("r", method="importance", samples=200_000)


def test_a_finding_in_a_cycle_is_as_unlikely_as_it_is_seldom_drawn():
    model = horn2bn.parse(
        "r : 1e-4\nx <- r : 0.4\nx <- e : 0.01\nr <- x : 0.1\ne : 0.01\ne <- x : 0.001\n"
        "f : 0.001\nf <- x, r : 0.1\nevidence e\nevidence f"
    )
    assert_estimates_within_error_bars(model, "x", 20, method="weighting", samples=10_000)


@pytest.mark.parametrize("method", ["sample", "weighting"])
def test_a_finding_that_nothing_could_make_likely_hides_nothing(too_wide, method):
    model = horn2bn.parse("r : 0.3\ne <- r : 1e-9\ne : 1e-10\nevidence e")
    found = model.query("r", method=method, samples=20_000)
    assert abs(found["r"] - 0.825) < 4 * found.stderr["r"] < 0.02
