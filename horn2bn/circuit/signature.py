"""The names of a circuit's outputs, inputs and parameters."""

from collections.abc import Sequence
from typing import NamedTuple

from horn2bn.network.parameters import TableShape, Tie


class Signature(NamedTuple):
    queries: Sequence[str]
    observable: Sequence[str]
    states: Sequence[Sequence[str] | None]  # of each observable atom
    log_constant: float
    reason: str
    warnings: Sequence[str]
    ties: Sequence[Tie] = ()
    tables: Sequence[TableShape] = ()
