"""The whole command against the better of ProbLog and aspmc."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from benchmarks.answers import Answer, check_answer, parse_our_answer
from benchmarks.markdown import NOTHING, Ratio, format_cost, format_summary, format_table
from benchmarks.options import Options
from benchmarks.processes import CORES, LIMIT, Run, select_fastest
from benchmarks.programs import Case, run_aspmc, run_horn2bn, run_problog

EACH, MEAN = 5, 12
PEERS = ("ProbLog", "aspmc")


class Entry(NamedTuple):
    size: int
    back_end: str  # ProbLog's best
    favourite: str  # the peer to run first
    close: bool = False  # whether the other peer is known to answer near this size


def run_race(entries: Mapping[str, Entry], options: Options) -> Iterator[str]:
    rows, ratios = [], []
    for family in options.chosen(entries):
        entry = entries[family]
        for seed in options.seeds:
            case = Case(family, options.size(entry.size), seed)
            run, is_stored = run_horn2bn(case)
            both = options.thorough or (entry.close and seed == options.seeds[0])
            peers, checks = {}, ["stored"] * is_stored
            for name, peer, answer in _run_peers(case, entry, both):
                peers[name] = peer
                if not run.failure and not peer.failure:
                    check_answer(f"{case}, seed {seed}, {name}", parse_our_answer(run), answer)
                    checks.append(name if answer.probabilities else f"{name} (evidence)")
            winner = select_fastest(list(peers.values()))
            entry = entry._replace(favourite=next(n for n in peers if peers[n] is winner))
            ratios.append(ratio := Ratio.of(winner, run))
            costs = [format_cost(run), *(format_cost(peers.get(name)) for name in PEERS)]
            checked = ", ".join(checks) or NOTHING
            rows.append([f"`{case}`", seed, *costs, ratio, ratio.meets(EACH), checked])
    yield format_table(
        ["Model", "Seed", "horn2bn", *PEERS, "Ratio", "Met", "Checked against"], rows
    )
    yield format_summary(ratios, EACH, MEAN)
    yield (
        f"Threads: horn2bn up to {CORES}, the peers 1. aspmc compiles with sharpsat-td, and gives "
        "only the priors and the probability of the evidence. The second peer is stopped at the "
        "first one's time. Without `--thorough` it runs only if the first fails, or on the first "
        "seed of a family where the two are close."
    )


def _run_peers(case: Case, entry: Entry, both: bool) -> Iterator[tuple[str, Run, Answer]]:
    path, limit = case.file("problog"), LIMIT
    for name in sorted(PEERS, key=lambda name: name != entry.favourite):
        run, answer = (
            run_aspmc(path, limit) if name == "aspmc" else run_problog(path, entry.back_end, limit)
        )
        yield name, run, answer
        if not run.failure:
            if not both:
                return
            limit = run.seconds
