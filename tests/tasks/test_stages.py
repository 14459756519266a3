"""`describe_stage`, `draw_stage` and the junction trees that they show."""

import re
from xml.etree import ElementTree

import pytest

import horn2bn
from benchmarks.workloads import generate
from horn2bn.compiler.budget import Budget
from horn2bn.compiler.method import CompilationTask
from horn2bn.compiler.planner import compile_network
from horn2bn.tasks.request import parse_request
from horn2bn.tasks.resolution import GroundingMode, build_problem

CHAIN = "a : 0.5\nb <- a : 0.3\nc <- b : 0.2\nquery c"


def test_stages_of_a_chain():
    model = horn2bn.parse(CHAIN)
    assert model.describe_stage("program") == "a : 0.5\nb <- a : 0.3\nc <- b : 0.2\n"
    assert model.describe_stage("network") == model.ground()
    assert sorted(model.describe_stage("order").splitlines()[1:]) == ["a", "b", "c"]
    cliques = re.findall(r"\{(.*)\}, (\d+) cells", model.describe_stage("tree"))
    assert sorted(cliques) == [("a, b", "4"), ("b, c", "4")]
    assert "([not c], [c])" in model.describe_stage("circuit")


def test_program_stage_shows_rewritten_closure():
    text = "e(1,2) : 0.5\np(X,Y) <- e(X,Y)\np(X,Y) <- p(X,Z), p(Z,Y)\nquery p(1,2)"
    assert "p(X,Z), p(Z,Y)" not in horn2bn.parse(text).describe_stage("program")


@pytest.mark.parametrize(("name", "size"), [("grid", 6), ("alarm", 20), ("robot", 5)])
def test_junction_tree_has_running_intersection_property(name, size):
    program = horn2bn.parse(generate(name, size))._subject
    problem = build_problem(program, parse_request(program), GroundingMode.ANSWER)
    trees = list(compile_network(problem, CompilationTask(), Budget()).build_junction_trees())
    assert trees
    for _, (order, cliques) in trees:
        # A variable's cliques are connected if exactly one has no parent that holds it.
        tops = [
            variable
            for variables, _, parent in cliques
            for variable in variables
            if parent is None or variable not in cliques[parent].variables
        ]
        assert sorted(tops) == sorted(order)


@pytest.mark.parametrize("stage", ["tree", "circuit"])
def test_picture_keeps_names_as_text(stage):
    pytest.importorskip("pygraphviz")
    model = horn2bn.parse("p(X) <- f(X) : 0.5", facts={"f": ['<b>&amp;"\\N']})
    (name,) = model.query("p(X)")
    svg = model.draw_stage(stage, "p(X)").svg
    assert name in "".join(ElementTree.fromstring(svg).itertext())


def test_unknown_stage_is_refused():
    with pytest.raises(horn2bn.InputError, match="stage must be one of"):
        horn2bn.parse(CHAIN).describe_stage("tape")
