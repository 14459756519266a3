"""Sharing rows of evidence out among the workers."""

from functools import partial

import numpy as np

from horn2bn.circuit.circuit import Offsets
from horn2bn.circuit.evaluator import Evaluator
from horn2bn.runtime.arrays import Floats
from horn2bn.tasks.settings import Settings

_MIN_TASK_WORK = 20_000_000  # products; a smaller piece would not repay its trip
_MAX_CELL_COUNT = 1 << 19  # of a piece's evidence and results


def partition_rows(
    evaluator: Evaluator, codes: Offsets, settings: Settings
) -> tuple[Floats, Floats]:
    """As `evaluate_rows`, and with the same result wherever it runs."""
    workers, memory, rows = settings.workers, settings.budget.memory, codes.shape[1]
    if workers.is_default:  # The evaluator's own threads need no copies.
        return evaluator.evaluate_rows(codes, memory, settings.threads)
    lanes = evaluator.choose_lane_count(rows, memory, settings.threads)
    size = max(rows // (2 * workers.width), _MIN_TASK_WORK // evaluator.schedule.work)
    size = min(size, _MAX_CELL_COUNT // (len(codes) + len(evaluator.outputs) + 1))
    size = size // lanes * lanes + lanes  # The same rows then run side by side.
    log_evidence, counts = np.empty(rows), np.empty((len(evaluator.outputs), rows))
    pieces = [slice(first, first + size) for first in range(0, rows, size)]
    max_concurrency = evaluator.count_arenas(memory) // lanes
    run = partial(_evaluate_partition, memory=memory, lanes=lanes)
    results = workers.map(run, evaluator, [codes[:, piece] for piece in pieces], max_concurrency)
    for piece, result in zip(pieces, results, strict=True):
        log_evidence[piece], counts[:, piece] = result
    return log_evidence, counts


def _evaluate_partition(
    evaluator: Evaluator, codes: Offsets, memory: float, lanes: int
) -> tuple[Floats, Floats]:
    return evaluator.evaluate_rows(np.ascontiguousarray(codes), memory, 1, lanes=lanes)
