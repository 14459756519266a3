"""Reference answers, and the comparison that every timed answer must pass."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.processes import ROOT, Run

SHARED = ROOT.parent / "shared"
TOLERANCE = 1e-6  # ProbLog prints eight digits, and pyAgrum reads BIF in single precision.


class WrongAnswerError(Exception):
    pass


class MissingDataError(Exception):
    pass


class Answer(NamedTuple):
    probabilities: Mapping[str, float]
    log_evidence: float | None = None


def get_shared_path(name: str) -> Path:
    if not (SHARED / name).exists():
        raise MissingDataError(f"this suite needs ../shared/{name}")
    return SHARED / name


def load_stored_answer(folder: str) -> dict[str, Any]:
    return json.loads(get_shared_path(f"{folder}/expected.json").read_text())


def parse_our_answer(run: Run) -> Answer:
    printed = json.loads(run.output)
    probabilities = {each["atom"]: each["probability"] for each in printed["answers"]}
    return Answer(probabilities, printed["log_evidence"])


def check_answer(what: str, found: Answer, reference: Answer, tolerance: float = TOLERANCE) -> None:
    """Compare all that the reference states. An atom that is left out has probability 0."""
    if not reference.probabilities and reference.log_evidence is None:
        raise WrongAnswerError(f"{what}: the reference is empty")
    for atom, expected in reference.probabilities.items():
        probability = found.probabilities.get(atom, 0.0)
        if not abs(probability - expected) <= tolerance:
            raise WrongAnswerError(f"{what}: {atom} is {probability}, not {expected}")
    if reference.log_evidence is not None and (
        found.log_evidence is None
        or not math.isclose(found.log_evidence, reference.log_evidence, abs_tol=tolerance)
    ):
        raise WrongAnswerError(
            f"{what}: the log evidence is {found.log_evidence}, not {reference.log_evidence}"
        )
