"""Conjunctions, richer evidence, interventions and counterfactuals, against enumeration."""

import itertools
import math
import random

import pytest

import horn2bn

ATOMS = "abcdef"
LAYERS = ["ab", "cde", "f"]  # Negation looks only at earlier layers; the rest may form cycles.


class Causal:
    """A random ground program, with every joint draw of its causes written out."""

    def __init__(self, seed):
        rng, self.causes = random.Random(seed), []
        for depth, layer in enumerate(LAYERS):
            earlier = "".join(LAYERS[:depth])
            for _ in range(rng.randint(2, 4)):
                heads = rng.sample(layer, min(len(layer), rng.choice([1, 1, 2])))
                chances = [rng.choice([0.3, 0.6, 1])] if len(heads) == 1 else [0.5, 0.2]
                body = {atom: rng.random() < 0.7 for atom in earlier if rng.random() < 0.4}
                body |= {atom: True for atom in layer if rng.random() < 0.25}
                self.causes.append((heads, chances, body))

    def __str__(self):
        lines = [f"relation {atom}" for atom in ATOMS]
        for heads, chances, body in self.causes:
            arrow = f" <- {', '.join(map(format_literal, body.items()))}" if body else ""
            lines.append(f"{' ; '.join(heads)}{arrow} : {', '.join(map(str, chances))}")
        return "\n".join(lines)

    def draws(self):
        options = [[*zip(h, c, strict=True), (None, 1 - sum(c))] for h, c, _ in self.causes]
        for draw in itertools.product(*options):
            if chance := math.prod(chance for _, chance in draw):
                yield [head for head, _ in draw], chance

    def world(self, fired, forced):
        world = dict.fromkeys(ATOMS, False) | forced
        for layer in LAYERS:
            for _ in layer:
                for head, (_, _, body) in zip(fired, self.causes, strict=True):
                    if head and head in layer and head not in forced and is_satisfied(body, world):
                        world[head] = True
        return world

    def probability(self, event, weigh, do, had):
        """None if the evidence, which `weigh` gives as a likelihood, is impossible."""
        total = part = 0
        for fired, chance in self.draws():
            weight = chance * weigh(self.world(fired, do))
            total += weight
            part += weight * is_satisfied(event, self.world(fired, do | had))
        return part / total if total else None


def is_satisfied(literals, world):
    return all(world[atom] == value for atom, value in literals.items())


def format_literal(item):
    return item[0] if item[1] else f"not {item[0]}"


@pytest.mark.parametrize("seed", range(150))
def test_against_enumeration(seed):
    program, rng = Causal(seed), random.Random(-seed)

    def some(atoms, *counts):
        return {atom: rng.random() < 0.5 for atom in rng.sample(atoms, rng.choice(counts))}

    evidence, do, had = some(ATOMS, 0, 1, 2), some("abcde", 0, 0, 1), some("abcde", 0, 1, 1, 2)
    soft = rng.choice([atom for atom in ATOMS if atom not in evidence])
    conjunction = some(ATOMS, 2, 3)
    events = {atom: {atom: True} for atom in ATOMS}
    events[", ".join(map(format_literal, conjunction.items()))] = conjunction

    def weigh(world):
        return is_satisfied(evidence, world) * (3 if world[soft] else 0.5)

    expected = {key: program.probability(event, weigh, do, had) for key, event in events.items()}
    situation = {"evidence": evidence | {soft: {True: 3, False: 0.5}}, "do": do, "had": had}
    model = horn2bn.parse(str(program))
    if expected["a"] is None:
        with pytest.raises(horn2bn.ImpossibleEvidenceError):
            model.query(*events, **situation)
        return
    assert dict(model.query(*events, **situation)) == pytest.approx(expected, abs=1e-12)
    if seed % 5 == 0:
        sampled = model.query(*events, **situation, method="sample", samples=5000)
        assert dict(sampled) == pytest.approx(expected, abs=0.06)


@pytest.mark.parametrize("seed", range(60))
def test_what_is_called_independent_is(seed):
    program, rng = Causal(seed), random.Random(seed)
    model = horn2bn.parse(str(program))
    worlds = [(program.world(fired, {}), chance) for fired, chance in program.draws()]

    def chance(literals):
        return sum(weight for world, weight in worlds if is_satisfied(literals, world))

    x, y, *given = rng.sample(ATOMS, rng.randint(2, 4))
    blanket = model.markov_blanket(x)
    claims = [(other, blanket) for other in ATOMS if other != x and other not in blanket]
    found = model.independent(x, y, given)
    if found:
        claims.append((y, given))
    else:
        assert (found.path[0], found.path[-1]) == (x, y)
    for other, known in claims:
        for values in itertools.product([False, True], repeat=len(known)):
            z = dict(zip(known, values, strict=True))
            both = chance(z | {x: True, other: True}) * chance(z)
            assert both == pytest.approx(
                chance(z | {x: True}) * chance(z | {other: True}), abs=1e-12
            )


