"""Handing each part that is over the budget to a sampler."""

from collections.abc import Iterator
from functools import cached_property, partial
from itertools import count

import numpy as np

from horn2bn.compiler.planner import Plan
from horn2bn.compiler.unfolding import Unfolder
from horn2bn.network.gates import FIRST_PARAMETER, CptNode, Gate
from horn2bn.network.network import Problem
from horn2bn.network.tabulation import Tabulator
from horn2bn.runtime.arrays import Floats, Ints, compute_offsets
from horn2bn.runtime.errors import EstimateError
from horn2bn.runtime.jit.kernel import hash_integer
from horn2bn.sampling.choice import candidates
from horn2bn.sampling.estimation import Estimate, estimate
from horn2bn.sampling.goal import Goal
from horn2bn.sampling.guide import MOST_ROWS, arrange
from horn2bn.sampling.pilots import Pilots
from horn2bn.sampling.propagation import Tables
from horn2bn.sampling.region import Regions
from horn2bn.sampling.samplers import Sampler
from horn2bn.tasks.settings import Settings

# Beyond this, an unfolded cycle is a slower and worse guide than none.
_MAX_GATE_COUNT, _MAX_GATES_PER_NODE = 600, 5


class SampledParts:
    def __init__(self, problem: Problem, plan: Plan, settings: Settings) -> None:
        self._problem, self._plan, self._settings = problem, plan, settings
        self._regions = Regions(problem)

    @cached_property
    def _unfolder(self) -> Unfolder:
        return Unfolder(self._problem.network)

    def iterate_components(self) -> Iterator[tuple[list[int], Goal, Iterator[int]]]:
        """Each part, with its share of the time that is left, and its own random streams."""
        left = sum(map(len, self._plan.over_budget))
        for number, part in enumerate(self._plan.over_budget):
            streams = count(hash_integer(hash_integer(self._settings.seed) ^ number) >> 1)
            yield part, self._settings.goal.share(len(part) / left), streams
            left -= len(part)

    def create_samplers(
        self, part: list[int], asked: list[int], goal: Goal, streams: Iterator[int], method: str
    ) -> Iterator[Sampler]:
        region, nodes = self._regions.cut(part)
        indices = nodes.searchsorted(np.array(asked, np.int64))
        pilots = Pilots(goal, streams, self._settings.threads)
        tables, likeness = (
            partial(self._unfolded, part, nodes),
            partial(self._build_acyclic_approximation, part, nodes),
        )
        return candidates(region, indices, tables, likeness, pilots, method)

    def _unfolded(self, part: list[int], nodes: Ints) -> tuple[Tables, Ints] | None:
        written, cycles = self._unfolder.select_gates(part)
        gates = self._unfolder.unfold_cycles(written, cycles)
        if gates is None or len(gates) > max(_MAX_GATE_COUNT, _MAX_GATES_PER_NODE * len(part)):
            return None
        return self._tables(part, nodes, gates, self._problem.network.parameters)

    def _build_acyclic_approximation(
        self, part: list[int], nodes: Ints, truths: Floats
    ) -> tuple[Tables, Ints]:
        parameters = self._problem.network.parameters
        first = FIRST_PARAMETER + len(parameters)
        parameters = np.append(parameters, np.column_stack([1 - truths, truths]))
        rows = {node: first + 2 * index for index, node in enumerate(nodes.tolist())}
        gates = self._unfolder.cut_back_edges(*self._unfolder.select_gates(part), rows)
        return self._tables(part, nodes, gates, parameters)

    def _tables(
        self, part: list[int], nodes: Ints, gates: dict[int, Gate | CptNode], parameters: Floats
    ) -> tuple[Tables, Ints]:
        network, evidence_layout = self._problem.network, self._plan.evidence_layout
        tabulator = Tabulator(parameters, self._unfolder.fresh, MOST_ROWS)
        families = tabulator.tabulate(evidence_layout.create_fixed_parent_gates(gates) | gates)
        likelihoods = {n: self._regions.likelihood(n) for n in part if n in evidence_layout.allowed}
        net, position = arrange(families, likelihoods, network.node_count)
        return net, np.array([position[node] for node in nodes.tolist()], np.int64)


def estimate_parts(
    problem: Problem, plan: Plan, settings: Settings, reason: str
) -> Iterator[tuple[list[int], Estimate]]:
    """For each part, the positions of its queries and their estimates."""
    positions: dict[int, list[int]] = {}
    for position, (node, _) in enumerate(problem.queries):
        positions.setdefault(node, []).append(position)
    parts = SampledParts(problem, plan, settings)
    for part, goal, streams in parts.iterate_components():
        asked = [node for node in part if node in positions]
        firsts = compute_offsets(problem.network.sizes[asked]).tolist()
        own = [
            (index, first)
            for n, first in zip(asked, firsts, strict=False)
            for index in positions[n]
        ]
        events = np.array([first + problem.queries[index][1] for index, first in own], np.int64)
        samplers = parts.create_samplers(part, asked, goal, streams, settings.method)
        try:
            found = estimate(samplers, events, goal, streams, settings.workers)
        except EstimateError as error:
            raise EstimateError(f"no trustworthy estimate: {error} ({reason})") from None
        yield [index for index, _ in own], found
