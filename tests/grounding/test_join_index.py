"""Joins on a computed value."""

import pytest

import horn2bn
from horn2bn.grounding import arithmetic, codegen


@pytest.mark.parametrize(
    "generator",
    [
        "domain n = 0..300\nnext(X, Y) <- n(X)",
        "next(X, Y) <- between(0, 300, X)",
        "n(X) <- between(0, 300, X)\nnext(X, Y) <- n(X)",
    ],
)
def test_successor_relation_takes_linear_number_of_additions(generator, monkeypatch):
    operators = []

    def record_operator(name, operands):
        operators.append(name)
        return arithmetic.apply_function(name, operands)

    monkeypatch.setitem(codegen._RUNTIME, "apply", record_operator)
    model = horn2bn.parse(f"{generator}, Y is X + 1\nup(0)\nup(Y) <- next(X, Y), up(X) : 0.999")
    assert model.query("up(300)")["up(300)"] == pytest.approx(0.999**300)
    assert 300 <= len(operators) < 2000


def test_index_is_rebuilt_when_another_operand_changes():
    model = horn2bn.parse("domain n = 0..9\nsum(Y, K) <- n(X), Y is X * X + K : 0.5")
    queries = {(y, k): f"sum({y},{k})" for k in range(3) for y in range(12)}
    answers = model.query(list(queries.values()))
    derivable = {pair for pair, query in queries.items() if answers[query]}
    assert derivable == {(x * x + k, k) for x in range(4) for k in range(3)}


def test_guard_protects_indexed_expression():
    model = horn2bn.parse("domain n = 0..6\nd(Y) <- n(X), X != 0, Y is 6 // X : 0.5")
    answers = model.query("d(1)", "d(2)", "d(4)", "d(6)")
    assert list(answers.values()) == pytest.approx([0.875, 0.5, 0, 0.5])
