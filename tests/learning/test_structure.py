"""Learning a structure: scores against other implementations, searches against known answers."""

import itertools
import json
import math
import pickle
from collections import Counter

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

import horn2bn
from horn2bn.cli.commands import horn2bn as command
from horn2bn.formats.tables.opening import open_cases
from horn2bn.learning.data import Data
from horn2bn.learning.structure import scores
from horn2bn.learning.structure.completion import complete_cases
from horn2bn.learning.structure.table import read_table
from horn2bn.network.builder import NetworkBuilder
from horn2bn.network.network import Problem
from horn2bn.tasks.settings import parse_options

EDGES = [("a", "c"), ("b", "c"), ("c", "d"), ("d", "e"), ("b", "f")]
SIZES = {"a": 2, "b": 3, "c": 3, "d": 2, "e": 4, "f": 2}


def draw_cases(count, seed=0, hidden=0.0):
    """Each variable is mostly the sum of its parents, cut to its size."""
    rng, values = np.random.default_rng(seed), {}
    for name, size in SIZES.items():
        parents = [values[parent] for parent, child in EDGES if child == name]
        noisy = rng.random(count) < (0.25 if parents else 1)
        usual = np.minimum(sum(parents), size - 1)
        values[name] = np.where(noisy, rng.integers(size, size=count), usual)
    return {
        name: [f"s{value}" if rng.random() >= hidden else "?" for value in column]
        for name, column in values.items()
    }


def compute_reference_score(rows, edges, score, imagined=1.0):
    total, count = 0.0, len(next(iter(rows.values())))
    for child, cells in rows.items():
        parents = [rows[parent] for parent, end in edges if end == child]
        joint = Counter(zip(cells, *parents, strict=True))
        given = Counter(key[1:] for key in joint.elements())
        size, settings = len(set(cells)), math.prod(len(set(column)) for column in parents)
        if score == "bdeu":
            row, cell = imagined / settings, imagined / settings / size
            total += sum(math.lgamma(n + cell) - math.lgamma(cell) for n in joint.values())
            total -= sum(math.lgamma(n + row) - math.lgamma(row) for n in given.values())
        else:
            total += sum(n * math.log(n / given[key[1:]]) for key, n in joint.items())
            penalty = {"likelihood": 0, "aic": 1}.get(score, math.log(count) / 2)
            total -= penalty * settings * (size - 1)
    return total


def get_skeleton(edges):
    return set(map(frozenset, edges))


def is_acyclic(edges):
    while sinks := {child for _, child in edges} - {parent for parent, _ in edges}:
        edges = [edge for edge in edges if edge[1] not in sinks]
    return not edges


@pytest.mark.parametrize("score", ["bic", "mdl", "aic", "bdeu"])
def test_no_single_move_improves_the_plain_score(score):
    rows = draw_cases(300)
    learned = horn2bn.learn_structure(rows, search="greedy", score=score, equivalent_sample_size=5)
    edges, found = set(learned.edges), learned.structure_score
    assert found == pytest.approx(compute_reference_score(rows, edges, score, 5))
    assert learned.log_likelihood == pytest.approx(
        compute_reference_score(rows, edges, "likelihood")
    )
    for edge in itertools.permutations(rows, 2):
        moved = (edges ^ {edge}) - {edge[::-1]}
        assert (
            not is_acyclic(moved) or compute_reference_score(rows, moved, score, 5) < found + 1e-4
        )


def get_parents(learned, columns):
    return {child: [p for p, end in learned.edges if end == child] for child in columns}


@pytest.mark.parametrize("score", ["BIC", "AIC", "BDeu"])
def test_scores_agree_with_pgmpy(call_peer, score):
    rows = draw_cases(2000)
    learned = horn2bn.learn_structure(rows, score=score.lower(), equivalent_sample_size=10)
    columns = pl.DataFrame(rows).to_dict(as_series=False)
    total = call_peer("score_with_pgmpy", columns, get_parents(learned, rows), score)
    assert learned.structure_score == pytest.approx(total)


def test_bic_agrees_with_pyagrum(call_peer, tmp_path):
    rows = draw_cases(2000)
    pl.DataFrame(rows).write_csv(tmp_path / "rows.csv")
    learned = horn2bn.learn_structure(rows)
    bits = call_peer("compute_pyagrum_bic_bits", tmp_path / "rows.csv", get_parents(learned, rows))
    assert learned.structure_score == pytest.approx(bits * math.log(2))


