"""The whole command on small programs. First use starts with an empty cache."""

import tempfile
from collections.abc import Iterator

from benchmarks.answers import check_answer, parse_our_answer
from benchmarks.markdown import NOTHING, Ratio, format_cost, format_table, format_verdict
from benchmarks.options import Options
from benchmarks.processes import (
    CORES,
    LIMIT,
    ROOT,
    Run,
    run_best_of,
    scratch,
    select_fastest,
    write_scratch_file,
)
from benchmarks.programs import Case, run_exact_query, run_horn2bn, run_problog

TEXTBOOK = [ROOT / "examples" / name for name in ("alarm.phc", "holmes.phc")]
TEXTBOOK_IN_PROBLOG = """\
0.95::alarm(X) :- burglary(X).
0.8::alarm(X) :- quake(Y), lives_in(X,Y).
0.7::calls(X,Z) :- alarm(X), neighbor(X,Z).
0.1::calls(X,Z) :- prankster(Z), neighbor(X,Z).
person(holmes). person(watson). person(gibbon). city(la). city(sf).
0.01::burglary(X) :- person(X).
0.02::quake(Y) :- city(Y).
0.3::prankster(watson).
0.9::lives_in(holmes,la). 0.1::lives_in(holmes,sf).
neighbor(holmes,watson). neighbor(holmes,gibbon).
evidence(calls(holmes,watson),true). evidence(quake(sf),false).
query(burglary(holmes)). query(calls(holmes,gibbon)).
"""
MOST_TIMES, MOST_SECONDS = 2, 20


def run(options: Options) -> Iterator[str]:
    path = write_scratch_file("textbook.pl", TEXTBOOK_IN_PROBLOG)
    attempts = dict(run_problog(path, back_end, LIMIT) for back_end in ("sdd", "ddnnf"))
    peer = select_fastest(list(attempts))
    run_exact_query(*TEXTBOOK)
    rows = []
    for name, command in (("warm", run_exact_query), ("first use", _first_use)):
        result = run_best_of(lambda command=command: command(*TEXTBOOK))
        if not result.failure:
            found = parse_our_answer(result)
            respelt = {
                a.lower().replace("call", "calls"): p for a, p in found.probabilities.items()
            }
            check_answer(f"textbook, {name}", found._replace(probabilities=respelt), attempts[peer])
        ratio = Ratio.of(peer, result)
        met = ratio.meets(1 / MOST_TIMES)
        rows.append([f"textbook, {name}", format_cost(result), format_cost(peer), ratio, met])

    case = Case("grid", options.size(12), options.seeds[0])
    warm, result = run_horn2bn(case)[0], _first_use(case.file())
    if not warm.failure and not result.failure:
        check_answer(f"{case}, first use", parse_our_answer(result), parse_our_answer(warm))
    met = format_verdict(not result.failure and result.seconds < MOST_SECONDS)
    rows.append([f"`{case}`, first use", format_cost(result), format_cost(None), NOTHING, met])
    yield format_table(["Program", "horn2bn", "ProbLog", "Ratio", "Met"], rows)
    yield (
        f"Target: at most {MOST_TIMES} times ProbLog's time, and the compiled path's first use "
        f"under {MOST_SECONDS} s. Threads: horn2bn up to {CORES}, ProbLog 1."
    )


def _first_use(*arguments: object) -> Run:
    empty = {"HORN2BN_CACHE": tempfile.mkdtemp(dir=scratch())}
    return run_exact_query(*arguments, environment=empty)
