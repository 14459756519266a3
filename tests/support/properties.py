"""Settings and assertions for tests against enumeration on random programs."""

import math

import pytest
from hypothesis import HealthCheck, settings

import horn2bn
from tests.support.enumerator import solve_by_enumeration


def limit_examples(count):
    return settings(
        max_examples=count,
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=[HealthCheck.too_slow],
    )


def assert_same_atoms(answers, expected):
    """A query with variables may leave out the atoms that nothing derives."""
    assert {atom for atom, probability in expected.items() if probability} <= set(answers)
    assert set(answers) <= set(expected)


def assert_exact(ask, program):
    evidence, expected = solve_by_enumeration(program)
    if not evidence:
        with pytest.raises(horn2bn.ImpossibleEvidenceError):
            ask()
        return
    answers = ask()
    assert answers.method == "exact"
    assert_same_atoms(answers, expected)
    assert dict(answers) == pytest.approx({a: float(expected[a]) for a in answers}, rel=1e-9, abs=0)
    assert answers.log_evidence == pytest.approx(math.log(evidence), abs=1e-9)
