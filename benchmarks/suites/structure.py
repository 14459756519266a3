"""Structure search with the default options, against pyAgrum's greedy hill climbing under BIC.

Each side reads a CSV file of rows drawn from the network, searches, and fits the tables. Both
graphs are scored by the benchmark's own code; higher is better. A process includes starting Python
and every import. A call is made with the library loaded.
"""

import json
import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import polars as pl

from benchmarks import corpus
from benchmarks.learning import (
    LONG_LIMIT,
    NETWORKS,
    is_no_worse,
    require_success,
    time_call,
    time_process,
    write_rows,
)
from benchmarks.markdown import Ratio, format_cost, format_duration, format_table, format_verdict
from benchmarks.options import Options
from benchmarks.processes import (
    CORES,
    build_peer_worker_command,
    execute_command,
    run_best_of,
    scratch,
    select_fastest,
)

TARGET, ROWS, MANY_ROWS = 2, 100_000, 1_000_000


def run(options: Options) -> Iterator[str]:
    times, scores, output = [], [], scratch("learned.bif")
    for name in options.chosen(NETWORKS):
        rows = corpus.load_network(name).cases(options.size(ROWS), options.seeds[-1])
        path = write_rows(rows)
        call = time_call(path, output)
        ours = run_best_of(partial(time_process, path, output, "--format", "json"))
        peer = require_success(
            execute_command(build_peer_worker_command("agrum_structure", path, 1), LONG_LIMIT),
            "pyAgrum",
        )
        # The threaded run is stopped once it has lost.
        peer = select_fastest(
            [
                peer,
                execute_command(
                    build_peer_worker_command("agrum_structure", path, CORES), peer.seconds
                ),
            ]
        )
        its_call = peer.records()["seconds"]
        graphs = json.loads(ours.output)["edges"], peer.records()["edges"]
        our_score, its_score = (compute_bic(rows, edges) for edges in graphs)
        for kind, shown, ratio in (
            ("process", [format_cost(ours), format_cost(peer)], Ratio.of(peer, ours)),
            ("call", [format_duration(call), format_duration(its_call)], Ratio(its_call / call)),
        ):
            met = ratio.value >= TARGET and is_no_worse(our_score, its_score)
            times.append([f"`{name}`", kind, *shown, ratio, format_verdict(met)])
        scores.append([f"`{name}`", f"{our_score:,.1f}", f"{its_score:,.1f}", *map(len, graphs)])
    yield format_table(["Network", "Timed", "horn2bn", "pyAgrum", "Ratio", "Met"], times)
    yield format_table(["Network", "Our BIC", "pyAgrum's", "Our edges", "pyAgrum's"], scores)
    yield (
        f"{options.size(ROWS):,} rows. Target {TARGET}x, to an equal or better score. Threads: "
        f"horn2bn up to {CORES}, pyAgrum the better of 1 and {CORES}."
    )
    for name in options.chosen(NETWORKS[:1]):
        path = write_rows(
            corpus.load_network(name).cases(options.size(MANY_ROWS), options.seeds[-1])
        )
        cost = format_cost(time_process(path, output))
        yield f"{options.size(MANY_ROWS):,} rows of `{name}`: {cost}."


def compute_bic(rows: pl.DataFrame, edges: Sequence[Sequence[str]]) -> float:
    def spread(columns: list[str]) -> float:
        counts = rows.group_by(columns).len()["len"].to_numpy() if columns else [len(rows)]
        return float(np.dot(counts, np.log(counts)))

    sizes, score = {column.name: column.n_unique() for column in rows}, 0.0
    for child in rows.columns:
        parents = [parent for parent, end in edges if end == child]
        free = (sizes[child] - 1) * math.prod(sizes[parent] for parent in parents)
        score += spread([*parents, child]) - spread(parents) - free * math.log(len(rows)) / 2
    return score
