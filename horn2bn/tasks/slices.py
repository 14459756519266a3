"""Summing the slices of a part that does not fit the memory whole."""

from collections.abc import Iterable
from math import exp, inf, log

import numpy as np

from horn2bn.circuit.circuit import Circuit
from horn2bn.circuit.evaluator import Evaluator
from horn2bn.compiler.dense.conditioning import Conditioning
from horn2bn.compiler.dense.slicing import Sliced
from horn2bn.runtime.arrays import Floats, Ints
from horn2bn.runtime.parallel import Workers
from horn2bn.runtime.progress import report_progress

_MAX_TASK_COUNT = 256
_NO_PORTS, _NO_ROWS = np.zeros((0, 2), np.int64), np.zeros((0, 1), np.int32)


def sum_slices(part: Sliced, outputs: Ints, workers: Workers) -> tuple[float, Floats]:
    """The part's log evidence, and the outputs' posteriors, which are 0 outside it."""
    slices = part.conditioning.slices
    # The tasks do not depend on the workers, so neither does the rounding of their sum.
    size = -(-slices // _MAX_TASK_COUNT)
    tasks = [range(slices)[first : first + size] for first in range(0, slices, size)]
    shared = part.circuit, part.conditioning, outputs
    return _mix_slices(workers.map(_sum_some, shared, tasks, part.max_concurrency), len(outputs))


def _sum_some(shared: tuple[Circuit, Conditioning, Ints], numbers: range) -> tuple[float, Floats]:
    circuit, conditioning, outputs = shared

    def evaluate(number: int) -> tuple[float, Floats]:
        report_progress("Summing slices", number / conditioning.slices)
        evaluator = Evaluator(conditioning.select(circuit, number), outputs, _NO_PORTS)
        log_evidence, posteriors = evaluator.evaluate(_NO_ROWS)
        return log_evidence, posteriors[:, 0]

    return _mix_slices(map(evaluate, filter(conditioning.is_possible, numbers)), len(outputs))


def _mix_slices(slices: Iterable[tuple[float, Floats]], outputs: int) -> tuple[float, Floats]:
    """Weighs each slice by its evidence, relative to the greatest so far, so none underflows."""
    peak, total, sums = -inf, 0.0, np.zeros(outputs)
    for log_evidence, posteriors in slices:
        if log_evidence > -inf:
            higher = max(peak, log_evidence)
            old, new = exp(peak - higher), exp(log_evidence - higher)
            peak, total, sums = higher, old * total + new, old * sums + new * posteriors
    return (peak + log(total), sums / total) if total else (-inf, sums)
