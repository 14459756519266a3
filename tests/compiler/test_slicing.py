"""A plan that lacks only memory is summed in slices, and gives the same answers."""

import json
import tracemalloc
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

import horn2bn
from benchmarks.workloads import generate
from horn2bn.compiler import planner
from horn2bn.compiler.budget import Budget
from horn2bn.compiler.dense import slicing
from horn2bn.compiler.dense.contraction import Contraction
from horn2bn.compiler.dense.dissection import dissect_graph
from horn2bn.compiler.method import CompilationTask
from horn2bn.tasks import marginals
from tests.support.properties import assert_exact, limit_examples
from tests.support.random_programs import generate_programs

SMALL = "1M"


@pytest.fixture(scope="module")
def grid():
    return horn2bn.parse(generate("grid", 15, 0))


def assert_same(sliced, whole):
    assert sliced.method == "exact"
    assert "slices" in sliced.reason
    assert dict(sliced) == pytest.approx(dict(whole), rel=1e-10, abs=0)
    assert sliced.log_evidence == pytest.approx(whole.log_evidence, rel=1e-10)


@limit_examples(150)
@given(generate_programs(), st.randoms(use_true_random=False))
def test_conditioning_on_any_variables_agrees_with_enumeration(program, random):
    def plan_in_slices(problem, *arguments, **keywords):
        plan = planner.compile_network(problem, CompilationTask(), Budget())
        sliced, others = [], []
        for selection in plan.exact:
            if not isinstance(whole := selection.attempt.plan, Contraction):
                others.append(selection)
                continue
            variables = sorted({d for scope in whole.scopes for d in scope if not d & 1})
            chosen = tuple(random.sample(variables, min(3, len(variables))))
            slicer = slicing._Slicer(whole, plan.evidence_layout, Budget())
            attempt = slicer._create_attempt(chosen, whole.order, whole.chained)
            sliced.append((selection.method, slicer._measure_attempt(attempt)))
        return plan._replace(exact=others, sliced=sliced)

    with mock.patch.object(marginals, "compile_network", plan_in_slices):
        assert_exact(horn2bn.parse(str(program)).query, program)


def test_grid_20_is_exact_in_16_mebibytes():
    model = horn2bn.parse(generate("grid", 20, 0))
    whole, peaks, run_once = model.query(), [], marginals.run_once

    def measured(*arguments):
        tracemalloc.start()
        try:
            return run_once(*arguments)
        finally:
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()

    with mock.patch.object(marginals, "run_once", measured):
        assert_same(model.query(memory="16M", threads=4), whole)
    assert peaks[0] <= 16 * 2**20


def test_check_counts_the_slices(grid):
    report = grid.check(memory=SMALL, time=10)
    assert (report.method, grid.check().slices) == ("exact", 0)
    assert report.memory <= 2**20
    assert f"in {report.slices} slices" in report.reason


def test_evidence_too_unlikely_for_a_double_is_weighed_in_logarithms():
    noise = "".join(
        f"seen({n}) <- reach(n7_7) : 0.001\nseen({n}) : 0.001\nevidence seen({n})\n"
        for n in range(130)
    )
    model = horn2bn.parse(generate("grid", 17, 0) + noise)
    whole = model.query()
    assert whole.log_evidence < -750
    assert_same(model.query(memory="3M", time=20), whole)


def test_only_query_slices(grid):
    for refused in (grid.compile, grid.mpe):
        with pytest.raises(horn2bn.BudgetError):
            refused(memory=SMALL, time=2)


def test_slices_must_fit_the_time(grid):
    assert grid.check(memory="700K", time=0.01).method == "sample"


@pytest.mark.parametrize(
    ("name", "memory"), [("munin1", "32M"), ("barley", "12M"), ("link", "32M")]
)
def test_corpus_networks_in_little_memory(shared, name, memory):
    folder = shared / "corpus/networks"
    evidence = json.loads((folder / "expected.json").read_text())[name]["evidence"]
    model = horn2bn.load(folder / f"{name}.bif.gz")
    sliced = model.query(evidence=evidence, memory=memory, time=10)
    assert_same(sliced, model.query(evidence=evidence))


def test_dissection_ends_with_the_bottleneck():
    left, right, bridge = set(range(0, 20, 2)), set(range(20, 40, 2)), 40
    graph = {v: (side | {bridge}) - {v} for side in (left, right) for v in side}
    graph[bridge] = left | right
    order = dissect_graph(graph, 1)
    assert (sorted(order), order[-1]) == (sorted(graph), bridge)
