"""The whole command with default options, at sizes far beyond the peers."""

import json
from collections.abc import Iterator

from benchmarks.answers import Answer, check_answer, parse_our_answer
from benchmarks.markdown import NOTHING, format_cost, format_table, format_verdict
from benchmarks.options import Options
from benchmarks.processes import CORES, GB, LIMIT, Run
from benchmarks.programs import Case, run_horn2bn, run_query

SIZES = {
    "alarm": 10_000,
    "cities": 100_000,
    "diagnosis": 20,
    "chain": 100_000,
    "supply": 100_000,
    "grid": 20,
    "pedigree": 1000,
    "robot": 2000,
    "mesh": 10,
    "smokers": 25,
}
MEMORY = 8 * GB


def run(options: Options) -> Iterator[str]:
    rows = []
    for family in options.chosen(SIZES):
        case = Case(family, options.size(SIZES[family]), options.seeds[0])
        result, is_stored = run_horn2bn(case)
        checked = "stored" if is_stored else NOTHING if result.failure else _sample(case, result)
        met = not result.failure and result.memory <= MEMORY
        rows.append([f"`{case}`", format_cost(result), format_verdict(met), checked])
    yield format_table(["Model", "horn2bn", "Met", "Checked against"], rows)
    yield f"Target: exact in {LIMIT:g} s and {MEMORY // GB} GB. Threads: up to {CORES}."


def _sample(case: Case, exact: Run) -> str:
    """Check an answer against the sampler, to five times its largest standard error."""
    sampled = run_query(case.file(), "--method", "sample", "--time", 2)
    if sampled.failure:
        return NOTHING
    error = max(each["stderr"] or 0 for each in json.loads(sampled.output)["answers"])
    estimate = Answer(parse_our_answer(sampled).probabilities)
    check_answer(f"{case}, sampler", parse_our_answer(exact), estimate, 5 * error + 1e-4)
    return "sampler"
