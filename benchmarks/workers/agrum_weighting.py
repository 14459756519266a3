"""Samples a second of pyAgrum's likelihood weighting: NETWORK.bif."""

import sys
import time

from pyagrum import WeightedSampling, loadBN

from benchmarks.workers.timing import ENOUGH, emit

if __name__ == "__main__":
    engine = WeightedSampling(loadBN(sys.argv[1]))
    engine.setEpsilon(1e-30)
    engine.setMinEpsilonRate(1e-30)
    engine.setMaxTime(ENOUGH)
    start = time.perf_counter()
    engine.makeInference()
    emit(rate=engine.nbrIterations() / (time.perf_counter() - start))