def test_separation_in_the_three_textbook_shapes():
    model = horn2bn.parse("a : 0.5\nb : 0.5\nc <- a, b : 0.9\nd <- c : 0.9\ne <- c : 0.9")
    assert model.independent("a", "b")
    assert str(model.independent("a", "b", given="d")) == "not independent given d: a -> c <- b"
    assert model.independent("a", "d").path == ("a", "c", "d")
    assert model.independent("a", "d", given="c")
    assert not model.independent("d", "e")
    assert model.independent("d", "e", evidence={"c": True})
    assert not model.independent("d", "e", evidence={"c": {True: 0.9, False: 0.1}})
    assert sorted(model.markov_blanket("a")) == ["b", "c"]


FEVER = """
relation fever in {none, mild, high}
comb(fever): noisy-max
flu : 0.2
fever = {mild, high} <- flu : 0.6, 0.2
fever = mild : 0.1
"""


def test_sets_and_likelihoods_of_values():
    model = horn2bn.parse(FEVER)
    sick = 0.2 * 0.82 / (0.2 * 0.82 + 0.8 * 0.1)
    for evidence in ({"fever": {"mild", "high"}}, ["fever={mild,high}"], ["fever != none"]):
        assert model.query("flu", evidence=evidence)["flu"] == pytest.approx(sick)
    soft = model.query("flu", evidence=["fever={none:0, mild:2, high:2}"])
    assert (soft["flu"], soft.log_evidence) == pytest.approx((sick, math.log(2 * 0.244)))
    assert model.query("flu, fever != high")["flu,fever={none,mild}"] == pytest.approx(0.16)


def test_a_many_valued_counterfactual_shares_its_draws():
    """The fever was mild; without flu it stays so only if the other cause fired."""
    answers = horn2bn.parse(FEVER).query("fever", evidence=["flu", "fever=mild"], had=["not flu"])
    assert answers["fever=mild"] == pytest.approx(0.1 * 0.8 / 0.62)


def test_do_on_facts_and_on_what_nothing_derives():
    text = "road(a,b)\nroad(b,c)\nat(a)\nat(Y) <- at(X), road(X,Y) : 0.5\nquery at(c)\n"
    assert horn2bn.parse(text).query(do=["not road(a,b)"])["at(c)"] == 0
    assert horn2bn.parse(text).query(do={"road(a,c)": True})["at(c)"] == pytest.approx(0.625)
    assert horn2bn.parse(text + "do at(b)").query()["at(c)"] == pytest.approx(0.5)
    with pytest.raises(horn2bn.InputError, match="exactly one value"):
        horn2bn.parse(text + "do at(b)").query(do=["not at(b)"])


@pytest.mark.parametrize(
    ("rule", "text"),
    [
        ("max", "comb(b): max\nb <- a : 0.9\nb : 0.2"),
        ("mean", "comb(b): mean\nb <- a : 0.9\nb : 0.2"),
        ("table", "relation b in {x, y}\nb = {x, y} <- a : 0.9, 0.1\nb = y <- not a"),
    ],
)
def test_what_determines_no_counterfactual_is_refused(rule, text):
    model = horn2bn.parse(f"a : 0.5\n{text}")
    with pytest.raises(horn2bn.InputError, match=f"b is a `{rule}` node downstream"):
        model.query("b", had=["a"])
    assert max(model.query("b", do=["a"]).values()) == pytest.approx(
        0.55 if rule == "mean" else 0.9
    )


def test_problog_programs_under_intervention():
    negated = horn2bn.parse("0.3::a. 0.5::b. c :- a. query(\\+c).", syntax="problog")
    assert dict(negated.query(had="a")) == {"\\+c": 0}
    assert list(negated.query("\\+a, b").values()) == pytest.approx([0.35])
    counting = horn2bn.parse(
        "f(1). f(2). n(N) :- findall(X,f(X),L), length(L,N).", syntax="problog"
    )
    with pytest.raises(horn2bn.InputError, match="collects the solutions of f"):
        counting.query("n(N)", do="not f(1)")


@pytest.mark.parametrize("option", ["do", "had"])
@pytest.mark.parametrize(
    ("syntax", "text"),
    [
        ("phc", "stuck(v1) : 0.1\nleak <- stuck(V)"),
        ("problog", "0.1::stuck(v1). leak :- stuck(V)."),
    ],
)
def test_intervention_on_unknown_constant_is_refused(option, syntax, text):
    with pytest.raises(horn2bn.InputError, match=r"no constant v01\. Did you mean v1"):
        horn2bn.parse(text, syntax=syntax).query("leak", **{option: ["not stuck(v01)"]})


def test_intervention_may_name_a_constant_of_the_query():
    model = horn2bn.parse("stuck(V) : 0.1\nleak(V) <- stuck(V) : 0.5")
    assert model.query("leak(v9)", do=["stuck(v9)"])["leak(v9)"] == pytest.approx(0.5)


def test_intervention_on_unknown_number_is_refused():
    model = horn2bn.parse("level(N) <- between(1, 5, N) : 0.1\nhigh <- level(N), N > 2")
    assert model.query("high", do=["level(3)"])["high"] == 1
    with pytest.raises(horn2bn.InputError, match="no constant 7"):
        model.query("high", do=["level(7)"])
