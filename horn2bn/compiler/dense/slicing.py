"""Trading time for memory: conditioning on variables until one slice of a contraction fits.

Choosing a variable alternates with annealing the order around it, as cotengra does.
"""

from collections import Counter
from math import inf, prod
from typing import NamedTuple

import numpy as np

from horn2bn.circuit.circuit import Circuit, CircuitBuilder
from horn2bn.circuit.schedule import make_schedule
from horn2bn.compiler.budget import Budget, Cost
from horn2bn.compiler.dense.annealing import WORK_PER_MOVE, anneal_order
from horn2bn.compiler.dense.conditioning import Conditioning, condition_graph
from horn2bn.compiler.dense.contraction import Contraction, contract_graph
from horn2bn.compiler.dense.dissection import dissect_graph
from horn2bn.compiler.dense.emission import Emitter
from horn2bn.compiler.dense.order_search import WORK_PER_FACTOR
from horn2bn.compiler.dense.ordering import (
    build_interaction_graph,
    compute_separators,
    eliminate_simplicial_vertices,
)
from horn2bn.compiler.evidence_layout import EvidenceLayout
from horn2bn.runtime.progress import report_progress

_WORK_PER_SLICE, _WORK_PER_JOIN = 1e6, 1e3  # to set a slice up, in products
_WORK_PER_CUT_VERTEX = 500_000
_DEPTH = 2  # of the dissection; more regions than four meet in larger tables
_MOVES = 2000  # a vertex, in one cooling
_CANDIDATES = 2  # by each measure
_PATIENCE, _SAVING = 3, 0.9  # So many variables must cut the memory to this share.
_SLACK = 4  # Annealing may yet close such a gap to the time.


class Sliced(NamedTuple):
    """A part whose probability is a sum over slices. It runs alone, so it has the whole memory."""

    contraction: Contraction
    conditioning: Conditioning
    circuit: Circuit  # to be completed by `conditioning.select`
    cost: Cost  # the work of all the slices, and the memory of one
    max_concurrency: int  # how many slices fit the memory at once


class _Attempt(NamedTuple):
    chosen: tuple[int, ...]
    contraction: Contraction
    conditioning: Conditioning
    cost: Cost


def slice_to_fit(
    whole: Contraction, evidence_layout: EvidenceLayout, budget: Budget, most: float
) -> Sliced | None:
    """None if nothing within the budget is found by the work `most`."""
    cells = sum({(f.shape, f.bases): f.shape.nonzero for f in whole.graph.factors}.values())
    if whole.cost.work > budget.work or 8 * cells > budget.memory:
        return None
    return _Slicer(whole, evidence_layout, budget).search(most)


