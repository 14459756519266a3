"""Time horn2bn and its peers, check the answers, and print Markdown.

Progress goes to standard error. The status is 1 if an answer is wrong, but not for a missed target.
"""

import argparse
import importlib
import platform
import sys
from pathlib import Path

from benchmarks.answers import MissingDataError, WrongAnswerError
from benchmarks.options import Options
from benchmarks.peers import describe_versions
from benchmarks.processes import CORES, LIMIT, ROOT

SUITES = (
    "race",
    "cycles",
    "reach",
    "growth",
    "grounding",
    "networks",
    "files",
    "uai",
    "sampling",
    "coverage",
    "tables",
    "learning",
    "structure",
    "startup",
)


def parse_arguments() -> tuple[list[str], Options]:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help=f"of {', '.join(SUITES)}; all by default")
    add("--seeds", nargs="+", type=int, default=[0, 7919], help="never profile on the second")
    add("--only", nargs="+", default=[], metavar="NAME", help="these families or networks")
    add("--scale", type=float, default=1.0, help="multiply the families' sizes, for a trial run")
    add("--thorough", action="store_true", help=f"run every peer always, for up to {LIMIT:g} s")
    add("--plot", type=Path, default=ROOT / "docs" / "performance.png", help="where growth draws")
    arguments = vars(parser.parse_args())
    suites = arguments.pop("suites") or list(SUITES)
    if unknown := set(suites) - set(SUITES):
        parser.error(f"no such suite: {', '.join(sorted(unknown))}")
    return suites, Options(**arguments)


def main() -> int:
    suites, options = parse_arguments()
    print(
        f"{platform.system()} {platform.machine()}, {CORES} cores, "
        f"Python {platform.python_version()}; on Python 3.14, {describe_versions()}.\n"
    )
    wrong = []
    for name in suites:
        suite = importlib.import_module(f"benchmarks.suites.{name}")
        print(f"## {name.capitalize()}\n\n{suite.__doc__.strip()}\n", flush=True)
        try:
            for block in suite.run(options):
                print(f"{block}\n", flush=True)
        except MissingDataError as error:
            print(f"Skipped: {error}.\n")
        except WrongAnswerError as error:
            print(f"**WRONG ANSWER**: {error}\n", flush=True)
            wrong.append(f"WRONG ANSWER in {name}: {error}")
    for message in wrong:
        print(message, file=sys.stderr)
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
