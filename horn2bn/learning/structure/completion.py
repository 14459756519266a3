"""Filling in missing cells with exact draws from a network's joint posterior."""

import numpy as np

from horn2bn.circuit.circuit import Offsets
from horn2bn.circuit.evaluator import Evaluator
from horn2bn.learning.data import Data
from horn2bn.network.network import Problem
from horn2bn.runtime.arrays import Floats, Ints, compute_offsets
from horn2bn.runtime.progress import report_progress
from horn2bn.tasks.compiled import compile_problem
from horn2bn.tasks.scoring import choose_batch_size
from horn2bn.tasks.settings import Settings

# Chance patterns in the draws would pass for dependence, so each case is drawn several times.
_MAX_DRAWS_PER_CASE, _TARGET_DRAW_COUNT = 8, 100_000


def complete_cases(
    problem: Problem, data: Data, settings: Settings, random: np.random.Generator
) -> tuple[Offsets, Floats]:
    """Codes and weights with no cell missing. The draws of a row share its weight."""
    sizes = problem.network.sizes[list(problem.observable)]
    queries = [
        (n, v) for n, size in zip(problem.observable, sizes, strict=True) for v in range(size)
    ]
    evaluator = compile_problem(problem._replace(queries=queries), settings).evaluator
    has_gap = (data.codes < 0).any(axis=0)
    per_case = np.clip(_TARGET_DRAW_COUNT // data.weights[has_gap].sum(), 1, _MAX_DRAWS_PER_CASE)
    draws = np.where(has_gap, np.ceil(data.weights * per_case), 1).astype(np.int64)
    codes, step = np.repeat(data.codes, draws, axis=1), choose_batch_size(len(queries))
    for first in range(0, codes.shape[1], step):
        report_progress("Completing cases", first / codes.shape[1])
        _fill_missing_values(codes[:, first : first + step], evaluator, sizes, settings, random)
    return codes, np.repeat(data.weights / draws, draws)


def _fill_missing_values(
    codes: Offsets,
    evaluator: Evaluator,
    sizes: Ints,
    settings: Settings,
    random: np.random.Generator,
) -> None:
    """Each pass draws the first missing cell of every row, given all that the row has so far."""
    first_output, values = compute_offsets(sizes), np.arange(sizes.max())[:, None]
    while len(rows := np.flatnonzero((codes < 0).any(axis=0))):
        unfinished = np.ascontiguousarray(codes[:, rows])
        _, posteriors = evaluator.evaluate_rows(
            unfinished, settings.budget.memory, settings.threads
        )
        columns = (unfinished < 0).argmax(axis=0)
        outputs = first_output[columns] + np.minimum(values, sizes[columns] - 1)
        probabilities = posteriors[outputs, np.arange(len(rows))] * (values < sizes[columns])
        sums = probabilities.cumsum(axis=0)
        codes[columns, rows] = (sums < (1 - random.random(len(rows))) * sums[-1]).sum(axis=0)
