"""Runs in the peers' environment. Each input line is a JSON call of a function of this module."""

import json
import os
import sys
import traceback
from pathlib import Path

import numpy as np
import pandas
import problog
import pyagrum
from pgmpy import readwrite, structure_score
from pgmpy.factors import factor_sum_product
from pgmpy.factors.discrete import DiscreteFactor
from pgmpy.inference import VariableElimination


def query_problog(text):
    answers = problog.get_evaluatable().create_from(problog.program.PrologString(text)).evaluate()
    return {str(atom): probability for atom, probability in answers.items()}


def query_pyagrum(path, likelihoods=(), normalize=False):
    """`likelihoods` pairs a variable with the weights of its states. Other states have 0."""
    network = pyagrum.loadBN(path)
    for node in network.nodes() if normalize else ():
        table = network.cpt(node)
        rows = table.toarray()
        table[:] = rows + ~rows.any(axis=-1, keepdims=True)
        table.normalizeAsCPT()
    engine, products = pyagrum.LazyPropagation(network), {}
    for variable, weights in likelihoods:
        vector = np.array([weights.get(state, 0) for state in network[variable].labels()], float)
        products[variable] = products.get(variable, 1) * vector
    for variable, vector in products.items():
        engine.addEvidence(variable, vector.tolist())
    return {
        name: dict(zip(network[name].labels(), engine.posterior(name).tolist(), strict=True))
        for name in network.names()
    }


def save_with_pyagrum(source, target):
    pyagrum.saveBN(pyagrum.loadBN(source), target)


def save_random_markov_network(path):
    """Returns the marginal of each variable."""
    pyagrum.initRandom(1)
    network = pyagrum.fastMRF("a[2]--b[3]--c[2];d[4]--a;c--e[3]--d")
    pyagrum.saveMRF(network, path)
    engine = pyagrum.ShaferShenoyMRFInference(network)
    return [engine.posterior(node).tolist() for node in range(network.size())]


def compute_marginals(factors, variables):
    marginals = {}
    for variable in variables:
        factor = factor_sum_product([variable], factors).normalize(inplace=False)
        pairs = zip(factor.state_names[variable], factor.values.tolist(), strict=True)
        marginals[variable] = dict(pairs)
    return marginals


def query_pgmpy(path, reader, likelihoods):
    network = getattr(readwrite, reader)(path).get_model()
    assert network.check_model()
    factors = [cpd.to_factor() for cpd in network.get_cpds()]
    for variable, weights in likelihoods:
        states = network.states[variable]
        vector = [weights.get(state, 0) for state in states]
        factors.append(DiscreteFactor([variable], [len(states)], vector, {variable: states}))
    return compute_marginals(factors, network.nodes())


def query_pgmpy_uai_tables(path, observations):
    """pgmpy transposes the tables of a BAYES file, but reads the same ones correctly as MARKOV."""
    reader = readwrite.UAIReader(string=Path(path).read_text().replace("BAYES", "MARKOV"))
    sizes = {variable: int(size) for variable, size in reader.domain.items()}
    factors = [
        DiscreteFactor(scope, [sizes[variable] for variable in scope], list(map(float, numbers)))
        for scope, numbers in reader.tables
    ]
    for index, value in observations:
        size = sizes[f"var_{index}"]
        factors.append(DiscreteFactor([f"var_{index}"], [size], np.eye(size)[value]))
    return compute_marginals(factors, sizes)


def query_pgmpy_markov(path, variable):
    """The marginal of `variable`, and the partition function."""
    network = readwrite.UAIReader(path).get_model()
    factor = VariableElimination(network).query([variable]).normalize(inplace=False)
    return factor.values.tolist(), float(network.get_partition_function())


def score_with_pgmpy(columns, parents, score):
    scorer = getattr(structure_score, score)(pandas.DataFrame(columns).astype("category"))
    return float(sum(scorer.local_score(child, tuple(parents[child])) for child in columns))


def compute_pyagrum_bic_bits(path, parents):
    learner = pyagrum.BNLearner(path)
    learner.useScoreBIC()
    return sum(learner.score(child, names) for child, names in parents.items())


if __name__ == "__main__":
    responses = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # What a peer prints must not reach the client.
    for line in sys.stdin:
        name, arguments = json.loads(line)
        try:
            response = {"result": globals()[name](*arguments)}
        except Exception:
            response = {"error": traceback.format_exc()}
        print(json.dumps(response), file=responses, flush=True)
