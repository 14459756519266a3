"""Real networks and generated workloads, against answers from other solvers."""

import json

import pytest

import horn2bn
from benchmarks.workloads import generate

NETWORKS = [
    *("alarm", "andes", "asia", "barley", "child", "diabetes", "hepar2", "insurance"),
    *("link", "munin", "munin1", "munin2", "munin4", "pathfinder", "water", "win95pts"),
]
WORKLOADS = {
    "alarm": 100,
    "cities": 1000,
    "diagnosis": 12,
    "chain": 300,
    "pedigree": 3,
    "grid": 12,
    "supply": 1000,
    "tangle": 4,
}


def assert_matches(answers, probabilities, log_evidence):
    assert answers.method == "exact"
    found = {atom: answers[atom] for atom in probabilities}
    assert found == pytest.approx(probabilities, rel=1e-9, abs=0)
    assert answers.log_evidence == pytest.approx(log_evidence, rel=0, abs=1e-9)


@pytest.mark.parametrize("name", NETWORKS)
def test_network(shared, name):
    folder = shared / "corpus" / "networks"
    expected = json.loads((folder / "expected.json").read_text())[name]
    answers = horn2bn.load(folder / f"{name}.bif.gz").query(evidence=expected["evidence"])
    marginals = {
        f"{variable}={state}": probability
        for variable, states in expected["marginals"].items()
        for state, probability in states.items()
    }
    assert_matches(answers, marginals, expected["log_evidence"])


@pytest.mark.parametrize(("family", "size"), WORKLOADS.items())
def test_workload(shared, family, size):
    expected = json.loads((shared / "workloads/expected.json").read_text())[f"{family}:{size}:0"]
    answers = horn2bn.parse(generate(family, size)).query()
    assert len(answers) == expected["count"]
    assert_matches(answers, expected["answers"], expected["log_evidence"])
