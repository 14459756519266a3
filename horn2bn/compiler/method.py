"""What a compilation method is given, and what it must provide."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

from horn2bn.circuit.circuit import CircuitBuilder
from horn2bn.compiler.budget import Budget, Cost
from horn2bn.compiler.evidence_layout import EvidenceLayout
from horn2bn.compiler.unfolding import Cycles, Gates, Unfolder


class CompilationTask(NamedTuple):
    """How the circuit will be used."""

    run_count: float = 1  # More runs repay a longer search.
    requires_gradient: bool = False  # The backward pass goes to the parameters too.
    maximises: bool = False  # The queried nodes are maximised over, after all sums.
    allows_slicing: bool = False  # A component may be summed in slices, outside the circuit.
    time_share: float = 1  # of the time limit, for finding each component's plan before slicing


class CompilationContext(NamedTuple):
    """What the components of one problem share."""

    task: CompilationTask
    evidence_layout: EvidenceLayout
    unfolder: Unfolder


class Component(NamedTuple):
    """Nodes that are independent of all others, given the evidence."""

    gates: Gates  # parents first, except inside a cycle
    cycles: Cycles  # No cause tests two atoms of its own cycle.


class Clique(NamedTuple):
    variables: Sequence[int]  # nodes of the network, or higher numbers for the compiler's own
    size: int  # cells of its table
    parent: int | None  # index of a later clique


class JunctionTree(NamedTuple):
    order: Sequence[int]  # in which the variables are eliminated
    cliques: Sequence[Clique]


class Attempt[Plan](NamedTuple):
    plan: Plan | None  # may be over the budget
    cost: Cost
    estimate: Cost  # to quote in a refusal; it must not depend on the budget
    pending_work: float = 0  # of `cost.work`, what planning has not done already


class Method[Plan](Protocol):
    """One instance serves one problem. `selection.METHODS` lists the implementations."""

    name: str

    def __init__(self, context: CompilationContext) -> None: ...

    def rank_component(self, component: Component) -> int | None:
        """Methods of lower rank are tried first. None if this one does not apply."""

    def plan_component(
        self, component: Component, budget: Budget, search_work: float
    ) -> Attempt[Plan]:
        """`search_work` bounds the products that may go into looking for a better plan."""

    def emit_plans(self, plans: Iterable[Plan], builder: CircuitBuilder) -> None:
        """Multiplies the probability of each component's evidence into the root."""

    def build_junction_tree(self, plan: Plan) -> JunctionTree: ...
