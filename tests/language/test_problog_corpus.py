"""ProbLog's own test programs, and the cases written for this project."""

import json
import re

import pytest

import horn2bn


def test_corpus_is_answered_rightly_or_refused_with_a_line(shared):
    folder = shared / "corpus" / "problog"
    wrong = {}
    for name, entry in json.loads((folder / "expected.json").read_text()).items():
        try:
            answers = dict(horn2bn.load(folder / name).query())
        except horn2bn.Error as error:
            if "error" not in entry and (entry["required"] or not re.match(r".*:\d+:", str(error))):
                wrong[name] = str(error)
            continue
        expected = {atom.replace(" ", ""): p for atom, p in entry.get("answers", {}).items()}
        if "error" in entry or answers != pytest.approx(expected, rel=1e-7, abs=1e-14):
            wrong[name] = answers
    assert not wrong


def test_query_cases(shared):
    for name, entry in json.loads((shared / "cases" / "expected.json").read_text()).items():
        if entry["task"] in ("query", "export") and "error" not in entry["expected"]:
            answers = horn2bn.load(shared / "cases" / name).query()
            assert dict(answers) == pytest.approx(entry["expected"], rel=1e-9, abs=0), name
            assert bool(answers.warnings) == ("should_warn" in entry), name


def test_mistaken_cases(shared):
    def query(name):
        return horn2bn.load(shared / "cases" / name).query()

    with pytest.raises(horn2bn.Error) as caught:
        query("impossible_evidence.pl")
    assert "gauge_moves" in str(caught.value)
    assert "valve_open" in str(caught.value)
    assert "night" not in str(caught.value)
    with pytest.raises(horn2bn.Error, match=r"(?s):2: restock.*:4: surplus.*:3: delivery"):
        query("negative_cycle.pl")
    (warning,) = query("typo_evidence.pl").warnings
    assert "spots(fren)" in warning
    assert "fern" in warning
