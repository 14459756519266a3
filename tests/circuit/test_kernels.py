"""Each kernel gives the same result interpreted and compiled."""

from itertools import combinations
from random import Random

import numpy as np
import pytest

import horn2bn
from horn2bn.circuit import kernels
from horn2bn.compiler.dense.annealing import anneal_order
from horn2bn.compiler.dense.factors import FactorGraph
from horn2bn.compiler.dense.ordering import compute_separators, compute_table_size
from horn2bn.runtime.jit.kernel import Kernel, draw_uniform, hash_integer
from horn2bn.runtime.jit.primitives import LANES

CAUSES, EFFECTS, ROWS = 7, 8, 11
MODES = {"one lane": (1, False), "all lanes": (LANES, False), "logarithms": (1, True)}
RNG = np.random.default_rng(0)
PRIORS = RNG.uniform(0.1, 0.9, CAUSES).round(2)
LINKS = RNG.uniform(0.1, 0.9, (CAUSES, EFFECTS)).round(2)
CODES = RNG.integers(-1, 2, (EFFECTS, ROWS), np.int32)


@pytest.fixture
def use(monkeypatch):
    def choose(way):
        monkeypatch.setattr(Kernel, "select_implementation", lambda kernel, _: getattr(kernel, way))

    return choose


@pytest.fixture(scope="module")
def model():
    lines = [f"c({i}) : {p}" for i, p in enumerate(PRIORS)]
    lines += [f"e({j}) <- c({i}) : {p}" for (i, j), p in np.ndenumerate(LINKS)]
    return horn2bn.parse("\n".join(lines))


@pytest.fixture(scope="module")
def evaluator(model):
    causes, effects = [f"c({i})" for i in range(CAUSES)], [f"e({j})" for j in range(EFFECTS)]
    return model.compile(causes, effects)._compiled.evaluator


def evaluate_codes(evaluator, mode):
    lanes, use_log_space = MODES[mode]
    memory = 8 * evaluator.schedule.arena_size * lanes
    return evaluator._partition_rows(CODES, memory, 1, np.empty(0), lanes, use_log_space)


def assert_right(log_evidence, posteriors):
    worlds = np.indices([2] * CAUSES).reshape(CAUSES, -1).T
    off = (1 - worlds[:, :, None] * LINKS).prod(1)[:, :, None]
    likelihood = np.select([CODES == 0, CODES == 1], [off, 1 - off], 1).prod(1)
    joint = np.where(worlds, PRIORS, 1 - PRIORS).prod(1)[:, None] * likelihood
    np.testing.assert_allclose(log_evidence, np.log(joint.sum(0)), rtol=1e-11)
    np.testing.assert_allclose(posteriors, worlds.T @ joint / joint.sum(0), rtol=1e-11)


@pytest.mark.parametrize("way", ["interpreted", "compiled"])
@pytest.mark.parametrize("mode", MODES)
def test_circuit(evaluator, use, way, mode):
    use(way)
    assert_right(*evaluate_codes(evaluator, mode))


@pytest.mark.parametrize("mode", MODES)
def test_either_way_resumes_where_the_interpreter_stopped(evaluator, monkeypatch, mode):
    calls = []

    def run(*arguments):
        calls.append(arguments[0].cursor.tolist())
        if len(calls) > 300:
            return kernels.run_rows.compiled(*arguments)
        # Numba would keep the small allowance, also in its cache, so it must never see it.
        with monkeypatch.context() as patch:
            patch.setattr(kernels, "_WORK_PER_CALL", 10)
            return kernels.run_rows.interpreted(*arguments)

    monkeypatch.setattr(Kernel, "select_implementation", lambda *_: run)
    assert_right(*evaluate_codes(evaluator, mode))
    assert len(calls) > 300
    assert any(outer for _, _, outer, _ in calls)


def test_annealing(use):
    rng, vertices = Random(0), list(range(0, 60, 2))
    graph, sizes = {vertex: set() for vertex in vertices}, dict.fromkeys(vertices, 2)
    for a, b in combinations(vertices, 2):
        if b == a + 2 or rng.random() < 0.1:
            graph[a].add(b)
            graph[b].add(a)
    start, orders = compute_separators(graph, vertices), []
    for way in ("interpreted", "compiled"):
        use(way)
        orders.append(anneal_order(FactorGraph([], {}, sizes), graph, start, moves=5000, seed=1))
    assert orders[0] == orders[1]
    assert sorted(orders[0]) == vertices
    assert compute_table_size(compute_separators(graph, orders[0]), sizes) < compute_table_size(
        start, sizes
    )


def test_sampler(model, use):
    found = []
    for way in ("interpreted", "compiled"):
        use(way)
        found.append(dict(model.query("c(I)", evidence=["e(0)"], method="sample", samples=1000)))
    assert found[0] == pytest.approx(found[1], rel=1e-9)


@Kernel
def draw_samples(counters, hashes, numbers):
    for at in range(len(counters)):
        hashes[at], numbers[at] = hash_integer(counters[at]), draw_uniform(counters[at])


@pytest.mark.parametrize("way", ["interpreted", "compiled"])
def test_scramble(way):
    counters = [1, 0, -1, 2**63 - 1, -(2**63), *range(2, 100)]
    hashes, numbers = np.zeros(len(counters), np.int64), np.zeros(len(counters))
    getattr(draw_samples, way)(np.array(counters), hashes, numbers)
    assert hashes[0] == 0xE220A8397B1DCDAF >> 1  # SplitMix64's first output from seed 0
    assert hashes.tolist() == list(map(hash_integer, counters))
    assert numbers.tolist() == list(map(draw_uniform, counters))