class _Slicer:
    def __init__(self, whole: Contraction, evidence_layout: EvidenceLayout, budget: Budget) -> None:
        self._whole, self._evidence_layout, self._budget = whole, evidence_layout, budget
        self._spent = 0.0

    def search(self, most: float) -> Sliced | None:
        """From the order that was best unsliced, and then from a dissection if that could repay."""
        found = self._descend(
            self._create_attempt((), self._whole.order, self._whole.chained), most / 2
        )
        core = build_interaction_graph(self._whole.graph.create_outline())
        prefix = eliminate_simplicial_vertices(core, frozenset())
        cutting = _WORK_PER_CUT_VERTEX * len(core)
        self._spent += cutting
        if self._spent > most or (found and found.cost.work < 3 * cutting):
            return found
        order = dissect_graph(core, _DEPTH)
        if not compute_separators(core, order):
            return found
        other = self._descend(self._create_attempt((), prefix + order, chained=False), most)
        return min(filter(None, (found, other)), key=lambda one: one.cost.work, default=None)

    def _descend(self, start: _Attempt, most: float) -> Sliced | None:
        """Adds variables until a slice fits, or they have stopped saving memory."""
        attempt: _Attempt | None = start
        memories = [inf] * _PATIENCE
        while attempt and attempt.cost.work <= _SLACK * self._budget.work:
            if (
                self._budget.compute_load(attempt.cost) <= 1
                and (sliced := self._measure_attempt(attempt)).max_concurrency
            ):
                return sliced
            if self._spent > most or attempt.cost.memory > _SAVING * memories[-_PATIENCE]:
                break
            report_progress("Slicing", self._spent / most)
            memories.append(attempt.cost.memory)
            attempt = self._advance(attempt)
        return None

    def _estimate_outlook(self, attempt: _Attempt) -> float:
        """The work in the end, if each halving of the memory doubled it. It aims at half of the
        budget, because the estimate leaves out the tape."""
        return attempt.cost.work * max(1, 2 * attempt.cost.memory / self._budget.memory)

    def _create_attempt(self, chosen: tuple[int, ...], order: list[int], chained: bool) -> _Attempt:
        graph, conditioning = condition_graph(self._whole.graph, chosen)
        contraction = contract_graph(graph, order, chained)
        self._spent += WORK_PER_FACTOR * len(graph.factors)
        work, memory, width = contraction.cost
        work += _WORK_PER_SLICE + _WORK_PER_JOIN * len(contraction.joins)
        cost = Cost(work * conditioning.slices, memory, width)
        return _Attempt(chosen, contraction, conditioning, cost)

    def _advance(self, attempt: _Attempt) -> _Attempt | None:
        """With one more variable, if any is left."""
        order, chained = attempt.contraction.order, attempt.contraction.chained
        options = [
            self._create_attempt((*attempt.chosen, variable), order, chained)
            for variable in _list_candidates(attempt)
        ]
        if not options:
            return None
        best = min(options, key=self._estimate_outlook)
        return min(best, self._anneal_attempt(best), key=self._estimate_outlook)

    def _anneal_attempt(self, attempt: _Attempt) -> _Attempt:
        graph = attempt.contraction.graph
        core = build_interaction_graph(graph.create_outline())
        prefix = eliminate_simplicial_vertices(core, frozenset())
        later = compute_separators(
            core, [vertex for vertex in attempt.contraction.order if vertex in core]
        )
        moves = _MOVES * len(core)
        if not later or moves * WORK_PER_MOVE > self._estimate_outlook(attempt):
            return attempt
        self._spent += moves * WORK_PER_MOVE
        order = prefix + anneal_order(graph, core, later, moves, seed=len(attempt.chosen))
        return self._create_attempt(attempt.chosen, order, attempt.contraction.chained)

    def _measure_attempt(self, attempt: _Attempt) -> Sliced:
        """A slice is close to the budget by design, so its memory is counted, not estimated."""
        _, contraction, conditioning, cost = attempt
        self._spent += 2 * WORK_PER_FACTOR * len(contraction.graph.factors)
        emitter = Emitter(CircuitBuilder())
        emitter.emit(contraction)
        emitter.fill_entries()
        circuit = emitter.builder.build(
            self._evidence_layout.parameters, self._evidence_layout.input_count
        )
        inputs = np.arange(circuit.first_input, len(circuit.values))
        first = conditioning.select(circuit, 0)
        schedule = make_schedule(first, inputs, inputs[:0])
        fields = [*circuit, first.entries, *schedule, *(v.entries for v in conditioning.varying)]
        arrays = sum(field.nbytes for field in fields if isinstance(field, np.ndarray))
        memory = 8 * schedule.arena_size + arrays
        max_concurrency = int(self._budget.memory // memory)
        return Sliced(
            contraction, conditioning, circuit, cost._replace(memory=memory), max_concurrency
        )


def _list_candidates(attempt: _Attempt) -> list[int]:
    """The variables that are in the most cells, and those that are in the largest tables."""
    contraction = attempt.contraction
    sizes = contraction.graph.sizes
    scores = Counter[int](), Counter[int]()
    for scope, density in zip(contraction.scopes, contraction.densities, strict=True):
        cells = int(prod(map(sizes.__getitem__, scope)) * density)
        for dimension in sorted(scope.difference(attempt.chosen)):
            if not dimension & 1:
                scores[0][dimension] += cells
                scores[1][dimension] += cells**2
    return list(dict.fromkeys(d for score in scores for d, _ in score.most_common(_CANDIDATES)))
