"""What the suites on learning share: our two kinds of run, and the check on what was learned."""

import json
from pathlib import Path

import polars as pl

from benchmarks.answers import WrongAnswerError
from benchmarks.processes import Run, execute_command, scratch, script, worker

NETWORKS = ("alarm", "hepar2")
LONG_LIMIT = 180.0


def write_rows(rows: pl.DataFrame, name: str = "rows.csv") -> Path:
    rows.write_csv(scratch(name))
    return scratch(name)


def require_success(run: Run, who: str) -> Run:
    if run.failure:
        raise WrongAnswerError(f"{who} learned nothing: {run.failure}")
    return run


def time_process(rows: Path, output: Path, *arguments: object) -> Run:
    command = [*script("horn2bn"), "learn", *arguments, "--data", rows, "-o", output]
    return require_success(execute_command(command, LONG_LIMIT), "horn2bn")


def time_call(rows: Path, output: Path, *model: Path, **options: object) -> float:
    command = worker("learning", rows, output, json.dumps(options), *model)
    return require_success(execute_command(command, LONG_LIMIT), "horn2bn").records()["seconds"]


def is_no_worse(ours: float, peer: float) -> bool:
    """Of two log-likelihoods or scores, allowing for the digits that a file keeps."""
    return ours >= peer - 1e-8 * abs(peer)
