"""Timing within a process, the same for both sides."""

import itertools
import json
import statistics
import time
from collections.abc import Callable, Sequence

ENOUGH = 0.3  # seconds


def emit(**record: object) -> None:
    print(json.dumps(record), flush=True)


def median_time[T](action: Callable[[T], object], cases: Sequence[T]) -> float:
    """Of one call, taking the cases in turn."""
    times, deadline = [], time.perf_counter() + ENOUGH
    for case in itertools.cycle(cases):
        start = time.perf_counter()
        action(case)
        end = time.perf_counter()
        times.append(end - start)
        if end > deadline:
            break
    return statistics.median(times)


def measure_rate(draw: Callable[[int], object], count: int) -> float:
    """Samples a second, tripling `count` until a run is long enough to time."""
    draw(count)
    while True:
        start = time.perf_counter()
        draw(count)
        seconds = time.perf_counter() - start
        if seconds > ENOUGH:
            return count / seconds
        count *= 3
