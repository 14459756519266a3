"""Finding the atoms and causes that some calls need, by tabling (Chen and Warren 1996)."""

from collections import defaultdict
from collections.abc import Callable
from types import CodeType

import numpy as np

from horn2bn.grounding.causes import Causes, Conditions
from horn2bn.grounding.codegen import compile_rule
from horn2bn.grounding.planning import Entry, Mode, Planner, get_full_mode, get_mode
from horn2bn.grounding.rows import Rows
from horn2bn.grounding.rules import MAX_UNINDEXED_RULE_COUNT, NO_CAUSE, Procedure, Rule
from horn2bn.grounding.tabling import Agenda, AnswerTable, Atoms
from horn2bn.grounding.values import Compounds, GroundingError, Values

_TOP_STRATUM = 1 << 30


class Engine:
    """Ask for tables, make calls on them, then `run`; the answers are complete when it returns."""

    def __init__(self, rows: Rows, compounds: Compounds) -> None:
        self.rows = rows
        self.compounds = compounds
        self.conditions = Conditions()
        self.planner = Planner()
        self.agenda = Agenda()
        self.atoms = Atoms()
        self.records: dict[int, list[int]] = defaultdict(list)  # causes, by their number of tests
        self._facts: list[Causes] = []
        self._tables: dict[Entry, AnswerTable] = {}
        self._uncompiled: list[AnswerTable] = []
        self._doubts: list[tuple[Procedure, dict[Values, GroundingError]]] = []
        self._code: dict[str, CodeType] = {}

    def get_table(self, procedure: Procedure, mode: Mode) -> AnswerTable:
        table = self._tables.get((procedure, mode))
        if table is None:
            if failure := self.planner.plan_entry((procedure, mode)):
                raise failure.create_error()
            table = self._tables[procedure, mode] = AnswerTable(
                procedure, mode, self.atoms, self.agenda
            )
            if procedure.rules:
                self._uncompiled.append(table)
            else:
                if procedure.tuples and not procedure.certain and not procedure.atoms:
                    self._record_facts(procedure)
                table.fill_answers()
        return table

    def compile_source(self, source: str) -> CodeType:
        """Rules of one shape have one source, which is compiled once."""
        if source not in self._code:
            self._code[source] = compile(source, "<rule>", "exec")
        return self._code[source]

    def defer_errors(self, rest: Rule) -> Callable[[Values, GroundingError], object]:
        """Where to note faults that count only if the rest of the body holds for those values.

        So a guard such as `nonzero(X)` protects `1 / X` whichever of the two is tried first.
        """
        faults: dict[Values, GroundingError] = {}
        procedure = Procedure("", len(rest.arguments), rules=[rest], stratum=_TOP_STRATUM)
        self._doubts.append((procedure, faults))
        return faults.setdefault

    def run(self) -> None:
        self._run_agenda()
        while raised := [doubt for doubt in self._doubts if doubt[1]]:
            for procedure, noted in raised:
                faults = noted.copy()
                noted.clear()
                table = self.get_table(procedure, get_full_mode(procedure))
                for values in faults:
                    table.add_call(values)
                self._run_agenda()
                for values, fault in faults.items():
                    if table.answers[values]:
                        raise fault.attach_location(procedure.rules[0].location)

    def _run_agenda(self) -> None:
        while self._uncompiled:
            self._compile_table(self._uncompiled.pop())
        self.agenda.run()

    def _compile_table(self, table: AnswerTable) -> None:
        rules, bodies = table.procedure.rules, self.planner.plans[table.procedure, table.mode]
        for rule, body in zip(rules, bodies, strict=True):
            try:
                task = table.task
                if len(rules) > MAX_UNINDEXED_RULE_COUNT and set(table.mode) <= set(
                    get_mode(rule.arguments, set())
                ):
                    key = table.get_key(self.compounds.intern_terms(rule.arguments))
                    task = table.get_keyed_task(key, rule.location)
                compile_rule(self, table, task, rule, body)
            except GroundingError as fault:
                raise fault.attach_location(rule.location) from None

    def collect_causes(self) -> Causes:
        derived = [Causes.from_records(records, width) for width, records in self.records.items()]
        causes = Causes.concatenate_parts(Causes.from_list([]), *self._facts, *derived)
        return causes.select_causes(causes.row != NO_CAUSE)

    def _record_facts(self, procedure: Procedure) -> None:
        spans = [self.rows.add_facts(facts) for facts in procedure.facts]
        rows = np.arange(spans[0].start, spans[-1].stop)
        records = np.column_stack([self.atoms.intern_tuples(procedure), rows])
        self._facts.append(Causes.from_records(records, 0))
