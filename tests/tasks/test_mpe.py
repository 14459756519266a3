"""The most probable explanation, and marginal MAP."""

import math

import pytest
from hypothesis import given, reject
from hypothesis import strategies as st

import horn2bn
from benchmarks.workloads import generate
from tests.support.enumerator import compute_joint
from tests.support.properties import limit_examples
from tests.support.random_programs import generate_programs


@pytest.mark.parametrize("marginal", [False, True])
@limit_examples(120)
@given(data=st.data())
def test_against_enumeration(marginal, data):
    program = data.draw(generate_programs(data.draw(st.booleans())))
    model = horn2bn.parse(str(program))
    try:
        found = model.mpe([str(query) for query in program.queries if marginal], time=2)
    except horn2bn.ImpossibleEvidenceError:
        assert not compute_joint(program, [])
        return
    except horn2bn.BudgetError:
        reject()
    table = compute_joint(program, list(found.assignment))
    best = max(table.values())
    assert table[tuple(map(str, found.assignment.values()))] == pytest.approx(best, rel=1e-9)
    assert found.log_probability == pytest.approx(math.log(best), abs=1e-9)


def test_which_causes_fired_is_summed_out():
    """No one way for `a` to be true is as likely as its being false."""
    found = horn2bn.parse("a : 0.3\na : 0.31\nquery a").mpe()
    assert found.assignment == {"a": True}
    assert found.log_probability == pytest.approx(math.log(1 - 0.7 * 0.69))


def test_a_long_chain_against_viterbi():
    text = generate("chain", 3000)
    best = [math.log(0.5)] * 2
    for line in text.splitlines():
        if line.startswith("evidence"):
            seen = [0.8, 0.1] if "not" in line else [0.2, 0.9]
            best = [
                max(best[was] + math.log(0.7 if was == now else 0.3) for was in (0, 1))
                + math.log(seen[now])
                for now in (0, 1)
            ]
    assert horn2bn.parse(text).mpe().log_probability == pytest.approx(max(best), rel=1e-12)


def test_a_wide_noisy_or_is_refused_with_its_price():
    with pytest.raises(horn2bn.BudgetError, match=r"width .* products"):
        horn2bn.parse(generate("cities", 100)).mpe("quake(Y)")
