"""Cases to learn from, with equal rows merged."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from horn2bn.circuit.circuit import Offsets
from horn2bn.formats.columns import IGNORE_ADVICE, encode_batch, match_columns
from horn2bn.formats.tables.table import Batch, Table
from horn2bn.network.network import Problem
from horn2bn.runtime.arrays import Floats
from horn2bn.runtime.errors import InputError
from horn2bn.tasks.scoring import choose_batch_size


class Data(NamedTuple):
    codes: Offsets  # [column, row]: a value, or -1 where it is missing
    weights: Floats  # how often each row occurs
    locate: Callable[[int], str]  # where a row first occurs, in words


class RowLocations:
    """Where each row of a table came from, after its batch is gone."""

    def __init__(self) -> None:
        self.rows = 0
        self._firsts: list[int] = []
        self._locators: list[Callable[[int], str]] = []

    def add(self, batch: Batch) -> None:
        self._firsts.append(self.rows)
        self._locators.append(batch.create_locator())
        self.rows += batch.row_count

    def locate(self, row: int) -> str:
        batch = bisect_right(self._firsts, row) - 1
        return self._locators[batch](row - self._firsts[batch])


def merge_rows(codes: Offsets, locate: Callable[[int], str]) -> Data:
    """The distinct rows, in order of appearance."""
    kind = np.min_scalar_type(-int(codes.max(initial=0)) - 1)
    packed = np.zeros((codes.shape[1], len(codes) + 1), kind)
    packed[:, :-1] = codes.T
    keys = packed.view(f"V{packed.strides[0]}").ravel()
    _, first, counts = np.unique(keys, return_index=True, return_counts=True)
    order = first.argsort()
    first = first[order]
    return Data(
        codes.take(first, axis=1),
        counts[order].astype(np.float64),
        lambda row: locate(int(first[row])),
    )


def read_data(cases: Table, problem: Problem, ignored: Sequence[str]) -> Data:
    """A column for each of the problem's observable nodes."""
    atoms = [problem.network.names[node] for node in problem.observable]
    states = [problem.network.states[node] for node in problem.observable]
    columns = match_columns(cases, atoms, states, ignored, IGNORE_ADVICE)
    parts, locations = [], RowLocations()
    for batch in cases.read_batches(choose_batch_size(len(cases.headers))):
        parts.append(encode_batch(batch, columns, len(atoms)))
        locations.add(batch)
    if not locations.rows:
        raise InputError("the data has no rows")
    return merge_rows(np.concatenate(parts, axis=1), locations.locate)


def create_single_case() -> Data:
    """A row with no columns, which stands for the problem's own evidence."""
    return Data(np.zeros((0, 1), np.int32), np.ones(1), lambda _: "the program's evidence")