@pytest.mark.parametrize("seed", range(8))
def test_the_tree_is_the_best_that_keeps_to_the_constraints(seed):
    rows = dict(itertools.islice(draw_cases(40, seed).items(), 4))
    pairs = list(itertools.permutations(rows, 2))
    order = [pairs[at] for at in np.random.default_rng(seed).permutation(len(pairs))]
    required, forbidden = order[: seed % 2], order[1 : 1 + seed // 2]
    trees = [
        set(edges)
        for edges in itertools.combinations(set(pairs) - set(forbidden), 3)
        if len({child for _, child in edges}) == 3 and is_acyclic(edges)
        if set(required) <= set(edges)
    ]
    learned = horn2bn.learn_structure(rows, search="tree", required=required, forbidden=forbidden)
    assert set(learned.edges) in trees
    best = max(compute_reference_score(rows, tree, "likelihood") for tree in trees)
    assert learned.log_likelihood == pytest.approx(best)


@pytest.mark.parametrize("score", ["bic", "bdeu"])
@pytest.mark.parametrize("hidden", [0, 0.3])
def test_a_known_graph_is_recovered(score, hidden):
    rows = draw_cases(4000, hidden=hidden)
    learned = horn2bn.learn_structure(rows, score=score)
    assert get_skeleton(learned.edges) == get_skeleton(EDGES)
    assert {("a", "c"), ("b", "c")} <= set(learned.edges)
    assert learned.log_likelihood == pytest.approx(sum(learned.score(rows)["log_evidence"]))


def test_the_score_with_missing_cells_is_that_of_the_observed_ones():
    learned = horn2bn.learn_structure(draw_cases(500, hidden=0.3), search="tree", score="aic")
    free = sum(
        (size - 1) * math.prod(SIZES[parent] for parent, end in learned.edges if end == child)
        for child, size in SIZES.items()
    )
    assert len(learned.edges) == len(SIZES) - 1
    assert learned.structure_score == pytest.approx(learned.log_likelihood - free)


def test_a_graph_over_the_budget_is_an_error_that_names_the_fix():
    with pytest.raises(horn2bn.BudgetError, match="--max-parents"):
        horn2bn.learn_structure(draw_cases(2000, hidden=0.3), memory=100)


def test_missing_cells_are_drawn_jointly():
    builder = NetworkBuilder()
    builder.add_table_node("a", ("x", "y"), [], [0.3, 0.7])
    builder.add_table_node("b", ("x", "y", "z"), [0], [[1, 0, 0], [0, 0.5, 0.5]])
    data = Data(np.full((2, 1), -1, np.int32), np.array([1000.0]), str)
    problem = Problem(builder.build(), (), (), [0, 1])
    codes, weights = complete_cases(problem, data, parse_options({}), np.random.default_rng(0))
    joint = np.bincount(3 * codes[0] + codes[1], weights)
    assert joint == pytest.approx([300, 0, 0, 0, 350, 350], rel=0.06)


def test_tabu_and_restarts_escape_what_stops_a_greedy_search():
    def score(**options):
        tables = (draw_cases(1000, seed) for seed in range(4))
        return np.array([horn2bn.learn_structure(t, **options).structure_score for t in tables])

    greedy = score(search="greedy")
    for better in score(restarts=0), score(search="greedy", restarts=10):
        assert (better > greedy - 1e-6).all() and (better > greedy + 1).any()


def test_threads_do_not_change_the_result(monkeypatch):
    monkeypatch.setattr(scores, "_SMALLEST_TASK", 10)
    rows = draw_cases(300, hidden=0.1)
    one, three = (horn2bn.learn_structure(rows, threads=n, restarts=1) for n in (1, 3))
    assert (one.text, one.structure_score) == (three.text, three.structure_score)


@pytest.mark.parametrize("hidden", [0, 0.2])
def test_constraints_are_honoured(hidden):
    learned = horn2bn.learn_structure(
        draw_cases(500, hidden=hidden),
        required="e -> a",
        forbidden=["c->d", ("d", "c")],
        max_parents=1,
    )
    assert ("e", "a") in learned.edges and {"c", "d"} not in get_skeleton(learned.edges)
    assert max(Counter(child for _, child in learned.edges).values()) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"required": ["a->z"]}, "unknown or ignored column z"),
        ({"required": ["a->b", "b->c", "c->a"]}, "cycle: a->b->c->a"),
        ({"required": ["a->a"]}, "cycle"),
        ({"required": ["a->b"], "forbidden": [("a", "b")]}, "both required and forbidden"),
        ({"required": ["a->c", "b->c"], "search": "tree"}, "at most 1 parent,"),
        ({"forbidden": ("a", "b")}, "parent->child"),
        ({"forbidden": 3}, "parent->child"),
        ({"search": "best"}, "one of tabu"),
        ({"score": "k2"}, "one of bic"),
        ({"max_parents": -1}, "whole number"),
        ({"ignore": list(SIZES)}, "no column to learn from"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(horn2bn.InputError, match=message):
        horn2bn.learn_structure(draw_cases(20), **options)


@pytest.mark.parametrize("kind", [dict, lambda columns: pl.DataFrame(columns, strict=False)])
@pytest.mark.parametrize(
    ("cells", "states", "codes"),
    [
        (["low", " low", "LOW", "High", "?", "", None], ("High", "low"), {0, 1, -1}),
        (["10", "1.0", "1", "007", "2.5"], ("1", "2.5", "10", "007"), {0, 1, 2, 3}),
        ([2.0, math.nan, 1.0], ("1", "2"), {0, 1, -1}),
        (["s10", "s2"], ("s2", "s10"), {0, 1}),
        (["Yes", "No", "yes", "Yes"], ("No", "Yes"), {0, 1}),
        (["yes", "TRUE", "0", "no"], ("false", "true"), {0, 1}),
        ([True, None, False], ("false", "true"), {0, 1, -1}),
        (["f", "n", "y"], ("f", "n", "y"), {0, 1, 2}),
    ],
)
def test_states(kind, cells, states, codes):
    table = read_table(open_cases(kind({"x": cells})), ())
    assert table.states == (states,)
    assert set(table.data.codes[0]) == codes and table.data.weights.sum() == len(cells)


def test_a_state_may_first_appear_in_a_later_batch():
    rows = pl.DataFrame({"x": ["m"] * 140_000 + ["a", "M", None]})
    table = read_table(open_cases(rows), ())
    assert table.states == (("a", "m"),)
    assert table.data.codes.tolist() == [[1, 0, -1]]
    assert table.data.weights.tolist() == [140_001, 1, 1]
    assert table.data.locate(1) == "the table, row 140001"


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (list(range(30)), "identifier"),
        ([n % 150 / 7 for n in range(1000)], "measurement"),
        (["?", None], "no value"),
        ([[1], [2]], "no value"),
    ],
)
def test_a_column_that_is_no_variable(cells, message):
    rows = {"odd": cells, "x": [n % 2 for n in range(len(cells))]}
    with pytest.raises(horn2bn.InputError, match=f"column odd .*{message}.*--ignore"):
        horn2bn.learn_structure(rows)
    assert not horn2bn.learn_structure(rows, ignore="odd").edges


