"""Many rows of evidence through one model."""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from horn2bn.circuit.circuit import Offsets
from horn2bn.formats.columns import KEEP_ADVICE, encode_batch, find_columns, match_columns
from horn2bn.formats.tables.cells import QUOTED_MARKERS
from horn2bn.formats.tables.opening import get_paths
from horn2bn.formats.tables.results import concatenate_batches, convert_to_input_type
from horn2bn.formats.tables.table import Batch, Table
from horn2bn.network.network import Problem
from horn2bn.runtime.arrays import Floats
from horn2bn.runtime.errors import BudgetError, EstimateError, ImpossibleEvidenceError, InputError
from horn2bn.runtime.progress import report_progress
from horn2bn.tasks.compiled import LOG_EVIDENCE, Compiled, compile_problem, make_signature
from horn2bn.tasks.marginals import compute_marginals_without_diagnosis
from horn2bn.tasks.settings import Options, Settings, parse_options, remove_cluster_options

_BATCH_CELLS = 2_000_000


def choose_batch_size(width: int) -> int:
    return max(64, min(1 << 17, _BATCH_CELLS // (width + 1)) // 64 * 64)


class RowByRow:
    """Stands in for a circuit that is over the budget. Each distinct row is a query of its own,
    which its evidence may bring within the budget, and which has the whole time."""

    def __init__(self, problem: Problem, options: Options) -> None:
        self._problem, self._options = problem, options
        self.signature = make_signature(problem, 0.0, "")
        self.index = dict.fromkeys(self.signature.queries)

    def score(self, codes: Offsets, settings: Settings) -> dict[str, Floats]:
        """As a circuit's, with a column of standard errors for each query, 0 where it is exact."""
        distinct, inverse = np.unique(codes.T, axis=0, return_inverse=True)
        tasks = [(number / len(distinct), row) for number, row in enumerate(distinct.tolist())]
        # A row may take the whole memory.
        rows = settings.workers.map(RowByRow._answer_row, self, tasks, max_concurrency=1)
        headers = [*self.index, *(f"stderr({label})" for label in self.index), LOG_EVIDENCE]
        results = np.array(rows, np.float64).reshape(-1, len(headers)).T
        return dict(zip(headers, results[:, inverse.ravel()], strict=True))

    def _answer_row(self, task: tuple[float, list[int]]) -> list[float | None]:
        done, row = task
        report_progress("Scoring", done)
        case = self._problem.add_observations(row)
        blanks = [None] * (2 * len(self.index))
        try:
            answers = compute_marginals_without_diagnosis(case, parse_options(self._options))
        except ImpossibleEvidenceError:
            return [*blanks, -np.inf]
        except EstimateError:
            return [*blanks, None]  # The other rows go on.
        stderr = [(answers.stderr or {}).get(label) or 0.0 for label in self.index]
        return [*answers.values(), *stderr, answers.log_evidence]


def create_scorer(problem: Problem, options: Options) -> Compiled | RowByRow:
    options = remove_cluster_options(options)
    settings = parse_options(options)
    if settings.method in ("auto", "exact"):
        try:
            return compile_problem(problem, settings)
        except BudgetError:
            if settings.method == "exact":
                raise
    return RowByRow(problem, options)


class Scoring:
    def __init__(
        self,
        model: Compiled | RowByRow,
        rows: Any,
        table: Table,
        keep: Sequence[str],
        settings: Settings,
    ) -> None:
        self._model, self._rows, self._table, self._settings = model, rows, table, settings
        observable, states = model.signature.observable, model.signature.states
        self._observed = match_columns(table, observable, states, keep, KEEP_ADVICE)
        self._kept = find_columns(table, keep)
        # A kept column may be the true value of a query, to be compared with its posterior.
        self._headers = {label: f"P({label})" for label in model.index if label in self._kept}
        headers = [*self._kept, *(self._headers.get(q, q) for q in model.index), LOG_EVIDENCE]
        for header, count in Counter(headers).items():
            if count > 1:
                raise InputError(f"two columns of the result would be called {header}; rename one")

    def iterate_batches(self) -> Iterator[dict[str, Any]]:
        """For each batch, the kept columns and then the results."""
        width = len(self._table.headers) + len(self._model.index)
        for batch in self._table.read_batches(choose_batch_size(width)):
            kept = {header: _get_plain_column(batch, index) for header, index in self._kept.items()}
            yield kept | self._compute_results(batch)

    def build_table(self) -> Any:
        if get_paths(self._rows):
            return concatenate_batches(self.iterate_batches())
        (whole,) = self._table.read_batches(sys.maxsize)
        return convert_to_input_type(self._rows, self._compute_results(whole), self._kept)

    def _compute_results(self, batch: Batch) -> dict[str, Any]:
        codes = encode_batch(batch, self._observed, len(self._model.signature.observable))
        results = self._model.score(codes, self._settings)
        return {self._headers.get(label, label): column for label, column in results.items()}


def _get_plain_column(batch: Batch, position: int) -> Any:
    column = batch.columns[position]
    is_text_series = batch.is_text and not isinstance(column, list)
    return column.replace(dict(QUOTED_MARKERS)) if is_text_series else column
