"""Samples a second of horn2bn's likelihood weighting: NETWORK.bif."""

import sys

from benchmarks.workers.timing import emit, measure_rate
from horn2bn import load

if __name__ == "__main__":
    model = load(sys.argv[1])
    exact, found = model.query(), model.query(method="weighting", samples=100_000)
    assert all(abs(found[atom] - p) < 6 * found.stderr[atom] for atom, p in exact.items())
    emit(rate=measure_rate(lambda count: model.query(method="weighting", samples=count), 100_000))