@pytest.mark.parametrize("gap", ["?", "a b"])
def test_a_saved_program_keeps_the_names_of_the_data(tmp_path, gap):
    rows = {
        "Smoker": ["Yes", "No", "No", "No"] * 20,
        "age": ["<5", "5-10", "007", "1.5"] * 20,
        "ill": [True, False, False, True] * 20,
        "site": ["only"] * 80,
        "kind": ["a b", "2", gap, "2"] * 20,
    }
    learned = pickle.loads(pickle.dumps(horn2bn.learn_structure(rows, prior=1)))
    learned.save(tmp_path / "learned.phc")
    loaded = horn2bn.load(tmp_path / "learned.phc")
    scored = loaded.score(rows, query="Smoker")
    assert sum(scored["log_evidence"]) == pytest.approx(learned.log_likelihood)
    for model in learned, loaded:
        answers = model.query("Smoker", "ill", evidence={"age": "<5"})
        assert answers["Smoker=Yes"] > 0.9 and answers["ill=true"] > 0.9


def test_the_command(tmp_path):
    rows, output = tmp_path / "rows.csv", tmp_path / "learned.bif"
    pl.DataFrame(draw_cases(2000)).with_row_index("id").write_csv(rows)

    def learn(*arguments):
        return CliRunner().invoke(command, list(map(str, ["learn", "-o", output, *arguments])))

    refused = learn("--data", rows)
    assert refused.exit_code == 1 and "column id" in refused.stderr and not output.exists()
    done = learn("--data", rows, "--ignore", "id", "--require", "f->b", "--format", "json")
    edges = json.loads(done.stdout)["edges"]
    assert ["f", "b"] in edges and get_skeleton(edges) == get_skeleton(EDGES)
    assert horn2bn.load(output).query("a")["a=s0"] == pytest.approx(0.5, abs=0.05)
    tree = learn("--data", rows, "--ignore", "id", "--search", "tree", "--format", "csv")
    assert len(tree.stdout.splitlines()) == len(SIZES)
    for misuse in [], [output, "--max-parents", 0], ["--data", rows, "-e", "a=s0"]:
        assert learn(*misuse).exit_code == 2
