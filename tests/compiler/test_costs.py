"""Costs depend on the model, not on its spelling or on the budget."""

import pytest

import horn2bn
from benchmarks.workloads import generate


def test_ground_output_costs_as_much_as_its_source():
    model = horn2bn.parse(generate("robot", 20))
    source, reloaded = model.check(), horn2bn.parse(model.ground()).check()
    assert (reloaded.width, reloaded.products) == (source.width, source.products)


def test_refusal_quotes_same_cost_under_any_budget():
    model, costs = horn2bn.parse(generate("grid", 22)), set()
    for seconds, memory in ((20, "1M"), (40, "10K"), (None, "1K")):
        with pytest.raises(horn2bn.BudgetError) as refusal:
            model.mpe(memory=memory, time=seconds)
        costs.add(str(refusal.value).partition(", over the budget")[0])
    (cost,) = costs
    assert "products" in cost
