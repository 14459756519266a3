"""A way to draw a part's nodes one after another, with an eye to the evidence."""

from typing import Any, NamedTuple

import numpy as np


class Proposal(NamedTuple):
    """Each *step* draws one node, by the product of some *factors*: tables over a scope of nodes
    already drawn, and then over its own values. A node with no factor has one possible value.

    Over all steps, the factors and `exp(log_first)` multiply to a world's probability.
    """

    order: Any  # the node of each step
    value_start: Any  # of each node
    counts: Any  # of each node: how many of its values the tables have
    ranks: Any  # of each value: its place among those, or -1
    factor_start: Any  # of each step
    scope_first: Any  # of each factor
    scope_end: Any
    scopes: Any
    table_first: Any
    tables: Any
    bias: Any  # of each value: how much more often it is drawn, as learned from earlier samples
    log_first: float
    is_exact: bool = False  # whether it is the posterior itself

    @property
    def work(self) -> int:
        """Loop turns a sample."""
        cells = self.counts[self.order] @ np.diff(self.factor_start)
        return int(len(self.ranks) + cells + (self.scope_end - self.scope_first).sum() // 4)
