"""A whole process that loads `supply` from CSV and grounds it, against clingo on the same facts."""

import re
from collections.abc import Iterator
from pathlib import Path

from benchmarks.answers import WrongAnswerError
from benchmarks.markdown import NOTHING, Ratio, format_cost, format_table, format_verdict
from benchmarks.options import Options
from benchmarks.processes import (
    CORES,
    Run,
    build_peer_worker_command,
    execute_command,
    run_best_of,
    worker,
    write_scratch_file,
)
from benchmarks.workloads import generate

RACE, LARGE, WARM_UP = 100_000, 1_000_000, 5000
RELATIONS = {
    "strike": ("supplier,p", "facts strike(supplier) : p"),
    "uses": ("plant,part", "facts uses(plant, part)"),
    "sourced": ("part,supplier", "facts sourced(part, supplier)"),
}


def run(options: Options) -> Iterator[str]:
    if not options.chosen(["supply"]):
        return
    _ours(generate("supply", WARM_UP))
    size = options.size(RACE)
    text = generate("supply", size, options.seeds[0])
    result, program = _ours(text), _for_clingo(text)
    peer = run_best_of(
        lambda: execute_command(build_peer_worker_command("gringo", program, "halted"))
    )
    if not result.failure and not peer.failure:
        found, expected = result.records(), peer.records()
        certain = len(re.findall(r"^(?:uses|sourced)\(", text, re.MULTILINE))
        # No query depends on a supplier of no part, so only clingo grounds it.
        suppliers = set(re.findall(r"^strike\((s\w+)\)", text, re.MULTILINE))
        idle = suppliers - set(re.findall(r"^sourced\(\w+,(\w+)\)", text, re.MULTILINE))
        if found != {**expected, "atoms": expected["atoms"] - certain - len(idle)}:
            raise WrongAnswerError(f"we ground {found}; clingo {expected}, {certain} of them facts")
    ratio = Ratio.of(peer, result)
    rows = [[f"`supply {size}`", format_cost(result), format_cost(peer), ratio, ratio.meets(1)]]
    size = options.size(LARGE)
    result = _ours(generate("supply", size, options.seeds[0]))
    rows.append(
        [
            f"`supply {size}`",
            format_cost(result),
            format_cost(None),
            NOTHING,
            format_verdict(not result.failure),
        ]
    )
    yield format_table(["Model", "horn2bn", "clingo", "Ratio", "Met"], rows)
    yield (
        "Target: no slower than clingo, and the larger one runs. Both sides must ground the same "
        f"number of uncertain atoms. Threads: horn2bn up to {CORES}, clingo 1."
    )


def _ours(text: str) -> Run:
    lines = re.findall(r"^(?:query .*|.* <- .*)$", text, re.MULTILINE)
    for name, (header, declaration) in RELATIONS.items():
        facts = re.findall(rf"^{name}\((.*)\)(?: : (.*))?$", text, re.MULTILINE)
        rows = (f"{arguments},{p}" if p else arguments for arguments, p in facts)
        write_scratch_file(f"{name}.csv", "\n".join([header, *rows, ""]))
        lines.append(f'{declaration} from "{name}.csv"')
    program = write_scratch_file("supply.phc", "\n".join(lines))
    return run_best_of(lambda: execute_command(worker("ground", program)))


def _for_clingo(text: str) -> Path:
    """The same clauses without their numbers. An uncertain fact is a free choice."""
    lines = []
    for line in text.splitlines():
        clause, _, p = line.partition(" : ")
        if " <- " in clause:
            lines.append(f"{clause.replace('<-', ':-')}.\n")
        elif not clause.startswith("query "):
            lines.append(f"{{{clause}}}.\n" if p else f"{clause}.\n")
    return write_scratch_file("supply.lp", "".join(lines))
