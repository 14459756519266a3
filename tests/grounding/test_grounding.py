"""Tiny programs with answers worked out by hand, and the shape of the networks that they give."""

import itertools
import math
import pickle
from collections import defaultdict

import pytest

from horn2bn.formats.facts import FactTables
from horn2bn.grounding.grounder import Goals, ground_program
from horn2bn.grounding.primitives import PRIMITIVES
from horn2bn.language.builtins import BUILTIN_INPUTS
from horn2bn.language.loading import load_program
from horn2bn.runtime import files
from horn2bn.runtime.errors import InputError, LimitError


def load_text(text):
    return load_program([files.make_source("test.phc", text)], FactTables({}, read_files=False))


def ground_text(text):
    program = load_text(text)
    return ground_program(program, Goals(program.queries, program.evidence)).problem


def list_causes(network, node):
    """Each cause of a node, as its distribution and its tests."""
    for cause in range(*network.cause_start[node : node + 2]):
        row = network.cause_row[cause]
        yield (
            network.parameters[slice(*network.row_start[row : row + 2])].tolist(),
            network.tests[slice(*network.test_start[cause : cause + 2])].tolist(),
        )


def list_causes_of(problem, name):
    return list(list_causes(problem.network, problem.network.names.index(name)))


def list_labels(problem):
    return [problem.network.format_label(*event) for event in problem.queries]


def compute_priors(problem):
    """The queries of an acyclic network, by going through its worlds."""
    worlds = {(): 1.0}
    for node in range(problem.network.node_count):
        extended = defaultdict(float)
        for world, weight in worlds.items():
            rows = [
                row
                for row, tests in list_causes(problem.network, node)
                if all((low <= world[p] <= high) == inside for p, low, high, inside in tests)
            ]
            for fired in itertools.product(*([x for x in enumerate(r) if x[1]] for r in rows)):
                value = max((value for value, _ in fired), default=0)
                extended[*world, value] += weight * math.prod(p for _, p in fired)
        worlds = extended
    return {
        label: sum(weight for world, weight in worlds.items() if world[node] == value)
        for label, (node, value) in zip(list_labels(problem), problem.queries, strict=True)
    }


THREE_CAUSES = "a : 0.5\nb : 0.4\np <- a : 0.9\np <- b : 0.6\np : 0.3\nquery p\n"
SKY = "domain day = 0..3\nrelation sky(day) in {sun, cloud, rain}\n"
LEVEL = "relation level in {low, high}\nquery level = high\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("leak : 0.3\nleak : 0.3\nquery leak", {"leak": 0.51}),
        ("pipe(a)\npipe(b)\npipe(b)\ndamp <- pipe(_) : 0.2\nquery damp", {"damp": 0.36}),
        ("a\nb\np <- (a ; b) : 0.25\nquery p", {"p": 0.25}),
        ("a(1)\na(2)\nb : 0.5\np <- (a(X) ; b) : 0.25\nquery p", {"p": 0.25}),
        ("a(1)\nb(1)\nb(2)\np <- (a(X) ; b(X)) : 0.5\nquery p", {"p": 0.75}),
        ("a(1) : 0.5\na(2) : 0.5\np <- not a(_)\nquery p", {"p": 0.25}),
        ("a : 0.5\nb : 0.4\np <- not (a, b)\nquery p", {"p": 0.8}),
        ("a ; b : 0.6, 0.3\np <- a, b\nq <- not a, not b\nquery p\nquery q", {"p": 0, "q": 0.1}),
        ("w(a, 0.25)\np(X) <- w(X, P) : 1 - P\nquery p(X)", {"p(a)": 0.75}),
        ("up(0)\nup(T) <- T > 0, S is T - 1, up(S) : 0.5\nquery up(3)", {"up(3)": 0.125}),
        ("p(X) <- between(1, 2, X) : 1/4\nquery p(X)", {"p(1)": 0.25, "p(2)": 0.25}),
        ("e(a, a) : 0.5\ne(a, b) : 0.5\nquery e(X, X)", {"e(a,a)": 0.5}),
        ("e(f(1)) : 0.5\ne(g(2)) : 0.5\nquery e(f(X))", {"e(f(1))": 0.5}),
        ("e(1) : 0.5\ne(1.0) : 0.25\nquery e(1)", {"e(1)": 0.5}),
        ("p(Y) <- Y is floor(3.5) + 4 / 2 : sqrt(1/4)\nquery p(Y)", {"p(5)": 0.5}),
        (THREE_CAUSES, {"p": 1 - 0.55 * 0.76 * 0.7}),
        (THREE_CAUSES + "comb(p): noisy-and", {"p": 0.95 * 0.84 * 0.3}),
        (THREE_CAUSES + "comb(p): max", {"p": 0.5 * 0.9 + 0.2 * 0.6 + 0.3 * 0.3}),
        (THREE_CAUSES + "comb(p): mean", {"p": 0.2 * 0.6 + 0.3 * 0.6 + 0.2 * 0.45 + 0.3 * 0.3}),
        ("a : 0.5\np\np <- a : 0\ncomb(p): mean\nquery p", {"p": 0.75}),
        ("a : 0.5\np\np <- a : 0\ncomb(p): noisy-and\nquery p", {"p": 0.5}),
        (
            SKY + "sky(T) = {sun, cloud, rain} : 0.5, 0.3, 0.2\n"
            "p <- sky(1) >= cloud\nq <- sky(1) != sun, sky(1) < rain\nr <- T is 9, sky(T) != sun\n"
            "query p\nquery q\nquery r",
            {"p": 0.5, "q": 0.3, "r": 0},
        ),
        (
            SKY + "sky(0) = sun\nturns(sun, sun, 0.6)\nturns(sun, rain, 0.4)\nturns(rain, sun, 1)\n"
            "sky(T) = W <- S is T - 1, sky(S) = V, turns(V, W, P) : P\nquery sky(2)",
            {"sky(2)=sun": 0.76, "sky(2)=cloud": 0, "sky(2)=rain": 0.24},
        ),
        (LEVEL + "a ; b : 0.6, 0.4\nlevel = low <- a\nlevel = high <- b", {"level=high": 0.4}),
        (LEVEL + "a : 0.6\nb <- not a\nlevel = low <- a\nlevel = high <- b", {"level=high": 0.4}),
        (
            LEVEL + "comb(level): noisy-max\nlevel = high : 0.5\nlevel = high : 0.5",
            {"level=high": 0.75},
        ),
    ],
)
def test_meaning(text, expected):
    assert compute_priors(ground_text(text)) == pytest.approx(expected)


