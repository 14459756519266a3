"""Load and ground a program, and stop before planning: PROGRAM.phc."""

import json
import sys

import horn2bn
from horn2bn.tasks.request import parse_request
from horn2bn.tasks.resolution import GroundingMode, build_problem

if __name__ == "__main__":
    program = horn2bn.load(sys.argv[1])._subject
    problem = build_problem(program, parse_request(program), GroundingMode.ANSWER)
    print(json.dumps({"atoms": problem.network.node_count, "queries": len(problem.queries)}))
