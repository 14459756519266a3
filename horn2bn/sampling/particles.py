"""Drawing many worlds side by side from a proposal, node by node.

Without resampling this is importance sampling. With it, it is a particle filter whose weights
already count what the proposal expects of the evidence to come (twisted sequential Monte Carlo).
"""

from math import exp, inf, log
from typing import Any

from horn2bn.runtime.jit.kernel import Kernel, draw_uniform, subroutine
from horn2bn.runtime.jit.primitives import row, unsigned
from horn2bn.sampling.draws import Swarm, draw, keep_in_range
from horn2bn.sampling.proposal import Proposal

_FEW = 12  # So many factors cannot leave the range of a double.


@Kernel
def advance(
    proposal: Proposal,
    swarm: Swarm,
    first: int,
    end: int,
    floor: float,
    stream: int,
    resample: bool,
) -> float:
    """Takes the steps from `first` to `end`. Returns the logarithm of a factor of every weight.

    `swarm.chances` has room for a node's values twice.
    """
    weights, count, log_scale = swarm.weights, len(swarm.weights), 0.0
    for step in range(first, end):
        node = proposal.order[step]
        values, own = proposal.value_start[node], row(swarm.worlds, node)
        size = proposal.value_start[node + 1] - values
        factors, last = proposal.factor_start[step], proposal.factor_start[step + 1]
        if factors == last:
            for value in range(size):
                for world in range(count if proposal.ranks[values + value] == 0 else 0):
                    own[world] = value
            continue
        is_biased = False
        for value in range(size):
            chances, bias = row(swarm.chances, value), proposal.bias[values + value]
            is_biased |= bias != 1
            for world in range(count):
                chances[world] = bias if proposal.ranks[values + value] >= 0 else 0.0
        if last - factors <= _FEW:
            _multiply(proposal, swarm, node, factors, last)
        else:
            log_scale += _multiply_many(proposal, swarm, node, factors, last)
        draw(swarm, node, size, floor, stream + step * (count + 1))
        for world in range(count if is_biased else 0):
            weights[world] /= proposal.bias[unsigned(values + own[world])]
        if resample:
            offset = draw_uniform(stream + step * (count + 1) + count)
            log_scale += _filter(swarm, proposal.order[: step + 1], offset)
        else:
            keep_in_range(swarm)
        if log_scale == -inf:
            break
    return log_scale


@subroutine
def _multiply(proposal: Proposal, swarm: Swarm, node: int, first: int, end: int) -> None:
    """Multiplies each value's chance by what these factors make of it."""
    rows, values, width = row(swarm.integers, 0), proposal.value_start[node], proposal.counts[node]
    for factor in range(first, end):
        _find_rows(proposal, swarm, factor)
        for value in range(proposal.value_start[node + 1] - values):
            chances, rank = row(swarm.chances, value), proposal.ranks[values + value]
            start = proposal.table_first[factor] + rank
            for world in range(len(rows) if rank >= 0 else 0):
                chances[world] *= proposal.tables[unsigned(start + rows[world] * width)]


@subroutine
def _find_rows(proposal: Proposal, swarm: Swarm, factor: int) -> None:
    """Leaves each world's row of the factor in the first row of integers."""
    rows = row(swarm.integers, 0)
    for world in range(len(rows)):
        rows[world] = 0
    for place in range(proposal.scope_first[factor], proposal.scope_end[factor]):
        node = proposal.scopes[place]
        drawn, first, count = (
            row(swarm.worlds, node),
            proposal.value_start[node],
            proposal.counts[node],
        )
        if count == proposal.value_start[node + 1] - first:
            for world in range(len(rows)):
                rows[world] = rows[world] * count + drawn[world]
        else:
            for world in range(len(rows)):  # A world of weight 0 may hold an impossible value.
                rank = max(proposal.ranks[unsigned(first + drawn[world])], 0)
                rows[world] = rows[world] * count + rank


@subroutine
def _multiply_many(proposal: Proposal, swarm: Swarm, node: int, factors: int, end: int) -> float:
    """The same in logarithms. Returns the scale that is taken out of every world alike."""
    chances, count, peak = swarm.chances, len(swarm.weights), -inf
    size = proposal.value_start[node + 1] - proposal.value_start[node]
    for first in range(factors, end, _FEW):
        _multiply(proposal, swarm, node, first, min(first + _FEW, end))
        for value in range(size):
            for world in range(count):
                so_far = chances[size + value, world] if first > factors else 0.0
                chance = chances[value, world] if swarm.weights[world] > 0 else 0.0
                chances[size + value, world] = so_far + log(chance) if chance > 0 else -inf
                chances[value, world] = 1.0
    for value in range(size):
        for world in range(count):
            peak = max(peak, chances[size + value, world])
    for value in range(size):
        for world in range(count):
            chances[value, world] = exp(chances[size + value, world] - peak) if peak > -inf else 0.0
    return peak


@subroutine
def _filter(swarm: Swarm, drawn: Any, offset: float) -> float:
    """Brings the mean weight to 1, and returns the logarithm of what it was. Resamples if the
    worlds are worth under half their number."""
    weights, count = swarm.weights, len(swarm.weights)
    total = squares = 0.0
    for world in range(count):
        total += weights[world]
    if not 1e-300 < total < inf:
        return -inf
    scale = count / total
    for world in range(count):
        weights[world] *= scale
        squares += weights[world] * weights[world]
    if squares > 2 * count:
        _resample(swarm, drawn, offset)
    return -log(scale)


@subroutine
def _resample(swarm: Swarm, drawn: Any, offset: float) -> None:
    """Systematic resampling."""
    weights, count = swarm.weights, len(swarm.weights)
    ancestors, spare = row(swarm.integers, 0), row(swarm.integers, 1)
    running, filled, last = 0.0, 0, 0
    for world in range(count):
        if weights[world] > 0:
            running, last = running + weights[world], world
            while filled < count and filled + offset < running:
                ancestors[filled] = world
                filled += 1
        weights[world] = 1.0
    for rest in range(filled, count):
        ancestors[rest] = last
    _inherit(swarm.lineages, ancestors, spare)
    for node in drawn:
        _inherit(row(swarm.worlds, node), ancestors, spare)


@subroutine
def _inherit(values: Any, ancestors: Any, spare: Any) -> None:
    for world in range(len(values)):
        spare[world] = values[unsigned(ancestors[world])]
    for world in range(len(values)):
        values[world] = spare[world]
