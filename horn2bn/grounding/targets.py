"""From queries, evidence and patterns to the ground atoms that they stand for."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice, product
from math import prod
from typing import Any

import numpy as np

from horn2bn.grounding.causes import Causes
from horn2bn.grounding.engine import Engine
from horn2bn.grounding.planning import get_full_mode, get_mode
from horn2bn.grounding.rules import Procedure
from horn2bn.grounding.tabling import AnswerTable
from horn2bn.grounding.values import GroundingError, Values, is_instance_of, require_enumerable
from horn2bn.language.program import Atom, Predicate
from horn2bn.language.terms import Variable, format_term, list_variables
from horn2bn.runtime import limits
from horn2bn.runtime.errors import InputError, suggest_name

_SIMPLE = frozenset({str, int})


def is_ground(atom: Atom) -> bool:
    return _SIMPLE.issuperset(map(type, atom.arguments)) or not list_variables(*atom.arguments)


class Targets:
    """Numbers the atoms that are asked about, which may be certain or underivable."""

    def __init__(self, engine: Engine, procedures: Mapping[Predicate, Procedure]) -> None:
        self._engine = engine
        self._procedures = procedures
        self._full_tables: dict[Procedure, AnswerTable] = {}
        self._certain: dict[int, None] = {}  # true atoms of certain procedures

    def is_callable_unbound(self, predicate: Predicate) -> bool:
        """Whether a predicate needs no caller. A variable that no caller could bind is an error."""
        procedure = self._procedures[predicate]
        if failure := self._engine.planner.plan_entry((procedure, get_full_mode(procedure))):
            raise failure.create_error()
        return not self._engine.planner.plan_entry((procedure, ()))

    def resolve_goals(self, *groups: Sequence[tuple[Atom, bool]]) -> list[list[Sequence[int]]]:
        """The instances of each atom of each group, in natural order.

        A ground atom is its own instance. So is each one within a pattern's declared domains, if
        its flag is set or it is many-valued. Otherwise they are those that grounding derives.
        """
        calls = []
        for atom, whole_domains in chain(*groups):
            try:
                calls.append((atom, *self._call_goal(atom, whole_domains)))
            except GroundingError as fault:
                raise fault.attach_location(atom.location) from None
        self._engine.run()
        instances: Iterator[Sequence[int]] = (
            [self._intern_atom(table, key) for key in keys]
            if table.is_full
            else self._list_instances(atom, table, keys[0])
            for atom, table, keys in calls
        )
        return [list(islice(instances, len(group))) for group in groups]

    def list_certain_causes(self) -> Causes:
        row = self._engine.rows.get_certain_row()
        return Causes.from_records([item for atom in self._certain for item in (atom, row)], 0)

    def _call_goal(self, atom: Atom, whole_domains: bool) -> tuple[AnswerTable, Sequence[Any]]:
        procedure = self._procedures[atom.name, len(atom.arguments)]
        if is_ground(atom):
            table, keys = self._get_full_table(procedure), [self._ground_arguments(atom, procedure)]
        elif procedure.domains and (whole_domains or procedure.values):
            table, keys = self._get_full_table(procedure), self._is_within_domains(atom, procedure)
        else:
            table = self._engine.get_table(procedure, get_mode(atom.arguments, set()))
            keys = [table.get_key(self._engine.compounds.intern_terms(atom.arguments))]
        if procedure.rules:
            for key in keys:
                table.add_call(key)
        return table, keys

    def _get_full_table(self, procedure: Procedure) -> AnswerTable:
        if procedure not in self._full_tables:
            self._full_tables[procedure] = self._engine.get_table(
                procedure, get_full_mode(procedure)
            )
        return self._full_tables[procedure]

    def _ground_arguments(self, atom: Atom, procedure: Procedure) -> Values:
        arguments = self._engine.compounds.intern_terms(atom.arguments)
        if procedure.values:
            for value, term, domain in zip(
                arguments, atom.arguments, procedure.domains or (), strict=False
            ):
                if value not in domain:
                    known = [c for c in domain.constants[:100_000] if isinstance(c, str)]
                    raise InputError(
                        f"{format_term((atom.name, *atom.arguments))} has no value, since "
                        f"{format_term(term)} "
                        "is outside the domain of its "
                        f"argument.{suggest_name(format_term(term), known)}",
                        atom.location,
                    )
        return arguments

    def _is_within_domains(self, atom: Atom, procedure: Procedure) -> list[Values]:
        columns = []
        for term, domain in zip(atom.arguments, procedure.domains or (), strict=True):
            if list_variables(term):
                columns.append(require_enumerable(domain.constants))
            else:
                value = self._engine.compounds.intern_term(term)
                columns.append([value] if value in domain else [])
        if prod(map(len, columns)) > limits.GROUND_SIZE.value:
            raise GroundingError("this pattern has too many instances", limits.GROUND_SIZE)
        return [values for values in product(*columns) if is_instance_of(atom.arguments, values)]

    def _intern_atom(self, table: AnswerTable, arguments: Values) -> int:
        atom = self._engine.atoms.intern_atom(table.owner, arguments)
        if table.procedure.certain and table.answers.get(arguments):
            self._certain[atom] = None
        return atom

    def _list_instances(self, pattern: Atom, table: AnswerTable, key: Any) -> list[int]:
        atoms, procedure = self._engine.atoms, table.procedure
        found = table.answers.get(key, ())
        if not procedure.certain:
            found = [atoms.arguments[atom] for atom in found]
        free = [term for i, term in enumerate(pattern.arguments) if i not in table.mode]
        if not all(type(term) is Variable for term in free) or len(set(free)) < len(free):
            found = [values for values in found if is_instance_of(pattern.arguments, values)]
        ordered = _sort_instances(found, procedure)
        if not procedure.certain:
            return list(map(procedure.atoms.__getitem__, ordered))
        numbers = [atoms.intern_atom(table.owner, values) for values in ordered]
        self._certain.update(dict.fromkeys(numbers))
        return numbers


def _sort_instances(instances: Sequence[Values], procedure: Procedure) -> list[Values]:
    """By each argument in turn: as declared, or else numbers by size and the rest as they came."""
    columns = []
    for position, column in enumerate(zip(*instances, strict=True)):
        distinct = list(dict.fromkeys(column))
        if procedure.domains and all(value in procedure.domains[position] for value in distinct):
            distinct.sort(key=procedure.domains[position].get_position)
        else:
            distinct.sort(key=lambda v: (0, v) if isinstance(v, int | float) else (1, 0))
        rank = {value: index for index, value in enumerate(distinct)}
        columns.append([rank[value] for value in column])
    return [instances[i] for i in np.lexsort(columns[::-1]).tolist()] if columns else []
