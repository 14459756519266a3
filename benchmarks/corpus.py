"""The corpus networks, read with no help from either side."""

import functools
import gzip
import json
import re
from graphlib import TopologicalSorter
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.answers import Answer, get_shared_path, load_stored_answer
from benchmarks.processes import (
    GB,
    Run,
    build_peer_worker_command,
    execute_command,
    write_scratch_file,
)

FOLDER = "corpus/networks"
AGRUM_MEMORY = 8 * GB
VARIABLE = re.compile(r"variable (\S+) \{\s*type discrete \[ \d+ \] \{ (.*?) \};")
TABLE = re.compile(r"probability \( (\S+) (?:\| (.*?) )?\) \{(.*?)\}", re.DOTALL)
ROW = re.compile(r"(?:\((.*?)\)|table) (.*?);")


def list_networks() -> list[str]:
    return list(load_stored_answer(FOLDER))


def get_network_path(name: str) -> Path:
    return get_shared_path(f"{FOLDER}/{name}.bif.gz")


@functools.cache
def load_network(name: str) -> Network:
    return Network(name)


class Network:
    """A BIF file in bnlearn's layout, with its stored evidence and answer."""

    def __init__(self, name: str) -> None:
        text = gzip.decompress(get_network_path(name).read_bytes()).decode()
        expected = load_stored_answer(FOLDER)[name]
        self.name = name
        self.file = write_scratch_file(f"{name}.bif", text)
        self.evidence: dict[str, str] = expected["evidence"]
        marginals = expected["marginals"].items()
        self.expected = Answer(
            {f"{v}={state}": p for v, states in marginals for state, p in states.items()},
            expected["log_evidence"],
        )
        self.states = {v: states.split(", ") for v, states in VARIABLE.findall(text)}
        self._parents: dict[str, list[str]] = {}
        self._rows: dict[str, dict[tuple[int, ...], str]] = {}
        for v, parents, body in TABLE.findall(text):
            self._parents[v] = parents.split(", ") if parents else []
            self._rows[v] = {self._positions(v, given): row for given, row in ROW.findall(body)}
        self._plain = write_scratch_file(f"{name}-plain.bif", self.with_plain_states())

    def _positions(self, variable: str, given: str) -> tuple[int, ...]:
        states = given.split(", ") if given else []
        pairs = zip(self._parents[variable], states, strict=True)
        return tuple(self.states[parent].index(state) for parent, state in pairs)

    def with_plain_states(self, forget: np.random.Generator | None = None) -> str:
        """The same file with states s0, s1, ..., since pyAgrum cannot read names such as `<5`.

        Given `forget`, the tables are drawn from it, each row near to uniform.
        """
        lines = ["network unknown {", "}"]
        for v, states in self.states.items():
            plain = ", ".join(f"s{i}" for i in range(len(states)))
            lines.append(f"variable {v} {{\n  type discrete [ {len(states)} ] {{ {plain} }};\n}}")
        for v, parents in self._parents.items():
            lines.append(f"probability ( {v}{' | ' * bool(parents)}{', '.join(parents)} ) {{")
            for given, row in self._rows[v].items():
                if forget:
                    row = ", ".join(map(str, forget.dirichlet([20] * len(self.states[v]))))
                head = f"({', '.join(f's{i}' for i in given)})" if given else "table"
                lines.append(f"  {head} {row};")
            lines.append("}")
        return "\n".join(lines) + "\n"

    def draw(self, count: int, seed: int) -> pl.DataFrame:
        """The stored evidence, then `count` rows of the same variables by forward sampling."""
        drawn = self._sample(count, np.random.default_rng(seed))
        frame = pl.DataFrame({v: pl.Series(self.states[v]).gather(drawn[v]) for v in self.evidence})
        return pl.concat([pl.DataFrame([self.evidence]), frame])

    def cases(self, count: int, seed: int, hidden: float = 0.0) -> pl.DataFrame:
        """Rows of every variable in plain states, with a share of the cells `hidden` as `?`."""
        rng = np.random.default_rng(seed)
        drawn, columns = self._sample(count, rng), {}
        for v, states in self.states.items():
            cells = pl.Series(["?", *(f"s{i}" for i in range(len(states)))], dtype=pl.Categorical)
            columns[v] = cells.gather((drawn[v] + 1) * (rng.random(count) >= hidden))
        return pl.DataFrame(columns)

    def _sample(self, count: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        drawn = {}
        for v in TopologicalSorter(self._parents).static_order():
            parents = self._parents[v]
            sums = np.empty([len(self.states[each]) for each in (*parents, v)])
            for given, row in self._rows[v].items():
                sums[given] = np.cumsum([float(p) for p in row.split(",")])
            rows = sums[tuple(drawn[parent] for parent in parents)]
            drawn[v] = (rows / rows[..., -1:] <= rng.random((count, 1))).sum(axis=1)
        return drawn

    def agrum(self, mode: str, cases: list[dict[str, str]], threads: int, limit: float) -> Run:
        numbered = [{v: self.states[v].index(state) for v, state in c.items()} for c in cases]
        cases_file = write_scratch_file("cases.json", json.dumps(numbered))
        return execute_command(
            build_peer_worker_command("agrum", mode, self._plain, cases_file, threads),
            limit,
            AGRUM_MEMORY,
        )

    def agrum_answer(self, marginals: dict[str, list[float]]) -> Answer:
        return Answer(
            {
                f"{v}={state}": p
                for v in marginals.keys() - self.evidence.keys()
                for state, p in zip(self.states[v], marginals[v], strict=True)
            }
        )
