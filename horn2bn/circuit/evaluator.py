"""Evaluating a circuit: its memory, the calls into the kernel, and the second try in logarithms."""

from typing import Any

import numpy as np

from horn2bn.circuit.circuit import Circuit, Offsets
from horn2bn.circuit.kernels import OUT_OF_RANGE, EvaluatorState, run_rows
from horn2bn.circuit.schedule import compute_leaf_floors, make_schedule
from horn2bn.network.gates import FIRST_PARAMETER
from horn2bn.runtime.arrays import Floats, Ints, concatenate_ranges
from horn2bn.runtime.errors import BudgetError
from horn2bn.runtime.jit.primitives import LANES
from horn2bn.runtime.parallel import map_on_threads
from horn2bn.runtime.progress import report_progress

_NO_WEIGHTS = np.empty(0)
_LARGE_ARENA = 1 << 21
_TASK_WORK, _MAX_TASK_COUNT = 4_000_000, 64


class Evaluator:
    """One forward and one backward pass, for any number of rows and of calling threads.

    Rows of evidence are `codes[column, row]`: an observed value, or -1. `ports` gives each column's
    first input and its number of values. `outputs` are positions in `circuit.values`.
    """

    def __init__(
        self, circuit: Circuit, outputs: Ints, ports: Ints, traced: Ints | None = None
    ) -> None:
        self.circuit = circuit
        self.outputs = outputs
        self.ports = ports
        observed = concatenate_ranges(ports[:, 0], ports[:, 1])
        self.input_count = len(circuit.values) - circuit.first_input
        self._input_codes = np.zeros((self.input_count, 2), np.int64)
        self._input_codes[observed, 0] = np.repeat(np.arange(len(ports)), ports[:, 1])
        self._input_codes[observed, 1] = observed - np.repeat(ports[:, 0], ports[:, 1])
        self.schedule = make_schedule(circuit, outputs, circuit.first_input + observed, traced)
        self._certain = np.ones(self.input_count)
        self._turns = self.schedule.work + 30 * len(self.schedule.program)
        # A machine is taken off its list while it runs, so no two threads share one.
        self._idle: dict[tuple[int, bool], list[EvaluatorState]] = {
            kind: [] for kind in ((1, False), (LANES, False), (1, True))
        }

    def __reduce__(self) -> tuple[Any, ...]:
        return Evaluator, (self.circuit, self.outputs, self.ports)

    def replace_parameters(self, parameters: Floats) -> Evaluator:
        """The same circuit with other numbers, which must be 0 wherever the compiled ones were."""
        other, values = object.__new__(Evaluator), self.circuit.values.copy()
        values[FIRST_PARAMETER : FIRST_PARAMETER + len(parameters)] = parameters
        vars(other).update(vars(self), _idle={kind: [] for kind in self._idle})
        other.circuit = self.circuit._replace(values=values)
        observed = self.circuit.first_input + concatenate_ranges(self.ports[:, 0], self.ports[:, 1])
        other.schedule = self.schedule._replace(floor=compute_leaf_floors(other.circuit, observed))
        return other

    def prepare(self) -> None:
        """Loads the kernel now, so that no later call is slow. It runs no row."""
        codes, counts = np.empty((0, 0), np.int32), np.empty((0, 0))
        state = self._create_state(1, False)
        run_rows.compiled(state, codes, self._certain, _NO_WEIGHTS, np.empty(0), counts)
        self._idle[1, False].append(state)

    def evaluate(self, codes: Offsets, likelihood: Floats | None = None) -> tuple[float, Floats]:
        """The log evidence of one row, and its expected counts as a column."""
        log_evidence, counts = np.empty(1), np.empty((len(self.outputs), 1))
        likelihood = self._certain if likelihood is None else likelihood
        arguments = codes, likelihood, _NO_WEIGHTS, log_evidence, counts
        self._run_rows((1, False), 0, 1, arguments)
        if log_evidence.item() == OUT_OF_RANGE:
            self._idle[1, False].clear()  # The budget has room for one arena.
            self._run_rows((1, True), 0, 1, arguments)
        return log_evidence.item(), counts

    def run_in_logarithms(
        self, likelihood: Floats | None = None
    ) -> tuple[float, Floats, EvaluatorState]:
        """The log evidence; the logarithm of its derivative in each output, which unlike a count
        is of use where the output is 0; and the machine, with the tables that it kept."""
        log_evidence, codes = np.empty(1), np.full((len(self.ports), 1), -1, np.int32)
        derivatives = np.empty((len(self.outputs), 1))
        likelihood = self._certain if likelihood is None else likelihood
        state = self._create_state(1, True)._replace(derivatives=True)
        self._run_schedule(state, 0, 1, (codes, likelihood, _NO_WEIGHTS, log_evidence, derivatives))
        return log_evidence.item(), derivatives[:, 0], state

    def evaluate_rows(
        self,
        codes: Offsets,
        memory: float,
        threads: int,
        weights: Floats = _NO_WEIGHTS,
        lanes: int | None = None,
    ) -> tuple[Floats, Floats]:
        """Each row's log evidence, and `counts[output, row]`; or, given `weights`, one column with
        the weighted sum of the counts of the possible rows. The rounding depends on `lanes`, so
        pieces of one table must be given the same."""
        lanes = lanes or self.choose_lane_count(codes.shape[1], memory, threads)
        log_evidence, counts = self._partition_rows(
            codes, memory, threads, weights, lanes, use_log_space=False
        )
        lost = np.flatnonzero(log_evidence == OUT_OF_RANGE)
        if len(lost):
            some = weights[lost] if len(weights) else weights
            codes = np.ascontiguousarray(codes[:, lost])
            log_evidence[lost], again = self._partition_rows(
                codes, memory, threads, some, 1, use_log_space=True
            )
            if len(weights):
                counts += again
            else:
                counts[:, lost] = again
        return log_evidence, counts

    def count_arenas(self, memory: float) -> int:
        return max(1, int(memory / (8 * self.schedule.arena_size)))

    def choose_lane_count(self, rows: int, memory: float, threads: int) -> int:
        """How many rows run at once on each thread."""
        # Lanes gain little on an arena that no cache holds, and first touching it costs a lot.
        enough = 3 if self.schedule.arena_size < _LARGE_ARENA else 32 * LANES * threads
        return LANES if rows >= enough and self.count_arenas(memory) >= LANES * threads else 1

    def _partition_rows(
        self,
        codes: Offsets,
        memory: float,
        threads: int,
        weights: Floats,
        lanes: int,
        use_log_space: bool,
    ) -> tuple[Floats, Floats]:
        rows, arenas = codes.shape[1], self.count_arenas(memory)
        run_rows.select_implementation(self._turns * rows)
        # The tasks do not depend on the threads, so neither does the rounding of their sum.
        size = max(_TASK_WORK // self._turns, rows // _MAX_TASK_COUNT) // lanes * lanes + lanes
        log_evidence = np.empty(rows)
        counts = np.empty((len(self.outputs), 0 if len(weights) else rows))

        def run(first: int) -> Floats:
            own = np.zeros((len(self.outputs), 1)) if len(weights) else counts
            arguments = codes, self._certain, weights, log_evidence, own
            self._run_rows((lanes, use_log_space), first, min(first + size, rows), arguments)
            return own

        sums = map_on_threads(run, range(0, rows, size), min(threads, arenas // lanes))
        return log_evidence, np.sum(sums, axis=0) if len(weights) else counts

    def _run_rows(
        self, kind: tuple[int, bool], first: int, end: int, arguments: tuple[Any, ...]
    ) -> None:
        idle = self._idle[kind]
        try:
            state = idle.pop()
        except IndexError:
            state = self._create_state(*kind)
        self._run_schedule(state, first, end, arguments)
        idle.append(state)

    def _run_schedule(
        self, state: EvaluatorState, first: int, end: int, arguments: tuple[Any, ...]
    ) -> None:
        cursor = state.cursor.data
        cursor[0], cursor[1], cursor[2], cursor[3] = first, 0, 0, end
        run = run_rows.select_implementation(self._turns * (end - first))
        while not run(state, *arguments):
            report_progress("Evaluating", (cursor[0] + cursor[1] / len(state.program)) / end)

    def _create_state(self, lanes: int, use_log_space: bool) -> EvaluatorState:
        circuit, schedule = self.circuit, self.schedule
        try:
            memory = np.empty(schedule.arena_size * lanes + LANES)
        except MemoryError:
            raise BudgetError("the circuit needs more memory than this machine has free") from None
        skip = -memory.ctypes.data // 8 % LANES  # A vector then fills one cache line.
        arena = memory[skip:]
        with np.errstate(divide="ignore"):
            values = np.log(circuit.values) if use_log_space else circuit.values
        arena[: len(circuit.entries) * lanes].reshape(-1, lanes)[:] = values[circuit.entries, None]
        return EvaluatorState(
            schedule.program,
            circuit.patterns,
            circuit.triples,
            schedule.groups,
            schedule.group_start,
            schedule.address,
            circuit.sizes,
            schedule.cell_output,
            schedule.input_cells,
            self._input_codes,
            schedule.floor,
            arena,
            np.ones(len(schedule.address)),
            np.ones(len(schedule.address)),
            np.zeros(lanes),
            np.zeros(2 * LANES),
            np.zeros(schedule.output_count * lanes),
            np.zeros(4, np.int64),
            lanes,
            use_log_space,
        )
