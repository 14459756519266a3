"""Proving that a circuit from outside keeps every kernel within its arrays."""

import numpy as np

from horn2bn.circuit.circuit import STRIDES, Circuit
from horn2bn.network.gates import FIRST_PARAMETER, ONE, ZERO
from horn2bn.runtime.arrays import Ints, compute_offsets, concatenate_ranges

_LARGEST = 2**31 - 1


def validate_circuit(circuit: Circuit) -> None:
    """Raises ValueError, with what is wrong."""
    values, first_input, sizes, leaf_start, entries, steps, patterns, triples = circuit
    shapes = [array.shape[1:] for array in (values, sizes, leaf_start, entries, *circuit[5:])]
    require_condition(shapes == [(), (), (), (), (3,), (7,), (3,)], "an array has the wrong shape")
    require_condition(FIRST_PARAMETER <= first_input <= len(values), "first_input is out of range")
    require_condition(((values >= 0) & (values <= 1)).all(), "a parameter is no probability")
    require_condition(
        values[ZERO] == 0 and values[ONE] == 1 and ONE in entries, "a constant is missing"
    )
    require_condition(is_in_range(entries, 0, len(values) - 1), "a cell has no value")

    leaves = len(leaf_start)
    require_condition(
        len(steps) and len(sizes) == leaves + len(steps), "sizes must have one entry for each table"
    )
    require_condition(
        is_in_range(sizes, 1, _LARGEST) and sizes[-1] == 1, "a table has a wrong size"
    )
    require_condition(
        is_in_range(leaf_start, 0, len(entries) - sizes[:leaves]),
        "an index in leaf_start is out of range",
    )
    stored = np.unique(np.column_stack([leaf_start, leaf_start + sizes[:leaves]]), axis=0)
    require_condition((stored[1:, 0] >= stored[:-1, 1]).all(), "leaves overlap")
    results = leaves + np.arange(len(steps))
    require_condition(
        is_in_range(steps[:, :2], 0, results[:, None] - 1), "a step reads a later table"
    )
    require_condition(
        len(np.unique(steps[:, :2])) == 2 * len(steps) == len(sizes) - 1, "it is no tree"
    )
    require_condition(is_in_range(steps[:, 2], 0, len(patterns) - 1), "a step has no pattern")

    outer, inner, end, run = patterns[:, :STRIDES].T
    strides = patterns[:, STRIDES:]
    require_condition(
        is_in_range(patterns, 0, _LARGEST) and is_in_range(triples, 0, _LARGEST),
        "an offset is negative",
    )
    require_condition(
        is_in_range(inner, outer + 1, end) and is_in_range(end, 0, len(triples)),
        "triples are missing",
    )
    require_condition((outer[1:] >= end[:-1]).all(), "patterns overlap")
    require_condition(
        is_in_range(strides, 0, 1) and is_in_range(strides.sum(axis=1), 2, 3), "a stride is wrong"
    )
    require_condition(
        is_in_range(run, 1, 2.0**60 / (inner - outer) / (end - inner + 1)), "a run is wrong"
    )
    reach = _compute_column_maxima(circuit, outer, inner) + _compute_column_maxima(
        circuit, inner, end
    )
    reach += (run[:, None] - 1) * strides
    tables = np.column_stack([results, steps[:, :2]])
    require_condition((reach[steps[:, 2]] < sizes[tables]).all(), "a step reaches outside a table")


def _compute_column_maxima(circuit: Circuit, first: Ints, end: Ints) -> Ints:
    """Each column's greatest value in each range of triples. An empty range gives its first."""
    counts = np.maximum(end - first, 1)
    rows = circuit.triples[concatenate_ranges(first, counts).clip(max=len(circuit.triples) - 1)]
    greatest: Ints = (
        np.maximum.reduceat(rows, compute_offsets(counts)[:-1]) * (end > first)[:, None]
    )
    return greatest.astype(np.int64)


def is_in_range(array: np.ndarray, least: object, greatest: object) -> bool:
    return bool(((array >= least) & (array <= greatest)).all())


def require_condition(condition: object, complaint: str) -> None:
    if not condition:
        raise ValueError(complaint)
