"""Plain lines, which are read in bulk, mean what the grammar says they mean."""

import random
import re
import runpy

import pytest

from horn2bn.formats.facts import FactTables
from horn2bn.language import scanning
from horn2bn.language.loading import load_program
from horn2bn.runtime.errors import InputError, Source
from tests.support.paths import SHARED

GENERATOR = SHARED / "workloads" / "generate.py"
ARGUMENTS = [
    *("a", " b ", "Ann", "X", "_", "é", "e\u0301", "not", "007", "-007", "-3", "- 3", "1.0", "5%"),
    *("-0.0", "1e3", "'a,b'", "'Bo'", '"c d"', "'a\\'b'", "'#'", "[a]", "f(a)", "1e-999"),
]
ENDINGS = ["", "", "", ".", " # c", ". % c", "\n", "\n  # c", "\n  : 0.5", " <-\nr", ",", ". r"]


def capture_outcome(text):
    try:
        program = load_program([Source("t.phc", text)], FactTables({}, read_files=False))
    except InputError:
        return "refused"
    return repr(program._replace(names=(), relations=sorted(program.relations.items())))


def assert_same_without_bulk(text, monkeypatch):
    in_bulk = capture_outcome(text)
    with monkeypatch.context() as patch:
        patch.setattr(scanning, "_LINE", re.compile("^()()()()().*", re.MULTILINE))
        assert in_bulk == capture_outcome(text), text
    return in_bulk


def generate_line(rng):
    atom = rng.choice(["r", f"p({rng.choice(ARGUMENTS)})", f"q(a,{rng.choice(ARGUMENTS)})"])
    goal = rng.choice(["query ", "evidence ", "evidence  not "]) + rng.choice([atom, "s = Hi"])
    fact = atom + rng.choice(["", "", " : 0.5", ":1", ": 1.0", ": 0", " : 5%", ": 2"])
    return rng.choice(["", "", "", "", " ", "\t"]) + rng.choice([goal, fact]) + rng.choice(ENDINGS)


def test_random_lines(monkeypatch):
    rng = random.Random(0)
    declarations = "\ndomain d = {Ann}\nrelation s in {lo, Hi}\nr\np(z)\nq(z,z)"
    texts = ["\n".join(generate_line(rng) for _ in range(2)) + declarations for _ in range(1000)]
    outcomes = [assert_same_without_bulk(text, monkeypatch) for text in texts]
    assert 100 < outcomes.count("refused") < 900


@pytest.mark.skipif(not GENERATOR.exists(), reason="needs the shared workloads")
@pytest.mark.parametrize("family", ["alarm", "chain", "pedigree", "robot", "supply", "tangle"])
def test_workloads(family, monkeypatch):
    text = runpy.run_path(str(GENERATOR))["generate"](family, 6)
    assert assert_same_without_bulk(text, monkeypatch) != "refused"
