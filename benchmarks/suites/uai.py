"""The whole command on the UAI competition's diagnosis and pedigree networks, against pyAgrum."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.answers import Answer, check_answer, get_shared_path, parse_our_answer
from benchmarks.corpus import AGRUM_MEMORY
from benchmarks.markdown import Ratio, format_cost, format_table
from benchmarks.options import Options
from benchmarks.processes import (
    CORES,
    build_peer_worker_command,
    execute_command,
    run_best_of,
    write_scratch_file,
)
from benchmarks.programs import run_exact_query, warm_up

PATIENCE = 2.5  # seconds


def run(options: Options) -> Iterator[str]:
    folder, rows = get_shared_path("corpus/formats/uai"), []
    paths = [*sorted(folder.glob("Promedus_*.uai")), *sorted(folder.glob("Pedigree_*.uai"))]
    for name in options.chosen(path.stem for path in paths):
        warm_up()
        path, evidence = folder / f"{name}.uai", folder / f"{name}.uai.evid"
        expected = _read_marginals(folder / f"{name}.uai.MAR")
        result = run_best_of(partial(run_exact_query, path, evidence))
        if not result.failure:
            check_answer(f"{name}, stored", parse_our_answer(result), expected)
        cases = write_scratch_file("cases.json", json.dumps([_read_observations(evidence)]))
        command = build_peer_worker_command(
            "agrum", "once", write_scratch_file(f"{name}.bif", _as_bif(path)), cases, CORES
        )
        peer = run_best_of(
            partial(execute_command, command, options.patience(PATIENCE), AGRUM_MEMORY)
        )
        if not peer.failure:
            marginals = peer.records()["first"].items()
            found = {f"{v}={state}": p for v, row in marginals for state, p in enumerate(row)}
            check_answer(f"{name}, pyAgrum", Answer(found), expected)
        rows.append([f"`{name}`", format_cost(result), format_cost(peer), Ratio.of(peer, result)])
    yield format_table(["Instance", "horn2bn", "pyAgrum", "Ratio"], rows)
    yield (
        f"Every marginal, exactly, on up to {CORES} threads; both sides are checked against the "
        "competition's answers. The files say MARKOV, so pyAgrum reads a copy in BIF, which lets "
        "it prune as it does in a Bayesian network."
    )


def _read_marginals(path: Path) -> Answer:
    words = iter(path.read_text().split()[1:])
    variables = range(int(next(words)))
    return Answer(
        {f"x{v}={s}": float(next(words)) for v in variables for s in range(int(next(words)))}
    )


def _read_observations(path: Path) -> dict[str, int]:
    numbers = list(map(int, path.read_text().split()))
    pairs = numbers[2 - len(numbers) % 2 :]  # after one count or two
    return {f"x{v}": state for v, state in zip(pairs[::2], pairs[1::2], strict=True)}


def _as_bif(path: Path) -> str:
    """A factor of these files is the table of the last of its variables over which it sums to 1."""
    words = iter(path.read_text().split()[1:])

    def counted() -> list[str]:
        return [next(words) for _ in range(int(next(words)))]

    sizes, lines = list(map(int, counted())), ["network unknown {", "}"]
    for v, size in enumerate(sizes):
        states = ", ".join(f"s{state}" for state in range(size))
        lines.append(f"variable x{v} {{\n  type discrete [ {size} ] {{ {states} }};\n}}")
    for scope in [list(map(int, counted())) for _ in range(int(next(words)))]:
        factor = np.array(counted(), float).reshape([sizes[v] for v in scope])
        axis = max(axis for axis in range(len(scope)) if np.allclose(factor.sum(axis), 1))
        child, rows = scope.pop(axis), np.moveaxis(factor, axis, -1)
        parents = ", ".join(f"x{v}" for v in scope)
        lines.append(f"probability ( x{child}{' | ' * bool(scope)}{parents} ) {{")
        for given in np.ndindex(rows.shape[:-1]):
            head = f"({', '.join(f's{state}' for state in given)})" if given else "table"
            lines.append(f"  {head} {', '.join(f'{p:.14f}' for p in rows[given])};")
        lines.append("}")
    return "\n".join(lines) + "\n"
