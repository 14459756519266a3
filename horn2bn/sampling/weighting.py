"""Likelihood weighting: worlds drawn parents first, and weighted by the evidence."""

from math import log

from horn2bn.runtime.jit.kernel import Kernel, subroutine
from horn2bn.runtime.jit.primitives import row, unsigned
from horn2bn.sampling.draws import Swarm, draw, draw_plainly, fetch_noise, keep_in_range
from horn2bn.sampling.region import Region


@Kernel
def draw_worlds(region: Region, swarm: Swarm, floor: float, stream: int) -> None:
    """Each draw has a counter of its own, so a batch is the same wherever it runs."""
    count, nodes, cycle_end = len(swarm.weights), len(region.given), 0
    for node in range(nodes):
        first, size = (
            region.value_start[node],
            region.value_start[node + 1] - region.value_start[node],
        )
        own, is_observed, is_tilted = row(swarm.worlds, node), False, False
        for value in range(size):
            is_observed |= region.likelihood[first + value] != 1
            is_tilted |= region.tilt[first + value] != 1
        if region.cycle_end[node]:
            cycle_end = region.cycle_end[node]
            _draw_cycle(region, swarm, node, floor, stream + nodes * count)
        if region.given[node] >= 0:
            for world in range(count):
                own[world] = region.given[node]
        elif node < cycle_end:
            for world in range(count):
                swarm.weights[world] *= region.likelihood[first + own[world]]
            for world in range(count if len(swarm.fits) else 0):
                swarm.fits[node] += region.likelihood[first + own[world]]
        else:
            if region.table_base[node] >= 0:
                _read_table(region, swarm, node, size)
            else:
                _combine_causes(region, swarm, node, size)
            if not (is_observed or is_tilted or floor or swarm.is_replay):
                draw_plainly(swarm, node, size, stream + node * count)
                continue
            for value in range(size):
                chances = row(swarm.chances, value)
                likelihood = region.likelihood[first + value] * region.tilt[first + value]
                for world in range(count):
                    chances[world] *= likelihood
                for world in range(count if len(swarm.fits) else 0):
                    swarm.fits[node] += chances[world]
            draw(swarm, node, size, floor, stream + node * count)
            for world in range(count if is_tilted else 0):
                swarm.weights[world] /= region.tilt[first + own[world]]
        keep_in_range(swarm)


@subroutine
def _read_table(region: Region, swarm: Swarm, node: int, size: int) -> None:
    rows, starts = row(swarm.integers, 0), region.value_start
    for world in range(len(rows)):
        rows[world] = 0
    for link in range(region.parent_start[node], region.parent_start[node + 1]):
        parent = region.parents[link]
        values, its_size = row(swarm.worlds, parent), starts[parent + 1] - starts[parent]
        for world in range(len(rows)):
            rows[world] = rows[world] * its_size + values[world]
    for value in range(size):
        chances, first = row(swarm.chances, value), region.table_base[node] + value
        for world in range(len(rows)):
            chances[world] = region.parameters[unsigned(first + rows[world] * size)]


@subroutine
def _combine_causes(region: Region, swarm: Swarm, node: int, size: int) -> None:
    """The distribution of the highest value fired. Nothing is subtracted."""
    applies, below = row(swarm.integers, 0), row(swarm.reals, 0)
    for value in range(size):
        chances = row(swarm.chances, value)
        for world in range(len(chances)):
            chances[world] = 0.0 if value else 1.0
    for cause in range(region.cause_start[node], region.cause_start[node + 1]):
        _test(region, swarm, cause)
        for world in range(len(below)):
            below[world] = 0.0
        no_more = 0.0
        for value in range(size):
            chances, fires = (
                row(swarm.chances, value),
                region.parameters[region.cause_base[cause] + value],
            )
            no_more += fires
            for world in range(len(chances)):
                was = chances[world]
                chances[world] = was * no_more + below[world] * fires if applies[world] else was
                below[world] += was


@subroutine
def _test(region: Region, swarm: Swarm, cause: int) -> None:
    """Leaves whether the cause applies in the first row of integers."""
    applies, tests = row(swarm.integers, 0), region.tests
    for world in range(len(applies)):
        applies[world] = 1
    for test in range(region.test_start[cause], region.test_start[cause + 1]):
        values, low, high = row(swarm.worlds, tests[test, 0]), tests[test, 1], tests[test, 2]
        inside = tests[test, 3] == 1
        for world in range(len(applies)):
            applies[world] &= ((low <= values[world]) & (values[world] <= high)) == inside


@subroutine
def _draw_cycle(region: Region, swarm: Swarm, first: int, floor: float, stream: int) -> None:
    """The least model. A cause's draw depends on its counter alone, so each round sees the same."""
    end, count, applies = region.cycle_end[first], len(swarm.weights), row(swarm.integers, 0)
    noise, growing, rounds = row(swarm.reals, 0), 1, 0
    for node in range(first, end if swarm.is_replay else first):
        own = row(swarm.worlds, node)
        for world in range(count):
            own[world] = 0
    while growing:
        growing = 0
        for step in range(end - first):
            node = end - 1 - step if rounds % 2 else first + step
            own = row(swarm.worlds, node)
            for cause in range(region.cause_start[node], region.cause_start[node + 1]):
                fails = region.parameters[region.cause_base[cause]]
                chance = fires = region.parameters[region.cause_base[cause] + 1]
                if fails > 0 and fires > 0:
                    chance = min(max(fires, floor), 1 - floor)
                _test(region, swarm, cause)
                fetch_noise(swarm, len(region.given) + cause, stream + cause * count)
                for world in range(count):
                    new = applies[world] & (noise[world] < chance) & (own[world] == 0)
                    own[world] |= new
                    growing |= new
                for world in range(count if chance != fires and not rounds else 0):
                    fired = noise[world] < chance
                    swarm.logarithms[world] += log(
                        fires / chance if fired else fails / (1 - chance)
                    )
        rounds += 1
