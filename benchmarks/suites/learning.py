"""EM with 30% of the cells missing, against `problog lfi` and pyAgrum.

Both sides start from the same uninformed numbers. Every log-likelihood is that of the file which a
side wrote, by horn2bn's `score`. A process includes starting Python and every import. A call
includes reading and compiling, but is made with the library loaded.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import horn2bn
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
    GB,
    build_peer_worker_command,
    execute_command,
    run_best_of,
    scratch,
    write_scratch_file,
)

LFI_TARGET, AGRUM_TARGET, MEMORY_TARGET = 100, 20, 4 * GB
HIDDEN = 0.3
DISEASES, SYMPTOMS, CAUSES, PATIENTS = 4, 8, 2, 600
LFI_GAIN = 1e-3  # `lfi` stops at a smaller gain in log-likelihood. Its default is 1e-10.
ROWS, FEW_ROWS, MANY_ROWS = 10_000, 100, 1_000_000
PATIENCE = 25


def run(options: Options) -> Iterator[str]:
    if options.chosen(["diagnosis"]):
        yield from _compare_with_lfi(options)
    if names := options.chosen(NETWORKS):
        yield from _compare_with_agrum(names, options)
    for name in options.chosen(NETWORKS[:1]):
        count = options.size(MANY_ROWS)
        start, rows = _create_network_task(name, count, options.seeds[-1])
        ours = time_process(write_rows(rows), scratch("ours.bif"), start, "--iterations", 3)
        yield (
            f"Three iterations on {count:,} rows of `{name}`: {format_cost(ours)}. "
            f"Within {MEMORY_TARGET // GB} GB: {format_verdict(ours.memory <= MEMORY_TARGET)}."
        )


def _compute_log_likelihood(model: Path, rows: Path) -> float:
    return horn2bn.load(model).score(rows)["log_evidence"].sum()


def _compare_with_lfi(options: Options) -> Iterator[str]:
    program, rows = _create_diagnosis_task(options.size(PATIENTS), options.seeds[-1])
    path, outputs = write_rows(rows), (scratch("ours.pl"), scratch("lfi.pl"))
    examples = "---\n".join(
        "".join(f"evidence({atom}, {cell}).\n" for atom, cell in row.items() if cell != "?")
        for row in rows.iter_rows(named=True)
    )
    call = time_call(path, outputs[0], program)
    ours = run_best_of(partial(time_process, path, outputs[0], program))
    lfi = build_peer_worker_command(
        "lfi", program, write_scratch_file("cases.ev", examples), "-d", LFI_GAIN, "-O", outputs[1]
    )
    peer = require_success(execute_command(lfi, LONG_LIMIT), "lfi")
    its_call = peer.records()["seconds"]
    our_fit, its_fit = (_compute_log_likelihood(output, path) for output in outputs)
    yield format_table(
        ["Timed", "horn2bn", "`lfi`", "Ratio", "Met"],
        [
            [
                kind,
                *shown,
                ratio,
                format_verdict(ratio.value >= LFI_TARGET and is_no_worse(our_fit, its_fit)),
            ]
            for kind, shown, ratio in (
                ("process", [format_cost(ours), format_cost(peer)], Ratio.of(peer, ours)),
                (
                    "call",
                    [format_duration(call), format_duration(its_call)],
                    Ratio(its_call / call),
                ),
            )
        ],
    )
    yield (
        f"A noisy-or model of {DISEASES} diseases and {SYMPTOMS} symptoms, with {len(rows):,} "
        f"cases. Target {LFI_TARGET}x. Log-likelihood: horn2bn {our_fit:,.3f}; `lfi` "
        f"{its_fit:,.3f}, stopping at a gain of {LFI_GAIN:g}."
    )


def _create_diagnosis_task(count: int, seed: int) -> tuple[Path, pl.DataFrame]:
    """A ProbLog program to fit, and cases drawn with other numbers than its start values."""
    rng = np.random.default_rng(seed)
    atoms = {f"d{d}": rng.random(count) < rng.uniform(0.1, 0.4) for d in range(DISEASES)}
    clauses = list(atoms)
    for symptom in (f"s{s}" for s in range(SYMPTOMS)):
        atoms[symptom] = rng.random(count) < rng.uniform(0.05, 0.15)
        clauses.append(symptom)
        for d in rng.choice(DISEASES, CAUSES, replace=False):
            atoms[symptom] |= atoms[f"d{d}"] & (rng.random(count) < rng.uniform(0.4, 0.9))
            clauses.append(f"{symptom} :- d{d}")
    text = "".join(f"t({rng.uniform(0.4, 0.6):.3f})::{clause}.\n" for clause in clauses)
    cells = {
        atom: np.where(rng.random(count) < HIDDEN, "?", np.where(holds, "true", "false"))
        for atom, holds in atoms.items()
    }
    return write_scratch_file("diagnosis.pl", text), pl.DataFrame(cells)


def _create_network_task(name: str, count: int, seed: int) -> tuple[Path, pl.DataFrame]:
    network = corpus.load_network(name)
    start = write_scratch_file(
        "start.bif", network.with_plain_states(forget=np.random.default_rng(seed))
    )
    return start, network.cases(count, seed, HIDDEN)


def _compare_with_agrum(names: list[str], options: Options) -> Iterator[str]:
    count, limit = options.size(ROWS), options.patience(PATIENCE)
    ours, theirs = scratch("ours.bif"), scratch("agrum.bif")
    measured, projected = [], []
    for name in names:
        start, rows = _create_network_task(name, count, options.seeds[-1])
        path, few = write_rows(rows), write_rows(rows.head(FEW_ROWS), "few.csv")
        on_few = {
            n: require_success(
                execute_command(build_peer_worker_command("agrum_em", start, few, theirs, n)),
                "pyAgrum",
            ).records()
            for n in sorted({1, CORES})
        }
        threads = min(on_few, key=lambda n: on_few[n]["seconds"])
        time_call(few, ours, start, iterations=1)
        fits = [_compute_log_likelihood(model, few) for model in (ours, theirs)]

        call = time_call(path, ours, start, iterations=1)
        peer = execute_command(
            build_peer_worker_command("agrum_em", start, path, theirs, threads), limit
        )
        found = peer.records()
        if peer.failure != "timeout":
            require_success(peer, "pyAgrum")
            fits = [_compute_log_likelihood(model, path) for model in (ours, theirs)]
        seconds = found.get("seconds", peer.ended - found["started"])
        ratio = Ratio(seconds / call, bound="seconds" not in found)
        met = ratio.meets(AGRUM_TARGET) if is_no_worse(*fits) else format_verdict(False)
        its_time = f"{'> ' * ratio.bound}{format_duration(seconds)}"
        shown = [f"{fit:,.1f}" for fit in fits]
        measured.append([f"`{name}`", format_duration(call), its_time, ratio, *shown, met])

        whole = time_process(path, ours, start)
        one = on_few[threads]["seconds"] * count / min(count, FEW_ROWS)
        fit = f"{_compute_log_likelihood(ours, path):,.1f}"
        projected.append(
            [f"`{name}`", format_cost(whole), fit, format_duration(one), Ratio(one / whole.seconds)]
        )
    yield format_table(
        ["Network", "horn2bn", "pyAgrum", "Ratio", "Our log-likelihood", "pyAgrum's", "Met"],
        measured,
    )
    yield (
        f"A call of one iteration on {count:,} rows; ours takes at least two EM steps. Target "
        f"{AGRUM_TARGET}x. pyAgrum has the better of 1 and {CORES} threads. `>` marks an iteration "
        f"that was unfinished after {limit:g} s; the log-likelihoods are then those of one "
        f"iteration on the first {FEW_ROWS} rows."
    )
    yield format_table(
        ["Network", "Our process, to convergence", "Log-likelihood", "pyAgrum, once", "Ratio"],
        projected,
    )
    yield f"Here pyAgrum's time for one iteration is not measured, but scaled from {FEW_ROWS} rows."
