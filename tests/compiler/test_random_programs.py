"""Every way to answer a query must agree with brute-force enumeration on random programs."""

from dataclasses import replace
from fractions import Fraction

import pytest
from hypothesis import given, reject
from hypothesis import strategies as st

import horn2bn
from horn2bn.compiler.frontier.method import FrontierMethod
from horn2bn.compiler.selection import METHODS
from tests.support.enumerator import (
    Atom,
    Clause,
    Head,
    Not,
    Program,
    Relation,
    Value,
    Var,
    list_instances,
    solve_by_enumeration,
)
from tests.support.properties import assert_exact, assert_same_atoms, limit_examples
from tests.support.random_programs import generate_programs

SAMPLES = 2000


def assert_estimated(model, program):
    evidence, expected = solve_by_enumeration(program)
    if not evidence:
        with pytest.raises((horn2bn.ImpossibleEvidenceError, horn2bn.EstimateError)):
            model.query(method="sample", samples=SAMPLES, seed=1)
        return
    try:
        answers = model.query(method="sample", samples=SAMPLES, seed=1)
    except horn2bn.EstimateError:
        assert evidence < 0.1, "only unlikely evidence excuses the sampler"
        return
    assert_same_atoms(answers, expected)
    for atom, estimate in answers.items():
        # An event that is rare enough to be missed altogether has no error bar to speak of.
        error_bar = (answers.stderr[atom] or 0) if answers.stderr else 0
        assert abs(estimate - expected[atom]) <= 5 * error_bar + 5 / SAMPLES, atom


def reload_ground_output(program):
    return horn2bn.parse(horn2bn.parse(str(program)).ground())


def test_the_enumerator_on_a_loop_worked_by_hand():
    a, b = Atom("a"), Atom("b")
    half, third = Fraction(1, 2), Fraction(1, 3)
    clauses = (
        Clause((Head(a, half),)),
        Clause((Head(b, third),)),
        Clause((Head(a, half),), (b,)),
        Clause((Head(b),), (a,)),
    )
    program = Program({}, {"a": Relation(), "b": Relation()}, clauses, (a,), (b,))
    assert solve_by_enumeration(program) == (Fraction(2, 3), {"a": Fraction(7, 8)})


@pytest.mark.parametrize(
    ("rule", "both"), [("noisy-or", "3/4"), ("noisy-and", "1/4"), ("max", "1/2"), ("mean", "1/2")]
)
def test_the_enumerator_on_each_rule_worked_by_hand(rule, both):
    half, f = Fraction(1, 2), Atom("f", (Var("X", (1, 2)),))
    clauses = (Clause((Head(f, half),)), Clause((Head(Atom("p"), half),), (f,)))
    program = Program({}, {"f": Relation(), "p": Relation(rule=rule)}, clauses, (Atom("p"),))
    assert solve_by_enumeration(program)[1] == {"p": half * half + Fraction(both) / 4}


@limit_examples(250)
@given(generate_programs())
def test_exact_answers(program):
    assert_exact(lambda: horn2bn.parse(str(program)).query(method="exact"), program)


@limit_examples(250)
@given(generate_programs(cyclic=True))
def test_exact_answers_with_cycles(program):
    assert_exact(lambda: horn2bn.parse(str(program)).query(method="exact"), program)


@pytest.mark.parametrize(
    ("method", "constants"),
    [
        *(pytest.param(method, {}, id=method.name) for method in METHODS),
        pytest.param(FrontierMethod, {"_MAX_DERIVED_OUTPUT_COUNT": 0}, id="guessed cycles"),
        pytest.param(FrontierMethod, {"_MAX_DERIVED_OUTPUT_COUNT": 100}, id="derived cycles"),
    ],
)
@limit_examples(120)
@given(data=st.data())
def test_each_method_alone_agrees_with_enumeration(method, constants, data):
    program = data.draw(generate_programs(data.draw(st.integers(0, 3)) > 0))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("horn2bn.compiler.planner.METHODS", [method])
        for name, value in constants.items():
            patch.setattr(f"{method.__module__}.{name}", value)
        model = horn2bn.parse(str(program))
        try:
            assert_exact(lambda: model.query(method="exact", memory="20M"), program)
        except horn2bn.BudgetError:  # Hypothesis fails the test if most examples end here.
            reject()


@limit_examples(80)
@given(generate_programs())
def test_evidence_given_after_compiling(program):
    findings = {}
    for literal in program.evidence:
        match literal:
            case Atom():
                findings[literal] = literal, True
            case Not((atom,)):
                findings[atom] = literal, False
            case Value(atom, "=", value):
                findings[atom] = literal, value
    model = horn2bn.parse(str(replace(program, evidence=())))
    compiled = model.compile(
        query=[str(atom) for query in program.queries for atom in list_instances(query)],
        observe=[str(atom) for atom in findings],
    )
    evidence = {str(atom): value for atom, (_, value) in findings.items()}
    observed = replace(program, evidence=tuple(literal for literal, _ in findings.values()))
    assert_exact(lambda: compiled.query(evidence=evidence), observed)


@limit_examples(120)
@given(generate_programs())
def test_exact_answers_after_grounding_and_reloading(program):
    assert_exact(lambda: reload_ground_output(program).query(method="exact"), program)


@pytest.mark.parametrize("cyclic", [False, True])
@limit_examples(50)
@given(data=st.data())
def test_estimates(cyclic, data):
    program = data.draw(generate_programs(cyclic))
    assert_estimated(horn2bn.parse(str(program)), program)


@limit_examples(40)
@given(generate_programs(cyclic=True))
def test_exact_answers_after_grounding_and_reloading_cycles(program):
    assert_exact(lambda: reload_ground_output(program).query(method="exact"), program)
