"""Samples a second of pgmpy's likelihood weighting: NETWORK.bif."""

import sys
from functools import partial

from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DiscreteBayesianNetwork
from pgmpy.sampling import BayesianModelSampling
from pyagrum import loadBN  # pgmpy's own reader takes minutes on the large files.

from benchmarks.workers.timing import emit, measure_rate

if __name__ == "__main__":
    network, model = loadBN(sys.argv[1]), DiscreteBayesianNetwork()
    model.add_nodes_from(network.names())
    for node in network.nodes():
        cells, (name, *parents) = network.cpt(node).toarray().T, network.cpt(node).names
        model.add_edges_from((parent, name) for parent in parents)
        rows = cells.reshape(len(cells), -1)
        model.add_cpds(TabularCPD(name, len(cells), rows / rows.sum(0), parents, cells.shape[1:]))
    draw = partial(BayesianModelSampling(model).likelihood_weighted_sample, show_progress=False)
    emit(rate=measure_rate(lambda count: draw(size=count), 10_000))
