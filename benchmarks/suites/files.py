"""The whole command on a BIF file, against a pyAgrum script that also prints every marginal."""

from collections.abc import Iterator
from functools import partial

from benchmarks import corpus
from benchmarks.answers import check_answer, parse_our_answer
from benchmarks.markdown import NOTHING, Ratio, format_cost, format_table, format_verdict
from benchmarks.options import Options
from benchmarks.processes import CORES, GB, run_best_of, select_fastest
from benchmarks.programs import run_exact_query, warm_up

MEMORY = 4 * GB
SLOW = 1.0  # seconds


def run(options: Options) -> Iterator[str]:
    rows = []
    for name in options.chosen(corpus.list_networks()):
        warm_up()
        network = corpus.load_network(name)
        evidence = [word for v, s in network.evidence.items() for word in ("-e", f"{v}={s}")]
        result = run_best_of(partial(run_exact_query, network.file, *evidence))
        limit, peers = options.patience(max(3, 1.5 * result.seconds)), {}
        for threads in sorted({1, CORES}):
            peers[threads] = network.agrum("once", [network.evidence], threads, limit)
            if not peers[threads].failure:
                limit = peers[threads].seconds
        peer = select_fastest(list(peers.values()))
        if not result.failure:
            check_answer(f"{name}, stored", parse_our_answer(result), network.expected)
            if not peer.failure:
                reference = network.agrum_answer(peer.records()["first"])
                check_answer(f"{name}, pyAgrum", parse_our_answer(result), reference)
        ratio = Ratio.of(peer, result)
        if result.failure or result.memory > MEMORY:
            met = format_verdict(False)
        else:
            met = ratio.meets(1) if peer.seconds > SLOW else NOTHING
        threads = next(count for count in peers if peers[count] is peer)
        rows.append([f"`{name}`", format_cost(result), format_cost(peer), threads, ratio, met])
    yield format_table(["Network", "horn2bn", "pyAgrum", "Its threads", "Ratio", "Met"], rows)
    yield (
        f"Target: exact in {MEMORY // GB} GB, and no slower where pyAgrum takes over {SLOW:g} s. "
        f"Threads: horn2bn up to {CORES}. The leaves are observed. pyAgrum reads a copy with short "
        "state names, as it refuses some of the originals."
    )
