"""Rule programs, answered by the whole command: ours, ProbLog's and aspmc's."""

import functools
import json
import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from benchmarks.answers import (
    Answer,
    MissingDataError,
    WrongAnswerError,
    check_answer,
    load_stored_answer,
    parse_our_answer,
)
from benchmarks.processes import (
    Run,
    build_peer_command,
    execute_command,
    run_best_of,
    script,
    write_scratch_file,
)
from benchmarks.workloads import generate

EVIDENCE = re.compile(r"^evidence\((.*),(true|false)\)\.\n", re.MULTILINE)
CONJUNCTION = "all_evidence"


class Case(NamedTuple):
    family: str
    size: int
    seed: int

    def __str__(self) -> str:
        return f"{self.family} {self.size}"

    def file(self, syntax: str = "phc") -> Path:
        suffix = "pl" if syntax == "problog" else syntax
        return write_scratch_file(
            f"{self.family}-{self.size}-{self.seed}.{suffix}", generate(*self, syntax)
        )


def run_query(*arguments: object, environment: Mapping[str, str] | None = None) -> Run:
    command = [*script("horn2bn"), "query", *arguments, "--format", "json"]
    return execute_command(command, environment=environment)


def run_exact_query(*arguments: object, environment: Mapping[str, str] | None = None) -> Run:
    """With default options, but an estimate counts as no answer."""
    run = run_query(*arguments, environment=environment)
    if not run.failure and json.loads(run.output)["method"] != "exact":
        return run._replace(failure="sampled")
    return run


@functools.cache
def warm_up() -> None:
    """Fill the caches of bytecode, grammars and kernels."""
    for case in (Case("grid", 12, 0), Case("chain", 3000, 0), Case("mesh", 5, 0)):
        run_query(case.file())


@functools.cache
def run_horn2bn(case: Case) -> tuple[Run, bool]:
    """Our run, and whether there was a stored answer to check it against."""
    warm_up()
    run = run_best_of(functools.partial(run_exact_query, case.file()))
    try:
        expected = load_stored_answer("workloads").get(":".join(map(str, case)))
    except MissingDataError:
        expected = None
    if run.failure or expected is None:
        return run, False
    found = parse_our_answer(run)
    check_answer(f"{case}, stored", found, Answer(expected["answers"], expected["log_evidence"]))
    if len(found.probabilities) < expected["count"]:
        raise WrongAnswerError(f"{case}: fewer than {expected['count']} answers")
    return run, True


def run_problog(path: Path, back_end: str, limit: float) -> tuple[Run, Answer]:
    run = run_best_of(
        lambda: execute_command([*build_peer_command("problog"), path, "-k", back_end], limit)
    )
    return run, Answer(_parse_printed_answers(r"^\s*(\S+):\s+(\S+)\s*$", run.output))


def run_aspmc(path: Path, limit: float) -> tuple[Run, Answer]:
    """aspmc ignores evidence, so it is asked for the priors and the evidence's conjunction."""
    text = path.read_text()
    literals = [("" if v == "true" else "\\+") + atom for atom, v in EVIDENCE.findall(text)]
    if literals:
        text = EVIDENCE.sub("", text)
        text += f"{CONJUNCTION} :- {', '.join(literals)}.\nquery({CONJUNCTION}).\n"
    command = [
        *build_peer_command("aspmc"),
        write_scratch_file(f"{path.stem}.lp", text),
        "-m",
        "problog",
        "-c",
    ]
    run = run_best_of(lambda: execute_command([*command, "-k", "sharpsat-td"], limit))
    found = _parse_printed_answers(r"^\[RESULT\] aspmc: (\S+):\s+(\S+)$", run.output + run.messages)
    if not literals:
        return run, Answer(found)
    evidence = found.get(CONJUNCTION)
    return run, Answer({}, math.log(evidence) if evidence else None)


def _parse_printed_answers(pattern: str, text: str) -> dict[str, float]:
    return {atom: float(p) for atom, p in re.findall(pattern, text, re.MULTILINE)}
