"""Likelihood weighting's samples a second against pyAgrum and pgmpy, and accuracy on `tangle`."""

import math
from collections.abc import Iterator

from benchmarks import corpus
from benchmarks.answers import WrongAnswerError, load_stored_answer, parse_our_answer
from benchmarks.markdown import (
    NOTHING,
    Ratio,
    format_cost,
    format_number,
    format_table,
    format_verdict,
)
from benchmarks.options import Options
from benchmarks.processes import (
    CORES,
    build_peer_worker_command,
    execute_command,
    worker,
    write_scratch_file,
)
from benchmarks.programs import Case, run_query

TARGET = 20
SECONDS = 10
MOST_ERROR = {60: 0.005, 200: 0.01}


def run(options: Options) -> Iterator[str]:
    rows = []
    for name in options.chosen(corpus.list_networks()):
        path = write_scratch_file(
            f"{name}-states.bif", corpus.load_network(name).with_plain_states()
        )
        ours, *peers = (
            execute_command(command, options.patience(20)).records().get("rate")
            for command in (
                worker("weighting", path),
                build_peer_worker_command("agrum_weighting", path),
                build_peer_worker_command("pgmpy_weighting", path),
            )
        )
        if not ours:
            raise WrongAnswerError(f"{name}: no estimate within its error bars")
        ratio = Ratio(ours / max(filter(None, peers), default=math.inf))
        rates = [format_number(rate) if rate else NOTHING for rate in (ours, *peers)]
        rows.append([f"`{name}`", *rates, ratio, ratio.meets(TARGET)])
    yield format_table(
        ["Network", "horn2bn", "pyAgrum", "pgmpy", "Ratio to the better", "Met"], rows
    )
    yield (
        f"Samples a second with no evidence, in process. Target: {TARGET}x. Ours includes planning "
        f"and tallying every marginal, on {CORES} threads, checked against exact answers."
    )

    rows = []
    for size, most in MOST_ERROR.items() if options.chosen(["tangle"]) else ():
        expected = load_stored_answer("workloads")[f"tangle:{size}:0"]["answers"]
        result = run_query(Case("tangle", size, 0).file(), "--time", SECONDS)
        found = parse_our_answer(result).probabilities
        error = math.sqrt(sum((found[a] - p) ** 2 for a, p in expected.items()) / len(expected))
        rows.append(
            [
                f"`tangle {size}`",
                format_cost(result),
                f"{error:.4f}",
                most,
                format_verdict(error <= most),
            ]
        )
    yield format_table(["Model", f"With `--time {SECONDS}`", "RMS error", "Target", "Met"], rows)
    yield "The stored answers are themselves estimates, good to about 0.002."
