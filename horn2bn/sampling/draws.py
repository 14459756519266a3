"""Drawing one node's value in many worlds at once, and adding up weighted worlds.

Every array has the worlds side by side in its last axis, so that each loop becomes vector code.
"""

from math import log
from typing import Any, NamedTuple

import numpy as np

from horn2bn.runtime.jit.kernel import Kernel, draw_uniform, subroutine
from horn2bn.runtime.jit.primitives import row

_SMALL = 1e-7  # A weight this large has room for one more factor of 1e-300.


class Swarm(NamedTuple):
    worlds: Any  # [node, world]
    weights: Any
    logarithms: Any  # what has been taken out of the weights
    lineages: Any  # of each world: the first one from which resampling has copied it
    chances: Any  # [value, world], for the node in hand
    reals: Any  # three rows of scratch
    integers: Any  # two
    noise: Any  # [node or cause, world]: the random numbers to use, or none to make them as needed
    fits: Any  # of each node, or of none: its chance of agreeing with the evidence, over all worlds
    is_replay: bool = False  # whether the worlds are given, and get the weights of being drawn


def make_swarm(nodes: int, widest: int, count: int) -> Swarm:
    return Swarm(
        np.zeros((nodes, count), np.int32),
        np.ones(count),
        np.zeros(count),
        np.arange(count, dtype=np.int32),
        np.empty((widest, count)),
        np.empty((3, count)),
        np.empty((2, count), np.int32),
        np.empty((0, count)),
        np.empty(0),
    )


@subroutine
def draw(swarm: Swarm, node: int, size: int, floor: float, counter: int) -> None:
    """Draws by the chances, and weighs each world by its value's chance over its probability.

    A value whose share is below `floor`, but not 0, is drawn as if it had that much. A rare value
    that would explain the evidence then shows up in the weights, instead of never.
    """
    chances, count = swarm.chances, len(swarm.weights)
    least, total, drawn = row(swarm.reals, 1), row(swarm.reals, 2), row(swarm.worlds, node)
    for world in range(count):
        least[world] = total[world] = 0.0
    for value in range(size):
        own = row(chances, value)
        for world in range(count):
            least[world] += floor * own[world]
    for value in range(size):
        own = row(chances, value)
        for world in range(count):
            total[world] += max(own[world], least[world]) if own[world] > 0 else 0.0
    if not swarm.is_replay:
        _aim(swarm, node, counter)
        target = row(swarm.reals, 0)
        for world in range(count):
            target[world] *= total[world]
        for value in range(size - 1):
            own = row(chances, value)
            for world in range(count):
                target[world] -= max(own[world], least[world]) if own[world] > 0 else 0.0
                drawn[world] += target[world] >= 0
    for world in range(count):
        chance = chances[drawn[world], world]
        share = chance / least[world] if chance < least[world] else 1.0
        swarm.weights[world] *= total[world] * share


@subroutine
def keep_in_range(swarm: Swarm) -> None:
    """Moves a weight that has grown very small or large into the world's logarithm."""
    for world in range(len(swarm.weights)):
        weight = swarm.weights[world]
        if not _SMALL < weight < 1 / _SMALL and weight > 0:
            swarm.logarithms[world] += log(weight)
            swarm.weights[world] = 1.0


@subroutine
def draw_plainly(swarm: Swarm, node: int, size: int, counter: int) -> None:
    """As `draw` with no floor, for chances that sum to 1."""
    _aim(swarm, node, counter)
    target, drawn = row(swarm.reals, 0), row(swarm.worlds, node)
    for value in range(size - 1):
        own = row(swarm.chances, value)
        for world in range(len(drawn)):
            target[world] -= own[world]
            drawn[world] += target[world] >= 0


@subroutine
def _aim(swarm: Swarm, node: int, counter: int) -> None:
    """Just short of the whole, so that rounding never leads to a last value of chance 0."""
    fetch_noise(swarm, node, counter)
    target, drawn = row(swarm.reals, 0), row(swarm.worlds, node)
    for world in range(len(drawn)):
        target[world], drawn[world] = target[world] * (1 - 1e-12), 0


@subroutine
def fetch_noise(swarm: Swarm, site: int, counter: int) -> None:
    """Leaves a random number for each world in the first row of reals."""
    numbers = row(swarm.reals, 0)
    if len(swarm.noise):
        given = row(swarm.noise, site)
        for world in range(len(numbers)):
            numbers[world] = given[world]
    else:
        for world in range(len(numbers)):
            numbers[world] = draw_uniform(counter + world)


@Kernel
def add_up(worlds: Any, asked: Any, weights: Any, are_equal: bool, sums: Any) -> None:
    """For each (node, first value, end) in `asked`: each value's weight, and its squared weight."""
    for at in range(len(asked)):
        values, first = row(worlds, asked[at, 0]), asked[at, 1]
        for value in range(asked[at, 2] - first if are_equal else 0):
            count = 0
            for world in range(len(values)):
                count += values[world] == value
            sums[0, first + value] = sums[1, first + value] = count
        for world in range(0 if are_equal else len(values)):
            sums[0, first + values[world]] += weights[world]
            sums[1, first + values[world]] += weights[world] * weights[world]
