"""Every example runs, and gives values that are worked out here without the product."""

import csv
import itertools
import math
import runpy
from itertools import product
from math import prod

import pytest

import horn2bn
from tests.support.paths import EXAMPLES


def chance(probability, happens):
    return probability if happens else 1 - probability


def rows(name):
    return list(csv.reader((EXAMPLES / "diagnosis" / name).read_text().splitlines()))[1:]


def test_alarm():
    answers = horn2bn.load(EXAMPLES / "alarm.phc", EXAMPLES / "holmes.phc").query()
    quake_rings, prank = 0.02 * 0.9 * 0.8, 0.3 * 0.1
    alarm = 1 - (1 - 0.01 * 0.95) * (1 - quake_rings)
    alarm_if_burgled = 1 - 0.05 * (1 - quake_rings)

    def watson_calls(alarm):
        return 1 - (1 - 0.7 * alarm) * (1 - prank)

    assert dict(answers) == pytest.approx(
        {
            "burglary(Holmes)": 0.01 * watson_calls(alarm_if_burgled) / watson_calls(alarm),
            "call(Holmes,Gibbon)": 0.7 * alarm * watson_calls(1) / watson_calls(alarm),
        },
        rel=1e-12,
    )


def test_diagnosis():
    priors = {disease: float(p) for disease, p in rows("diseases.csv")}
    links = {(disease, symptom): float(p) for disease, symptom, p in rows("symptoms.csv")}
    findings = {
        "ann": {"fever": True, "cough": True, "sneezing": False},
        "bob": {"sneezing": True, "fever": False},
    }
    expected = {}
    for patient, seen in findings.items():
        weights = {}
        for flags in product([False, True], repeat=len(priors)):
            present = tuple(disease for disease, flag in zip(priors, flags, strict=True) if flag)
            weights[present] = prod(map(chance, priors.values(), flags, strict=False))
            for symptom, shown in seen.items():
                absent = 0.99 * prod(1 - links.get((disease, symptom), 0) for disease in present)
                weights[present] *= chance(absent, not shown)
        for disease in priors:
            joint = sum(weight for present, weight in weights.items() if disease in present)
            expected[f"has({patient},{disease})"] = joint / sum(weights.values())
    answers = horn2bn.load(EXAMPLES / "diagnosis" / "diagnosis.phc").query()
    assert dict(answers) == pytest.approx(expected, rel=1e-12)


def test_blood_groups():
    # A child of group O shows that the parents' genes are a, o and b, o.
    answers = horn2bn.load(EXAMPLES / "blood.phc").query()
    expected = {f"group(dora)={group}": 0.25 for group in ("A", "B", "AB", "O")}
    assert dict(answers) == pytest.approx(expected, rel=1e-12)


def test_embedding(capsys):
    def database_down(*alerts):
        """The alerts are those of web, api and database, as far as they are known."""
        joint = {False: 0, True: 0}
        for web, api, database in product([False, True], repeat=3):
            weight = chance(0.01, database)
            for down, needed in ((api, database), (web, api)):
                weight *= chance(1 - 0.99 * (1 - 0.9 * needed), down)
            for alert, down in zip(alerts, (web, api, database), strict=False):
                weight *= chance(1 - 0.98 * (1 - 0.95 * down), alert)
            joint[database] += weight
        return joint[True] / sum(joint.values())

    runpy.run_path(str(EXAMPLES / "embed.py"))
    printed = [float(line.split()[-1]) for line in capsys.readouterr().out.splitlines()]
    expected = [database_down(True), database_down(True, True), database_down(True, True, False)]
    assert printed == pytest.approx(expected, abs=1e-6)


def test_reliability_of_a_bridge():
    p = 0.9
    answers = horn2bn.load(EXAMPLES / "reliability.phc").query()
    assert answers["reached(centre)"] == pytest.approx(2 * p**2 + 2 * p**3 - 5 * p**4 + 2 * p**5)


def test_contagion():
    """Each person is infected if a chain of transmissions leads to them from outside."""
    met = [(0, 1), (1, 2), (2, 0), (2, 3)]
    causes = [(None, n) for n in range(4)] + met + [pair[::-1] for pair in met]
    total = ann = 0
    for fired in itertools.product([False, True], repeat=len(causes)):
        chances = [0.05] * 4 + [0.3] * 8
        weight = math.prod(p if up else 1 - p for p, up in zip(chances, fired, strict=True))
        infected = {None}
        for _ in range(4):
            infected |= {
                to for source, to in itertools.compress(causes, fired) if source in infected
            }
        weight *= ({1, 3} <= infected) * (0.1 if 0 in infected else 1)
        total, ann = total + weight, ann + weight * (0 in infected)
    answers = horn2bn.load(EXAMPLES / "contagion.phc").query()
    assert answers["infected(ann)"] == pytest.approx(ann / total)


def test_necessity_and_sufficiency():
    model = horn2bn.load(EXAMPLES / "blame.phc")
    only_by_drug = 0.1 * 0.8 * 0.9 * 0.98
    without, with_it = 1 - 0.98 * 0.99, 1 - 0.98 * (0.9 + 0.1 * 0.2 * 0.9)
    necessity = model.query("not rash", evidence=["drug", "rash"], had="not drug")
    sufficiency = model.query("rash", evidence=["not drug", "not rash"], had="drug")
    assert necessity["not rash"] == pytest.approx(only_by_drug / with_it)
    assert sufficiency["rash"] == pytest.approx(only_by_drug / (1 - without))


def test_scipy_drives_the_gradient(capsys):
    runpy.run_path(EXAMPLES / "gradient.py")
    fitted = [float(line.split()[1]) for line in capsys.readouterr().out.splitlines()]
    assert fitted == pytest.approx([0.3, 0.8, 0.1], abs=0.02)
