"""From a table to a network: one search if it is complete, and otherwise structural EM."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from horn2bn.formats.tables.opening import open_cases
from horn2bn.learning.em import EMOptions, EMResult, fit_parameters
from horn2bn.learning.parameters import Outcome, create_network_outcome
from horn2bn.learning.structure.climbing import search_by_hill_climbing
from horn2bn.learning.structure.completion import complete_cases
from horn2bn.learning.structure.graphs import (
    Edges,
    get_parents,
    make_constraints,
    sort_topologically,
)
from horn2bn.learning.structure.scores import LIKELIHOOD, Counts, Scorer, make_criterion
from horn2bn.learning.structure.search import Search
from horn2bn.learning.structure.table import EncodedDataset, read_table
from horn2bn.learning.structure.trees import find_best_tree
from horn2bn.network.builder import NetworkBuilder
from horn2bn.network.network import Problem
from horn2bn.runtime.errors import BudgetError
from horn2bn.tasks.settings import Settings

_MAX_ROUND_COUNT, _IDLE_ROUNDS = 30, 2
_START_PRIOR = 0.5  # EM is slow to leave a start that is near 0.


class Structure(NamedTuple):
    outcome: Outcome
    edges: Sequence[tuple[str, str]]  # (parent, child)
    score: float


def learn_network(
    rows: object, ignored: Sequence[str], search: Search, settings: Settings, em_options: EMOptions
) -> Structure:
    table = read_table(open_cases(rows), ignored)
    fitted, edges, score = _Learner(table, search, settings).learn(em_options)
    outcome = create_network_outcome(fitted.problem._replace(observable=()), fitted)
    named = [(table.names[parent], table.names[child]) for child, parent in np.argwhere(edges)]
    return Structure(outcome, tuple(named), score)


class _Found(NamedTuple):
    fit: EMResult
    edges: Edges
    score: float


class _Learner:
    def __init__(self, table: EncodedDataset, search: Search, settings: Settings) -> None:
        self._table = table
        self._search = search
        self._constraints = make_constraints(table.names, table.sizes, search)
        self._settings = settings
        rows = float(table.data.weights.sum())
        self._criterion = make_criterion(search.score, rows, search.imagined_rows)
        self._random = np.random.default_rng(settings.seed)

    def learn(self, em_options: EMOptions) -> _Found:
        data = self._table.data
        if (data.codes < 0).any():
            return self._run_structural_em(em_options)
        counts = Counts(data.codes, data.weights, self._table.sizes)
        edges = self._find_best_graph(counts, self._constraints.required)
        fitted = fit_parameters(self._build_problem(edges, None), data, self._settings, em_options)
        return _Found(fitted, edges, self._create_scorer(counts).score_graph(edges))

    def _run_structural_em(self, em_options: EMOptions) -> _Found:
        """Searches on rows completed by the last network, and fits the next (Friedman 1997)."""
        data, settings = self._table.data, self._settings
        edges, best, idle = self._constraints.required, None, 0
        fitted = fit_parameters(self._build_problem(edges, None), data, settings, em_options)
        for _ in range(_MAX_ROUND_COUNT):
            try:
                rows = complete_cases(fitted.problem, data, settings, self._random)
                counts = Counts(*rows, self._table.sizes)
                edges = self._find_best_graph(counts, edges)
                fitted = fit_parameters(
                    self._build_problem(edges, counts), data, settings, em_options
                )
            except BudgetError as error:
                if best is None:
                    raise BudgetError(f"{error}; or lower --max-parents") from None
                warnings = [*best.fit.warnings, f"the search ended early, at a graph where {error}"]
                return best._replace(fit=best.fit._replace(warnings=warnings))
            # The score of the completed rows, with the likelihood of the observed cells in place
            # of their own. That is exact for BIC and AIC, and Cheeseman and Stutz's for BDeu.
            likelihood = Scorer(counts, LIKELIHOOD, settings.threads).score_graph(edges)
            score = self._create_scorer(counts).score_graph(edges) - likelihood + fitted.history[-1]
            idle += 1
            if best is None or (score > best.score and not np.array_equal(edges, best.edges)):
                best, idle = _Found(fitted, edges, score), 0
            if idle == _IDLE_ROUNDS:
                break
        assert best is not None
        return best

    def _create_scorer(self, counts: Counts) -> Scorer:
        return Scorer(counts, self._criterion, self._settings.threads)

    def _find_best_graph(self, counts: Counts, start: Edges) -> Edges:
        method, constraints = self._search.method, self._constraints
        if method == "tree":
            return find_best_tree(Scorer(counts, LIKELIHOOD, self._settings.threads), constraints)
        tabu, restarts = method == "tabu", self._search.restarts
        return search_by_hill_climbing(
            self._create_scorer(counts), constraints, start, tabu, restarts, self._random
        )

    def _build_problem(self, edges: Edges, counts: Counts | None) -> Problem:
        """The network, with tables to start a fit from: those of the counts, or uniform ones."""
        builder, sizes = NetworkBuilder(), self._table.sizes
        nodes: dict[int, int] = {}
        for child in sort_topologically(edges):
            parents = get_parents(edges, child)
            table = np.full(sizes[[*parents, child]], _START_PRIOR)
            if counts is not None:
                table += counts.score_family(child, parents)[0]
            nodes[child] = builder.add_table_node(
                self._table.names[child],
                self._table.states[child],
                [nodes[parent] for parent in parents],
                table / table.sum(axis=-1, keepdims=True),
            )
        return Problem(builder.build(), (), (), [nodes[column] for column in range(len(edges))])
