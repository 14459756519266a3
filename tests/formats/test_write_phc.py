"""The corners of writing ground programs. Random programs cover the rest."""

import math

import pytest

import horn2bn
from horn2bn.formats.bif import read_bif
from horn2bn.formats.writing.phc import write_phc
from horn2bn.network.builder import NetworkBuilder
from horn2bn.network.network import EvidenceFactor, Problem
from horn2bn.runtime.errors import Source


@pytest.mark.parametrize(
    ("row", "clause"),
    [
        ((0.05, 0.95), "x : 0.95"),
        ((1 - 0.95, 0.95), "x : 0.95"),
        ((0.0, 1.0), "x"),
        ((1.0, 0.0), "x : 0"),
        ((1.0, 1e-300), "x : 1e-300"),
        ((1e-15, 1 - 1e-15), "x : 0.999999999999999"),
        ((1e-30, 1.0), "x : 1 - 1e-30"),
        ((0.0, 1 / 3, 1 / 3, 1 / 3), "x = {b, c, d} : 1/3, 1/3, 1/3"),
        ((1e-30, 0.0, 0.25, 0.75), "x = {c, d} : 0.25, 1 - (1e-30 + 0.25)"),
    ],
)
def test_rows_keep_their_remainders(row, clause):
    builder = NetworkBuilder()
    states = tuple("abcd") if len(row) > 2 else None
    builder.add_cause_node("x", states, len(row), [(builder.add_row(row), [])])
    problem = Problem(builder.build(), [], [], terms=[("x",)])
    assert write_phc(problem).text.splitlines()[-1] == clause


@pytest.mark.parametrize(
    "text",
    [
        "a : 1 - 1e-15\nb <- not a\nquery b",
        "a : 1 - 1e-30\nb <- not a\nquery b",
        "a ; b ; c : 1/3, 1/3, 1/3\nd <- not a, not b, not c\nquery d",
        "relation r in {u, v, w}\nr = {u, v, w} : 1e-20, 0.25, 0.75 - 1e-20\nquery r",
        "relation r in {'A', 'two words', 3, -1.5}\nr = {'A', 3, -1.5} : 0.2, 0.3, 0.5\nquery r",
        "relation r in {u, v, w}\nr = {u, v, w} : 0.2, 0.3, 0.5\nevidence r != u\nquery r = w",
        "aux_0 ; aux_1 ; aux_2 : 0.2, 0.3, 0.4\nquery aux_0\nquery aux_1\nquery aux_2",
        "p('Holmes', 'it\\'s', f('X', [1, 2.0]), -3, 'not') : 0.4\nquery p(A, B, C, D, E)",
        "p(a) : 0.5\nq(b)\nquery p(b)\nquery q(b)",
    ],
)
def test_reloading_gives_the_same_answers(text):
    model = horn2bn.parse(text)
    expected, answers = model.query(), horn2bn.parse(model.ground()).query()
    assert list(answers) == list(expected)
    assert dict(answers) == pytest.approx(dict(expected), rel=1e-12, abs=0)


def test_a_network_file_with_uncertain_evidence():
    text = """
        variable Age { type discrete [3] { <5, 7, Old }; }
        variable query { type discrete [2] { Yes, not }; }
        probability (Age) { table 0.33 0.33 0.33; }
        probability (query | Age) { (<5) 1 0; (7) 0.5 0.5; (Old) 0.2 0.8; }
    """
    problem = read_bif(Source("test.bif", text))._replace(
        queries=[(0, 1), (1, 0), (1, 1)], evidence=[EvidenceFactor(0, (0.5, 0.25, 0.25))]
    )
    answers = horn2bn.parse(write_phc(problem).text).query()
    assert dict(answers) == pytest.approx({"Age=7": 0.25, "query=Yes": 0.675, "query=not": 0.325})
    assert answers.log_evidence == pytest.approx(math.log(1 / 3))