def test_an_instance_is_one_cause_however_it_is_called():
    problem = ground_text(
        "e(a, b)\np(X, Y) <- e(X, Y) : 0.5\nq <- p(a, _), p(_, b), p(a, b)\nquery q\nquery p(X, Y)"
    )
    assert list_causes_of(problem, "p(a,b)") == [([0.5, 0.5], [])]
    assert list_causes_of(problem, "q") == [([0, 1], [[0, 1, 1, 1]])]


def test_what_is_certain_is_evaluated_away():
    problem = ground_text(
        "e(a, b)\ne(b, a)\ne(c, d) : 0.5\nr(a)\nr(Y) <- r(X), e(X, Y)\n"
        "p <- r(b), not r(d) : 0.5\np <- not r(a)\np <- e(c, d), not e(c, d)\nquery p"
    )
    assert list(problem.network.names) == ["p"]
    assert list_causes_of(problem, "p") == [([0.5, 0.5], [])]


def test_certain_and_underivable_queries_have_nodes():
    problem = ground_text("a(x)\nb(y)\nquery a(x)\nquery a(y)")
    assert list_causes_of(problem, "a(x)") == [([0, 1], [])]
    assert list_causes_of(problem, "a(y)") == []


def test_negation_of_a_certain_predicate_ends_a_recursion():
    text = "n(0)\nn(N) <- n(M), not done(M), N is M + 1\ndone(M) <- M >= 3\nquery n(X)"
    assert list_labels(ground_text(text)) == ["n(0)", "n(1)", "n(2)", "n(3)"]


def test_with_no_goals_everything_derivable_is_asked():
    problem = ground_text("a(1)\nb(X) <- a(X) : 0.5\nc <- not a(1)\nbig(X) <- X > 3")
    assert sorted(list_labels(problem)) == ["a(1)", "b(1)"]


def test_instances_come_in_natural_order():
    assert list_labels(ground_text("p(10)\np(9)\nquery p(X)")) == ["p(9)", "p(10)"]
    text = "domain d = {z, a}\nrelation p(d)\np(a)\np(z)\nquery p(X)"
    assert list_labels(ground_text(text)) == ["p(z)", "p(a)"]


def test_an_observed_pattern_covers_its_domains():
    program = load_text("domain d = {a, b}\nrelation p(d)\np(a) : 0.5\nquery p(X)")
    problem = ground_program(program, Goals(observe=program.queries)).problem
    assert [problem.network.names[node] for node in problem.observable] == ["p(a)", "p(b)"]


