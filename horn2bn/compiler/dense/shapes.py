"""The layout of a leaf table, apart from its numbers. A relational model has very few."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from horn2bn.network.gates import ONE, Outcomes
from horn2bn.runtime.arrays import Ints

SLOT_SHIFT = 32
_SPARSE_CELLS, _SPARSE_DENSITY = 24, 0.5

# Each cause's tests, as (axis, mask), and its outcomes; a certain one has a single outcome.
type CauseForms = tuple[tuple[tuple[tuple[int, int], ...], Outcomes], ...]


def list_mask_values(mask: int) -> list[int]:
    return [value for value in range(mask.bit_length()) if mask >> value & 1]


def _unpack_mask(mask: int, size: int) -> NDArray[np.bool_]:
    """Whether each value is in the mask, which may be negative."""
    packed = (mask & (1 << size) - 1).to_bytes(size // 8 + 1, "little")
    return np.unpackbits(np.frombuffer(packed, np.uint8), count=size, bitorder="little").view(bool)


class Shape:
    """Cell `slot << SLOT_SHIFT | offset` holds `values[bases[slot] + offset]`, where the bases come
    from a factor and `bases[0]` is 0. So the codes ZERO and ONE stand for themselves."""

    def __init__(self, codes: Ints) -> None:
        self.codes = codes
        self.nonzero = int(np.count_nonzero(codes))
        self.has_zeros = self.nonzero < codes.size
        self.is_unit = codes.size == 1 and codes.item() == ONE
        sparse = codes.size >= _SPARSE_CELLS and self.nonzero <= _SPARSE_DENSITY * codes.size
        # The share of the cells that is stored and multiplied.
        self.density = self.nonzero / codes.size if sparse else 1.0
        self._supports: dict[tuple[int, ...], tuple[int, ...]] = {}
        self._restrictions: dict[tuple[int, ...], tuple[Shape, tuple[int, ...]]] = {}

    def support(self, domains: tuple[int, ...]) -> tuple[int, ...]:
        """The values on each axis that some nonzero cell within the domains has."""
        if domains not in self._supports:
            alive = self._within(domains) != 0
            axes = range(alive.ndim)
            self._supports[domains] = tuple(
                sum(
                    flag << value
                    for value, flag in zip(
                        list_mask_values(domain),
                        alive.any(tuple(other for other in axes if other != axis)).tolist(),
                        strict=True,
                    )
                )
                for axis, domain in enumerate(domains)
            )
        return self._supports[domains]

    def restrict(self, domains: tuple[int, ...]) -> tuple[Shape, tuple[int, ...]]:
        """The cells within the domains, and the axes along which they still vary."""
        if domains not in self._restrictions:
            codes = self._within(domains)
            varies = [(codes != codes.take([0], axis)).any() for axis in range(codes.ndim)]
            kept = tuple(axis for axis, flag in enumerate(varies) if flag)
            codes = codes[(*(slice(None) if flag else 0 for flag in varies), ...)]
            shape = self if codes.shape == self.codes.shape else Shape(codes)
            self._restrictions[domains] = shape, kept
        return self._restrictions[domains]

    def _within(self, domains: tuple[int, ...]) -> Ints:
        codes = self.codes
        for axis, domain in enumerate(domains):
            if domain.bit_count() < codes.shape[axis]:
                codes = codes.take(list_mask_values(domain), axis)
        return codes


def tabulate_causes(parent_sizes: Sequence[int], size: int, causes: CauseForms) -> Shape | None:
    """One table for some causes of a gate, with the value fired on the last axis.

    Each cell must be a single parameter, so there is none if an uncertain cause can apply
    together with another.
    """
    fired = np.zeros(parent_sizes, np.int64)  # by the certain causes
    applying = np.zeros(parent_sizes, np.int64)
    uncertain = np.zeros(parent_sizes, bool)
    codes = np.zeros((*parent_sizes, size), np.int64)
    for slot, (tests, outcomes) in enumerate(causes, 1):
        applies = np.ones(parent_sizes, bool)
        for axis, mask in tests:
            passes = _unpack_mask(mask, parent_sizes[axis])
            applies &= passes.reshape(-1, *[1] * (len(parent_sizes) - axis - 1))
        applying += applies
        if len(outcomes) == 1:
            np.maximum(fired, applies * outcomes[0][0], out=fired)
        else:
            uncertain |= applies
            for value, offset in outcomes:
                codes[..., value][applies] = slot << SLOT_SHIFT | offset
    if (uncertain & (applying > 1)).any():
        return None
    codes[(fired[..., None] == np.arange(size)) & ~uncertain[..., None]] = ONE
    return Shape(codes)
