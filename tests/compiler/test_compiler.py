"""Seeded networks too large for the enumerator, against their joint table in NumPy."""

from functools import partial
from itertools import product

import numpy as np
import pytest

import horn2bn
from horn2bn.compiler.dense import order_search as search
from horn2bn.compiler.dense.contraction import contract_graph


def draw_distribution(rng, size, zeros):
    """Hundredths that sum to 1."""
    weights = rng.random(size) * (rng.random(size) >= zeros)
    weights[rng.integers(size)] += 0.1
    return rng.multinomial(100, weights / weights.sum()) / 100


def create_causal_network(rng, count, largest, causes, body):
    """Noisy-max nodes, each with up to `causes` causes of up to `body` tests."""
    sizes = rng.integers(2, largest + 1, count)
    grid, joint, lines = np.indices(sizes, sparse=True), np.ones(sizes), []
    for node, size in enumerate(sizes):
        values = [f"s{value}" for value in range(size)]
        lines += [f"relation x{node} in {{{', '.join(values)}}}", f"comb(x{node}): noisy-max"]
        at_most = below = 1.0
        for cause in range(1 + rng.integers(1, causes + 1) * (node > 0)):
            tests, applies = [], True
            length = min(node, rng.integers(1, body + 1)) if cause else 0
            for parent in rng.choice(node, length, replace=False):
                value, equal = rng.integers(sizes[parent]), rng.random() < 0.5
                tests.append(f"x{parent} {'=' if equal else '!='} s{value}")
                applies = applies & ((grid[parent] == value) == equal)
            row = draw_distribution(rng, size, 0.15 if cause else 0)
            arrow = f" <- {', '.join(tests)}" if tests else ""
            lines.append(f"x{node} = {{{', '.join(values)}}}{arrow} : {', '.join(map(str, row))}")
            cumulative = np.cumsum([0, *row])
            at_most = at_most * np.where(applies, cumulative[grid[node] + 1], 1)
            below = below * np.where(applies, cumulative[grid[node]], grid[node] > 0)
        joint *= at_most - below
    return "model.phc", lines, joint


def create_tabular_network(rng, count, largest, zeros):
    sizes = rng.integers(2, largest + 1, count)
    grid, joint, lines = np.indices(sizes, sparse=True), np.ones(sizes), ["network random {}"]
    for node, size in enumerate(sizes):
        values = ", ".join(f"s{value}" for value in range(size))
        lines.append(f"variable x{node} {{ type discrete [{size}] {{{values}}}; }}")
    for node, size in enumerate(sizes):
        parents = rng.choice(node, min(node, rng.integers(2, 6)), replace=False)
        given = " | " + ", ".join(f"x{parent}" for parent in parents) if node else ""
        lines.append(f"probability (x{node}{given}) {{")
        table = np.empty([*sizes[parents], size])
        for states in product(*map(range, sizes[parents])):
            table[states] = draw_distribution(rng, size, zeros)
            label = f"({', '.join(f's{state}' for state in states)})" if node else "table"
            lines.append(f"{label} {', '.join(map(str, table[states]))};")
        lines.append("}")
        joint *= table[tuple(grid[member] for member in [*parents, node])]
    return "model.bif", lines, joint


FAMILIES = {
    "noisy-or": partial(create_causal_network, count=18, largest=2, causes=9, body=1),
    "noisy-max": partial(create_causal_network, count=11, largest=4, causes=6, body=2),
    "long bodies": partial(create_causal_network, count=16, largest=2, causes=4, body=10),
    "dense tables": partial(create_tabular_network, count=13, largest=3, zeros=0),
    "sparse tables": partial(create_tabular_network, count=10, largest=4, zeros=0.7),
}


def assert_agrees(answers, joint, observed):
    grid = np.indices(joint.shape, sparse=True)
    for node, value in observed.items():
        joint = joint * (grid[node] == value)
    total = joint.sum()
    expected = {
        f"x{node}=s{value}": joint.take(value, node).sum() / total
        for node, size in enumerate(joint.shape)
        for value in range(size)
    }
    assert answers.method == "exact"
    assert dict(answers) == pytest.approx(expected, rel=1e-9, abs=1e-13)
    assert answers.log_evidence == pytest.approx(np.log(total), abs=1e-9)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("family", FAMILIES)
def test_against_the_joint_table(family, seed, tmp_path, monkeypatch):
    if seed % 3 == 2:  # The search seldom prefers chains at this size.
        monkeypatch.setattr(
            search,
            "contract_graph",
            lambda graph, order, **_: contract_graph(graph, order, chained=True),
        )
    rng = np.random.default_rng(seed)
    name, lines, joint = FAMILIES[family](rng)
    (tmp_path / name).write_text("\n".join(lines))
    model = horn2bn.load(tmp_path / name)
    atoms = [f"x{node}" for node in range(joint.ndim)]
    compiled = model.compile(atoms, observe=atoms, time=0.2)
    for count in (0, 2, 5):
        world = np.unravel_index(rng.choice(joint.size, p=joint.ravel()), joint.shape)
        observed = {node: world[node] for node in rng.choice(joint.ndim, count, replace=False)}
        evidence = {f"x{node}": f"s{value}" for node, value in observed.items()}
        assert_agrees(model.query(atoms, evidence=evidence), joint, observed)
        assert_agrees(compiled.query(evidence), joint, observed)
