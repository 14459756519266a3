"""Ragged arrays: owner `i` has the items from `start[i]` up to `start[i + 1]`."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Ints = NDArray[np.int64]
type Floats = NDArray[np.float64]
type Flags = NDArray[np.bool_]


def create_int_array(values: ArrayLike) -> Ints:
    return np.array(values, dtype=np.int64)


def compute_offsets(counts: ArrayLike) -> Ints:
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])


def get_item_counts(start: Ints, owners: Ints) -> Ints:
    return start[owners + 1] - start[owners]


def concatenate_ranges(firsts: Ints, counts: Ints) -> Ints:
    """Each `range(first, first + count)`, one after another."""
    bounds = compute_offsets(counts)
    return np.repeat(firsts - bounds[:-1], counts) + np.arange(bounds[-1])


def get_item_indices(start: Ints, owners: Ints) -> Ints:
    return concatenate_ranges(start[owners], get_item_counts(start, owners))


def gather_items(start: Ints, owners: Ints) -> tuple[Ints, Ints]:
    """The owners' items in turn, and where each owner's begin among them."""
    return get_item_indices(start, owners), compute_offsets(get_item_counts(start, owners))
