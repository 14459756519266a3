"""The ground form: a Bayesian network as flat arrays, and what is asked of it."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from horn2bn.runtime.arrays import Flags, Floats, Ints

# Bits of Network.row_role.
COMPUTED = 1  # from its clause's variables, so each cause that shares it has a parameter of its own
SWAPPED = 2  # the reverse of the two-valued row that was written
COMPLETE = 4  # Its first value is written too, and is not what the others leave.


class Network(NamedTuple):
    """Nodes with values 0, 1, ..., never changed once built.

    A *cause node* takes the highest value that its causes fire, or 0. A cause applies when all
    its tests hold, and then fires a value drawn from its row of `parameters`. A *table node* has
    no causes, but a row for each joint value of its parents, the last parent varying fastest.

    Parents come before their children, except inside a cycle. The nodes of a cycle are adjacent
    two-valued cause nodes that test each other only for truth, and take the least model.
    An intervention may leave them no longer strongly connected.

    An array named `x_start` has one more entry than there are owners: owner `i` has the items from
    `x_start[i]` up to `x_start[i + 1]`.
    """

    # One entry a node.
    names: Sequence[str]  # as answers spell them; "" for a helper, which the user never wrote
    states: Sequence[tuple[str, ...] | None]  # None for false and true, and for a helper
    sizes: Ints
    is_combiner: Flags  # a helper that implements another node's noisy-and, max or mean
    cause_start: Ints
    parent_start: Ints  # into `parents`, for table nodes
    table_row: Ints  # the first of a table node's adjacent rows; -1 for a cause node

    # One entry a cause.
    cause_row: Ints  # as long as its node's size; causes may share a row
    test_start: Ints

    # A test (node, low, high, inside) holds if `low <= value <= high` equals `inside`. Always
    # 1 <= low <= high, so "true" is (node, 1, 1, 1) and "false" is (node, 1, 1, 0).
    tests: Ints
    parents: Ints
    cycles: Ints  # (first node, last node + 1) of each strongly connected set of nodes

    # One entry a row. A row is a distribution, and belongs to one clause.
    row_start: Ints  # into `parameters`
    row_file: Ints  # into `files`; -1 if the row comes from no text
    row_line: Ints
    row_role: Ints
    files: tuple[str, ...]

    parameters: Floats  # a complement is stored, never computed, so that it keeps its accuracy
    unknowns: Ints  # (parameter, which `?` of the program it is); their rows are to be learned
    remainders: Ints  # the parameters that take what the `?`s of their rows leave

    @property
    def node_count(self) -> int:
        return len(self.sizes)

    def index_names(self) -> dict[str, int]:
        return {name: node for node, name in enumerate(self.names) if name}

    def find_cause_nodes(self, causes: Sequence[int]) -> list[int]:
        return list((self.cause_start.searchsorted(causes, side="right") - 1).tolist())

    def get_row(self, row: int) -> Floats:
        return self.parameters[self.row_start[row] : self.row_start[row + 1]]

    def find_cyclic_nodes(self) -> set[int]:
        return {node for first, end in self.cycles.tolist() for node in range(first, end)}

    def format_label(self, node: int, value: int) -> str:
        """The event that a node has a value, as answers and evidence spell it."""
        states = self.states[node]
        if states is not None:
            return f"{self.names[node]}={states[value]}"
        return self.names[node] if value else f"not {self.names[node]}"


class EvidenceFactor(NamedTuple):
    """Evidence on a node: a likelihood for each value, 0 or 1 when it is plainly observed."""

    node: int
    weights: tuple[float, ...]


class Problem(NamedTuple):
    """A network with the queries and evidence that it was grounded for."""

    network: Network
    queries: Sequence[tuple[int, int]]  # (node, value), once each, in the order of the answers
    evidence: Sequence[EvidenceFactor]  # a node may have several
    observable: Sequence[int] = ()  # nodes whose evidence comes later
    terms: Sequence[Any] = ()  # each node's atom as a term, or None; empty for a network file
    warnings: tuple[str, ...] = ()
    log_constant: float = 0.0  # part of the log evidence, from the scale of Markov factors
    intervened: Collection[int] = ()  # nodes whose evidence only repeats what they were set to
    unknown_names: Sequence[str] = ()  # where each `?` of the program stands

    def add_observations(self, codes: Sequence[int]) -> Problem:
        """The problem with a value for each observable node, or -1, added to its evidence."""
        findings = [
            EvidenceFactor(
                node, tuple(float(value == code) for value in range(self.network.sizes[node]))
            )
            for node, code in zip(self.observable, codes, strict=True)
            if code >= 0
        ]
        return self._replace(evidence=[*self.evidence, *findings], observable=())