def test_opened_atoms_are_neither_certain_nor_impossible():
    program = load_text("a(1)\np <- a(X) : 0.5\nquery p\nquery a(1)\nquery a(2)")
    opened = [query.atom for query in program.queries[1:]]
    problem = ground_program(program, Goals(program.queries[:1], opened=opened)).problem
    assert [len(tests) for _, tests in list_causes_of(problem, "p")] == [1, 1]
    assert list_causes_of(problem, "a(1)") == [([0, 1], [])]
    assert list_causes_of(problem, "a(2)") == []


def test_exclusive_heads_share_one_helper():
    problem = ground_text("t : 0.5\na ; b ; c <- t : 0.2, 0.5, 0.3\nquery a\nquery b")
    assert list_causes_of(problem, "") == [([0, 0.2, 0.5, 0.3], [[0, 1, 1, 1]])]
    assert list_causes_of(problem, "b") == [([0, 1], [[1, 2, 2, 1]])]


def test_a_choice_is_kept_off_a_cycle():
    problem = ground_text("a : 0.5\nb ; c <- a : 0.2, 0.5\na <- b\nquery a")
    assert list_causes_of(problem, "") == [([0.3, 0.2, 0.5], [])]
    ((first, end),) = problem.network.cycles
    assert sorted(problem.network.names[first:end]) == ["a", "b"]


@pytest.mark.parametrize("written", ["1 - 1e-15", "0.999999999999999"])
def test_complements_keep_their_accuracy(written):
    assert list_causes_of(ground_text(f"a : {written}\nquery a"), "a")[0][0][0] == 1e-15
    looked_up = f"w(P) <- P is {written}\na <- w(P) : P\nquery a"
    assert list_causes_of(ground_text(looked_up), "a")[0][0][0] == 1e-15


def test_computed_floats_that_nearly_sum_to_one_do():
    problem = ground_text("a ; b ; c <- P is 1 / 3 : P, P, P\nquery a")
    assert list_causes_of(problem, "")[0][0][0] == 0


def test_rows_belong_to_one_clause():
    network = ground_text("n(1)\nn(2)\np(X) <- n(X) : 0.5\nq <- p(_) : 0.5\nquery q").network
    assert sorted(network.row_line) == [3, 4]


def test_unknowns_are_never_structural():
    problem = ground_text("a : ?1\nb ; c <- not a : ?, 0.2\nquery b")
    network = problem.network
    assert [(network.parameters[at], n) for at, n in network.unknowns] == [(1, 0), (0.4, 1)]


def test_unknowns_keep_their_parameters_in_a_table():
    text = SKY + "sky(0) = sun : ?\nsky(0) = cloud : 0.2\nsky(0) = rain : ?\nquery sky(0)"
    network = ground_text(text).network
    assert network.parameters.tolist() == [0.4, 0.2, 0.4]
    assert network.unknowns.tolist() == [[0, 0], [2, 1]]


@pytest.mark.parametrize(
    "body", list(itertools.permutations(["n(X)", "Y is 6 / X", "nonzero(X, _)"]))
)
def test_a_guard_protects_arithmetic_wherever_it_is(body):
    text = f"n(0)\nn(2)\nk(2)\nnonzero(X, a) <- k(X)\np(Y) <- {', '.join(body)}\nquery p(Y)"
    assert list_labels(ground_text(text)) == ["p(3)"]


def test_a_literal_waits_for_the_bindings_that_it_needs():
    text = "n(5)\nm(X) <- n(X) : 0.5\nbig(X) <- X > 3\np <- big(X), m(X)\nquery p"
    assert compute_priors(ground_text(text)) == {"p": 0.5}


def test_negation_through_a_predicate_need_not_be_a_cycle():
    text = "even(0)\neven(N) <- N > 0, M is N - 1, not even(M)\nquery even(2000)"
    assert compute_priors(ground_text(text)) == {"even(2000)": 1}


def test_deep_and_long_programs():
    deep = ground_text("up(0)\nup(T) <- T > 0, S is T - 1, up(S) : 0.9\nquery up(5000)")
    assert deep.network.node_count == 5000
    chain = "".join(f"a{i + 1} <- a{i} : 0.9\n" for i in range(1500))
    assert ground_text(f"a0 : 0.5\n{chain}query a1500").network.node_count == 1501
    body = ", ".join(f"e(X{i}, X{i + 1})" for i in range(50))
    assert compute_priors(ground_text(f"e(a, a) : 0.5\np <- {body}\nquery p")) == {"p": 0.5}


