"""The Python interface."""

import pickle
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from math import log

import pytest

import horn2bn

PROGRAM = """
domain person = {Ann, Bob}
relation flu(person)
relation fever(person) in {none, mild, high}
comb(fever): noisy-max
flu(P) : 0.1
fever(P) = {mild, high} <- flu(P) : 0.6, 0.2
fever(P) = mild <- person(P) : 0.1
cough(P) <- flu(P) : 0.8
cough(P) <- person(P) : 0.1
query flu(P)
"""
NETWORK = """
network tiny {}
variable Age { type discrete [2] {<5, 5-12}; }
variable Test { type discrete [2] {LOW, HIGH}; }
probability (Age) { table 0.25, 0.75; }
probability (Test | Age) { (5-12) 0.9, 0.1; (<5) 0.4, 0.6; }
"""


@pytest.fixture(scope="module")
def model():
    return horn2bn.parse(PROGRAM)


@pytest.fixture(scope="module")
def compiled(model):
    return model.compile(query=["flu(P)"], observe=["cough(P)", "fever(P)"])


@pytest.fixture(params=["model", "compiled"])
def either(request):
    return request.getfixturevalue(request.param)


def test_answers(model, capsys):
    answers = model.query("fever(Ann)")
    assert isinstance(answers, Mapping)
    assert list(answers) == ["fever(Ann)=none", "fever(Ann)=mild", "fever(Ann)=high"]
    assert answers["fever('Ann') = high"] == pytest.approx(0.02)
    assert (answers.method, answers.log_evidence, answers.stderr) == ("exact", 0, None)
    assert answers.get("flu(Ann)") is None
    with pytest.raises(horn2bn.Error, match="not asked"):
        answers["flu(Ann)"]
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("evidence", "if_flu", "if_not"),
    [
        ({"cough(Ann)": True}, 0.82, 0.1),
        ({"cough( 'Ann' )": 1}, 0.82, 0.1),
        ({"cough(Ann)": "true"}, 0.82, 0.1),
        (["cough(Ann)"], 0.82, 0.1),
        ({"cough(Ann)": False}, 0.18, 0.9),
        (["not cough(Ann)"], 0.18, 0.9),
        ({"fever(Ann)": "mild"}, 0.62, 0.1),
        (["fever(Ann)=mild"], 0.62, 0.1),
        ({"fever(Ann)=mild": True}, 0.62, 0.1),
        (["fever(Ann) != none"], 0.82, 0.1),
        ({"fever(Ann)": ["mild", "high"]}, 0.82, 0.1),
        ({"cough(Ann)": {True: 3, False: 1}}, 2.64, 1.2),
    ],
    ids=str,
)
def test_evidence_spellings(either, evidence, if_flu, if_not):
    answers, total = either.query(evidence=evidence), 0.1 * if_flu + 0.9 * if_not
    assert dict(answers) == pytest.approx({"flu(Ann)": 0.1 * if_flu / total, "flu(Bob)": 0.1})
    assert answers.log_evidence == pytest.approx(log(total))


@pytest.mark.parametrize(
    ("evidence", "message"),
    [
        ({"couhg(Ann)": True}, "cough"),
        ({"cough(Anne)": True}, "Ann"),
        ({"cough(Ann)": "perhaps"}, "true or false"),
        ({"fever(Ann)": "hihg"}, "Did you mean high"),
    ],
    ids=str,
)
def test_bad_evidence(either, evidence, message):
    with pytest.raises(horn2bn.InputError, match=message):
        either.query(evidence=evidence)


def test_evidence_outside_observe(compiled):
    with pytest.raises(horn2bn.InputError, match="observe"):
        compiled.query({"flu(Ann)": True})


@pytest.mark.parametrize("option", [{"method": "x"}, {"memory": "x"}, {"time": 0}, {"sed": 1}])
def test_bad_options(model, option):
    with pytest.raises(horn2bn.InputError, match=next(iter(option))):
        model.query(**option)


def test_compiling_over_budget(model):
    with pytest.raises(horn2bn.BudgetError, match="products"):
        model.compile(observe="cough(P)", memory=1)


def test_evidence_adds_to_the_programs_own(model):
    own = horn2bn.parse(PROGRAM + "evidence cough(Ann)")
    both = dict(model.query(evidence=["cough(Ann)", "cough(Bob)"]))
    assert dict(own.query(evidence=["cough(Bob)"])) == pytest.approx(both)
    assert dict(own.compile(observe="cough(Bob)").query(["cough(Bob)"])) == pytest.approx(both)


def test_a_network_keeps_its_names(tmp_path):
    (tmp_path / "tiny.bif").write_text(NETWORK)
    network, expected = horn2bn.load(tmp_path / "tiny.bif"), {"Age=<5": 2 / 3, "Age=5-12": 1 / 3}
    assert dict(network.query("Age", evidence={"Test": "HIGH"})) == pytest.approx(expected)
    reusable = network.compile(query=["Age"], observe=["Test"])
    assert dict(reusable.query({"Test": "HIGH"})) == pytest.approx(expected)


def test_pickling(either):
    answers = pickle.loads(pickle.dumps(either)).query(evidence=["cough(Bob)"])
    assert pickle.loads(pickle.dumps(answers)) == either.query(evidence=["cough(Bob)"])


def test_threads(either):
    cases = [
        {"cough(Ann)": cough, "fever(Bob)": fever}
        for cough, fever in product([False, True], ["none", "mild", "high"])
    ] * 20

    def ask(evidence):
        return dict(either.query(evidence=evidence))

    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(ask, cases))
    assert found == [pytest.approx(ask(case), rel=1e-12) for case in cases]


def test_sampling_is_seeded(model):
    def sample(**options):
        return model.query(method="sample", samples=2000, evidence=["cough(Ann)"], **options)

    first = sample(seed=1, threads=1)
    assert first.method == "sample"
    assert first == sample(seed=1, threads=2) != sample(seed=2)
    assert first["flu(Ann)"] == pytest.approx(0.082 / 0.172, abs=5 * first.stderr["flu(Ann)"])


@pytest.mark.parametrize("reusable", [False, True])
def test_impossible_evidence_names_a_smallest_clash(reusable):
    model = horn2bn.parse("c(N) <- between(1, 9, N) : 0.5\nboth <- c(3), c(7)\nquery c(1)")
    subject = model.compile(observe=["c(N)", "both"]) if reusable else model
    with pytest.raises(horn2bn.ImpossibleEvidenceError) as raised:
        subject.query(evidence=[*(f"c({n})" for n in range(1, 10)), "not both"])
    assert set(str(raised.value).rpartition(": ")[2].split(", ")) == {"c(3)", "c(7)", "not both"}


def test_a_model_with_a_long_list_can_be_pickled():
    items = ", ".join(map(str, range(5000)))
    model = horn2bn.parse(f"l([{items}]) : 0.5\nm([{items}])\na <- l([0 | _]), m(_)\nquery a")
    assert dict(pickle.loads(pickle.dumps(model)).query()) == {"a": 0.5}
