"""What a problem's queries and evidence put on its nodes, and where that sits in the circuit."""

from math import log

import numpy as np

from horn2bn.network.gates import FIRST_PARAMETER, ONE, CptNode, Gate
from horn2bn.network.network import Problem


class EvidenceLayout:
    """A queried or observable node is a *port*: it has an input for each value, multiplied in as a
    factor. The input's expected count is the value's posterior."""

    def __init__(
        self, problem: Problem, parameters_require_gradient: bool = False, maximise: bool = False
    ) -> None:
        self.network = network = problem.network
        self.parameters_require_gradient = (
            parameters_require_gradient  # The backward pass goes to the parameters too.
        )
        self.allowed: dict[int, int] = {}  # the values that the evidence leaves, as a mask
        self.multipliers: dict[int, list[tuple[int, bool]]] = {}  # (base, wanted) of each factor
        self.log_constant = problem.log_constant  # with the scale of the likelihoods

        masks: dict[tuple[float, ...], int] = {}
        likelihoods: list[float] = []
        first_likelihood = FIRST_PARAMETER + len(network.parameters)
        for node, weights in problem.evidence:
            mask = masks.get(weights) or sum(1 << i for i, w in enumerate(weights) if w > 0)
            self.allowed[node] = self.allowed.get(node, mask) & mask
            if weights in masks or set(weights) <= {0, 1}:
                masks[weights] = mask
            else:
                base, peak = first_likelihood + len(likelihoods), max(weights)
                self.multipliers.setdefault(node, []).append((base, False))
                likelihoods += [weight / peak for weight in weights]
                self.log_constant += log(peak)
        self.parameters = np.concatenate([network.parameters, likelihoods])

        self.queried = dict.fromkeys(node for node, _ in problem.queries)
        self.maximised = self.queried if maximise else {}
        self.ports: dict[int, int] = {}  # each port's first input
        self.input_count = 0
        sizes, first_input = network.sizes.tolist(), FIRST_PARAMETER + len(self.parameters)
        for node in self.queried | dict.fromkeys(problem.observable):
            factor = first_input + self.input_count, node in self.queried
            self.multipliers.setdefault(node, []).append(factor)
            self.ports[node] = self.input_count
            self.input_count += sizes[node]
        self.touched = self.allowed.keys() | self.multipliers.keys()
        self.fixed = {node for node, mask in self.allowed.items() if mask.bit_count() == 1}

    def create_fixed_parent_gates(
        self, gates: dict[int, Gate | CptNode]
    ) -> dict[int, Gate | CptNode]:
        """Parents in other parts, each as a gate that is sure to take its observed value."""
        parents: set[int] = set()
        for gate in gates.values():
            if isinstance(gate, CptNode):
                parents.update(gate.parents)
            else:
                parents.update([parent for tests, _, _ in gate.causes for parent, _ in tests])
        return {
            parent: Gate(
                int(self.network.sizes[parent]),
                [((), 0, ((self.allowed[parent].bit_length() - 1, ONE),))],
            )
            for parent in sorted(parents - gates.keys())
        }