def test_many_ground_clauses_keep_their_own_lines():
    rules = "".join(f"p({i + 1}) <- p({i}), not q({i}) : 0.5\n" for i in range(30))
    network = ground_text(f"p(0) : 0.5\n{rules}q(99)\nquery p(30)").network
    assert network.row_line[network.cause_row].tolist() == list(range(1, 32))


def test_long_lists():
    text = """
copies(0, [])
copies(N, [a|T]) <- N > 0, M is N - 1, copies(M, T)
len([], 0)
len([_|T], N) <- len(T, M), N is M + 1
p(N) <- copies(1000, L), copies(999, K), L != K, len(L, N)
query p(N)
"""
    assert list_labels(ground_text(text)) == ["p(1000)"]


def test_a_problem_can_be_pickled():
    problem = pickle.loads(pickle.dumps(ground_text("p('a b', [1, 2.5]) : 0.5\nquery p(X, Y)")))
    assert list_labels(problem) == ["p('a b',[1,2.5])"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("p(X) : 0.5\nquery p(X)", "nothing binds the variable X.*domain"),
        ("q(a)\np <- not q(X)\nquery p", "variable X"),
        ("n(a)\np <- n(X), X > 1\nquery p", r"test.phc:2:.*needs a number, but got a"),
        ("n(0)\np(Y) <- n(X), Y is 1 / X\nquery p(Y)", "division by zero"),
        ("n(0)\nm(0, a)\nk(X, Y) <- m(X, Y)\np <- n(X), 1 / X > 0, k(X, _)\nquery p", "by zero"),
        ("n(9)\np(Y) <- n(X), Y is X ** (X ** (X ** X))\nquery p(Y)", "overflow"),
        ("n(2)\nn(Y) <- n(X), Y is X + X\nquery n(X)", "overflow"),
        ("n(0)\np(Y) <- n(X), Y is log(X)\nquery p(Y)", "not defined"),
        ("n(2)\np <- n(P) : P\nquery p", "from 0 to 1"),
        ("n(0.6)\np ; q <- n(P) : P, P\nquery p", "sum to 1.2"),
        ("plant(fern)\nspots(P) <- plant(P) : 0.1\nevidence spots(fren)", "fern"),
        (
            "d : 0.6\na <- d, not c\nb <- a\nc <- b : 0.5\nquery a",
            r"test.phc:2: a depends on not c\s+test.phc:4: c depends on b\s+test.phc:3: b dep",
        ),
        ("b : 0.5\na <- not (a, b)\nquery a", "a depends on not a"),
        ("a : 0.5\na <- b : 0.6\nb <- a : 0.5\ncomb(a): max\nquery b", "only noisy-or"),
        (LEVEL + "a : 0.5\nlevel = low <- a", "gap: no row applies when not a.*noisy-max"),
        (LEVEL + "a : 0.5\nlevel = low <- a\nlevel = high", "overlap: both apply when a"),
        (LEVEL + "a ; b : 0.5, 0.4\nlevel = low <- a\nlevel = high <- b", "gap"),
        (LEVEL + "level = low : 0.5\nlevel = high : 0.4", "sum to 0.9.*noisy-max"),
        (LEVEL + "v(mid)\nlevel = V <- v(V)", "mid is not one of"),
        ("relation x in {u, v}\na : 0.5\nx = u <- a\np <- x = v\nquery p", "gap"),
    ],
)
def test_mistakes(text, message):
    with pytest.raises(InputError, match=message):
        ground_text(text)


@pytest.mark.parametrize(
    "clause",
    [
        "n(Y) <- n(X), Y is X + 1",
        "n(X) <- Y is X + 1, n(Y)",
        "n(s(X)) <- n(X)",
        "n(f(X, X)) <- n(X)",
        "n([a|X]) <- n(X)",
        "n(X) <- between(1, 10 ** 30, X)",
    ],
)
def test_grounding_that_does_not_end_names_its_clause(clause, monkeypatch):
    monkeypatch.setenv("HORN2BN_MAX_GROUND_SIZE", "30000")
    query = "n(1)" if "n(Y)" in clause[5:] else "n(X)"
    with pytest.raises(LimitError, match=r"test\.phc:2:"):
        ground_text(f"n(0)\n{clause}\nquery {query}")


def test_every_builtin_mode_has_a_solver():
    assert {name: tuple(solvers) for name, solvers in PRIMITIVES.items()} == dict(BUILTIN_INPUTS)
