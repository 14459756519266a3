"""Every marginal, with the leaves observed, against pyAgrum's LazyPropagation.

Each side builds its engine once and then takes the same cases in turn: the stored evidence, and
rows drawn from the network. Times are medians. Memory is the peak of the whole process.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from benchmarks import corpus
from benchmarks.answers import Answer, check_answer
from benchmarks.markdown import (
    NOTHING,
    Ratio,
    format_cost,
    format_duration,
    format_megabytes,
    format_summary,
    format_table,
)
from benchmarks.options import Options
from benchmarks.processes import CORES, GB, Run, execute_command, scratch, worker

TARGETS = {"query": (10, 30), "score": (40, 200)}  # on each, and in geometric mean
CASES = 16
MOST_ROWS, MOST_CELLS = 100_000, 20_000_000
PATIENCE = 10


class Peer(NamedTuple):
    seconds: float  # of one inference
    bound: bool  # whether it was stopped within that inference
    threads: int
    run: Run

    def __str__(self) -> str:
        duration, memory = format_duration(self.seconds), format_megabytes(self.run.memory)
        return f"{'> ' * self.bound}{duration}, {memory}"


def run(options: Options) -> Iterator[str]:
    warm_up, *names = corpus.list_networks()
    _run_horn2bn(corpus.load_network(warm_up), 0)
    results = {}
    for name in options.chosen(names):
        network = corpus.load_network(name)
        result, cases = _run_horn2bn(network, options.seeds[-1])
        peer = _run_peer(network, cases, options.patience(PATIENCE))
        _check_answers(network, result.records(), peer.run.records())
        results[name] = result, peer
    for method, (each, mean) in TARGETS.items():
        rows, ratios = [], []
        for name, (result, peer) in results.items():
            found = result.records()
            if seconds := found.get(method):
                ratio = Ratio(peer.seconds / seconds, peer.bound)
                shown = f"{format_duration(seconds)}, {format_megabytes(result.memory)}"
            else:
                ratio, shown = Ratio(0), format_cost(result)
            if method == "query":
                detail = format_duration(found["compile"]) if "compile" in found else NOTHING
            else:
                detail = f"{found.get('rows', 0):,}"
            ratios.append(ratio)
            rows.append([f"`{name}`", detail, shown, peer, peer.threads, ratio, ratio.meets(each)])
        own = ["Compiling", "`query`"] if method == "query" else ["Rows", "`score`, a row"]
        yield format_table(["Network", *own, "pyAgrum", "Its threads", "Ratio", "Met"], rows)
        yield format_summary(ratios, each, mean)
    yield (
        f"Threads: horn2bn up to {CORES}, pyAgrum the better of 1 and {CORES}. `>` marks an "
        f"inference that was unfinished when pyAgrum's process had used "
        f"{options.patience(PATIENCE):g} s or {corpus.AGRUM_MEMORY // GB} GB."
    )


def _run_horn2bn(network: corpus.Network, seed: int) -> tuple[Run, list[dict[str, str]]]:
    columns = sum(map(len, network.states.values()))
    rows = network.draw(min(MOST_ROWS, MOST_CELLS // columns) - 1, seed)
    rows.write_parquet(path := scratch("rows.parquet"))
    command = worker("compiled", network.file, path, CASES)
    return execute_command(command, limit=120), rows.head(CASES).to_dicts()


def _run_peer(network: corpus.Network, cases: list[dict[str, str]], limit: float) -> Peer:
    peers = []
    for threads in sorted({1, CORES}):
        result = network.agrum("repeat", cases, threads, limit)
        found = result.records()
        unfinished = result.ended - found.get("started", result.ended)
        peers.append(
            Peer(found.get("seconds", unfinished), "seconds" not in found, threads, result)
        )
    return min(peers, key=lambda peer: (peer.bound, peer.seconds))


def _check_answers(network: corpus.Network, found: dict[str, Any], peer: dict[str, Any]) -> None:
    references = [("first", "stored", network.expected)]
    for case in peer.keys() & {"first", "last"}:
        references.append((case, "pyAgrum", network.agrum_answer(peer[case])))
    if "query_last" in found:
        references.append(("last", "query", Answer(*found["query_last"])))
    for method in TARGETS:
        for case, source, reference in references:
            if answer := found.get(f"{method}_{case}"):
                check_answer(f"{network.name}, {method}, {source}", Answer(*answer), reference)
