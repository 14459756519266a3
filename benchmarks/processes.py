"""Whole processes, timed from outside."""

import functools
import json
import os
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.peers import ensure_environment

ROOT = Path(__file__).resolve().parents[1]
SCRIPTS = Path(sysconfig.get_path("scripts"))
CORES = os.process_cpu_count() or 1
LIMIT = 40.0
GB = 2**30


class Run(NamedTuple):
    seconds: float
    memory: int  # peak resident bytes
    output: str
    messages: str
    failure: str | None
    ended: float  # on the monotonic clock, which processes share

    def records(self) -> dict[str, Any]:
        """The JSON objects that a worker printed before it ended, merged. Later keys win."""
        lines = (line for line in self.output.splitlines(keepends=True) if line.endswith("\n"))
        return {key: value for line in lines for key, value in json.loads(line).items()}


@functools.cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="horn2bn-benchmark-")


def scratch(name: str = "") -> Path:
    """A path in a folder that lasts as long as this process."""
    return Path(_scratch().name) / name


def write_scratch_file(name: str, text: str) -> Path:
    scratch(name).write_text(text, encoding="utf-8")
    return scratch(name)


def execute_command(
    command: Sequence[object],
    limit: float = LIMIT,
    memory: int = 0,
    environment: Mapping[str, str] | None = None,
) -> Run:
    """Run once. At the time limit, the command's whole process group is killed."""
    variables = {**os.environ, "PYTHONPATH": str(ROOT), "TMPDIR": str(scratch())}
    for name in ("PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED"):
        variables.pop(name, None)
    report, output, messages = scratch("cost"), scratch("output"), scratch("messages")
    launcher = [sys.executable, "-IS", Path(__file__).with_name("launcher.py")]
    with output.open("w") as stdout, messages.open("w") as stderr:
        subprocess.run(
            [str(word) for word in (*launcher, report, limit, memory, *command)],
            env={**variables, **(environment or {})},
            cwd=scratch(),
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            check=True,
        )
    start, end, peak, status = map(float, report.read_text().split())
    seconds, said = end - start, messages.read_text(errors="replace")
    failure = None if not status else "timeout" if seconds >= limit else f"status {status:g}"
    label = " ".join(Path(str(word)).name for word in command[:6])
    print(f"  {seconds:6.2f} s  {label}  {failure or ''}", file=sys.stderr)
    if failure:
        print(said[-400:], end="", file=sys.stderr)
    return Run(seconds, int(peak), output.read_text(), said, failure, end)


def run_best_of(attempt: Callable[[], Run]) -> Run:
    """The fastest of up to three runs, stopping once two seconds are spent."""
    runs = [attempt()]
    while len(runs) < 3 and not runs[-1].failure and sum(run.seconds for run in runs) < 2:
        runs.append(attempt())
    return select_fastest(runs)


def select_fastest(runs: Sequence[Run]) -> Run:
    """The fastest that answered; if none did, the one that gives the greatest lower bound."""
    answered = [run for run in runs if not run.failure]
    return min(answered, key=_get_seconds) if answered else max(runs, key=_get_seconds)


def _get_seconds(run: Run) -> float:
    return run.seconds


def script(name: str) -> list[object]:
    return [SCRIPTS / name] if (SCRIPTS / name).exists() else [sys.executable, "-m", name]


def worker(name: str, *arguments: object) -> list[object]:
    return [sys.executable, "-m", f"benchmarks.workers.{name}", *arguments]


def build_peer_command(name: str) -> list[object]:
    return [ensure_environment().with_name(name)]


def build_peer_worker_command(name: str, *arguments: object) -> list[object]:
    return [ensure_environment(), *worker(name, *arguments)[1:]]
