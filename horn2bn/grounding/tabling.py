"""The state of a grounding under way: tables of calls and answers, and the work still to do."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from heapq import heappop, heappush
from itertools import count
from operator import itemgetter
from typing import Any

from horn2bn.grounding.planning import Mode
from horn2bn.grounding.rules import Procedure
from horn2bn.grounding.values import GroundingError, Value, Values
from horn2bn.runtime import limits, progress
from horn2bn.runtime.arrays import Ints, create_int_array
from horn2bn.runtime.errors import LimitError, SourceLocation

_REPORT_EVERY = 100_000


class Step:
    """Generated code for a stretch of one rule.

    `run(batch, limit)` returns how many items it produced, and stops once that exceeds `limit`.
    """

    def __init__(self, run: Callable[[list[Any], int], int], location: SourceLocation) -> None:
        self.run = run
        self.location = location
        self.produced = 0


class Task:
    """Steps that wait for input. A task is on the agenda exactly while its inbox is not empty."""

    def __init__(self, agenda: Agenda, stratum: int) -> None:
        self.inbox: list[Any] = []
        self.steps: list[Step] = []
        self.runs = 0
        self._due = agenda.due
        self._ticket = (stratum, next(agenda.serial), self)

    def send(self, item: Any) -> None:
        if not self.inbox:
            heappush(self._due, self._ticket)
        self.inbox.append(item)


class Agenda:
    """Runs the lowest stratum first, so a task finds its calls to lower strata complete."""

    def __init__(self) -> None:
        self.due: list[tuple[int, int, Task]] = []
        self.serial = count()
        self.steps: list[Step] = []
        self._remaining_count = limits.GROUND_SIZE.value
        self._most_runs = limits.RECURSION.value

    def run(self) -> None:
        due, remaining_count = self.due, self._remaining_count
        next_report = remaining_count - _REPORT_EVERY
        while due:
            task = heappop(due)[2]
            batch = task.inbox.copy()
            task.inbox.clear()
            for step in task.steps:
                try:
                    produced = step.run(batch, remaining_count)
                except GroundingError as fault:
                    raise fault.attach_location(step.location) from None
                step.produced += produced
                remaining_count -= produced
                if remaining_count < next_report:
                    progress.report_progress("Grounding")
                    next_report = remaining_count - _REPORT_EVERY
                if remaining_count < 0:
                    raise self._create_limit_error(limits.GROUND_SIZE)
            # A task takes its whole inbox at once, so only recursion makes it run again and again.
            task.runs += 1
            if task.runs > self._most_runs:
                raise self._create_limit_error(limits.RECURSION)
        self._remaining_count = remaining_count

    def _create_limit_error(self, limit: limits.Limit) -> LimitError:
        return limit.create_error(
            "grounding does not end, or is too large: this clause keeps producing",
            max(self.steps, key=lambda step: step.produced).location,
        )


class Atoms:
    """Ground atoms, numbered as they are met. Number 0 is a helper that is never true.

    Any call that an atom answers finds all of its causes. So only its `owner`, the table that met
    it first, records them, and each is recorded once however many calls reach it.
    """

    def __init__(self) -> None:
        self.arguments: list[Values] = [()]
        self.owners = [0]
        self.procedures = [Procedure("", 0)]  # by owner
        self._owner_array = create_int_array([])

    def get_owner_array(self) -> Ints:
        if len(self._owner_array) != len(self.owners):
            self._owner_array = create_int_array(self.owners)
        return self._owner_array

    def add_owner(self, procedure: Procedure) -> int:
        self.procedures.append(procedure)
        return len(self.procedures) - 1

    def intern_atom(self, owner: int, arguments: Values) -> int:
        known = self.procedures[owner].atoms
        atom = known.get(arguments)
        if atom is None:
            atom = known[arguments] = len(self.owners)
            self.arguments.append(arguments)
            self.owners.append(owner)
        return atom

    def intern_tuples(self, procedure: Procedure) -> list[int]:
        """Number a stored procedure's atoms, and give that of each of its tuples."""
        distinct = dict.fromkeys(procedure.tuples)
        numbers = range(len(self.owners), len(self.owners) + len(distinct))
        procedure.atoms.update(zip(distinct, numbers, strict=True))
        self.arguments += distinct
        self.owners += [self.add_owner(procedure)] * len(distinct)
        if len(distinct) == len(procedure.tuples):
            return list(numbers)
        return list(map(procedure.atoms.__getitem__, procedure.tuples))


class AnswerTable:
    """The calls of one procedure in one mode, each with its answers so far.

    A call is known by its key: the bound arguments, bare if there is one and the mode is not
    full. An answer is the tuple of arguments if the procedure is certain, else an atom's number.
    """

    def __init__(self, procedure: Procedure, mode: Mode, atoms: Atoms, agenda: Agenda) -> None:
        self.procedure = procedure
        self.mode = mode
        self.is_full = len(mode) == procedure.arity
        self.owner = atoms.add_owner(procedure)
        self.task = Task(agenda, procedure.stratum)  # receives each new key
        self.answers: dict[Value, Any] = {}
        self.seen: set[Any] = set()  # the answers of all calls, but for atoms owned here
        self.waiting: dict[Value, list[tuple[Task, Values]]] = {}  # callers in the same stratum
        self._atoms = atoms
        self._agenda = agenda
        self._keyed: dict[Value, Task] = {}

    def get_keyed_task(self, key: Value, location: SourceLocation) -> Task:
        """A task that receives only this key, for rules whose heads match no other."""
        if not self._keyed:
            self.task.steps.append(Step(self._dispatch_keys, location))
        if key not in self._keyed:
            self._keyed[key] = Task(self._agenda, self.procedure.stratum)
        return self._keyed[key]

    def _dispatch_keys(self, keys: list[Value], remaining_count: int) -> int:
        for key in keys:
            if key in self._keyed:
                self._keyed[key].send(key)
        return 0

    def get_key(self, arguments: Values) -> Value:
        if self.is_full:
            return arguments
        return itemgetter(*self.mode)(arguments) if self.mode else ()

    def add_call(self, key: Value) -> None:
        if key not in self.answers:
            self.answers[key] = () if self.is_full else []
            self.task.send(key)

    def demand_atom(self, arguments: Values) -> int:
        """The number of a ground atom, whose causes, if it has any, will be found in time."""
        if self.procedure.rules:
            self.add_call(arguments)
        return self._atoms.intern_atom(self.owner, arguments)

    def add_consumer(self, key: Value, task: Task, bindings: Values) -> None:
        """Send the task each answer to a call, present and future."""
        self.add_call(key)
        self.waiting.setdefault(key, []).append((task, bindings))
        for answer in self.answers[key]:
            task.send((answer, bindings))

    def fill_answers(self) -> None:
        """Answer every possible call of a stored procedure."""
        procedure = self.procedure
        if procedure.certain:
            tuples: Iterable[Values] = dict.fromkeys(procedure.tuples)
            answers: Iterable[Any] = tuples
        else:
            tuples, answers = procedure.atoms, procedure.atoms.values()
        if self.is_full:
            self.answers = dict(zip(tuples, zip(answers), strict=True))
        elif self.mode:
            self.answers = index = defaultdict(list)
            for key, answer in zip(map(itemgetter(*self.mode), tuples), answers, strict=True):
                index[key].append(answer)
        else:
            self.answers = {(): list(answers)}
