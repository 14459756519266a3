"""The time limit, on a clock that advances only when it is read."""

from itertools import count

import pytest

import horn2bn
from horn2bn.runtime import deadline
from horn2bn.runtime.preemption import preempt_loops

TEXT = "a : 0.5\nb <- a : 0.3\nevidence b\nquery a"


@pytest.fixture
def fast_clock(monkeypatch):
    monkeypatch.setattr(deadline, "monotonic", count(0, 100).__next__)
    monkeypatch.setattr(deadline, "_GRACE_SECONDS", 0.5)
    monkeypatch.setattr(deadline, "_pause", (0.0, float("inf")))


@pytest.mark.usefixtures("fast_clock")
@pytest.mark.parametrize("method", ["query", "check", "compile", "mpe", "explain", "cpt", "draw"])
def test_task_raises_budget_error_after_time_limit(method):
    with pytest.raises(horn2bn.BudgetError, match="time limit of 2 s"):
        getattr(horn2bn.parse(TEXT), method)("a", time=2)


@pytest.mark.usefixtures("fast_clock")
def test_default_budget_sets_no_deadline():
    assert horn2bn.parse(TEXT).query()["a"] == pytest.approx(1)


def test_query_samples_when_planning_exceeds_its_share(monkeypatch):
    def abort_planning(*arguments, **keywords):
        raise deadline.DeadlineError

    monkeypatch.setattr("horn2bn.tasks.marginals.compile_network", abort_planning)
    answers = horn2bn.parse("a : 0.5\nb <- a : 0.3").query("b", time=30)
    assert "no exact plan was found within the time limit" in answers.reason
    assert answers["b"] == pytest.approx(0.15, abs=0.01)


def test_learning_returns_current_fit_at_time_limit(monkeypatch):
    monkeypatch.setattr("horn2bn.learning.em.is_out_of_time", lambda: True)
    model = horn2bn.parse("a : ?0.9\nb <- a : ?0.9\nb : ?0.5")
    learned = model.learn({"b": [True, False, False]}, restarts=2, time=30)
    assert len(learned.history) == 2
    assert list(learned.warnings) == [
        "the time limit allowed 0 of 2 restarts",
        "the fit was still improving after 1 iterations, at the time limit",
    ]


def test_preemption_interrupts_loop_without_progress_reports():
    model = horn2bn.parse("a <- between(1, 1000, X), between(1, 1000, Y), X + Y < 0 : 0.5")
    jump_counts = count()

    def raise_after_many_jumps():
        if next(jump_counts) == 100_000:
            raise deadline.DeadlineError

    with preempt_loops(raise_after_many_jumps), pytest.raises(deadline.DeadlineError):
        model.ground("a")
    assert model.query("a")["a"] == 0
